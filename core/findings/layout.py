"""Which queues sit badly, and moves that leave none that do.

A seat counts as bad only while a better one exists, so that a host that cannot do better hears nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache

from msgspec import Struct

from ..host import Nic, Queue
from ..topology import Cpu, Topology

_ROUNDS = 8  # one move can spoil another seat, but that dies out in two or three


class Flaw(Enum):
    PILED = auto()
    REMOTE = auto()
    ISOLATED = auto()
    CPU_0 = auto()
    SIBLINGS = auto()


class Seat(Struct, frozen=True, cache_hash=True):
    """A queue and where it is. rxN and txN on one CPU are one seat, and travel together."""

    queues: tuple[Queue, ...]
    node: int | None  # of its NIC
    cpu: int | None  # None if it has no CPU of its own
    busy: bool
    movable: bool

    @property
    def nic(self) -> str:
        return self.queues[0].nic


def queues_of(seats: Iterable[Seat]) -> list[Queue]:
    return [queue for seat in seats for queue in seat.queues]


def cores_for(topology: Topology, nic: Nic) -> int:
    """How many queues get a core each. CPU 0's is spared where that leaves more than one."""
    cores = {cpu.core for cpu in topology.usable(nic.node)}
    return len(cores - {topology.housekeeping_core} if len(cores) > 2 else cores)


class Layout:
    """Seats on CPUs, with the counts that the choices rest on."""

    def __init__(self, topology: Topology, seats: Sequence[Seat]) -> None:
        self._cpus = {cpu.id: cpu for cpu in topology.cpus}
        self._pools = {node: topology.usable(node) for node in {seat.node for seat in seats}}
        self._ranks = topology.thread_ranks()
        self._spared = topology.housekeeping_core
        self._seats = seats
        self._own: dict[str, Counter[int]] = defaultdict(Counter)
        self._on_cpu: Counter[int] = Counter()
        self._on_core: Counter[int] = Counter()
        self.places: dict[Seat, int] = {}

    def put(self, seat: Seat, cpu: int) -> None:
        self.places[seat] = cpu
        self._count(seat, cpu, 1)

    def lift(self, seat: Seat) -> None:
        if seat in self.places:
            self._count(seat, self.places.pop(seat), -1)

    def _count(self, seat: Seat, cpu: int, by: int) -> None:
        self._own[seat.nic][cpu] += by
        self._on_cpu[cpu] += by
        self._on_core[self._cpus[cpu].core] += by

    def flaws(self, seats: Iterable[Seat]) -> dict[Seat, set[Flaw]]:
        """Of those that have any."""
        rooms: dict[str, _Room] = {}
        found = {}
        for seat in seats:
            if seat.nic not in rooms:
                rooms[seat.nic] = self._room(seat)
            if seat in self.places and (flaws := self._flaws(seat, rooms[seat.nic])):
                found[seat] = flaws
        return found

    def _room(self, seat: Seat) -> "_Room":
        pool, own = self._pools[seat.node], self._own[seat.nic]
        apart = [cpu for cpu in pool if cpu.core != self._spared]
        held = {self.places.get(other, other.cpu) for other in self._seats if other.nic == seat.nic}
        return _Room(
            fewest_own=min((own.get(cpu.id, 0) for cpu in pool), default=len(self._seats)),
            crowds={(own.get(cpu.id, 0), self._on_cpu.get(cpu.id, 0)) for cpu in apart},
            free_core=any(not self._on_core.get(cpu.core) for cpu in apart),
            on_node=any(cpu.node == seat.node and cpu.id not in held for cpu in pool),
            unisolated=any(not cpu.isolated for cpu in pool),
        )

    def _flaws(self, seat: Seat, room: "_Room") -> set[Flaw]:
        cpu = self._cpus[self.places[seat]]
        own, others = self._own[seat.nic][cpu.id] - 1, self._on_cpu[cpu.id] - 1
        elsewhere = [crowd for of_own, crowd in room.crowds if of_own <= own]
        holds = {
            Flaw.PILED: room.fewest_own < own or any(crowd < others for crowd in elsewhere),
            Flaw.REMOTE: None not in (seat.node, cpu.node) and cpu.node != seat.node and room.on_node,
            Flaw.ISOLATED: cpu.isolated and room.unisolated,
            Flaw.CPU_0: cpu.id == 0 and any(crowd <= others for crowd in elsewhere),
            Flaw.SIBLINGS: self._on_core[cpu.core] > self._on_cpu[cpu.id] and room.free_core,
        }
        return {flaw for flaw, held in holds.items() if held}

    def settle(self, seats: Sequence[Seat]) -> None:
        """Add seats, and move those of them that sit badly."""
        for seat in seats:
            if seat.cpu is not None:
                self.put(seat, seat.cpu)
        movable = [seat for seat in seats if seat.movable and self._pools[seat.node]]
        for _ in range(_ROUNDS):
            flawed = self.flaws(movable)
            if not (moving := [seat for seat in movable if seat in flawed or seat not in self.places]):
                return
            for seat in moving:
                self.lift(seat)
            for seat in moving:  # one of each pile stays, before a newcomer can take its place
                if self._may_stay(seat, flawed) and (best := self._best(seat)) == seat.cpu:
                    self.put(seat, best)
            for seat in moving:
                if seat not in self.places:
                    self.put(seat, self._best(seat))

    def _may_stay(self, seat: Seat, flawed: dict[Seat, set[Flaw]]) -> bool:
        return seat in flawed and flawed[seat] <= {Flaw.PILED, Flaw.SIBLINGS}

    def _best(self, seat: Seat) -> int:
        own, on_cpu, on_core = self._own[seat.nic].get, self._on_cpu.get, self._on_core.get

        def reluctance(cpu: Cpu) -> tuple[int, ...]:
            crowding = own(cpu.id, 0), cpu.core == self._spared, on_cpu(cpu.id, 0), on_core(cpu.core, 0)
            return *crowding, cpu.id == 0, cpu.id != seat.cpu, self._ranks[cpu.id], cpu.id

        return min(self._pools[seat.node], key=reluctance).id


class _Room(Struct, frozen=True):
    """What the CPUs that suit one NIC have to offer."""

    fewest_own: int  # of its seats on any of them
    crowds: set[tuple[int, int]]  # its seats and all seats, on each that is not on CPU 0's core
    free_core: bool
    on_node: bool  # one on its node has none of its queues
    unisolated: bool


@lru_cache(maxsize=4)
def flaws_of(topology: Topology, seats: tuple[Seat, ...]) -> dict[Seat, set[Flaw]]:
    """Among the busy seats."""
    layout, busy = Layout(topology, seats), [seat for seat in seats if seat.busy]
    for seat in busy:
        if seat.cpu is not None:
            layout.put(seat, seat.cpu)
    return layout.flaws(busy)


@lru_cache(maxsize=8)
def settled(topology: Topology, seats: tuple[Seat, ...]) -> dict[Seat, int]:
    """The busy seats choose first, and the quiet ones take what is left."""
    layout = Layout(topology, seats)
    layout.settle([seat for seat in seats if seat.busy])
    layout.settle([seat for seat in seats if not seat.busy])
    return layout.places
