"""All that a rule may look at. Whatever is unknown reads as None, or as no traffic, and so fires nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from nictune.core.counters.frame import Frame, of_given
from nictune.core.display.text import si
from nictune.core.host.host import Direction, Host, Nic, NicKind, Queue
from nictune.core.host.settings import Integers, Values
from nictune.core.path.counts import stage_of
from nictune.core.path.report import PathReport
from nictune.core.placement.faults import Fault, QueueGroup, faults_of_busy

from .finding import Finding, Severity

BUSY_RATE = 500  # packets or interrupts a second
BUSY_TOTAL = 1_000_000  # the same since boot, where there are no rates
WORKING, LOADED, SATURATED = 30, 60, 90  # percent of a CPU spent on packets
LENIENCE = 0.7  # of each threshold, for a finding that is already on show
_MOSTLY = 0.9
_EMPTY = Frame(0, 0, {}, None, {}, {}, {}, since_boot=True)


@dataclass(frozen=True)
class Observation:
    host: Host
    counts: Frame = field(default_factory=lambda: _EMPTY)  # rates, or else totals since boot
    applied: Values = field(default_factory=dict)  # by nictune, and not undone
    lenient: bool = False
    flaps: Mapping[str, float] | None = None  # by NIC, where a watch remembers more than `counts` cover
    path: PathReport = field(default_factory=lambda: PathReport(()))  # of `counts`

    def over(self, value: float | None, threshold: float) -> bool:
        return value is not None and value >= threshold * (LENIENCE if self.lenient else 1)

    @property
    def since_boot(self) -> bool:
        return self.counts.since_boot

    def amount(self, count: float, noun: str = "") -> str:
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
        return setting.legal.high if setting and isinstance(setting.legal, Integers) else None

    def can_set(self, key: str) -> bool:
        """A value that cannot be read could not be undone."""
        return self.host.value(key) is not None and self.host.settings[key].editable

    def raised(self, key: str, times: int, limit: int | None = None, least: int = 0) -> Values:
        """The fix multiplies a value as far as is legal. It is empty at the limit."""
        now, legal = self.number(key), self.host.settings[key].legal if self.can_set(key) else None
        if now is None or not isinstance(legal, Integers):
            return {}
        higher = min(max(now * times, least), legal.high, limit or legal.high)
        higher -= (higher - legal.low) % legal.step
        return {key: str(higher)} if higher > now else {}

    def received(self, queue: Queue) -> float | None:
        return self.counts.packets.get(f"{queue.nic}/rx{queue.index}") if queue.receives else None

    def packets(self, queue: Queue) -> float | None:
        ways = [way for way, used in (("rx", queue.receives), ("tx", queue.transmits)) if used]
        rings = (self.counts.packets.get(f"{queue.nic}/{way}{queue.index}") for way in ways)
        known = [count for count in rings if count is not None]
        return sum(known) if known else None

    def interrupts(self, queue: Queue) -> float | None:
        row = self.counts.interrupts.get(queue.id)
        return None if row is None else sum(row.values())

    def traffic(self, nic: Nic) -> float:
        rates = self.counts.nics.get(nic.name)
        return rates.rx.packets + rates.tx.packets if rates else 0

    @cached_property
    def busy(self) -> frozenset[str]:
        """These are queue ids. Packets count too, as a saturated queue is polled and hardly interrupts."""
        queues = self.host.queues
        return frozenset(q.id for q in queues if self.is_much(self.packets(q) or self.interrupts(q)))

    def is_busy(self, nic: Nic) -> bool:
        return self.is_much(self.traffic(nic)) or any(queue.id in self.busy for queue in nic.queues)

    @cached_property
    def idle(self) -> bool:
        return not any(self.is_busy(nic) for nic in self.host.nics if nic.kind is NicKind.PORT)

    @cached_property
    def ports(self) -> tuple[Nic, ...]:
        """Only busy ports are judged, or on an idle host all that are up."""
        ports = (nic for nic in self.host.nics if nic.kind is NicKind.PORT)
        return tuple(nic for nic in ports if (nic.up if self.idle else self.is_busy(nic)))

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
        mask, setting = self.mask(queue), self.host.settings.get(queue.cpus_key)
        if len(mask) == 1:
            return min(mask)
        effective = self.host.topology.named(setting.effective or "") if setting else frozenset()
        if len(effective) == 1:
            return min(effective)
        row = {} if queue.id in self.counts.estimated else self.counts.interrupts.get(queue.id, {})
        top = max(row, key=row.__getitem__, default=None)
        if top is None or row[top] <= _MOSTLY * sum(row.values()) or (mask and top not in mask):
            return None
        return top

    @cached_property
    def groups(self) -> tuple[QueueGroup, ...]:
        """An idle host gives no hint of which ports matter, so those with several queues count as busy."""
        ports = (nic for nic in self.ports if not self.idle or len({q.index for q in nic.queues}) > 1)
        return tuple(group for nic in ports for group in self._groups(nic))

    def _groups(self, nic: Nic) -> Iterator[QueueGroup]:
        together: dict[tuple[int, int | None], list[Queue]] = defaultdict(list)
        for queue in nic.queues:
            together[queue.index, self.landing.get(queue.id)].append(queue)
        for (_, cpu), queues in together.items():
            # Nothing but its traffic shows that a vector of an unknown driver is a queue at all.
            assumed = self.idle and queues[0].direction is not Direction.UNLABELLED
            busy = assumed or any(queue.id in self.busy for queue in queues)
            movable = all(self.can_set(queue.cpus_key) for queue in queues)
            yield QueueGroup(tuple(queues), nic.node, cpu, busy, movable)

    @cached_property
    def busy_groups(self) -> list[QueueGroup]:
        return [group for group in self.groups if group.busy]

    @cached_property
    def crowds(self) -> Counter[int | None]:
        return Counter(group.cpu for group in self.busy_groups)

    @cached_property
    def faults(self) -> dict[QueueGroup, set[Fault]]:
        return faults_of_busy(self.host.topology, self.groups)

    def cpus_of(self, queues: Iterable[Queue]) -> set[int]:
        return {self.landing[queue.id] for queue in queues if queue.id in self.landing}

    def load(self, cpus: Iterable[int | None]) -> float | None:
        """The worst CPU counts, by the percentage of its given time that goes on packets."""
        if self.since_boot:
            return None  # a mean since boot says nothing of the busy hours
        loads = (self.counts.cpus.get(cpu) for cpu in cpus if cpu is not None)
        return max((of_given(load.softirq, load.steal) for load in loads if load), default=None)

    def load_words(self, cpus: Iterable[int]) -> str:
        """The sentence starts with a space, and is empty if the load is unknown."""
        cpu = max(sorted(cpus), key=lambda cpu: self.load([cpu]) or 0, default=None)
        if cpu is None or (load := self.load([cpu])) is None or self.idle:
            return ""
        times = self.counts.cpus[cpu]
        about = "about " if times.estimated else ""
        stolen = f", leaving out {times.steal:.0f}% of steal" if round(times.steal or 0) else ""
        return f" CPU {cpu} spends {about}{load:.0f}% in {self.host.packet_time}{stolen}."

    @property
    def usual_severity(self) -> Severity:
        return Severity.NOTE if self.idle or self.since_boot else Severity.WARNING

    def severity_on(self, cpus: Iterable[int]) -> Severity:
        saturated = not self.idle and self.over(self.load(cpus), SATURATED)
        return Severity.CRITICAL if saturated else self.usual_severity


Rule = Callable[[Observation], Iterable[Finding]]
