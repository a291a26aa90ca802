"""The heatmap as a value: one row for each queue, one cell for each CPU."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from itertools import filterfalse, repeat

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame, NicRates, of_given
from nictune.core.display.text import listed
from nictune.core.findings.observation import SATURATED, SOFTIRQ, WORKING
from nictune.core.findings.workload import Workload
from nictune.core.host.host import Host, Nic, Queue
from nictune.core.host.settings import Values
from nictune.core.host.topology import Cpu, Topology
from nictune.core.placement.faults import Fault, QueueGroup
from nictune.core.placement.layout import Layout
from nictune.core.placement.stuck import Stuck
from nictune.core.remembering import while_same

FULL, DRIFTED, STUCK = "CPU full", "drifted", "not moved"
SHARED_CORE = "shared core"
GRAVE = frozenset({FULL, DRIFTED, STUCK})
_MOST_GHOSTS = 4  # in one row

_Lists = tuple[str | None, str | None]  # a queue's CPUs as set, and as in effect
_Notes = Sequence[tuple[str, ...]]  # for each queue


class Layer(StrEnum):
    """The value is the last part of the rows' keys."""

    IRQ = "cpus"
    RPS = "rps"
    XPS = "xps"


class Metric(StrEnum):
    INTERRUPTS = "irq/s"
    PACKETS = "≈pkt/s"  # no kernel counts packets by queue and CPU, so these cells are estimates


class Row(Struct, frozen=True, gc=False):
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
    stuck: Stuck | None = None
    cpu: int | None = None  # where its work is done, if that is known
    left: frozenset[int] = frozenset()  # the CPUs that the last change took it from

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
    def banded(self) -> bool:
        """Nothing is known of its single cells, so it is drawn as one band."""
        return self.estimated and all(row.estimated for row in self.members)

    def stranded(self, full: frozenset[int]) -> set[int]:
        """These full CPUs do its work, even if they poll it and so take none of its interrupts."""
        polling = {row.cpu for row in self.queues if row.cpu is not None and row.cpu in full}
        counted = [row.cells for row in self.queues if row.cells and not row.estimated and row.cpu is None]
        return polling.union(cpu for cells in counted for cpu in full.intersection(cells) if cells[cpu])

    @property
    def arrivals(self) -> frozenset[int]:
        """A staged CPU is left out if the queue visibly runs there already."""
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
    nics: dict[str, int] = {}  # those that have rows, and how many
    traffic: dict[str, NicRates] = {}
    at: float | None = None  # when its frame ended
    since_boot: bool = False  # its figures are totals, not rates
    steal: dict[int, float] = {}  # percent; empty on a host that has never counted any
    estimated: bool = False  # `softirq` includes time that the kernel did not count
    full: frozenset[int] = frozenset()  # the CPUs that are saturated with packet work
    nodes: dict[str, int] = {}  # by NIC, its home; empty unless the NICs on the map have different ones

    def drops(self, nic: str) -> float | None:
        return rates.drops if (rates := self.traffic.get(nic)) else None

    @property
    def peak(self) -> float:
        """An estimated row counts as if it were bound, or its thin spread would be drawn as heat."""
        peaks = (row.total if row.estimated else max(row.cells.values()) for row in self.rows if row.cells)
        return max(peaks, default=0.0)


class _Places(Struct, frozen=True, dict=True):
    """Each list has an item for each queue. They change far less often than its rates."""

    ids: list[str]
    keys: list[str]
    nics: list[str]
    labels: list[str]
    tags: list[str]
    rx_rings: list[str]  # empty if it does not receive
    tx_rings: list[str]
    allowed: list[frozenset[int]]
    cpus: list[int | None]  # the one that takes its interrupts, if that is known

    @cached_property
    def landing(self) -> dict[str, int]:
        return {queue: cpu for queue, cpu in zip(self.ids, self.cpus, strict=True) if cpu is not None}

    @cached_property
    def shown(self) -> frozenset[str]:
        return frozenset(self.ids)


