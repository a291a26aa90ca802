"""The heatmap widget: scrolling, the cursor, and dragging by mouse or keyboard."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Offset, Size, clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ...core.grid import Grid
from ..palette import palette_of
from .hand import Hand
from .layout import FIXED_LINES, HEADER_LINES, Columns, Part, Scope, fit_columns, fit_lines, rows_that_fit
from .painter import Painter


class Heatmap(Widget):
    """A picture only. `DraggableHeatmap` is the one to work in."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.grid: Grid | None = None
        self.full_scale = 1.0
        self.hand = Hand()
        self._first_row = self._scrolled = 0
        self._painter: Painter | None = None

    def show(self, grid: Grid, full_scale: float) -> None:
        resized = self.grid is None or len(self.grid.rows) != len(grid.rows)
        self.grid, self.full_scale = grid, full_scale
        keys = {row.key for row in grid.rows}
        self._hold(selected=self.hand.selected & keys, carried=self.hand.carried & keys)
        self.refresh(layout=resized)

    def _hold(self, **changes: Any) -> None:
        """Change the hand, keeping it on the grid, and redraw."""
        if self.grid:
            hand = replace(self.hand, **changes)
            row = clamp(hand.row, 0, max(0, len(self.grid.rows) - 1))
            self.hand = replace(hand, row=row, column=clamp(hand.column, 0, len(self.grid.topology.cpus) - 1))
        self._painter = None
        self.refresh()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return FIXED_LINES + (len(self.grid.rows) or 3) if self.grid else 0

    @property
    def painter(self) -> Painter:
        assert self.grid, "nothing has been shown yet"
        width, height = self.size
        if self._painter is None:
            columns, rows = fit_columns(self.grid, width), len(self.grid.rows)
            self._scrolled = clamp(self._scrolled, 0, max(0, columns.total - columns.window))
            self._first_row = clamp(self._first_row, 0, max(0, rows - rows_that_fit(height)))
            lines = fit_lines(rows, height, self._first_row)
            palette = palette_of(self)
            self._painter = Painter(
                self.grid, self.full_scale, columns, lines, self._scrolled, self.hand, palette, width
            )
        return self._painter

    def render_line(self, y: int) -> Strip:
        return self.painter.line(y) if self.grid else Strip.blank(self.size.width, self.rich_style)

    def on_resize(self) -> None:
        self._hold()

    def _pan(self, event: events.MouseEvent, across: int, down: int) -> None:
        before = self._scrolled, self._first_row
        self._scrolled, self._first_row = self._scrolled + 8 * across, self._first_row + down
        self._hold()
        if self.grid and self.painter and before != (self._scrolled, self._first_row):
            event.stop()  # otherwise the page around the map scrolls

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._pan(event, *((1, 0) if event.shift or event.ctrl else (0, 1)))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._pan(event, *((-1, 0) if event.shift or event.ctrl else (0, -1)))

    def on_mouse_scroll_right(self, event: events.MouseScrollRight) -> None:
        self._pan(event, 1, 0)

    def on_mouse_scroll_left(self, event: events.MouseScrollLeft) -> None:
        self._pan(event, -1, 0)


