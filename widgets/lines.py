"""What keeps a widget's lines cheap to draw and to send."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region
from textual.strip import Strip


def final_colours(filters: Sequence[LineFilter]) -> list[LineFilter]:
    """The palette's colours are final, so no segment needs to be searched for ANSI colours."""
    return [each for each in filters if not isinstance(each, ANSIToTruecolor)]


def merged(segments: Iterable[Segment]) -> list[Segment]:
    """Styles are compared by identity: the palette makes each once. Spaces have no ink, so they join too."""
    joined: list[Segment] = []
    look, more = None, ""
    for segment in segments:
        text, style, _ = segment
        if style is look or (text.isspace() and _same_paper(style, look)):
            more += text
        elif text:
            if more:
                joined[-1], more = Segment(joined[-1].text + more, look), ""
            joined.append(segment)
            look = style
    return [*joined[:-1], Segment(joined[-1].text + more, look)] if more else joined


@lru_cache(maxsize=4096)
def _same_paper(one: Style | None, other: Style | None) -> bool:
    if one is None or other is None:
        return False
    return one.bgcolor == other.bgcolor and not any(style.underline or style.meta for style in (one, other))


def changed_lines(lines: Sequence[Strip], on_screen: Mapping[int, Strip]) -> list[Region]:
    changed = ((y, line) for y, line in enumerate(lines) if line != on_screen.get(y))
    return [Region(0, y, line.cell_length, 1) for y, line in changed]
