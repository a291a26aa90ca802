"""A Perl process that stays on the host to read files, which spares each tick the start of a grep."""

import asyncio
import secrets
import shlex
from collections.abc import Awaitable, Callable, Sequence

from nictune.core.errors import HostError

from .shell import HANDSHAKE_SECONDS, Pipe, Shell, decode, encode

BATCHES_BEFORE_START = 3  # batches before it is started: a single command is over sooner
_AFTER_FAILURE = 300  # batches before it is tried again
# It takes a path on each line, and answers at an empty one. Each file's text is followed by `end`.
# awk will not do: mawk either waits for a full buffer of input, or garbles what it reads.
_PROGRAM = r"""
binmode STDOUT; $| = 1; print $end = shift;
while (<STDIN>) {
    chomp;
    if ($_ eq "") { print $texts; $texts = ""; next }
    if (open my $file, "<:unix", $_) { 1 while sysread $file, $texts, 65536, length $texts }
    $texts .= $end;
}"""


class Reader:
    """It is only a saving: whenever it gives None, grep does the work. Not every host has Perl."""

    def __init__(self, open_shell: Callable[[], Awaitable[Shell]]) -> None:
        self._open_shell = open_shell
        self._end = secrets.token_hex(8)
        self._pipe: Pipe | None = None
        self._busy, self._countdown = False, BATCHES_BEFORE_START

    def is_due(self) -> bool:
        """It must be called once for each batch that it could serve."""
        self._countdown -= 1
        return self._countdown < 0

    async def read(self, paths: Sequence[str]) -> dict[str, str] | None:
        if self._busy:
            return None
        self._busy, texts = True, None
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                texts = await self._exchange(paths)
        except (HostError, TimeoutError):
            return None
        finally:
            self._busy = False
            if texts is None:  # also when cancelled: its answer must not be taken for the next one
                await self.close()
                self._countdown = _AFTER_FAILURE
        return {path: text.removesuffix("\n") for path, text in zip(paths, texts, strict=True) if text}

    async def _exchange(self, paths: Sequence[str]) -> list[str]:
        if (pipe := self._pipe) is None:
            pipe = self._pipe = (await self._open_shell()).pipe
            pipe.write(encode(f"exec perl -e {shlex.quote(_PROGRAM)} {self._end}\n"))
            await self._texts(pipe, 1)
        pipe.write(encode("".join(f"{path}\n" for path in (*paths, ""))))
        return await self._texts(pipe, len(paths))

    async def _texts(self, pipe: Pipe, count: int) -> list[str]:
        received, end = bytearray(), self._end
        while not (received.endswith(end.encode()) and received.count(end.encode()) == count):
            if not (data := await pipe.read()):
                raise HostError("Perl has ended.")
            received += data
        return decode(received).split(end)[:-1]

    async def close(self) -> None:
        pipe, self._pipe, self._countdown = self._pipe, None, BATCHES_BEFORE_START
        if pipe:
            await pipe.close()
