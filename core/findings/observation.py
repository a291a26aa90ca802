"""All that a rule may look at. Whatever is unknown reads as None, or as no traffic, and so fires nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from msgspec import Struct, field

from nictune.core.counters.frame import Frame, of_given
from nictune.core.display.text import si
from nictune.core.host.host import Host, Nic, NicKind, Queue
from nictune.core.host.settings import Choices, Integers, Values
from nictune.core.path.counts import stage_of
from nictune.core.path.report import PathReport
from nictune.core.placement.faults import Fault, QueueGroup
from nictune.core.placement.layout import Layout, Loads
from nictune.core.placement.planner import SteadyPlanner

from .finding import Finding, Severity
from .weights import weighed
from .workload import BUSY_RATE, BUSY_TOTAL, Workload, port_packets, queue_packets

WORKING, LOADED, SATURATED = 30, 60, 90  # percent of a CPU spent on packets
SATURATED_SINCE_BOOT = 70  # a mean this high has had its full hours
LENIENCE = 0.7  # of each threshold, for a finding that is already on show
SOFTIRQ = "softirq"
_MOSTLY = 0.9
_EMPTY = Frame(0, 0, {}, None, {}, {}, {}, since_boot=True)


def _numbers(legal: Choices) -> list[int]:
    """Some drivers list their sizes one by one."""
    return [int(value) for value in legal.values if value.isdecimal()]


class Observation(Struct, frozen=True, dict=True):
    host: Host
    counts: Frame = field(default_factory=lambda: _EMPTY)  # rates, or else totals since boot
    applied: Values = field(default_factory=dict)  # by nictune, and not undone
    lenient: bool = False
    flaps: Mapping[str, float] | None = None  # by NIC, where a watch remembers more than `counts` cover
    path: PathReport = field(default_factory=lambda: PathReport(()))  # of `counts`
    readings: int = 1  # that nictune took during `counts`
    planner: SteadyPlanner | None = None  # of a watch

    def over(self, value: float | None, threshold: float) -> bool:
        return value is not None and value >= threshold * (LENIENCE if self.lenient else 1)

    @property
    def since_boot(self) -> bool:
        return self.counts.since_boot

    def amount(self, count: float, noun: str = "") -> str:
        noun = noun.removesuffix("s") if si(count) == "1" else noun
        return f"{si(count)} {noun}".strip() + (" since boot" if self.since_boot else "/s")

    def is_much(self, count: float | None) -> bool:
        return self.over(count, BUSY_TOTAL if self.since_boot else BUSY_RATE)

    def counted(self, key: str) -> float:
        return sum(self.counts.events.get(key, {}).values())

    def fill(self, key: str) -> float | None:
        """A level is this share of its limit."""
        return next(
            (each.share for each in self.path.at(stage_of(key)).levels if each.count.key == key), None
        )

    def number(self, key: str) -> int | None:
        value = self.host.value(key) or ""
        return int(value) if value.isdecimal() else None

    def most(self, key: str) -> int | None:
        setting = self.host.settings.get(key)
        if setting and isinstance(setting.legal, Choices):
            return max(_numbers(setting.legal), default=None)
        return setting.legal.high if setting and isinstance(setting.legal, Integers) else None

    def can_set(self, key: str) -> bool:
        """A value that cannot be read could not be undone."""
        setting = self.host.settings.get(key)
        return setting is not None and setting.value is not None and setting.editable

    def raised(self, key: str, times: int, limit: int | None = None, least: int = 0) -> Values:
        """The fix multiplies a value as far as is legal. It is empty at the limit."""
        now, legal = self.number(key), self.host.settings[key].legal if self.can_set(key) else None
        if now is not None and isinstance(legal, Choices):
            higher_ones = [size for size in _numbers(legal) if now < size <= (limit or size)]
            fitting = [size for size in higher_ones if size <= max(now * times, least)]
            return {key: str(max(fitting, default=min(higher_ones)))} if higher_ones else {}
        if now is None or not isinstance(legal, Integers):
            return {}
        higher = min(max(now * times, least), legal.high, limit or legal.high)
        higher -= (higher - legal.low) % legal.step
        return {key: str(higher)} if higher > now else {}

    def received(self, queue: Queue) -> float | None:
        return self.counts.packets.get(queue.rx_ring)

    def packets(self, queue: Queue) -> float | None:
        return queue_packets(self.counts, queue)

    def interrupts(self, queue: Queue) -> float | None:
        row = self.counts.interrupts.get(queue.id)
        return None if row is None else sum(row.values())

    def traffic(self, nic: Nic) -> float:
        return port_packets(self.counts, nic)

    @cached_property
    def workload(self) -> Workload:
        # System time, which is all that AIX has, can be high without any packets.
        cpus = self.counts.cpus if self.host.packet_time == SOFTIRQ else ()
        working = {cpu for cpu in cpus if self.over(self.load([cpu]), WORKING)}
        full = {cpu for cpu in working if self.is_full([cpu])}
        lenience = LENIENCE if self.lenient else 1
        return Workload(
            self.host, self.counts, self.host.nics, self.landing, working, full, self.readings, lenience
        )

    @property
    def busy(self) -> frozenset[str]:
        """These are queue ids."""
        return self.workload.busy

    def is_busy(self, nic: Nic) -> bool:
        return self.is_much(self.workload.traffic(nic)) or any(queue.id in self.busy for queue in nic.queues)

    @cached_property
    def idle(self) -> bool:
        return not any(self.is_busy(nic) for nic in self.host.nics if nic.kind is NicKind.PORT)

    @cached_property
    def ports(self) -> tuple[Nic, ...]:
        """Only busy ports are judged, or on an idle host all that are up."""
        ports = (nic for nic in self.host.nics if nic.kind is NicKind.PORT)
        return tuple(nic for nic in ports if (nic.up if self.idle else self.is_busy(nic)))

    @property
    def busy_ports(self) -> tuple[Nic, ...]:
        return () if self.idle else self.ports

    def mask(self, queue: Queue) -> frozenset[int]:
        return self.host.cpus(queue.cpus_key)

    @cached_property
    def landing(self) -> dict[str, int]:
        """A queue's id maps to its CPU if just one is known to take its interrupts."""
        online = self.host.topology.ids
        places = ((queue.id, self._lands_on(queue)) for queue in self.host.queues)
        return {queue: cpu for queue, cpu in places if cpu is not None and cpu in online}

    def _lands_on(self, queue: Queue) -> int | None:
        if (key := self.host.placing_key(queue.cpus_key)) != queue.cpus_key:
            cpus, ran_on = self.host.cpus(key), self.counts.polled_on.get(queue.id)
            if len(cpus) == 1 or ran_on in cpus:
                return min(cpus) if len(cpus) == 1 else ran_on
        if len(mask := self.mask(queue)) == 1:
            return min(mask)
        setting = self.host.settings.get(queue.cpus_key)
        effective = self.host.topology.named(setting.effective or "") if setting else frozenset()
        if len(effective) == 1:
            return min(effective)
        row = {} if queue.id in self.counts.estimated else self.counts.interrupts.get(queue.id, {})
        top = max(row, key=row.__getitem__, default=None)
        if top is None or row[top] <= _MOSTLY * sum(row.values()) or (mask and top not in mask):
            return None
        return top

    @cached_property
    def _weighed(self) -> tuple[tuple[QueueGroup, ...], Loads]:
        ports = (nic for nic in self.host.nics if nic.kind is NicKind.PORT and (nic.up or self.is_busy(nic)))
        groups = [group for nic in ports for group in self._groups(nic)]
        loads = {cpu: self.load([cpu]) or 0 for cpu in self.counts.cpus if self.host.packet_time == SOFTIRQ}
        return weighed(self.host.topology, groups, loads, SATURATED)

    def _groups(self, nic: Nic) -> Iterator[QueueGroup]:
        together: dict[tuple[int, int | None], list[Queue]] = defaultdict(list)
        for queue in nic.queues:
            together[queue.index, self.landing.get(queue.id)].append(queue)
        busy, work = self.busy, self.workload.work
        for (_, cpu), queues in together.items():
            is_busy, movable, packets, offline = False, True, 0.0, False
            for queue in queues:
                is_busy |= queue.id in busy
                movable &= self.can_set(queue.cpus_key)
                packets += work[queue.id]
                offline |= self.is_offline(queue)
            yield QueueGroup(tuple(queues), nic.node, cpu, is_busy, movable, packets, offline)

    def is_offline(self, queue: Queue) -> bool:
        return bool(mask := self.mask(queue)) and mask.isdisjoint(self.host.topology.ids)

    @property
    def groups(self) -> tuple[QueueGroup, ...]:
        return self._weighed[0]

    def layout(self) -> Layout:
        """Each call gives a new one, on which moves can be tried."""
        return Layout(self.host.topology, *self._weighed)

    @cached_property
    def corrected(self) -> dict[QueueGroup, int]:
        """With these places, no fault is left that a move could cure."""
        if self.planner:
            return self.planner.corrected(self.host.topology, *self._weighed, self.faults)
        return self.layout().corrected()

    @cached_property
    def busy_groups(self) -> list[QueueGroup]:
        return [group for group in self.groups if group.busy]

    @cached_property
    def crowds(self) -> Counter[int | None]:
        return Counter(group.cpu for group in self.busy_groups)

    @cached_property
    def faults(self) -> dict[QueueGroup, set[Fault]]:
        return self.layout().faults()

    def cpus_of(self, queues: Iterable[Queue]) -> set[int]:
        return {self.landing[queue.id] for queue in queues if queue.id in self.landing}

    def load(self, cpus: Iterable[int | None]) -> float | None:
        """The worst CPU counts, by the percentage of its given time that goes on packets.

        A capture has the mean since boot. Its busy hours were no lower, so only a high one is evidence.
        """
        loads = (self.counts.cpus.get(cpu) for cpu in cpus if cpu is not None)
        return max((of_given(load.softirq, load.steal) for load in loads if load), default=None)

    def is_full(self, cpus: Iterable[int | None]) -> bool:
        return self.over(self.load(cpus), SATURATED_SINCE_BOOT if self.since_boot else SATURATED)

    def working(self, cpus: Iterable[int]) -> frozenset[int]:
        return frozenset(cpu for cpu in cpus if self.over(self.load([cpu]), WORKING))

    def load_words(self, cpus: Iterable[int]) -> str:
        """The sentence starts with a space, and is empty if the load is unknown."""
        cpu = max(sorted(cpus), key=lambda cpu: self.load([cpu]) or 0, default=None)
        if cpu is None or (load := self.load([cpu])) is None:
            return ""
        if (self.idle or self.since_boot) and not self.working([cpu]):
            return ""
        times = self.counts.cpus[cpu]
        about = "about " if times.estimated else ""
        stolen = f", leaving out {times.steal:.0f}% of steal" if round(times.steal or 0) else ""
        verb, when = ("has spent", " since boot") if self.since_boot else ("spends", "")
        return f" CPU {cpu} {verb} {about}{load:.0f}% in {self.host.packet_time}{when}{stolen}."

    @property
    def usual_severity(self) -> Severity:
        return Severity.NOTE if self.idle or self.since_boot else Severity.WARNING

    def severity_on(self, cpus: Iterable[int]) -> Severity:
        """Totals since boot do not show that the trouble lasts, so they are never critical."""
        if not self.is_full(cpus):
            return self.usual_severity
        return Severity.WARNING if self.since_boot else Severity.CRITICAL


Rule = Callable[[Observation], Iterable[Finding]]
