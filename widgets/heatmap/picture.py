"""One picture of the map, apart from the pointer: what is on show, where, and in which colours."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style

from nictune.core.map.grid import Grid, Row
from nictune.widgets.palette import Palette

from .layout import Columns, Part, ScreenLine
from .pointer import Pointer
from .scale import Scale

Cell = tuple[str, Style]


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

    @property
    def has_steal(self) -> bool:
        return (Part.STEAL, 0) in self.lines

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
