"""What moved between two captures of one host. Neither tells its time, so these are counts and not rates."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from nictune.core.display.text import listed
from nictune.core.errors import InputError
from nictune.core.host.host import Host, Queue

from .interrupts import Counts
from .reading import Counters

NO_TIME = "The time between the two is unknown, so these are counts and not rates."
_WRAP = 2**32

ByCpu = dict[int, int]  # without zeros


class Side(Struct, frozen=True):
    label: str
    host: Host
    counters: Counters


class QueueMove(Struct, frozen=True):
    queue: Queue
    total: int
    between: ByCpu  # empty where the host counts only in total
    earlier: ByCpu  # from boot until the first capture

    @property
    def was_on(self) -> int | None:
        return _busiest(self.earlier)

    @property
    def is_on(self) -> int | None:
        return _busiest(self.between)


class Moved(Struct, frozen=True):
    before: Side
    after: Side
    queues: tuple[QueueMove, ...]
    others: ByCpu  # every interrupt that is no queue's
    counters: dict[str, dict[str, int]]  # by NIC: by how much each of its driver's counters changed
    caveats: tuple[str, ...]


def _busiest(counts: ByCpu) -> int | None:
    return max(counts, key=counts.__getitem__, default=None)


def _step(old: int, new: int) -> int:
    """A count that falls by more than half of 32 bits has wrapped. Any other fall is negative."""
    return (new - old) % _WRAP if old < _WRAP and old - new > _WRAP // 2 else new - old


def _steps(columns: tuple[int, ...], old: Counts, new: Counts) -> ByCpu:
    return {cpu: step for cpu, step in zip(columns, map(_step, old, new), strict=True) if step}


def moved_between(before: Side, after: Side, nic: str | None = None) -> Moved:
    old, new = before.counters, after.counters
    _require_one_boot(before, after)
    ports = [port.name for port in (after.host.ports(nic) if nic else after.host.nics)]
    irqs = [{queue.id: queue.irq for queue in side.host.queues} for side in (before, after)]
    kept = dict(irqs[0].items() & irqs[1].items())
    moves = [move for queue in after.host.queues if queue.id in kept for move in _move(queue, old, new)]
    others = {
        row: _steps(new.columns, old.others[row], new.others[row]) for row in old.others if row in new.others
    }
    counters = {
        name: _changes(old, new, name) for name in ports if name in old.drivers and name in new.drivers
    }
    if not (moves or others or counters):
        cause = f"{before.label} and {after.label} have no interrupt and no port in common."
        raise InputError(cause, "Give two outputs of one command on one host.")
    rows = {move.queue.id: move.between or {0: move.total} for move in moves} | others
    _require_growth(after, [step for row in rows.values() for step in row.values()], counters)
    reset = {name: None for name, row in rows.items() if min(row.values(), default=0) < 0}
    left_out = {
        "its count has fallen": [name.split()[0] for name in reset],
        "only one of the two has it on that IRQ": [name for name in irqs[0] | irqs[1] if name not in kept],
    }
    caveats = (
        *(f"Left out, as {why}: {listed(names)}." for why, names in left_out.items() if names),
        *dict.fromkeys((*before.host.warnings, *after.host.warnings)),
        NO_TIME,
    )
    shown = tuple(move for move in moves if move.queue.nic in ports and move.queue.id not in reset)
    return Moved(
        before, after, shown, summed(others[row] for row in others if row not in reset), counters, caveats
    )


def summed(rows: Iterable[ByCpu]) -> ByCpu:
    sums = Counter[int]()
    for row in rows:
        sums.update(row)
    return dict(sorted(sums.items()))


def _move(queue: Queue, old: Counters, new: Counters) -> Iterator[QueueMove]:
    if queue.id in old.queues and queue.id in new.queues:
        between = _steps(new.columns, old.queues[queue.id], new.queues[queue.id])
        earlier = {cpu: count for cpu, count in old.interrupts(queue.id).items() if count}
        yield QueueMove(queue, sum(between.values()), between, earlier)
    elif queue.id in old.totals and queue.id in new.totals:
        yield QueueMove(queue, new.totals[queue.id].count - old.totals[queue.id].count, {}, {})


def _changes(old: Counters, new: Counters, nic: str) -> dict[str, int]:
    was, now = old.drivers[nic].named, new.drivers[nic].named
    return {name: count - was[name] for name, count in now.items() if was.get(name, count) != count}


def _require_one_boot(before: Side, after: Side) -> None:
    both, remedy = f"{before.label} and {after.label}", "Give two readings of one host, within one boot."
    if before.counters.columns != after.counters.columns:
        raise InputError(f"{both} have different CPUs.", remedy)
    if len({before.host.boot_id, after.host.boot_id} - {""}) > 1:
        raise InputError(f"{both} are of different hosts or boots.", remedy)


def _require_growth(after: Side, steps: list[int], counters: dict[str, dict[str, int]]) -> None:
    """A reset of one NIC lowers a few counts. Another order, boot or host lowers many."""
    steps = [step for step in steps if step] or [n for changes in counters.values() for n in changes.values()]
    if (fallen := sum(step < 0 for step in steps)) * 4 > len(steps):
        cause = f"{fallen} of the {len(steps)} counts that differ are lower in {after.label}."
        raise InputError(cause, "Give the earlier one first. Both must be of one host, within one boot.")
