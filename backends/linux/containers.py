"""The veths and taps of containers and guests, which come and go while a host is watched.

Readings follow them here, and leave the `Host` as it is. So whatever goes by the host sees no change.
The host catches up at a survey, or when a setting is looked up.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Answers, Find, Read, Request
from nictune.core.change.command import Run
from nictune.core.counters.reading import Counters, NicCounters
from nictune.core.display.text import natural
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.keys import key_matches, split_key

from .ethtool import parse_fields
from .nics import CONTAINER_KINDS, NET, UP, entries_by_folder, ring_counts

_MOST_ADDRESSED = 8  # with more, an address on the host's end is how its containers are wired
_ETHERNET = 1
_LEAST_DROPS = 10  # a tap drops a few packets while its guest starts
_MOST_LOSING = 8  # that one reading opens
# Opening an interface reads these tunables. Each maps to the end of its keys, with # for a number.
KINDS_READ = {"mtu": "mtu", "txqueuelen": "txqueuelen", "rps": "rx#/rps", "rfs": "rx#/rfs", "xps": "tx#/xps"}


class Turnover(Struct, frozen=True):
    """It tells how the interfaces of one reading differ from those of the last."""

    reshaped: bool = False  # one of the host's own came or went
    new: frozenset[str] = frozenset()
    replaced: frozenset[str] = frozenset()  # the last reading had other interfaces by these names
    losing: tuple[str, ...] = ()  # taps that drop packets


class ContainerInterfaces:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._present: dict[str, Nic] | None = None  # None until a survey
        self._own: set[str] = set()  # the veths and taps that the host itself uses
        self._counts: Mapping[str, NicCounters] = {}
        self._unclear: set[str] = set()
        self._listed: tuple[tuple[Nic, ...], tuple[Nic, ...]] | None = None  # a host's NICs, and today's

    async def take_survey(self, host: Host) -> Host:
        """Only the first survey goes by addresses, or pods that have one would each cause the next."""
        host = await self._with_kinds(host)
        self._own |= _in_hosts_use(host) | (_addressed(host) if self._present is None else set())
        own = (replace(nic, of_container=False) if nic.name in self._own else nic for nic in host.nics)
        host = replace(host, nics=tuple(own))
        self._present, self._listed = {nic.name: nic for nic in host.nics if nic.of_container}, None
        return host

    async def _with_kinds(self, host: Host) -> Host:
        """BusyBox's ip names no kinds, so sysfs must tell."""
        plain = (nic for nic in host.own_nics if nic.kind is NicKind.VIRTUAL and not nic.members)
        if self._transport.partial or not (unnamed := {nic.name for nic in plain if not nic.driver}):
            return host
        found, _ = await self._identify(unnamed)

        def named(nic: Nic) -> Nic:
            new = found.get(nic.name)
            return replace(nic, driver=new.driver, of_container=True, index=new.index) if new else nic

        return replace(host, nics=tuple(map(named, host.nics)))

    def listed_in(self, host: Host) -> Host:
        """For one reading, the host gets the interfaces that are there now."""
        if self._present is None or not (self._present or host.container_names):
            return host
        if self._listed is None or self._listed[0] is not host.nics:
            self._listed = host.nics, (*host.own_nics, *self._present.values())
        return replace(host, nics=self._listed[1])

    def caught_up(self, host: Host) -> Host:
        """The host gains the interfaces that have come, and loses those that have gone."""
        if (present := self._present) is None or _lists(host, present):
            return host
        nics = sorted((*host.own_nics, *present.values()), key=lambda nic: natural(nic.name))
        return replace(without_settings(host, host.container_names - present.keys()), nics=tuple(nics))

    def still_there(self, host: Host, keys: list[str]) -> list[str]:
        """To read the settings of one that has gone would only change the host."""
        if self._present is None or not host.container_names:
            return keys
        return [key for key in keys if split_key(key)[1] in self._present or not host.is_of_container(key)]

    async def follow(self, host: Host, counters: Counters, keys: Iterable[str]) -> Turnover:
        """`keys` were read along, so their interfaces must prove to be the same ones as before."""
        before, now, self._counts = self._counts, counters.nics, counters.nics or self._counts
        own, present = host.own_names, self._present or {}
        if not now or (not present and len(now) - ("lo" in now) == len(own) and own <= now.keys()):
            return Turnover()
        if not own <= now.keys() or not self._own.isdisjoint(now.keys() - own):
            return Turnover(reshaped=True)
        kept = {name: nic for name, nic in present.items() if name in now}
        moving = [name for name in kept if name in before and before[name] != now[name]]
        for name in (name for name in moving if _was_reset(before[name], now[name])):
            del kept[name]
        doubtful = kept.keys() & {*_moved(before, now), *(split_key(key)[1] for key in keys)}
        unknown = now.keys() - kept.keys() - own - {"lo"}
        new = unknown | await self.replaced([kept[name] for name in doubtful])
        found, unclear = await self._identify(new)
        # One that is still being made, or is going already, gets a second look with the next reading.
        reshaped = len(found) + len(unclear - self._unclear) < len(new)
        self._unclear = unclear
        if new or len(kept) != len(present):
            kept = {name: nic for name, nic in kept.items() if name not in new}
            self._present, self._listed = kept | found, None
        taps = (name for name in moving if name in kept and kept[name].driver == "tun")
        losing = (name for name in taps if before[name].tx.drops < now[name].tx.drops)
        return Turnover(reshaped, frozenset(found), frozenset(new & present.keys()), _worst(losing, now))

    async def _identify(self, names: set[str]) -> tuple[dict[str, Nic], set[str]]:
        """The pair holds those that are containers' interfaces, and those of which nothing can be told."""
        found = await self._by_driver(names) if names and self._transport.is_direct else {}
        names = names - found.keys()
        requests = [request for name in names for request in _identity(name)]
        answers = await self._transport.ask(requests) if names else Answers()
        stacked = {path.split("/")[4] for path in answers.paths}
        kinds = {name: "" if name in stacked else _kind(name, answers) for name in names}
        found |= {n: _newcomer(n, kind, _uevent(n, "IFINDEX", answers)) for n, kind in kinds.items() if kind}
        return found, {name for name, kind in kinds.items() if kind is None}

    async def _by_driver(self, names: set[str]) -> dict[str, Nic]:
        """Where that starts no process, it costs a quarter of telling a container's interface by sysfs."""
        asked = {name: (Run(("ethtool", "--driver", name)), Read(f"{NET}/{name}/ifindex")) for name in names}
        answers = await self._transport.ask([request for pair in asked.values() for request in pair])
        told = (
            (name, parse_fields(answers.output(query)).get("driver", ""), answers.files.get(index.pattern))
            for name, (query, index) in asked.items()
        )
        return {
            name: _newcomer(name, kind, index)
            for name, kind, index in told
            if index and kind in CONTAINER_KINDS
        }

    def successors(self, host: Host, names: Iterable[str]) -> set[str]:
        """One whose counts have wrapped, or that a listing has missed, is still the host's by its number."""
        pairs = ((name, host.find_nic(name), (self._present or {}).get(name)) for name in names)
        return {name for name, old, new in pairs if not (old and new and old.index == new.index)}

    async def replaced(self, nics: Collection[Nic]) -> set[str]:
        """These have gone, or their names now belong to other interfaces."""
        paths = {f"{NET}/{nic.name}/ifindex": nic for nic in nics}
        answers = await self._transport.ask(list(map(Read, paths))) if paths else Answers()
        return {nic.name for path, nic in paths.items() if answers.number(path) != nic.index}

    async def with_details(self, host: Host, names: Collection[str]) -> Host:
        """Those that no survey has seen get their rings, and their place under a bridge."""
        if not (bare := [nic for nic in map(host.nic, names) if not nic.rx_rings]):
            return host
        asked = (request for nic in bare for request in _details(nic.name))
        answers = await self._transport.ask(list(asked))
        entries, changed = entries_by_folder(answers.paths), {}
        for nic in bare:
            root = f"{NET}/{nic.name}"
            if state := answers.files.get(f"{root}/operstate"):
                rx, tx = ring_counts(entries[f"{root}/queues"])
                changed[nic.name] = replace(nic, up=state in UP, rx_rings=rx, tx_rings=tx)
            for name in (entry.removeprefix("upper_") for entry in entries[root]):
                if (upper := changed.get(name) or host.find_nic(name)) and nic.name not in upper.members:
                    changed[name] = replace(upper, members=(*upper.members, nic.name))
        if self._present:
            self._present, self._listed = {n: changed.get(n, nic) for n, nic in self._present.items()}, None
        nics = tuple(changed.get(nic.name, nic) for nic in host.nics)
        return host if nics == host.nics else replace(host, nics=nics)


