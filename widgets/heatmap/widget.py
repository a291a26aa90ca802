"""The heatmap to work in: selecting and dragging, by mouse or keyboard."""

from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.actions import SkipAction
from textual.binding import BindingType
from textual.geometry import Offset, clamp
from textual.message import Message
from textual.timer import Timer

from nictune.widgets.keyhints import named_key

from .browsable import BrowsableHeatmap
from .layout import MapLevel
from .screen_lines import Part

_SCROLL_SECONDS = 0.06  # between two steps of scrolling, while a drag rests beyond an edge
_RIGHT = 3  # the mouse's button
_HEADINGS = (Part.HEADER, Part.HOMES)


class DraggableHeatmap(BrowsableHeatmap, can_focus=True):
    BINDING_GROUP_TITLE = "On the map"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("space,enter", "map.pick", "pick a queue up, or drop it", "pick_or_drop"),
        named_key("left", "map.left", "previous CPU, core or node", "step(0, -1)"),
        named_key("right", "map.right", "next CPU, core or node", "step(0, 1)"),
        named_key(
            "up", "map.up", "previous queue; when carrying, aim at the core, then the node", "step(-1, 0)"
        ),
        named_key("down", "map.down", "next queue; when carrying, aim more narrowly", "step(1, 0)"),
        named_key("home", "map.first", "first CPU", "step(0, -65536)"),
        named_key("end", "map.last", "last CPU", "step(0, 65536)"),
        named_key("left_curly_bracket", "map.previous_node", "previous node", "node(-1)"),
        named_key("right_curly_bracket", "map.next_node", "next node", "node(1)"),
        named_key("pageup", "map.page_up", "a page of queues up", "page(-1)"),
        named_key("pagedown", "map.page_down", "a page of queues down", "page(1)"),
        named_key("M", "map.menu", "this queue's menu (or right-click it)"),
        named_key("x", "map.select", "select this queue (or click its name)"),
        named_key("X", "map.select_all", "select all queues on show, or none"),
        named_key("t", "map.toggle_cpu", "add this column's CPUs to the queue's list, or take them out"),
        named_key("A", "map.release", "let this queue go to any CPU"),
        named_key("backspace,delete", "map.unstage", "unstage this queue"),
        named_key("escape", "map.let_go", "cancel the drag, or clear the selection"),
    ]

    @dataclass
    class Dropped(Message):
        keys: tuple[str, ...]
        cpus: frozenset[int]

    @dataclass
    class Toggled(Message):
        keys: frozenset[str]
        cpus: frozenset[int]

    @dataclass
    class Released(Message):
        keys: frozenset[str]

    @dataclass
    class Unstaged(Message):
        keys: frozenset[str]

    @dataclass
    class MenuAsked(Message):
        keys: frozenset[str]

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self._pressed_at: Offset | None = None
        self._dragged_to = Offset()
        self._over_cells = False  # this drag has been there; one that starts on a name must not scroll
        self._scroll_timer: Timer | None = None

    @property
    def _keys(self) -> frozenset[str]:
        return self._row.keys if self._row else frozenset()

    @property
    def pointed_key(self) -> str | None:
        """Of a folded NIC, the busiest queue counts."""
        return max(self._row.queues, key=lambda row: row.packets or 0).key if self._row else None

    def _chosen_keys(self) -> frozenset[str]:
        return self.pointer.selected or self._keys

    def _drop(self) -> None:
        picture, pointer = self.picture, self.pointer
        if cpus := picture.columns.cpus(picture.target(pointer)):
            rows = [row for row in picture.grid.rows if row.key in pointer.carried]
            # A core or a node may be all that the zoom can name, and going back there is no new move.
            back = all(r.allowed and r.allowed <= cpus and r.staged and not r.staged <= cpus for r in rows)
            if back and picture.columns.zoom is not MapLevel.CPU:
                self.post_message(self.Unstaged(pointer.carried))
            else:
                self.post_message(self.Dropped(tuple(row.key for row in rows), cpus))
            self._hold(selected=frozenset())
        self._hold(carried=frozenset(), scope=MapLevel.CPU)

    def on_key(self) -> None:
        self._pointing = False
        self._hold(hover=None)

    def action_pick_or_drop(self) -> None:
        if self.pointer.carried:
            self._drop()
        else:
            self._hold(carried=self._chosen_keys(), scope=MapLevel.CPU)
            self._point()

    def action_step(self, down: int, across: int) -> None:
        pointer, columns, column = self.pointer, self.picture.columns, self.picture.cursor(self.pointer)
        if not pointer.carried:
            self._point(pointer.row + down, column + across)
            return
        aim = columns.zoom if pointer.scope is None else min(pointer.scope, columns.zoom)
        scope = MapLevel(clamp(aim + down, MapLevel.NODE, columns.zoom))
        span = columns.span(column, scope)
        self._hold(scope=MapLevel.CPU if scope is columns.zoom else scope)
        self._point(column=column if not across else span[-1] + across if across > 0 else span[0] + across)

    def action_select(self) -> None:
        self._toggle_selection()
        self._point()

    def action_select_all(self) -> None:
        everything = frozenset(queue.key for row in self.rows for queue in row.queues)
        self._hold(selected=frozenset() if self.pointer.selected == everything else everything)

    def action_toggle_cpu(self) -> None:
        if self._keys:
            self._point()
            cpus = self.picture.columns.cpus([self.picture.cursor(self.pointer)])
            self.post_message(self.Toggled(self._keys, cpus))

    def action_menu(self) -> None:
        if keys := self._chosen_keys():
            self._point()
            self.post_message(self.MenuAsked(keys))

    def on_click(self, event: events.Click) -> None:
        """The menu waits for the release, which would otherwise land on it."""
        if event.button != _RIGHT or not self.grid or self.pointer.carried:
            return
        if (row := self.picture.row_at(event.y)) is not None:
            self._hold(row=row, hover=None)
            selected = self.pointer.selected
            self.post_message(self.MenuAsked(selected if self._keys <= selected else self._keys))

    def action_release(self) -> None:
        self.post_message(self.Released(self._chosen_keys()))

    def action_unstage(self) -> None:
        self.post_message(self.Unstaged(self._chosen_keys()))

    def action_let_go(self) -> None:
        """With nothing to let go of, the key also does what it does on the screen."""
        was_idle = not (self.pointer.carried or self.pointer.selected)
        self._end_press()
        self._hold(**{"carried" if self.pointer.carried else "selected": frozenset()}, visible=False)
        if was_idle:
            raise SkipAction

    def on_hide(self) -> None:
        self._end_press()
        self._hold(carried=frozenset())

    def on_leave(self) -> None:
        self._pointing = False
        self._hold(hover=None)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button != 1 or not self.grid:
            return
        self._pointing, picture = True, self.picture
        row, column = self._cell_at(event.offset)
        cpu = self.pointer.cpu if column is None else picture.columns.groups[column][0].id
        on_heading = picture.line_at(event.y)[0] in _HEADINGS
        if on_heading and event.x < picture.columns.label:
            self.zoom_by(-1)
        elif on_heading and column is not None and picture.columns.zoom < MapLevel.CPU:
            self._hold(cpu=cpu, visible=True)
            self.zoom_by(1)
        elif row is not None:
            self._hold(row=row, cpu=cpu, carried=frozenset(), visible=True, hover=None)
            self._pressed_at, self._over_cells = event.offset, column is not None
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._pointing = True
        if self._pressed_at is not None:
            self._drag_to(event.offset)
        elif self.grid:
            self._hover(event.offset)

    def _hover(self, at: Offset) -> None:
        row, column = self._cell_at(at)
        self._hold(hover=None if row is None or column is None else (row, column))

    def _cell_at(self, at: Offset) -> tuple[int | None, int | None]:
        return self.picture.row_at(at.y), self.picture.column_at(at.x)

    def _drag_to(self, at: Offset) -> None:
        if self._pressed_at is None or not self._keys:
            return
        if not self.pointer.carried:
            if self._cell_at(self._pressed_at) == self._cell_at(at):
                return  # a click that slips within its cell is still a click
            selected = self.pointer.selected
            self._hold(carried=selected if self._keys <= selected else self._keys)
            if not self._scroll_timer:
                self._scroll_timer = self.set_interval(_SCROLL_SECONDS, self._scroll_beyond_edge)
        self._dragged_to = at
        self._aim()

    def _aim(self) -> None:
        picture, (x, y) = self.picture, self._dragged_to
        if (column := picture.column_at(x)) is None or not 0 <= y < len(picture.lines):
            self._hold(scope=None)
            return
        self._over_cells, (part, number) = True, picture.line_at(y)
        scope = MapLevel(number) if part in _HEADINGS else MapLevel.CPU
        self._hold(cpu=picture.columns.groups[column][0].id, scope=scope)

    def _scroll_beyond_edge(self) -> None:
        """Scrolling is faster the further out the pointer is."""
        columns, x = self.picture.columns, self._dragged_to.x
        beyond = x - clamp(x, columns.label, columns.label + columns.window - 1)
        if beyond and columns.scrolls and self._over_cells:
            steps = 1 + abs(beyond) * 2 // columns.cell
            self._pan(steps if beyond > 0 else -steps, 0)

    def _wheel(self, event: events.MouseEvent, by: int, sideways: bool) -> None:
        """A drop needs no row, so during a drag the wheel moves the columns."""
        dragging = self._scroll_timer is not None
        super()._wheel(event, by, sideways or dragging)
        if dragging:
            self._aim()
        elif self.grid:
            self._hover(event.offset)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self._pressed_at is None:
            return
        # A quick drag can arrive as a press and a release with no move between them.
        self._drag_to(event.offset)
        self._end_press()
        on_name, modified = event.x < self.picture.columns.label, event.ctrl or event.shift
        if self.pointer.carried:
            self._drop()
            self._hold(visible=False)
        elif on_name and not modified and self._is_fold_handle(event.x):
            self.fold()
        elif on_name or modified:
            self._toggle_selection()

    def _is_fold_handle(self, x: int) -> bool:
        """All of a folded NIC's name counts, but only the mark before a queue's: its name selects it."""
        row = self._row
        return row is not None and (bool(row.members) or (x == 0 and row.nic in self.picture.foldable))

    def _toggle_selection(self) -> None:
        selected = self.pointer.selected
        self._hold(selected=selected - self._keys if self._keys <= selected else selected | self._keys)

    def _end_press(self) -> None:
        if self._scroll_timer:
            self._scroll_timer.stop()
        self._pressed_at = self._scroll_timer = None
        self.release_mouse()
