"""The heatmaps of a big host show its busy part, and fold the rest."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from nictune.core.display.text import counted
from nictune.core.host.topology import Cpu
from nictune.core.map.grid import Grid
from nictune.core.map.rows import Row

WHOLE_ROWS, WHOLE_CPUS = 40, 32  # a map of no more is shown whole
_SHOWN_ROWS, _SHOWN_CPUS = 16, 20
_MOST_FOLDS = 8  # beyond so many ports or nodes, one row or column takes all the rest
REST = "…"


class Column(Struct, frozen=True):
    label: str
    group: str
    cpus: tuple[int, ...]


class Fold(Struct, frozen=True):
    """Maps that stand side by side share one, so that they have the same rows and columns."""

    rows: frozenset[str] | None  # the keys of those that are shown; None is all
    cpus: frozenset[int] | None

    def columns(self, grid: Grid) -> list[Column]:
        by_node: dict[int | None, list[Cpu]] = defaultdict(list)
        for cpu in grid.topology.in_layout_order():
            by_node[cpu.node].append(cpu)
        columns, left_over = [], list[int]()
        for node, cpus in by_node.items():
            group = "" if node is None else f"node {node}"
            shown = [cpu.id for cpu in cpus if self.cpus is None or cpu.id in self.cpus]
            rest = tuple(cpu.id for cpu in cpus if cpu.id not in shown)
            columns += [Column(str(cpu), group, (cpu,)) for cpu in shown]
            if len(by_node) > _MOST_FOLDS:
                left_over += rest
            elif rest:
                columns.append(Column(REST, group, rest))
        return [*columns, Column(REST, "", tuple(left_over))] if left_over else columns

    def lines(self, grid: Grid) -> list[tuple[str, list[Row]]]:
        """Each label comes with the rows that it stands for."""
        lines, rest = [], defaultdict[str, list[Row]](list)
        for row in grid.rows:
            if self.rows is None or row.key in self.rows:
                lines.append((f"{row.label} (estimate)" if row.estimated else row.label, [row]))
            else:
                rest[row.nic if len(grid.nics) <= _MOST_FOLDS else "others"].append(row)
        return lines + [(f"{nic}: {len(rows)} folded", rows) for nic, rows in rest.items()]

    def words(self, grid: Grid) -> list[str]:
        """There is one sentence, or none."""
        parts = [f"{len(self.rows)} of {counted(len(grid.rows), 'queue')}"] if self.rows is not None else []
        parts += [f"{len(self.cpus)} of {len(grid.topology.cpus)} CPUs"] if self.cpus is not None else []
        said = f"The busiest {' and '.join(parts)} are shown."
        return [
            f"{said} The rest are folded, by port and by node ({REST}), and show their highest value."
        ] * bool(parts)


def highest(values: Iterable[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)


def fold_of(grids: Sequence[Grid]) -> Fold:
    """A saturated queue takes few interrupts, so a queue ranks first by the load on its CPU."""
    weights: dict[str, tuple[float, float]] = {}
    busy: dict[int, float] = defaultdict(float)
    for grid in grids:
        for cpu in grid.topology.cpus:
            busy[cpu.id] = max(busy[cpu.id], grid.busy.get(cpu.id, 0))
        for row in grid.rows:
            work = row.packets or row.total
            load = grid.busy.get(home, 0) if work and (home := _home(row)) is not None else 0
            weights[row.key] = max(weights.get(row.key, (0, 0)), (load, work))
    keys = sorted(weights, key=weights.__getitem__, reverse=True)
    rows = frozenset(keys[:_SHOWN_ROWS]) if len(keys) > WHOLE_ROWS else None
    if len(busy) <= WHOLE_CPUS:
        return Fold(rows, None)
    homes = {_home(row) for grid in grids for row in grid.rows if rows is None or row.key in rows}
    by_load = sorted(busy, key=busy.__getitem__, reverse=True)
    # The very busiest are shown even if no queue is on them.
    ranked = dict.fromkeys([*by_load[:4], *(cpu for cpu in by_load if cpu in homes), *by_load[:10]])
    return Fold(rows, frozenset(list(ranked)[:_SHOWN_CPUS]))


def _home(row: Row) -> int | None:
    cells = row.cells or {}
    return row.cpu if row.cpu is not None else max(cells, key=cells.__getitem__, default=None)
