"""CPUs, the cores they share, and NUMA nodes."""

from functools import cached_property
from itertools import groupby

from msgspec import Struct

from nictune.core.errors import InputError

from .cpulist import ANY, parse_list


class Cpu(Struct, frozen=True, omit_defaults=True):
    id: int
    core: int  # unique across sockets
    node: int | None
    isolated: bool = False
    barred: str = ""  # why no interrupt may be bound to it
    speed: float = 1.0  # as a share of the fastest CPU's


class Topology(Struct, frozen=True, cache_hash=True, dict=True):
    """Only online CPUs are listed."""

    cpus: tuple[Cpu, ...]

    @cached_property
    def ids(self) -> frozenset[int]:
        return frozenset(cpu.id for cpu in self.cpus)

    @property
    def nodes(self) -> tuple[int, ...]:
        return tuple(sorted({cpu.node for cpu in self.cpus if cpu.node is not None}))

    def find(self, cpu_id: int) -> Cpu | None:
        return next((cpu for cpu in self.cpus if cpu.id == cpu_id), None)

    def named(self, text: str) -> frozenset[int]:
        return self.ids if text == ANY else parse_list(text)

    def refuse_barred(self, ids: frozenset[int]) -> None:
        for cpu in self.cpus:
            if cpu.barred and cpu.id in ids:
                raise InputError(f"CPU {cpu.id} is refused: {cpu.barred}.", "Choose another CPU.")

    def on_node(self, node: int | None) -> tuple[Cpu, ...]:
        return tuple(cpu for cpu in self.cpus if cpu.node == node)

    def on_core(self, core: int) -> tuple[Cpu, ...]:
        return tuple(cpu for cpu in self.cpus if cpu.core == core)

    @property
    def housekeeping_core(self) -> int | None:
        """CPU 0's core is spared interrupts where possible."""
        first = self.find(0)
        return first.core if first else None

    def usable(self, node: int | None = None) -> list[Cpu]:
        """A NIC's interrupts belong on its node, if that has usable CPUs."""
        allowed = [cpu for cpu in self.cpus if not cpu.barred]
        shared = [cpu for cpu in allowed if not cpu.isolated] or allowed
        return [cpu for cpu in shared if node is not None and cpu.node == node] or shared

    def in_layout_order(self) -> tuple[Cpu, ...]:
        """SMT siblings stand side by side whatever their numbers."""
        return tuple(sorted(self.cpus, key=lambda cpu: (cpu.node or 0, cpu.core, cpu.id)))

    def thread_ranks(self) -> dict[int, int]:
        """A core's first thread has rank 0, its second 1, and so on."""
        cores = groupby(self.in_layout_order(), key=lambda cpu: cpu.core)
        return {cpu.id: rank for _, threads in cores for rank, cpu in enumerate(threads)}
