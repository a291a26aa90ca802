"""Answering requests by system calls, which start no process.

A probe gives the kernel's own bytes, so one decoder serves both this machine and the reader on a host.
"""

import struct
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from nictune.core.change.command import Run

from .requests import Answers, Find, Read, Reply, Request
from .shell import decode

# A pattern that starts with this is of each process's folder. Kernel threads, the many, may be left out.
PROCESSES = "@"
OUR_ORDER = "<" if sys.byteorder == "little" else ">"


class Ask(StrEnum):
    """Whatever fails gives no bytes. Numbers are in the host's byte order, unless one says otherwise."""

    FILE = "F"  # a path gives the file
    FILES = "P"  # a pattern gives each path and its file, as `parts`
    INODES = "L"  # a pattern gives the lines of `ls -i`
    STATISTICS = "S"  # a NIC gives a u32 count, as many names of 32 bytes, and as many u64 values
    DRIVER = "D"  # a NIC gives its driver's name
    NAME = "I"  # an interface's index gives its name
    NETLINK = "N"  # a protocol's number, a space and a request in hex give each reply, and a newline after it


class Probe(NamedTuple):
    ask: Ask
    about: str


Found = Mapping[Probe, bytes]


class Prober(Protocol):
    byte_order: str  # as `struct` writes it
    pid: int | None  # of its process on the host

    async def is_ready(self, worth_starting: bool) -> bool:
        """It must be called once for each batch."""

    async def probe(self, probes: Sequence[Probe]) -> Found | None:
        """None means that this way is closed for now."""

    async def close(self) -> None: ...


class Shortcut(Protocol):
    """It answers one query in the words of the real command."""

    def probes(self, found: Found, byte_order: str) -> Sequence[Probe]:
        """It is asked again with what was found, until it wants nothing new."""

    def reply(self, found: Found, byte_order: str) -> Reply | None:
        """None leaves the query to the command."""

    def hear(self, reply: Reply) -> None:
        """The command has answered a query that was left to it."""
        return


ShortcutFor = Callable[[Run], Shortcut | None]


def parts(packed: bytes) -> Iterator[bytes]:
    """Each comes after its length, which is a big-endian u32."""
    at = 0
    while at < len(packed):
        start = at + 4
        at = start + struct.unpack_from(">I", packed, at)[0]
        yield packed[start:at]


def files_in(packed: bytes) -> dict[str, bytes]:
    each = parts(packed)
    return {decode(path): text for path, text in zip(each, each, strict=True)}


def probe_for(request: Request) -> Probe | None:
    if not (isinstance(request, Read | Find) and request.pattern[:1] == "/") or "\n" in request.pattern:
        return None
    if isinstance(request, Find):
        return Probe(Ask.INODES, request.pattern)
    return Probe(Ask.FILES if "*" in request.pattern else Ask.FILE, request.pattern)


async def answer(
    prober: Prober, looks: Sequence[Probe], shortcuts: Mapping[Run, Shortcut], answers: Answers
) -> bool:
    """Whether the prober has worked is returned. A query that is left to its command gets no reply."""
    found: dict[Probe, bytes] = {}
    wanted = list(looks)
    while True:
        wanted += [probe for each in shortcuts.values() for probe in each.probes(found, prober.byte_order)]
        if not (wanted := [probe for probe in dict.fromkeys(wanted) if probe not in found]):
            break
        if (more := await prober.probe(wanted)) is None:
            return False
        found |= more
    for probe in looks:
        _take(probe, found[probe], answers)
    replies = ((query, each.reply(found, prober.byte_order)) for query, each in shortcuts.items())
    answers.replies |= {query: reply for query, reply in replies if reply}
    return True


def _take(probe: Probe, data: bytes, answers: Answers) -> None:
    if probe.ask is Ask.INODES:
        answers.paths.update(line.partition(" ")[2] for line in decode(data).split("\n")[:-1])
        return
    files = files_in(data) if probe.ask is Ask.FILES else {probe.about: data}
    answers.files |= {path: decode(text.removesuffix(b"\n")) for path, text in files.items() if text}
