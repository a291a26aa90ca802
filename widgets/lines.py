"""What keeps a widget's lines cheap to draw and to send."""

from collections.abc import Iterable, Sequence

from rich.segment import Segment
from textual.filter import ANSIToTruecolor, LineFilter


def final_colours(filters: Sequence[LineFilter]) -> list[LineFilter]:
    """The palette's colours are final, so no segment needs to be searched for ANSI colours."""
    return [each for each in filters if not isinstance(each, ANSIToTruecolor)]


def merged(segments: Iterable[Segment]) -> list[Segment]:
    """Unlike `Strip.simplify`, this compares by identity: the palette makes each style once."""
    merged: list[Segment] = []
    look, more = None, ""
    for segment in segments:
        if segment.style is look:
            more += segment.text
        elif segment.text:
            if more:
                merged[-1], more = Segment(merged[-1].text + more, look), ""
            merged.append(segment)
            look = segment.style
    return [*merged[:-1], Segment(merged[-1].text + more, look)] if more else merged
