"""Readings of an AIX host's counters."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from nictune.backends.clock import Clock
from nictune.backends.counter_table import CounterSource, CounterTable, Depth, parse_entries, requests_of
from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Answers
from nictune.core.counters.keys import HOST
from nictune.core.counters.reading import Counters, CpuCounters, InterruptTotal
from nictune.core.host.entitlement import CAP, ENTITLED, USED
from nictune.core.host.host import Host

from . import entstat, inventory, netstat, statistics
from .cpus import bind_ids
from .statistics import Interval

COSTLY_SECONDS = 5  # between two routine readings of netstat
_TICKS_PER_SECOND = 100_000
_ROUNDING = 0.051  # mpstat gives the entitlement to one decimal


class Sampler:
    def __init__(self, transport: Transport, clock: Clock) -> None:
        self._transport, self._clock = transport, clock
        self._cpus: dict[int, CpuCounters] = {}
        self._bind_ids: dict[int, int] = {}
        self._last: float | None = None
        self._costly_due = -math.inf

    async def read(
        self, host: Host, sources: Mapping[str, str], table: CounterTable, depth: Depth
    ) -> tuple[Counters, Answers]:
        """`sources` names the adapters to read, each with the one whose report holds its own."""
        queries = [entstat.query(name) for name in dict.fromkeys(sources.values())]
        # The base system has no clock finer than a second, so the batch is timed here.
        asked = self._clock.now()
        entries, postponed = self._due(table, depth, asked)
        answers = await self._transport.ask(
            [inventory.BOOT, statistics.SINCE_BOOT, *queries, statistics.LEVELS, *requests_of(entries)]
        )
        at = (asked + self._clock.now()) / 2
        replies = await self._transport.follow(statistics.ONE_SECOND, wait=self._last is not None)
        intervals = [i for reply in replies if reply.ok and (i := statistics.parse_interval(reply.output))]
        cpus = statistics.parse_cpus(answers.output(statistics.SINCE_BOOT))
        self._bind_ids = bind_ids(cpus, host.topology.ids) or self._bind_ids
        self._count_loads(host, intervals, at)
        reports = {n: r for query in queries for n, r in entstat.parse(answers.output(query)).items()}
        columns = tuple(sorted(host.topology.ids))
        devices = tuple(count for cpu in sorted(cpus) if (count := cpus[cpu].device_interrupts) is not None)
        drivers = {name: report.driver for name, report in reports.items()}
        states = {name: report.states for name, report in reports.items()}
        states[HOST] = netstat.parse(answers.output(netstat.PROTOCOLS)) | _capacity(host, intervals)
        source = CounterSource(host, answers, columns, drivers, states)
        counters = Counters(
            at=at,
            boot_id=inventory.boot_id(answers),
            columns=columns,
            queues={},
            others={"devices": devices} if len(devices) == len(columns) else {},
            nics={name: report.traffic for name, report in reports.items() if report.traffic},
            drivers=drivers,
            cpus=dict(self._cpus),
            totals=_level_totals(host, answers),
            events=parse_entries(entries, source, levels=False),
            levels=parse_entries(entries, source, levels=True),
            postponed=postponed | {nic.name for nic in host.nics}.difference(sources, reports),
        )
        return counters, answers

    def _due(self, table: CounterTable, depth: Depth, now: float) -> tuple[CounterTable, frozenset[str]]:
        """The pair holds the entries to read, and the keys of those that wait."""
        if depth > Depth.ROUTINE or now >= self._costly_due:
            # A first rate takes two readings, so the second does not wait.
            self._costly_due = now if self._last is None else now + COSTLY_SECONDS
            return table, frozenset()
        return [e for e in table if not e.costly], frozenset(e.key for e in table if e.costly)

    def _count_loads(self, host: Host, intervals: Sequence[Interval], at: float) -> None:
        """mpstat gives percentages, which are kept as running counts so that any two readings compare."""
        ticks = 0 if self._last is None else round((at - self._last) * _TICKS_PER_SECOND)
        self._last = at
        core_of = {cpu.id: cpu.core for cpu in host.topology.cpus}
        cores = {logical: core_of[cpu] for logical, cpu in self._bind_ids.items() if cpu in core_of}
        loads = [interval.loads(cores) for interval in intervals]
        for logical in cores if loads else ():
            user, system = map(fmean, zip(*(load[logical] for load in loads), strict=True))
            old = self._cpus.get(cpu := self._bind_ids[logical], CpuCounters(0, 0, 0))
            busy, kernel = (round(ticks * percent / 100) for percent in (user + system, system))
            self._cpus[cpu] = CpuCounters(old.total + ticks, old.busy + busy, old.softirq + kernel)
        self._cpus = {cpu: self._cpus.get(cpu, CpuCounters(0, 0, 0)) for cpu in sorted(host.topology.ids)}


def _capacity(host: Host, intervals: Sequence[Interval]) -> dict[str, int]:
    """The figures are in hundredths of a processor. A dedicated partition has none."""
    used = [interval.used for interval in intervals if interval.used is not None]
    if not used or (entitled := intervals[-1].entitled) is None:
        return {}
    exact = statistics.decimal(host.value("partition/entitlement") or "")
    if exact is not None and abs(exact - entitled) <= _ROUNDING:
        entitled = exact
    # An uncapped partition with no weight gets nothing beyond its entitlement either.
    is_capped = intervals[-1].mode == "Capped" or host.value("partition/weight") == "0"
    cap = entitled if is_capped else len({cpu.core for cpu in host.topology.cpus})
    return {USED: round(100 * fmean(used)), ENTITLED: round(100 * entitled), CAP: round(100 * cap)}


def _level_totals(host: Host, answers: Answers) -> dict[str, InterruptTotal]:
    counts = statistics.parse_levels(answers.output(statistics.LEVELS))
    return {
        queue.id: InterruptTotal(counts[queue.irq].count, host.cpus(queue.cpus_key) or host.topology.ids)
        for queue in host.queues
        if queue.irq in counts
    }


def shape(answers: Answers) -> tuple[object, ...]:
    """The shape changes with a reboot, with the CPUs or SMT mode, or when an adapter opens or closes."""
    return (
        inventory.boot_id(answers),
        list(statistics.parse_cpus(answers.output(statistics.SINCE_BOOT))),
        list(statistics.parse_levels(answers.output(statistics.LEVELS))),
    )