def _lists(host: Host, present: Mapping[str, Nic]) -> bool:
    return len(present) == len(host.container_names) and all(
        host.find_nic(name) is nic for name, nic in present.items()
    )


def is_reshaped(host: Host, counters: Counters) -> bool:
    """Its interfaces are not compared here: `ContainerInterfaces.follow` does that."""
    return (
        counters.boot_id != host.boot_id
        or set(counters.columns) != host.topology.ids
        or len(counters.threads) != len(host.poll_threads)
    )


def named_by(host: Host, pattern: str) -> list[str]:
    """A key's pattern means these container interfaces. One with `*` must fit a setting that they have."""
    names, _, rest = pattern.partition("/")
    if "*" not in names:
        return [names] if names in host.container_names else []
    if not any(key_matches(re.sub("[0-9]+", "#", rest), each) for each in KINDS_READ.values()):
        return []
    return [name for name in host.container_names if key_matches(names, name)]


def without_settings(host: Host, names: Collection[str]) -> Host:
    """What was read of an interface says nothing of the next one with its name."""
    if not names or host.containers_read.isdisjoint(names):
        return host
    kept = {key: setting for key, setting in host.settings.items() if split_key(key)[1] not in names}
    return replace(host, settings=kept)


def without_counts(counters: Counters, names: Collection[str]) -> Counters:
    """No rate may be taken between the counts of two interfaces that only share a name."""
    if not names:
        return counters
    events = {
        key: {s: n for s, n in counts.items() if s not in names} for key, counts in counters.events.items()
    }
    return replace(counters, nics={n: c for n, c in counters.nics.items() if n not in names}, events=events)


