"""The busy queues on their CPUs: which of them a move would help, and the few moves that help them all.

A fault counts only while a better CPU exists, so a host that cannot do better hears nothing. No CPU is
better if the move would make it hotter than the hottest is now.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from nictune.core.host.topology import Cpu, Topology

from .faults import SIBLING_WEIGHT, Fault, Judge, QueueGroup

RELIEF = 0.2  # of a full CPU's load: where the numbers of queues are even, a move must gain this much
_ROUNDS = 16  # one move can make room for another, but that dies out in a few
_SLACK = 1 + 1e-9  # for sums of floats
_ASTRAY = frozenset({Fault.REMOTE, Fault.ISOLATED})


class Loads(Struct, frozen=True):
    """They are in the unit of the groups' weights."""

    other: Mapping[int, float] = {}  # by CPU, the work that no queue accounts for
    heavy: float = math.inf  # from here, a CPU is full


class Layout:
    def __init__(self, topology: Topology, groups: Sequence[QueueGroup], loads: Loads | None = None) -> None:
        loads = loads or Loads()
        self._groups, self._heavy = groups, loads.heavy
        self._cpus = {cpu.id: cpu for cpu in topology.cpus}
        self._ranks, self._spared = topology.thread_ranks(), topology.housekeeping_core
        self._pools = {node: topology.usable(node) for node in {group.node for group in groups}}
        self._apart = {
            n: [cpu for cpu in pool if cpu.core != self._spared] for n, pool in self._pools.items()
        }
        self._speeds = sorted({cpu.speed for cpu in topology.cpus})
        self._places: dict[QueueGroup, Cpu] = {}
        self._judge = Judge[QueueGroup](())
        nics = {group.nic for group in groups}
        self._own = {nic: dict.fromkeys(self._cpus, 0) for nic in nics}  # the numbers of busy groups
        self._heat, self._core_heat = dict.fromkeys(self._cpus, 0.0), defaultdict[int, float](float)
        self._found = defaultdict[int | None, float](float)  # all queues as they were, to break ties
        self._known: dict[object, list[Cpu]] = {}  # the best CPUs for a purpose, until the next move
        self._peak: float | None = None
        for cpu in filter(self._cpus.__contains__, loads.other):
            self._warm(self._cpus[cpu], loads.other[cpu])
        for group in groups:
            self._found[group.cpu] += group.weight
            if group.busy and group.cpu is not None:
                self._put(group, self._cpus[group.cpu])

    def faults(self) -> dict[QueueGroup, set[Fault]]:
        """Groups without a fault are left out."""
        return {group: set(cures) for group in self._places if (cures := self._cures(group))}

    def has(self, fault: Fault) -> bool:
        return any(fault in faults for group, faults in self.faults().items() if group.movable)

    def after(self, places: Mapping[QueueGroup, int]) -> "Layout":
        for group, cpu in places.items():
            if group.busy:
                self._put(group, self._cpus[cpu])
        return self

    def corrected(self) -> dict[QueueGroup, int]:
        """It makes the moves, and gives the CPU of each group that is busy or was pinned to offline CPUs."""
        movable = [group for group in self._groups if group.movable and self._pools[group.node]]
        busy = sorted((group for group in movable if group.busy), key=lambda group: -group.weight)
        self._bring_home(busy)
        for group in busy:
            if group not in self._places:
                self._put(group, self._best(group, self._pools[group.node]))
        self._settle(busy)
        if sum(map(self._spare_move, busy)):
            self._settle(busy)
        places = {group: cpu.id for group, cpu in self._places.items()}
        for group in movable:
            if group.offline and not group.busy:
                places[group] = self._best(group, self._pools[group.node]).id
                self._found[places[group]] += 1
        return places

    def _settle(self, groups: Sequence[QueueGroup]) -> None:
        # Of equal queues the last moves, so that the first of a pile stays.
        turns = sorted(groups, key=lambda group: group.weight)[::-1]
        for _ in range(_ROUNDS):
            turns.sort(key=lambda group: self._places[group].id == group.cpu)  # a second move costs nothing
            moved = False
            for group in turns:
                if self._improve(group):
                    moved = True
                    self._improve(group)  # one that passes through CPU 0 must not hold it for a round
            if not moved:
                return

    def _spare_move(self, group: QueueGroup) -> bool:
        """Where another queue of its NIC has taken a queue's place, that one can go the whole way instead."""
        if group.cpu is None or (there := self._places[group]).id == group.cpu:
            return False
        home, peak = self._cpus[group.cpu], max(self._heat.values()) * _SLACK
        arrivals = (g for g in self._judge.on_cpu[home.id] if g.nic == group.nic and g.cpu != home.id)
        for other in sorted(arrivals, key=lambda g: g.queues[0].id):
            gain = group.weight - other.weight
            if (
                max(self._heat[home.id] + gain / home.speed, self._heat[there.id] - gain / there.speed)
                <= peak
            ):
                self._put(group, home)
                self._put(other, there)
                return True
        return False

    def _bring_home(self, groups: Sequence[QueueGroup]) -> None:
        """A pile on the wrong node leaves as a whole, as long as no queue ends up worse off than it was."""
        astray = [g for g in groups if g in self._places and not _ASTRAY.isdisjoint(self._cures(g))]
        before = dict(self._heat)
        for group in astray:
            limit = before[self._places[group].id] / _SLACK
            if cpus := [cpu for cpu in self._pools[group.node] if self._with(group, cpu) < limit]:
                self._put(group, self._best(group, cpus))
            else:
                self._improve(group)

    def _improve(self, group: QueueGroup) -> bool:
        if cures := self._cures(group):
            self._put(group, self._best(group, (cpu for cpus in cures.values() for cpu in cpus)))
        return bool(cures)

    def _cures(self, group: QueueGroup) -> dict[Fault, list[Cpu]]:
        faults = self._judge.faults(self._places[group], group.node)
        return {fault: cpus for fault in faults if (cpus := self._better(group, fault))}

    def _better(self, group: QueueGroup, fault: Fault) -> list[Cpu]:
        here = self._places[group]
        heat, room = self._heat[here.id], self._room(group, fault)
        if fault is not Fault.PILED:
            self._peak = self._peak or max(self._heat.values())
            return [cpu for cpu in room if self._with(group, cpu) <= self._peak * _SLACK]
        cpus = [cpu for cpu in room if self._with(group, cpu) * _SLACK < heat]
        if not cpus and heat >= self._heavy and group.weight / here.speed >= RELIEF * heat:
            return [cpu for cpu in self._room(group, None) if self._with(group, cpu) <= (1 - RELIEF) * heat]
        return cpus

    def _room(self, group: QueueGroup, fault: Fault | None) -> list[Cpu]:
        """The best CPU of each speed stands for the rest, so the queues of a NIC need only one search."""
        here = self._places[group].id
        beside = self._own[group.nic][here] - 1, len(self._judge.on_cpu[here]) - 1
        if (key := (group.nic, fault, beside)) not in self._known:
            cpus = self._with_room(group, fault, *beside)
            by_speed = ([cpu for cpu in cpus if cpu.speed == speed] for speed in self._speeds)
            self._known[key] = [self._best(group, alike) for alike in by_speed if alike]
        return self._known[key]

    def _with_room(self, group: QueueGroup, fault: Fault | None, own_beside: int, beside: int) -> list[Cpu]:
        """By the numbers of queues alone, these CPUs would cure the fault."""
        pool, apart = self._pools[group.node], self._apart[group.node]
        own, on_cpu = self._own[group.nic], self._judge.on_cpu
        match fault:
            case Fault.PILED:
                fewer = [cpu for cpu in apart if own[cpu.id] == own_beside and len(on_cpu[cpu.id]) < beside]
                return fewer + [cpu for cpu in pool if own_beside and own[cpu.id] < own_beside]
            case Fault.CPU_0:
                return [cpu for cpu in apart if own[cpu.id] <= own_beside and len(on_cpu[cpu.id]) <= beside]
            case Fault.REMOTE:
                return [cpu for cpu in pool if cpu.node == group.node and not own[cpu.id]]
            case Fault.ISOLATED:
                return [cpu for cpu in pool if not cpu.isolated]
            case Fault.SIBLINGS:
                return [cpu for cpu in apart if not self._judge.on_core[cpu.core]]
            case None:
                return apart

    def _best(self, group: QueueGroup, cpus: Iterable[Cpu]) -> Cpu:
        def cost(cpu: Cpu) -> tuple[float, ...]:
            felt = group.weight / cpu.speed + SIBLING_WEIGHT * (self._core_heat[cpu.core] - heat[cpu.id])
            order = self._found.get(cpu.id, 0), self._ranks[cpu.id], cpu.id
            return cpu.core == self._spared, round(felt, 6), cpu.id == 0, *order

        heat, cpus = self._heat, list(cpus)
        least = min([heat[cpu.id] for cpu in cpus]) + 1e-6
        return min([cpu for cpu in cpus if heat[cpu.id] <= least], key=cost)

    def _with(self, group: QueueGroup, cpu: Cpu) -> float:
        return self._heat[cpu.id] + group.weight / cpu.speed

    def _put(self, group: QueueGroup, cpu: Cpu) -> None:
        if old := self._places.get(group):
            self._judge.remove(group, old)
            self._own[group.nic][old.id] -= 1
            self._warm(old, -group.weight / old.speed)
        self._places[group] = cpu
        self._judge.add(group, cpu)
        self._own[group.nic][cpu.id] += 1
        self._warm(cpu, group.weight / cpu.speed)

    def _warm(self, cpu: Cpu, by: float) -> None:
        self._heat[cpu.id] += by
        self._core_heat[cpu.core] += by
        self._known, self._peak = {}, None


def part_for(nics: Iterable[str], places: Mapping[QueueGroup, int]) -> dict[QueueGroup, int]:
    """These are the places of the NICs' groups, and of other NICs that must make way for them."""
    moves = [(group, cpu) for group, cpu in places.items() if cpu != group.cpu]
    names, more = set[str](), set(nics)
    while more:
        names |= more
        targets = {cpu for group, cpu in moves if group.nic in names}
        more = {group.nic for group, _ in moves if group.cpu in targets} - names
    return {group: cpu for group, cpu in places.items() if group.nic in names}
