"""Waiting, in real time, for what scripts on other machines say."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from ...core.text import printable


async def until(condition: Callable[[], object], seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                await asyncio.sleep(0.02)


def first_said(lines: Iterable[str]) -> str:
    """The first thing that a program said, apart from our scripts' own words."""
    said = (line.strip() for line in lines if line.strip() and not line.startswith("nictune: "))
    return printable(next(said, "no answer")).rstrip(".?")
