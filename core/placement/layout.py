"""The busy queues on their CPUs: which of them a move would help, and the few moves that help them all.

A fault counts only while a better CPU exists, so a host that cannot do better hears nothing. No CPU is
better if the move would make it hotter than the hottest is now.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce
from operator import or_

from msgspec import Struct

from nictune.core.host.topology import Cpu, Topology

from .faults import SIBLING_WEIGHT, Fault, Judge, QueueGroup
from .occupancy import Occupancy, Ranking, bits_of, ids_in

RELIEF = 0.2  # of a full CPU's load: where the numbers of queues are even, a move must gain this much
_ROUNDS = 16  # one move can make room for another, but that dies out in a few
_SLACK = 1 + 1e-9  # for sums of floats
_PILED, _REMOTE, _ISOLATED, _CPU_0, _SIBLINGS = Fault  # an enum's members are slow to look up
_ASTRAY = frozenset({_REMOTE, _ISOLATED})


class Loads(Struct, frozen=True):
    """They are in the unit of the groups' weights."""

    other: Mapping[int, float] = {}  # by CPU, the work that no queue accounts for
    heavy: float = math.inf  # from here, a CPU is full


class _Choice(Struct, frozen=True):
    """A NIC's queues may go to the CPUs of its pool, and these parts of it cure their faults."""

    pool: int
    apart: int  # from CPU 0's core
    home: int
    shared: int  # not isolated


def _choice(pool: Sequence[Cpu], node: int | None, spared: int | None) -> _Choice:
    return _Choice(
        bits_of(pool),
        bits_of(cpu for cpu in pool if cpu.core != spared),
        bits_of(cpu for cpu in pool if cpu.node == node),
        bits_of(cpu for cpu in pool if not cpu.isolated),
    )


