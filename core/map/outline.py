"""Which rows of a map are on show: NICs fold into one row each, and idle rows can be left out."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from .grid import FULL, GRAVE, Grid, Layer, Row

FOLD_FROM = 33  # rows from which several NICs start out folded
_IDLE_SHARE = 0.001  # of the busiest row: a driver's watchdog fires on queues that carry nothing


class Outline(Struct, frozen=True):
    folded: frozenset[str] = frozenset()  # NICs
    hidden: frozenset[str] | None = None  # row keys; None while idle rows are shown

    def rows(self, grid: Grid) -> tuple[Row, ...]:
        """The grid's order is kept."""
        hidden, shown = self.hidden or frozenset(), []
        if not hidden and not self.folded:
            return grid.rows
        for nic, group in groupby(grid.rows, attrgetter("nic")):
            rows = tuple(group)
            kept = [row for row in rows if row.key not in hidden] if hidden else list(rows)
            shown += [_folded(grid, nic, rows)] if kept and nic in self.folded else kept
        return tuple(shown)


def _folded(grid: Grid, nic: str, rows: tuple[Row, ...]) -> Row:
    cells: dict[int, float] = {}
    for row in rows:
        for cpu in (rates := row.cells or {}):
            cells[cpu] = cells.get(cpu, 0.0) + rates[cpu]
    staged = [row.staged for row in rows if row.staged is not None]
    return Row(
        key=nic,
        label=nic,
        tag=f"×{len(rows)}",
        cells=cells if any(row.cells is not None for row in rows) else None,
        allowed=frozenset().union(*{row.allowed for row in rows}),
        staged=frozenset().union(*staged) if staged else None,
        packets=_packets(grid, nic),
        warnings=tuple(warning for warning, _ in count_warnings(rows)),
        estimated=any(map(attrgetter("estimated"), rows)),
        nic=nic,
        members=rows,
        left=frozenset().union(*filter(None, map(attrgetter("left"), rows))),
    )


def _packets(grid: Grid, nic: str) -> float | None:
    """The NIC's own count is known even where the driver has none by queue."""
    if (rates := grid.traffic.get(nic)) is None:
        return None
    rx, tx = rates.rx.packets, rates.tx.packets
    return {Layer.IRQ: rx + tx, Layer.RPS: rx, Layer.XPS: tx}[grid.layer]


def count_warnings(rows: Sequence[Row]) -> list[tuple[str, int]]:
    """The grave ones come first."""
    counts: dict[str, int] = {}
    for warnings, count in Counter([row.warnings for row in rows]).items():
        for warning in warnings:
            counts[warning] = counts.get(warning, 0) + count
    return sorted(counts.items(), key=lambda pair: (pair[0] not in GRAVE, pair[0]))


def idle_keys(grid: Grid) -> frozenset[str]:
    """Unknown is not idle, and neither is a row that is staged or in trouble."""
    quiet = _IDLE_SHARE * max((row.total for row in grid.rows), default=0)
    few = _IDLE_SHARE * max((row.packets or 0 for row in grid.rows), default=0)
    return frozenset(
        row.key
        for row in grid.rows
        if row.cells is not None and row.total <= quiet and (row.packets or 0) <= few
        if row.staged is None and GRAVE.isdisjoint(row.warnings)
    )


def hottest_first(grid: Grid) -> list[Row]:
    """Queues on a full CPU lead, by their packets: they are polled, and so look cold."""

    def heat(row: Row) -> tuple[bool, float]:
        return FULL in row.warnings, (row.packets or row.total) if FULL in row.warnings else row.total

    return sorted((row for row in grid.rows if any(heat(row))), key=heat, reverse=True)
