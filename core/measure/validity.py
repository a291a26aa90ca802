"""The reasons for which a run cannot count, or counts with a caution."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from nictune.core.counters.frame import Frame
from nictune.core.display.text import listed
from nictune.core.host.host import Host
from nictune.core.host.settings import Change

from .load_result import LoadResult, LoadState

_MUCH_STEAL, _MUCH_STEAL_ON_ONE = 5, 10  # percent
_LATE = 2  # seconds. Counts that are later than this reach back beyond a warm-up.
_FEWEST_REFRESHES = 6


def drift(changes: Sequence[Change], host: Host, ours: Collection[str] = ()) -> Iterator[str]:
    """A setting of `ours` must hold. Otherwise a running irqbalance moves IRQs as part of what is measured,
    and settings come and go with containers and processes."""
    balanced = {queue.cpus_key for queue in host.queues} if host.is_balanced else set()

    def counts(change: Change) -> bool:
        return change.key in ours or (change.key not in balanced and None not in (change.old, change.new))

    if drifted := list(filter(counts, changes)):
        moves = [f"{change.key} ({change.old or 'absent'} to {change.new or 'absent'})" for change in drifted]
        yield f"Settings drifted during the run: {listed(moves, 3)}."


def flaps(before: Host, after: Host, ports: Collection[str]) -> Iterator[str]:
    if before.boot_id != after.boot_id:
        yield "The host rebooted during the run."
    for name in ports:
        old, new = before.find_nic(name), after.find_nic(name)
        if not old or not new or (old.up, old.link_changes) != (new.up, new.link_changes):
            yield f"The link of {name} flapped during the run."


def cautions(frames: Sequence[Frame]) -> Iterator[str]:
    """These blur the figures, but the run still counts."""
    stolen: dict[int, float] = defaultdict(float)
    seconds = sum(frame.seconds for frame in frames)
    for frame in frames:
        for cpu, load in frame.cpus.items():
            stolen[cpu] += (load.steal or 0) * frame.seconds / seconds
    if stolen and (fmean(stolen.values()) >= _MUCH_STEAL or max(stolen.values()) >= _MUCH_STEAL_ON_ONE):
        yield "The hypervisor took much of the CPUs' time (steal), so the figures depend on its other guests."


def _staleness(frames: Sequence[Frame], ports: Collection[str]) -> Iterator[str]:
    periods = {name: frame.nics[name].refresh for frame in frames for name in ports if name in frame.nics}
    for name, period in periods.items():
        if period > _LATE and round(sum(frame.seconds for frame in frames)) < _FEWEST_REFRESHES * period:
            yield (
                f"The driver of {name} refreshes its counters only every {period:g} s, "
                f"so a run needs {_FEWEST_REFRESHES * period:g} s or more."
            )


def interruptions(load: LoadResult, frames: Sequence[Frame], ports: Collection[str]) -> Iterator[str]:
    yield from load.problems
    yield from _staleness(frames, ports)
    if load.state is LoadState.STOPPED:
        yield "The load was stopped early."
    if load.spec.is_command:
        return  # it may pause between its phases, and its own figures tell of a stall
    # A cut further along the path leaves the link up and the streams waiting.
    rates = ((frame.traffic(ports), frame.seconds) for frame in frames)
    moving = [(rate.rx.packets + rate.tx.packets > 0, seconds) for rate, seconds in rates if rate]
    if any(moves for moves, _ in moving) and (still := sum(s for moves, s in moving if not moves)):
        yield f"No packet passed {listed(list(ports))} for {still:.1f} s of the run."