class Layout:
    def __init__(self, topology: Topology, groups: Sequence[QueueGroup], loads: Loads | None = None) -> None:
        loads = loads or Loads()
        self._groups, self._heavy = groups, loads.heavy
        self._cpus = {cpu.id: cpu for cpu in topology.cpus}
        self._ranks, self._spared = topology.thread_ranks(), topology.housekeeping_core
        self._pools = {node: topology.usable(node) for node in {group.node for group in groups}}
        self._choices = {node: _choice(pool, node, self._spared) for node, pool in self._pools.items()}
        self._threads = defaultdict[int, int](int)  # by core
        for each in topology.cpus:
            self._threads[each.core] |= 1 << each.id
        self._places: dict[QueueGroup, Cpu] = {}
        self._judge = Judge[QueueGroup](())
        by_nic = defaultdict[str, Occupancy](Occupancy)
        self._all, self._own = Occupancy(), {group: by_nic[group.nic] for group in groups}  # of busy groups
        self._on_busy_cores = 0
        self._heat, self._core_heat = dict.fromkeys(self._cpus, 0.0), defaultdict[int, float](float)
        self._found = defaultdict[int | None, float](float)  # all queues as they were, to break ties
        self._rankings = {
            speed: Ranking((cpu for cpu in topology.cpus if cpu.speed == speed), self._heat)
            for speed in {cpu.speed for cpu in topology.cpus}
        }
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
        return any(group.movable and self._is_curable(group, {fault}) for group in self._places)

    def after(self, places: Mapping[QueueGroup, int]) -> "Layout":
        for group, cpu in places.items():
            if group.busy and self._places.get(group) is not self._cpus[cpu]:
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
        home, peak = self._cpus[group.cpu], self._hottest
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
        astray = [g for g in groups if g in self._places and self._is_curable(g, _ASTRAY)]
        before = dict(self._heat)
        for group in astray:
            limit = before[self._places[group].id] / _SLACK
            if cpus := [cpu for cpu in self._pools[group.node] if self._with(group, cpu) < limit]:
                self._put(group, self._best(group, cpus))
            else:
                self._improve(group)

    def _improve(self, group: QueueGroup) -> bool:
        if cures := self._cures(group):
            better = ids_in(reduce(or_, cures.values()))
            self._put(group, self._best(group, map(self._cpus.__getitem__, better)))
        return bool(cures)

    def _is_curable(self, group: QueueGroup, faults: Collection[Fault]) -> bool:
        held = self._judge.faults(self._places[group], group.node)
        return not held.isdisjoint(faults) and any(fault in faults for fault in self._cures(group))

    def _cures(self, group: QueueGroup) -> dict[Fault, int]:
        here, cures = self._places[group], {}
        for fault in self._judge.faults(here, group.node):
            if cpus := self._room(group, here.id, fault):
                limit = math.nextafter(self._heat[here.id] / _SLACK, -1) if fault is _PILED else self._hottest
                cpus &= self._bearing(group, limit)
            if not cpus and fault is _PILED and self._heat[here.id] >= self._heavy:
                cpus = self._relieving(group, here)
            if cpus:
                cures[fault] = cpus
        return cures

    def _room(self, group: QueueGroup, here: int, fault: Fault) -> int:
        """By the numbers of queues alone, these CPUs would cure the fault."""
        choice = self._choices[group.node]
        if fault is _SIBLINGS:
            return choice.apart & ~self._on_busy_cores
        own, every = self._own[group], self._all
        ours, total = own.on[here], every.on[here]
        if fault is _PILED:
            fewer = choice.apart & ~(own.at_least[ours] | every.at_least[total - 1])
            return fewer | choice.pool & ~own.at_least[ours - 1]
        if fault is _CPU_0:
            return choice.apart & ~(own.at_least[ours] | every.at_least[total])
        return choice.home & ~own.at_least[1] if fault is _REMOTE else choice.shared

    def _relieving(self, group: QueueGroup, here: Cpu) -> int:
        """A full CPU is worth relieving even where the numbers of queues are even."""
        heat = self._heat[here.id]
        if group.weight / here.speed < RELIEF * heat:
            return 0
        return self._choices[group.node].apart & self._bearing(group, (1 - RELIEF) * heat * _SLACK)

    def _bearing(self, group: QueueGroup, heat: float) -> int:
        """With the group, these CPUs would be no hotter than `heat`."""
        cpus = 0
        for speed, ranking in self._rankings.items():
            cpus |= ranking.up_to(heat - group.weight / speed)
        return cpus

    @property
    def _hottest(self) -> float:
        self._peak = self._peak or max(self._heat.values())
        return self._peak * _SLACK

    def _best(self, group: QueueGroup, cpus: Iterable[Cpu]) -> Cpu:
        def cost(cpu: Cpu) -> tuple[float, ...]:
            felt = group.weight / cpu.speed + SIBLING_WEIGHT * (self._core_heat[cpu.core] - heat[cpu.id])
            order = self._found.get(cpu.id, 0), self._ranks[cpu.id], cpu.id
            return cpu.core == self._spared, round(felt, 6), cpu.id == 0, *order

        heat, cpus = self._heat, list(cpus)
        least = min([heat[cpu.id] for cpu in cpus]) + 1e-6
        coolest = [cpu for cpu in cpus if heat[cpu.id] <= least]
        return min(coolest, key=cost) if len(coolest) > 1 else coolest[0]

    def _with(self, group: QueueGroup, cpu: Cpu) -> float:
        return self._heat[cpu.id] + group.weight / cpu.speed

    def _put(self, group: QueueGroup, cpu: Cpu) -> None:
        if old := self._places.get(group):
            self._judge.remove(group, old)
            self._own[group].remove(old.id)
            self._all.remove(old.id)
            if not self._judge.on_core[old.core]:
                self._on_busy_cores ^= self._threads[old.core]
            self._warm(old, -group.weight / old.speed)
        self._places[group] = cpu
        self._judge.add(group, cpu)
        self._own[group].add(cpu.id)
        self._all.add(cpu.id)
        self._on_busy_cores |= self._threads[cpu.core]
        self._warm(cpu, group.weight / cpu.speed)

    def _warm(self, cpu: Cpu, by: float) -> None:
        self._heat[cpu.id] += by
        self._core_heat[cpu.core] += by
        self._rankings[cpu.speed].is_stale, self._peak = True, None


def part_for(nics: Iterable[str], places: Mapping[QueueGroup, int]) -> dict[QueueGroup, int]:
    """These are the places of the NICs' groups, and of other NICs that must make way for them."""
    moves = [(group, cpu) for group, cpu in places.items() if cpu != group.cpu]
    names, more = set[str](), set(nics)
    while more:
        names |= more
        targets = {cpu for group, cpu in moves if group.nic in names}
        more = {group.nic for group, _ in moves if group.cpu in targets} - names
    return {group: cpu for group, cpu in places.items() if group.nic in names}
