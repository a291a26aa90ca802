"""A long-lived POSIX sh that runs batches of lines and tells their outputs apart."""

import asyncio
import re
import secrets
import shlex
from collections.abc import Sequence
from typing import Protocol

from nictune.core.display.text import printable
from nictune.core.errors import CannotWrite, ConnectionLost, HostError, PasswordNeeded

from .requests import Reply
from .waiting import waiting

HANDSHAKE_SECONDS = 30
# An ordinary user's PATH lacks the sbin folders, where ethtool lives. AIX's lacks the last three, which hold
# ethchan_config and the load tools.
_FOLDERS = "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin:/usr/lib/methods:/usr/local/bin:/opt/freeware/bin"
PRELUDE = f"LC_ALL=C; PATH=$PATH:{_FOLDERS}; export LC_ALL PATH"


class Restricted(HostError):
    """The login shell is a restricted one, as padmin's is on a VIOS."""


class NeedsTerminal(CannotWrite):
    """sudo is set to `requiretty`."""


class Pipe(Protocol):
    """It carries the standard input and the merged output of a /bin/sh."""

    def write(self, data: bytes) -> None: ...

    async def read(self) -> bytes:
        """An empty result means end of file."""

    def write_eof(self) -> None: ...

    async def close(self) -> None: ...


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes | bytearray) -> str:
    return data.decode("utf-8", "replace")


def _halves(token: str) -> str:
    """Printed from two halves, a token cannot be matched by an echo of the command."""
    return f"{token[:8]} {token[8:]}"


class Shell:
    def __init__(self, pipe: Pipe) -> None:
        self.pipe = pipe
        self._buffer = bytearray()
        self._turn = asyncio.Lock()
        self.broken = False

    async def greet(self) -> None:
        """Wait for the first answer, and drop whatever the login scripts printed before it."""
        try:
            await self.run([PRELUDE], HANDSHAKE_SECONDS)
        except ConnectionLost:
            said = printable(decode(self._buffer[-200:])).strip()
            cause = f"The login shell did not start /bin/sh{f'; it said: {said}' if said else '.'}"
            kind = Restricted if "restricted" in said else HostError
            raise kind(cause, "Check that this account can run commands over ssh.") from None

    async def run(self, lines: Sequence[str], seconds: float) -> list[Reply]:
        return [Reply(status, decode(output)) for status, output in await self.run_raw(lines, seconds)]

    async def run_raw(self, lines: Sequence[str], seconds: float) -> list[tuple[int, bytes]]:
        """Each line gives its status and its output, which need not be text."""
        # A cancelled caller must not leave its answers behind for the next one to read.
        exchange = asyncio.ensure_future(self._exchange(lines, seconds))
        exchange.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(exchange)

    async def _exchange(self, lines: Sequence[str], seconds: float) -> list[tuple[int, bytes]]:
        async with self._turn:
            if self.broken:
                raise ConnectionLost("The connection was lost.")
            token = secrets.token_hex(12)
            footer = f"}} </dev/null 2>&1; printf '\\n%s%s %s\\n' {_halves(token)} $?\n"
            end = re.compile(rb"\n%b (\d+)\n" % token.encode())
            self.broken = True  # until every answer is in
            waiting(seconds=seconds)
            self.pipe.write(encode("".join(f"{{ {line}\n{footer}" for line in lines)))
            try:
                async with asyncio.timeout(seconds):
                    found = [await self._read_until(end) for _ in lines]
            except TimeoutError:
                raise ConnectionLost(f"The host did not answer within {seconds:g} s.") from None
            self.broken = False
            return [(int(status), output) for output, status in found]

    async def _read_until(self, end: re.Pattern[bytes]) -> tuple[bytes, bytes]:
        """The pair holds what came before `end`, and the group that `end` caught."""
        searched = 0
        while not (found := end.search(self._buffer, searched)):
            searched = max(0, len(self._buffer) - 64)
            if not (data := await self.pipe.read()):
                raise ConnectionLost("The connection was lost.")
            self._buffer += data
        before, caught = bytes(self._buffer[: found.start()]), bytes(found[1])
        del self._buffer[: found.end()]
        return before, caught

    async def sudo(self, password: str | None) -> None:
        """Replace this shell by a root one. Nothing is written until sudo asks or the new shell speaks."""
        if password and re.search("[\r\n]", password):
            # What follows the break would be a second attempt, or a command for the root shell.
            raise PasswordNeeded("A password cannot hold a line break.", "Nothing was changed.")
        prompt, ready = secrets.token_hex(12), secrets.token_hex(12)
        root_shell = shlex.quote(f"printf %s%s {_halves(ready)}; exec /bin/sh")
        ask = "-n" if password is None else f"-k -S -p {prompt}"
        signal = re.compile(f"({prompt}|{ready})".encode())
        self.pipe.write(encode(f"exec sudo {ask} /bin/sh -c {root_shell} 2>&1\n"))
        waiting("asking sudo", HANDSHAKE_SECONDS)
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                _, seen = await self._read_until(signal)
                if seen != ready.encode():
                    self.pipe.write(encode(f"{password}\n"))
                    _, seen = await self._read_until(signal)
        except TimeoutError:
            raise HostError(f"sudo did not answer within {HANDSHAKE_SECONDS} s.") from None
        except ConnectionLost:
            raise self._sudo_refusal(password) from None
        if seen != ready.encode():
            raise PasswordNeeded("sudo rejected the password.", "Nothing was changed.")
        await self.greet()

    def _sudo_refusal(self, password: str | None) -> CannotWrite | ConnectionLost:
        said = printable(decode(self._buffer).strip().rpartition("\n")[2]).rstrip(".")
        if not said:
            return ConnectionLost("The connection was lost while sudo was starting.")
        if password is None and re.search("password is required|authentication is required", said):
            return PasswordNeeded("sudo needs a password.")
        return NeedsTerminal(said) if re.search("must have a tty|no tty present", said) else CannotWrite(said)

    async def close(self) -> None:
        self.broken = True
        await self.pipe.close()
