"""CPUs, the cores they share, and NUMA nodes."""

from itertools import groupby

from msgspec import Struct


class Cpu(Struct, frozen=True, omit_defaults=True):
    id: int
    core: int  # unique across sockets
    node: int | None
    isolated: bool = False


class Topology(Struct, frozen=True):
    """The online CPUs of a host."""

    cpus: tuple[Cpu, ...]

    @property
    def ids(self) -> frozenset[int]:
        return frozenset(cpu.id for cpu in self.cpus)

    @property
    def nodes(self) -> tuple[int, ...]:
        return tuple(sorted({cpu.node for cpu in self.cpus if cpu.node is not None}))

    def find(self, cpu_id: int) -> Cpu | None:
        return next((cpu for cpu in self.cpus if cpu.id == cpu_id), None)

    def on_node(self, node: int | None) -> tuple[Cpu, ...]:
        return tuple(cpu for cpu in self.cpus if cpu.node == node)

    def on_core(self, core: int) -> tuple[Cpu, ...]:
        return tuple(cpu for cpu in self.cpus if cpu.core == core)

    def in_layout_order(self) -> tuple[Cpu, ...]:
        """By node, then core, so that SMT siblings stand side by side whatever their numbers."""
        return tuple(sorted(self.cpus, key=lambda cpu: (cpu.node or 0, cpu.core, cpu.id)))

    def thread_ranks(self) -> dict[int, int]:
        """For each CPU, 0 if it is its core's first thread, 1 for the second, and so on."""
        cores = groupby(self.in_layout_order(), key=lambda cpu: cpu.core)
        return {cpu.id: rank for _, threads in cores for rank, cpu in enumerate(threads)}
