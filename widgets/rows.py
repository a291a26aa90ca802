"""A table with a cursor that draws only what is in view. A DataTable is too slow to refill every tick."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from nictune.core.display.text import printable

from .palette import palette_of


@dataclass(frozen=True)
class Column:
    title: str
    least: int
    most: int
    right: bool = False
    give: float = 1.0  # how readily it shrinks, beside the others


@dataclass(frozen=True)
class Line:
    key: str
    cells: tuple[
        tuple[str, str], ...
    ]  # text, and the name of its colour. The last takes any columns left over.


class Rows(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
        Binding("home", "move(-1000000)", show=False),
        Binding("end", "move(1000000)", show=False),
        Binding("enter,space", "choose", show=False),
    ]

    class Pointed(Message):
        """The cursor is on another line."""

    @dataclass
    class Chosen(Message):
        key: str

    def __init__(self, columns: Sequence[Column], clicks: int = 2) -> None:
        """So many `clicks` on a line choose it."""
        super().__init__()
        self._columns, self._clicks = columns, clicks
        self._widths: list[int] = []
        self._cursor = 0
        self.lines: Sequence[Line] = ()

    @property
    def key(self) -> str | None:
        return self.lines[self._cursor].key if self.lines else None

    def show(self, lines: Sequence[Line], from_the_top: bool = False) -> None:
        """The cursor stays with its key."""
        position = next((i for i, line in enumerate(lines) if line.key == self.key), self._cursor)
        self.lines = lines
        self._cursor = 0 if from_the_top else clamp(position, 0, max(0, len(lines) - 1))
        self.virtual_size = Size(0, len(lines) + 1)
        self._fit()
        if from_the_top:
            self.scroll_home(animate=False)

    def _fit(self) -> None:
        """Each column is as wide as its text. If room is short, those with the most to give shrink."""
        columns, widths = self._columns, []
        whole = [line for line in self.lines if len(line.cells) == len(columns)]
        for i, column in enumerate(columns):
            longest = max((cell_len(line.cells[i][0]) for line in whole), default=0)
            widths.append(clamp(longest, column.least, column.most))
        for _ in range(sum(widths) + 2 * len(widths) + 1 - self.size.width):
            slackest = max(range(len(widths)), key=lambda i: (widths[i] - columns[i].least) * columns[i].give)
            widths[slackest] = max(columns[slackest].least, widths[slackest] - 1)
        self._widths = widths
        self.refresh()

    def on_resize(self) -> None:
        self._fit()

    def render_line(self, y: int) -> Strip:
        palette, index = palette_of(self), y - 1 + self.scroll_offset.y
        if y == 0:
            cells, paper = tuple((column.title, "muted") for column in self._columns), "background"
        elif index < len(self.lines):
            cells, paper = self.lines[index].cells, "panel" if index == self._cursor else "background"
        else:
            cells, paper = (), "background"
        pointed = paper == "panel" and self.has_focus
        segments = [Segment("▌" if pointed else " ", palette.style("primary", paper))]
        widths = self._widths
        if 0 < len(cells) < len(widths):
            widths = widths[: len(cells) - 1]
            widths.append(max(1, self.size.width - sum(widths) - 2 * len(widths) - 2))
        for (text, ink), width, column in zip(cells, widths, self._columns, strict=False):
            text = printable(text)
            text = set_cell_size(text, width - 1) + "…" if cell_len(text) > width else text
            text = text.rjust(width) if column.right else set_cell_size(text, width)
            segments.append(Segment(f"{text}  ", palette.style(ink, paper, pointed)))
        return Strip(segments).adjust_cell_length(self.size.width, palette.style("foreground", paper))

    def action_move(self, by: int) -> None:
        self._cursor = clamp(self._cursor + by, 0, max(0, len(self.lines) - 1))
        self.scroll_to_region(Region(0, self._cursor, 1, 2), animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Pointed())

    def point_at(self, key: str) -> None:
        self.action_move(next((i - self._cursor for i, line in enumerate(self.lines) if line.key == key), 0))

    def action_choose(self) -> None:
        if self.key is not None:
            self.post_message(self.Chosen(self.key))

    def on_click(self, event: events.Click) -> None:
        index = event.y - 1 + self.scroll_offset.y
        if event.y > 0 and index < len(self.lines):
            self.action_move(index - self._cursor)
            if event.chain == self._clicks:
                self.action_choose()
