"""Readings of an AIX host's counters."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from nictune.backends.clock import Clock
from nictune.backends.counter_table import CounterSource, CounterTable, parse_entries, requests_of
from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Answers, Reply
from nictune.core.counters.reading import Counters, CpuCounters, InterruptTotal
from nictune.core.host.host import Host

from . import entstat, inventory, statistics
from .cpus import bind_ids

_TICKS_PER_SECOND = 100_000


class Sampler:
    def __init__(self, transport: Transport, clock: Clock) -> None:
        self._transport, self._clock = transport, clock
        self._cpus: dict[int, CpuCounters] = {}
        self._last: float | None = None

    async def read(
        self, host: Host, sources: Mapping[str, str], entries: CounterTable
    ) -> tuple[Counters, Answers]:
        """`sources` names the adapters to read, each with the one whose report holds its own."""
        queries = [entstat.query(name) for name in dict.fromkeys(sources.values())]
        # The base system has no clock finer than a second, so the batch is timed here.
        asked = self._clock.now()
        answers = await self._transport.ask(
            [inventory.BOOT, statistics.SINCE_BOOT, *queries, statistics.LEVELS, *requests_of(entries)]
        )
        at = (asked + self._clock.now()) / 2
        loads = await self._transport.follow(statistics.ONE_SECOND, wait=self._last is not None)
        self._count_loads(host, loads, at)
        reports = {n: r for query in queries for n, r in entstat.parse(answers.output(query)).items()}
        cpus = statistics.parse_cpus(answers.output(statistics.SINCE_BOOT))
        columns = tuple(sorted(host.topology.ids))
        devices = tuple(cpus[cpu].device_interrupts for cpu in sorted(cpus))
        drivers = {name: report.driver for name, report in reports.items() if name in sources}
        source = CounterSource(host, answers, columns, drivers)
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
        )
        return counters, answers

    def _count_loads(self, host: Host, replies: Sequence[Reply], at: float) -> None:
        """mpstat gives percentages, which are kept as running counts so that any two readings compare."""
        ticks = 0 if self._last is None else round((at - self._last) * _TICKS_PER_SECOND)
        self._last = at
        reports = [statistics.parse_cpus(reply.output) for reply in replies if reply.ok]
        for logical, cpu in bind_ids(reports[-1] if reports else (), host.topology.ids).items():
            loads = [report[logical] for report in reports if logical in report]
            system, user = fmean(load.system for load in loads), fmean(load.user for load in loads)
            old = self._cpus.get(cpu, CpuCounters(0, 0, 0))
            busy, kernel = (round(ticks * percent / 100) for percent in (user + system, system))
            self._cpus[cpu] = CpuCounters(old.total + ticks, old.busy + busy, old.softirq + kernel)
        self._cpus = {cpu: self._cpus.get(cpu, CpuCounters(0, 0, 0)) for cpu in sorted(host.topology.ids)}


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
