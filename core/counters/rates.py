"""From two readings of the counters to a frame."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from statistics import median
from typing import TypeVar

from msgspec.structs import replace

from nictune.core.host.keys import ring_id

from .columns import Steps, as_rates, steps_of
from .frame import CpuLoad, Flow, Frame, NicRates, with_unlisted
from .interrupts import ByCpu, rows_between
from .reading import (
    Counters,
    CpuCounters,
    DriverCounters,
    InterruptTotal,
    ThreadTime,
    Traffic,
)
from .refresh import Refresh, span
from .wrapping import PLAUSIBLE_PER_SECOND, wrapping_step

Value = TypeVar("Value")
Spans = dict[str, tuple[Value, Value, float]]  # by subject: two counts, and the seconds between them

_IDLE = NicRates(Flow(0.0, 0.0, 0.0), Flow(0.0, 0.0, 0.0))
_LARGEST_PACKET = 65_536
_WOKEN_BY_QUEUES, _WOKEN_BY_OTHERS = 100, 2000  # interrupts a second; the timer alone can raise 1,000
_ROUNDING = 3  # ticks: each kind of time is rounded down by itself
_WELL_SHORT = 0.05  # of the time that passed


def frame_between(old: Counters, new: Counters) -> Frame | None:
    """Readings give no frame if the host rebooted, or no time passed."""
    seconds = new.at - old.at
    if round(seconds, 3) <= 0 or old.boot_id != new.boot_id:
        return None
    same_cpus = old.columns == new.columns
    interrupts = rows_between(old.queues, new.queues if same_cpus else {}, new.columns, seconds)
    others = None
    if same_cpus and new.others:
        others = rows_between(old.others, new.others, new.columns, seconds).summed()
    drivers = _spans(old.drivers, new.drivers, old.refreshes.drivers, new.refreshes.drivers, seconds)
    frame = Frame(
        at=new.at,
        seconds=round(seconds, 3),
        interrupts=interrupts,
        other_interrupts=others,
        packets=_ring_rates(drivers, seconds),
        nics=dict(_nic_rates(old, new, seconds)),
        cpus=dict(_cpu_loads(old, new, _interrupted_cpus(interrupts.summed(), others or {}), seconds)),
        counters={nic: steps_of(a.named, b.named, time) for nic, (a, b, time) in drivers.items()},
        ring_losses_counted=True,
        events=dict(_event_rates(old, new, seconds)),
        levels=new.levels,
        owners=new.owners,
        unread=new.unread,
        polled_on={now.queue: now.cpu for _, now in _threads_that_ran(old, new) if now.queue},
    )
    return _apportioned(frame, old.totals, new.totals) if new.totals and same_cpus else frame


def _rate(step: float, seconds: float) -> float:
    """This keeps two decimals, at a fifth of the cost of `round(rate, 2)`."""
    return round(100 * step / seconds) / 100


def steps_between(old: Mapping[str, int], new: Mapping[str, int], seconds: float = 1) -> dict[str, int]:
    """A count that is new, or that was reset, is left out."""
    steps = {name: count - old[name] for name, count in new.items() if name in old}
    if min(steps.values(), default=0) >= 0:
        return steps
    wrapped = ((name, wrapping_step(old[name], new[name], PLAUSIBLE_PER_SECOND * seconds)) for name in steps)
    return {name: step for name, step in wrapped if step is not None}


def _wrapping_rate(old: int, new: int, seconds: float) -> float | None:
    step = wrapping_step(old, new, PLAUSIBLE_PER_SECOND * seconds)
    return None if step is None else _rate(step, seconds)


def _spans(
    old: Mapping[str, Value],
    new: Mapping[str, Value],
    old_refreshes: Mapping[str, Refresh[Value]],
    new_refreshes: Mapping[str, Refresh[Value]],
    seconds: float,
) -> Spans[Value]:
    """A subject is left out if one reading lacks it, or if no refresh of its counts has been seen yet."""
    spans = {subject: (old[subject], now, seconds) for subject, now in new.items() if subject in old}
    for nic in old_refreshes.keys() & new_refreshes.keys():
        if refreshed := span(old_refreshes[nic], new_refreshes[nic]):
            spans[nic] = refreshed
        else:
            del spans[nic]
    return spans


def _event_rates(old: Counters, new: Counters, seconds: float) -> Iterator[tuple[str, dict[str, float]]]:
    then, now = old.refreshes.events, new.refreshes.events
    for key, counts in new.events.items():
        before = old.events.get(key, {})
        if refreshes := now.get(key):
            spans = _spans(before, counts, then.get(key, {}), refreshes, seconds)
            rates = {s: rate for s, each in spans.items() if (rate := _wrapping_rate(*each)) is not None}
        elif counts == before:  # as most are, most of the time
            rates = dict.fromkeys(counts, 0.0)
        else:
            steps = steps_between(before, counts, seconds)
            rates = dict(zip(steps, as_rates(steps.values(), seconds), strict=True))
        if rates:
            yield key, rates


def _ring_rates(drivers: Spans[DriverCounters], seconds: float) -> Steps[str]:
    names: list[tuple[str, str, tuple[int, ...]]] = []
    steps: list[float] = []
    for nic, (before, driver, time) in drivers.items():
        ways = ("rx", before.rx_packets, driver.rx_packets), ("tx", before.tx_packets, driver.tx_packets)
        for way, then, now in ways:
            rings = steps_of(then, now, time)
            names.append((nic, way, tuple(rings.names)))
            steps += rings.steps if time == seconds else [step * seconds / time for step in rings.steps]
    return Steps(_ring_ids(*names), steps, seconds)


@lru_cache(maxsize=32)
def _ring_ids(*ways: tuple[str, str, tuple[int, ...]]) -> list[str]:
    return [ring_id(nic, way, ring) for nic, way, rings in ways for ring in rings]


def _nic_rates(old: Counters, new: Counters, seconds: float) -> Iterator[tuple[str, NicRates]]:
    then, now = old.refreshes, new.refreshes
    drops = old.unlisted_drops, new.unlisted_drops
    unlisted = _spans(*drops, then.unlisted_drops, now.unlisted_drops, seconds)
    for name, (before, nic, time) in _spans(old.nics, new.nics, then.nics, now.nics, seconds).items():
        if before == nic and not (
            name in now.periods or name in new.counted_by or name in new.underreporting
        ):
            yield name, _IDLE  # the history holds every frame's, and a host can have thousands of veths
            continue
        rx, tx = _flow(before.rx, nic.rx, time), _flow(before.tx, nic.tx, time)
        if rx and tx:
            repeated = name in now.nics and now.nics[name] is then.nics.get(name)
            rates = NicRates(rx, tx, new.counted_by.get(name, ""), now.periods.get(name, 0), repeated)
            if name in new.underreporting:
                rates = with_unlisted(rates, _wrapping_rate(*unlisted[name]) if name in unlisted else None)
            yield name, rates


def _flow(old: Traffic, new: Traffic, seconds: float) -> Flow | None:
    """On a 32-bit kernel the bytes can wrap every few seconds. A reset takes the packets back too."""
    packets = wrapping_step(old.packets, new.packets, PLAUSIBLE_PER_SECOND * seconds)
    octets = wrapping_step(old.bytes, new.bytes, _LARGEST_PACKET * (packets or 0))
    drops = wrapping_step(old.drops, new.drops, PLAUSIBLE_PER_SECOND * seconds)
    if packets is None or octets is None or drops is None:
        return None
    return Flow(_rate(packets, seconds), _rate(octets, seconds), _rate(drops, seconds))


def _interrupted_cpus(by_queues: ByCpu, others: ByCpu) -> set[int]:
    woken = {cpu for cpu, rate in by_queues.items() if rate >= _WOKEN_BY_QUEUES}
    return woken | {cpu for cpu, rate in others.items() if rate >= _WOKEN_BY_OTHERS}


def _cpu_loads(
    old: Counters, new: Counters, woken: set[int], seconds: float
) -> Iterator[tuple[int, CpuLoad]]:
    counted = {cpu: now.total - old.cpus[cpu].total for cpu, now in new.cpus.items() if cpu in old.cpus}
    # CPUs that take few interrupts count all their time. Unlike the clock, they are read with the others.
    calm = [ticks for cpu, ticks in counted.items() if cpu not in woken]
    passed = median(calm or [new.ticks_a_second * seconds]) if new.ticks_a_second else None
    polled, guessed = _polling(old, new)
    for cpu in counted:
        if load := _cpu_load(
            old.cpus[cpu], new.cpus[cpu], passed if cpu in woken else None, polled.get(cpu, 0)
        ):
            yield cpu, replace(load, estimated=True) if cpu in guessed else load


def _threads_that_ran(old: Counters, new: Counters) -> Iterator[tuple[ThreadTime, ThreadTime]]:
    pairs = ((old.threads[pid], now) for pid, now in new.threads.items() if pid in old.threads)
    return ((then, now) for then, now in pairs if now.ticks > then.ticks)


def _polling(old: Counters, new: Counters) -> tuple[dict[int, float], set[int]]:
    """The pair holds the ticks of polling threads by CPU, and the CPUs for which those are an estimate.

    Only a thread's last CPU is known. One that has moved is shared between the two, by how busy they were.
    """
    ticks: dict[int, float] = defaultdict(float)
    guessed: set[int] = set()
    for then, now in _threads_that_ran(old, new):
        cpus = [cpu for cpu in {then.cpu, now.cpu} if cpu in old.cpus and cpu in new.cpus]
        busy = {cpu: max(1, new.cpus[cpu].busy - old.cpus[cpu].busy) for cpu in cpus}
        for cpu in cpus:
            ticks[cpu] += (now.ticks - then.ticks) * busy[cpu] / sum(busy.values())
        guessed.update(cpus if then.cpu != now.cpu else ())
    return ticks, guessed


def _cpu_load(old: CpuCounters, new: CpuCounters, passed: float | None, polled: float) -> CpuLoad | None:
    """`passed` is given for a CPU whose work may be missing from its counts.

    A tickless kernel times idleness exactly, but only samples work, with a tick that an idle CPU stops. What
    interrupts do there is in no count, so the work is the time that passed, less idle and stolen time.
    """
    whole: float = new.total - old.total
    if whole <= 0:
        return None
    busy: float = new.busy - old.busy
    softirq: float = new.softirq - old.softirq
    stolen, estimated = new.steal - old.steal, False
    if passed is not None and (missing := _missing(passed - whole, stolen)):
        whole, busy = max(1, whole + missing), busy + missing
        estimated = missing >= _WELL_SHORT * whole
        softirq = min(busy, softirq + missing if estimated else softirq)
    if polled:  # a softirq that interrupts a thread is in both counts
        softirq = min(busy, softirq + polled)
    steal = _percent(stolen, whole) if new.steal else None
    return CpuLoad(_percent(busy, whole), _percent(softirq, whole), steal, estimated)


def _missing(shortfall: float, stolen: int) -> float:
    if shortfall < 0:
        shortfall = min(0, shortfall + stolen)  # what is stolen from an idle CPU is counted as idle too
    return shortfall if abs(shortfall) > _ROUNDING else 0


def _percent(part: float, whole: float) -> float:
    return 0.0 if part <= 0 else 100.0 if part >= whole else round(1000 * part / whole) / 10


def _apportioned(frame: Frame, old: Mapping[str, InterruptTotal], new: Mapping[str, InterruptTotal]) -> Frame:
    """Some hosts count interrupts only by queue and only by CPU. `frame.other_interrupts` then comes in as
    each CPU's device interrupts, the queues' own included.

    A queue that could reach only one CPU is exact. Any other is an estimate: it is divided in proportion
    to the interrupts that the exact ones leave unexplained on its CPUs.
    """
    totals = {
        queue: ((total.count - old[queue].count) / frame.seconds, total.cpus | old[queue].cpus)
        for queue, total in new.items()
        if queue in old and total.count >= old[queue].count
    }
    exact = {queue: _divide(rate, cpus, {}) for queue, (rate, cpus) in totals.items() if len(cpus) == 1}
    unexplained = _less(frame.other_interrupts or {}, exact)
    guessed = {queue: _divide(*totals[queue], unexplained) for queue in totals if queue not in exact}
    return replace(
        frame,
        interrupts=exact | guessed,
        other_interrupts=None if frame.other_interrupts is None else _less(unexplained, guessed),
        estimated=tuple(guessed),
    )


def _divide(rate: float, cpus: frozenset[int], weights: Mapping[int, float]) -> dict[int, float]:
    shares = {cpu: weights[cpu] for cpu in sorted(cpus) if cpu in weights} or dict.fromkeys(sorted(cpus), 1.0)
    whole = sum(shares.values())
    return {cpu: part for cpu, share in shares.items() if (part := round(rate * share / whole, 2))}


def _less(by_cpu: Mapping[int, float], rows: Mapping[str, Mapping[int, float]]) -> dict[int, float]:
    """The two counts are not read at one instant, so a difference can come out below zero."""
    left = {cpu: rate - sum(row.get(cpu, 0.0) for row in rows.values()) for cpu, rate in by_cpu.items()}
    return {cpu: round(rate, 2) for cpu, rate in left.items() if rate >= 0.01}
