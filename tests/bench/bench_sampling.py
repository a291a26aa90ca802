"""What it costs to turn the 112-CPU host into a frame."""

from statistics import fmean

from tests.bench.watcher import watching

TICKS = 60
QUEUES, RINGS = 8 * 112 + 2 * 5, 8 * 112 * 2


def busy_tick(host, tick):
    host.tick()
    said = tick()
    assert (said["busy_queues"], said["busy_rings"]) == (QUEUES, RINGS)
    return said


def test_parse_and_rates(big_host, lsirq_ms, row):
    with watching(inside=big_host.command) as tick:
        seconds = fmean(busy_tick(big_host, tick)["seconds"] for _ in range(TICKS))
    row("Parse and rates for one tick, 112 CPUs", 1000 * seconds, lsirq_ms, limit=0.5, against="lsirq")
