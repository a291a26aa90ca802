"""What the panel under the console shows of a lesson or an exercise."""

from enum import Enum, auto

from msgspec import Struct

from .exercise import Mark


class Phase(Enum):
    INTRODUCING = auto()
    ASKING = auto()
    MEASURING = auto()
    EXPLAINING = auto()
    FINISHED = auto()


class LessonMeter(Struct, frozen=True):
    label: str
    now: float | None
    now_text: str
    before: float | None = None  # None until something has changed
    before_text: str = ""
    moved: bool = False  # by more than noise can


class Page(Struct, frozen=True):
    """texts.py says how the story, the task and the status are marked up."""

    title: str
    phase: Phase
    story: str
    task: str
    status: str
    steps: tuple[str, ...] = ()  # an exercise has none
    position: int = 0  # before the first step in the introduction, and past the last at the end
    meters: tuple[LessonMeter, ...] = ()
    marks: tuple[Mark, ...] = ()
    astray: bool = False  # the host is not as the step expects
