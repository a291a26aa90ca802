"""A frame is everything that happened on a host in one interval, as rates per second.

A missing entry or None is unknown. Only in the by-CPU interrupt rates does a missing CPU mean zero.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct, structs

Key = TypeVar("Key")
Item = TypeVar("Item")
Rates = TypeVar("Rates", "Flow", "CpuLoad")
Weighted = Sequence[tuple[Item, float]]  # each with the seconds that it covers


class Flow(Struct, frozen=True):
    packets: float
    bytes: float
    drops: float


class NicRates(Struct, frozen=True):
    rx: Flow
    tx: Flow


class CpuLoad(Struct, frozen=True):
    busy: float  # percent
    softirq: float
    backlog_drops: float | None = None
    squeezes: float | None = None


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
    retransmits: float | None = None
    since_boot: bool = False  # a capture's: every "rate" is a total

    def traffic(self, ports: Iterable[str]) -> NicRates | None:
        """The sum over ports; unknown if any of them is."""
        names = list(ports)
        rates = [self.nics[name] for name in names if name in self.nics]
        if not rates or len(rates) < len(names):
            return None
        return NicRates(_sum([rate.rx for rate in rates]), _sum([rate.tx for rate in rates]))


def _sum(flows: list[Flow]) -> Flow:
    return Flow(*map(sum, zip(*map(structs.astuple, flows), strict=True)))


def mean_frame(frames: Sequence[Frame]) -> Frame:
    """One frame for the whole span. Each rate is weighted by the time for which it was known."""

    def over(part: Callable[[Frame], Item]) -> Weighted[Item]:
        return [(part(frame), frame.seconds) for frame in frames]

    others = [(rates, seconds) for rates, seconds in over(lambda f: f.other_interrupts) if rates is not None]
    resent = [(rate, seconds) for rate, seconds in over(lambda f: f.retransmits) if rate is not None]
    return Frame(
        at=frames[-1].at,
        seconds=sum(frame.seconds for frame in frames),
        interrupts=_by_key(over(lambda f: f.interrupts), _mean_sparse),
        other_interrupts=_mean_sparse(others) if others else None,
        packets=_by_key(over(lambda f: f.packets), _mean),
        nics=_by_key(over(lambda f: f.nics), _mean_nic),
        cpus=_by_key(over(lambda f: f.cpus), _mean_fields),
        counters=_by_key(over(lambda f: f.counters), lambda named: _by_key(named, _mean)),
        estimated=tuple(dict.fromkeys(queue for frame in frames for queue in frame.estimated)),
        retransmits=_mean(resent) if resent else None,
        since_boot=frames[-1].since_boot,
    )


def _by_key(tables: Weighted[Mapping[Key, Item]], mean: Callable[[Weighted[Item]], Item]) -> dict[Key, Item]:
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


def _mean_nic(rates: Weighted[NicRates]) -> NicRates:
    rx = _mean_fields([(rate.rx, seconds) for rate, seconds in rates])
    return NicRates(rx, _mean_fields([(rate.tx, seconds) for rate, seconds in rates]))


def _mean_fields(items: Weighted[Rates]) -> Rates:
    named = [({k: v for k, v in structs.asdict(item).items() if v is not None}, s) for item, s in items]
    return type(items[0][0])(**_by_key(named, _mean))
