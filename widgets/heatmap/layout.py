"""Where the heatmap's columns stand, for a given width and zoom."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from rich.cells import cell_len

from nictune.core.host.topology import Cpu, Topology
from nictune.core.map.grid import Grid
from nictune.core.remembering import while_same


class MapLevel(IntEnum):
    """A column, or a drop's target, is one of these. The value is the header line that names it."""

    NODE = 0
    CORE = 1
    CPU = 2

    def of(self, cpu: Cpu) -> int | None:
        return (cpu.node, cpu.core, cpu.id)[self]


_FLAG, _PACKETS, _BAR, _NOTES = 1, 7, 14, 22  # the widths of what stands to the right of the cells
_EVERYTHING = _PACKETS + _BAR + _NOTES
_LONGEST_NOTE = 30
_NARROWEST_NUMBER = 3
_MANY_THREADS = 4  # in a core, from which they are worth seeing even as tiles
RULER = 4  # tiles from one number in the header to the next


class _Spacing(NamedTuple):
    """A gap of 1 holds a line that two frames share, and a wider one holds a line for each."""

    cell: int
    core_gap: int
    node_gap: int
    right: int  # the least room beside the cells
    edge: int = 2  # 0 leaves the outer frame out, and 1 lets it touch the labels
    thread_gap: int = 0


_ROOMIEST = (
    *(_Spacing(cell, 2, 3, _EVERYTHING) for cell in (21, 17, 13, 11, 9, 8, 7)),
    *(_Spacing(cell, 2, 3, _PACKETS + 13) for cell in (7, 6, 5)),
    _Spacing(5, 1, 3, _PACKETS + 12),
)
# From the roomiest down.
_SPACINGS = {
    MapLevel.CPU: (
        *_ROOMIEST,
        _Spacing(4, 1, 3, _PACKETS + 12),
        _Spacing(4, 1, 1, _PACKETS + 8, edge=1),
        _Spacing(3, 1, 3, _PACKETS + 12),
        _Spacing(3, 1, 1, _PACKETS - 1, edge=1),
        _Spacing(3, 0, 1, _PACKETS - 1, edge=0),
        _Spacing(3, 0, 1, _FLAG, edge=0),
        _Spacing(1, 1, 3, _PACKETS, thread_gap=1),
        _Spacing(1, 1, 1, _PACKETS - 1, edge=1, thread_gap=1),
    ),
    MapLevel.CORE: (
        *_ROOMIEST,
        _Spacing(5, 1, 3, _PACKETS),
        _Spacing(4, 1, 1, _PACKETS - 1, edge=1),
        _Spacing(4, 0, 1, _PACKETS - 1, edge=0),
        *(_Spacing(cell, 0, gap, _PACKETS + 12 * (gap > 1)) for cell in (2, 1) for gap in (3, 1)),
        _Spacing(1, 0, 1, _PACKETS, edge=0),
        _Spacing(1, 0, 1, _FLAG, edge=0),
    ),
    MapLevel.NODE: (
        *(_Spacing(cell, 0, 2, _EVERYTHING) for cell in (32, 24, 20, 16)),
        *(_Spacing(cell, 0, 2, _PACKETS + _NOTES) for cell in (16, 13, 11)),
        *(_Spacing(cell, 0, 1, _PACKETS + 12) for cell in (11, 9, 8, 7, 6)),
        _Spacing(5, 0, 1, _PACKETS, edge=0),
        _Spacing(4, 0, 0, _PACKETS, edge=0),
    ),
}


