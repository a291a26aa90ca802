"""From two readings of the counters to a frame."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress
from operator import sub
from typing import TypeVar

from .apportion import apportioned
from .counters import Counters, Counts, CpuCounters, Patched, Traffic
from .frame import CpuLoad, Flow, Frame, NicRates

Key = TypeVar("Key")

_WRAP = 2**32
_PLAUSIBLE_PER_SECOND = 20_000_000  # no CPU takes more interrupts; a larger step is a reset
_LARGEST_PACKET = 65_536
_ROUNDER = 2.0**52  # a float this large has no fraction: adding it rounds, faster than a call


def frame_between(old: Counters, new: Counters) -> Frame | None:
    """None if the readings cannot be compared: the host rebooted, or no time passed."""
    seconds = new.at - old.at
    if round(seconds, 3) <= 0 or old.boot_id != new.boot_id:
        return None
    same_cpus = old.columns == new.columns
    frame = Frame(
        at=new.at,
        seconds=round(seconds, 3),
        interrupts=_rows(old.queues, new.queues, new.columns, seconds) if same_cpus else {},
        other_interrupts=_folded(old, new, seconds) if same_cpus and new.others else None,
        packets=_ring_rates(old, new, seconds),
        nics=dict(_nic_rates(old, new, seconds)),
        cpus={
            cpu: load
            for cpu, counters in new.cpus.items()
            if cpu in old.cpus and (load := _cpu_load(old.cpus[cpu], counters, seconds))
        },
        counters={
            nic: _rates(old.drivers[nic].named, driver.named, seconds)
            for nic, driver in new.drivers.items()
            if nic in old.drivers
        },
        retransmits=_wrapping_rate(old.retransmits, new.retransmits, seconds),
    )
    return apportioned(frame, old.tallies, new.tallies) if new.tallies and same_cpus else frame


def _rate(step: int, seconds: float) -> float:
    """To two decimals, at a fifth of the cost of `round(rate, 2)`."""
    return round(100 * step / seconds) / 100


def _wrapping_step(old: int, new: int, most: float) -> int | None:
    """For 32-bit counters, where a step back is a wrap, or a reset if a wrap would exceed `most`."""
    if new >= old:
        return new - old
    step = new + _WRAP - old
    # Over a long gap any step would be plausible, so half the range is the limit.
    return step if old < _WRAP and step <= min(most, _WRAP / 2) else None


def _wrapping_rate(old: int | None, new: int | None, seconds: float) -> float | None:
    if old is None or new is None:
        return None
    step = _wrapping_step(old, new, _PLAUSIBLE_PER_SECOND * seconds)
    return None if step is None else _rate(step, seconds)


def _rows(
    old: dict[str, Counts], new: dict[str, Counts], cpus: tuple[int, ...], seconds: float
) -> dict[str, dict[int, float]]:
    """A row that was reset, or that is new, is left out."""
    rows: dict[str, dict[int, float]] = {}
    for name, now in new.items():
        then = old.get(name)
        if then is now:
            rows[name] = {}
        elif type(then) is type(now) is Patched and then.base is now.base and then.count < now.count:
            rows[name] = {
                cpus[now.column]: (100 * (now.count - then.count) / seconds + _ROUNDER - _ROUNDER) / 100
            }
        elif then == now:
            rows[name] = {}
        elif then is not None and (row := _row(then, now, cpus, seconds)) is not None:
            rows[name] = row
    return rows


def _row(old: Counts, new: Counts, cpus: tuple[int, ...], seconds: float) -> dict[int, float] | None:
    row = {}
    for cpu, before, after in zip(cpus, old, new, strict=False):
        if before < after:
            row[cpu] = _rate(after - before, seconds)
        elif before > after:
            if (rate := _wrapping_rate(before, after, seconds)) is None:
                return None
            row[cpu] = rate
    return row


def _folded(old: Counters, new: Counters, seconds: float) -> dict[int, float]:
    total: dict[int, float] = defaultdict(float)
    moved = {name: counts for name, counts in new.others.items() if counts is not old.others.get(name)}
    for row in _rows(old.others, moved, new.columns, seconds).values():
        for cpu, rate in row.items():
            total[cpu] += rate
    return {cpu: round(rate, 2) for cpu, rate in total.items()}


def _ring_rates(old: Counters, new: Counters, seconds: float) -> dict[str, float]:
    rates: dict[str, float] = {}
    for nic, driver in new.drivers.items():
        if before := old.drivers.get(nic):
            ways = ("rx", before.rx_packets, driver.rx_packets), ("tx", before.tx_packets, driver.tx_packets)
            for way, then, now in ways:
                rings = _rates(then, now, seconds)
                rates.update(zip(_ring_ids(nic, way, tuple(rings)), rings.values(), strict=True))
    return rates


@lru_cache(maxsize=256)
def _ring_ids(nic: str, way: str, rings: tuple[int, ...]) -> list[str]:
    return [f"{nic}/{way}{ring}" for ring in rings]


def _rates(old: dict[Key, int], new: dict[Key, int], seconds: float) -> dict[Key, float]:
    """A driver's counters are of no known width, so one that went back has no rate."""
    if list(old) != list(new):
        new = {key: count for key, count in new.items() if key in old}
        old = {key: old[key] for key in new}
    steps, scale = list(map(sub, new.values(), old.values())), 100 / seconds
    rates = zip(new, [(step * scale + _ROUNDER - _ROUNDER) / 100 for step in steps], strict=True)
    return dict(rates if min(steps, default=0) >= 0 else compress(rates, (step >= 0 for step in steps)))


def _nic_rates(old: Counters, new: Counters, seconds: float) -> Iterator[tuple[str, NicRates]]:
    for name, nic in new.nics.items():
        if before := old.nics.get(name):
            rx, tx = _flow(before.rx, nic.rx, seconds), _flow(before.tx, nic.tx, seconds)
            if rx and tx:
                yield name, NicRates(rx, tx)


def _flow(old: Traffic, new: Traffic, seconds: float) -> Flow | None:
    """On a 32-bit kernel the bytes can wrap every few seconds. A reset takes the packets back too."""
    packets = _wrapping_step(old.packets, new.packets, _PLAUSIBLE_PER_SECOND * seconds)
    octets = _wrapping_step(old.bytes, new.bytes, _LARGEST_PACKET * (packets or 0))
    drops = _wrapping_step(old.drops, new.drops, _PLAUSIBLE_PER_SECOND * seconds)
    if packets is None or octets is None or drops is None:
        return None
    return Flow(_rate(packets, seconds), _rate(octets, seconds), _rate(drops, seconds))


def _cpu_load(old: CpuCounters, new: CpuCounters, seconds: float) -> CpuLoad | None:
    ticks = new.total - old.total
    if ticks <= 0:
        return None

    return CpuLoad(
        busy=_percent(new.busy - old.busy, ticks),
        softirq=_percent(new.softirq - old.softirq, ticks),
        backlog_drops=_wrapping_rate(old.backlog_drops, new.backlog_drops, seconds),
        squeezes=_wrapping_rate(old.squeezes, new.squeezes, seconds),
    )


def _percent(part: int, whole: int) -> float:
    return 0.0 if part <= 0 else 100.0 if part >= whole else round(1000 * part / whole) / 10
