"""Finding one's way about a big map: the cursor, zooming, folding, idle rows and the hottest queues."""

from collections.abc import Sequence

from msgspec.structs import replace
from textual.geometry import clamp

from nictune.core.map.grid import Grid
from nictune.core.map.outline import FOLD_FROM, hottest_first, idle_keys
from nictune.core.map.rows import Row

from .base import Heatmap
from .layout import MapLevel
from .screen_lines import rows_that_fit


class BrowsableHeatmap(Heatmap):
    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self._pointing = False  # the mouse is in use on the map
        self._nics: tuple[str, ...] = ()
        self._hottest: list[str] = []  # the hottest queues, from the one last visited on

    def show(self, grid: Grid, beside: Sequence[Grid] = ()) -> None:
        if (nics := tuple(grid.nics)) != self._nics and nics:
            self._nics, crowded = nics, len(nics) > 1 and len(grid.rows) >= FOLD_FROM
            self.outline = replace(self.outline, folded=frozenset(nics if crowded else ()))
        if self.outline.hidden and not (self._pointing or self.pointer.carried):
            # Hidden rows return once busy, but not under the mouse. No row hides itself.
            self.outline = replace(self.outline, hidden=self.outline.hidden & idle_keys(grid))
        super().show(grid, beside)

    @property
    def _row(self) -> Row | None:
        return self.rows[self.pointer.row] if self.rows else None

    @property
    def _room(self) -> int:
        return rows_that_fit(self.size.height, self.picture.columns.zoom, bool(self.picture.grid.steal))

    def _point(self, row: int | None = None, column: int | None = None) -> None:
        picture, columns = self.picture, self.picture.columns
        column = clamp(picture.cursor(self.pointer) if column is None else column, 0, len(columns.groups) - 1)
        cpu = self.pointer.cpu if column == picture.cursor(self.pointer) else columns.groups[column][0].id
        self._hold(row=self.pointer.row if row is None else row, cpu=cpu, visible=True, hover=None)
        row = self.pointer.row
        across = clamp(self._first_column, columns.first_to_show(column), column) - self._first_column
        down = clamp(self._first_row, row + 1 - self._room, row) - self._first_row
        if across or down:
            self._pan(across, down)

    def _centre(self, cpu: int) -> None:
        """If the map must scroll, it shows the CPU's whole node, or else its neighbours."""
        self._hold(cpu=cpu)
        picture = self.picture
        column, shown = picture.cursor(self.pointer), len(picture.visible)
        node = picture.columns.node(column)
        if len(node) <= shown and not (node[0] in picture.visible and node[-1] in picture.visible):
            self._pan(node.start - picture.first_column, 0)
        elif column not in picture.visible:
            middle = clamp(column - shown // 2, node.start, max(node.start, node.stop - shown + 1))
            self._pan(picture.columns.span(middle, MapLevel.CORE).start - picture.first_column, 0)
        self._point()

    def _hottest_cpu(self, row: Row | None, among: frozenset[int]) -> int | None:
        if row is None:
            return None
        rates = {cpu: rate for cpu, rate in (row.cells or {}).items() if rate and cpu in among}
        if rates:
            return max(rates, key=rates.__getitem__)
        return min(row.arrivals & among or row.allowed & among, default=None)

    def zoom_by(self, steps: int) -> None:
        """Closer is positive. Going in, the cursor lands where its row's interrupts are."""
        picture, pointer = self.picture, self.pointer
        column = picture.cursor(pointer)
        cpu = picture.columns.groups[column][0].id if pointer.cpu < 0 else pointer.cpu
        if steps > 0 and not pointer.carried:
            near = picture.grid.topology.ids if pointer.cpu < 0 else picture.columns.cpus([column])
            cpu = found if (found := self._hottest_cpu(self._row, near)) is not None else cpu
        self.zoom = MapLevel(clamp(picture.columns.zoom + steps, MapLevel.NODE, MapLevel.CPU))
        self._hold(hover=None)
        self._rearrange()
        self._centre(cpu)
        self._hold(visible=pointer.visible)

    def fold(self) -> None:
        if self._row:
            self._outline(replace(self.outline, folded=self.outline.folded ^ {self._row.nic}))
            if not self._row.members:  # show as much of it as there is room for
                last = max(n for n, row in enumerate(self.rows) if row.nic == self._row.nic)
                self._pan(0, max(0, min(last + 1 - self._room, self.pointer.row) - self._first_row))

    def fold_all(self) -> None:
        everything = frozenset(self._nics)
        folded = frozenset() if self.outline.folded >= everything else everything
        self._outline(replace(self.outline, folded=folded))

    def hide_idle(self) -> None:
        assert self.grid
        hidden = idle_keys(self.grid) - self.pointer.carried if self.outline.hidden is None else None
        self._outline(replace(self.outline, hidden=hidden))
        self._hold(selected=self.pointer.selected - (hidden or frozenset()))

    def go_to_hottest(self) -> bool:
        """A repeat goes to the next hottest. False means that no queue has traffic."""
        assert self.grid
        rows = {row.key: row for row in self.grid.rows}
        continuing = self._row and self.pointer.visible and self._hottest[:1] == [self._row.key]
        self._hottest = [key for key in self._hottest[1:] if key in rows] if continuing else []
        self._hottest = self._hottest or [row.key for row in hottest_first(self.grid)]
        if not self._hottest:
            return False
        row, outline = rows[self._hottest[0]], self.outline
        hidden = outline.hidden and outline.hidden - {row.key}
        self._outline(replace(outline, folded=outline.folded - {row.nic}, hidden=hidden))
        self._hold(row=[shown.key for shown in self.rows].index(row.key))
        if self.pointer.row not in (visible := self.picture.visible_rows):
            self._pan(0, self.pointer.row - visible[len(visible) // 2])
        self.go_to_own_cpu()
        return True

    def go_to_own_cpu(self) -> None:
        cpu = self._hottest_cpu(self._row, self.picture.grid.topology.ids)
        self._centre(self.pointer.cpu if cpu is None else cpu)

    def action_page(self, by: int) -> None:
        rows = by * self._room
        self._pan(0, rows)
        self._point(row=self.pointer.row + rows)

    def action_node(self, by: int) -> None:
        columns = self.picture.columns
        node = columns.node(self.picture.cursor(self.pointer))
        beside = clamp(node.stop if by > 0 else node.start - 1, 0, len(columns.groups) - 1)
        self._centre(columns.groups[columns.node(beside).start][0].id)
