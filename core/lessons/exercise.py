"""An exercise as data: a brief, a goal in figures and hints. Any way to the goal counts."""

import operator
import re
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct

from nictune.core.display.text import UNKNOWN, si
from nictune.core.errors import InputError
from nictune.core.measure.figures import Measure, all_measures

from .texts import Paragraph, Title

FIGURES = all_measures(None)
MOST_HINTS = 20

_TESTS = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}
_SIGNS = {"<=": "≤", ">=": "≥", "under": "<", "over": ">", "at most": "≤", "at least": "≥"}
_BOUND = re.compile(
    rf"({'|'.join([*_SIGNS, *_TESTS])})? *([0-9]{{1,12}}(?:\.[0-9]{{1,6}})?) *([kmg](?![a-z]))? *(.*)"
)
_MORE_IS_BETTER = ("rx", "tx")  # although no comparison says so


class Bound(Struct, frozen=True):
    figure: str
    sign: str
    limit: float

    @property
    def measure(self) -> Measure:
        return FIGURES[self.figure]

    @property
    def words(self) -> str:
        limit = self.text(self.limit, exact=True)
        return limit if (self.sign, self.limit) == ("≤", 0) else f"{self.sign} {limit}"

    def holds(self, value: float | None) -> bool:
        """An unknown figure meets no bound."""
        return value is not None and _TESTS[self.sign](value, self.limit)

    def text(self, value: float | None, exact: bool = False) -> str:
        """A value is never rounded to the other side of the limit."""
        if value is None:
            return UNKNOWN
        unit = self.measure.unit
        digits = si(value) if unit == "/s" else f"{value:.{2 if unit == 'µs' else 0}f}"
        shown = _number(*re.findall(r"([0-9.]+)(\D?)", digits.lower())[0])
        if shown != value if exact else value >= 1 and self.holds(shown) != self.holds(value):
            digits = f"{value:.{6 if exact else 3}f}".rstrip("0").rstrip(".")
        return digits + (unit if unit in ("/s", "%") else f" {unit}")


def _number(digits: str, prefix: str | None) -> float:
    return round(float(digits) * 1000.0 ** " kmgtpe".index(prefix or " "), 6)


def parse_bound(figure: str, text: str) -> Bound:
    """A bare number is the worst value that passes."""
    measure = FIGURES[figure]
    if not (found := _BOUND.fullmatch(text.strip().lower())):
        raise InputError(f"{text!r} is not a bound.", "Write it as 0, under 80% or at least 700k.")
    sign, digits, prefix, unit = found.groups()
    if unit and unit.replace("us", "µs") != measure.unit.lower():
        raise InputError(f"{text!r} is not in the figure's unit.", f"Its unit is {measure.unit}.")
    sign = _SIGNS.get(sign, sign) or ("≥" if measure.more_is_better or figure in _MORE_IS_BETTER else "≤")
    bound = Bound(figure, sign, _number(digits, prefix))
    if measure.unit == "%" and bound.limit > 100:
        raise InputError(f"{text!r} is more than all.", "Give a share from 0 to 100%.")
    if (sign, bound.limit) == ("<", 0) or (measure.unit, sign, bound.limit) == ("%", ">", 100):
        raise InputError(f"nothing can be {bound.words}.", "Give a bound that can be met.")
    return bound


class Exercise(Struct, frozen=True):
    brief: Paragraph
    goal: tuple[Bound, ...]
    title: Title = "Find the fault"
    hints: Annotated[tuple[Paragraph, ...], Meta(max_length=MOST_HINTS)] = ()
    cause: Paragraph = ""  # told once the goal is met; if it is empty, the untouched host's first finding is


class Mark(Struct, frozen=True):
    """It says how one part of a goal stands."""

    bound: Bound
    value: float | None

    @property
    def met(self) -> bool:
        return self.bound.holds(self.value)

    @property
    def text(self) -> str:
        return self.bound.text(self.value)


def marks_of(exercise: Exercise, figures: Mapping[str, float]) -> tuple[Mark, ...]:
    return tuple(Mark(bound, figures.get(bound.figure)) for bound in exercise.goal)
