"""What tc prints about each interface's qdiscs."""

from collections.abc import Iterator

from nictune.backends.sim.failure import Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter

from .irqs import WRAP

_BANDS = "bands 3 priomap 1 2 2 2 1 2 0 0 1 1 1 1 1 1 1 1"


def tc(machine: Machine, arguments: Words) -> str:
    if tuple(arguments) != ("-s", "qdisc", "show"):
        raise not_simulated("tc", arguments)
    of_ports = (qdisc for nic in machine.state.ports for qdisc in _qdiscs(machine, nic))
    return "\n".join([_qdisc("noqueue 0: dev lo root refcnt 2 ", 0, 0, 0), *of_ports])


def _qdiscs(machine: Machine, nic: str) -> Iterator[str]:
    """The root repeats what its children count."""
    rings = range(len(machine.state.ports[nic].channels))
    children = [
        (machine.count(Meter.RING_TX_BYTES, nic, ring), machine.count(Meter.RING_TX_PACKETS, nic, ring), 0)
        for ring in rings
    ]
    yield _qdisc(f"mq 0: dev {nic} root ", *map(sum, zip(*children, strict=True)))
    for ring in reversed(rings):
        yield _qdisc(f"pfifo_fast 0: dev {nic} parent :{ring + 1:x} {_BANDS}", *children[ring])


def _qdisc(title: str, sent_bytes: int, packets: int, dropped: int, overlimits: int = 0) -> str:
    troubles = f"dropped {dropped % WRAP}, overlimits {overlimits % WRAP} requeues 0"
    return f"qdisc {title}\n Sent {sent_bytes} bytes {packets} pkt ({troubles}) \n backlog 0b 0p requeues 0"
