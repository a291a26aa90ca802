"""The protocols' statistics of other network namespaces, which is where a container's sockets count."""

import re
from collections import Counter, defaultdict

from msgspec import Struct

from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import UNRECORDED, Answers, Read, Request
from nictune.core.change.command import Run
from nictune.core.counters.rates import steps_between
from nictune.core.display.text import printable

from . import queries
from .files import both_families, parse_families

MOST_NAMESPACES = 500
_INODE = re.compile(r"^ *([0-9]+) /proc/(self|[0-9]{1,10})/net/snmp$", re.MULTILINE)
_FILES = ("snmp", "netstat", "snmp6")
_KEEPERS = ("pause", "catatonit", "tini", "docker-init", "dumb-init")  # they only hold a container open


class Namespace(Struct, frozen=True):
    inode: str
    pids: tuple[int, ...]  # a few of its processes, the oldest first; it is read through the first

    @property
    def pid(self) -> int:
        return self.pids[0]

    @property
    def paths(self) -> list[str]:
        return [f"/proc/{self.pid}/net/{name}" for name in _FILES]


def find_namespaces(listing: str) -> list[Namespace] | None:
    """None means that the listing cannot be trusted to show the processes of other users."""
    pids: dict[str, list[int]] = defaultdict(list)
    own = ""
    for inode, pid in _INODE.findall(listing):
        if pid == "self":
            own = inode
        else:
            pids[inode].append(int(pid))
    if own not in pids or not any(1 in each for each in pids.values()):
        return None
    return [Namespace(inode, tuple(sorted(each)[:3])) for inode, each in pids.items() if inode != own]


class Namespaces:
    """They come and go, so their sum is kept as the sum of their steps."""

    def __init__(self, transport: Transport, wanted: frozenset[str]) -> None:
        self._transport, self._wanted = transport, wanted
        self._counts: dict[tuple[str, int], dict[str, int]] = {}  # by inode and pid
        self.known: list[Namespace] = []
        self.processes = 0
        self.gap = ""  # what could not be read
        self.sums: Counter[str] = Counter(dict.fromkeys(wanted, 0))

    def requests(self, search: bool) -> list[Request]:
        """A process can move to another namespace, so the inodes are checked with every reading."""
        return [self._listing(search), *(Read(p) for each in self.known for p in each.paths)]

    def _listing(self, search: bool) -> Run:
        return queries.NAMESPACES if search else Run(("ls", "-i", *(each.paths[0] for each in self.known)))

    async def read(self, answers: Answers, search: bool, since_boot: bool) -> dict[Namespace, dict[str, int]]:
        """Each namespace comes with its steps since the last reading. A new one has none yet."""
        listing = answers.replies.get(self._listing(search), UNRECORDED).output
        there = {(inode, int(pid)) for inode, pid in _INODE.findall(listing) if pid != "self"}
        before = [each for each in self.known if (each.inode, each.pid) in there]
        steps = {each: self._steps(each, answers, since_boot) for each in before}
        if search:
            self._find(listing, len(there))
            if new := [each for each in self.known if (each.inode, each.pid) not in self._counts]:
                answers = await self._transport.ask([Read(path) for each in new for path in each.paths])
                steps |= {each: self._steps(each, answers, since_boot) for each in new}
        keys = {(each.inode, each.pid) for each in self.known}
        self._counts = {key: counts for key, counts in self._counts.items() if key in keys}
        return steps

    def _find(self, listing: str, processes: int) -> None:
        found = find_namespaces(listing)
        self.known, self.processes = (found or [])[:MOST_NAMESPACES], processes
        if found is None:
            self.gap = "" if self._transport.partial else "other network namespaces"
        else:
            self.gap = (
                f"the network namespaces after the first {MOST_NAMESPACES}" if found[MOST_NAMESPACES:] else ""
            )

    def _steps(self, namespace: Namespace, answers: Answers, since_boot: bool) -> dict[str, int]:
        snmp, netstat, snmp6 = (answers.files.get(path, "") for path in namespace.paths)
        counts = both_families(parse_families(snmp, netstat, snmp6, self._wanted))
        key = namespace.inode, namespace.pid
        before = self._counts.get(key, dict.fromkeys(counts, 0) if since_boot else {})
        self._counts[key], steps = counts, steps_between(before, counts)
        self.sums.update(steps)
        return steps

    async def process_of(self, namespace: Namespace) -> tuple[str, int]:
        """The name and the pid are those by which people would know the namespace."""
        paths = {pid: f"/proc/{pid}/comm" for pid in namespace.pids}
        files = (await self._transport.ask([*map(Read, paths.values())])).files
        named = [(printable(files[path]), pid) for pid, path in paths.items() if path in files]
        return min(named, key=lambda each: each[0] in _KEEPERS, default=("a process", namespace.pid))
