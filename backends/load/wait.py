"""Waiting, in real time, for what scripts on other machines say."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from nictune.core.display.text import printable
from nictune.core.errors import HostError, NictuneError


async def until(condition: Callable[[], object], seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                await asyncio.sleep(0.02)


async def gather_errors(jobs: Iterable[Awaitable[None]]) -> list[NictuneError | None]:
    """Let every job end, so that one error can name all that failed."""
    found = await asyncio.gather(*jobs, return_exceptions=True)
    for error in found:
        if error and not isinstance(error, NictuneError):
            raise error
    return [error if isinstance(error, NictuneError) else None for error in found]


def raise_all(found: Iterable[NictuneError | None]) -> None:
    if errors := list(filter(None, found)):
        remedies = dict.fromkeys(error.remedy for error in errors if error.remedy)
        raise HostError(" ".join(dict.fromkeys(error.cause for error in errors)), " ".join(remedies))


def first_said(lines: Iterable[str]) -> str:
    """Our scripts' own lines are skipped."""
    said = (line.strip() for line in lines if line.strip() and not line.startswith("nictune: "))
    return printable(next(said, "no answer")).rstrip(".?")
