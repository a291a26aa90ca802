"""One reading of a host's counters. Rates are the difference of two (see rates.py)."""

from collections.abc import Mapping

from msgspec import Struct

from nictune.core.path.owners import Owner

from .interrupts import Counts
from .keys import Counted
from .refresh import Refresh


class Traffic(Struct, frozen=True):
    packets: int
    bytes: int
    drops: int


class NicCounters(Struct, frozen=True):
    rx: Traffic
    tx: Traffic


class DriverCounters(Struct, frozen=True):
    named: Mapping[str, int]
    rx_packets: Mapping[int, int]  # by ring; empty where the driver does not say
    tx_packets: Mapping[int, int]
    rx_drops: Mapping[int, int] = {}
    names: frozenset[str] = frozenset()  # of `named`; the same set while they last, so it is quick to look up


class CpuCounters(Struct, frozen=True):
    total: int  # clock ticks
    busy: int  # with the host's own work, so without `steal`
    softirq: int
    steal: int = 0  # in which a virtual CPU had work, and its hypervisor ran something else


class ThreadTime(Struct, frozen=True):
    """A thread that polls a queue is booked as system time, although all of it goes on packets."""

    ticks: int
    cpu: int  # on which it last ran
    queue: str = ""  # its id, where that is known


class InterruptTotal(Struct, frozen=True):
    """Some hosts count a queue's interrupts only in total, not by CPU."""

    count: int
    cpus: frozenset[int]  # where they can land


class Refreshes(Struct, frozen=True):
    """Some drivers update their counts only now and then. Each table has the last refresh by NIC."""

    nics: dict[str, Refresh[NicCounters]] = {}
    drivers: dict[str, Refresh[DriverCounters]] = {}
    unlisted_drops: dict[str, Refresh[int]] = {}
    events: dict[str, dict[str, Refresh[int]]] = {}  # by key first
    periods: dict[str, float] = {}  # the seconds between two refreshes of `nics`


class Counters(Struct, frozen=True):
    at: float  # seconds, on the host's clock
    boot_id: str
    columns: tuple[int, ...]  # the CPU ids that the interrupt counts below are for
    queues: Mapping[str, Counts]  # by queue id
    others: Mapping[str, Counts]  # every other interrupt
    nics: dict[str, NicCounters]
    drivers: dict[str, DriverCounters]  # only for the NICs that are watched
    cpus: dict[int, CpuCounters]
    totals: dict[str, InterruptTotal] = {}  # by queue id, in place of `queues`; `others` then includes them
    events: Counted = {}  # the entries of the platform's table that only grow
    levels: Counted = {}  # those that rise and fall
    owners: tuple[Owner, ...] = ()  # of what has been dropped since the reading before
    postponed: frozenset[str] = frozenset()  # keys and subjects that were left for a later reading
    unread: tuple[str, ...] = ()  # what the counts leave out, as noun phrases
    underreporting: frozenset[str] = frozenset()  # the NICs whose drops leave out their ring losses
    unlisted_drops: dict[str, int] = {}  # what they leave out, for those of them in `drivers`
    counted_by: dict[str, str] = {}  # for a port whose packets another port counts too, that one
    refreshes: Refreshes = Refreshes()
    ticks_a_second: int | None = None  # of `cpus`, where work can be missing from their counts
    threads: dict[int, ThreadTime] = {}  # by pid

    def interrupts(self, queue_id: str) -> dict[int, int]:
        return dict(zip(self.columns, self.queues.get(queue_id, ()), strict=False))

    def total(self, queue_id: str) -> int | None:
        if queue_id in self.totals:
            return self.totals[queue_id].count
        return sum(self.queues[queue_id]) if queue_id in self.queues else None
