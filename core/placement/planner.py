"""A watch plans again at every judgement. Its fix holds still for as long as the load only wavers."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.host.topology import Topology

from .faults import Fault, QueueGroup
from .layout import Layout, Loads

Faults = Mapping[QueueGroup, Collection[Fault]]

_WAVERING = 0.1  # of the heaviest group's weight


class _Problem(Struct, frozen=True):
    topology: Topology
    groups: Sequence[QueueGroup]
    loads: Loads
    faults: set[tuple[str, Fault]]  # with their NICs

    def covers(self, other: "_Problem") -> bool:
        if (
            self.topology != other.topology
            or len(self.groups) != len(other.groups)
            or other.faults - self.faults
        ):
            return False
        most = _WAVERING * max((group.weight for group in self.groups), default=0)
        ours, theirs = self.loads.other, other.loads.other
        return all(
            abs(one.weight - two.weight) <= most and replace(one, weight=two.weight) == two
            for one, two in zip(self.groups, other.groups, strict=True)
        ) and all(abs(ours.get(cpu, 0) - theirs.get(cpu, 0)) <= most for cpu in {*ours, *theirs})


class SteadyPlanner:
    def __init__(self) -> None:
        self._solved: _Problem | None = None
        self._cpus: list[int | None] = []  # for each of its groups

    def corrected(
        self, topology: Topology, groups: Sequence[QueueGroup], loads: Loads, faults: Faults
    ) -> dict[QueueGroup, int]:
        """It is as `Layout.corrected`. A NIC's new kind of fault gets a new plan."""
        kinds = {(group.nic, fault) for group, its in faults.items() for fault in its}
        problem = _Problem(topology, groups, loads, kinds)
        if not (self._solved and self._solved.covers(problem)):
            places = Layout(topology, groups, loads).corrected()
            self._solved, self._cpus = problem, [places.get(group) for group in groups]
        return {group: cpu for group, cpu in zip(groups, self._cpus, strict=True) if cpu is not None}