def build_grid(
    host: Host,
    frame: Frame | None,
    nics: Sequence[Nic],
    layer: Layer = Layer.IRQ,
    metric: Metric = Metric.INTERRUPTS,
    staged: Values | None = None,
    drifted: Collection[str] = (),
) -> Grid:
    queues = _places(host, nics, frame.polled_on if frame else {})
    loads = frame.cpus if frame else {}
    full = frozenset([cpu for cpu, load in loads.items() if of_given(load.softirq, load.steal) >= SATURATED])
    if layer is Layer.IRQ:
        notes = _notes(host, frame, nics, queues) if frame else [()] * len(queues.ids)
        rows = _queue_rows(queues, frame, metric, notes, full)
    else:
        rows, metric = list(_ring_rows(host, frame, nics, layer)), Metric.PACKETS
    if staged or drifted:
        rows = [_marked(row, host.topology, staged or {}, drifted) for row in rows]
    nodes = {nic.node for nic in nics if nic.node is not None}
    since_boot = bool(frame and frame.since_boot)
    return Grid(
        host.topology,
        layer,
        metric.replace("/s", "s") if since_boot else metric,
        tuple(rows),
        _others(frame, queues.shown),
        softirq={cpu: load.softirq for cpu, load in loads.items()},
        busy={cpu: load.busy for cpu, load in loads.items()},
        homes={node: listed([nic.name for nic in nics if nic.node == node], 3) for node in nodes},
        why_empty="" if rows else _why_empty(nics, layer),
        packet_time=host.packet_time,
        traffic=frame.nics if frame else {},
        nics=Counter([row.nic for row in rows]),
        at=frame.at if frame else None,
        since_boot=since_boot,
        steal={cpu: load.steal for cpu, load in loads.items() if load.steal is not None},
        estimated=any(load.estimated for load in loads.values()),
        full=full,
        nodes={nic.name: nic.node for nic in nics if nic.node is not None and len(nodes) > 1},
    )


def with_stuck(grid: Grid, stuck: Mapping[str, Stuck]) -> Grid:
    """Where such a queue is pinned says nothing of it, so its other notes give way. `stuck` is by key."""
    rows = (replace(r, warnings=(STUCK,), stuck=stuck[r.key]) if r.key in stuck else r for r in grid.rows)
    return replace(grid, rows=tuple(rows)) if stuck else grid


def without_diagnoses(grid: Grid) -> Grid:
    """What the host does is still noted, but not what is wrong with a queue's place."""
    rows = (replace(row, warnings=tuple(w for w in row.warnings if w in GRAVE)) for row in grid.rows)
    return replace(grid, rows=tuple(rows))


def with_ghosts(grid: Grid, left: Mapping[str, frozenset[int]]) -> Grid:
    """`left` is by key. A queue that was let loose on many CPUs had no place to leave."""
    ghosts = {key: cpus for key, cpus in left.items() if len(cpus) <= _MOST_GHOSTS}
    rows = (replace(row, left=ghosts[row.key]) if row.key in ghosts else row for row in grid.rows)
    return replace(grid, rows=tuple(rows)) if ghosts else grid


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


def _others(frame: Frame | None, shown: frozenset[str]) -> dict[int, float] | None:
    if frame is None or frame.other_interrupts is None:
        return None
    total = dict(frame.other_interrupts)
    for queue_id in sorted(filterfalse(shown.__contains__, frame.interrupts)):
        for cpu, rate in frame.interrupts[queue_id].items():
            total[cpu] = total.get(cpu, 0.0) + rate
    return total


def _queue_rows(
    queues: _Places, frame: Frame | None, metric: Metric, notes: _Notes, full: frozenset[int]
) -> list[Row]:
    """This runs for a thousand queues in every tick, so it goes field by field."""
    interrupts, rings = (frame.interrupts, frame.packets) if frame else ({}, {})
    ways = zip(map(rings.get, queues.rx_rings), map(rings.get, queues.tx_rings), strict=True)
    packets = [tx if rx is None else rx + (tx or 0) for rx, tx in ways]
    cells = map(interrupts.get, queues.ids)
    if metric is Metric.PACKETS:
        cells = map(_shared_out, packets, cells, queues.cpus)
    if full:  # a saturated CPU polls its queues, so they look cold just when they are in trouble
        notes = [(FULL, *its) if cpu in full else its for cpu, its in zip(queues.cpus, notes, strict=True)]
    guessed = map(frozenset(frame.estimated if frame else ()).__contains__, queues.ids)
    names, none = (queues.keys, queues.labels, queues.tags), repeat(None)
    rates = cells, queues.allowed, none, packets, notes, guessed
    return list(map(Row, *names, *rates, queues.nics, repeat(()), none, queues.cpus))


def _ring_rows(host: Host, frame: Frame | None, nics: Sequence[Nic], layer: Layer) -> Iterator[Row]:
    for nic in nics:
        way, count = ("rx", nic.rx_rings) if layer is Layer.RPS else ("tx", nic.tx_rings)
        for index in range(count):
            ring = f"{nic.name}/{way}{index}"
            if (key := f"{ring}/{layer}") in host.settings:
                packets, cpus = frame.packets.get(ring) if frame else None, host.cpus(key)
                unknown = packets is None and cpus
                cells = None if unknown else dict.fromkeys(cpus, (packets or 0) / (len(cpus) or 1))
                label = f"{nic.name} {way}{index}" if len(nics) > 1 else f"{way}{index}"
                yield Row(key, label, "" if cpus else "off", cells, cpus, None, packets, (), nic=nic.name)


