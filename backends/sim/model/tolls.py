"""What a scenario's faults take from each route. It changes only with the settings."""

from collections.abc import Sequence

from msgspec import Struct

from nictune.backends.sim.faults import FAULTS, Point, lost_share, meets
from nictune.backends.sim.scenario import Fault, Scenario
from nictune.backends.sim.state import State

from .meters import Key, Meter
from .routes import DataPath


class Charge(Struct, frozen=True):
    key: Key
    point: Point
    packets: float  # for each exchange that the ring and the CPUs let through to that point


class Toll(Struct, frozen=True):
    """These shares of a route's exchanges get past the faults up to each `Point`."""

    card: float = 1.0
    ip: float = 1.0
    socket: float = 1.0
    sending: float = 1.0
    network: float = 1.0
    charges: tuple[Charge, ...] = ()


_FREE = Toll()


def find_tolls(scenario: Scenario, state: State, routes: Sequence[DataPath]) -> dict[DataPath, Toll]:
    in_order = sorted(scenario.faults, key=lambda fault: list(FAULTS).index(fault.stage))
    shares = {fault: share for fault in in_order if (share := lost_share(fault, state))}
    return {route: _toll(route, shares) if shares else _FREE for route in routes}


def _toll(route: DataPath, shares: dict[Fault, float]) -> Toll:
    left, kept, charges = 1.0, list[float](), list[Charge]()
    for point in Point:
        for fault, share in shares.items():
            if FAULTS[fault.stage].point is point and (packets := _packets_met(fault, route)):
                lost = left * share * packets
                charges.append(Charge((Meter.LOST, fault, route.source.exchange.kind), point, lost))
                if fault.port:
                    charges.append(Charge((Meter.SOCKET_DROPS, fault), point, lost))
                left *= 1 - share
        kept.append(left)
    card, ip, socket, sending, network = kept
    return Toll(card, ip, socket, sending, network, tuple(charges))


def _packets_met(fault: Fault, route: DataPath) -> float:
    """The fault counts this many packets for an exchange that it loses."""
    source, point = route.source, FAULTS[fault.stage].point
    if not meets(fault, source.exchange.kind, route.card.name, route.out_card.name):
        return 0
    packets = (route.footprint.tx if point in (Point.SENDING, Point.NETWORK) else route.footprint.rx).count
    if fault.stage == "listen":  # a load's streams connect only once, unless that is their test
        return 1 if source.background or source.exchange.connects else 0
    if fault.stage == "reassembly":
        return packets if packets > 1 else 0
    # A datagram is whole at its socket, and its sender gives up at the first fragment that is refused.
    whole = source.exchange.kind == "udp" and point not in (Point.CARD, Point.IP)
    return min(1, packets) if whole else packets
