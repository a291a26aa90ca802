import pytest
from msgspec.structs import replace

from nictune.core.counters.frame import CpuLoad, Flow, mean_frame
from nictune.core.counters.rates import frame_between
from nictune.core.counters.reading import Counters, CpuCounters, DriverCounters, NicCounters, Traffic
from nictune.core.display.text import round_ceiling
from nictune.core.errors import InputError
from nictune.core.host.settings import Change
from nictune.core.measure.comparison import Difference, compare
from nictune.core.measure.snapshot import Snapshot
from tests.support.values import frame, host_of, port


def reading(at, counts=(0, 0), packets=0, columns=(0, 4), boot="a", cpu=None, events=None):
    traffic = Traffic(packets, packets * 100, 0)
    return Counters(
        at,
        boot,
        columns,
        {"eth0/q0": counts},
        {"LOC": counts, "RES": counts},
        {"eth0": NicCounters(traffic, traffic)},
        {"eth0": DriverCounters({"seen": packets}, {0: packets}, {})},
        {0: cpu} if cpu else {},
        events=events or {},
    )


def test_a_rate_is_a_difference_over_the_time_that_passed():
    old = reading(
        10,
        (5, 100),
        1000,
        cpu=CpuCounters(1000, 100, 10),
        events={"backlog": {"cpu/0": 0}, "budget": {"cpu/0": 0}},
    )
    new = reading(12.5, (5, 350), 2000, cpu=CpuCounters(1250, 300, 60), events={"backlog": {"cpu/0": 5}})
    rates = frame_between(old, new)
    assert rates.seconds == 2.5
    assert rates.interrupts == {"eth0/q0": {4: 100}}
    assert rates.other_interrupts == {4: 200}
    assert rates.nics["eth0"].rx == Flow(400, 40_000, 0)
    assert (rates.packets, rates.counters) == ({"eth0/rx0": 400}, {"eth0": {"seen": 400}})
    assert rates.cpus == {0: CpuLoad(80, 20)}
    assert rates.events == {"backlog": {"cpu/0": 2}}


def test_each_cell_wraps_at_32_bits():
    rates = frame_between(reading(0, (2**32 - 10, 7)), reading(1, (20, 9)))
    assert rates.interrupts == {"eth0/q0": {0: 30, 4: 2}}


@pytest.mark.parametrize(("before", "seconds"), [(9000, 1), (9000, 3600), (2**31 + 99, 1), (2**32 + 9, 1)])
def test_a_reset_is_unknown_not_a_burst(before, seconds):
    rates = frame_between(reading(0, (before, 7), 500), reading(seconds, (20, 9), 3))
    assert (rates.interrupts, rates.nics, rates.packets, rates.counters) == ({}, {}, {}, {"eth0": {}})


def test_other_cpus_make_interrupts_unknown_but_not_traffic():
    rates = frame_between(reading(0, (1, 2)), reading(1, (5, 6), 10, columns=(0, 5)))
    assert (rates.interrupts, rates.other_interrupts) == ({}, None)
    assert rates.nics["eth0"].rx.packets == 10


@pytest.mark.parametrize("new", [reading(9, boot="b"), reading(5), reading(4), reading(5.0001)])
def test_no_frame_across_a_reboot_or_without_time(new):
    assert frame_between(reading(5), new) is None


def test_a_mean_is_weighted_by_the_time_that_each_rate_was_known():
    mean = mean_frame(
        [
            frame(1, {"eth0": 100}, {"eth0/q0": {0: 400}}, {0: 10}, {"eth0/rx0": 8}),
            frame(3, {"eth0": 500}, {"eth0/q0": {1: 400}}, {0: 50}),
            frame(4),
        ]
    )
    assert (mean.seconds, mean.nics["eth0"].rx.packets, mean.packets) == (8, 400, {"eth0/rx0": 8})
    assert mean.interrupts == {"eth0/q0": {0: 100, 1: 300}}
    assert (mean.cpus, mean.other_interrupts) == ({0: CpuLoad(40, 20)}, None)
    assert mean.events == {}


def test_a_sum_of_ports_is_unknown_if_one_is():
    rates = frame(rx={"a": 1, "b": 2})
    assert rates.traffic(["a", "b"]).rx.packets == 3
    assert rates.traffic(["a", "c"]) is None


def test_round_ceiling():
    assert [round_ceiling(value) for value in (0, 101, 1000, 84_000)] == [10, 150, 1000, 100_000]


def snapshot(pps, cpu):
    host = host_of(port("eth0", 1), port("eth1", 1), pins={"eth0/q0/cpus": cpu})
    rates = frame(1, {"eth0": pps, "eth1": 100}, {"eth0/q0": {0: pps}}, {0: pps / 10, 1: 0})
    return Snapshot("", "", host, (rates,))


def test_compare():
    before, after = snapshot(400, "0"), snapshot(500, "4")
    comparison = compare(before, after)
    changes = {figure.name: figure.change for figure in comparison.figures}
    assert (changes["rx packets"], changes["queue interrupts"]) == ("+20.0%", "+25.0%")
    assert (changes["hottest CPU busy"], changes["backlog drops"]) == ("+10 pts", "n/a")
    assert comparison.settings == (Change("eth0/q0/cpus", "0", "4"),)
    assert compare(before, after, "eth0").figures[0].change == "+25.0%"
    other = replace(after, host=replace(after.host, name="db02"))
    assert "Different hosts: db01 and db02." in compare(before, other).caveats


def test_no_percentage_of_nothing():
    assert [Difference("", "", "/s", 0, after).change for after in (0, 5, None)] == ["+0.0%", "from 0", "n/a"]


def test_an_empty_snapshot_is_named():
    with pytest.raises(InputError, match="'after' snapshot holds no frames"):
        compare(snapshot(1, "0"), replace(snapshot(1, "0"), frames=()))