def _in_hosts_use(host: Host) -> set[str]:
    stacks = (nic for nic in host.nics if nic.kind in (NicKind.BOND, NicKind.VLAN) or nic.driver == "team")
    return {*host.via, *(name for nic in stacks for name in nic.members)} & host.container_names


def _addressed(host: Host) -> set[str]:
    """An address that several have is only their containers' gateway."""
    holders = Counter(address for nic in host.nics for address in nic.addresses)
    unique = {a for a, count in holders.items() if count == 1 and not a.startswith(("fe80:", "169.254."))}
    names = {nic.name for nic in host.nics if nic.of_container and unique.intersection(nic.addresses)}
    return names if len(names) <= _MOST_ADDRESSED else set()


def _was_reset(old: NicCounters, new: NicCounters) -> bool:
    ways = (old.rx, new.rx), (old.tx, new.tx)
    return any(b.packets < a.packets or b.bytes < a.bytes or b.drops < a.drops for a, b in ways)


def _moved(before: Collection[str], now: Collection[str]) -> Iterator[str]:
    """The kernel lists interfaces by their numbers, so one that has a new number has new neighbours."""
    old, new = [name for name in before if name in now], [name for name in now if name in before]
    for pair in set(pairwise(new)).difference(pairwise(old)) if old != new else ():
        yield from pair


def _worst(taps: Iterable[str], counts: Mapping[str, NicCounters]) -> tuple[str, ...]:
    losing = (name for name in taps if counts[name].tx.drops >= _LEAST_DROPS)
    return tuple(sorted(losing, key=lambda name: -counts[name].tx.drops)[:_MOST_LOSING])


def _identity(name: str) -> list[Request]:
    """`type` comes last: a device that still has it had the other files when they were read."""
    files = (Read(f"{NET}/{name}/{file}") for file in ("tun_flags", "uevent", "iflink", "type"))
    return [*files, Find(f"{NET}/{name}/device"), Find(f"{NET}/{name}/lower_*")]


def _uevent(name: str, field: str, answers: Answers) -> str:
    found = re.search(rf"^{field}=(\w+)", answers.files.get(f"{NET}/{name}/uevent", ""), re.MULTILINE)
    return found[1] if found else ""


def _kind(name: str, answers: Answers) -> str | None:
    """It is empty for anything but a container's interface, and None where sysfs does not tell yet.

    sysfs does not name a veth, but nothing else is linked to another interface without standing on it.
    """
    root = f"{NET}/{name}"
    if declared := _uevent(name, "DEVTYPE", answers):
        return declared if declared in CONTAINER_KINDS else ""
    if f"{root}/tun_flags" in answers.files:
        return "tun"
    medium, peer = answers.number(f"{root}/type"), answers.number(f"{root}/iflink")
    if medium is None or (medium == _ETHERNET and not peer):
        return None
    return "veth" if medium == _ETHERNET and str(peer) != _uevent(name, "IFINDEX", answers) else ""


def _newcomer(name: str, kind: str, index: str) -> Nic:
    return Nic(
        name, NicKind.VIRTUAL, kind, of_container=True, index=int(index) if index.isdecimal() else None
    )


def _details(name: str) -> list[Request]:
    return [Read(f"{NET}/{name}/operstate"), Find(f"{NET}/{name}/queues/*"), Find(f"{NET}/{name}/upper_*")]
