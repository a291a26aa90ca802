"""From two readings of the counters to a frame."""

from collections import Counter
from collections.abc import Iterator

from .apportion import apportioned
from .counters import Counters, CpuCounters, Traffic
from .frame import CpuLoad, Flow, Frame, NicRates

_WRAP = 2**32
_PLAUSIBLE_PER_SECOND = 20_000_000  # no CPU takes more interrupts; a larger step is a reset


def frame_between(old: Counters, new: Counters) -> Frame | None:
    """None if the readings cannot be compared: the host rebooted, or no time passed."""
    seconds = new.at - old.at
    if round(seconds, 3) <= 0 or old.boot_id != new.boot_id:
        return None
    same_cpus = old.columns == new.columns
    frame = Frame(
        at=new.at,
        seconds=round(seconds, 3),
        interrupts=dict(_rows(old.queues, new.queues, new.columns, seconds)) if same_cpus else {},
        other_interrupts=_folded(old, new, seconds) if same_cpus and new.others else None,
        packets=dict(_ring_rates(old, new, seconds)),
        nics=dict(_nic_rates(old, new, seconds)),
        cpus={
            cpu: load
            for cpu, counters in new.cpus.items()
            if cpu in old.cpus and (load := _cpu_load(old.cpus[cpu], counters, seconds))
        },
        counters={
            nic: _named_rates(old.drivers[nic].named, driver.named, seconds)
            for nic, driver in new.drivers.items()
            if nic in old.drivers
        },
        retransmits=_wrapping_rate(old.retransmits, new.retransmits, seconds),
    )
    return apportioned(frame, old.tallies, new.tallies) if new.tallies and same_cpus else frame


def _wrapping_rate(old: int | None, new: int | None, seconds: float) -> float | None:
    """For the kernel's 32-bit per-CPU counters, where a step back is a wrap or a reset."""
    if old is None or new is None:
        return None
    if new >= old:
        return round((new - old) / seconds, 2)
    step = new + _WRAP - old
    # Over a long gap any step would be plausible, so half the range is the limit.
    wrapped = old < _WRAP and step <= min(_PLAUSIBLE_PER_SECOND * seconds, _WRAP / 2)
    return round(step / seconds, 2) if wrapped else None


def _rows(
    old: dict[str, tuple[int, ...]], new: dict[str, tuple[int, ...]], cpus: tuple[int, ...], seconds: float
) -> Iterator[tuple[str, dict[int, float]]]:
    for name, counts in new.items():
        before = old.get(name)
        if before == counts:
            yield name, {}
        elif before is not None and (row := _row(before, counts, cpus, seconds)) is not None:
            yield name, row


def _row(
    old: tuple[int, ...], new: tuple[int, ...], cpus: tuple[int, ...], seconds: float
) -> dict[int, float] | None:
    row = {}
    for cpu, before, after in zip(cpus, old, new, strict=False):
        if before != after:
            if (rate := _wrapping_rate(before, after, seconds)) is None:
                return None
            row[cpu] = rate
    return row


def _folded(old: Counters, new: Counters, seconds: float) -> dict[int, float]:
    total: Counter[int] = Counter()
    for _, row in _rows(old.others, new.others, new.columns, seconds):
        total.update(row)
    return {cpu: round(rate, 2) for cpu, rate in total.items()}


def _ring_rates(old: Counters, new: Counters, seconds: float) -> Iterator[tuple[str, float]]:
    for nic, driver in new.drivers.items():
        if before := old.drivers.get(nic):
            ways = ("rx", before.rx_packets, driver.rx_packets), ("tx", before.tx_packets, driver.tx_packets)
            for way, then, now in ways:
                for ring, count in now.items():
                    if ring in then and count >= then[ring]:
                        yield f"{nic}/{way}{ring}", round((count - then[ring]) / seconds, 2)


def _named_rates(old: dict[str, int], new: dict[str, int], seconds: float) -> dict[str, float]:
    steps = ((name, count - old[name]) for name, count in new.items() if name in old)
    return {name: round(step / seconds, 2) for name, step in steps if step >= 0}


def _nic_rates(old: Counters, new: Counters, seconds: float) -> Iterator[tuple[str, NicRates]]:
    for name, nic in new.nics.items():
        if before := old.nics.get(name):
            rx, tx = _flow(before.rx, nic.rx, seconds), _flow(before.tx, nic.tx, seconds)
            if rx and tx:
                yield name, NicRates(rx, tx)


def _flow(old: Traffic, new: Traffic, seconds: float) -> Flow | None:
    steps = (new.packets - old.packets, new.bytes - old.bytes, new.drops - old.drops)
    return Flow(*(round(step / seconds, 2) for step in steps)) if min(steps) >= 0 else None


def _cpu_load(old: CpuCounters, new: CpuCounters, seconds: float) -> CpuLoad | None:
    ticks = new.total - old.total
    if ticks <= 0:
        return None

    def percent(step: int) -> float:
        return round(min(100.0, max(0.0, 100 * step / ticks)), 1)

    return CpuLoad(
        busy=percent(new.busy - old.busy),
        softirq=percent(new.softirq - old.softirq),
        backlog_drops=_wrapping_rate(old.backlog_drops, new.backlog_drops, seconds),
        squeezes=_wrapping_rate(old.squeezes, new.squeezes, seconds),
    )
