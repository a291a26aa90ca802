"""Queues that have not followed their pin.

A queue moves at an interrupt that finds it at rest. On a full CPU it is polled without end, so it stays
there, whatever its affinity reads.
"""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from nictune.core.counters.frame import Frame, of_given
from nictune.core.findings.observation import LOADED, SATURATED
from nictune.core.host.cpulist import format_list
from nictune.core.host.host import Host, Queue

SILENT = 5  # interrupts a second. Some drivers raise one or two to check on a queue.
_FLOWING, _PACKETS_EACH = 10, 4  # packets a second, and for each interrupt


class Stuck(Struct, frozen=True):
    queue: Queue
    pinned: frozenset[int]
    cpu: int  # the one that still polls it

    @property
    def words(self) -> str:
        return f"pinned to {format_list(self.pinned)}, still polled on {self.cpu}"


def cpus_over(frame: Frame, percent: float) -> set[int]:
    return {cpu for cpu, load in frame.cpus.items() if of_given(load.softirq, load.steal) >= percent}


def is_silent(frame: Frame, queue: Queue) -> bool:
    row = frame.interrupts.get(queue.id)
    return row is not None and sum(row.values()) <= max(SILENT, 2 / frame.seconds)


def stuck_queues(host: Host, frame: Frame, came_from: Mapping[str, int] | None = None) -> dict[str, Stuck]:
    """The result is by queue id. `came_from` has the old CPU of the queues for which that is known."""
    if frame.since_boot or not (full := cpus_over(frame, SATURATED)):
        return {}
    return {each.queue.id: each for each in _stuck(host, frame, full, came_from or {})}


def _stuck(host: Host, frame: Frame, full: set[int], came_from: Mapping[str, int]) -> Iterator[Stuck]:
    masks = {q: host.cpus(host.placing_key(q.cpus_key)) for q in host.queues if q.receives}
    claimed = frozenset[int]().union(*(mask for q, mask in masks.items() if _may_work(frame, q)))
    # A CPU that is full, although no queue is meant to be there, must be polling one that has left.
    deserted, loaded = full - claimed, cpus_over(frame, LOADED)
    for queue, mask in masks.items():
        if not mask or not is_silent(frame, queue):
            continue
        known = queue.id in came_from
        suspects = (full - mask) & {came_from[queue.id]} if known else full - mask
        left_behind, unserved = suspects & deserted, mask.isdisjoint(loaded)
        flowing = _is_flowing(frame, queue)
        if (flowing and suspects and unserved) or (known and left_behind and flowing is not False):
            yield Stuck(queue, mask, min(left_behind or suspects))


def _packets(frame: Frame, queue: Queue) -> float | None:
    return frame.packets.get(f"{queue.nic}/rx{queue.index}")


def _is_flowing(frame: Frame, queue: Queue) -> bool | None:
    """A queue that is polled has many packets for each interrupt. Not every driver counts them."""
    if (packets := _packets(frame, queue)) is None:
        return None
    return packets >= max(_FLOWING, _PACKETS_EACH * sum(frame.interrupts[queue.id].values()))


def _may_work(frame: Frame, queue: Queue) -> bool:
    rates = frame.nics.get(queue.nic)
    return rates is None or rates.rx.packets >= _FLOWING
