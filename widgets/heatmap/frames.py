"""The lines that frame cores and nodes. They stand in the gaps between the columns."""

from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from nictune.widgets.palette import Palette

from .layout import Columns, MapLevel


class Joints(NamedTuple):
    """One line of the screen is framed with these characters."""

    opens: str
    closes: str
    between_cores: str  # where two frames share a line
    between_nodes: str  # where cores have lines too
    within: str  # between a core's threads


TOP, SIDES, FOOT = Joints(*"╭╮┬┰─"), Joints(*"│││┃ "), Joints(*"╰╯┴┸─")
UNDER_TOP = Joints(*"├┤┬╂─")  # the top of cores that share their node's frame


class Frames(NamedTuple):
    opening: tuple[Segment, ...]
    gaps: dict[int, tuple[Segment, ...]]  # each by the column before it


def frame_look(palette: Palette, home: bool) -> Style:
    return palette.dimmed("primary", 0.6) if home else palette.dimmed("muted", 0.6)


@lru_cache(maxsize=32)
def frames(columns: Columns, first: int, palette: Palette, homes: frozenset[int], joints: Joints) -> Frames:
    def look(column: int) -> Style:
        return frame_look(palette, columns.groups[column][0].node in homes)

    def between(column: int, width: int) -> tuple[Segment, ...]:
        if column + 1 in columns.span(column, MapLevel.CORE):
            return (Segment(joints.within * width, look(column)),)
        if width > 1:
            return Segment(joints.closes.ljust(width - 1), look(column)), Segment(
                joints.opens, look(column + 1)
            )
        if column + 1 in columns.node(column) or not columns.core_gap:
            return (Segment(joints.between_cores, look(column)),)
        return (Segment(joints.between_nodes, frame_look(palette, home=False)),)

    *inner, last = columns.visible(first) or [first]
    widths = {column: columns.width(range(column, column + 2)) - 2 * columns.cell for column in inner}
    gaps = {column: between(column, width) for column, width in widths.items() if width}
    if (rest := columns.window - columns.width(range(first, last + 1))) > 0:
        gaps[last] = (Segment((joints.closes if columns.framed else "").ljust(rest), look(last)),)
    return Frames((Segment(joints.opens, look(first)),) if columns.framed else (), gaps)
