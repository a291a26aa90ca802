"""Where everything on the heatmap stands, for a given size."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import cached_property
from itertools import pairwise

from rich.cells import cell_len

from ...core.grid import Grid
from ...core.topology import Cpu

HEADER_LINES = 3
_PACKETS, _BAR, _NOTES = 7, 14, 30  # the widths of what stands to the right of the cells

# From the roomiest down: cell width, gap between cores, gap between nodes, and room on the right.
# Odd widths come first, as only they can centre a number.
_ARRANGEMENTS = (
    *((cell, 1, 3, _PACKETS + _BAR + _NOTES) for cell in (11, 9, 7)),
    *((cell, 1, 3, _PACKETS + 15) for cell in (7, 5)),
    *((cell, 1, 3, _PACKETS) for cell in (7, 5, 4)),
    (4, 0, 1, _PACKETS - 1),
    (3, 0, 1, _PACKETS - 1),
    (3, 0, 1, 0),
)


class Scope(IntEnum):
    """What a drop lands on. The value is the header line that names it."""

    NODE = 0
    CORE = 1
    CPU = 2


class Part(Enum):
    HEADER = auto()
    ROW = auto()
    SEAM = auto()  # half of the row above and half of the row below, which makes the tiles taller
    PADDING = auto()  # more of a row's colours, where there is room for taller tiles still
    WHY_EMPTY = auto()
    OTHERS = auto()
    SOFTIRQ = auto()
    BUSY = auto()
    BLANK = auto()
    LEGEND = auto()
    DETAIL = auto()


@dataclass(frozen=True)
class Columns:
    """The cells scroll sideways between the labels on the left and the packet rates on the right."""

    cpus: tuple[Cpu, ...]
    starts: tuple[int, ...]
    cell: int
    core_gap: int
    label: int
    window: int
    packets: int
    bar: int
    notes: int

    @property
    def total(self) -> int:
        return self.starts[-1] + self.cell

    def at(self, x: int, scrolled: int) -> int | None:
        """The column under a screen position. A gap belongs to the column before it."""
        if not self.label <= x < self.label + self.window:
            return None
        return bisect_right(self.starts, x - self.label + scrolled) - 1

    def span(self, column: int, scope: Scope) -> range:
        """The columns that share a core or a node with this one."""
        return self._spans[scope][column]

    @cached_property
    def _spans(self) -> dict[Scope, list[range]]:
        keys = {Scope.CPU: "id", Scope.CORE: "core", Scope.NODE: "node"}
        return {scope: _runs([getattr(cpu, key) for cpu in self.cpus]) for scope, key in keys.items()}


def _runs(keys: Sequence[int | None]) -> list[range]:
    edges = [0, *(i for i in range(1, len(keys)) if keys[i] != keys[i - 1]), len(keys)]
    return [range(start, stop) for start, stop in pairwise(edges) for _ in range(start, stop)]


def _starts(cpus: Sequence[Cpu], cell: int, core_gap: int, node_gap: int) -> tuple[int, ...]:
    starts = [0]
    for left, right in pairwise(cpus):
        gap = node_gap if left.node != right.node else core_gap if left.core != right.core else 0
        starts.append(starts[-1] + cell + gap)
    return tuple(starts)


def fit_columns(grid: Grid, width: int) -> Columns:
    """The roomiest arrangement that shows every CPU; failing that, one that scrolls."""
    cpus = grid.topology.in_layout_order()
    names = max((cell_len(row.label) for row in grid.rows), default=0)
    label = max(9, names + 3 + max((len(row.tag) for row in grid.rows), default=0))
    for cell, core_gap, node_gap, right in _ARRANGEMENTS:
        starts = _starts(cpus, cell, core_gap, node_gap)
        if (spare := width - label - starts[-1] - cell) >= right:
            packets = min(spare, _PACKETS) if right else 0
            bar = _BAR if spare >= _PACKETS + _BAR + _NOTES else 0
            notes = spare - packets - bar
            return Columns(cpus, starts, cell, core_gap, label, starts[-1] + cell, packets, bar, notes)
    window = max(4, width - label - _PACKETS)
    return Columns(cpus, _starts(cpus, 4, 0, 1), 4, 0, label, window, _PACKETS, 0, 0)


_FOOTER = ((Part.OTHERS, 0), (Part.SOFTIRQ, 0), (Part.BUSY, 0))
FIXED_LINES = HEADER_LINES + len(_FOOTER) + 1


def rows_that_fit(height: int) -> int:
    return max(1, height - FIXED_LINES)


def fit_lines(rows: int, height: int, first_row: int) -> tuple[tuple[Part, int], ...]:
    """What each line shows. A seam's number is that of the row below it."""
    room = rows_that_fit(height)
    if not rows:
        body = [(Part.BLANK, 0), (Part.WHY_EMPTY, 0), (Part.BLANK, 0)]
    elif room >= 3 * rows:
        body = [(part, row) for row in range(rows) for part in (Part.PADDING, Part.ROW, Part.PADDING)]
    elif room > 2 * rows:
        body = [
            *(line for row in range(rows) for line in ((Part.SEAM, row), (Part.ROW, row))),
            (Part.SEAM, rows),
        ]
    else:
        body = [(Part.ROW, row) for row in range(first_row, min(rows, first_row + room))]
    spare = room - len(body)
    below = [(Part.BLANK, 0)] * (spare >= 2) + [(Part.LEGEND, 0)] + [(Part.DETAIL, 0)] * (spare >= 1)
    return (*((Part.HEADER, scope) for scope in Scope), *body, *_FOOTER, *below)
