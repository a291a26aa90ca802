"""A long list under headings that fold. Its owner is asked only for the lines that are in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip

from nictune.core.display.text import printable

from .palette import palette_of
from .rows import Column, Line, Rows

Spans = list[tuple[str, str]]  # each text with the name of its colour

HEADING = "\n"  # the key of a heading starts so, as no name from a host can


def cell(spans: Spans, width: int, right: bool = False) -> Spans:
    """The spans are cut or padded to the width, and a gap follows."""
    fitted, room = [], width
    for text, ink in spans:
        text = printable(text)
        if cell_len(text) > room:
            text = set_cell_size(text, room - 1) + "…" if room > 0 else ""
        fitted.append((text, ink))
        room -= cell_len(text)
    padding = (" " * room, "muted")
    return [padding, *fitted, ("  ", "muted")] if right else [*fitted, padding, ("  ", "muted")]


def fold_mark(is_open: bool) -> tuple[str, str]:
    return "▾ " if is_open else "▸ ", "muted"


class Sections(Rows):
    class Scrolled(Message):
        """Other lines are in view."""

    @dataclass
    class Folded(Message):
        """The user wants this heading's lines hidden, or shown again."""

        key: str

    def __init__(self, titles: Callable[[], Spans], line: Callable[[str], Spans]) -> None:
        super().__init__([Column("", 0, 0)])
        self._titles, self._line = titles, line
        self._keys: Sequence[str] = ()

    def list_keys(self, keys: Sequence[str], from_the_top: bool = False) -> None:
        """From the top, the cursor starts on the first line that is no heading."""
        if keys != self._keys or from_the_top:
            self._keys = keys
            self.show([Line(key, ()) for key in keys], from_the_top)
        if from_the_top and len(keys) > 1 and keys[0].startswith(HEADING):
            self.action_move(next((i for i, key in enumerate(keys[:3]) if not key.startswith(HEADING)), 0))
        self.refresh()

    @property
    def in_view(self) -> Sequence[str]:
        top = self.scroll_offset.y
        return self._keys[top : top + max(0, self.size.height - 1)]

    @property
    def room(self) -> int:
        """A line has this many columns, beside the cursor's bar and the scrollbar."""
        return self.size.width - 2

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Scrolled())

    def _key_at(self, y: int) -> str | None:
        index = y - 1 + self.scroll_offset.y
        return self._keys[index] if y > 0 and index < len(self._keys) else None

    def render_line(self, y: int) -> Strip:
        palette, key = palette_of(self), self._key_at(y)
        spans = self._titles() if y == 0 else [] if key is None else self._line(key)
        is_heading, is_pointed = bool(key and key.startswith(HEADING)), key is not None and key == self.key
        paper = "panel" if is_pointed else "surface" if is_heading else "background"
        has_bar = is_pointed and self.has_focus
        segments = [Segment("▌" if has_bar else " ", palette.style("primary", paper))]
        for text, ink in spans:
            bold = ink != "muted" and (is_heading or has_bar)
            segments.append(Segment(printable(text), palette.style(ink, paper, bold)))
        return Strip(segments).adjust_cell_length(self.size.width, palette.style("foreground", paper))

    def action_choose(self) -> None:
        if self.key and self.key.startswith(HEADING):
            self.post_message(self.Folded(self.key))
        else:
            super().action_choose()

    def on_click(self, event: events.Click) -> None:
        """One click folds a heading, and two choose any other line."""
        event.prevent_default()
        if (key := self._key_at(event.y)) is not None:
            self.point_at(key)
            if event.chain == (1 if key.startswith(HEADING) else 2):
                self.action_choose()
