"""The questions that a command asks before it changes a host."""

import asyncio
import getpass
import os
import signal
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager

import click

from nictune.app.workflows.host.session import Session
from nictune.core.display.text import printable
from nictune.core.errors import InputError, NictuneError, PasswordNeeded

from .masked_output import masked_text

YES = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@contextmanager
def interruptible() -> Iterator[None]:
    """asyncio turns the first Ctrl-C into a cancellation, which a blocking prompt would never notice."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


async def become_root(session: Session) -> None:
    try:
        await session.elevate()
    except PasswordNeeded:
        prompt = masked_text(f"sudo password for {session.transport.user} on {session.host.name}: ")
        with interruptible():
            password = getpass.getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
        if not password:
            raise PasswordNeeded("sudo needs a password.", "Type it, or send it on standard input.") from None
        await session.elevate(password)


def confirm(question: str) -> None:
    """Any answer but yes raises."""
    click.echo(f"{printable(question)} [y/N] ", nl=False, err=True)
    with interruptible():
        answer = sys.stdin.readline()
    if not answer:
        raise InputError("There is nobody to ask, so nothing was changed.", "Add --yes.")
    if answer.strip().lower() not in ("y", "yes"):
        raise NictuneError("Nothing was changed.")


async def key_pressed(request: str) -> bool:
    """A terminal that has gone gives False. What was typed earlier proves nothing, and is thrown away."""
    loop, terminal, typed = asyncio.get_running_loop(), sys.stdin.fileno(), asyncio.Event()
    termios.tcflush(terminal, termios.TCIFLUSH)
    click.echo(request, err=True)
    loop.add_reader(terminal, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(terminal)
    return bool(os.read(terminal, 4096))
