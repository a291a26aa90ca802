"""Where each queue sits, and what is wrong with its place. It changes far less often than the rates do."""

from collections.abc import Sequence
from functools import cache, lru_cache

from msgspec import Struct

from nictune.core.host.host import Host, Nic, Queue
from nictune.core.host.topology import Cpu, Topology
from nictune.core.placement.faults import Fault, Judge

_Lists = tuple[str | None, str | None]  # a queue's CPUs as set, and as in effect


class QueuePlacement(Struct, frozen=True, gc=False):
    """The queue's names are spelled out once, and not for every frame."""

    id: str
    key: str
    nic: str
    label: str
    tag: str
    rx_ring: str  # empty if it does not receive
    tx_ring: str
    allowed: frozenset[int]
    cpu: int | None  # the one that takes its interrupts, if that is known
    warnings: tuple[str, ...]


def placements(host: Host, nics: Sequence[Nic]) -> tuple[QueuePlacement, ...]:
    settings = (host.settings.get(key) for nic in nics for key in _keys(nic.queues))
    lists = tuple([(setting.value, setting.effective) if setting else (None, None) for setting in settings])
    return _placements(host.topology, tuple(nics), lists)


@lru_cache(maxsize=64)
def _keys(queues: tuple[Queue, ...]) -> tuple[str, ...]:
    return tuple(queue.cpus_key for queue in queues)


@lru_cache(maxsize=4)
def _placements(
    topology: Topology, nics: tuple[Nic, ...], lists: tuple[_Lists, ...]
) -> tuple[QueuePlacement, ...]:
    cpus, named = {cpu.id: cpu for cpu in topology.cpus}, cache(topology.named)

    def only(text: str | None) -> Cpu | None:
        return cpus.get(min(listed)) if len(listed := named(text or "")) == 1 else None

    queues = [(nic, queue) for nic in nics for queue in nic.queues]
    places = [only(value) or only(effective) for value, effective in lists]
    # Queue N of every port may share a CPU.
    judge = Judge((queue.index, cpu) for (_, queue), cpu in zip(queues, places, strict=True) if cpu)
    return tuple(
        QueuePlacement(
            queue.id,
            queue.cpus_key,
            nic.name,
            label=f"{nic.name} {queue.name}" if len(nics) > 1 else queue.name,
            tag=str(queue.irq),
            rx_ring=f"{nic.name}/rx{queue.index}" if queue.receives else "",
            tx_ring=f"{nic.name}/tx{queue.index}" if queue.transmits else "",
            allowed=named(value or ""),
            cpu=cpu.id if cpu else None,
            warnings=_warnings(judge.faults(cpu, nic.node)) if cpu else (),
        )
        for (nic, queue), cpu, (value, _) in zip(queues, places, lists, strict=True)
    )


def _warnings(faults: set[Fault]) -> tuple[str, ...]:
    crowding = "shared CPU" if Fault.PILED in faults else "shared core"
    remote = ("remote",) if Fault.REMOTE in faults else ()
    return (*remote, crowding) if faults & {Fault.PILED, Fault.SIBLINGS} else remote
