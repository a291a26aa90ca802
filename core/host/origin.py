"""The host that saved settings were made for, and whether they mean the same on another one."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from nictune.core.display.text import listed, printable
from nictune.core.errors import InputError

from .cpulist import format_list, parse_list
from .host import Host, Nic, NicKind
from .keys import cpu_named_in, names_cpus, split_key
from .settings import Values

_OTHER_NIC = "Export the profile on this host, or correct its entry under `nics`."
_OTHER_CPUS = "Take the CPU settings out of the profile, and place the queues with a preset such as spread."


class Card(Struct, frozen=True):
    """The fields tell one NIC from another. None is unknown, and matches anything."""

    bus: str
    driver: str | None = None
    node: int | None = None


class Core(Struct, frozen=True):
    cpus: frozenset[int]
    node: int | None = None

    def describe(self) -> str:
        return f"core {format_list(self.cpus)}" + ("" if self.node is None else f" of node {self.node}")


class Origin(Struct, frozen=True):
    machine: str = ""
    cards: dict[str, Card] = {}  # by the names that the keys use
    cores: tuple[Core, ...] = ()  # those that the values use


def machine_of(host: Host) -> str:
    """The digest proves a host to be the same one. It is empty where there is no such proof.

    Clones of an image share its machine id, so the name counts too. Linux's script.sh computes the same.
    """
    if host.machine_id.strip("0") in ("", "uninitialized") or re.match(r"localhost|unnamed$", host.name):
        return ""
    return hashlib.sha256(f"nictune {host.machine_id} {host.name}".encode()).hexdigest()[:32]


def gives_cpus(key: str, value: str) -> bool:
    """Only numbers count: `any` and `node:` are worked out on each host."""
    return (names_cpus(key.lower()) and value[:1].isdigit()) or cpu_named_in(key.lower()) is not None


def _cpus(key: str, value: str) -> frozenset[int]:
    if (cpu := cpu_named_in(key.lower())) is not None:
        return frozenset([cpu])
    try:
        return parse_list(value) if gives_cpus(key, value) else frozenset()
    except InputError:  # staging refuses it, and names its line
        return frozenset()


def _owner(key: str) -> str:
    return split_key(key)[1]


def _cores_by_cpu(host: Host) -> dict[int, Core]:
    threads = defaultdict(set)
    for cpu in host.topology.cpus:
        threads[cpu.core].add(cpu.id)
    return {cpu.id: Core(frozenset(threads[cpu.core]), cpu.node) for cpu in host.topology.cpus}


def placed_nics(values: Values) -> set[str]:
    """A card's node matters only if one of its keys names CPUs."""
    return {_owner(key) for key, value in values.items() if gives_cpus(key, value)}


def origin_of(host: Host, values: Values) -> Origin:
    owners, cores = set(map(_owner, values)), _cores_by_cpu(host)
    cards = {
        name: Card(nic.bus, nic.driver, nic.node)
        for nic in host.nics
        for name in (nic.name, *nic.interfaces)
        if nic.bus and name in owners
    }
    numbers = {cpu for key, value in values.items() for cpu in _cpus(key, value)}
    used = dict.fromkeys(cores[cpu] for cpu in sorted(numbers) if cpu in cores)
    return Origin(machine_of(host), cards, tuple(used))


class Fit(Struct, frozen=True):
    """A fit maps saved settings onto a host."""

    renames: dict[str, str]  # by the saved name
    notes: tuple[str, ...]

    def key(self, saved: str) -> str:
        before, owner, after = split_key(saved)
        now = self.renames.get(owner, owner)
        return before + (now.replace(".", "/") if before else now) + after

    def value(self, saved: str) -> str:
        word, colon, name = saved.partition(":")
        return word + colon + self.renames.get(name.strip(), name) if word.lower() == "node" else saved


def fit(origin: Origin, values: Values, host: Host) -> Fit:
    """Values that could land on other NICs, or on CPUs that lie otherwise, raise InputError."""
    is_home = bool(origin.machine) and origin.machine == machine_of(host)
    saved_names = {name.lower(): name for name in origin.cards}  # keys may be in any letter case
    renames, notes, placed = {}, [], placed_nics(values)
    owners = dict.fromkeys(map(_owner, values))
    in_values = (value[5:].strip() for value in values.values() if value.lower().startswith("node:"))
    for owner in dict.fromkeys([*owners, *in_values]):
        name = owner if owner in origin.cards else saved_names.get(owner.lower())
        if name is None or (nic := _find(name, origin.cards[name], host, is_home)) is None:
            continue
        card, now = origin.cards[name], _name_like(nic, name)
        if owner in placed and _differ(card.node, nic.node):
            cause = f"The profile is for {name} on node {card.node}, but {now} is on node {nic.node}."
            raise InputError(cause, _OTHER_CPUS)
        if now != name:
            renames[owner] = now
            notes.append(f"The profile's {name} is {now} here: that is the NIC at {card.bus}.")
    _refuse_merging(owners, renames)
    _refuse_other_cores(origin, values, host)
    return Fit(renames, tuple(notes))


def _differ(saved: object, found: object) -> bool:
    return saved is not None and found is not None and saved != found


def _find(name: str, card: Card, host: Host, is_home: bool) -> Nic | None:
    """`find_nic` in Linux's script.sh decides alike."""
    named = next((nic for nic in host.nics if name in (nic.name, *nic.interfaces)), None)
    if named and named.bus == card.bus:
        return named
    at_bus = [nic for nic in host.nics if nic.bus == card.bus]
    meant = printable(f"The profile is for {name} at {card.bus}")
    if len(at_bus) > 1 or (at_bus and named and not is_home):
        there = f"on {host.name} that address belongs to {listed([nic.name for nic in at_bus])}"
        other = f", and {name} is {f'at {named.bus}' if named.bus else 'another NIC'}" if named else ""
        raise InputError(f"{meant}, but {there}{other}.", _OTHER_NIC)
    found = at_bus[0] if at_bus else named
    if found and (found.bus or found.kind is NicKind.PORT) and _differ(card.driver, found.driver):
        other = f"{found.name} on {host.name} is another kind of card ({found.driver}, not {card.driver})"
        raise InputError(f"{meant}, but {other}.", _OTHER_NIC)
    return found


def _name_like(nic: Nic, saved: str) -> str:
    """AIX has names for an adapter and for its interfaces, which differ in their letters."""
    letters = saved.rstrip("0123456789")
    return next((name for name in nic.interfaces if name.rstrip("0123456789") == letters), nic.name)


def _refuse_merging(owners: Iterable[str], renames: dict[str, str]) -> None:
    taken: dict[str, str] = {}
    for owner in owners:
        now = renames.get(owner, owner)
        if (first := taken.setdefault(now, owner)).lower() != owner.lower():
            raise InputError(f"The profile's {first} and {owner} would both be {now} here.", _OTHER_NIC)


def _refuse_other_cores(origin: Origin, values: Values, host: Host) -> None:
    saved, here = {cpu: core for core in origin.cores for cpu in core.cpus}, _cores_by_cpu(host)
    for key, value in values.items():
        cpus = _cpus(key, value)
        for cpu in sorted(cpus & saved.keys()):
            was, now = saved[cpu], here.get(cpu)
            if now is None or now.cpus != was.cpus or _differ(was.node, now.node):
                place = f"is in {now.describe()}" if now else "is offline or does not exist"
                cause = f"The profile is for another topology: its CPU {cpu} was in {was.describe()}"
                raise InputError(f"{cause}, but on {host.name} it {place}.", _OTHER_CPUS)
        if not cpus <= here.keys():
            return  # staging refuses this value, so the others need no time
