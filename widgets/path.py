"""The one line on the map that says where packets are lost."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from nictune.core.display.text import printable

from .keyhints import clickable, user_key
from .lines import PaintedLines, strip_of
from .palette import palette_of

Parts = tuple[tuple[str, str], ...]  # each text with the name of its colour


class PathLine(PaintedLines):
    """What comes first is cut last. The total at the right end gives way only to news of present loss."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: Parts = ()
        self.total = ""

    def show(self, parts: Parts, total: str) -> None:
        if (parts, total) != (self.parts, self.total):
            self.parts, self.total = parts, total
            self.repaint_changes()

    def paint(self, lines: range) -> list[Strip]:
        style, width, key = palette_of(self).style, self.size.width, user_key("path_tab", "2")
        left = [(printable(text), style(ink, bold=ink in ("error", "warning"))) for text, ink in self.parts]
        room = width - cell_len(f"   {key} path ")
        crowded = sum(cell_len(text) for text, _ in left) + len(self.total) >= room
        urgent = any(ink != "muted" for _, ink in self.parts)
        total = f" {self.total}" if self.total and not (crowded and urgent) else ""
        line = (
            (" ", style()),
            *_fitted(left, max(1, room - len(total)), style()),
            (f"{total}  ", style()),
            (key, style("accent", bold=True)),
            (" path", style("muted")),
        )
        segments = [Segment(text, look + clickable("path_tab")) for text, look in line]
        return [strip_of(segments, width, style())] * len(lines)


def _fitted(parts: list[tuple[str, Style]], room: int, blank: Style) -> Iterator[tuple[str, Style]]:
    """They are filled up to `room`, or cut to it with an ellipsis."""
    overflows = sum(cell_len(text) for text, _ in parts) > room
    for text, look in parts:
        if overflows and cell_len(text) >= room:
            yield set_cell_size(text, room - 1) + "…", look
            return
        yield text, look
        room -= cell_len(text)
    yield " " * room, blank
