"""Before the console opens, one line on the terminal says how reaching its host is getting on."""

import asyncio
import shutil
import sys
from contextlib import AsyncExitStack, suppress

import click

from nictune.app.workflows.host.session import Session, open_session
from nictune.backends.connection import Options
from nictune.backends.target import DemoTarget, parse_target
from nictune.backends.transports.waiting import Wait, watching
from nictune.core.display.text import printable
from nictune.core.errors import HostError

from .prompts import wants_another_try, wipe_line

_REDRAW_SECONDS = 0.1


async def reach(target: str, options: Options, sessions: AsyncExitStack) -> Session:
    """The line stays until `wipe_line`, as the console takes a moment to start."""
    if isinstance(parse_target(target), DemoTarget) or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return await sessions.enter_async_context(open_session(target, options))
    while True:
        with watching() as wait:
            try:
                session = await _reach_in_sight(target, options, sessions, wait)
            except HostError as error:
                if not wait.timed_out:
                    raise
                click.echo(f"nictune: {printable(str(error))}", err=True)
                if not wants_another_try():
                    sys.exit(error.exit_status)
            else:
                _draw(f"{target}: opening the console")
                return session


async def _reach_in_sight(target: str, options: Options, sessions: AsyncExitStack, wait: Wait) -> Session:
    def draw() -> None:
        _draw(f"Connecting to {target}: ", f"{wait.describe()}. Ctrl-C cancels.")

    async def keep_drawing() -> None:
        while True:
            await asyncio.sleep(_REDRAW_SECONDS)
            draw()

    draw()  # before the SSH library is imported, which holds up the loop
    drawing = asyncio.create_task(keep_drawing())
    try:
        return await sessions.enter_async_context(open_session(target, options))
    finally:
        drawing.cancel()
        wipe_line()


def _draw(start: str, end: str = "") -> None:
    """A line that wrapped could not be drawn over. Its `end` is the last to be cut."""
    room = shutil.get_terminal_size().columns - 1
    line = printable(start)[: max(0, room - len(end))] + printable(end)[-room:]
    with suppress(OSError):
        click.echo(f"\r{line}\x1b[K", nl=False, err=True)
