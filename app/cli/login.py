"""A login's questions, asked on the terminal as ssh asks them: never on standard input."""

import getpass
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nictune.backends.transports.credentials import Credentials
from nictune.core.display.text import printable

from .masked_output import masked_text
from .prompts import interruptible

_TERMINAL = Path("/dev/tty")


def terminal_credentials() -> Credentials:
    """Without a terminal, a login that needs an answer fails and says so."""
    with suppress(OSError), _TERMINAL.open("rb"):
        return Credentials(_TerminalPrompter())
    return Credentials()


class _TerminalPrompter:
    async def ask(self, title: str, prompt: str, hidden: bool) -> str | None:
        lines = prompt.splitlines() if title in prompt else [f"({title}) {prompt}".replace("\n", " ")]
        return _read("\n".join(map(printable, lines)) + " ", hidden) or None

    async def confirm(self, title: str, lines: Sequence[str]) -> bool:
        answer = _read("\n".join(map(printable, lines)) + " [y/N] ", hidden=False)
        return answer.strip().lower() in ("y", "yes")


def _read(prompt: str, hidden: bool) -> str:
    prompt = masked_text(prompt)
    with interruptible(), suppress(EOFError):
        if hidden:
            return getpass.getpass(prompt)
        _TERMINAL.write_text(prompt, errors="replace")
        with _TERMINAL.open(errors="replace") as terminal:
            return terminal.readline().rstrip("\r\n")
    return ""
