"""The counts since a watch began, and rates for those counts that not every reading asks for."""

from collections import defaultdict, deque
from collections.abc import Mapping

from msgspec.structs import replace

from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import FLAPS, Rates
from nictune.core.counters.rates import steps_between
from nictune.core.counters.reading import Counters

from .owners import Owner

FLAP_SECONDS = 120  # for which a link's change is remembered


class Tally:
    """It goes by the counters themselves, so nothing that happens between two looks is missed."""

    def __init__(self) -> None:
        self.totals: dict[str, dict[str, float]] = {}  # as the host counts them, with their overlaps
        self.seconds = 0.0
        self.owners: dict[str, tuple[Owner, ...]] = {}  # the last that each stage had
        self._flaps: deque[tuple[float, Mapping[str, int]]] = deque()
        self._last: Counters | None = None
        self._counts: dict[str, Mapping[str, int]] = {}
        self._read_at: dict[str, dict[str, float]] = {}  # when each of `_counts` was read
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
        before, read_at = self._counts.get(key, {}), self._read_at.get(key, {})
        totals = self.totals.setdefault(key, {})
        if counts == before:  # as most are, most of the time
            steps = dict.fromkeys(counts, 0)
        else:
            steps = steps_between(before, counts)
            moved = {subject: step for subject, step in steps.items() if step}
            totals |= {subject: totals.get(subject, 0) + step for subject, step in moved.items()}
            if key == FLAPS and moved:
                self._flaps.append((at, moved))
        waiting = counters.postponed.intersection(before).difference(counts)
        self._counts[key] = {**counts, **{s: before[s] for s in waiting}} if waiting else counts
        self._read_at[key] = dict.fromkeys(counts, at) | {s: read_at[s] for s in waiting if s in read_at}
        if min(read_at.values(), default=last_at) >= last_at:
            return {}
        earlier = ((s, then) for s, then in read_at.items() if then < min(last_at, at) and s in steps)
        return {subject: round(steps[subject] / (at - then), 2) for subject, then in earlier}

    def _held(self, counters: Counters) -> Rates:
        """A count that was read after all is not held, so one that went backwards stays unknown."""
        postponed = counters.postponed
        held = {key: self._rates[key] for key in postponed if key in self._rates}
        for key, rates in self._rates.items():
            if waiting := postponed.intersection(rates).difference(counters.events.get(key, ())):
                held.setdefault(key, {subject: rates[subject] for subject in waiting})
        return held
