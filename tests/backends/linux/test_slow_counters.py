"""Drivers whose counts move once a second, or more seldom."""

import math
from random import Random

import pytest

from nictune.core.counters.refresh import RefreshTracker, span
from nictune.core.measure import validity
from nictune.core.measure.harm import Baseline
from nictune.core.measure.load_result import LoadResult, LoadState
from nictune.core.measure.load_spec import LoadSpec
from tests.support.linux_counters import Counted

RATE = 1_000_000
FINISHED = LoadResult(LoadSpec(), LoadState.FINISHED, ())


async def frames_at(times, driver="bnxt_en", period=1, stops=math.inf):
    host, frames = Counted(eth0=driver), []
    for at in times:
        packets = int(min(at, stops) // period * period * RATE)
        statistics = {"eth0": {"[0]: rx_ucast_packets": packets, "[0]: rx_discards": packets // 100}}
        frames.append(await host.read(at, statistics, eth0=(packets, packets // 100)))
    return frames[1:]


async def test_ticks_that_fall_on_either_side_of_the_refresh():
    frames = await frames_at([100.01, 100.99, 102.01, 103.01, 103.99, 104.99, 106.01, 106.99])
    assert "eth0" not in frames[0].nics, "before the first refresh the rate is unknown"
    rates = {(f.nics["eth0"].rx.packets, f.packets["eth0/rx0"], f.nics["eth0"].rx.drops) for f in frames[1:]}
    assert rates == {(RATE, RATE, RATE / 100)}
    assert not list(validity.interruptions(FINISHED, frames, ["eth0"]))
    baseline = Baseline.of(frames[1:3], ["eth0"], [])
    assert baseline.live and not any(map(baseline.harms, frames))


async def test_a_repeated_rate_neither_confirms_a_burst_nor_shows_that_traffic_is_back():
    host, frames = Counted(eth0="bnxt_en"), []
    for at, lost in [(100.5, 0), (101.5, 0), (102.01, RATE), (102.99, RATE)]:
        frames.append(await host.read(at, eth0=(int(at) * RATE, lost)))
    _, calm, burst, repeated = frames
    baseline = Baseline.of([calm], ["eth0"], [])
    assert baseline.harms(burst) and baseline.is_covered_by(burst)
    assert not baseline.harms(repeated) and not baseline.is_covered_by(repeated)


async def test_a_card_that_was_told_to_report_more_often():
    host = Counted(eth0="bnxt_en")
    host.canned.outputs["ethtool", "-c", "eth0"] = "stats-block-usecs: 250000"
    frames = [await host.read(100 + n / 2, eth0=(n * RATE // 2,)) for n in range(4)]
    assert [frame.nics["eth0"].rx.packets for frame in frames[1:]] == [RATE] * 3


async def test_traffic_that_stops_is_seen_after_two_refreshes():
    frames = await frames_at([100.5 + second for second in range(8)], stops=103)
    assert [frame.nics["eth0"].rx.packets for frame in frames] == [RATE] * 4 + [0] * 3
    assert "No packet passed" in next(validity.interruptions(FINISHED, frames, ["eth0"]))
    assert Baseline.of(frames[:3], ["eth0"], []).harms(frames[-1])[0].silence


@pytest.mark.parametrize(("seconds", "counts"), [(10, False), (60, True)])
async def test_a_run_must_outlast_very_slow_counters(seconds, counts):
    frames = await frames_at(range(100, 101 + seconds, 5), "idpf", period=10)
    assert (not list(validity.interruptions(FINISHED, frames, ["eth0"]))) == counts


def rates_seen(times, count):
    follower, rates = RefreshTracker(1, times[0], count(times[0]), count(times[0])), []
    for at in times[1:]:
        before = follower.latest
        follower.see(at, count(at), count(at))
        if found := span(before, follower.latest):
            rates.append(round((found[1] - found[0]) / found[2]))
    return rates


@pytest.mark.parametrize("interval", [0.1, 0.25, 0.5, 1, 1.02, 1.5, 2, 3])
def test_a_steady_rate_reads_steady_at_any_interval_and_phase(interval):
    for seed in range(100):
        random = Random(seed)
        start = random.choice([0, random.random()])
        times = [100 + start + n * interval + random.uniform(-0.02, 0.02) for n in range(60)]
        rates = rates_seen(times, lambda at: int(at) * RATE)
        settled = 3 if interval < 2 else 8  # long intervals leave more choices
        assert min(rates) > 0 and set(rates[settled:]) == {RATE}, seed


def test_a_rate_that_doubles_is_not_taken_for_two_refreshes_for_long():
    rates = rates_seen([100.5 + n for n in range(10)], lambda at: (int(at) + max(0, int(at) - 104)) * RATE)
    assert rates[:4] == [RATE] * 4 and rates[5:] == [2 * RATE] * 4


@pytest.mark.parametrize("begins", [104.1, 104.3, 104.5, 104.7, 104.9])
def test_a_load_that_begins_reads_right_from_its_first_whole_second(begins):
    def count(at):
        return 20 * int(at) + round(max(0, int(at) - begins) * RATE)

    assert set(rates_seen([100.5 + n for n in range(20)], count)[5:]) == {RATE + 20}
