"""From the ticks that each CPU has counted to shares of its time."""

from collections.abc import Collection, Mapping
from statistics import median

from .frame import CpuLoad
from .reading import CpuCounters

_ROUNDING = 3  # ticks: each kind of time is rounded down by itself
_WELL_SHORT = 0.05  # of the time that passed


def ticks_passed(counted: Mapping[int, int], woken: Collection[int], by_clock: float) -> float:
    """CPUs that take few interrupts count all their time. Unlike the clock, they are read with the others."""
    calm = [ticks for cpu, ticks in counted.items() if cpu not in woken]
    return median(calm) if calm else by_clock


def cpu_load(old: CpuCounters, new: CpuCounters, passed: float | None) -> CpuLoad | None:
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
    steal = _percent(stolen, whole) if new.steal else None
    return CpuLoad(_percent(busy, whole), _percent(softirq, whole), steal, estimated)


def _missing(shortfall: float, stolen: int) -> float:
    if shortfall < 0:
        shortfall = min(0, shortfall + stolen)  # what is stolen from an idle CPU is counted as idle too
    return shortfall if abs(shortfall) > _ROUNDING else 0


def _percent(part: float, whole: float) -> float:
    return 0.0 if part <= 0 else 100.0 if part >= whole else round(1000 * part / whole) / 10
