"""The top line: which host this is, and what is going on."""

from collections.abc import Sequence

from msgspec import Struct
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text
from textual.strip import Strip

from nictune.core.display.text import printable

from .keyhints import clickable
from .lines import KeptLines
from .palette import palette_of

# What gives way, in order: the ranks below which items stay, each with how much shorter they are worded.
_FITS = ((6, 0), (5, 0), (4, 0), (3, 0), (2, 0), (1, 0), (1, 1), (1, 2))


class Item(Struct, frozen=True):
    text: str
    ink: str = "muted"
    badge: bool = False
    rank: int = 0  # where room is short, the highest rank is left out first
    shorter: tuple[str, ...] = ()  # other wordings, for where room is short even so
    key: str = ""  # the name of the binding that a click on it runs


class StatusBar(KeptLines):
    def __init__(self) -> None:
        super().__init__()
        self._left: Sequence[Item] = ()
        self._right: Sequence[Item] = ()

    def show(self, left: Sequence[Item], right: Sequence[Item]) -> None:
        if (left, right) != (self._left, self._right):
            self._left, self._right = left, right
            self.refresh()

    def _segments(self, items: Sequence[Item], below_rank: int, brevity: int) -> list[Segment]:
        palette, segments = palette_of(self), []
        for item in (item for item in items if item.rank < below_rank):
            inks = ("background", item.ink) if item.badge else (item.ink, "surface")
            look = palette.style(*inks, item.badge or item.ink == "foreground")
            text = (item.text, *item.shorter)[min(brevity, len(item.shorter))]
            segments.append(Segment(f" {printable(text)} ", look + clickable(item.key) if item.key else look))
            segments += [Segment(" ", palette.style(paper="surface"))] if item.badge else []
        return segments

    def render_line(self, y: int) -> Strip:
        plain = palette_of(self).style(paper="surface")
        for below_rank, brevity in _FITS:
            left, right = (self._segments(items, below_rank, brevity) for items in (self._left, self._right))
            if (spare := self.size.width - sum(cell_len(segment.text) for segment in (*left, *right))) >= 0:
                break
        return Strip([*left, Segment(" " * spare, plain), *right]).adjust_cell_length(self.size.width, plain)


class Fitted(Struct, frozen=True):
    """A label says less, rather than being cut in the middle of a word."""

    wordings: tuple[Text, ...]  # the fullest first

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width
        text = next((each for each in self.wordings if each.cell_len <= width), self.wordings[-1]).copy()
        text.truncate(width, overflow="ellipsis")
        text.align("right", width)
        yield text
