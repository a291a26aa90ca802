"""Where everything on the heatmap stands, for a given size and zoom."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import cached_property, lru_cache
from itertools import groupby, pairwise

from rich.cells import cell_len

from nictune.core.host.topology import Cpu, Topology
from nictune.core.map.grid import Grid


class MapLevel(IntEnum):
    """A column, or a drop's target, is one of these. The value is the header line that names it."""

    NODE = 0
    CORE = 1
    CPU = 2

    def of(self, cpu: Cpu) -> int | None:
        return (cpu.node, cpu.core, cpu.id)[self]


_FLAG, _PACKETS, _BAR, _NOTES = 1, 7, 14, 30  # the widths of what stands to the right of the cells
_EVERYTHING = _PACKETS + _BAR + _NOTES
_NARROWEST_NUMBER = 3
RULER = 4  # tiles from one number in the header to the next

# From the roomiest down: cell width, gap between cores, gap between nodes, and room on the right.
# Odd widths come first, as only they can centre a number.
_ARRANGEMENTS = {
    MapLevel.CPU: (
        *((cell, 1, 3, _EVERYTHING) for cell in (11, 9, 7)),
        *((cell, 1, 3, _PACKETS + 15) for cell in (7, 5)),
        *((cell, 1, 3, _PACKETS) for cell in (7, 5, 4)),
        (4, 0, 1, _PACKETS - 1),
        (3, 0, 1, _PACKETS - 1),
        (3, 0, 1, _FLAG),
    ),
    MapLevel.CORE: (
        *((cell, 1, 3, _EVERYTHING) for cell in (11, 9, 7)),
        *((cell, 1, 3, _PACKETS + 15) for cell in (7, 5)),
        (5, 0, 1, _PACKETS),
        (4, 0, 1, _PACKETS - 1),
        (2, 0, 1, _PACKETS),
        (1, 0, 1, _PACKETS),
        (1, 0, 1, _FLAG),
    ),
    MapLevel.NODE: (
        *((cell, 0, 1, _EVERYTHING) for cell in (21, 15, 13, 11, 9)),
        *((cell, 0, 1, _PACKETS + 22) for cell in (15, 11, 9, 7)),
        *((cell, 0, 1, _PACKETS + 12) for cell in (7, 6, 5)),
        (5, 0, 1, _PACKETS),
        (4, 0, 0, _PACKETS),
    ),
}


class Part(Enum):
    HEADER = auto()
    HOMES = auto()  # the NICs that sit on each node
    ROW = auto()
    SEAM = auto()  # half of the row above and half of the row below, which makes the tiles taller
    PADDING = auto()  # more of a row's colours, where there is room for taller tiles still
    WHY_EMPTY = auto()
    OTHERS = auto()
    SOFTIRQ = auto()
    BUSY = auto()
    STEAL = auto()
    BLANK = auto()
    LEGEND = auto()
    DETAIL = auto()


ScreenLine = tuple[Part, int]


@dataclass(frozen=True, eq=False)
class Columns:
    """The cells scroll sideways, by whole columns, between the labels and the packet rates."""

    zoom: MapLevel
    groups: tuple[tuple[Cpu, ...], ...]  # each column's CPUs
    starts: tuple[int, ...]
    cell: int
    core_gap: int
    label: int
    window: int
    packets: int
    bar: int
    notes: int

    @cached_property
    def numbered(self) -> bool:
        """Narrower cells are tiles of colour."""
        return self.cell >= _NARROWEST_NUMBER

    @property
    def scrolls(self) -> bool:
        return self.starts[-1] + self.cell > self.window

    @cached_property
    def of_cpu(self) -> dict[int, int]:
        return {cpu.id: column for column, cpus in enumerate(self.groups) for cpu in cpus}

    def visible(self, first: int) -> range:
        return range(first, bisect_right(self.starts, self.starts[first] + self.window - self.cell))

    def first_to_show(self, column: int) -> int:
        """The map scrolls as little as it can."""
        return bisect_left(self.starts, self.starts[column] + self.cell - self.window)

    def at(self, x: int, first: int) -> int | None:
        """A gap belongs to the column before it."""
        if not self.label <= x < self.label + self.window:
            return None
        beyond = bisect_right(self.starts, x - self.label + self.starts[first])
        return min(beyond, self.visible(first).stop) - 1

    def span(self, column: int, scope: MapLevel) -> range:
        return self._spans[min(scope, self.zoom)][column]

    def node(self, column: int) -> range:
        return self.span(column, MapLevel.NODE)

    def ruled(self, column: int) -> int:
        return column - self.node(column).start

    def paper(self, column: int) -> str:
        """Where cores have no gap between them, alternating shades keep them apart."""
        if self.core_gap or self.zoom is MapLevel.NODE:
            return "surface"
        band = self.groups[column][0].core if self.numbered else self.ruled(column) // RULER
        return "panel" if band % 2 else "surface"

    def cpus(self, columns: Iterable[int]) -> frozenset[int]:
        return frozenset(cpu.id for column in columns for cpu in self.groups[column])

    def holding(self, cpus: Iterable[int]) -> set[int]:
        return {self.of_cpu[cpu] for cpu in cpus if cpu in self.of_cpu}

    def sums(self, rates: dict[int, float]) -> dict[int, float]:
        of_cpu, sums = self.of_cpu, dict[int, float]()
        for cpu, rate in rates.items():
            if (column := of_cpu.get(cpu)) is not None:
                sums[column] = sums.get(column, 0.0) + rate
        return sums

    def highest(self, percents: dict[int, float]) -> dict[int, float]:
        """Loads are never averaged: one full CPU is trouble, however idle its neighbours."""
        of_cpu, highest = self.of_cpu, dict[int, float]()
        for cpu, percent in percents.items():
            if (column := of_cpu.get(cpu)) is not None and percent >= highest.get(column, 0):
                highest[column] = percent
        return highest

    @cached_property
    def _spans(self) -> dict[MapLevel, list[range]]:
        return {scope: _runs([scope.of(cpus[0]) for cpus in self.groups]) for scope in MapLevel}


