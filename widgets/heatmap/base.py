"""The heatmap as a picture: it fits itself to its size, and scrolls."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace
from textual import events
from textual.geometry import Size, clamp
from textual.strip import Strip

from nictune.core.map.grid import Grid
from nictune.core.map.outline import Outline
from nictune.core.map.rows import Rows
from nictune.widgets.lines import PaintedLines
from nictune.widgets.palette import palette_of

from .layout import Columns, MapLevel, fit_columns, home_width, label_width
from .painter import Painter
from .picture import MapPicture, Pointer, scale_of
from .screen_lines import fit_lines, height_for, row_height, rows_that_fit

_PAN = 8  # characters for one notch of the wheel


class Heatmap(PaintedLines):
    """This map only draws. `DraggableHeatmap` is the interactive one."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.grid: Grid | None = None
        self.rows = Rows()  # those on show
        self.pointer, self.outline = Pointer(), Outline()
        self.zoom: MapLevel | None = None  # None is whatever fits
        self._beside: Sequence[Grid] = ()
        self._first_row = self._first_column = self._label = 0
        self._row_height: tuple[object, int] = None, 1  # with what it was chosen for
        self._painter: Painter | None = None
        self._composed_for: object = None
        self._outdated = False

    def show(self, grid: Grid, beside: Sequence[Grid] = ()) -> None:
        """It shares its colour scale with the grids `beside` it."""
        if self.grid and self.grid.topology != grid.topology:
            self._hold(hover=None)
        self.grid, self._beside, self._label = grid, beside, label_width(grid)
        keys = set(grid.rows.key if self.pointer.selected or self.pointer.carried else ())
        self._hold(selected=self.pointer.selected & keys, carried=self.pointer.carried & keys)
        self._outline(self.outline)

    def _outline(self, outline: Outline) -> None:
        """Whichever rows come or go, the cursor stays on its queue and on its line of the screen."""
        assert self.grid
        before, self.outline, self.rows = self.rows, outline, outline.rows(self.grid)
        if before.key != self.rows.key:
            number = _find(before[self.pointer.row :], self.rows) if before else 0
            self._first_row += number - self.pointer.row
            self._hold(row=number, hover=None)
            self.refresh(layout=True)
        self._rearrange()

    def _hold(self, **changes: Any) -> None:
        pointer = replace(self.pointer, **changes)
        self.pointer = replace(pointer, row=clamp(pointer.row, 0, max(0, len(self.rows) - 1)))
        self.repaint_changes()

    def _rearrange(self) -> None:
        self._outdated = True
        self._hold()

    def paint(self, lines: range) -> list[Strip]:
        if not self.grid:
            return [Strip.blank(self.size.width, self.rich_style)] * len(lines)
        painter = self.painter
        return [painter.line(y, self.pointer) for y in lines]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return height_for(len(self.rows), self._fit(width).zoom, bool(self.grid.steal)) if self.grid else 0

    def _fit(self, width: int) -> Columns:
        assert self.grid, "nothing has been shown yet"
        return fit_columns(self.grid.topology, self._label, width, self.zoom, home_width(self.grid))

    @property
    def painter(self) -> Painter:
        if self._painter is None or self._outdated or self._painter.picture.palette is not palette_of(self):
            self._painter, self._outdated = Painter(self._compose_picture(), self._painter), False
        return self._painter

    @property
    def picture(self) -> MapPicture:
        return self.painter.picture

    def _compose_picture(self) -> MapPicture:
        assert self.grid, "nothing has been shown yet"
        (width, height), rows = self.size, self.rows
        self._composed_for = self.size, self.app.size
        columns = self._fit(width)
        self._first_column = clamp(self._first_column, 0, columns.first_to_show(len(columns.groups) - 1))
        steal = bool(self.grid.steal)
        room = rows_that_fit(height, columns.zoom, steal)
        self._first_row = clamp(self._first_row, 0, max(0, len(rows) - room))
        lines = fit_lines(len(rows), height, self._first_row, columns.zoom, steal, self._tall(room))
        hidden = None
        if self.outline.hidden is not None:
            hidden = len(self.grid.rows) - sum(len(row.queues) for row in rows)
        scale, palette = scale_of((self.grid, *self._beside), rows, columns.zoom), palette_of(self)
        return MapPicture(
            self.grid, rows, hidden, scale, columns, self._first_column, lines, palette, width, self.can_focus
        )

    def _tall(self, room: int) -> int:
        """Rows stay under the mouse when the preview takes some of the map's lines."""
        setting, (chosen_for, held) = (self.app.size, len(self.rows)), self._row_height
        held = held if setting == chosen_for else 1
        tall = row_height(len(self.rows), room, held)
        self._row_height = setting, max(tall, held)
        return tall

    def on_resize(self) -> None:
        self._hold(hover=None)
        if self._composed_for != (self.size, self.app.size):
            self._rearrange()

    def _pan(self, across: int, down: int) -> bool:
        """The steps are columns and rows. False means that the map is at its edge."""
        before = self._first_column, self._first_row
        self._first_column, self._first_row = self._first_column + across, self._first_row + down
        self._rearrange()
        return before != (self.picture.first_column, self._first_row)

    def _wheel(self, event: events.MouseEvent, by: int, sideways: bool) -> None:
        if self.grid:
            across = by * max(1, _PAN // self.picture.columns.cell)
            if self._pan(across, 0) if sideways else self._pan(0, by):
                event.stop()  # otherwise the page around the map scrolls

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1, event.shift or event.ctrl)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1, event.shift or event.ctrl)

    def on_mouse_scroll_right(self, event: events.MouseScrollRight) -> None:
        self._wheel(event, 1, True)

    def on_mouse_scroll_left(self, event: events.MouseScrollLeft) -> None:
        self._wheel(event, -1, True)


def _find(wanted: Rows, rows: Rows) -> int:
    """The first of `wanted` that is still on show counts, alone or folded."""
    places = {queue.key: number for number, row in enumerate(rows) for queue in row.queues}
    return next((places[q.key] for row in wanted for q in row.queues if q.key in places), 0)
