"""How many queues each CPU has, and how much load.

A set of CPUs is an int with a bit for each, so it is searched at once.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from operator import or_

from nictune.core.host.topology import Cpu


def bits_of(cpus: Iterable[Cpu]) -> int:
    return sum(1 << cpu.id for cpu in cpus)


def ids_in(bits: int) -> Iterator[int]:
    while bits:
        highest = bits.bit_length() - 1
        yield highest
        bits ^= 1 << highest


class Occupancy:
    def __init__(self) -> None:
        self.on = defaultdict[int, int](int)  # by CPU
        self.at_least = defaultdict[int, int](int, {0: ~0})  # by a number, the CPUs that have so many

    def add(self, cpu: int) -> None:
        self.on[cpu] += 1
        self.at_least[self.on[cpu]] |= 1 << cpu

    def remove(self, cpu: int) -> None:
        self.at_least[self.on[cpu]] ^= 1 << cpu
        self.on[cpu] -= 1


class Ranking:
    """CPUs of one speed stand in the order of their heat."""

    def __init__(self, cpus: Iterable[Cpu], heat: Mapping[int, float]) -> None:
        self._bits, self._heat = {cpu.id: 1 << cpu.id for cpu in cpus}, heat
        self._order = list(self._bits)
        self._heats: list[float] = []
        self._coolest: list[int] = []  # by a number, that many of the coolest CPUs
        self.is_stale = True

    def up_to(self, heat: float) -> int:
        if self.is_stale:
            self._order.sort(key=self._heat.__getitem__)
            self._heats = list(map(self._heat.__getitem__, self._order))
            self._coolest = list(accumulate(map(self._bits.__getitem__, self._order), or_, initial=0))
            self.is_stale = False
        return self._coolest[bisect_right(self._heats, heat)]
