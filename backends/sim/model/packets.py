"""What one exchange comes to in packets and CPU time, given a port's MTU and offloads."""

import math
from collections.abc import Mapping

from msgspec import Struct

from nictune.backends.sim.features import GRO, GSO, LRO, RX_CHECKSUM, TSO, TX_CHECKSUM
from nictune.backends.sim.scenario import Costs

from .sources import Exchange, Source

MICROSECOND = 1e-6

_HEADERS = {"tcp": 52, "udp": 28}
_ETHERNET, _MIN_FRAME = 14, 60
_FRAMING = 24  # checksum, preamble and the gap between frames
_HANDSHAKE_IN, _HANDSHAKE_OUT = 4, 3
_BATCH = 8  # segments that pass the stack as one when an offload merges or splits them
_BULK_BYTES = 10_000


class Packets(Struct, frozen=True):
    count: float
    bytes: float

    def wire_seconds(self, speed: int) -> float:
        return (self.bytes + self.count * _FRAMING) * 8 / speed * MICROSECOND


class Footprint(Struct, frozen=True):
    """Times are seconds of an undisturbed CPU on the card's node."""

    rx: Packets
    tx: Packets
    receive: float
    stack: float
    transmit: float
    application: float

    @property
    def bulk(self) -> bool:
        """Bulk traffic comes in trains of full packets."""
        return max(self.rx.bytes, self.tx.bytes) > _BULK_BYTES


def footprint(
    source: Source, mtu: int, offloads: Mapping[str, bool], per_poll: float, costs: Costs
) -> Footprint:
    """GRO can merge only the packets that one poll finds."""
    exchange = source.exchange
    rx, tx = _packets(exchange, mtu)
    tcp = exchange.protocol == "tcp"
    merged = min(_BATCH, per_poll) if tcp and (offloads[GRO] or offloads[LRO]) else 1
    split = _BATCH if tcp and offloads[TSO] else 2 if tcp and offloads[GSO] else 1
    traversals = max(1, rx.count / merged, tx.count / split) + (_HANDSHAKE_IN if exchange.connects else 0)
    summed = (0 if offloads[RX_CHECKSUM] else rx.bytes) + (0 if offloads[TX_CHECKSUM] else tx.bytes)
    times = (
        rx.count * (costs.receive + (costs.merging if offloads[GRO] else 0)),
        # A router does not look at the payload's checksum.
        traversals * costs.stack + (0 if exchange.forward else summed * costs.checksum),
        tx.count * costs.transmit,
        _application(exchange, costs),
    )
    return Footprint(rx, tx, *(time * MICROSECOND * source.luck for time in times))


def _packets(exchange: Exchange, mtu: int) -> tuple[Packets, Packets]:
    headers = _HEADERS[exchange.protocol]

    def segments(payload: int) -> float:
        exact = payload / (mtu - headers)
        return exact if exchange.message and exchange.protocol == "tcp" else math.ceil(exact)

    def framed(count: float, payload: int) -> Packets:
        return Packets(count, max(count * _MIN_FRAME, payload + count * (headers + _ETHERNET)))

    inward, outward = segments(exchange.received), segments(exchange.sent)
    if exchange.forward:
        return (framed(inward, exchange.received),) * 2
    if exchange.protocol == "tcp":  # acknowledgements ride on data where there is some
        inward, outward = max(inward, outward / _BATCH), max(outward, inward / _BATCH)
    if exchange.connects:
        inward, outward = inward + _HANDSHAKE_IN, outward + _HANDSHAKE_OUT
    return framed(inward, exchange.received), framed(outward, exchange.sent)


def _application(exchange: Exchange, costs: Costs) -> float:
    if exchange.forward:
        return 0.0
    payload = exchange.received + exchange.sent
    calls = payload / exchange.message * costs.system_call if exchange.message else costs.application
    return calls + payload * costs.copy