def _runs(keys: Sequence[int | None]) -> list[range]:
    edges = [0, *(i for i in range(1, len(keys)) if keys[i] != keys[i - 1]), len(keys)]
    return [range(start, stop) for start, stop in pairwise(edges) for _ in range(start, stop)]


def _starts(groups: Sequence[Sequence[Cpu]], cell: int, core_gap: int, node_gap: int) -> tuple[int, ...]:
    starts = [0]
    for left, right in pairwise(cpus[0] for cpus in groups):
        gap = node_gap if left.node != right.node else core_gap if left.core != right.core else 0
        starts.append(starts[-1] + cell + gap)
    return tuple(starts)


def label_width(grid: Grid) -> int:
    """Hidden rows count too, so that folding moves no column."""
    labels = [row.label for row in grid.rows]
    names = max(map(len if "".join(labels).isascii() else cell_len, labels), default=0)
    return max(9, names + 3 + max(map(len, [row.tag for row in grid.rows]), default=0))


def fit_columns(topology: Topology, label: int, width: int, zoom: MapLevel | None = None) -> Columns:
    """With no zoom given, the closest that shows the whole host is used."""
    if zoom is not None:
        return _arrange(topology, label, width, zoom)
    for scope in (MapLevel.CPU, MapLevel.CORE):
        if not (columns := _arrange(topology, label, width, scope)).scrolls:
            return columns
    return _arrange(topology, label, width, MapLevel.NODE) if len(topology.nodes) > 1 else columns


@lru_cache(maxsize=32)
def _arrange(topology: Topology, label: int, width: int, zoom: MapLevel) -> Columns:
    """The roomiest arrangement that shows every column wins. If none does, the map scrolls."""
    groups = tuple(tuple(cpus) for _, cpus in groupby(topology.in_layout_order(), zoom.of))
    for cell, core_gap, node_gap, right in _ARRANGEMENTS[zoom]:
        starts = _starts(groups, cell, core_gap, node_gap)
        window = starts[-1] + cell
        if (spare := width - label - window) >= right:
            packets = min(spare, _PACKETS) if right > _FLAG else 0
            bar = _BAR if spare >= _EVERYTHING else 0
            notes = spare - packets - bar
            return Columns(zoom, groups, starts, cell, core_gap, label, window, packets, bar, notes)
    window, cell = max(4, width - label - _PACKETS), 4
    if zoom is MapLevel.CORE:
        cell = 2 if 2 * len(groups) <= window * len(topology.nodes) else 1  # keep a whole node in view
    return Columns(zoom, groups, _starts(groups, cell, 0, 1), cell, 0, label, window, _PACKETS, 0, 0)


_HEADERS: dict[MapLevel, tuple[ScreenLine, ...]] = {
    MapLevel.CPU: tuple((Part.HEADER, scope) for scope in MapLevel),
    MapLevel.CORE: ((Part.HEADER, MapLevel.NODE), (Part.HEADER, MapLevel.CORE)),
    MapLevel.NODE: ((Part.HEADER, MapLevel.NODE), (Part.HOMES, MapLevel.NODE)),
}
_FOOTER = ((Part.OTHERS, 0), (Part.SOFTIRQ, 0), (Part.BUSY, 0))
_FOOTERS = {False: _FOOTER, True: (*_FOOTER, (Part.STEAL, 0))}  # by whether the host counts steal
_ROOMY = 16  # rows from which the detail gets a line of its own even if rows must scroll for it


def _fixed_lines(zoom: MapLevel, steal: bool) -> int:
    return len(_HEADERS[zoom]) + len(_FOOTERS[steal]) + 1


def rows_that_fit(height: int, zoom: MapLevel, steal: bool) -> int:
    room = max(1, height - _fixed_lines(zoom, steal))
    return room - (room > _ROOMY)


def fit_lines(rows: int, height: int, first_row: int, zoom: MapLevel, steal: bool) -> tuple[ScreenLine, ...]:
    """A seam's number is that of the row below it."""
    room = rows_that_fit(height, zoom, steal)
    if not rows:
        body = [(Part.BLANK, 0), (Part.WHY_EMPTY, 0), (Part.BLANK, 0)]
    elif room >= 3 * rows:
        body = [(part, row) for row in range(rows) for part in (Part.PADDING, Part.ROW, Part.PADDING)]
    elif room > 2 * rows:
        body = [(part, row) for row in range(rows) for part in (Part.SEAM, Part.ROW)]
        body.append((Part.SEAM, rows))
    else:
        body = [(Part.ROW, row) for row in range(first_row, min(rows, first_row + room))]
    spare = height - _fixed_lines(zoom, steal) - len(body)
    below = [(Part.LEGEND, 0), (Part.DETAIL, 0)] if spare >= 1 else [(Part.LEGEND, 0)]
    blank = [(Part.BLANK, 0)] if spare >= 2 else []
    return (*_HEADERS[zoom], *body, *_FOOTERS[steal], *blank, *below)


def height_for(rows: int, zoom: MapLevel, steal: bool) -> int:
    return _fixed_lines(zoom, steal) + (rows or 3) + (rows > _ROOMY)
