"""What a reading adds for the path: the protocols' statistics, the links' changes, and who loses packets."""

import math
from collections.abc import Container, Iterator, Mapping

from msgspec.structs import replace

from nictune.backends.clock import Clock
from nictune.backends.counter_table import CounterSource, CounterTable, Depth, parse_entries, requests_of
from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Answers, Read, Request
from nictune.core.counters.keys import ELSEWHERE, HOST, IPV6, Counted
from nictune.core.counters.rates import steps_between
from nictune.core.counters.reading import Counters
from nictune.core.display.text import printable
from nictune.core.host.host import NicKind
from nictune.core.path.counts import counted_once
from nictune.core.path.owners import Owner
from nictune.core.path.stages import STAGES, CountKind
from nictune.core.path.words import DROPPED

from . import qdiscs, queries, sockets
from .files import both_families, parse_families
from .namespaces import Namespace, Namespaces
from .table import PROTOCOL_NAMES, QDISC

COSTLY_SECONDS = 5
PROCESSES_A_SECOND = 200  # the search for namespaces costs by the process, so a large host has it less often
_FEW_NAMESPACES = 10  # up to which all are read at every tick while one loses packets
_MOST_NAMED = 3  # namespaces
_SNMP, _NETSTAT, _SNMP6 = (f"/proc/net/{name}" for name in ("snmp", "netstat", "snmp6"))


class _Turn:
    """Something that costs the host a process is read only when its turn has come."""

    def __init__(self) -> None:
        self.due = -math.inf  # on our clock
        self.taken = False  # by the reading that is under way

    def take(self, taken: bool, now: float) -> None:
        self.taken = taken
        if taken:
            self.due = now + COSTLY_SECONDS

    def hurry(self) -> None:
        self.due = -math.inf


