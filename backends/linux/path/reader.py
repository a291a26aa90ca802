"""What a reading adds for the path: the protocols' statistics, the links' changes, and who loses packets."""

import math
from collections.abc import Iterator, Mapping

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
from nictune.core.path.counts import counted_once, stage_of
from nictune.core.path.owners import Owner
from nictune.core.path.stages import CountKind

from . import qdiscs, queries, sockets
from .files import parse_protocols, parse_protocols6
from .namespaces import Namespace, Namespaces
from .table import PROTOCOL_NAMES

COSTLY_SECONDS = 5
PROCESSES_A_SECOND = 200  # the search for namespaces costs by the process, so a large host has it less often
_FEW_NAMESPACES = 10  # up to which all are read at every tick while one loses packets
_MOST_NAMED = 3  # namespaces
_SNMP, _NETSTAT, _SNMP6 = (f"/proc/net/{name}" for name in ("snmp", "netstat", "snmp6"))
_QDISC = "qdisc/loss/dropped"


class PathReader:
    """`requests`, `protocols` and `finish` are called in this order for each reading."""

    def __init__(self, transport: Transport, clock: Clock) -> None:
        self._transport, self._clock = transport, clock
        self._namespaces = Namespaces(transport, PROTOCOL_NAMES)
        self._due: dict[str, float] = {}  # on our clock
        self._asked: set[str] = set()
        self._depth = Depth.ROUTINE
        self._own: dict[str, int] | None = None
        self._steps: dict[Namespace | None, dict[str, int]] = {}  # None is the namespace that we are in
        self._costly: Counted = {}
        self._watches: dict[tuple[str, int | None], sockets.SocketWatch] = {}
        self._owners: dict[str, tuple[Owner, ...]] = {}  # by what they were read with

    def hurry(self) -> None:
        """Whatever was postponed is read next time."""
        self._due.clear()

    def requests(self, table: CounterTable, depth: Depth) -> tuple[CounterTable, list[Request]]:
        """The entries that are due come with what they need."""
        now, self._depth = self._clock.now(), depth
        self._asked = {
            part for part in ("costly", "others", "search") if now >= self._due.get(part, -math.inf)
        }
        if depth > Depth.ROUTINE:
            self._asked |= {"costly", "others"} if depth is Depth.THOROUGH else {"costly", "search"}
        if "search" in self._asked:
            self._asked.add("others")
        elif not self._namespaces.known:
            self._asked.discard("others")
        self._due |= dict.fromkeys(self._asked, now + COSTLY_SECONDS)
        entries = [entry for entry in table if "costly" in self._asked or not entry.costly]
        requests = [*map(Read, (_SNMP, _NETSTAT, _SNMP6)), *requests_of(entries)]
        requests += self._namespaces.requests("search" in self._asked) if "others" in self._asked else ()
        return entries, [*requests, queries.KERNEL_LOG] if depth is Depth.TOTALS else requests

    async def protocols(self, answers: Answers) -> Counted:
        snmp, netstat, snmp6 = (answers.files.get(path, "") for path in (_SNMP, _NETSTAT, _SNMP6))
        four, six = (
            parse_protocols(f"{snmp}\n{netstat}", PROTOCOL_NAMES),
            parse_protocols6(snmp6, PROTOCOL_NAMES),
        )
        found, since_boot = {HOST: four, IPV6: six}, self._depth is Depth.TOTALS
        before, self._own = self._own, {name: count + six.get(name, 0) for name, count in four.items()}
        self._steps = {None: self._own if since_boot else steps_between(before or {}, self._own)}
        if "others" in self._asked:
            namespaces, search = self._namespaces, "search" in self._asked
            self._steps.update((await namespaces.read(answers, search, since_boot)).items())
            found |= {ELSEWHERE: dict(namespaces.sums)} if len(self._steps) > 1 else {}
            if search:
                self._due["search"] += max(0.0, namespaces.processes / PROCESSES_A_SECOND - COSTLY_SECONDS)
        return found

    async def finish(self, table: CounterTable, source: CounterSource, reading: Counters) -> Counters:
        """The reading gains its owners, and says what it has postponed."""
        await self._find_own(table, source)
        if "others" in self._asked:
            await self._find_others(table, source)
        if "costly" in self._asked:
            self._find_qdiscs(table, source.answers, reading.events)
        postponed = {entry.key for entry in table if entry.costly and "costly" not in self._asked}
        postponed |= {ELSEWHERE} if "others" not in self._asked else set()
        postponed |= {
            nic.name for nic in source.host.nics if nic.kind is NicKind.PORT
        } - source.drivers.keys()
        owners = (*(owner for found in self._owners.values() for owner in found), *_logged(source.answers))
        unread = (self._namespaces.gap,) if self._namespaces.gap else ()
        return replace(reading, owners=owners, postponed=frozenset(postponed), unread=unread)

    async def _find_own(self, table: CounterTable, source: CounterSource) -> None:
        if not self._watches:
            self._watches = {(s, None): sockets.SocketWatch(self._transport, s, None) for s in sockets.STAGES}
            so_far = {} if self._depth is Depth.TOTALS else _dropping(table, source, self._own or {})
            for stage in so_far.keys() & sockets.STAGES:
                await self._watches[stage, None].begin()
        stages = sorted(_dropping(table, source, self._steps[None]).keys() & sockets.STAGES)
        self._owners["own"] = tuple([owner for stage in stages for owner in await self._sockets(stage, None)])

    async def _find_others(self, table: CounterTable, source: CounterSource) -> None:
        others = {namespace: steps for namespace, steps in self._steps.items() if namespace}
        dropping = {
            each: stages for each, steps in others.items() if (stages := _dropping(table, source, steps))
        }
        owners: list[Owner] = []
        for namespace in sorted(dropping, key=lambda each: -sum(dropping[each].values()))[:_MOST_NAMED]:
            process, pid = await self._namespaces.process_of(namespace)
            for stage in dropping[namespace]:
                found = await self._sockets(stage, namespace.pid) if stage in sockets.STAGES else ()
                owners += found or [Owner(stage, process=process, pid=pid, elsewhere=True)]
        self._owners["others"] = tuple(owners)
        alive = {None, *(namespace.pid for namespace in self._namespaces.known)}
        self._watches = {key: watch for key, watch in self._watches.items() if key[1] in alive}
        if not all(others.values()) or (dropping and len(others) <= _FEW_NAMESPACES):
            del self._due["others"]  # a new namespace needs a second reading for its rates

    async def _sockets(self, stage: str, pid: int | None) -> tuple[Owner, ...]:
        if (stage, pid) not in self._watches:
            self._watches[stage, pid] = sockets.SocketWatch(self._transport, stage, pid)
        return await self._watches[stage, pid].owners(self._clock.now())

    def _find_qdiscs(self, table: CounterTable, answers: Answers, events: Counted) -> None:
        before, self._costly = self._costly, {e.key: events.get(e.key, {}) for e in table if e.costly}
        if before != self._costly:
            del self._due["costly"]
        was = {} if self._depth is Depth.TOTALS else before.get(_QDISC, events.get(_QDISC, {}))
        moved = {nic for nic, count in events.get(_QDISC, {}).items() if count != was.get(nic, 0)}
        droppers = qdiscs.droppers(answers.output(queries.QDISCS)).items()
        self._owners["costly"] = tuple(
            Owner("qdisc", nic=nic, text=printable(qdisc.words)) for nic, qdisc in droppers if nic in moved
        )


def _dropping(table: CounterTable, source: CounterSource, steps: Mapping[str, int]) -> dict[str, float]:
    """The stages at which one namespace's steps show drops come with those drops."""
    if not any(steps.values()):
        return {}
    alone = CounterSource(source.host, source.answers, source.cpus, {}, {HOST: steps})
    entries = [entry for entry in table if entry.of_protocols]
    events = counted_once(parse_entries(entries, alone, levels=False), entries)
    dropped = (e.key for e in entries if e.key in events and e.kind in (CountKind.LOSS, CountKind.POLICY))
    return {stage_of(key): events[key][HOST] for key in dropped if events[key][HOST]}


def _logged(answers: Answers) -> Iterator[Owner]:
    """Each stage gets the last line that the kernel logged about it."""
    lines = answers.output(queries.KERNEL_LOG).split("\n")
    last = {stage: line for line in lines for words, stage in queries.LOGGED.items() if words in line}
    for stage, line in last.items():
        yield Owner(stage, text=printable(line.partition("] ")[2] or line).strip()[:200], logged=True)
