"""Which rows of a map are on show: NICs fold into one row each, and idle rows can be left out."""

from itertools import accumulate, pairwise

from msgspec import Struct

from .grid import Grid, Layer
from .rows import FULL, GRAVE, Row, Rows

FOLD_FROM = 33  # rows from which several NICs start out folded
_IDLE_SHARE = 0.001  # of the busiest row: a driver's watchdog fires on queues that carry nothing


class Outline(Struct, frozen=True):
    folded: frozenset[str] = frozenset()  # NICs
    hidden: frozenset[str] | None = None  # row keys; None while idle rows are shown

    def rows(self, grid: Grid) -> Rows:
        """The grid's order is kept."""
        hidden, shown = self.hidden or frozenset(), list[Row]()
        if not hidden and not self.folded:
            return grid.rows
        edges = pairwise(accumulate(grid.nics.values(), initial=0))
        for nic, (start, stop) in zip(grid.nics, edges, strict=True):
            rows = grid.rows[start:stop]
            if nic not in self.folded:
                shown += [row for row in rows if row.key not in hidden]
            elif not hidden.issuperset(rows.key):
                shown.append(_folded(grid, nic, rows))
        return Rows.of(shown)


def _folded(grid: Grid, nic: str, rows: Rows) -> Row:
    staged = [cpus for cpus in set(rows.staged) if cpus is not None]
    return Row(
        key=nic,
        label=nic,
        tag=f"×{len(rows)}",
        cells=rows.summed_cells,
        allowed=frozenset().union(*set(rows.allowed)),
        staged=frozenset().union(*staged) if staged else None,
        packets=_packets(grid, nic),
        warnings=tuple(rows.counted_warnings),
        estimated=any(rows.estimated),
        nic=nic,
        members=rows,
        left=frozenset().union(*filter(None, rows.left)),
    )


def _packets(grid: Grid, nic: str) -> float | None:
    """The NIC's own count is known even where the driver has none by queue."""
    if (rates := grid.traffic.get(nic)) is None:
        return None
    rx, tx = rates.rx.packets, rates.tx.packets
    return {Layer.IRQ: rx + tx, Layer.RPS: rx, Layer.XPS: tx}[grid.layer]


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