class PathReader:
    """`requests`, `protocols` and `finish` are called in this order for each reading."""

    def __init__(self, transport: Transport, clock: Clock) -> None:
        self._transport, self._clock = transport, clock
        self._namespaces = Namespaces(transport, PROTOCOL_NAMES)
        # For the table's costly entries, the known namespaces' counts, and the search for new namespaces.
        self._costly, self._others, self._search = _Turn(), _Turn(), _Turn()
        self._since_boot = False
        self._own: dict[str, int] = {}  # the protocols' counts in the namespace that we are in
        self._own_steps: dict[str, int] = {}
        self._other_steps: dict[Namespace, dict[str, int]] = {}
        self._costly_counts: Counted = {}
        self._watches: dict[tuple[str, int | None], sockets.SocketWatch] = {}
        self._other_owners: list[Owner] = []
        self._qdisc_owners: list[Owner] = []

    def hurry(self) -> None:
        """Whatever was postponed is read next time."""
        for turn in (self._costly, self._others, self._search):
            turn.hurry()

    def requests(self, table: CounterTable, depth: Depth) -> tuple[CounterTable, list[Request]]:
        """The entries that are due come with what they need."""
        self._since_boot = depth is Depth.TOTALS
        self._take_turns(thorough=depth > Depth.ROUTINE)
        entries = [entry for entry in table if self._costly.taken or not entry.costly]
        requests = [*map(Read, (_SNMP, _NETSTAT, _SNMP6)), *requests_of(entries)]
        requests += self._namespaces.requests(self._search.taken) if self._others.taken else ()
        return entries, [*requests, queries.KERNEL_LOG] if self._since_boot else requests

    def _take_turns(self, thorough: bool) -> None:
        """The namespaces go along with the costly entries, so that the ticks between start no process."""
        now, costly, others, search = self._clock.now(), self._costly, self._others, self._search
        costly.take(thorough or now >= costly.due, now)
        search.take(self._since_boot or (costly.taken and now >= search.due), now)
        others.take(search.taken or (bool(self._namespaces.known) and (thorough or now >= others.due)), now)

    async def protocols(self, answers: Answers) -> Counted:
        snmp, netstat, snmp6 = (answers.files.get(path, "") for path in (_SNMP, _NETSTAT, _SNMP6))
        found = parse_families(snmp, netstat, snmp6, PROTOCOL_NAMES)
        before, self._own = self._own, both_families(found)
        self._own_steps = self._own if self._since_boot else steps_between(before, self._own)
        if self._others.taken:
            namespaces = self._namespaces
            self._other_steps = await namespaces.read(answers, self._search.taken, self._since_boot)
            found |= {ELSEWHERE: dict(namespaces.sums)} if self._other_steps else {}
            if self._search.taken:
                self._search.due += max(0.0, namespaces.processes / PROCESSES_A_SECOND - COSTLY_SECONDS)
        return found

    async def finish(self, table: CounterTable, source: CounterSource, reading: Counters) -> Counters:
        """The reading gains its owners, and says what it has postponed and what it could not read."""
        own = await self._find_own(table, source)
        postponed = {nic.name for nic in source.host.nics if nic.kind is NicKind.PORT} - source.drivers.keys()
        if self._others.taken:
            self._other_owners = await self._find_others(table, source)
        else:
            postponed.add(ELSEWHERE)
        if self._costly.taken:
            self._qdisc_owners = self._find_qdiscs(table, source.answers, reading.events)
        else:
            postponed.update(entry.key for entry in table if entry.costly)
        owners = (*own, *self._other_owners, *self._qdisc_owners, *_logged(source.answers))
        damaged = _SNMP6 in source.answers.files and not source.protocols[IPV6]
        unread = tuple(filter(None, (self._namespaces.gap, "IPv6's counters" if damaged else "")))
        return replace(reading, owners=owners, postponed=frozenset(postponed), unread=unread)

    async def _find_own(self, table: CounterTable, source: CounterSource) -> list[Owner]:
        if not self._watches:
            self._watches = {(s, None): sockets.SocketWatch(self._transport, s, None) for s in sockets.STAGES}
            so_far = {} if self._since_boot else _dropping(table, source, self._own, sockets.STAGES)
            for stage in so_far:
                await self._watches[stage, None].begin()
        stages = sorted(_dropping(table, source, self._own_steps, sockets.STAGES))
        return [owner for stage in stages for owner in await self._sockets(stage, None)]

    async def _find_others(self, table: CounterTable, source: CounterSource) -> list[Owner]:
        others = self._other_steps
        dropping = {
            each: stages for each, steps in others.items() if (stages := _dropping(table, source, steps))
        }
        owners: list[Owner] = []
        for namespace in sorted(dropping, key=lambda each: -sum(dropping[each].values()))[:_MOST_NAMED]:
            process, pid = await self._namespaces.process_of(namespace)
            for stage in dropping[namespace]:
                found = await self._sockets(stage, namespace.pid) if stage in sockets.STAGES else ()
                owners += found or [Owner(stage, process=process, pid=pid, elsewhere=True)]
        alive = {None, *(namespace.pid for namespace in self._namespaces.known)}
        self._watches = {key: watch for key, watch in self._watches.items() if key[1] in alive}
        is_new = self._search.taken and not all(others.values())  # it needs a second reading for its rates
        if is_new or (dropping and len(others) <= _FEW_NAMESPACES):
            self._others.hurry()
        else:
            self._others.due = self._costly.due
        return owners

    async def _sockets(self, stage: str, pid: int | None) -> tuple[Owner, ...]:
        if (stage, pid) not in self._watches:
            self._watches[stage, pid] = sockets.SocketWatch(self._transport, stage, pid)
        return await self._watches[stage, pid].owners(self._clock.now())

    def _find_qdiscs(self, table: CounterTable, answers: Answers, events: Counted) -> list[Owner]:
        before = self._costly_counts
        troubles = (entry for entry in table if entry.costly and entry.kind is not CountKind.BASIS)
        self._costly_counts = {entry.key: events.get(entry.key, {}) for entry in troubles}
        if not before or _without_zeros(before) != _without_zeros(self._costly_counts):
            self._costly.hurry()
        now = events.get(QDISC, {})
        was = {} if self._since_boot else before.get(QDISC, now)
        return [
            Owner("qdisc", nic=nic, text=printable(qdisc.words))
            for nic, qdisc in qdiscs.droppers(answers.output(queries.QDISCS)).items()
            if now.get(nic, 0) != was.get(nic, 0)
        ]


def _without_zeros(counted: Counted) -> dict[tuple[str, str], int]:
    """An interface that comes or goes without a loss is no news."""
    return {(key, subject): n for key, counts in counted.items() for subject, n in counts.items() if n}


def _dropping(
    table: CounterTable, source: CounterSource, steps: Mapping[str, int], among: Container[str] = STAGES
) -> dict[str, float]:
    """The stages at which one namespace's steps show drops come with those drops."""
    if not any(steps.values()):
        return {}
    alone = CounterSource(source.host, source.answers, source.cpus, {}, {HOST: steps})
    entries = [entry for entry in table if entry.of_protocols]
    drops = [e for e in entries if e.stage in among and e.kind in DROPPED and e.parse(alone).get(HOST)]
    events = counted_once(parse_entries(entries, alone, levels=False), entries) if drops else {}
    stages: dict[str, float] = {}
    for entry in drops:
        if count := events.get(entry.key, {}).get(HOST):
            stages[entry.stage] = stages.get(entry.stage, 0) + count
    return stages


def _logged(answers: Answers) -> Iterator[Owner]:
    """Each stage gets the last line that the kernel logged about it."""
    lines = answers.output(queries.KERNEL_LOG).split("\n")
    last = {stage: line for line in lines for words, stage in queries.LOGGED.items() if words in line}
    for stage, line in last.items():
        yield Owner(stage, text=printable(line.partition("] ")[2] or line).strip()[:200], logged=True)
