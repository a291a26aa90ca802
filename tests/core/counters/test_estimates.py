import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nictune.core.counters.rates import frame_between
from nictune.core.counters.reading import Counters, InterruptTotal

ALL = frozenset(range(3))


def reading(at, devices, **totals):
    counts = {name: InterruptTotal(count, frozenset(cpus)) for name, (count, cpus) in totals.items()}
    return Counters(
        at, "boot", (0, 1, 2), {}, {"devices": devices} if devices else {}, {}, {}, {}, totals=counts
    )


def test_an_unbound_queue_shares_what_the_bound_ones_leave():
    old = reading(0, (0, 0, 0), bound=(0, {1}), loose=(0, ALL))
    frame = frame_between(old, reading(2, (600, 2000, 200), bound=(2000, {1}), loose=(400, ALL)))
    assert frame.interrupts == {"bound": {1: 1000}, "loose": {0: 150, 2: 50}}
    assert (frame.other_interrupts, frame.estimated) == ({0: 150, 2: 50}, ("loose",))


def test_a_move_is_an_estimate_and_a_reset_is_unknown():
    old = reading(0, None, moved=(0, {1}), reset=(50, {1}))
    frame = frame_between(old, reading(1, None, moved=(10, {2}), reset=(3, {1})))
    assert frame.interrupts == {"moved": {1: 5, 2: 5}}
    assert (frame.other_interrupts, frame.estimated) == (None, ("moved",))


counts = st.integers(0, 10**6)


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.tuples(counts, counts, counts), st.lists(st.tuples(counts, st.sets(st.integers(0, 2), min_size=1))))
def test_every_row_keeps_its_counted_sum_on_its_own_cpus(devices, queues):
    new = {f"q{n}": queue for n, queue in enumerate(queues)}
    old = {name: (0, cpus) for name, (_, cpus) in new.items()}
    frame = frame_between(reading(0, (0, 0, 0), **old), reading(1, devices, **new))
    for name, (count, cpus) in new.items():
        assert sum(frame.interrupts[name].values()) == pytest.approx(count, abs=0.02)
        assert set(frame.interrupts[name]) <= cpus
    assert all(rate > 0 for rate in frame.other_interrupts.values())
