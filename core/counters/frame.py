"""A frame is everything that happened on a host in one interval, as rates per second.

A missing entry or None is unknown. Only in the by-CPU interrupt rates does a missing CPU mean zero.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.path.owners import Owner

from .columns import Steps
from .interrupts import ByCpu, flat
from .keys import BACKLOG, RING, Rates, cpu_subject

Key = TypeVar("Key")

TABLES = ("counters", "events", "levels")  # a frame's fields that hold a table of rates under each key


class Flow(Struct, frozen=True, omit_defaults=True):
    packets: float
    bytes: float
    drops: float
    partial: bool = False  # a counter of loss was not read, so the loss is unknown, and at least `drops`


class NicRates(Struct, frozen=True, omit_defaults=True):
    rx: Flow
    tx: Flow
    counted_by: str = ""  # another port, which counts these packets too, but not these drops
    refresh: float = 0  # the seconds by which its counts can be late
    repeated: bool = False  # they did not move in this frame, which has the rates that were last known

    @property
    def drops(self) -> float:
        return self.rx.drops + self.tx.drops


def with_unlisted(rates: NicRates, drops: float | None) -> NicRates:
    """A port whose own drops leave out some of its ring's loss gains that, if it is known."""
    rx = replace(rates.rx, partial=True) if drops is None else replace(rates.rx, drops=rates.rx.drops + drops)
    return replace(rates, rx=rx)


class CpuLoad(Struct, frozen=True, omit_defaults=True):
    busy: float  # percent of the time that passed
    softirq: float
    steal: float | None = None  # None on a host that has never counted any
    estimated: bool = False  # `softirq` includes time that the kernel did not count


def of_given(percent: float, steal: float | None) -> float:
    """A share of elapsed time becomes one of the time that was not stolen. 100 is saturated."""
    return min(100.0, 100 * percent / max(1.0, 100 - steal)) if steal else percent


class Frame(Struct, frozen=True, omit_defaults=True):
    at: float  # the end of the interval, in seconds on the host's clock
    seconds: float
    interrupts: Mapping[str, dict[int, float]]  # by queue id, then CPU
    other_interrupts: dict[int, float] | None
    packets: Mapping[str, float]  # by ring: `eth2/rx0`, `eth2/tx0`
    nics: dict[str, NicRates]
    cpus: dict[int, CpuLoad]
    counters: dict[str, Mapping[str, float]] = {}  # the driver's own, by NIC, then name
    estimated: tuple[str, ...] = ()  # queues whose total was counted, but not its division among CPUs
    events: Rates = {}  # of the platform's table, by key and then subject
    levels: Rates = {}  # the same for what is no rate, as it stood at the end
    owners: tuple[Owner, ...] = ()  # of the drops among `events`
    unread: tuple[str, ...] = ()  # what `events` leave out, as noun phrases
    since_boot: bool = False  # a capture's: every "rate" is a total
    ring_losses_counted: bool = False  # 0.1.0 saved frames without `with_unlisted`
    polled_on: dict[str, int] = {}  # by queue id, the last CPU of a thread that did its work
    fleeting: tuple[str, ...] = ()  # container interfaces with `events`, which have none while they are gone

    def by_cpu(self, key: str) -> dict[int, float]:
        rates = self.events.get(key, {})
        return {cpu: rates[subject] for cpu in self.cpus if (subject := cpu_subject(cpu)) in rates}

    def traffic(self, ports: Iterable[str]) -> NicRates | None:
        """The sum is unknown if any port's rates are."""
        names = list(ports)
        rates = [self.nics[name] for name in names if name in self.nics]
        if not rates or len(rates) < len(names):
            return None
        own = [rate for rate in rates if rate.counted_by not in names]
        rx = _sum([rate.rx for rate in own], [rate.rx for rate in rates])
        tx = _sum([rate.tx for rate in own], [rate.tx for rate in rates])
        return NicRates(rx, tx)

    def backlog_drops_beyond(self, ports: Iterable[str]) -> float:
        """Linux books each backlog drop on its interface too, so what the ports count is left out."""
        ring = self.events.get(RING, {})
        booked = (self.nics[name].rx.drops - ring.get(name, 0) for name in ports if name in self.nics)
        return max(0.0, sum(self.by_cpu(BACKLOG).values()) - sum(max(0.0, drops) for drops in booked))


