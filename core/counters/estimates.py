"""Interrupts by queue and CPU, for a host that counts them only by queue and only by CPU."""

from collections.abc import Mapping

from msgspec.structs import replace

from .frame import Frame
from .reading import InterruptTotal


def apportioned(frame: Frame, old: Mapping[str, InterruptTotal], new: Mapping[str, InterruptTotal]) -> Frame:
    """`frame.other_interrupts` comes in as each CPU's device interrupts, the queues' own included.

    A queue that could reach only one CPU is exact. Any other is an estimate: it is divided in proportion
    to the interrupts that the exact ones leave unexplained on its CPUs.
    """
    totals = {
        queue: ((tally.count - old[queue].count) / frame.seconds, tally.cpus | old[queue].cpus)
        for queue, tally in new.items()
        if queue in old and tally.count >= old[queue].count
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
