"""Full-scale values for gauges and heatmaps."""

import math
from collections.abc import Sequence

from msgspec import Struct

from nictune.core.counters.frame import Flow

_WIRE_OVERHEAD = 24  # bytes of preamble, checksum and gap that interface counters leave out
_SMALLEST_FRAME = 60


class GaugeScale(Struct, frozen=True):
    full: float  # packets per second
    basis: str  # what `full` stands for


def gauge_scale(history: Sequence[Flow | None], megabits: int | None) -> GaugeScale:
    """Full scale is line rate at the current mean packet size, or else the peak."""
    flow = history[-1] if history else None
    if megabits and flow and flow.packets:
        size = max(_SMALLEST_FRAME, flow.bytes / flow.packets)
        line_rate = megabits * 1e6 / 8 / (size + _WIRE_OVERHEAD)
        # A virtual NIC can outrun the speed that it claims.
        if flow.packets <= line_rate * 1.05:
            return GaugeScale(line_rate, f"line rate at {size:.0f} B")
    return GaugeScale(max((flow.packets for flow in history if flow), default=0.0), "peak")


def round_ceiling(value: float, floor: float = 10) -> float:
    """A round number keeps a colour scale still while rates jitter."""
    value = max(value, floor)
    magnitude = 10.0 ** math.floor(math.log10(value))
    return next(step * magnitude for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * magnitude >= value)
