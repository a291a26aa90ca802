"""The texts of lessons and exercises. `Backticks` enclose what to type or press."""

import re
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from nictune.core.display.text import printable

# A longer text would push the map off a small screen.
Title = Annotated[str, Meta(max_length=40)]
Paragraph = Annotated[str, Meta(max_length=400)]

LIVE = "\x02"  # it encloses a live number. No text from a file or a host can, once it is printable.
READING = re.compile(r"\{([\w-]+)\}")


def live(number: str) -> str:
    return f"{LIVE}{number}{LIVE}"


def filled(text: str, readings: Mapping[str, str]) -> str:
    """Any other braces stay as they are."""
    return READING.sub(lambda found: readings.get(found[1], found[0]), printable(text))
