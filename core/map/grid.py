"""The heatmap as a value: one row for each queue, one cell for each CPU."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from itertools import chain, filterfalse

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.frame import Frame, NicRates, of_given
from nictune.core.counters.interrupts import flat
from nictune.core.display.text import listed
from nictune.core.findings.observation import SATURATED, SOFTIRQ, WORKING
from nictune.core.findings.workload import Workload
from nictune.core.host.host import Host, Nic, Queue
from nictune.core.host.keys import ring_id
from nictune.core.host.settings import Values
from nictune.core.host.topology import Cpu, Topology
from nictune.core.placement.faults import Fault, QueueGroup
from nictune.core.placement.layout import Layout
from nictune.core.placement.stuck import Stuck
from nictune.core.remembering import while_same

from .rows import DRIFTED, FULL, GRAVE, SHARED_CORE, STUCK, QueueCells, Row, Rows

_MOST_GHOSTS = 4  # in one row
_NO_FRAME = Frame(0, 0, {}, None, {}, {}, {})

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


class Grid(Struct, frozen=True):
    topology: Topology
    layer: Layer
    unit: str
    rows: Rows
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


class _Places(Struct, frozen=True, eq=False, dict=True):
    """Each list has an item for each queue. They change far less often than its rates."""

    ids: list[str]
    keys: list[str]
    nics: list[str]
    labels: list[str]
    tags: list[str]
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
        rows = _queue_rows(queues, _workload(host, frame or _NO_FRAME, nics, queues), metric, full)
    else:
        rows, metric = Rows.of(_ring_rows(host, frame, nics, layer)), Metric.PACKETS
    if staged or drifted:
        rows = _marked(rows, host.topology, staged or {}, drifted)
    nodes = {nic.node for nic in nics if nic.node is not None}
    since_boot = bool(frame and frame.since_boot)
    return Grid(
        host.topology,
        layer,
        metric.replace("/s", "s") if since_boot else metric,
        rows,
        _others(frame, queues.shown),
        softirq={cpu: load.softirq for cpu, load in loads.items()},
        busy={cpu: load.busy for cpu, load in loads.items()},
        homes={node: listed([nic.name for nic in nics if nic.node == node], 3) for node in nodes},
        why_empty="" if rows else _why_empty(nics, layer),
        packet_time=host.packet_time,
        traffic=frame.nics if frame else {},
        nics=_counted(rows.nic),
        at=frame.at if frame else None,
        since_boot=since_boot,
        steal={cpu: load.steal for cpu, load in loads.items() if load.steal is not None},
        estimated=any(load.estimated for load in loads.values()),
        full=full,
        nodes={nic.name: nic.node for nic in nics if nic.node is not None and len(nodes) > 1},
    )


@while_same
def _counted(nics: Sequence[str]) -> dict[str, int]:
    return Counter(nics)


def with_stuck(grid: Grid, stuck: Mapping[str, Stuck]) -> Grid:
    """Where such a queue is pinned says nothing of it, so its other notes give way. `stuck` is by key."""
    if not stuck:
        return grid
    rows = grid.rows
    warnings = [(STUCK,) if key in stuck else its for key, its in zip(rows.key, rows.warnings, strict=True)]
    return replace(grid, rows=replace(rows, warnings=warnings, stuck=list(map(stuck.get, rows.key))))


def with_warnings(grid: Grid, is_kept: Callable[[str], bool]) -> Grid:
    warnings = [tuple(filter(is_kept, its)) for its in grid.rows.warnings]
    return replace(grid, rows=replace(grid.rows, warnings=warnings))


def without_diagnoses(grid: Grid) -> Grid:
    """What the host does is still noted, but not what is wrong with a queue's place."""
    return with_warnings(grid, GRAVE.__contains__)


def with_ghosts(grid: Grid, left: Mapping[str, frozenset[int]]) -> Grid:
    """`left` is by key. A queue that was let loose on many CPUs had no place to leave."""
    ghosts = {key: cpus for key, cpus in left.items() if len(cpus) <= _MOST_GHOSTS}
    if not ghosts:
        return grid
    places = [ghosts.get(key, frozenset()) for key in grid.rows.key]
    return replace(grid, rows=replace(grid.rows, left=places))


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
    total, rows = dict(frame.other_interrupts), flat(frame.interrupts)
    for cpu, rate in rows.summed(_not_among(rows.names, shown)).items():
        total[cpu] = total.get(cpu, 0.0) + rate
    return total


