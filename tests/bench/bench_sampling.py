"""What it costs to turn the 112-CPU host into a frame."""

import math
from functools import partial
from statistics import fmean

import pytest

from tests.bench import cost
from tests.bench.watcher import watching
from tests.bench.wire import Wire

TICKS = 60
WARM_UP = 2  # ticks in which the parser finds each row's busy cell
QUEUES, RINGS = 8 * 112 + 2 * 5, 8 * 112 * 2


def busy_tick(host, tick, rings=RINGS):
    host.tick()
    said = tick()
    assert (said["busy_queues"], said["busy_rings"]) == (QUEUES, rings)
    return said


@pytest.mark.parametrize(
    ("measure", "setting", "rings", "limit"),
    [
        ("Parse and rates for one tick, 112 CPUs, all NICs", "NO_STATISTICS=1", 0, 0.5),
        ("The same with 4,544 ethtool -S counters added", "NO_STATISTICS=", RINGS, math.inf),
    ],
    ids=["captured", "ethtool"],
)
def test_parse_and_rates(big_host, row, measure, setting, rings, limit):
    """All of a tick but the wait for the text. The two take turns, so that they meet the same machine.

    The limit is for what the capture and lsirq have too, which is no output of ethtool.
    """
    ours, theirs = [], []
    with watching(inside=partial(big_host.command, "env", setting)) as tick:
        for _ in range(WARM_UP):
            busy_tick(big_host, tick, rings)
        for _ in range(TICKS // 6):
            ours += [busy_tick(big_host, tick, rings) for _ in range(6)]
            theirs.append(cost.lsirq_seconds(big_host, runs=3))
    seconds = fmean(said["seconds"] - said["fetching"] for said in ours)
    row(measure, 1000 * seconds, 1000 * fmean(theirs), limit=limit, against="lsirq")


def test_bytes_over_ssh(big_host, tmp_path, row):
    with Wire(big_host, tmp_path).open() as wire, watching("big", wire.config) as tick:
        before = wire.bytes
        for _ in range(TICKS):
            busy_tick(big_host, tick)
        each = (wire.bytes - before) / TICKS
    measure = "Bytes over SSH per tick, 112 CPUs, all NICs"
    row(measure, each, big_host.interrupts_size, limit=0.05, against="/proc/interrupts", unit="B")
