"""Which ports and queues are at work, and how hard. The findings and the map's notes both ask here."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import cast

from msgspec import Struct

from nictune.core.counters.columns import Picker, as_steps, picker, places_of
from nictune.core.counters.frame import Frame
from nictune.core.host.host import Direction, Host, Nic, Queue
from nictune.core.remembering import while_same

BUSY_RATE = 500  # packets or interrupts a second
BUSY_TOTAL = 1_000_000  # the same since boot, where there are no rates
IN_USE_RATE = 20  # packets a second on a port: more than the chatter of an idle link
LEAST_SHARE = 0.01  # of the busiest one's packets since boot: given time, anything gathers a million
PART = 0.1  # of the work of a CPU's busiest queue: with less, a queue is no part of that CPU's load
_TWO_POLLS = 128  # packets
_CELLS_A_PACKET = 64  # a count in /proc/interrupts takes 11 bytes, and each packet may be acknowledged


def port_packets(counts: Frame, nic: Nic) -> float:
    rates = counts.nics.get(nic.name)
    return rates.rx.packets + rates.tx.packets if rates else 0


def queue_packets(counts: Frame, queue: Queue) -> float | None:
    rx, tx = counts.packets.get(queue.rx_ring), counts.packets.get(queue.tx_ring)
    return tx if rx is None else rx + (tx or 0)


@lru_cache(maxsize=256)
def _queue_ids(nic: Nic) -> list[str]:
    """The map asks in every tick."""
    return [queue.id for queue in nic.queues]


@while_same
def _ring_pickers(rings: Collection[str], *nics: Nic) -> dict[str, tuple[Picker, Picker]]:
    """By NIC, they take its queues' rx and tx rings. One that is not counted has the place after the last."""
    places = places_of(tuple(rings))

    def of(wanted: Iterable[str]) -> Picker:
        return picker([places.get(ring, len(places)) for ring in wanted])

    return {nic.name: (of(q.rx_ring for q in nic.queues), of(q.tx_ring for q in nic.queues)) for nic in nics}


def _own_packets(host: Host) -> float:
    """One reading takes at most this many. Most of it is the table of interrupts by CPU."""
    cpus = len(host.topology.cpus)
    rows = len(host.queues) + 4 * cpus + 100  # disks have a queue for each CPU too
    return 100 + rows * cpus / _CELLS_A_PACKET


