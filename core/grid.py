"""The heatmap as a value: one row for each queue, one cell for each CPU."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from functools import cache, lru_cache

from msgspec import Struct

from .frame import Frame
from .host import Host, Nic, Queue
from .settings import Values
from .text import listed
from .topology import Cpu, Topology

# A CPU this deep in softirq polls its queues, so they look cold just when they are in trouble.
_FULL_PERCENT = 90
FULL, DRIFTED = "CPU full", "drifted"
GRAVE = frozenset({FULL, DRIFTED})


class Layer(StrEnum):
    """Which CPU lists the rows stand for. The value is the last part of their keys."""

    IRQ = "cpus"
    RPS = "rps"
    XPS = "xps"


class Metric(StrEnum):
    INTERRUPTS = "irq/s"
    PACKETS = "≈pkt/s"  # no kernel counts packets by queue and CPU, so these cells are estimates


class Row(Struct, frozen=True):
    key: str  # the setting that a drag changes
    label: str
    tag: str  # the IRQ number
    cells: dict[int, float] | None  # None is unknown; a missing CPU is zero
    allowed: frozenset[int]
    staged: frozenset[int] | None
    packets: float | None
    warnings: tuple[str, ...]
    estimated: bool = False  # the row's sum was counted, but not its cells
    nic: str = ""
    members: tuple["Row", ...] = ()  # the queues of a folded NIC

    @property
    def total(self) -> float:
        return sum(self.cells.values()) if self.cells else 0.0

    @property
    def queues(self) -> tuple["Row", ...]:
        return self.members or (self,)

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(row.key for row in self.queues)

    @property
    def arrivals(self) -> frozenset[int]:
        """The staged CPUs on which it does not visibly run already."""
        if self.staged is None:
            return frozenset()
        if self.members:
            return frozenset().union(*(row.arrivals for row in self.members))
        if self.estimated and self.staged != self.allowed:
            return self.staged
        return self.staged - {cpu for cpu, rate in (self.cells or {}).items() if rate and cpu in self.allowed}


class Grid(Struct, frozen=True):
    topology: Topology
    layer: Layer
    unit: str
    rows: tuple[Row, ...]
    others: dict[int, float] | None  # every interrupt that has no row here
    softirq: dict[int, float]  # percent; a missing CPU is unknown
    busy: dict[int, float]
    homes: dict[int, str]  # by node, the NICs on the map that sit on it
    why_empty: str = ""
    packet_time: str = "softirq"  # what the host calls the `softirq` line
    drops: dict[str, float] = {}  # packets, by NIC
    at: float | None = None  # when its frame ended
    since_boot: bool = False  # its figures are totals, not rates

    @property
    def nics(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([row.nic for row in self.rows]))

    @property
    def peak(self) -> float:
        """An estimated row counts as if it were bound, or its thin spread would be drawn as heat."""
        rows = (row for row in self.rows if row.cells)
        return max(
            (row.total if row.estimated else max((row.cells or {}).values()) for row in rows), default=0.0
        )


def build_grid(
    host: Host,
    frame: Frame | None,
    nics: Sequence[Nic],
    layer: Layer = Layer.IRQ,
    metric: Metric = Metric.INTERRUPTS,
    staged: Values | None = None,
    drifted: Collection[str] = (),
) -> Grid:
    rows = _Rows(host, frame, len(nics) > 1, staged or {}, drifted)
    queues = [queue for nic in nics for queue in _named(nic.queues)]
    if layer is Layer.IRQ:
        made = tuple(rows.of_queues(queues, metric))
    else:
        made = tuple(row for nic in nics for row in rows.of_rings(nic, layer))
    loads = frame.cpus if frame else {}
    nodes = {nic.node for nic in nics if nic.node is not None}
    unit, since_boot = metric if layer is Layer.IRQ else Metric.PACKETS, bool(frame and frame.since_boot)
    return Grid(
        host.topology,
        layer,
        unit.replace("/s", "s") if since_boot else unit,
        made,
        _others(frame, {queue.id for queue in queues}),
        softirq={cpu: load.softirq for cpu, load in loads.items()},
        busy={cpu: load.busy for cpu, load in loads.items()},
        homes={node: listed([nic.name for nic in nics if nic.node == node], 3) for node in nodes},
        why_empty="" if made else _why_empty(nics, layer),
        packet_time=host.packet_time,
        drops={name: rates.rx.drops + rates.tx.drops for name, rates in frame.nics.items()} if frame else {},
        at=frame.at if frame else None,
        since_boot=since_boot,
    )


def _why_empty(nics: Sequence[Nic], layer: Layer) -> str:
    if not nics:
        return "This host has no network interface besides loopback."
    names = listed([nic.name for nic in nics])
    if layer is not Layer.IRQ:
        return f"{names} offers no {layer.name}."
    if reasons := [nic.why_no_queues for nic in nics if nic.why_no_queues]:
        return reasons[0]
    if not any(nic.up for nic in nics):
        return f"{names} is down, and most drivers request IRQs only while up."
    return f"{names} has no interrupts of its own. RPS can still spread its work."


def _others(frame: Frame | None, shown: set[str]) -> dict[int, float] | None:
    if frame is None or frame.other_interrupts is None:
        return None
    total = dict(frame.other_interrupts)
    for row in (row for queue_id, row in frame.interrupts.items() if queue_id not in shown):
        for cpu, rate in row.items():
            total[cpu] = total.get(cpu, 0.0) + rate
    return total


class _Named(Struct, frozen=True):
    """A queue's names, which would otherwise be spelled out again for each frame."""

    nic: str
    index: int
    id: str
    key: str
    name: str
    tag: str
    rings: tuple[str, ...]


