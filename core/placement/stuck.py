"""Queues that have not followed their pin.

A queue moves at an interrupt that finds it at rest. On a full CPU it is polled without end, so it stays
there, whatever its affinity reads. Most cards then raise no interrupts, but some go on raising them in vain.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct

from nictune.core.counters.frame import Frame, of_given
from nictune.core.counters.keys import HANDLED, POLLS, XDP
from nictune.core.findings.observation import LOADED, SATURATED, Observation
from nictune.core.host.cpulist import format_list
from nictune.core.host.host import Host, Queue
from nictune.core.host.keys import rps_key
from nictune.core.remembering import while_same

SILENT = 5  # interrupts a second. Some drivers raise one or two to check on a queue.
_FLOWING = 10  # packets a second
_FEW = 0.25  # of what there would be if the queue had moved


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


def is_draining(host: Host, frame: Frame) -> bool:
    """The CPUs handle clearly more packets than the ports receive, so some had been waiting."""
    ports = (frame.nics.get(nic.name) for nic in host.nics if nic.queues)
    return sum(frame.by_cpu(HANDLED).values()) > (1 + _FEW) * sum(
        rates.rx.packets for rates in ports if rates
    )


def stuck_queues(host: Host, frame: Frame, came_from: Mapping[str, int] | None = None) -> dict[str, Stuck]:
    """The result is by queue id. `came_from` has the old CPU of the queues for which that is known."""
    return _found(host, frame, came_from) if came_from else _found_unaided(host, frame)


@while_same  # a judgement asks twice
def _found_unaided(host: Host, frame: Frame) -> dict[str, Stuck]:
    return _found(host, frame, {})


def _found(host: Host, frame: Frame, came_from: Mapping[str, int]) -> dict[str, Stuck]:
    if frame.since_boot or not (full := cpus_over(frame, SATURATED)):
        return {}
    work, found = _Work(Observation(host, frame)), {}
    for queue in (queue for queue in host.queues if queue.receives and queue.id in frame.interrupts):
        pinned, old = host.cpus(queue.cpus_key), came_from.get(queue.id)
        suspects = (full if old is None else full & {old}) - pinned
        if not (pinned and suspects) or host.has_threads(queue.nic):
            continue
        if work.has_not_arrived(queue, pinned) or (old is not None and work.has_stayed(queue, old)):
            found[queue.id] = Stuck(queue, pinned, max(sorted(suspects), key=work.surplus))
    return found


class _Work:
    """It sets the packets that each CPU handles beside those of the queues that are meant to be there."""

    def __init__(self, seen: Observation) -> None:
        self._seen, self._frame = seen, seen.counts
        self._loaded, self._handled = cpus_over(seen.counts, LOADED), seen.counts.by_cpu(HANDLED)

    @cached_property
    def _meant(self) -> dict[int | None, float]:
        seen, meant = self._seen, defaultdict[int | None, float](float)
        for nic in seen.host.nics:
            receiving, rates = (
                [queue for queue in nic.queues if queue.receives],
                seen.counts.nics.get(nic.name),
            )
            for queue in receiving:
                even = rates.rx.packets / len(receiving) if rates else 0
                packets = seen.received(queue)
                meant[seen.landing.get(queue.id)] += even if packets is None else packets
        return meant

    def surplus(self, cpu: int) -> float:
        return self._handled.get(cpu, 0) - self._meant[cpu]

    def _is_counted(self, queue: Queue) -> bool:
        """RPS hands packets on, and XDP takes them, before their CPU counts them."""
        steered = self._seen.host.cpus(rps_key(queue.nic, queue.index))
        return bool(self._handled) and not (steered or self._frame.events.get(XDP, {}).get(queue.nic))

    def has_not_arrived(self, queue: Queue, pinned: frozenset[int]) -> bool:
        """The queue has packets, and nothing on its new CPUs shows them."""
        if not pinned.isdisjoint(self._loaded) or (packets := self._seen.received(queue) or 0) < _FLOWING:
            return False
        interrupts = self._seen.interrupts(queue) or 0
        if is_silent(self._frame, queue):
            return interrupts <= _FEW * packets
        # However many packets GRO merges, each interrupt that brings some leaves one to be counted.
        handled = sum(self._handled.get(cpu, 0) for cpu in pinned)
        return handled < _FEW * min(interrupts, packets) and self._is_counted(queue)

    def _interrupts_in_vain(self, queue: Queue) -> bool:
        """The interrupts of a queue that is polled elsewhere start no polling where they land."""
        new, polls = self._seen.landing.get(queue.id), self._frame.by_cpu(POLLS)
        packets, interrupts = self._seen.received(queue) or 0, self._seen.interrupts(queue) or 0
        if new is None or new not in polls or new in self._loaded or packets < _FLOWING:
            return False
        return polls[new] < _FEW * min(interrupts, packets)

    def has_stayed(self, queue: Queue, old: int) -> bool:
        """Its old CPU is still full, of packets that no queue is meant to bring there."""
        packets = self._seen.received(queue)
        if not (is_silent(self._frame, queue) or self._is_counted(queue)):
            return self._interrupts_in_vain(queue)
        if self._meant[old] > _FEW * self._handled.get(old, 0) or (
            packets is not None and packets < _FLOWING
        ):
            return False
        if is_silent(self._frame, queue):
            return True
        if (new := self._seen.landing.get(queue.id)) is None:
            return False
        return -self.surplus(new) >= (packets or _FLOWING) / 2
