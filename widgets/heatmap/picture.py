"""One picture of the map: what is on show, where, and on which colour scale. The pointer lies over it."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style

from nictune.core.display.text import round_ceiling
from nictune.core.map.grid import Grid, Row
from nictune.widgets.palette import Palette

from .layout import Columns, MapLevel, Part, ScreenLine

Cell = tuple[str, Style]
_MEMORY = 10  # frames for which a peak holds the scale up


@dataclass(frozen=True)
class Pointer:
    """The user points at and holds this, by mouse or by keyboard alike."""

    row: int = 0  # among the rows on show
    cpu: int = -1  # not a column, so that it keeps its place at every zoom; at first the leftmost
    selected: frozenset[str] = frozenset()  # the keys of queues, never of folded NICs
    carried: frozenset[str] = frozenset()
    scope: MapLevel | None = MapLevel.CPU  # None while the pointer is over nothing to drop on
    visible: bool = False  # the cursor stays out of the picture until it is used
    hover: tuple[int, int] | None = None  # the row and column under the mouse


class Scale(NamedTuple):
    """A folded NIC sums many queues, which would all look cold on its scale."""

    queue: float
    nic: float

    def of(self, row: Row) -> float:
        return self.nic if row.members else self.queue


def peak(rows: Iterable[Row], columns: Columns) -> float:
    """An estimated row counts as if it were bound, or its thin spread would be drawn as heat."""
    highest = 0.0
    for row in rows:
        if row.cells and (total := sum(row.cells.values())) > highest:
            own = total if row.estimated else max(columns.sums(row.cells).values(), default=0)
            highest = max(highest, own)
    return highest


class RecentPeaks:
    def __init__(self) -> None:
        self._view: object = None
        self._peaks: deque[tuple[float | None, float, float]] = deque(maxlen=_MEMORY)

    def scale(self, grid: Grid, shown: Sequence[Row], columns: Columns) -> Scale:
        folded = [row for row in shown if row.members]
        view = grid.nics, grid.layer, grid.unit, columns.zoom, [row.key for row in folded]
        if view != self._view:
            self._view = view
            self._peaks.clear()
        if (peaks := (grid.at, peak(grid.rows, columns), peak(folded, columns))) not in self._peaks:
            self._peaks.append(peaks)
        _, queues, nics = zip(*self._peaks, strict=True)
        return Scale(round_ceiling(max(queues)), round_ceiling(max(*queues, *nics)))


def placed(text: str, width: int) -> str:
    """Text is centred, but numbers in narrow cells stand to the right, to keep them apart."""
    if width <= 4 and text[-1:].isalnum():
        return text.rjust(width)[:width]
    return (" " * ((width - len(text) + 1) // 2) + text).ljust(width)[:width]


@dataclass(frozen=True, eq=False)
class MapPicture:
    grid: Grid
    rows: tuple[Row, ...]
    hidden: int | None  # how many idle rows are left out, if any are to be
    scale: Scale
    columns: Columns
    first_column: int
    lines: tuple[ScreenLine, ...]
    palette: Palette
    width: int

    @cached_property
    def visible(self) -> range:
        return self.columns.visible(self.first_column)

    @cached_property
    def visible_rows(self) -> list[int]:
        return [number for part, number in self.lines if part is Part.ROW]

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
        return Segment(set_cell_size(f" {text}", self.columns.label), style or self.palette.style("muted"))

    def aside(self, text: str) -> Segment:
        return Segment(text.rjust(6)[: self.columns.packets], self.palette.style("muted"))

    def segment(self, cell: Cell) -> Segment:
        return Segment(placed(cell[0], self.columns.cell), cell[1])

    def across(self, cells: Iterable[Segment]) -> list[Segment]:
        """`cells` has one segment for each visible column."""
        line = list(cells)
        for after, gap in reversed(self.gaps.items()):
            line.insert(after + 1 - self.first_column, gap)
        return line

    @cached_property
    def gaps(self) -> dict[int, Segment]:
        return _gaps(self.columns, self.first_column, self.palette)


@lru_cache(maxsize=8)
def _gaps(columns: Columns, first: int, palette: Palette) -> dict[int, Segment]:
    """Each gap is keyed by the column before it."""
    visible, gaps = columns.visible(first), {}
    for column in visible:
        last = column == visible[-1]
        end = columns.starts[first] + columns.window if last else columns.starts[column + 1]
        if width := end - columns.starts[column] - columns.cell:
            divides = not last and width > 1 and column == columns.node(column)[-1]
            gaps[column] = Segment(("│" if divides else "").center(width), palette.style("faint"))
    return gaps