def _sum(carrying: list[Flow], losing: list[Flow]) -> Flow:
    return Flow(
        sum(flow.packets for flow in carrying),
        sum(flow.bytes for flow in carrying),
        sum(flow.drops for flow in losing),
        any(flow.partial for flow in losing),
    )


class ManyFrames(Sequence[Frame]):
    """Reading these is costly, so `mean_frame` does it once. They may grow, but never change."""

    known_mean: tuple[int, Frame] | None = None  # of so many frames


def mean_frame(frames: Iterable[Frame]) -> Frame:
    """Each rate is weighted by the time for which it was known. The frames are read once, and not held."""
    if not isinstance(frames, ManyFrames):
        return _mean_of(frames)
    if frames.known_mean is None or frames.known_mean[0] != len(frames):
        frames.known_mean = len(frames), _mean_of(frames)
    return frames.known_mean[1]


def _mean_of(frames: Iterable[Frame]) -> Frame:
    mean = RunningMean()
    for frame in frames:
        mean.add(frame)
    return mean.frame


class _Sums(Generic[Key]):
    """Most tables keep their keys from frame to frame, and are then summed as plain lists."""

    __slots__ = ("_earlier", "_keys", "_run", "_sums", "seconds")

    def __init__(self) -> None:
        self._earlier: dict[Key, tuple[float, float]] = {}  # each sum, and the seconds that it covers
        self._keys: list[Key] = []
        self._sums: list[float] = []
        self._run = self.seconds = 0.0

    def add(self, rates: Mapping[Key, float], seconds: float) -> None:
        self.add_listed(list(rates), rates.rates if isinstance(rates, Steps) else rates.values(), seconds)

    def add_listed(self, keys: list[Key], rates: Collection[float], seconds: float) -> None:
        self.seconds += seconds
        if keys != self._keys:
            self._settle()
            self._keys, self._sums = keys, [rate * seconds for rate in rates]
        elif any(rates):
            self._sums = [total + rate * seconds for total, rate in zip(self._sums, rates, strict=True)]
        self._run += seconds

    def totals(self) -> dict[Key, float]:
        if not self._earlier:
            return dict(zip(self._keys, self._sums, strict=True))
        self._settle()
        return {key: total for key, (total, _) in self._earlier.items()}

    def _settle(self) -> None:
        for key, total in zip(self._keys, self._sums, strict=True):
            earlier, seconds = self._earlier.get(key, (0.0, 0.0))
            self._earlier[key] = earlier + total, seconds + self._run
        self._keys, self._sums, self._run = [], [], 0.0

    def means(self, fleeting: Container[Key] = ()) -> dict[Key, float]:
        """The `fleeting` count as zero while they are missing."""
        if not self._earlier:
            return {key: total / self._run for key, total in zip(self._keys, self._sums, strict=True)}
        self._settle()
        sums = self._earlier.items()
        return {key: total / (self.seconds if key in fleeting else seconds) for key, (total, seconds) in sums}


class _RowSums:
    """A CPU that is missing from a row counts as zero."""

    def __init__(self) -> None:
        self._cells, self._seconds = _Sums[tuple[str, int]](), _Sums[str]()

    def add(self, rows: Mapping[str, ByCpu], seconds: float) -> None:
        each = flat(rows)
        self._cells.add_listed(each.cells, each.rates, seconds)
        self._seconds.add_listed(each.names, [1.0] * len(each), seconds)

    def means(self) -> dict[str, ByCpu]:
        seconds = self._seconds.totals()
        rows: dict[str, ByCpu] = {name: {} for name in seconds}
        for (name, cpu), total in sorted(self._cells.totals().items()):
            rows[name][cpu] = total / seconds[name]
        return rows


