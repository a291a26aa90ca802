"""A count at a stage of the path, and how counts that overlap are made to count each packet once."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from nictune.core.counters.keys import Rates
from nictune.core.display.text import si

from .stages import CountKind

# Packets that are on their way between two counters look lost. Fewer than this are taken for that.
_LEAST_UNDER_WAY, _MOST_UNDER_WAY, _UNDER_WAY_SHARE, _SKEW = 3, 32, 0.1, 0.002


class Count(Struct, frozen=True, kw_only=True, dict=True):
    key: str  # STAGE/KIND/NAME
    words: str  # a plural noun, and what became of those: "packets lost at a full ring"
    less: tuple[str, ...] = ()  # the keys of the counts that the host's counter includes, subject by subject
    less_anywhere: tuple[str, ...] = ()  # it includes these too, but they have subjects of another kind
    of: str = ""  # the key of the packets that got through, or of a level's limit; else the NIC's packets
    received: bool = False  # the NIC's packets include these
    level: bool = False  # it says how full something is, and is not subtracted
    inferred: bool = False  # nothing counts it: it is what `less` leaves, and unknown without its first
    gap: str = ""  # a stage's first count says why the stage can be unchecked on a host that is read well
    drivers: tuple[str, ...] = ()  # if any are named, only the NICs with one of them have it

    @cached_property
    def stage(self) -> str:
        return stage_of(self.key)

    @cached_property
    def kind(self) -> CountKind:
        return CountKind(self.key.split("/")[1])

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    def told(self, amount: float, is_total: bool) -> str:
        noun, _, rest = self.words.partition(" ")
        return f"{si(amount)} {self.words}" if is_total else f"{si(amount)} {noun}/s {rest}"


def stage_of(key: str) -> str:
    return key.partition("/")[0]


def losses_by_stage(events: Rates) -> dict[str, float]:
    """A stage is left out if none of its counts of loss is known."""
    losses: dict[str, float] = {}
    for key, counts in events.items():
        stage, _, rest = key.partition("/")
        if rest.startswith(f"{CountKind.LOSS}/"):
            losses[stage] = losses.get(stage, 0) + sum(counts.values())
    return losses


def counted_once(events: Rates, table: Sequence[Count], seconds: float = 1) -> Rates:
    """`events` are as the host counts them, in each of so many `seconds`."""
    apart = dict(events)
    for count in table:
        if (count.less or count.less_anywhere) and any(events.get(count.key, {}).values()):
            apart[count.key] = _rest(count, events, seconds)
    return apart


def _rest(count: Count, events: Rates, seconds: float) -> dict[str, float]:
    whole, parts = events[count.key], [events.get(key, {}) for key in count.less]
    rest = {
        subject: max(0.0, round(rate - sum(part.get(subject, 0) for part in parts), 2)) if rate else 0.0
        for subject, rate in whole.items()
        if not count.inferred or subject in parts[0]
    }
    # Nothing says whose these are, so they come off the largest counts first.
    unplaced = sum(sum(events.get(key, {}).values()) for key in count.less_anywhere)
    for subject in sorted(rest, key=rest.__getitem__, reverse=True) if unplaced else ():
        taken = min(unplaced, rest[subject])
        rest[subject], unplaced = round(rest[subject] - taken, 2), unplaced - taken
    return _beyond_doubt(rest, whole, seconds) if count.inferred else rest


def _beyond_doubt(rest: Mapping[str, float], whole: Mapping[str, float], seconds: float) -> dict[str, float]:
    def doubt(packets: float) -> float:
        return max(_LEAST_UNDER_WAY, min(_MOST_UNDER_WAY, _UNDER_WAY_SHARE * packets) + _SKEW * packets)

    return {s: rate if rate * seconds >= doubt(whole[s] * seconds) else 0.0 for s, rate in rest.items()}
