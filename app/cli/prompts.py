"""The questions that a command asks: to log in, and before it changes a host."""

import asyncio
import getpass
import os
import signal
import sys
import termios
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import ending_signals
from nictune.backends.transports.credentials import Credentials
from nictune.core.display.text import printable
from nictune.core.errors import InputError, NictuneError, PasswordNeeded

from .masked_output import masked_text

YES = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
_TERMINAL = Path("/dev/tty")


@contextmanager
def _interruptible() -> Iterator[None]:
    """asyncio turns the first Ctrl-C into a cancellation, which a blocking prompt would never notice.

    Any other signal that ends the program raises too, so that a password's prompt turns the echo on again.
    """
    fatal = [number for number in ending_signals() if signal.getsignal(number) == signal.SIG_DFL]
    before = {number: signal.signal(number, lambda caught, _: sys.exit(128 + caught)) for number in fatal}
    before.setdefault(signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def terminal_credentials() -> Credentials:
    """Without a terminal, a login that needs an answer fails and says so."""
    with suppress(OSError), _TERMINAL.open("rb"):
        return Credentials(_TerminalPrompter())
    return Credentials()


class _TerminalPrompter:
    """A login's questions are asked on the terminal, as ssh asks them: never on standard input."""

    async def ask(self, title: str, prompt: str, hidden: bool) -> str | None:
        lines = prompt.splitlines() if title in prompt else [f"({title}) {prompt}".replace("\n", " ")]
        return _read("\n".join(map(printable, lines)) + " ", hidden) or None

    async def confirm(self, title: str, lines: Sequence[str]) -> bool:
        answer = _read("\n".join(map(printable, lines)) + " [y/N] ", hidden=False)
        return answer.strip().lower() in ("y", "yes")


def _read(prompt: str, hidden: bool) -> str:
    prompt = masked_text(prompt)
    wipe_line()
    with _interruptible(), suppress(EOFError):
        if hidden:
            return getpass.getpass(prompt)
        _TERMINAL.write_text(prompt, errors="replace")
        with _TERMINAL.open(errors="replace") as terminal:
            return terminal.readline().rstrip("\r\n")
    return ""


def wipe_line() -> None:
    """The line about reaching a host makes way."""
    if sys.stderr.isatty():
        with suppress(OSError):
            click.echo("\r\x1b[K", nl=False, err=True)


def wants_another_try() -> bool:
    """What was typed during the wait is no answer."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    click.echo("Retry? [Y/n] ", nl=False, err=True)
    with _interruptible():
        answer = sys.stdin.readline()
    return bool(answer) and answer.strip().lower() in ("", "y", "yes", "r", "retry")


async def become_root(session: Session) -> None:
    try:
        await session.elevate()
    except PasswordNeeded:
        account, typed = session.transport.sudo_account, sys.stdin.isatty()
        prompt = masked_text(f"sudo password for {account} on {session.host.name}: ")
        with _interruptible():
            password = getpass.getpass(prompt) if typed else sys.stdin.readline().rstrip("\r\n")
        if not password:
            raise PasswordNeeded("sudo needs a password.", "Type it, or send it on standard input.") from None
        await session.elevate(password, account if typed else "")


def confirm(question: str) -> None:
    """Any answer but yes raises."""
    click.echo(f"{printable(question)} [y/N] ", nl=False, err=True)
    with _interruptible():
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
