"""A lesson as data, and the page of it that is on show."""

from enum import Enum, auto
from typing import Literal

from msgspec import Struct

from nictune.core.host.settings import Values

from .goals import Goal
from .readings import LessonReading


class Answer(Struct, frozen=True):
    """A learner who is stuck is offered this way to the goal."""

    settings: Values = {}
    preset: str | None = None


class LessonStep(Struct, frozen=True):
    """In `look`, `{name}` is a watched reading before the change. In `effect`, "from that to this"."""

    title: str
    watch: dict[str, LessonReading]  # the first is the one that the step is about
    look: str
    do: str
    goal: Goal
    effect: str
    why: str
    answer: Answer = Answer()


class Lesson(Struct, frozen=True):
    version: Literal[1]
    title: str
    ports: tuple[str, ...]  # whose traffic the readings count
    steps: tuple[LessonStep, ...]
    moral: str


class Phase(Enum):
    ASKING = auto()
    MEASURING = auto()
    EXPLAINING = auto()
    FINISHED = auto()


class LessonMeter(Struct, frozen=True):
    label: str
    before: float | None
    now: float | None
    before_text: str
    now_text: str


class Page(Struct, frozen=True):
    """In the texts, `backticks` enclose what to type or press, and *stars* a live number."""

    lesson: str
    steps: tuple[str, ...]
    position: int  # past the last step when it is finished
    phase: Phase
    story: str
    task: str
    status: str
    meters: tuple[LessonMeter, ...] = ()
