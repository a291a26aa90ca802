"""A stretch of time, and how times are written and typed."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct

from nictune.core.errors import InputError

from .events import Event, EventKind

AROUND_SECONDS = 30  # on either side of a moment
_WHOLE_SECONDS = 600  # loss that lasts longer is a state of the host, and no burst


class Stretch(Struct, frozen=True):
    """Both ends are in seconds since the epoch, and belong to it."""

    start: float
    end: float

    def within(self, other: "Stretch") -> "Stretch":
        return Stretch(max(self.start, other.start), min(self.end, other.end))

    def holds(self, event: Event) -> bool:
        return event.time <= self.end and event.end >= self.start


def around(time: float, events: Iterable[Event]) -> Stretch:
    """A burst that the moment lies in is taken whole."""
    here = Stretch(time, time)
    bursts = [e for e in events if e.kind is EventKind.LOSS and e.lasted < _WHOLE_SECONDS and here.holds(e)]
    start, end = min([time, *(e.time for e in bursts)]), max([time, *(e.end for e in bursts)])
    return Stretch(start - AROUND_SECONDS, end + AROUND_SECONDS)


def clock_text(time: float) -> str:
    """It is this machine's local time."""
    return f"{datetime.fromtimestamp(time).astimezone():%H:%M:%S}"


def stamp_text(time: float) -> str:
    """This form is for a file's name."""
    return f"{datetime.fromtimestamp(time).astimezone():%Y%m%d-%H%M%S}"


def typed_stretch(start: str, end: str, offered: Stretch, known: Stretch) -> Stretch:
    """An end that is left as it was offered stays exact, and so keeps its day."""
    first = offered.start if start.strip() == clock_text(offered.start) else _typed_time(start, known)
    last = offered.end if end.strip() == clock_text(offered.end) else _typed_time(end, known) + 0.999
    if first > last:
        raise InputError(f"{start.strip()} comes after {end.strip()}.", "Give the earlier time first.")
    if first > known.end or last < known.start:
        reach = f"The history runs from {clock_text(known.start)} to {clock_text(known.end)}."
        raise InputError(f"Nothing is known from {start.strip()} to {end.strip()}.", reach)
    return Stretch(first, last).within(known)


def _typed_time(text: str, known: Stretch) -> float:
    """Of all days with that time, the one nearest to what is known is meant, and of several the last."""
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?", text.strip())
    if not found:
        raise InputError(f"{text.strip()!r} is not a time of day.", "Write it as 14:05 or 14:05:30.")
    hour, minute, second = (int(part or 0) for part in found.groups())
    last = datetime.fromtimestamp(known.end).replace(hour=hour, minute=minute, second=second, microsecond=0)
    times = ((last + timedelta(days)).timestamp() for days in (1, 0, -1))
    return min(times, key=lambda time: max(known.start - time, time - known.end, 0))
