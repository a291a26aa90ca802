"""The dialogue with sudo, which replaces a shell by a root one."""

import asyncio
import re
import secrets
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from nictune.core.display.text import printable
from nictune.core.errors import CannotWrite, ConnectionLost, HostError, PasswordNeeded

from .shell import Shell, decode, encode, halves
from .waiting import APPROVAL_SECONDS, waiting

Ask = Callable[[str], Awaitable[str | None]]

# `sudo -p` gives the same prompt to every PAM module, so only this tells a new try from a second factor.
_COMPLAINT = re.compile(r"sorry|try again|incorrect password|authentication fail", re.IGNORECASE)
_UNANSWERED = re.compile(r"incorrect (password|authentication) attempt|timed out|timeout", re.IGNORECASE)
_UNCHANGED = "Nothing was changed."


class NeedsTerminal(CannotWrite):
    """sudo is set to `requiretty`."""


@dataclass(frozen=True)
class Password:
    text: str = field(repr=False)
    account: str = ""  # whose it is, if the user was told whose to type


@dataclass(frozen=True)
class _Prompt:
    account: str  # whose password sudo wants: root's, under `targetpw`
    said: str  # since our last answer


async def sudo(shell: Shell, password: Password | None, ask: Ask) -> Password | None:
    """Nothing is written until sudo asks or the new shell speaks. The result will serve for the next time."""
    if password:
        _check(password.text)
    dialogue = _Dialogue(shell, interactive=password is not None)
    if (prompt := await dialogue.next_prompt()) and password:
        if prompt.account and password.account not in ("", prompt.account):
            question = f"It wants the password of {prompt.account}, not that of {password.account}:"
            password = Password(await _answer(ask, question, prompt, f"the password of {prompt.account}"))
        given, prompt = "the password", await dialogue.next_prompt(password.text)
        while prompt:
            if _COMPLAINT.search(prompt.said):
                raise PasswordNeeded(f"sudo rejected {given}.", _UNCHANGED, prompt.account)
            question = f"{prompt.said}\nIt asks for a second answer, such as a code:".lstrip()
            code = await _answer(ask, question, prompt, "a second answer, such as a code")
            given, prompt = "the password or the code", await dialogue.next_prompt(code)
    await shell.greet()
    return password


async def _answer(ask: Ask, question: str, prompt: _Prompt, what: str) -> str:
    if not (answer := await ask(question)):
        raise PasswordNeeded(f"sudo asked for {what}, and got none.", _UNCHANGED, prompt.account)
    _check(answer)
    return answer


def _check(answer: str) -> None:
    """What follows a break would be a second attempt, or a command for the root shell."""
    if re.search("[\r\n]", answer):
        raise PasswordNeeded("A password cannot hold a line break.", _UNCHANGED)


class _Dialogue:
    def __init__(self, shell: Shell, interactive: bool) -> None:
        self._shell, self._interactive = shell, interactive
        self._mark, ready = secrets.token_hex(12), secrets.token_hex(12)
        self._signal = re.compile(f"({self._mark}:.*?:{self._mark}|{ready})".encode())
        root_shell = shlex.quote(f"printf %s%s {halves(ready)}; exec /bin/sh")
        flags = f"-k -S -p {self._mark}:%p:{self._mark}" if interactive else "-n"
        shell.pipe.write(encode(f"exec sudo {flags} /bin/sh -c {root_shell} 2>&1\n"))

    async def next_prompt(self, answer: str | None = None) -> _Prompt | None:
        """None means that the root shell has started."""
        if answer is not None:
            self._shell.pipe.write(encode(f"{answer}\n"))
        waiting("asking sudo", APPROVAL_SECONDS)
        try:
            async with asyncio.timeout(APPROVAL_SECONDS):
                before, seen = map(decode, await self._shell.read_until(self._signal))
        except TimeoutError:
            raise HostError(f"sudo did not answer within {APPROVAL_SECONDS} s.") from None
        except ConnectionLost:
            raise self._refusal() from None
        if not seen.startswith(self._mark):
            return None
        # sudo-rs wraps our prompt in words of its own, which end on the line where the last prompt stood.
        lines = (printable(line).strip() for line in re.sub(r"^\].*?: ?|\[sudo: $", "", before).splitlines())
        account = printable(seen.split(":")[1]).removeprefix("%p")  # an old sudo leaves it as it is
        return _Prompt(account, "\n".join(filter(None, lines)))

    def _refusal(self) -> CannotWrite | ConnectionLost:
        if not (said := self._shell.last_words):
            return ConnectionLost("The connection was lost while sudo was starting.")
        if re.search("password is required|authentication is required", said):
            return PasswordNeeded("sudo needs a password.")
        if self._interactive and _UNANSWERED.search(said):
            return PasswordNeeded(f"{said}.", _UNCHANGED)
        return NeedsTerminal(said) if re.search("must have a tty|no tty present", said) else CannotWrite(said)
