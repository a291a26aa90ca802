"""A Perl process that stays on the host, answers probes, and sends only what has changed."""

import asyncio
import secrets
import shlex
import struct
from collections.abc import Awaitable, Callable, Sequence
from importlib.resources import files

from nictune.core.errors import HostError

from .probes import Found, Probe, parts
from .shell import HANDSHAKE_SECONDS, Pipe, Shell, encode

_AFTER_FAILURE = 100  # batches before it is tried again
_KEPT = 512  # bytes from which both ends keep an answer, to tell the next one by its differences
_FORGET_AFTER = 100  # exchanges, after which an answer that none of them has asked for is dropped
_MOST_BYTES = 1 << 30
_EDIT = struct.Struct(">III")
_ZEROS = b"          0" * 1000  # the old text of a first answer


def program() -> str:
    return files(__package__).joinpath("reader.pl").read_text()


def edited(old: bytes, edits: bytes) -> bytes:
    pieces: list[bytes | memoryview] = []
    at, source = 0, memoryview(old)
    while at < len(edits):
        start, copied, added = _EDIT.unpack_from(edits, at)
        at += _EDIT.size + added
        pieces += source[start : start + copied], edits[at - added : at]
    return b"".join(pieces)


class Reader:
    """It is only a saving: whenever it fails, the shell does the work. Not every host has Perl."""

    def __init__(self, open_shell: Callable[[], Awaitable[Shell]]) -> None:
        self._open_shell = open_shell
        self._token = secrets.token_hex(8)
        self._pipe: Pipe | None = None
        self._turn = asyncio.Lock()
        self._pause = 0  # batches
        self._last: dict[Probe, bytes] = {}
        self._used: set[Probe] = set()
        self._exchanges = 0
        self.byte_order = "<"
        self.pid: int | None = None  # while it runs

    async def is_ready(self, worth_starting: bool) -> bool:
        self._pause -= 1
        if worth_starting and self.pid is None and self._pause < 0:
            await self._guarded(self._start)
        return self.pid is not None

    async def probe(self, probes: Sequence[Probe]) -> Found | None:
        return await self._guarded(lambda: self._exchange(probes))

    async def _guarded(self, job: Callable[[], Awaitable[Found | None]]) -> Found | None:
        async def in_turn() -> Found | None:
            async with self._turn:
                try:
                    async with asyncio.timeout(HANDSHAKE_SECONDS):
                        return await job()
                except (HostError, TimeoutError, ValueError, struct.error):
                    await self.close()
                    self._pause = _AFTER_FAILURE
                    return None

        # A cancelled caller must not leave its answers behind for the next one to read.
        return await asyncio.shield(in_turn())

    async def _start(self) -> None:
        if self._pipe is None and self._pause < 0:
            pipe = self._pipe = (await self._open_shell()).pipe
            self._last.clear()
            pipe.write(encode(f"exec perl -e {shlex.quote(program())} {self._token} {_KEPT}\n"))
            greeting = await self._message(pipe)
            if self._pipe is pipe:
                self.byte_order, self.pid = "<" if greeting[:1] == b"\1" else ">", int(greeting[2:])

    async def _exchange(self, probes: Sequence[Probe]) -> Found | None:
        if (pipe := self._pipe) is None:
            return None
        lines = [*(f"-{ask}{about}" for ask, about in self._forget()), *map("".join, probes), ""]
        pipe.write(encode("\n".join(lines) + "\n"))
        answers = zip(probes, parts(await self._message(pipe)), strict=True)
        found = {probe: edited(self._last.pop(probe, _ZEROS), edits) for probe, edits in answers}
        self._last |= {probe: data for probe, data in found.items() if len(data) >= _KEPT}
        self._used.update(found)
        return found

    def _forget(self) -> set[Probe]:
        self._exchanges += 1
        if self._exchanges % _FORGET_AFTER:
            return set()
        unused, self._used = self._last.keys() - self._used, set()
        self._last = {probe: data for probe, data in self._last.items() if probe not in unused}
        return unused

    async def _message(self, pipe: Pipe) -> bytes:
        """The token and a length come first. Anything else is a surprise, such as the shell's complaint."""
        received, token = bytearray(), self._token.encode()
        start, size = len(token) + 4, _MOST_BYTES
        while len(received) < start + size:
            received += (data := await pipe.read())
            if not (data and token.startswith(received[: len(token)])):
                raise HostError("The reader has ended.")
            if len(received) >= start:
                size = min(size, int.from_bytes(received[len(token) : start]))
        if len(received) > start + size or size == _MOST_BYTES:
            raise HostError("The reader is out of step.")
        return bytes(received[start:])

    async def close(self) -> None:
        pipe, self._pipe, self.pid, self._pause = self._pipe, None, None, 0
        if pipe:
            await pipe.close()
