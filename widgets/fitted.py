"""A label that says less, rather than being cut in the middle of a word."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text


@dataclass(frozen=True)
class Fitted:
    wordings: tuple[Text, ...]  # the fullest first

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width
        text = next((each for each in self.wordings if each.cell_len <= width), self.wordings[-1]).copy()
        text.truncate(width, overflow="ellipsis")
        text.align("right", width)
        yield text
