"""A frame is everything that happened on a host in one interval, as rates per second.

A missing entry or None is unknown. Only in the by-CPU interrupt rates does a missing CPU mean zero.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.path.owners import Owner

from .keys import BACKLOG, RING, Rates, cpu_subject

Key = TypeVar("Key")
Item = TypeVar("Item")
Mean = TypeVar("Mean")
Weighted = Sequence[tuple[Item, float]]  # each with the seconds that it covers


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
    interrupts: dict[str, dict[int, float]]  # by queue id, then CPU
    other_interrupts: dict[int, float] | None
    packets: dict[str, float]  # by ring: `eth2/rx0`, `eth2/tx0`
    nics: dict[str, NicRates]
    cpus: dict[int, CpuLoad]
    counters: dict[str, dict[str, float]] = {}  # the driver's own, by NIC, then name
    estimated: tuple[str, ...] = ()  # queues whose total was counted, but not its division among CPUs
    events: Rates = {}  # of the platform's table, by key and then subject
    levels: Rates = {}  # the same for what is no rate, as it stood at the end
    owners: tuple[Owner, ...] = ()  # of the drops among `events`
    unread: tuple[str, ...] = ()  # what `events` leave out, as noun phrases
    since_boot: bool = False  # a capture's: every "rate" is a total
    ring_losses_counted: bool = False  # 0.1.0 saved frames without `with_unlisted`
    polled_on: dict[str, int] = {}  # by queue id, the last CPU of a thread that did its work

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


def mean_frame(frames: Sequence[Frame]) -> Frame:
    """Each rate is weighted by the time for which it was known."""

    def over(part: Callable[[Frame], Item]) -> Weighted[Item]:
        return [(part(frame), frame.seconds) for frame in frames]

    others = [(rates, seconds) for rates, seconds in over(lambda f: f.other_interrupts) if rates is not None]
    return replace(
        frames[-1],
        seconds=sum(frame.seconds for frame in frames),
        interrupts=_by_key(over(lambda f: f.interrupts), _mean_sparse),
        other_interrupts=_mean_sparse(others) if others else None,
        packets=_mean_each(over(lambda f: f.packets)),
        nics=_by_key(over(lambda f: f.nics), _mean_nic),
        cpus=_by_key(over(lambda f: f.cpus), _mean_load),
        counters=_by_key(over(lambda f: f.counters), _mean_each),
        estimated=tuple(dict.fromkeys(queue for frame in frames for queue in frame.estimated)),
        events=_by_key(over(lambda f: f.events), _mean_each),
        levels=_by_key(over(lambda f: f.levels), _mean_each),
        owners=_latest([owner for frame in reversed(frames) for owner in frame.owners]),
    )


def _latest(newest_first: Sequence[Owner]) -> tuple[Owner, ...]:
    owners: dict[object, Owner] = {}
    for owner in newest_first:
        owners.setdefault(owner.identity, owner)
    return tuple(owners.values())


def _by_key(tables: Weighted[Mapping[Key, Item]], mean: Callable[[Weighted[Item]], Mean]) -> dict[Key, Mean]:
    grouped: dict[Key, list[tuple[Item, float]]] = defaultdict(list)
    for table, seconds in tables:
        for key, item in table.items():
            grouped[key].append((item, seconds))
    return {key: mean(items) for key, items in grouped.items()}


def _mean(rates: Weighted[float]) -> float:
    return sum(rate * seconds for rate, seconds in rates) / sum(seconds for _, seconds in rates)


def _mean_sparse(rows: Weighted[dict[int, float]]) -> dict[int, float]:
    cpus = sorted({cpu for row, _ in rows for cpu in row})
    return {cpu: _mean([(row.get(cpu, 0.0), seconds) for row, seconds in rows]) for cpu in cpus}


def _mean_each(tables: Weighted[Mapping[str, float]]) -> dict[str, float]:
    return _by_key(tables, _mean)


def _mean_nic(rates: Weighted[NicRates]) -> NicRates:
    rx = _mean_flow([(rate.rx, seconds) for rate, seconds in rates])
    tx = _mean_flow([(rate.tx, seconds) for rate, seconds in rates])
    return replace(rates[-1][0], rx=rx, tx=tx)


def _mean_flow(flows: Weighted[Flow]) -> Flow:
    whole = [(flow, seconds) for flow, seconds in flows if not flow.partial]
    return Flow(
        _mean([(flow.packets, seconds) for flow, seconds in flows]),
        _mean([(flow.bytes, seconds) for flow, seconds in flows]),
        _mean([(flow.drops, seconds) for flow, seconds in whole or flows]),
        partial=not whole,
    )


def _mean_load(loads: Weighted[CpuLoad]) -> CpuLoad:
    stolen = [(load.steal, seconds) for load, seconds in loads if load.steal is not None]
    return CpuLoad(
        _mean([(load.busy, seconds) for load, seconds in loads]),
        _mean([(load.softirq, seconds) for load, seconds in loads]),
        _mean(stolen) if stolen else None,
        any(load.estimated for load, _ in loads),
    )
