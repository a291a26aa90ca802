"""What the user is pointing at and holding, by mouse or by keyboard alike."""

from dataclasses import dataclass

from .layout import MapLevel


@dataclass(frozen=True)
class Pointer:
    row: int = 0  # among the rows on show
    cpu: int = -1  # not a column, so that it keeps its place at every zoom; at first the leftmost
    selected: frozenset[str] = frozenset()  # the keys of queues, never of folded NICs
    carried: frozenset[str] = frozenset()
    scope: MapLevel | None = MapLevel.CPU  # None while the pointer is over nothing to drop on
    visible: bool = False  # the cursor stays out of the picture until it is used
    hover: tuple[int, int] | None = None  # the row and column under the mouse
