"""The loss along the path that our own load does not account for."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import BACKLOG, ELSEWHERE, HOST, RING, nic_of
from nictune.core.host.host import Host
from nictune.core.path.counts import Count
from nictune.core.path.owners import Owner
from nictune.core.path.stages import STAGES, CountKind

from .load_spec import IPERF3, NETPERF, LoadSpec

_OF_ONE_FLOW = ("reassembly", "listen", "tcp-memory", "udp-buffer")  # the rest drop whatever comes
_NEVER_FRAGMENTED = 1232  # bytes of a datagram, at IPv6's smallest MTU
_OUR_PROGRAMS = ("netserver", NETPERF, IPERF3, "")  # one that could not be named may be ours


class Place(Struct, frozen=True):
    stage: str
    subject: str  # a NIC, the host, or the other namespaces

    @property
    def name(self) -> str:
        where = {HOST: "the path", ELSEWHERE: "the path of other namespaces"}.get(self.subject, self.subject)
        return f"{where} at {self.stage}"


class OtherTraffic(Struct, frozen=True):
    """It covers the stages that a port's own drops and the backlog's do not."""

    counts: tuple[Count, ...] = ()
    load: LoadSpec = LoadSpec(tool="none")
    carriers: dict[str, tuple[str, ...]] = {}  # the interfaces that our load can cross, with their ports

    @classmethod
    def of(
        cls, table: Sequence[Count], host: Host, load: LoadSpec, loaded: Collection[str]
    ) -> "OtherTraffic":
        counts = tuple(c for c in table if c.kind is CountKind.LOSS and c.key not in (RING, BACKLOG))
        addresses = {leg.listen for leg in load.legs()}
        owners = [nic for nic in host.nics if addresses.intersection(nic.addresses)]
        # A client can be a guest or a container behind the bridge that has the address.
        near = {*loaded, *(name for nic in owners for name in (nic.name, *nic.members))}
        below = {nic.name: tuple(port.name for port in host.ports(nic.name)) for nic in host.nics}
        carriers = {name: ports for name, ports in below.items() if near.intersection((name, *ports))}
        return cls(counts, load, carriers | ({} if load.passive else {"lo": ()}))

    def losses(self, frame: Frame, ports: Collection[str]) -> Iterator[tuple[Place, float, float]]:
        """Each place comes with the packets that it was offered, and those that it lost."""
        lost: dict[Place, float] = defaultdict(float)
        passed: dict[Place, dict[str, float]] = defaultdict(dict)  # counts that share a basis have it once
        for count in self.counts:
            basis = frame.events.get(count.of, {})
            for subject, rate in frame.events.get(count.key, {}).items():
                if subject in ports and (count.stage == "tx-ring" or _is_stale(frame, subject)):
                    continue
                place = _place(count.stage, subject)
                lost[place] += rate
                if subject in basis:
                    passed[place][f"{count.of} {subject}"] = basis[subject]
        for place, rate in lost.items():
            through = sum(passed[place].values()) if passed[place] else _packets(frame, place, ports)
            yield place, through + rate, rate

    def is_shared(self, place: Place) -> bool:
        """Our load can lose packets there."""
        if self.load.passive:
            return False
        if nic_of(place.subject) != HOST:
            return place.subject in self.carriers
        if place.stage not in _OF_ONE_FLOW or self.load.is_command:
            return True
        test, largest = self.load.test, max((max(leg.size, leg.reply) for leg in self.load.legs()), default=0)
        meets = {
            "reassembly": test.startswith("UDP") and largest > _NEVER_FRAGMENTED,
            "tcp-memory": test.startswith("TCP"),
            "udp-buffer": test == "UDP_STREAM",  # a stream of requests never has two datagrams waiting
        }
        # Our servers are in our own namespace. A client, which takes what they send, may be in another.
        reaches = place.subject == HOST or self._streams_out or place.stage == "reassembly"
        return reaches and meets.get(place.stage, True)

    def needs_owners(self, place: Place) -> bool:
        """Only the sockets that lose can tell whose loss it is."""
        return place.stage in _OF_ONE_FLOW and self.is_shared(place)

    def suffers(self, place: Place, frame: Frame, live: Collection[str]) -> bool:
        """Loss at this place is other traffic's, in part at least. `live` are the ports that carry some."""
        if not self.is_shared(place):
            return True
        if self.needs_owners(place):
            owners = owners_at(place, frame)
            return bool(owners) and not any(map(self._may_be_ours, owners))
        if STAGES[place.stage].sends and self._streams_out:
            return False  # a stream fills its own queue, and the more so the faster it gets
        return any(port in live for port in self.carriers.get(place.subject, live))

    @property
    def _streams_out(self) -> bool:
        return any(leg.outward for leg in self.load.legs())

    def _may_be_ours(self, owner: Owner) -> bool:
        return owner.process in _OUR_PROGRAMS or owner.port in (None, *(leg.port for leg in self.load.legs()))


def owners_at(place: Place, frame: Frame) -> list[Owner]:
    there = (owner for owner in frame.owners if owner.stage == place.stage and not owner.logged)
    return [owner for owner in there if (ELSEWHERE if owner.elsewhere else owner.nic) == place.subject]


def _place(stage: str, subject: str) -> Place:
    return Place(stage, subject if subject == ELSEWHERE else nic_of(subject))


def _is_stale(frame: Frame, port: str) -> bool:
    """One burst would confirm itself in a frame that repeats the last rates."""
    return port in frame.nics and frame.nics[port].repeated


def _packets(frame: Frame, place: Place, ports: Collection[str]) -> float:
    names = [place.subject] if place.subject in frame.nics else [port for port in ports if port in frame.nics]
    traffic = frame.traffic(names)
    return (traffic.tx if STAGES[place.stage].sends else traffic.rx).packets if traffic else 0.0