@while_same
def _not_among(queues: list[str], shown: frozenset[str]) -> list[str]:
    return sorted(filterfalse(shown.__contains__, queues))


def _queue_rows(queues: _Places, workload: Workload, metric: Metric, full: frozenset[int]) -> Rows:
    frame, notes, count = workload.counts, _notes(queues, workload), len(queues.ids)
    packets = list(chain.from_iterable(workload.packets.values()))
    cells: Sequence[dict[int, float] | None] = QueueCells(frame.interrupts, queues.ids)
    if metric is Metric.PACKETS:
        cells = list(map(_shared_out, packets, cells, queues.cpus))
    if full:  # a saturated CPU polls its queues, so they look cold just when they are in trouble
        notes = [(FULL, *its) if cpu in full else its for cpu, its in zip(queues.cpus, notes, strict=True)]
    guessed, none = frozenset(frame.estimated), [None] * count
    return Rows(
        key=queues.keys,
        label=queues.labels,
        tag=queues.tags,
        cells=cells,
        allowed=queues.allowed,
        staged=none,
        packets=packets,
        warnings=notes,
        estimated=[queue in guessed for queue in queues.ids] if guessed else [False] * count,
        nic=queues.nics,
        members=none,
        stuck=none,
        cpu=queues.cpus,
        left=[frozenset()] * count,
    )


def _ring_rows(host: Host, frame: Frame | None, nics: Sequence[Nic], layer: Layer) -> Iterator[Row]:
    for nic in nics:
        way, count = ("rx", nic.rx_rings) if layer is Layer.RPS else ("tx", nic.tx_rings)
        for index in range(count):
            ring = ring_id(nic.name, way, index)
            if (key := f"{ring}/{layer}") in host.settings:
                packets, cpus = frame.packets.get(ring) if frame else None, host.cpus(key)
                unknown = packets is None and cpus
                cells = None if unknown else dict.fromkeys(cpus, (packets or 0) / (len(cpus) or 1))
                label = f"{nic.name} {way}{index}" if len(nics) > 1 else f"{way}{index}"
                yield Row(key, label, "" if cpus else "off", cells, cpus, None, packets, (), nic=nic.name)


def _marked(rows: Rows, topology: Topology, staged: Values, drifted: Collection[str]) -> Rows:
    pairs = zip(rows.key, rows.warnings, strict=True)
    return replace(
        rows,
        staged=[topology.named(staged[key]) if key in staged else None for key in rows.key],
        warnings=[(DRIFTED, *its) if key in drifted else its for key, its in pairs],
    )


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
        allowed=[named(value or "") for value, _ in lists],
        cpus=[cpu.id if cpu else None for cpu in places],
    )


def _workload(host: Host, frame: Frame, nics: Sequence[Nic], queues: _Places) -> Workload:
    times = frame.cpus.items() if host.packet_time == SOFTIRQ else ()
    loads = {cpu: load for cpu, time in times if (load := of_given(time.softirq, time.steal)) >= WORKING}
    full = {cpu for cpu, load in loads.items() if load >= SATURATED}
    return Workload(host, frame, nics, queues.landing, loads, full)


def _notes(queues: _Places, workload: Workload) -> _Notes:
    """Only a busy queue gets a note on its place, and only while a better place exists."""
    return _notes_for(workload.host.topology, tuple(workload.nics), queues, workload.idle)


@lru_cache(maxsize=4)
def _notes_for(topology: Topology, nics: tuple[Nic, ...], places: _Places, idle: frozenset[str]) -> _Notes:
    """All busy queues weigh the same here, so that the notes hold still."""
    together: dict[tuple[str, int, int | None, int], list[Queue]] = defaultdict(list)
    queues = [(nic, queue) for nic in nics for queue in nic.queues]
    for (nic, queue), cpu in zip(queues, places.cpus, strict=True):
        if cpu is not None and queue.id not in idle:
            together[nic.name, queue.index, nic.node, cpu].append(queue)
    groups = [QueueGroup(tuple(ring), node, cpu, True) for (*_, node, cpu), ring in together.items()]
    faults = Layout(topology, groups).faults()
    notes = {queue.id: _warnings(found) for group, found in faults.items() for queue in group.queues}
    return [notes.get(queue.id, ()) for _, queue in queues]


def _warnings(faults: set[Fault]) -> tuple[str, ...]:
    crowding = "shared CPU" if Fault.PILED in faults else SHARED_CORE
    remote = ("remote",) if Fault.REMOTE in faults else ()
    return (*remote, crowding) if faults & {Fault.PILED, Fault.SIBLINGS} else remote
