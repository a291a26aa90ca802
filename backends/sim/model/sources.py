"""Traffic as the model sees it: flows that repeat one exchange, and where the card's hash sends them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from random import Random

from msgspec import Struct

from nictune.backends.sim.drivers import RSS_SLOTS
from nictune.backends.sim.scenario import Scenario, TrafficSpec
from nictune.backends.sim.state import Port

from .bonds import arrival

_PEER_CLASSES = 840  # a multiple of every number of members that a bond can have


class Exchange(Struct, frozen=True):
    """An exchange is a request and its response, a forwarded packet, or a piece of a stream."""

    protocol: str
    received: int  # bytes of payload
    sent: int
    forward: str | None = None
    connects: bool = False  # it opens and closes a connection of its own
    message: int | None = None  # in a stream, the bytes that one system call moves

    @property
    def kind(self) -> str:
        return "forwarded" if self.forward else self.protocol


class Flows(Struct, frozen=True):
    """The weights are by slot of the RSS table, for either way of hashing."""

    by_ports: Mapping[int, float]
    by_addresses: Mapping[int, float]
    by_peer: Mapping[int, float]  # by the peer's number, for a bond

    def by_ring(self, port: Port, protocol: str) -> dict[int, float]:
        with_ports = protocol == "tcp" or "udp4" in port.udp_ports_hashed
        table, rings = port.rss_table, dict[int, float]()
        for slot, weight in (self.by_ports if with_ports else self.by_addresses).items():
            rings[table[slot]] = rings.get(table[slot], 0.0) + weight
        return rings


class Peer(Struct, frozen=True):
    """These settings of a load client affect its flows."""

    gap: float = 0.0  # seconds between its interrupts
    bulk_gap: float = 0.0  # the same under trains of full packets
    scales_window: bool = True


class Source(Struct, frozen=True, eq=False):
    nic: str
    exchange: Exchange
    flows: Flows
    rate: float | None  # exchanges a second per unit of weight; None if each waits for the one before
    background: bool = False  # the scenario's own, served by its application
    gives_way: bool = False  # to a load on its NIC
    bound: bool = False  # its server runs on the node of its NIC
    luck: float = 1.0  # a factor on its costs and its round trip: no two runs are quite alike
    peer: Peer = Peer()


def background_sources(scenario: Scenario) -> list[Source]:
    numbered = enumerate(scenario.traffic)
    return [source for number, traffic in numbered for source in _background(scenario, traffic, number)]


def _background(scenario: Scenario, traffic: TrafficSpec, number: int) -> Iterator[Source]:
    """Traffic to a bond is one source for each member at which it arrives."""
    random, network = (Random(f"{scenario.seed} {what} {number}") for what in ("flows", "peers"))
    peer_slots, bond = [_slot(network) for _ in range(traffic.peers or 0)], scenario.bond(traffic.nic)
    weights = defaultdict[str, list[defaultdict[int, float]]](lambda: [defaultdict(float) for _ in range(3)])
    for flow in range(traffic.flows):
        slot, peer = _slot(random), flow % (traffic.peers or traffic.flows)
        weight = math.exp(random.gauss(0, traffic.skew))
        by_ports, by_addresses, by_peer = weights[
            arrival(bond, peer, network.random()) if bond else traffic.nic
        ]
        by_ports[slot] += weight
        by_addresses[peer_slots[peer] if peer_slots else slot] += weight
        by_peer[peer % _PEER_CLASSES] += weight
    exchange = Exchange(traffic.protocol, traffic.request, traffic.response, traffic.forward)
    rate = traffic.rate / sum(sum(tables[0].values()) for tables in weights.values())
    for nic, tables in weights.items():
        yield Source(nic, exchange, Flows(*tables), rate, background=True, gives_way=traffic.gives_way)


def client_flows(random: Random, streams: int, client: int) -> Flows:
    """The streams of one client differ only in their ports."""
    return Flows(Counter(_slot(random) for _ in range(streams)), {_slot(random): streams}, {client: streams})


def joined(parts: Iterable[Flows]) -> Flows:
    by_ports, by_addresses, by_peer = Counter[int](), Counter[int](), Counter[int]()
    for part in parts:
        by_ports.update(part.by_ports)
        by_addresses.update(part.by_addresses)
        by_peer.update(part.by_peer)
    return Flows(by_ports, by_addresses, by_peer)


def _slot(random: Random) -> int:
    return int(random.random() * RSS_SLOTS)
