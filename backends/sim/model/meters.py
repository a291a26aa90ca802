"""What the model counts. A key is a meter and what it is counted by."""

from collections import defaultdict
from enum import IntEnum, auto

from nictune.backends.sim.scenario import Fault


class Meter(IntEnum):
    # By NIC.
    RX_PACKETS = auto()
    RX_BYTES = auto()
    RX_MISSED = auto()
    RX_BURST_MISSED = auto()  # the part of RX_MISSED that a larger ring would have held
    RX_DROPPED = auto()  # at a CPU's backlog, which counts them too
    TX_PACKETS = auto()
    TX_BYTES = auto()
    TX_DROPPED = auto()
    # By NIC and ring.
    RING_RX_PACKETS = auto()
    RING_RX_BYTES = auto()
    RING_TX_PACKETS = auto()
    RING_TX_BYTES = auto()
    # By NIC, ring and CPU.
    QUEUE_INTERRUPTS = auto()
    # By CPU; the first five are seconds.
    USER = auto()
    SYSTEM = auto()
    IDLE = auto()
    HARDIRQ = auto()
    SOFTIRQ = auto()
    PROCESSED = auto()
    BACKLOG_DROPS = auto()
    SQUEEZES = auto()
    STEERING_CALLS = auto()
    RESCHEDULES = auto()
    TIMER_TICKS = auto()
    DISK_INTERRUPTS = auto()
    # By the kind of exchange: tcp, udp or forwarded. A datagram counts once, however many fragments it has.
    DELIVERED = auto()
    SENT = auto()
    # By fault and kind of exchange.
    LOST = auto()
    # By fault, since its socket was opened.
    SOCKET_DROPS = auto()
    # For the whole host.
    REASSEMBLED = auto()
    FURTHER_FRAGMENTS = auto()  # beyond the first of each reassembled datagram


Key = tuple[Meter | Fault | str | int, ...]
Readings = defaultdict[Key, float]

_RINGS = {Meter.RING_RX_PACKETS, Meter.RING_RX_BYTES, Meter.RING_TX_PACKETS, Meter.RING_TX_BYTES}
_TOTALS = {Meter.RX_PACKETS, Meter.RX_BYTES, Meter.TX_PACKETS, Meter.TX_BYTES}
PER_CHANNEL = _RINGS | {Meter.QUEUE_INTERRUPTS}
BY_CARD = _RINGS | _TOTALS | {Meter.RX_MISSED, Meter.RX_BURST_MISSED}  # the kernel counts the rest
