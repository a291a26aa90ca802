"""The timeline as a value: which event each of its cells shows."""

import math
from collections.abc import Iterable

from msgspec import Struct

from .events import Event, EventKind
from .stretch import Stretch

_MINUTES = (5, 10, 20, 30, 45, 60, 90)  # that a live timeline spans; beyond these, whole hours
_SHORTEST_CELL = 5  # seconds


class Scale(Struct, frozen=True):
    start: float
    seconds: float  # of one cell
    cells: int

    def cell(self, time: float) -> int:
        return max(0, min(self.cells - 1, math.floor((time - self.start) / self.seconds)))

    def time(self, cell: int) -> float:
        return self.start + (cell + 0.5) * self.seconds


def scale_of(known: Stretch, cells: int, live: bool) -> Scale:
    """A live timeline ends now, and moves on by whole cells, so that most ticks need not draw it."""
    span = known.end - known.start
    if not live:
        return Scale(known.start, max(span, 1e-3) / cells, cells)
    span = max(span, cells * _SHORTEST_CELL)
    minutes = next((step for step in _MINUTES if 60 * step >= span), 60 * math.ceil(span / 3600))
    seconds = 60 * minutes / cells
    return Scale((math.floor(known.end / seconds) + 1 - cells) * seconds, seconds, cells)


class Track(Struct, frozen=True):
    marks: dict[int, Event]  # by cell, the gravest event that begins there
    losing: frozenset[int]  # the cells through which loss goes on


def track_of(events: Iterable[Event], scale: Scale) -> Track:
    marks: dict[int, Event] = {}
    losing: set[int] = set()
    for event in sorted(events, key=lambda event: (event.kind.rank, -event.lost)):
        marks.setdefault(first := scale.cell(event.time), event)
        if event.kind is EventKind.LOSS:
            losing.update(range(first, scale.cell(event.end) + 1))
    return Track(marks, frozenset(losing))


def gravest_at(events: Iterable[Event], time: float) -> Event | None:
    """What begins at that time comes before what merely goes on."""
    here = filter(Stretch(time - 1e-3, time + 1e-3).holds, events)
    return min(here, key=lambda e: (time - e.time > 10, e.kind.rank, -e.lost), default=None)