class DraggableHeatmap(Heatmap, can_focus=True):
    BINDING_GROUP_TITLE = "On the map"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space,enter", "pick_or_drop", "pick/drop", tooltip="pick a queue up, or drop it"),
        Binding("left", "step(0, -1)", "previous CPU", show=False),
        Binding("right", "step(0, 1)", "next CPU", show=False),
        Binding(
            "up", "step(-1, 0)", "previous queue; when carrying, aim at the core, then the node", show=False
        ),
        Binding("down", "step(1, 0)", "next queue; when carrying, aim more narrowly", show=False),
        Binding("home", "step(0, -65536)", "first CPU", show=False),
        Binding("end", "step(0, 65536)", "last CPU", show=False),
        Binding("x", "select", "select this queue (or click its name)", show=False),
        Binding("X", "select_all", "select all queues, or none", show=False),
        Binding("t", "toggle_cpu", "add this CPU to the queue's list, or take it out", show=False),
        Binding("A", "release", "let this queue go to any CPU", show=False),
        Binding("backspace,delete", "unstage", "unstage this queue", show=False),
        Binding("escape", "let_go", "cancel the drag, or clear the selection", show=False),
    ]

    @dataclass
    class Dropped(Message):
        keys: tuple[str, ...]
        cpus: frozenset[int]

    @dataclass
    class Toggled(Message):
        key: str
        cpu: int

    @dataclass
    class Released(Message):
        keys: frozenset[str]

    @dataclass
    class Unstaged(Message):
        keys: frozenset[str]

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self._pressed_at: Offset | None = None

    @property
    def _columns(self) -> Columns:
        return self.painter.columns

    @property
    def _key(self) -> str | None:
        return self.grid.rows[self.hand.row].key if self.grid and self.grid.rows else None

    def _in_hand(self) -> frozenset[str]:
        """The selection, or else the row under the cursor."""
        return self.hand.selected or frozenset(filter(None, [self._key]))

    def _drop(self) -> None:
        hand = self.hand
        if self.grid and hand.carried and hand.scope is not None:
            cpus = frozenset(self._columns.cpus[i].id for i in self._columns.span(hand.column, hand.scope))
            self.post_message(
                self.Dropped(tuple(r.key for r in self.grid.rows if r.key in hand.carried), cpus)
            )
            self._hold(selected=frozenset())
        self._hold(carried=frozenset(), scope=Scope.CPU)

    def action_pick_or_drop(self) -> None:
        if self.hand.carried:
            self._drop()
        else:
            self._hold(carried=self._in_hand(), scope=Scope.CPU, visible=True)

    def action_step(self, down: int, across: int) -> None:
        hand = self.hand
        if hand.carried:
            scope = Scope(
                clamp((Scope.CPU if hand.scope is None else hand.scope) + down, Scope.NODE, Scope.CPU)
            )
            span = self._columns.span(hand.column, scope)
            column = hand.column if not across else span[-1] + across if across > 0 else span[0] + across
            self._hold(column=column, scope=scope)
        else:
            self._hold(row=hand.row + down, column=hand.column + across, visible=True)
        self._scroll_to_cursor()

    def _scroll_to_cursor(self) -> None:
        if self.grid:
            columns, row = self._columns, self.hand.row
            start = columns.starts[self.hand.column]
            self._scrolled = clamp(self._scrolled, start + columns.cell - columns.window, start)
            self._first_row = clamp(self._first_row, row + 1 - rows_that_fit(self.size.height), row)
            self._hold()

    def action_select(self) -> None:
        if self._key:
            self._hold(selected=self.hand.selected ^ {self._key}, visible=True)

    def action_select_all(self) -> None:
        everything = frozenset(row.key for row in self.grid.rows) if self.grid else frozenset()
        self._hold(selected=frozenset() if self.hand.selected == everything else everything)

    def action_toggle_cpu(self) -> None:
        if self._key:
            self._hold(visible=True)
            self.post_message(self.Toggled(self._key, self._columns.cpus[self.hand.column].id))

    def action_release(self) -> None:
        self.post_message(self.Released(self._in_hand()))

    def action_unstage(self) -> None:
        self.post_message(self.Unstaged(self._in_hand()))

    def action_let_go(self) -> None:
        self._end_press()
        self._hold(**{"carried" if self.hand.carried else "selected": frozenset()}, visible=False)

    def on_hide(self) -> None:
        self._end_press()
        self._hold(carried=frozenset())

    def _row_at(self, y: int) -> int | None:
        part, number = self.painter.lines[y] if 0 <= y < len(self.painter.lines) else (Part.BLANK, 0)
        if part is Part.SEAM:
            return max(0, number - 1)
        return number if part in (Part.ROW, Part.PADDING) else None

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button != 1 or not self.grid or (row := self._row_at(event.y)) is None:
            return
        column = self._columns.at(event.x, self._scrolled)
        self._hold(
            row=row, column=self.hand.column if column is None else column, carried=frozenset(), visible=True
        )
        self._pressed_at = event.offset
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._drag_to(event.offset)

    def _drag_to(self, at: Offset) -> None:
        if self._pressed_at is None or not self._key:
            return
        if not self.hand.carried:
            if self._same_spot(self._pressed_at, at):
                return
            selected = self.hand.selected
            self._hold(carried=selected if self._key in selected else frozenset([self._key]))
        self._aim(at)

    def _same_spot(self, one: Offset, other: Offset) -> bool:
        """A click that slips within its cell is still a click."""
        spots = ((self._row_at(at.y), self._columns.at(at.x, self._scrolled)) for at in (one, other))
        return len(set(spots)) == 1

    def _aim(self, at: Offset) -> None:
        columns = self._columns
        if columns.at(at.x, self._scrolled) is None:  # beyond either edge, the cells scroll
            self._scrolled += columns.cell if at.x >= columns.label else -columns.cell
            self._hold()
        column = self._columns.at(at.x, self._scrolled)
        if column is None or not 0 <= at.y < len(self.painter.lines):
            self._hold(scope=None)
        else:
            self._hold(column=column, scope=Scope(at.y) if at.y < HEADER_LINES else Scope.CPU)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self._pressed_at is None:
            return
        # A quick drag can arrive as a press and a release with no move between them.
        self._drag_to(event.offset)
        self._end_press()
        if self.hand.carried:
            self._drop()
            self._hold(visible=False)
        elif event.x < self._columns.label or event.ctrl or event.shift:
            self.action_select()

    def _end_press(self) -> None:
        self._pressed_at = None
        self.release_mouse()
