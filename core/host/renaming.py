"""Telling which NIC of one recording is which of another, and calling them by the same names."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import Rates

from .host import Host, Nic

Item = TypeVar("Item")
Names = Mapping[str, str]  # new ones, by the old


def _by_bus(host: Host) -> dict[str, str]:
    """Some cards have two ports at one address, which then tells neither."""
    counts = Counter(nic.bus for nic in host.nics)
    return {nic.bus: nic.name for nic in host.nics if nic.bus and counts[nic.bus] == 1}


def moved_names(before: Host, after: Host) -> dict[str, str]:
    """Old names map to new ones, matched by bus address."""
    now = _by_bus(after)
    return {name: now[bus] for bus, name in _by_bus(before).items() if now.get(bus, name) != name}


def without_clashes(host: Host, moved: Names) -> Names:
    """A NIC whose name has gone to another card must not pass for that card."""
    taken = set(moved.values()) - moved.keys()
    return {nic.name: f"{nic.name}@{nic.bus or 'before'}" for nic in host.nics if nic.name in taken} | {
        **moved
    }


def _key(key: str, names: Names) -> str:
    first, slash, rest = key.partition("/")
    return names.get(first, first) + slash + rest


def _table(table: Mapping[str, Item], names: Names) -> dict[str, Item]:
    return {_key(key, names): item for key, item in table.items()}


def _subjects(table: Rates, names: Names) -> Rates:
    return {
        key: {names.get(name, name): rate for name, rate in rates.items()} for key, rates in table.items()
    }


def _nic(nic: Nic, names: Names) -> Nic:
    name = _key(nic.name, names)
    queues = tuple(replace(queue, nic=name) for queue in nic.queues)
    return replace(nic, name=name, queues=queues, members=tuple(_key(each, names) for each in nic.members))


def renamed_host(host: Host, names: Names) -> Host:
    settings = {key: replace(setting, key=key) for key, setting in _table(host.settings, names).items()}
    nics, via = (_nic(nic, names) for nic in host.nics), (_key(name, names) for name in host.via)
    return replace(host, nics=tuple(nics), settings=settings, via=tuple(via))


def renamed_frame(frame: Frame, names: Names) -> Frame:
    nics = {name: replace(rate, counted_by=_key(rate.counted_by, names)) for name, rate in frame.nics.items()}
    return replace(
        frame,
        interrupts=_table(frame.interrupts, names),
        packets=_table(frame.packets, names),
        nics=_table(nics, names),
        counters=_table(frame.counters, names),
        events=_subjects(frame.events, names),
        levels=_subjects(frame.levels, names),
        estimated=tuple(_key(queue, names) for queue in frame.estimated),
    )