class Workload(Struct, frozen=True, dict=True):
    host: Host
    counts: Frame
    nics: Sequence[Nic]
    landing: Mapping[str, int]  # the CPU of each queue's id, where it is known
    working: Collection[int]  # the CPUs that softirq loads
    full: Collection[int]  # those of them that it saturates
    readings: int = 1  # that nictune took during `counts`
    lenience: float = 1

    @cached_property
    def _own(self) -> dict[str, float]:
        host, counts = self.host, self.counts
        names = () if counts.since_boot or not counts.seconds else host.via
        ports = [port.name for name in names if host.find_nic(name) for port in host.ports(name)]
        return dict.fromkeys(ports, _own_packets(host) * self.readings / counts.seconds) if ports else {}

    def traffic(self, nic: Nic) -> float:
        """Our own connection's packets are left out."""
        return max(0, port_packets(self.counts, nic) - self._own.get(nic.name, 0))

    def is_in_use(self, nic: Nic) -> bool:
        return self._is_some(self.traffic(nic))

    def _is_some(self, packets: float) -> bool:
        return packets >= (BUSY_TOTAL if self.counts.since_boot else IN_USE_RATE) * self.lenience

    @cached_property
    def packets(self) -> dict[str, list[float | None]]:
        """Each NIC has `queue_packets` for its queues."""
        rings = as_steps(self.counts.packets)
        steps, seconds = [*rings.steps, None], rings.seconds

        def of_rings(rx_rings: Picker, tx_rings: Picker) -> list[float | None]:
            ways = zip(rx_rings(steps), tx_rings(steps), strict=True)
            return [tx and tx / seconds if rx is None else (rx + (tx or 0)) / seconds for rx, tx in ways]

        return {nic: of_rings(*its) for nic, its in _ring_pickers(rings.names, *self.nics).items()}

    @cached_property
    def _counts(self) -> list[float]:
        return list(chain.from_iterable(map(self._counted_on, self.nics)))

    @cached_property
    def _counted(self) -> dict[str, float]:
        return dict(zip(chain.from_iterable(map(_queue_ids, self.nics)), self._counts, strict=True))

    def _counted_on(self, nic: Nic) -> list[float]:
        """Where a queue has no packets, its interrupts count."""
        ids, packets = _queue_ids(nic), port_packets(self.counts, nic)
        theirs = self.traffic(nic) / packets if packets else 1
        if theirs == 1 and all(counted := self.packets[nic.name]):
            return cast(list[float], counted)
        each = self._packets_each(nic) if None in self.packets[nic.name] else 1

        def by_interrupts(queue: str, own: float | None) -> float:
            row = self.counts.interrupts.get(queue)
            return sum(row.values()) * (each if own is None else 1) if row else 0.0

        pairs = zip(ids, self.packets[nic.name], strict=True)
        return [(own or by_interrupts(queue, own)) * theirs for queue, own in pairs]

    def _packets_each(self, nic: Nic) -> float:
        """Where the driver does not count a queue's packets, the port's are shared out by interrupts."""
        rows = (self.counts.interrupts.get(queue.id, {}) for queue in nic.queues)
        return max(1, port_packets(self.counts, nic) / max(1, sum(sum(row.values()) for row in rows)))

    @cached_property
    def presumed(self) -> dict[str, float]:
        """These queues are on a full CPU, and their counts tell nothing. Each gets an even share."""
        in_use = (nic for nic in self.nics if self.full and self.is_in_use(nic))
        return {queue.id: self._even_share(nic, queue) for nic in in_use for queue in self._uncounted(nic)}

    def _uncounted(self, nic: Nic) -> list[Queue]:
        """A full CPU polls its queues in turn without interrupts, and a short look can miss a turn."""
        packets, seconds = self.packets[nic.name], self.counts.seconds
        busiest = max(filter(None, packets), default=0)
        if self.counts.since_boot or (busiest * seconds > _TWO_POLLS and None not in packets):
            return []
        pairs = zip(nic.queues, packets, strict=True)
        polled = ((queue, own) for queue, own in pairs if self.landing.get(queue.id) in self.full)
        # Nothing but its interrupts shows that a vector of an unknown driver is a queue at all.
        queues = {
            q: own for q, own in polled if q.direction is not Direction.UNLABELLED or self._counted[q.id]
        }
        most = max(filter(None, queues.values()), default=0)
        brief = 0 < most * seconds <= _TWO_POLLS and most == busiest
        return [queue for queue, own in queues.items() if brief or own is None]

    def _even_share(self, nic: Nic, queue: Queue) -> float:
        rates = self.counts.nics[nic.name]
        one_way = {Direction.RX: rates.rx.packets, Direction.TX: rates.tx.packets}
        share = one_way.get(queue.direction, self.traffic(nic))
        return share / sum(other.direction is queue.direction for other in nic.queues)

    @cached_property
    def work(self) -> dict[str, float]:
        """Each queue's id maps to its packets, counted or estimated."""
        return self._counted | self.presumed if self.presumed else self._counted

    @cached_property
    def busy(self) -> frozenset[str]:
        return frozenset(self.work) - self.idle

    @cached_property
    def idle(self) -> frozenset[str]:
        """A queue is busy by its own packets, or as a part of the work of a CPU that is busy."""
        work, least = self.work.values() if self.presumed else self._counts, BUSY_RATE * self.lenience
        if self.counts.since_boot:
            least = max(BUSY_TOTAL, LEAST_SHARE * max(work, default=0))
        if min(work, default=least) >= least:
            return frozenset()
        quiet = {queue for queue, packets in self.work.items() if packets < least}
        return frozenset(quiet - self._sharing_load(quiet, least))

    def _sharing_load(self, quiet: set[str], least: float) -> set[str]:
        """Only the CPUs of `quiet` queues are looked at."""
        work, landing, sharing = self.work, self.landing, set[str]()
        on_cpu: dict[int | None, list[str]] = {landing[queue]: [] for queue in quiet if queue in landing}
        for nic in self.nics:
            for queue in _queue_ids(nic) if on_cpu and self.is_in_use(nic) else ():
                if (cpu := landing.get(queue)) in on_cpu:
                    on_cpu[cpu].append(queue)
        for cpu, queues in on_cpu.items():
            works = [work[queue] for queue in queues]
            if sum(works) >= least or (cpu in self.working and self._is_some(sum(works))):
                part = PART * self.lenience * max(works)
                sharing.update(queue for queue in queues if work[queue] >= part)
        return sharing