class _FlowSums:
    __slots__ = ("_bytes", "_drops", "_packets", "_seconds", "_whole_drops", "_whole_seconds")

    def __init__(self) -> None:
        self._packets = self._bytes = self._drops = self._seconds = 0.0
        self._whole_drops = self._whole_seconds = 0.0

    def add(self, flow: Flow, seconds: float) -> None:
        self._seconds += seconds
        self._packets += flow.packets * seconds
        self._bytes += flow.bytes * seconds
        self._drops += flow.drops * seconds
        if not flow.partial:
            self._whole_drops += flow.drops * seconds
            self._whole_seconds += seconds

    def mean(self, over: float = 0) -> Flow:
        """With `over`, the rest of so many seconds counts as idle."""
        seconds, whole = over or self._seconds, over or self._whole_seconds
        drops = self._whole_drops / whole if whole else self._drops / seconds
        return Flow(self._packets / seconds, self._bytes / seconds, drops, partial=not whole)


class RunningMean:
    def __init__(self) -> None:
        self._last: Frame | None = None
        self._seconds = 0.0
        self._interrupts, self._others = _RowSums(), _RowSums()
        self._packets = _Sums[str]()
        self._flows = defaultdict[str, tuple[_FlowSums, _FlowSums]](lambda: (_FlowSums(), _FlowSums()))
        self._nics: dict[str, NicRates] = {}  # the last of each
        self._busy, self._softirq, self._steal = _Sums[int](), _Sums[int](), _Sums[int]()
        self._estimated_cpus: set[int] = set()
        self._tables = {name: defaultdict[str, _Sums[str]](_Sums) for name in TABLES}
        self._estimated: dict[str, None] = {}
        self._fleeting: dict[str, None] = {}
        self._owners: dict[object, Owner] = {}  # the newest comes last

    def add(self, frame: Frame) -> None:
        self._last, seconds = frame, frame.seconds
        self._seconds += seconds
        self._interrupts.add(frame.interrupts, seconds)
        if frame.other_interrupts is not None:
            self._others.add({"": frame.other_interrupts}, seconds)
        self._packets.add(frame.packets, seconds)
        self._nics |= frame.nics
        for name, rates in frame.nics.items():
            rx, tx = self._flows[name]
            rx.add(rates.rx, seconds)
            tx.add(rates.tx, seconds)
        self._add_loads(frame.cpus, seconds)
        for name, sums in self._tables.items():
            for key, table in getattr(frame, name).items():
                sums[key].add(table, seconds)
        self._estimated |= dict.fromkeys(frame.estimated)
        self._fleeting |= dict.fromkeys(frame.fleeting)
        for identity, owner in reversed([(owner.identity, owner) for owner in frame.owners]):
            self._owners.pop(identity, None)
            self._owners[identity] = owner

    def _add_loads(self, cpus: Mapping[int, CpuLoad], seconds: float) -> None:
        self._busy.add({cpu: load.busy for cpu, load in cpus.items()}, seconds)
        self._softirq.add({cpu: load.softirq for cpu, load in cpus.items()}, seconds)
        self._steal.add({cpu: load.steal for cpu, load in cpus.items() if load.steal is not None}, seconds)
        self._estimated_cpus.update([cpu for cpu, load in cpus.items() if load.estimated])

    @property
    def frame(self) -> Frame:
        if self._last is None:
            raise IndexError("there is no frame to take the mean of")
        softirq, steal = self._softirq.means(), self._steal.means()
        return replace(
            self._last,
            seconds=self._seconds,
            interrupts=self._interrupts.means(),
            other_interrupts=self._others.means().get(""),
            packets=self._packets.means(),
            nics={name: self._mean_of_nic(name) for name in self._flows},
            cpus={
                cpu: CpuLoad(busy, softirq[cpu], steal.get(cpu), cpu in self._estimated_cpus)
                for cpu, busy in self._busy.means().items()
            },
            estimated=tuple(self._estimated),
            owners=tuple(reversed(self._owners.values())),
            fleeting=tuple(self._fleeting),
            **{
                name: {key: sums.means(self._fleeting) for key, sums in its.items()}
                for name, its in self._tables.items()
            },
        )

    def _mean_of_nic(self, name: str) -> NicRates:
        (rx, tx), over = self._flows[name], self._seconds if name in self._fleeting else 0
        return replace(self._nics[name], rx=rx.mean(over), tx=tx.mean(over))
