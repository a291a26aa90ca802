"""An event is something that happened on a host at a known time. Recordings store them."""

from enum import StrEnum

from msgspec import Struct

_BURST_SECONDS = 60


class EventKind(StrEnum):
    """The gravest comes first."""

    LOSS = "loss"
    LINK = "link"
    GAP = "gap"  # nothing is known of this time
    APPLY = "apply"  # a change that this nictune made
    OUTSIDE = "outside"  # anybody else's
    FINDING = "finding"
    MOVE = "move"  # of a queue's interrupts, which this nictune did not ask for

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {kind: rank for rank, kind in enumerate(EventKind)}


class Event(Struct, frozen=True, omit_defaults=True):
    time: float  # the end of the first frame that shows it, in seconds since the epoch
    kind: EventKind
    subject: str  # a NIC, a queue or a key; empty for the whole host, or for several
    words: str  # whole in themselves, without the time
    lasted: float = 0  # the seconds from `time` to the end of the last frame that shows it
    peak: float = 0  # the seconds from `time` to the end of the frame that shows it best
    stage: str = ""  # of the path
    lost: float = 0  # packets

    @property
    def end(self) -> float:
        return self.time + self.lasted

    @property
    def best_seen(self) -> float:
        """Long loss is shown where it began, and a burst where it was worst."""
        return self.time + (self.peak if self.lasted < _BURST_SECONDS else 0)
