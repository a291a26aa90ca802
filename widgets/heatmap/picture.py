"""One picture of the map: what is on show, where, and on which colour scale. The pointer lies over it."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct
from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style

from nictune.core.display.text import round_ceiling
from nictune.core.map.grid import Grid, Metric
from nictune.core.map.rows import Row, Rows
from nictune.widgets.palette import Palette

from .frames import SIDES, Frames, Joints, frames
from .layout import Columns, MapLevel
from .screen_lines import Part, ScreenLine

Cell = tuple[str, Style]


class Pointer(Struct, frozen=True):
    """The user points at and holds this, by mouse or by keyboard alike."""

    row: int = 0  # among the rows on show
    cpu: int = -1  # not a column, so that it keeps its place at every zoom; at first the leftmost
    selected: frozenset[str] = frozenset()  # the keys of queues, never of folded NICs
    carried: frozenset[str] = frozenset()
    scope: MapLevel | None = MapLevel.CPU  # None while the pointer is over nothing to drop on
    visible: bool = False  # the cursor stays out of the picture until it is used
    hover: tuple[int, int] | None = None  # the row and column under the mouse


class Scale(NamedTuple):
    """A folded NIC sums many queues in a node's cell, and there it has a scale of its own."""

    queue: float
    nic: float
    open_ended: bool = True  # a figure can lie beyond the top

    def of(self, row: Row) -> float:
        return self.nic if row.members else self.queue


_INTERRUPTS, _PACKETS = Scale(100_000, 2_000_000), Scale(1_000_000, 20_000_000)


def scale_of(grids: Sequence[Grid], shown: Rows, zoom: MapLevel) -> Scale:
    """Rates have a fixed scale, so that a colour means the same before and after any change."""
    if not any(grid.since_boot for grid in grids):
        scale = _INTERRUPTS if grids[0].unit == Metric.INTERRUPTS else _PACKETS
        return scale if zoom is MapLevel.NODE else Scale(scale.queue, scale.queue)
    queue = max((row.total for grid in grids for row in grid.rows), default=0)
    nic = max((row.total for row in shown), default=0)
    return Scale(round_ceiling(queue), round_ceiling(max(queue, nic)), open_ended=False)


def warmth(rate: float, top: float) -> float:
    """The cube root lets one scale serve both a quiet host and a busy one."""
    return math.cbrt(min(1.0, rate / top))


def rate_at(warmth: float, top: float) -> float:
    return top * warmth**3


def placed(text: str, width: int) -> str:
    """Text is centred, but numbers in narrow cells stand to the right, to keep them apart."""
    if width <= 4 and text[-1:].isalnum():
        return text.rjust(width)[:width]
    return (" " * ((width - len(text) + 1) // 2) + text).ljust(width)[:width]


class MapPicture(Struct, frozen=True, eq=False, dict=True):
    grid: Grid
    rows: Rows
    hidden: int | None  # how many idle rows are left out, if any are to be
    scale: Scale
    columns: Columns
    first_column: int
    lines: tuple[ScreenLine, ...]
    palette: Palette
    width: int
    live: bool  # the map's keys work on it

    @cached_property
    def visible(self) -> range:
        return self.columns.visible(self.first_column)

    @cached_property
    def visible_rows(self) -> list[int]:
        return [number for part, number in self.lines if part is Part.ROW]

    @cached_property
    def troubled(self) -> frozenset[int]:
        """These visible columns hold a full CPU."""
        return frozenset(column for column in self.columns.holding(self.grid.full) if column in self.visible)

    @cached_property
    def framing(self) -> tuple[object, ...]:
        """The header and the foot depend on nothing else, and so outlast most ticks."""
        grid, place = self.grid, (self.columns, self.first_column, self.lines, self.width)
        return *place, self.palette, grid.full, grid.homes, grid.layer, grid.since_boot

    @cached_property
    def foldable(self) -> set[str]:
        sizes = self.grid.nics
        return {nic for nic, size in sizes.items() if size > 1 and len(sizes) > 1}

    def line_at(self, y: int) -> ScreenLine:
        return self.lines[y] if 0 <= y < len(self.lines) else (Part.BLANK, 0)

    def row_at(self, y: int) -> int | None:
        part, number = self.line_at(y)
        if part is Part.SEAM:
            return max(0, number - 1)
        return number if part in (Part.ROW, Part.PADDING) else None

    def column_at(self, x: int) -> int | None:
        return self.columns.at(x, self.first_column)

    def cursor(self, pointer: Pointer) -> int:
        return self.columns.of_cpu.get(pointer.cpu, 0)

    def target(self, pointer: Pointer) -> range:
        if not pointer.carried or pointer.scope is None:
            return range(0)
        return self.columns.span(self.cursor(pointer), pointer.scope)

    def label(self, text: str, style: Style | None = None) -> Segment:
        width = self.columns.label - self.columns.framed
        return Segment(set_cell_size(f" {text}", width), style or self.palette.style("muted"))

    def aside(self, text: str) -> Segment:
        return Segment(text.rjust(6)[: self.columns.packets], self.palette.style("muted"))

    def segment(self, cell: Cell) -> Segment:
        return Segment(placed(cell[0], self.columns.cell), cell[1])

    def across(self, cells: Iterable[Segment], joints: Joints = SIDES) -> list[Segment]:
        """`cells` has one segment for each visible column. The frames' lines go around and between them."""
        line, (opening, gaps) = list(cells), self.frames(joints)
        for after, gap in reversed(gaps.items()):
            place = after + 1 - self.first_column
            line[place:place] = gap
        line[:0] = opening
        return line

    def frames(self, joints: Joints = SIDES) -> Frames:
        return frames(self.columns, self.first_column, self.palette, self._homes, joints)

    @cached_property
    def _homes(self) -> frozenset[int]:
        return frozenset(self.grid.homes)