@lru_cache(maxsize=64)
def _named(queues: tuple[Queue, ...]) -> tuple[_Named, ...]:
    def rings(queue: Queue) -> tuple[str, ...]:
        ways = (("rx", queue.receives), ("tx", queue.transmits))
        return tuple(f"{queue.nic}/{way}{queue.index}" for way, serves in ways if serves)

    return tuple(_Named(q.nic, q.index, q.id, q.cpus_key, q.name, str(q.irq), rings(q)) for q in queues)


class _Rows:
    def __init__(
        self, host: Host, frame: Frame | None, several: bool, staged: Values, drifted: Collection[str]
    ) -> None:
        self._host, self._staged, self._drifted, self._several = host, staged, drifted, several
        self._interrupts = frame.interrupts if frame else {}
        self._estimated = frozenset(frame.estimated if frame else ())
        self._packets = frame.packets if frame else {}
        loads = frame.cpus if frame else {}
        self._full = {cpu for cpu, load in loads.items() if load.softirq >= _FULL_PERCENT}
        self._cpus = {cpu.id: cpu for cpu in host.topology.cpus}
        self._homes = {nic.name: nic.node for nic in host.nics}
        self._listed = cache(host.topology.named)

    def of_queues(self, queues: Sequence[_Named], metric: Metric) -> Iterator[Row]:
        places = [self._place(queue.key) for queue in queues]
        on_cpu, on_core = defaultdict(set), defaultdict(set)
        for queue, (_, seat) in zip(queues, places, strict=True):
            if seat:
                on_cpu[seat.id].add(queue.index)
                on_core[seat.core].add(queue.index)
        for queue, (allowed, seat) in zip(queues, places, strict=True):
            cells, packets = self._interrupts.get(queue.id), self._queue_packets(queue)
            if metric is Metric.PACKETS:
                cells = _shared_out(packets, cells, seat)
            warnings = self._drift(queue.key)
            if seat:
                if seat.id in self._full:
                    warnings += (FULL,)
                if self._homes[queue.nic] not in (None, seat.node):
                    warnings += ("remote",)
                if len(on_core[seat.core]) > 1:
                    warnings += ("shared CPU" if len(on_cpu[seat.id]) > 1 else "shared core",)
            label, staged = self._label(queue.nic, queue.name), self._staged_cpus(queue.key)
            estimated = queue.id in self._estimated
            yield Row(
                queue.key, label, queue.tag, cells, allowed, staged, packets, warnings, estimated, queue.nic
            )

    def of_rings(self, nic: Nic, layer: Layer) -> Iterator[Row]:
        way, count = ("rx", nic.rx_rings) if layer is Layer.RPS else ("tx", nic.tx_rings)
        for index in range(count):
            ring = f"{nic.name}/{way}{index}"
            if (key := f"{ring}/{layer}") in self._host.settings:
                packets, cpus = self._packets.get(ring), self._host.cpus(key)
                unknown = packets is None and cpus
                cells = None if unknown else dict.fromkeys(cpus, (packets or 0) / (len(cpus) or 1))
                label, tag = self._label(nic.name, f"{way}{index}"), "" if cpus else "off"
                staged = self._staged_cpus(key)
                yield Row(key, label, tag, cells, cpus, staged, packets, self._drift(key), nic=nic.name)

    def _label(self, nic: str, name: str) -> str:
        return f"{nic} {name}" if self._several else name

    def _staged_cpus(self, key: str) -> frozenset[int] | None:
        return self._listed(self._staged[key]) if key in self._staged else None

    def _drift(self, key: str) -> tuple[str, ...]:
        return (DRIFTED,) if key in self._drifted else ()

    def _place(self, key: str) -> tuple[frozenset[int], Cpu | None]:
        """The CPUs that a queue may use, and the one that takes its interrupts, if that is known."""
        if (setting := self._host.settings.get(key)) is None:
            return frozenset(), None
        allowed = self._listed(setting.value or "")
        return allowed, self._only(allowed) or self._only(self._listed(setting.effective or ""))

    def _only(self, cpus: frozenset[int]) -> Cpu | None:
        return self._cpus.get(next(iter(cpus))) if len(cpus) == 1 else None

    def _queue_packets(self, queue: _Named) -> float | None:
        total = None
        for ring in queue.rings:
            if (rate := self._packets.get(ring)) is not None:
                total = (total or 0) + rate
        return total


def _shared_out(
    packets: float | None, interrupts: dict[int, float] | None, seat: Cpu | None
) -> dict[int, float] | None:
    """In proportion to the interrupts. A saturated queue is polled and has none, but stays on its CPU."""
    if packets is None:
        return None
    if interrupts and (total := sum(interrupts.values())):
        return {cpu: packets * rate / total for cpu, rate in interrupts.items()}
    return {seat.id: packets} if seat else None if packets else {}
