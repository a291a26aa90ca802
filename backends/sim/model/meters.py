"""What the model counts. A key is a meter and what it is counted by."""

from collections import defaultdict
from enum import IntEnum, auto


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


Readings = defaultdict[tuple[Meter | str | int, ...], float]

PER_CHANNEL = (
    Meter.RING_RX_PACKETS,
    Meter.RING_RX_BYTES,
    Meter.RING_TX_PACKETS,
    Meter.RING_TX_BYTES,
    Meter.QUEUE_INTERRUPTS,
)
# What a card counts, as against the kernel.
BY_CARD = frozenset(
    (
        *(Meter.RX_PACKETS, Meter.RX_BYTES, Meter.RX_MISSED, Meter.RX_BURST_MISSED),
        *(Meter.TX_PACKETS, Meter.TX_BYTES),
        *(Meter.RING_RX_PACKETS, Meter.RING_RX_BYTES, Meter.RING_TX_PACKETS, Meter.RING_TX_BYTES),
    )
)
