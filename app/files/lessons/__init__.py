"""The lessons, each in a file named after its demo."""

from functools import cache
from importlib.resources import files

from nictune.core.lessons.lesson import Lesson
from nictune.core.yaml.text import parse_yaml
from nictune.core.yaml.typed import convert

_ORDER = ("server", "router", "coalescing", "numa", "aix", "aix-channel")


@cache
def lessons() -> dict[str, Lesson]:
    """They come in the order in which to take them."""
    texts = {name: (files(__package__) / f"{name}.yaml").read_bytes() for name in _ORDER}
    return {name: convert(parse_yaml(text, name, "lesson"), Lesson) for name, text in texts.items()}
