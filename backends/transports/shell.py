"""A long-lived POSIX sh that runs batches of lines and tells their outputs apart."""

import asyncio
import re
import secrets
from collections.abc import Sequence
from typing import Protocol

from nictune.core.display.text import printable
from nictune.core.errors import ConnectionLost, HostError

from .requests import Reply
from .waiting import waiting

HANDSHAKE_SECONDS = 30
# An ordinary user's PATH lacks the sbin folders, where ethtool lives. AIX's lacks the last three, which hold
# ethchan_config and the load tools.
_FOLDERS = "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin:/usr/lib/methods:/usr/local/bin:/opt/freeware/bin"
PRELUDE = f"LC_ALL=C; PATH=$PATH:{_FOLDERS}; export LC_ALL PATH"


class Restricted(HostError):
    """The login shell is a restricted one, as padmin's is on a VIOS."""


class Pipe(Protocol):
    """It carries the standard input and the merged output of a /bin/sh."""

    @property
    def expired(self) -> bool:
        """The host has closed it, as sshd does after its ChannelTimeout, but the connection stands."""

    def write(self, data: bytes) -> None: ...

    async def read(self) -> bytes:
        """An empty result means end of file."""

    def write_eof(self) -> None: ...

    async def close(self) -> None: ...


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes | bytearray) -> str:
    return data.decode("utf-8", "replace")


def halves(token: str) -> str:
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
            footer = f"}} </dev/null 2>&1; printf '\\n%s%s %s\\n' {halves(token)} $?\n"
            end = re.compile(rb"\n%b (\d+)\n" % token.encode())
            self.broken = True  # until every answer is in
            waiting(seconds=seconds)
            self.pipe.write(encode("".join(f"{{ {line}\n{footer}" for line in lines)))
            try:
                async with asyncio.timeout(seconds):
                    found = [await self.read_until(end) for _ in lines]
            except TimeoutError:
                raise ConnectionLost(f"The host did not answer within {seconds:g} s.") from None
            self.broken = False
            return [(int(status), output) for output, status in found]

    async def read_until(self, end: re.Pattern[bytes]) -> tuple[bytes, bytes]:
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

    @property
    def has_expired(self) -> bool:
        """Nothing was lost with it, so another shell can take its place."""
        return not self.broken and self.pipe.expired

    @property
    def last_words(self) -> str:
        return printable(decode(self._buffer).strip().rpartition("\n")[2]).rstrip(".")

    async def close(self) -> None:
        self.broken = True
        await self.pipe.close()


async def greeted(pipe: Pipe) -> Shell:
    shell = Shell(pipe)
    try:
        await shell.greet()
    except BaseException:
        await shell.close()
        raise
    return shell
