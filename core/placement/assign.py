"""Choosing a CPU for each queue. The presets, the search and the fixes of findings all ask here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from nictune.core.host.host import Nic
from nictune.core.host.topology import Cpu, Topology

from .faults import Fault, QueueGroup, avoidable_faults

_ROUNDS = 8  # one move can spoil another place, but that dies out in two or three
_SIBLING_WEIGHT = 0.4  # how much of a sibling's load a thread feels


def cores_for(topology: Topology, nic: Nic) -> int:
    """Each queue gets a core. CPU 0's is spared where that leaves more than one."""
    cores = {cpu.core for cpu in topology.usable(nic.node)}
    return len(cores - {topology.housekeeping_core} if len(cores) > 2 else cores)


class Chooser:
    """A chooser counts the queues that are placed, and finds the least crowded CPU for the next."""

    def __init__(self, topology: Topology, other_work: Iterable[int] = (), by_turns: bool = False) -> None:
        """`other_work` names a CPU for each thing that only breaks ties. `by_turns` alternates the nodes."""
        self._cpus = {cpu.id: cpu for cpu in topology.cpus}
        self._ranks, self._spared = topology.thread_ranks(), topology.housekeeping_core
        self._topology, self._by_turns = topology, by_turns
        self._other_on_cpu = Counter(cpu for cpu in other_work if cpu in self._cpus)
        self._other_on_core = Counter(self._cpus[cpu].core for cpu in self._other_on_cpu.elements())
        self._own: dict[str, Counter[int]] = defaultdict(Counter)
        self._on_cpu, self._on_core, self._on_node = Counter[int](), Counter[int](), Counter[int | None]()
        self._felt: dict[int, float] = defaultdict(float)  # each CPU's packets, with a share of its siblings'

    def count(self, nic: str, cpu_id: int, by: int = 1) -> None:
        cpu = self._cpus[cpu_id]
        self._own[nic][cpu.id] += by
        self._on_cpu[cpu.id] += by
        self._on_core[cpu.core] += by
        self._on_node[cpu.node] += by

    def best(self, nic: str, pool: Iterable[Cpu], present: int | None = None) -> int:
        own, on_cpu, on_core = self._own[nic].get, self._on_cpu.get, self._on_core.get
        felt, other_on_cpu, other_on_core = self._felt.get, self._other_on_cpu.get, self._other_on_core.get

        def cost(cpu: Cpu) -> tuple[float, ...]:
            return (
                felt(cpu.id, 0),
                own(cpu.id, 0),
                cpu.core == self._spared,
                on_cpu(cpu.id, 0),
                on_core(cpu.core, 0),
                self._on_node[cpu.node] if self._by_turns else 0,
                other_on_cpu(cpu.id, 0),
                other_on_core(cpu.core, 0),
                cpu.id != present,
                self._ranks[cpu.id],
                cpu.id,
            )

        return min(pool, key=cost).id

    def take(self, nic: str, pool: Iterable[Cpu], present: int | None = None, packets: float = 0) -> int:
        """The best CPU is counted as taken. Where `packets` are given, they outweigh all else."""
        self.count(nic, cpu := self.best(nic, pool, present))
        for thread in self._topology.on_core(self._cpus[cpu].core) if packets else ():
            self._felt[thread.id] += packets if thread.id == cpu else _SIBLING_WEIGHT * packets
        return cpu


@lru_cache(maxsize=8)
def corrected(topology: Topology, groups: tuple[QueueGroup, ...]) -> dict[QueueGroup, int]:
    """Only groups with a fault move. Busy queues choose first, and the quiet ones take what is left."""
    chooser, places = Chooser(topology, other_work=[0]), dict[QueueGroup, int]()  # CPU 0 keeps house
    pools = {node: topology.usable(node) for node in {group.node for group in groups}}

    def move(moving: Sequence[QueueGroup], faults: dict[QueueGroup, set[Fault]]) -> None:
        for group in filter(places.__contains__, moving):
            chooser.count(group.nic, places.pop(group), -1)
        for group in moving:  # one of each pile stays, before another can take its place
            crowded = group in faults and faults[group] <= {Fault.PILED, Fault.SIBLINGS}
            if crowded and chooser.best(group.nic, pools[group.node], group.cpu) == group.cpu:
                places[group] = chooser.take(group.nic, pools[group.node], group.cpu)
        for group in moving:
            if group not in places:
                places[group] = chooser.take(group.nic, pools[group.node], group.cpu)

    for added in ([g for g in groups if g.busy], [g for g in groups if not g.busy]):
        for group in added:
            if group.cpu is not None:
                places[group] = group.cpu
                chooser.count(group.nic, group.cpu)
        movable = [group for group in added if group.movable and pools[group.node]]
        for _ in range(_ROUNDS):
            faults = avoidable_faults(topology, groups, places)
            if not (moving := [group for group in movable if group in faults or group not in places]):
                break
            move(moving, faults)
    return places
