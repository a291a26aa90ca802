"""Which sockets lose packets. ss is asked only when a counter says that one does."""

import math
import re
from collections.abc import Iterator
from heapq import nlargest

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.transports.base import Transport
from nictune.core.display.text import printable
from nictune.core.path.owners import Owner

from . import queries

LOOK_SECONDS = 3
_MOST_OWNERS = 3
_LEAST_PART = 0.1  # of the worst socket's drops. A socket also counts a few that are no overflow.
_NEARLY_FULL = 0.9
_FULL_LOOKS = 4  # in a row, after which a socket's reader is taken never to catch up
# By stage: what ss is asked for, and the protocol and states of those sockets in a list of all.
_KINDS = {
    "udp-buffer": (queries.UDP, "udp", ("UNCONN", "ESTAB")),
    "listen": (queries.LISTENING, "tcp", ("LISTEN",)),
}
STAGES = tuple(_KINDS)
_SOCKET = re.compile(
    r"^(?:([a-z]\w*) +)?([A-Z][A-Z0-9-]+) +([0-9]{1,10}) +([0-9]{1,10}) +\S*:([0-9]{1,5}) +(.*(?:\n\s.*)?)",
    re.MULTILINE,
)
_USER = re.compile(r'users:\(\("(.{0,64}?)",(?:pid=)?([0-9]{1,10}),')
_BUFFER, _DROPS = re.compile(r"skmem:\(r[0-9]+,rb([0-9]{1,10})"), re.compile(r",d([0-9]{1,10})\)")


class Socket(Struct, frozen=True):
    """It stands for all sockets on one port."""

    size: int | None
    full: bool
    drops: int | None  # since it was opened; kernels before 4.7 do not say
    process: str
    pid: int | None


def parse_sockets(text: str, stage: str) -> dict[int, Socket]:
    sockets: dict[int, Socket] = {}
    for port, socket in _each_socket(text, stage):
        if other := sockets.get(port):
            drops = None if socket.drops is None else socket.drops + (other.drops or 0)
            socket = replace(max(other, socket, key=lambda each: (each.full, each.drops or 0)), drops=drops)
        sockets[port] = socket
    return sockets


def _each_socket(text: str, stage: str) -> Iterator[tuple[int, Socket]]:
    _, wanted, states = _KINDS[stage]
    for protocol, state, waiting, limit, port, rest in _SOCKET.findall(text):
        if protocol in ("", wanted) and state in states:
            user, buffer, drops = _USER.search(rest), _BUFFER.search(rest), _DROPS.search(rest)
            size = int(limit) if stage == "listen" else int(buffer[1]) if buffer else None
            full = size is not None and int(waiting) > _NEARLY_FULL * size
            process, pid = (printable(user[1]), int(user[2])) if user else ("", None)
            yield int(port), Socket(size, full, int(drops[1]) if drops else None, process, pid)


class SocketWatch:
    """It follows the sockets of one stage in one network namespace."""

    def __init__(self, transport: Transport, stage: str, namespace_of: int | None) -> None:
        self._transport, self._stage, self._namespace_of = transport, stage, namespace_of
        self._sockets: dict[int, Socket] = {}
        self._named: dict[int, Socket] = {}
        self._full_looks: dict[int, int] = {}
        self._due = -math.inf
        self._owners: tuple[Owner, ...] = ()

    async def begin(self) -> None:
        """What the sockets have dropped until now will not be held against them."""
        self._sockets = await self._ask(named=False)

    async def owners(self, now: float) -> tuple[Owner, ...]:
        if now >= self._due:
            self._owners, self._due = await self._look(), now + LOOK_SECONDS
        return self._owners

    async def _ask(self, named: bool) -> dict[int, Socket]:
        query = queries.sockets(_KINDS[self._stage][0], named, self._namespace_of)
        return parse_sockets((await self._transport.ask([query])).output(query), self._stage)

    async def _look(self) -> tuple[Owner, ...]:
        before, self._sockets = self._sockets, await self._ask(named=False)
        losing = {port: lost for port, now in self._sockets.items() if (lost := _lost(before.get(port), now))}
        ports = self._likeliest(losing, first=not before)
        self._full_looks = {p: self._full_looks.get(p, 0) + 1 for p in ports if self._sockets[p].full}
        self._named = {p: s for p, s in self._named.items() if _is_same(before.get(p), self._sockets.get(p))}
        if not self._named.keys() >= set(ports):
            self._named = self._sockets | await self._ask(named=True)
        return tuple(map(self._owner, ports))

    def _likeliest(self, losing: dict[int, int], first: bool) -> list[int]:
        """At a first look the drops may be long past, so only full sockets count, if there are any."""
        if first and (full := {port: lost for port, lost in losing.items() if self._sockets[port].full}):
            losing = full
        ports = nlargest(_MOST_OWNERS, losing, losing.__getitem__)
        return [port for port in ports if losing[port] >= _LEAST_PART * losing[ports[0]]]

    def _owner(self, port: int) -> Owner:
        named, elsewhere = self._named[port], self._namespace_of is not None
        stays_full = self._full_looks.get(port, 0) >= _FULL_LOOKS
        return Owner(
            self._stage, port, named.process, named.pid, elsewhere, self._sockets[port].size, stays_full
        )


def _is_same(before: Socket | None, now: Socket | None) -> bool:
    """A program that has started again has a new socket on its port."""
    return bool(before and now and before.size == now.size and (before.drops or 0) <= (now.drops or 0))


def _lost(before: Socket | None, now: Socket) -> int:
    if now.drops is None:
        return int(now.full)
    return now.drops - (before.drops or 0) if before and _is_same(before, now) else now.drops
