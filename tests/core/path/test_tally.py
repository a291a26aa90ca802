"""Whatever a reading postpones, the totals are the true steps, and a rate is over the time that passed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.core.counters.keys import FLAPS
from nictune.core.counters.rates import frame_between
from nictune.core.counters.reading import Counters
from nictune.core.path.tally import FLAP_SECONDS, Tally
from tests.support.scale import SCALE
from tests.support.values import seeded

QDISC, RING, LINK = "qdisc/loss/dropped", "ring/loss/full", "link/loss/errors"
PORTS = ("eth0", "eth1")


class Watch:
    def __init__(self):
        self.tally, self._last = Tally(), None

    def see(self, at, events, postponed=(), boot="one"):
        now = Counters(at, boot, (), {}, {}, {}, {}, {}, events=events, postponed=frozenset(postponed))
        before, self._last = self._last, now
        frame = self.tally.see(now, frame_between(before, now) if before else None)
        return frame and frame.events


def as_read(truth, postponed):
    """A port that is postponed lacks its driver's counts, and still has those of /proc/net/dev."""
    ring = {nic: truth[RING, nic] for nic in PORTS if nic not in postponed}
    others = {key: {nic: truth[key, nic] for nic in PORTS} for key in (QDISC, LINK) if key not in postponed}
    return others | ({RING: ring} if ring else {})


TICK = st.tuples(
    st.integers(1, 9),
    st.lists(st.sampled_from([0, 0, 7, 1000]), min_size=6, max_size=6),
    st.sets(st.sampled_from([QDISC, *PORTS])),
)


@seeded(80 * SCALE)
@given(st.lists(TICK, max_size=12))
def test_totals_and_rates_are_true_whatever_is_postponed(ticks):
    truth = {(key, nic): 50 for key in (QDISC, RING, LINK) for nic in PORTS}
    watch, at, rates = Watch(), 0, {}
    read = dict.fromkeys(truth, (0, 50))
    watch.see(0, as_read(truth, ()))
    for seconds, steps, postponed in [*ticks, (1, [0] * 6, set())]:
        at += seconds
        truth = {name: count + step for (name, count), step in zip(truth.items(), steps, strict=True)}
        shown = watch.see(at, events := as_read(truth, postponed), postponed)
        for key, nic in [(key, nic) for key, nic in truth if nic in events.get(key, ())]:
            (then, before), read[key, nic] = read[key, nic], (at, truth[key, nic])
            rates[key, nic] = (truth[key, nic] - before) / (at - then)
        flat = {(key, nic): rate for key in shown for nic, rate in shown[key].items()}
        assert flat == pytest.approx(rates, abs=0.011)
    assert {(key, nic): 50 + watch.tally.totals[key].get(nic, 0) for key, nic in truth} == truth
    assert watch.tally.seconds == at


def test_a_counter_that_goes_backwards_is_unknown_even_on_a_port_that_is_postponed():
    watch = Watch()
    shown = [watch.see(at, {LINK: {"eth0": n}}, ["eth0"]) for at, n in enumerate([100, 150, 3, 10])]
    assert shown[1:] == [{LINK: {"eth0": 50}}, {}, {LINK: {"eth0": 7}}]
    assert watch.tally.totals == {LINK: {"eth0": 57}}


def test_a_rate_after_a_reading_that_failed_is_over_all_the_time_since_the_last_good_one():
    watch = Watch()
    watch.see(0, {QDISC: {"eth0": 0}})
    assert watch.see(5, {}) == watch.see(6, {}, [QDISC]) == {}
    assert watch.see(10, {QDISC: {"eth0": 1000}}) == {QDISC: {"eth0": 100}}


def test_no_rate_reaches_back_before_a_change_but_the_total_does():
    watch = Watch()
    watch.see(0, {QDISC: {"eth0": 0}})
    watch.see(1, {QDISC: {"eth0": 10}})
    watch.tally.forget_rates()
    assert watch.see(2, {}, [QDISC]) == watch.see(3, {QDISC: {"eth0": 30}}) == {}
    assert watch.tally.totals == {QDISC: {"eth0": 30}}


def test_a_reboot_adds_nothing_to_the_totals():
    watch = Watch()
    for at, count, boot in [(50, 5, "one"), (51, 9, "one"), (2, 700, "two"), (3, 701, "two")]:
        watch.see(at, {RING: {"eth0": count}}, boot=boot)
    assert (watch.tally.totals, watch.tally.seconds) == ({RING: {"eth0": 5}}, 2)


def test_a_links_changes_are_remembered_for_a_while():
    watch, remembered = Watch(), []
    for at, count in [(0, 4), (1, 6), (FLAP_SECONDS, 6), (FLAP_SECONDS + 2, 6)]:
        watch.see(at, {FLAPS: {"eth0": count}})
        remembered.append(watch.tally.flaps.get("eth0", 0))
    assert remembered == [0, 2, 2, 0]
