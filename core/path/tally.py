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
        self._read_at: dict[str, float] = {}  # for each key and subject that is postponed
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
        late = {key: self._add(key, counts, counters.at) for key, counts in counters.events.items()}
        self._read_at = {
            name: self._read_at.get(name, last.at)
            for name in counters.postponed
            if name in self._read_at or name not in last.postponed
        }
        while self._flaps and not 0 <= counters.at - self._flaps[0][0] <= FLAP_SECONDS:
            self._flaps.popleft()
        for stage in {owner.stage for owner in counters.owners}:
            self.owners[stage] = tuple(owner for owner in counters.owners if owner.stage == stage)
        if frame is None:
            return None
        events = dict(frame.events)
        for key, rates in (*late.items(), *self._held(counters.postponed).items()):
            if rates:
                events[key] = {**rates, **events.get(key, {})}
        self._rates = events
        return replace(frame, events=events)

    def _add(self, key: str, counts: Mapping[str, int], at: float) -> dict[str, float]:
        """The rates of those subjects that had been postponed are returned."""
        before, read_at = self._counts.get(key, {}), self._read_at
        steps = {} if counts == before else steps_between(before, counts)
        totals = self.totals.setdefault(key, {})
        for subject in filter(steps.get, steps):
            totals[subject] = totals.get(subject, 0) + steps[subject]
        if key == FLAPS and any(steps.values()):
            self._flaps.append((at, {nic: step for nic, step in steps.items() if step}))
        self._counts[key] = {**{s: before[s] for s in before.keys() & self._waiting}, **counts}
        since = {s: read_at.get(key, read_at.get(s, at)) for s in (counts if key in read_at else read_at)}
        return {
            subject: round(steps.get(subject, 0) / (at - then), 2)
            for subject, then in since.items()
            if at > then
            and subject in counts
            and (subject in steps or counts[subject] == before.get(subject))
        }

    @property
    def _waiting(self) -> frozenset[str]:
        return self._last.postponed if self._last else frozenset()

    def _held(self, postponed: frozenset[str]) -> Rates:
        return {
            key: rates if key in postponed else {s: rates[s] for s in postponed if s in rates}
            for key, rates in self._rates.items()
        }
