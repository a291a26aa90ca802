"""Which queues sit badly, and moves that leave none that do.

A place counts as bad only while a better one exists, so that a host that cannot do better hears nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache

from msgspec import Struct

from nictune.core.host.host import Nic, Queue
from nictune.core.host.topology import Cpu, Topology

_ROUNDS = 8  # one move can spoil another place, but that dies out in two or three


class Flaw(Enum):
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


def cores_for(topology: Topology, nic: Nic) -> int:
    """Each queue gets a core. CPU 0's is spared where that leaves more than one."""
    cores = {cpu.core for cpu in topology.usable(nic.node)}
    return len(cores - {topology.housekeeping_core} if len(cores) > 2 else cores)


class _Placer:
    def __init__(self, topology: Topology, groups: Sequence[QueueGroup]) -> None:
        self._cpus = {cpu.id: cpu for cpu in topology.cpus}
        self._pools = {node: topology.usable(node) for node in {group.node for group in groups}}
        self._ranks = topology.thread_ranks()
        self._spared = topology.housekeeping_core
        self._groups = groups
        self._own: dict[str, Counter[int]] = defaultdict(Counter)
        self._on_cpu: Counter[int] = Counter()
        self._on_core: Counter[int] = Counter()
        self.places: dict[QueueGroup, int] = {}

    def put(self, group: QueueGroup, cpu: int) -> None:
        self.places[group] = cpu
        self._count(group, cpu, 1)

    def remove(self, group: QueueGroup) -> None:
        if group in self.places:
            self._count(group, self.places.pop(group), -1)

    def _count(self, group: QueueGroup, cpu: int, by: int) -> None:
        self._own[group.nic][cpu] += by
        self._on_cpu[cpu] += by
        self._on_core[self._cpus[cpu].core] += by

    def flaws(self, groups: Iterable[QueueGroup]) -> dict[QueueGroup, set[Flaw]]:
        """Flawless groups are left out."""
        by_nic: dict[str, _Vacancies] = {}
        found = {}
        for group in groups:
            if group.nic not in by_nic:
                by_nic[group.nic] = self._vacancies(group)
            if group in self.places and (flaws := self._flaws(group, by_nic[group.nic])):
                found[group] = flaws
        return found

    def _vacancies(self, group: QueueGroup) -> "_Vacancies":
        pool, own = self._pools[group.node], self._own[group.nic]
        apart = [cpu for cpu in pool if cpu.core != self._spared]
        held = {self.places.get(other, other.cpu) for other in self._groups if other.nic == group.nic}
        return _Vacancies(
            fewest_own=min((own.get(cpu.id, 0) for cpu in pool), default=len(self._groups)),
            crowds={(own.get(cpu.id, 0), self._on_cpu.get(cpu.id, 0)) for cpu in apart},
            free_core=any(not self._on_core.get(cpu.core) for cpu in apart),
            on_node=any(cpu.node == group.node and cpu.id not in held for cpu in pool),
            unisolated=any(not cpu.isolated for cpu in pool),
        )

    def _flaws(self, group: QueueGroup, vacant: "_Vacancies") -> set[Flaw]:
        cpu = self._cpus[self.places[group]]
        own, others = self._own[group.nic][cpu.id] - 1, self._on_cpu[cpu.id] - 1
        elsewhere = [crowd for of_own, crowd in vacant.crowds if of_own <= own]
        holds = {
            Flaw.PILED: vacant.fewest_own < own or any(crowd < others for crowd in elsewhere),
            Flaw.REMOTE: None not in (group.node, cpu.node) and cpu.node != group.node and vacant.on_node,
            Flaw.ISOLATED: cpu.isolated and vacant.unisolated,
            Flaw.CPU_0: cpu.id == 0 and any(crowd <= others for crowd in elsewhere),
            Flaw.SIBLINGS: self._on_core[cpu.core] > self._on_cpu[cpu.id] and vacant.free_core,
        }
        return {flaw for flaw, held in holds.items() if held}

    def settle(self, groups: Sequence[QueueGroup]) -> None:
        """The groups are added, and the flawed ones are moved."""
        for group in groups:
            if group.cpu is not None:
                self.put(group, group.cpu)
        movable = [group for group in groups if group.movable and self._pools[group.node]]
        for _ in range(_ROUNDS):
            flawed = self.flaws(movable)
            if not (moving := [group for group in movable if group in flawed or group not in self.places]):
                return
            for group in moving:
                self.remove(group)
            for group in moving:  # one of each pile stays, before another can take its place
                if self._may_stay(group, flawed) and (best := self._best(group)) == group.cpu:
                    self.put(group, best)
            for group in moving:
                if group not in self.places:
                    self.put(group, self._best(group))

    def _may_stay(self, group: QueueGroup, flawed: dict[QueueGroup, set[Flaw]]) -> bool:
        return group in flawed and flawed[group] <= {Flaw.PILED, Flaw.SIBLINGS}

    def _best(self, group: QueueGroup) -> int:
        own, on_cpu, on_core = self._own[group.nic].get, self._on_cpu.get, self._on_core.get

        def cost(cpu: Cpu) -> tuple[int, ...]:
            crowding = own(cpu.id, 0), cpu.core == self._spared, on_cpu(cpu.id, 0), on_core(cpu.core, 0)
            return *crowding, cpu.id == 0, cpu.id != group.cpu, self._ranks[cpu.id], cpu.id

        return min(self._pools[group.node], key=cost).id


class _Vacancies(Struct, frozen=True):
    """The fields describe the CPUs that suit one NIC."""

    fewest_own: int  # of its groups on any of them
    crowds: set[tuple[int, int]]  # its groups and all groups, on each that is not on CPU 0's core
    free_core: bool
    on_node: bool  # one on its node has none of its queues
    unisolated: bool


@lru_cache(maxsize=4)
def flaws_of(topology: Topology, groups: tuple[QueueGroup, ...]) -> dict[QueueGroup, set[Flaw]]:
    """Only busy queues are compared."""
    placer, busy = _Placer(topology, groups), [group for group in groups if group.busy]
    for group in busy:
        if group.cpu is not None:
            placer.put(group, group.cpu)
    return placer.flaws(busy)


@lru_cache(maxsize=8)
def settled(topology: Topology, groups: tuple[QueueGroup, ...]) -> dict[QueueGroup, int]:
    """Busy queues choose first, and the quiet ones take what is left."""
    placer = _Placer(topology, groups)
    placer.settle([group for group in groups if group.busy])
    placer.settle([group for group in groups if not group.busy])
    return placer.places
