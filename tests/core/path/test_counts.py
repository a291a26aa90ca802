"""Counts that overlap are taken apart, so that each packet counts once."""

from hypothesis import given
from hypothesis import strategies as st

from nictune.core.path.counts import Count, counted_once
from tests.support.scale import SCALE
from tests.support.values import seeded

WHOLE, RING, BACKLOG = "dispatch/harmless/all", "ring/loss/full", "backlog/loss/full"
TABLE = [Count(key=WHOLE, words="", less=(RING,), less_anywhere=(BACKLOG,))]
INFERRED = [Count(key=WHOLE, words="", less=(RING,), inferred=True)]
COUNT = st.integers(0, 10**9)


@seeded(60 * SCALE)
@given(st.dictionaries(st.sampled_from(["eth0", "eth1", "tap0"]), st.tuples(COUNT, COUNT, COUNT), min_size=1))
def test_the_parts_add_up_to_what_was_really_dropped(truth):
    events = {
        WHOLE: {nic: sum(causes) for nic, causes in truth.items()},
        RING: {nic: ring for nic, (ring, _, _) in truth.items()},
        BACKLOG: {"cpu/0": sum(backlog for _, backlog, _ in truth.values())},
    }
    apart = counted_once(events, TABLE)
    assert sum(apart[WHOLE].values()) == sum(other for *_, other in truth.values())
    assert (apart[RING], apart[BACKLOG]) == (events[RING], events[BACKLOG])


@seeded(60 * SCALE)
@given(COUNT, COUNT, COUNT)
def test_parts_that_were_read_later_leave_no_negative_rest(whole, ring, backlog):
    events = {WHOLE: {"eth0": whole}, RING: {"eth0": ring}, BACKLOG: {"cpu/0": backlog}}
    assert counted_once(events, TABLE)[WHOLE] == {"eth0": max(0, whole - ring - backlog)}


def test_one_ports_part_does_not_come_off_another():
    assert counted_once({WHOLE: {"eth0": 9}, RING: {"eth1": 5}}, TABLE)[WHOLE] == {"eth0": 9}


def test_packets_under_way_are_not_inferred_to_be_dropped():
    def inferred(arrived, passed):
        return counted_once({WHOLE: {"": arrived}, RING: {"": passed}}, INFERRED)[WHOLE][""]

    assert [inferred(2, 0), inferred(1000, 980), inferred(1e6, 999_000)] == [0, 0, 0]
    assert [inferred(10, 0), inferred(1000, 900)] == [10, 100]


def test_nothing_is_inferred_without_the_packets_that_passed():
    assert counted_once({WHOLE: {"": 500, "ip/6": 500}, RING: {"": 400}}, INFERRED)[WHOLE] == {"": 100}
