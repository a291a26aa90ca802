"""What it costs to turn the 112-CPU host into a frame."""

from statistics import fmean

from tests.bench import cost
from tests.bench.watcher import watching
from tests.bench.wire import Wire

TICKS = 60
WARM_UP = 2  # ticks in which the parser finds each row's busy cell
QUEUES, RINGS = 8 * 112 + 2 * 5, 8 * 112 * 2


def busy_tick(host, tick):
    host.tick()
    said = tick()
    assert (said["busy_queues"], said["busy_rings"]) == (QUEUES, RINGS)
    return said


def test_parse_and_rates(big_host, row):
    """All of a tick but the wait for the text. The two take turns, so that they meet the same machine."""
    ours, theirs = [], []
    with watching(inside=big_host.command) as tick:
        for _ in range(WARM_UP):
            busy_tick(big_host, tick)
        for _ in range(TICKS // 6):
            ours += [busy_tick(big_host, tick) for _ in range(6)]
            theirs.append(cost.lsirq_seconds(big_host, runs=3))
    seconds = fmean(said["seconds"] - said["fetching"] for said in ours)
    measure = "Parse and rates for one tick, 112 CPUs, all NICs"
    row(measure, 1000 * seconds, 1000 * fmean(theirs), limit=0.5, against="lsirq")


def test_bytes_over_ssh(big_host, tmp_path, row):
    with Wire(big_host, tmp_path).open() as wire, watching("big", wire.config) as tick:
        before = wire.bytes
        for _ in range(TICKS):
            busy_tick(big_host, tick)
        each = (wire.bytes - before) / TICKS
    measure = "Bytes over SSH per tick, 112 CPUs, all NICs"
    row(measure, each, big_host.interrupts_size, limit=0.05, against="/proc/interrupts", unit="B")
