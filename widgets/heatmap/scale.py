"""The values at which the map's colours are hottest."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nictune.core.display.scale import round_ceiling
from nictune.core.map.grid import Grid, Row

from .layout import Columns

_MEMORY = 10  # frames for which a peak holds the scale up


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
            highest = max(
                highest, total if row.estimated else max(columns.sums(row.cells).values(), default=0)
            )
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