class Columns(Struct, frozen=True, eq=False, dict=True):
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
    edge: int = 0  # as in `_Spacing`
    thread_gap: int = 0

    @cached_property
    def numbered(self) -> bool:
        """Narrower cells are tiles of colour."""
        return self.cell >= _NARROWEST_NUMBER

    @cached_property
    def framed(self) -> bool:
        """The last character of the label, and of the window, is then the outer frame."""
        return self.edge > 0

    @property
    def margin(self) -> int:
        return int(self.edge > 1)

    @property
    def scrolls(self) -> bool:
        return self.starts[-1] + self.cell > self.window

    @cached_property
    def of_cpu(self) -> dict[int, int]:
        return {cpu.id: column for column, cpus in enumerate(self.groups) for cpu in cpus}

    @cached_property
    def by_core(self) -> "Columns":
        """Threads that are only tiles share their core's width, for the lines that need room for a figure."""
        cores = list(dict.fromkeys(self._spans[MapLevel.CORE]))
        groups = tuple(tuple(self.groups[column][0] for column in core) for core in cores)
        starts, cell = tuple(self.starts[core[0]] for core in cores), self.width(cores[0])
        return replace(self, zoom=MapLevel.CORE, groups=groups, starts=starts, cell=cell, thread_gap=0)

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

    def width(self, span: range) -> int:
        return self.starts[span[-1]] + self.cell - self.starts[span[0]]

    def span(self, column: int, scope: MapLevel) -> range:
        return self._spans[min(scope, self.zoom)][column]

    def node(self, column: int) -> range:
        return self.span(column, MapLevel.NODE)

    def ruled(self, column: int) -> int:
        return column - self.node(column).start

    def paper(self, column: int) -> str:
        """Where cores have no gap between them, alternating shades keep them apart."""
        if self.core_gap or self.zoom is MapLevel.NODE:
            return "background"
        if self.numbered:
            return "panel" if self.groups[column][0].core % 2 else "background"
        return "surface" if self.ruled(column) // RULER % 2 else "background"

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


def _starts(groups: Sequence[Sequence[Cpu]], spacing: _Spacing) -> tuple[int, ...]:
    starts = [0]
    for left, right in pairwise(cpus[0] for cpus in groups):
        within_node = spacing.core_gap if left.core != right.core else spacing.thread_gap
        starts.append(
            starts[-1] + spacing.cell + (spacing.node_gap if left.node != right.node else within_node)
        )
    return tuple(starts)


def label_width(grid: Grid) -> int:
    """Hidden rows count too, so that folding moves no column."""
    return _label_width(grid.rows.label, grid.rows.tag)


@while_same
def _label_width(labels: Sequence[str], tags: Sequence[str]) -> int:
    return max(9, max(map(cell_len, labels), default=0) + 3 + max(map(len, tags), default=0))


def home_width(grid: Grid) -> int:
    """A row names its NIC's node, as in ` n1`, where the NICs' nodes differ."""
    return len(f" n{max(grid.nodes.values())}") if grid.nodes else 0


def fit_columns(
    topology: Topology, label: int, width: int, zoom: MapLevel | None = None, home: int = 0
) -> Columns:
    """With no zoom given, the closest that shows the whole host is used."""
    if zoom is not None:
        return _arrange(topology, label, home, width, zoom)
    for scope in (MapLevel.CPU, MapLevel.CORE):
        if not (columns := _arrange(topology, label, home, width, scope)).scrolls:
            return columns
    return _arrange(topology, label, home, width, MapLevel.NODE) if len(topology.nodes) > 1 else columns


@lru_cache(maxsize=32)
def _arrange(topology: Topology, names: int, home: int, width: int, zoom: MapLevel) -> Columns:
    """The roomiest spacing that shows every column wins. If none does, the map scrolls."""
    groups = tuple(tuple(cpus) for _, cpus in groupby(topology.in_layout_order(), zoom.of))
    names += 0 if zoom is MapLevel.NODE else home  # there the header names every node's NICs
    threads = set(Counter(cpu.core for cpu in topology.cpus).values())
    tiled = len(threads) == 1 and min(threads) >= _MANY_THREADS
    for spacing in _SPACINGS[zoom]:
        cell, core_gap, _, right, edge, thread_gap = spacing
        if cell * len(groups) > width or (thread_gap and not tiled):
            continue
        starts = _starts(groups, spacing)
        label, window = names + (edge > 1), starts[-1] + cell + bool(edge)
        if (spare := width - label - window) >= right:
            packets = min(spare, _PACKETS) if right > _FLAG else 0
            bar = max(_BAR, spare - packets - _LONGEST_NOTE) if spare >= _EVERYTHING else 0
            beside = packets, bar, spare - packets - bar
            return Columns(zoom, groups, starts, cell, core_gap, label, window, *beside, edge, thread_gap)
    window, cell = max(4, width - names - _PACKETS), 4
    if zoom is MapLevel.CORE:
        cell = 2 if 2 * len(groups) <= window * len(topology.nodes) else 1  # keep a whole node in view
    starts = _starts(groups, _Spacing(cell, 0, 1, _PACKETS))
    return Columns(zoom, groups, starts, cell, 0, names, window, _PACKETS, 0, 0)
