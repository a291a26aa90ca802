"""A platform's table of counters. All that follows a reading handles its entries by key."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from nictune.core.counters.keys import Counted
from nictune.core.counters.reading import DriverCounters
from nictune.core.host.host import Host

from .transports.requests import Answers, Request


class CounterSource(Struct, frozen=True):
    host: Host
    answers: Answers
    cpus: tuple[int, ...]  # those that are online, in order
    drivers: Mapping[str, DriverCounters]  # only for the NICs that are watched


class CounterEntry(Struct, frozen=True):
    key: str
    kind: Literal["loss", "pressure"]  # pressure delays packets, or is near a limit
    words: str
    requests: tuple[Request, ...]
    parse: Callable[[CounterSource], Mapping[str, int]]  # by subject; an unknown one is left out
    level: bool = False  # it says how full something is, and is not subtracted
    from_driver: bool = False  # it moves only when the NIC's driver refreshes its counts
    judged: bool = True  # findings go by it, so the console always reads it


CounterTable = Sequence[CounterEntry]


def chosen(table: CounterTable, keys: Collection[str] | None) -> CounterTable:
    return [entry for entry in table if keys is None or entry.key in keys]


def requests_of(table: CounterTable) -> list[Request]:
    return list(dict.fromkeys(request for entry in table for request in entry.requests))


def parse_entries(table: CounterTable, source: CounterSource, *, levels: bool) -> Counted:
    return {entry.key: counts for entry in table if entry.level == levels and (counts := entry.parse(source))}
