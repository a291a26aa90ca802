"""The heatmap as a value: one row for each queue, one cell for each CPU."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from .frame import Frame
from .host import Host, Nic, Queue
from .settings import Values
from .text import listed
from .topology import Topology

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

    @property
    def total(self) -> float:
        return sum((self.cells or {}).values())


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
    queues = [queue for nic in nics for queue in nic.queues]
    if layer is Layer.IRQ:
        made = tuple(rows.of_queues(queues, metric))
    else:
        made = tuple(row for nic in nics for row in rows.of_rings(nic, layer))
    loads = frame.cpus if frame else {}
    nodes = {nic.node for nic in nics if nic.node is not None}
    return Grid(
        host.topology,
        layer,
        metric if layer is Layer.IRQ else Metric.PACKETS,
        made,
        _others(frame, {queue.id for queue in queues}),
        softirq={cpu: load.softirq for cpu, load in loads.items()},
        busy={cpu: load.busy for cpu, load in loads.items()},
        homes={node: listed([nic.name for nic in nics if nic.node == node], 3) for node in nodes},
        why_empty="" if made else _why_empty(nics, layer),
        packet_time=host.packet_time,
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


class _Rows:
    def __init__(
        self, host: Host, frame: Frame | None, several: bool, staged: Values, drifted: Collection[str]
    ) -> None:
        self._host, self._staged, self._drifted, self._several = host, staged, drifted, several
        self._interrupts = frame.interrupts if frame else {}
        self._estimated = frame.estimated if frame else ()
        self._packets = frame.packets if frame else {}
        loads = frame.cpus if frame else {}
        self._full = {cpu for cpu, load in loads.items() if load.softirq >= _FULL_PERCENT}
        self._cpus = {cpu.id: cpu for cpu in host.topology.cpus}

    def of_queues(self, queues: Sequence[Queue], metric: Metric) -> Iterator[Row]:
        seats = {queue: seat for queue in queues if (seat := self._seat(queue.cpus_key)) is not None}
        on_core = defaultdict(list)
        for queue, seat in seats.items():
            on_core[self._cpus[seat].core].append((queue, seat))
        for queue in queues:
            cells, packets = self._interrupts.get(queue.id), self._queue_packets(queue)
            if metric is Metric.PACKETS:
                cells = self._shared_out(packets, queue)
            seat = seats.get(queue)
            neighbours = on_core[self._cpus[seat].core] if seat is not None else []
            sharing = [other_seat for other, other_seat in neighbours if other.index != queue.index]
            crowding = [] if not sharing else ["shared CPU"] if seat in sharing else ["shared core"]
            full = [FULL] if seat in self._full else []
            warnings = [*full, *self._remoteness(queue.nic, seat), *crowding]
            row = self._row(queue.cpus_key, str(queue.irq), cells, packets, warnings)
            yield replace(row, estimated=queue.id in self._estimated)

    def of_rings(self, nic: Nic, layer: Layer) -> Iterator[Row]:
        way, count = ("rx", nic.rx_rings) if layer is Layer.RPS else ("tx", nic.tx_rings)
        for index in range(count):
            ring = f"{nic.name}/{way}{index}"
            if (key := f"{ring}/{layer}") in self._host.settings:
                packets, cpus = self._packets.get(ring), self._host.cpus(key)
                cells = (
                    None if packets is None and cpus else {cpu: (packets or 0) / len(cpus) for cpu in cpus}
                )
                yield self._row(key, "" if cpus else "off", cells, packets, [])

    def _row(
        self, key: str, tag: str, cells: dict[int, float] | None, packets: float | None, warnings: list[str]
    ) -> Row:
        nic, name, _ = key.split("/")
        staged = self._host.topology.named(self._staged[key]) if key in self._staged else None
        drift = [DRIFTED] if key in self._drifted else []
        label = f"{nic} {name}" if self._several else name
        return Row(key, label, tag, cells, self._host.cpus(key), staged, packets, (*drift, *warnings))

    def _seat(self, key: str) -> int | None:
        """The one CPU that takes a queue's interrupts, if that is known."""
        setting = self._host.settings.get(key)
        for text in (setting.value, setting.effective) if setting else ():
            if len(cpus := self._host.topology.named(text or "")) == 1 and min(cpus) in self._cpus:
                return min(cpus)
        return None

    def _remoteness(self, nic: str, seat: int | None) -> list[str]:
        home = self._host.nic(nic).node
        return ["remote"] if seat is not None and home is not None and self._cpus[seat].node != home else []

    def _queue_packets(self, queue: Queue) -> float | None:
        ways = [way for way, serves in (("rx", queue.receives), ("tx", queue.transmits)) if serves]
        rates = [self._packets.get(f"{queue.nic}/{way}{queue.index}") for way in ways]
        known = [rate for rate in rates if rate is not None]
        return sum(known) if known else None

    def _shared_out(self, packets: float | None, queue: Queue) -> dict[int, float] | None:
        """In proportion to the interrupts. A saturated queue is polled and has none, but stays on its CPU."""
        if packets is None:
            return None
        if interrupts := self._interrupts.get(queue.id):
            return {cpu: packets * rate / sum(interrupts.values()) for cpu, rate in interrupts.items()}
        seat = self._seat(queue.cpus_key)
        return {seat: packets} if seat is not None else None if packets else {}
