"""How a queue's settings turn its packets into interrupts, delay and loss."""

from nictune.backends.sim.scenario import Costs, NicSpec
from nictune.backends.sim.state import Port, adapts

from .packets import MICROSECOND, Packets

_HANDLER_USECS = 4  # a vector stays masked while it is served, even with coalescing off
_ADAPTIVE_USECS = (8, 50)
_ADAPTIVE_BULK_USECS = 84
_ADAPTIVE_FULL_RATE = 1_500_000
_BURSTY_SHARE = 0.05  # of the packets, those that arrive while their CPU stalls
_POLLED_FLOOR = 0.04


def interrupt_gap(card: NicSpec, port: Port, packets: float, bulk: float) -> float:
    """The gap is a minimum, in seconds. `packets` is a rate, and `bulk` a share of it."""
    if not adapts(card, port):
        return max(port.rx_usecs, _HANDLER_USECS) * MICROSECOND
    least, most = _ADAPTIVE_USECS
    by_rate = least + (most - least) * min(1.0, packets / _ADAPTIVE_FULL_RATE)
    return (by_rate + bulk * (_ADAPTIVE_BULK_USECS - by_rate)) * MICROSECOND


def packets_per_poll(card: NicSpec, port: Port) -> float:
    """In bulk traffic, a poll finds the packet that interrupts and those that came during the gap."""
    return 1 + interrupt_gap(card, port, 0, bulk=1) / Packets(1, port.mtu).wire_seconds(card.speed)


def interrupt_rate(packets: float, gap: float, cpu_load: float) -> float:
    """A CPU that never empties its rings keeps polling them, with their interrupts off."""
    return packets / (1 + packets * gap) * max(_POLLED_FLOOR, 1 - cpu_load**3)


def overflow(packets: float, room: int, gap: float, costs: Costs) -> float:
    """A buffer loses this share of packets although its CPU keeps up on average."""

    def excess(seconds: float) -> float:
        arriving = packets * seconds
        return 1 - room / arriving if arriving > room else 0.0

    return max(excess(gap), _BURSTY_SHARE * excess(gap + costs.stall * MICROSECOND))