def _marked(row: Row, topology: Topology, staged: Values, drifted: Collection[str]) -> Row:
    if row.key in staged:
        row = replace(row, staged=topology.named(staged[row.key]))
    return replace(row, warnings=(DRIFTED, *row.warnings)) if row.key in drifted else row


def _shared_out(
    packets: float | None, interrupts: dict[int, float] | None, home: int | None
) -> dict[int, float] | None:
    """Packets follow the interrupts. A saturated queue is polled and has none, but stays on its CPU."""
    if packets is None:
        return None
    if interrupts and (total := sum(interrupts.values())):
        return {cpu: packets * rate / total for cpu, rate in interrupts.items()}
    return {home: packets} if home is not None else None if packets else {}


def _places(host: Host, nics: Sequence[Nic], polled_on: dict[str, int]) -> _Places:
    queues = (queue for nic in nics for queue in nic.queues) if host.poll_threads else ()
    threads = tuple(_thread_lists(host, queue, polled_on) for queue in queues)
    return _places_for(host.topology, tuple(nics), _pins(host, *nics), threads)


@while_same
def _pins(host: Host, *nics: Nic) -> tuple[_Lists, ...]:
    settings = (host.settings.get(queue.cpus_key) for nic in nics for queue in nic.queues)
    return tuple((setting.value, setting.effective) if setting else (None, None) for setting in settings)


def _thread_lists(host: Host, queue: Queue, polled_on: dict[str, int]) -> _Lists:
    key = host.placing_key(queue.cpus_key)
    return (None, None) if key == queue.cpus_key else (host.value(key), str(polled_on.get(queue.id, "")))


@lru_cache(maxsize=4)
def _places_for(
    topology: Topology, nics: tuple[Nic, ...], lists: tuple[_Lists, ...], threads: tuple[_Lists, ...]
) -> _Places:
    cpus, named = {cpu.id: cpu for cpu in topology.cpus}, cache(topology.named)

    def only(text: str | None) -> Cpu | None:
        return cpus.get(min(ids)) if len(ids := named(text or "")) == 1 else None

    queues = [queue for nic in nics for queue in nic.queues]
    places = [only(value) or only(effective) for value, effective in lists]
    for row, (value, last) in enumerate(threads):  # the work is where the queue's thread runs
        places[row] = only(value) or only(last) or places[row]
    return _Places(
        ids=[queue.id for queue in queues],
        keys=[queue.cpus_key for queue in queues],
        nics=[queue.nic for queue in queues],
        labels=[f"{queue.nic} {queue.name}" if len(nics) > 1 else queue.name for queue in queues],
        tags=["" if queue.irq is None else str(queue.irq) for queue in queues],
        rx_rings=[f"{queue.nic}/rx{queue.index}" if queue.receives else "" for queue in queues],
        tx_rings=[f"{queue.nic}/tx{queue.index}" if queue.transmits else "" for queue in queues],
        allowed=[named(value or "") for value, _ in lists],
        cpus=[cpu.id if cpu else None for cpu in places],
    )


def _notes(host: Host, frame: Frame, nics: Sequence[Nic], queues: _Places) -> _Notes:
    """Only a busy queue gets a note on its place, and only while a better place exists."""
    times = frame.cpus.items() if host.packet_time == SOFTIRQ else ()
    loads = {cpu: load for cpu, time in times if (load := of_given(time.softirq, time.steal)) >= WORKING}
    full = {cpu for cpu, load in loads.items() if load >= SATURATED}
    busy = Workload(host, frame, nics, queues.landing, loads, full).busy
    cpus = [cpu if queue in busy else None for queue, cpu in zip(queues.ids, queues.cpus, strict=True)]
    return _notes_for(host.topology, tuple(nics), tuple(cpus))


@lru_cache(maxsize=4)
def _notes_for(topology: Topology, nics: tuple[Nic, ...], cpus: tuple[int | None, ...]) -> _Notes:
    """`cpus` are those of the busy queues. All weigh the same here, so that the notes hold still."""
    together: dict[tuple[str, int, int | None, int], list[Queue]] = defaultdict(list)
    queues = [(nic, queue) for nic in nics for queue in nic.queues]
    for (nic, queue), cpu in zip(queues, cpus, strict=True):
        if cpu is not None:
            together[nic.name, queue.index, nic.node, cpu].append(queue)
    groups = [QueueGroup(tuple(ring), node, cpu, True) for (*_, node, cpu), ring in together.items()]
    faults = Layout(topology, groups).faults()
    notes = {queue.id: _warnings(found) for group, found in faults.items() for queue in group.queues}
    return tuple(notes.get(queue.id, ()) for _, queue in queues)


def _warnings(faults: set[Fault]) -> tuple[str, ...]:
    crowding = "shared CPU" if Fault.PILED in faults else SHARED_CORE
    remote = ("remote",) if Fault.REMOTE in faults else ()
    return (*remote, crowding) if faults & {Fault.PILED, Fault.SIBLINGS} else remote
