"""Choosing a CPU for each queue. The presets and the search ask here."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from nictune.core.host.host import Nic
from nictune.core.host.topology import Cpu, Topology

from .faults import SIBLING_WEIGHT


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

    def _count(self, nic: str, cpu_id: int) -> None:
        cpu = self._cpus[cpu_id]
        self._own[nic][cpu.id] += 1
        self._on_cpu[cpu.id] += 1
        self._on_core[cpu.core] += 1
        self._on_node[cpu.node] += 1

    def best(self, nic: str, pool: Iterable[Cpu]) -> int:
        own, on_cpu, on_core = self._own[nic].get, self._on_cpu.get, self._on_core.get
        felt, other_on_cpu, other_on_core = self._felt.get, self._other_on_cpu.get, self._other_on_core.get

        def cost(cpu: Cpu) -> tuple[float, ...]:
            return (
                felt(cpu.id, 0) / cpu.speed,
                own(cpu.id, 0),
                cpu.core == self._spared,
                on_cpu(cpu.id, 0),
                on_core(cpu.core, 0),
                self._on_node[cpu.node] if self._by_turns else 0,
                (other_on_cpu(cpu.id, 0) + 1) / cpu.speed,
                other_on_core(cpu.core, 0),
                self._ranks[cpu.id],
                cpu.id,
            )

        return min(pool, key=cost).id

    def take(self, nic: str, pool: Iterable[Cpu], packets: float = 0) -> int:
        """The best CPU is counted as taken. Where `packets` are given, they outweigh all else."""
        self._count(nic, cpu := self.best(nic, pool))
        for thread in self._topology.on_core(self._cpus[cpu].core) if packets else ():
            self._felt[thread.id] += packets if thread.id == cpu else SIBLING_WEIGHT * packets
        return cpu
