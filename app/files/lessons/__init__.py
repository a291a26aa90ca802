"""Lessons and exercises as YAML. Each of nictune's own lessons is in a file named after its demo."""

from functools import cache, partial
from importlib.resources import files

from nictune.core.errors import did_you_mean
from nictune.core.lessons.exercise import FIGURES, Exercise, parse_bound
from nictune.core.lessons.lesson import MOST_READINGS, Lesson, LessonStep
from nictune.core.lessons.texts import READING
from nictune.core.yaml.text import Field, parse_yaml
from nictune.core.yaml.typed import convert_fields

VERSION = 1
MOST_BOUNDS = 4

_ORDER = ("server", "router", "coalescing", "numa", "sockets", "bond", "aix", "aix-channel")


@cache
def lessons() -> dict[str, Lesson]:
    """They come in the order in which to take them."""
    texts = {name: (files(__package__) / f"{name}.yaml").read_bytes() for name in _ORDER}
    return {name: lesson_from(parse_yaml(text, name, "lesson")) for name, text in texts.items()}


def lesson_from(root: Field) -> Lesson:
    root.check_version(VERSION)
    keys = ("version", *(key for key in Lesson.__struct_fields__ if key != "places"))
    given = root.fields(keys, ("title", "steps", "moral"))
    given.pop("version", None)
    parts = convert_fields(given, Lesson)
    if not parts["steps"]:
        raise given["steps"].error("a lesson needs a step.")
    entries = given["steps"].items()
    for entry, step in zip(entries, parts["steps"], strict=True):
        _check_step(entry.fields(LessonStep.__struct_fields__), step)
    return Lesson(**parts, places=tuple(entry.place for entry in (given.get("setup", root), *entries)))


def _check_step(given: dict[str, Field], step: LessonStep) -> None:
    if not 1 <= len(step.watch) <= MOST_READINGS:
        raise given["watch"].error(f"a step watches 1 to {MOST_READINGS} readings.")
    for name, reading in step.watch.items():
        if reading.of in ("softirq", "cost") and reading.cpu is None and reading.queue is None:
            raise given["watch"].fields()[name].error(f"a reading of {reading.of} lacks `cpu` or `queue`.")
    for key in ("look", "effect"):
        for name in READING.findall(getattr(step, key)):
            if name not in step.watch:
                remedy = did_you_mean(name, step.watch) or f"It watches: {', '.join(step.watch)}."
                raise given[key].error(f"the step watches no reading named {name!r}.", remedy)


def exercise_from(root: Field) -> Exercise:
    given = root.fields(Exercise.__struct_fields__, ("brief", "goal"))
    goal = given.pop("goal")
    figures = {} if goal.empty else goal.fields(FIGURES)
    if not 1 <= len(figures) <= MOST_BOUNDS:
        raise goal.error(f"a goal needs 1 to {MOST_BOUNDS} figures.", "For example: {lost: 0}")
    bounds = tuple(field.parsed(partial(parse_bound, name)) for name, field in figures.items())
    return Exercise(goal=bounds, **convert_fields(given, Exercise))
