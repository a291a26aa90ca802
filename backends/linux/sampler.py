"""One reading of a Linux host's counters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from nictune.backends.counter_table import CounterSource, CounterTable, parse_entries
from nictune.backends.transports.requests import Answers, Figures, Read, Request
from nictune.core.change.command import Run
from nictune.core.counters.columns import Column, as_column
from nictune.core.counters.interrupts import RowChoice
from nictune.core.counters.reading import Counters, DriverCounters, Refreshes
from nictune.core.counters.refresh import Refresh, RefreshTracker, Value
from nictune.core.errors import HostError
from nictune.core.host.host import Host, Nic, NicKind

from .counter_names import RingNames
from .counters import counted_by
from .drivers import Driver, driver_named
from .ethtool import parse_statistics
from .interrupts import IrqNames, IrqTable
from .inventory import BOOT_ID, INTERRUPTS, NET_DEV
from .napi_threads import thread_times, time_requests
from .procfs import parse_cpus, parse_net_dev, parse_overruns

_UPTIME, _STAT = "/proc/uptime", "/proc/stat"
_COUNTED_TWICE = ("[EXT]", "[I/O]")  # s390 lists these kinds as well as their sums
_USER_HZ = 100


def _statistics(host: Host, nics: Sequence[str]) -> dict[str, Run]:
    ports = [nic.name for nic in host.nics if nic.name in nics and nic.kind is NicKind.PORT]
    return {name: Run(("ethtool", "-S", name)) for name in ports if "ethtool" in host.tools}


def requests(host: Host, nics: Sequence[str]) -> list[Request]:
    # The clock is read next to the packet counts, whose rate matters most.
    files = (BOOT_ID, INTERRUPTS, _STAT, _UPTIME, NET_DEV)
    return [*map(Read, files), *time_requests(host), *_statistics(host, nics).values()]


class CounterReader:
    """It remembers which row and which name is what, from one reading to the next."""

    def __init__(self) -> None:
        self._nics: tuple[Nic, ...] = ()
        self.irq_names: IrqNames = []
        self._queues = self._others = RowChoice({})
        self._rings: dict[str, RingNames] = {}
        self._ports: dict[str, Driver] = {}
        self._counted_by: dict[str, str] = {}
        self._slow = _SlowCounts("")

    def read(self, host: Host, nics: Sequence[str], answers: Answers, table: IrqTable) -> Counters:
        """The reading lacks the counts of the path, which `with_counts` adds."""
        if _UPTIME not in answers.files:
            raise HostError(f"{_UPTIME} cannot be read on {host.name}.", "Is /proc mounted?")
        names, counts = table.names, table.counts
        if host.nics is not self._nics or names != self.irq_names:
            self._place_rows(host, names)
        drivers = dict(self._drivers(_statistics(host, nics), answers))
        cpus = parse_cpus(answers.files.get(_STAT, ""))
        short = {name: driver for name, driver in self._ports.items() if driver.counting.unlisted}
        return Counters(
            at=float(answers.files[_UPTIME].split()[0]),
            boot_id=answers.files.get(BOOT_ID, ""),
            columns=table.cpus,
            queues=self._queues.of(counts),
            others=self._others.of(counts),
            nics=parse_net_dev(answers.files.get(NET_DEV, "")),
            drivers=drivers,
            cpus=cpus,
            threads=thread_times(host, answers),
            underreporting=frozenset(short),
            unlisted_drops={
                nic: short[nic].unlisted_drops(drivers[nic].named) for nic in short.keys() & drivers
            },
            counted_by=self._counted_by,
            # A container's made-up /proc/stat has no softirq time, and need not keep to the clock.
            ticks_a_second=_USER_HZ if any(cpu.softirq for cpu in cpus.values()) else None,
        )

    def with_counts(self, counters: Counters, entries: CounterTable, source: CounterSource) -> Counters:
        events, levels = (parse_entries(entries, source, levels=levels) for levels in (False, True))
        counters = replace(counters, events=events, levels=levels)
        if counters.boot_id != self._slow.boot_id:
            self._slow = _SlowCounts(counters.boot_id)
        return replace(counters, refreshes=self._slow.see(source.host, counters, self._ports, entries))

    def _place_rows(self, host: Host, names: IrqNames) -> None:
        self._nics, self.irq_names = host.nics, names
        self._ports = {nic.name: driver_named(nic.driver) for nic in host.nics if nic.kind is NicKind.PORT}
        self._counted_by, self._rings = counted_by(host), {}
        rows = {label: row for row, (label, _) in enumerate(names)}
        queues = {queue.id: rows[str(queue.irq)] for queue in host.queues if str(queue.irq) in rows}
        taken = set(queues.values())
        # A label can occur twice (LOC on ppc64), so the description is part of the name.
        others = {
            f"{label} {description}": row
            for row, (label, description) in enumerate(names)
            if row not in taken and not description.startswith(_COUNTED_TWICE)
        }
        self._queues, self._others = RowChoice(queues), RowChoice(others)

    def _drivers(self, queries: dict[str, Run], answers: Answers) -> Iterator[tuple[str, DriverCounters]]:
        for name, query in queries.items():
            if named := _counts_in(answers, query):
                driver = self._ports[name]
                if driver.counting.overruns:
                    overruns = parse_overruns(answers.files.get(NET_DEV, ""), name)
                    named = named if overruns is None else as_column({"rx_over_errors": overruns, **named})
                if not (rings := self._rings.get(name)) or rings.places is not named.places:
                    rings = self._rings[name] = RingNames(driver, named.places)
                yield name, rings.sorted_out(named)


def _counts_in(answers: Answers, query: Run) -> Column[str]:
    if (reply := answers.replies.get(query)) and isinstance(reply.said, Figures):
        return reply.said.counts
    return as_column(parse_statistics(answers.output(query)))


class _SlowCounts:
    """It follows the counters that drivers refresh only now and then, for one boot of the host."""

    def __init__(self, boot_id: str) -> None:
        self.boot_id = boot_id
        self._trackers: dict[tuple[str, str], RefreshTracker[Any]] = {}  # by what is counted, and NIC

    def see(self, host: Host, counters: Counters, ports: dict[str, Driver], table: CounterTable) -> Refreshes:
        def follow(
            what: str, periods: dict[str, float], values: Mapping[str, Value], count: Callable[[Value], int]
        ) -> dict[str, Refresh[Value]]:
            read = periods.keys() & values.keys()
            for nic in read:
                value, tracker = values[nic], self._trackers.get((what, nic))
                if tracker and tracker.period == periods[nic]:
                    tracker.see(counters.at, count(value), value)
                else:
                    self._trackers[what, nic] = RefreshTracker(periods[nic], counters.at, count(value), value)
            return {nic: self._trackers[what, nic].latest for nic in read}

        counting = {name: driver.counting for name, driver in ports.items()}
        periods = {name: _period(host, name, each.refresh) for name, each in counting.items() if each.refresh}
        slower = {name: each.unlisted_refresh for name, each in counting.items() if each.unlisted_refresh}
        by_card = {name: period for name, period in periods.items() if counting[name].slow_rings}
        events = {entry.key: counters.events.get(entry.key, {}) for entry in table if entry.from_driver}
        return Refreshes(
            follow("packets", periods, counters.nics, lambda nic: nic.rx.packets + nic.tx.packets),
            follow("packets by ring", by_card, counters.drivers, _packets_in),
            follow("unlisted drops", periods | slower, counters.unlisted_drops, int),
            {key: follow(key, periods | slower, counts, int) for key, counts in events.items()},
            periods,
        )


def _period(host: Host, nic: str, usual: float) -> float:
    """Broadcom's cards can be told to report more often."""
    usecs = host.value(f"{nic}/coalesce/stats-block-usecs") or ""
    return int(usecs) / 1e6 if usecs.isdecimal() and int(usecs) else usual


def _packets_in(driver: DriverCounters) -> int:
    return sum(driver.rx_packets.values()) + sum(driver.tx_packets.values())
