"""A report as plain values, whatever it is then written as."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, structs


class Prose(Struct, frozen=True):
    text: str


class Notes(Struct, frozen=True):
    items: Sequence[str]
    warning: bool = False


class Table(Struct, frozen=True):
    rows: Sequence[Sequence[str]]  # the first is the heading
    left: int = 1  # how many columns hold names; the rest hold numbers
    lead: bool = False  # the first row of the body matters most


class Code(Struct, frozen=True):
    title: str
    lines: Sequence[str]
    wide: bool = False


class Card(Struct, frozen=True):
    """A finding."""

    severity: str
    title: str
    when: str
    lines: Sequence[str]


class Mark(Struct, frozen=True):
    at: float
    label: str


class Series(Struct, frozen=True):
    name: str
    ink: int  # series of one name share one
    points: Sequence[tuple[float, float]]
    joined: bool = True
    dotted: bool = True


class Plot(Struct, frozen=True):
    title: str
    unit: str
    x_title: str
    series: Sequence[Series]
    ticks: Sequence[tuple[float, str]] = ()  # round numbers if none are given
    wide: bool = False
    span: tuple[float, float] | None = None  # of x, where it need not begin at zero or at a tick
    marks: Sequence[Mark] = ()


class Heat(Struct, frozen=True):
    title: str
    unit: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[float | None]]
    full: float  # the top of the colour scale
    row_title: str = ""
    groups: Sequence[str] = ()  # for each column, what it belongs to
    busy: Sequence[float | None] = ()  # for each column, percent


class Span(Struct, frozen=True):
    """An estimate is drawn within its interval, against zero."""

    values: tuple[float, float, float]  # low, estimate, high
    labels: tuple[str, str, str]


class Folded(Struct, frozen=True):
    """A reader opens these blocks if they are wanted."""

    title: str
    blocks: Sequence["Block"]


Block = Prose | Notes | Table | Code | Card | Plot | Heat | Span | Folded


class Topic(Struct, frozen=True):
    """It is one of the questions that a report answers first. One without paragraphs is left out."""

    title: str
    paragraphs: Sequence[str]
    by_hand: bool = False  # on paper it has room for writing, even if it is empty


class Section(Struct, frozen=True):
    title: str
    blocks: Sequence[Block]


class Document(Struct, frozen=True):
    kind: str
    title: str
    facts: Sequence[tuple[str, str]]
    conclusion: str
    lead: Sequence[Block]  # what stands with the conclusion
    sections: Sequence[Section]
    simulated: bool
    verdict: str = ""
    topics: Sequence[Topic] = ()  # they follow the conclusion


def reworded(part: Any, reword: Callable[[str], str]) -> Any:
    if isinstance(part, str):
        return reword(part)
    if isinstance(part, tuple | list):
        return [reworded(each, reword) for each in part]
    if isinstance(part, Struct):
        return type(part)(*reworded(structs.astuple(part), reword))
    return part
