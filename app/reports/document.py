"""A report as plain values, whatever it is then written as."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

Part = TypeVar("Part")


class Prose(Struct, frozen=True):
    text: str


class Notes(Struct, frozen=True):
    items: tuple[str, ...]
    warning: bool = False


class Table(Struct, frozen=True):
    rows: tuple[tuple[str, ...], ...]  # the first is the heading
    left: int = 1  # how many columns hold names; the rest hold numbers
    lead: bool = False  # the first row of the body matters most


class Code(Struct, frozen=True):
    title: str
    lines: tuple[str, ...]


class Series(Struct, frozen=True):
    name: str
    ink: int  # series of one name share one
    points: tuple[tuple[float, float], ...]
    joined: bool = True
    dotted: bool = True


class Plot(Struct, frozen=True):
    title: str
    unit: str
    x_title: str
    series: tuple[Series, ...]
    ticks: tuple[tuple[float, str], ...] = ()  # round numbers if none are given
    wide: bool = False


class Heat(Struct, frozen=True):
    title: str
    unit: str
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    cells: tuple[tuple[float | None, ...], ...]
    full: float  # the top of the colour scale
    row_title: str = ""
    groups: tuple[str, ...] = ()  # for each column, what it belongs to
    busy: tuple[float | None, ...] = ()  # for each column, percent


class Span(Struct, frozen=True):
    """An estimate is drawn within its interval, against zero."""

    values: tuple[float, float, float]  # low, estimate, high
    labels: tuple[str, str, str]


Block = Prose | Notes | Table | Code | Plot | Heat | Span


class Section(Struct, frozen=True):
    title: str
    blocks: tuple[Block, ...]


class Document(Struct, frozen=True):
    kind: str
    title: str
    facts: tuple[tuple[str, str], ...]
    conclusion: str
    lead: tuple[Block, ...]  # what stands with the conclusion
    sections: tuple[Section, ...]
    simulated: bool
    verdict: str = ""


def reworded(part: Part, reword: Callable[[str], str]) -> Part:
    result: Any = part
    if isinstance(part, str):
        result = reword(part)
    elif isinstance(part, tuple):
        result = tuple(reworded(each, reword) for each in part)
    elif isinstance(part, Struct):
        result = type(part)(*reworded(structs.astuple(part), reword))
    return cast(Part, result)
