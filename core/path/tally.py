"""The counts since a watch began, and rates for those counts that not every reading asks for."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import FLAPS, Rates
from nictune.core.counters.rates import steps_between
from nictune.core.counters.reading import Counters

from .owners import Owner

FLAP_SECONDS = 120  # for which a link's change is remembered


class _ReadAt(NamedTuple):
    time: float
    earlier: dict[str, float | None]  # of the subjects that were postponed then, where it is known

    def of(self, subject: str) -> float | None:
        return self.earlier.get(subject, self.time)


class Tally:
    """It goes by the counters themselves, so nothing that happens between two looks is missed."""

    def __init__(self) -> None:
        self.totals: dict[str, dict[str, float]] = {}  # as the host counts them, with their overlaps
        self.seconds = 0.0
        self.owners: dict[str, tuple[Owner, ...]] = {}  # the last that each stage had
        self._flaps: deque[tuple[float, Mapping[str, int]]] = deque()
        self._last: Counters | None = None
        self._counts: dict[str, Mapping[str, int]] = {}
        self._read_at: dict[str, _ReadAt] = {}  # when each of `_counts` was read
        self._rates: Rates = {}

    @property
    def flaps(self) -> dict[str, float]:
        """Each NIC's link has changed so often lately."""
        sums: dict[str, float] = defaultdict(float)
        for _, steps in self._flaps:
            for nic, step in steps.items():
                sums[nic] += step
        return sums

    def forget_rates(self) -> None:
        """A rate that reaches back before a change says nothing of the host after it."""
        self._rates, self._read_at = {}, {}

    def see(self, counters: Counters, frame: Frame | None) -> Frame | None:
        """The frame gains each count that one of its two readings has postponed, at its last known rate."""
        last, self._last = self._last, counters
        if last is None or last.boot_id != counters.boot_id:
            self._counts, last = {}, counters
            self.forget_rates()
        self.seconds += max(0.0, counters.at - last.at)
        late = {key: self._add(key, counters, last.at) for key in counters.events}
        while self._flaps and not 0 <= counters.at - self._flaps[0][0] <= FLAP_SECONDS:
            self._flaps.popleft()
        for stage in {owner.stage for owner in counters.owners}:
            self.owners[stage] = tuple(owner for owner in counters.owners if owner.stage == stage)
        if frame is None:
            return None
        events = dict(frame.events)
        for key, rates in (*late.items(), *self._held(counters).items()):
            if rates:
                events[key] = {**rates, **events.get(key, {})}
        self._rates = events
        return replace(frame, events=events)

    def _add(self, key: str, counters: Counters, last_at: float) -> dict[str, float]:
        """The rates of those subjects that the last reading lacked are returned."""
        counts, at = counters.events[key], counters.at
        before, totals = self._counts.get(key, {}), self.totals.setdefault(key, {})
        if counts != before:  # most are the same, most of the time
            moved = {subject: step for subject, step in steps_between(before, counts).items() if step}
            for subject, step in moved.items():
                totals[subject] = totals.get(subject, 0) + step
            if key == FLAPS and moved:
                self._flaps.append((at, moved))
        waiting = {s: before[s] for s in counters.postponed if s in before and s not in counts}
        self._counts[key] = {**counts, **waiting} if waiting else counts
        read_at = self._read_at.get(key)
        self._read_at[key] = _ReadAt(at, {s: read_at.of(s) if read_at else None for s in waiting})
        if read_at is None or (read_at.time >= last_at and not read_at.earlier):
            return {}
        steps = ((s, step, read_at.of(s)) for s, step in steps_between(before, counts).items())
        return {
            s: round(n / (at - then), 2)
            for s, n, then in steps
            if then is not None and then < min(last_at, at)
        }

    def _held(self, counters: Counters) -> Rates:
        """A count that was read after all is not held, so one that went backwards stays unknown."""
        postponed = counters.postponed
        held = {key: self._rates[key] for key in postponed if key in self._rates}
        for key, rates in self._rates.items():
            if waiting := [s for s in postponed if s in rates and s not in counters.events.get(key, ())]:
                held.setdefault(key, {subject: rates[subject] for subject in waiting})
        return held
