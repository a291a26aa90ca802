"""What is wrong with the CPU that a queue is on. The map, the lessons and the findings all ask here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Generic, TypeVar

from msgspec import Struct

from nictune.core.host.host import Queue
from nictune.core.host.topology import Cpu, Topology

Name = TypeVar("Name")


class Fault(Enum):
    PILED = auto()
    REMOTE = auto()
    ISOLATED = auto()
    CPU_0 = auto()
    SIBLINGS = auto()


class QueueGroup(Struct, frozen=True, cache_hash=True):
    """rxN and txN on one CPU form a group and move together."""

    queues: tuple[Queue, ...]
    node: int | None  # of its NIC
    cpu: int | None  # None if it has no CPU of its own
    busy: bool
    movable: bool

    @property
    def nic(self) -> str:
        return self.queues[0].nic


def queues_of(groups: Iterable[QueueGroup]) -> list[Queue]:
    return [queue for group in groups for queue in group.queues]


class Judge(Generic[Name]):
    def __init__(self, places: Iterable[tuple[Name, Cpu]]) -> None:
        """Each place has a name for its queue. Queues of the same name may share a CPU or a core."""
        self.on_cpu: dict[int, set[Name]] = defaultdict(set)
        self.on_core: dict[int, set[Name]] = defaultdict(set)
        for name, cpu in places:
            self.on_cpu[cpu.id].add(name)
            self.on_core[cpu.core].add(name)

    def faults(self, cpu: Cpu, home: int | None) -> set[Fault]:
        """They are those of a queue that is on `cpu`, and whose NIC is on the node `home`."""
        holds = {
            Fault.PILED: len(self.on_cpu[cpu.id]) > 1,
            Fault.REMOTE: None not in (home, cpu.node) and cpu.node != home,
            Fault.ISOLATED: cpu.isolated,
            Fault.CPU_0: cpu.id == 0,
            Fault.SIBLINGS: len(self.on_core[cpu.core]) > len(self.on_cpu[cpu.id]),
        }
        return {fault for fault, held in holds.items() if held}


def avoidable_faults(
    topology: Topology, groups: Sequence[QueueGroup], places: Mapping[QueueGroup, int]
) -> dict[QueueGroup, set[Fault]]:
    """A fault counts only while a better place exists, so that a host that cannot do better hears nothing.

    Only the groups in `places` are compared, and those without a fault are left out.
    """
    cpus, spared = {cpu.id: cpu for cpu in topology.cpus}, topology.housekeeping_core
    judge, found = Judge((group, cpus[cpu]) for group, cpu in places.items()), {}
    by_nic = defaultdict(list)
    for group in groups:
        by_nic[group.nic].append(group)
    for of_nic in by_nic.values():
        home, own = of_nic[0].node, Counter(places[group] for group in of_nic if group in places)
        pool, held = topology.usable(home), {places.get(group, group.cpu) for group in of_nic}
        apart = [cpu for cpu in pool if cpu.core != spared]
        fewest_own = min((own[cpu.id] for cpu in pool), default=len(groups))
        crowds = {(own[cpu.id], len(judge.on_cpu[cpu.id])) for cpu in apart}
        room = {
            Fault.REMOTE: any(cpu.node == home and cpu.id not in held for cpu in pool),
            Fault.ISOLATED: any(not cpu.isolated for cpu in pool),
            Fault.SIBLINGS: any(not judge.on_core[cpu.core] for cpu in apart),
        }
        for group in filter(places.__contains__, of_nic):
            cpu = cpus[places[group]]
            own_beside, all_beside = own[cpu.id] - 1, len(judge.on_cpu[cpu.id]) - 1
            elsewhere = [crowd for of_own, crowd in crowds if of_own <= own_beside]
            room[Fault.PILED] = fewest_own < own_beside or any(crowd < all_beside for crowd in elsewhere)
            room[Fault.CPU_0] = any(crowd <= all_beside for crowd in elsewhere)
            if faults := {fault for fault in judge.faults(cpu, home) if room[fault]}:
                found[group] = faults
    return found


@lru_cache(maxsize=4)
def faults_of_busy(topology: Topology, groups: tuple[QueueGroup, ...]) -> dict[QueueGroup, set[Fault]]:
    places = {group: group.cpu for group in groups if group.busy and group.cpu is not None}
    return avoidable_faults(topology, groups, places)
