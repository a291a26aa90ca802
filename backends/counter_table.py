"""A platform's table of counts along the path. All that follows a reading handles its entries by key."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum

from msgspec import Struct

from nictune.core.counters.keys import Counted
from nictune.core.counters.reading import DriverCounters
from nictune.core.host.host import Host
from nictune.core.path.counts import Count
from nictune.core.remembering import while_same

from .transports.requests import Answers, Request


class Depth(IntEnum):
    """A reading goes this far for what costs the host a process or many files."""

    ROUTINE = 1  # it is read every few seconds, and else postponed
    THOROUGH = 2
    TOTALS = 3  # there will be no second reading, so whatever has happened since boot counts


class CounterSource(Struct, frozen=True):
    host: Host
    answers: Answers
    cpus: tuple[int, ...]  # those that are online, in order
    drivers: Mapping[str, DriverCounters]  # only for the NICs that are watched
    protocols: Counted = {}  # the statistics of IP, TCP and UDP, by subject and then by name
    flaps: Mapping[str, int] = {}  # by port, without those that our own changes caused


class CounterEntry(Count, frozen=True, kw_only=True):
    parse: Callable[[CounterSource], Mapping[str, int]]  # by subject; an unknown one is left out
    requests: tuple[Request, ...] = ()
    from_driver: bool = False  # it moves only when the NIC's driver refreshes its counts
    of_protocols: bool = False  # it goes by the protocols' statistics, so each network namespace has it
    costly: bool = False


CounterTable = Sequence[CounterEntry]


@while_same
def for_host(table: CounterTable, host: Host) -> CounterTable:
    drivers = {nic.driver for nic in host.own_nics}
    return [entry for entry in table if not entry.drivers or drivers.intersection(entry.drivers)]


def requests_of(table: CounterTable) -> list[Request]:
    return list(dict.fromkeys(request for entry in table for request in entry.requests))


def parse_entries(table: CounterTable, source: CounterSource, *, levels: bool) -> Counted:
    return {entry.key: counts for entry in table if entry.level == levels and (counts := entry.parse(source))}
