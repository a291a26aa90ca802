"""What is wrong with the CPU that a queue is on. The map, the lessons and the findings all ask here."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum, auto
from functools import cache
from itertools import compress
from typing import Generic, TypeVar

from msgspec import Struct

from nictune.core.host.host import Queue
from nictune.core.host.topology import Cpu

Name = TypeVar("Name")
SIBLING_WEIGHT = 0.4  # how much of a sibling's load a thread feels


class Fault(IntEnum):  # a plain Enum is slow to hash, and a large host's plan does so 100,000 times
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
    movable: bool = True
    weight: float = 1  # the load that it puts on the fastest CPU, in any unit that all groups share
    offline: bool = False  # its mask holds no CPU that is online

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
            self.add(name, cpu)

    def add(self, name: Name, cpu: Cpu) -> None:
        self.on_cpu[cpu.id].add(name)
        self.on_core[cpu.core].add(name)

    def remove(self, name: Name, cpu: Cpu) -> None:
        self.on_cpu[cpu.id].remove(name)
        self.on_core[cpu.core].remove(name)

    def faults(self, cpu: Cpu, home: int | None) -> frozenset[Fault]:
        """They are those of a queue that is on `cpu`, and whose NIC is on the node `home`."""
        here = len(self.on_cpu[cpu.id])
        remote = cpu.node != home and None not in (home, cpu.node)
        return _faults(here > 1, remote, cpu.isolated, cpu.id == 0, len(self.on_core[cpu.core]) > here)


@cache
def _faults(*held: bool) -> frozenset[Fault]:
    """`held` is in the order of `Fault`."""
    return frozenset(compress(Fault, held))
