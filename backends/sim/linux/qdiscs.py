"""What tc prints about each interface's qdiscs."""

from collections.abc import Iterator

from nictune.backends.sim.failure import Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter
from nictune.backends.sim.scenario import Fault

from .irqs import WRAP

_BANDS = "bands 3 priomap 1 2 2 2 1 2 0 0 1 1 1 1 1 1 1 1"
_HEADERS = 66  # bytes


def tc(machine: Machine, arguments: Words) -> str:
    if tuple(arguments) != ("-s", "qdisc", "show"):
        raise not_simulated("tc", arguments)
    of_ports = (qdisc for nic in machine.state.ports for qdisc in _qdiscs(machine, nic))
    lo, *bonds = (_qdisc(f"noqueue 0: dev {n} root refcnt 2 ", 0, 0, 0) for n in ("lo", *machine.state.bonds))
    return "\n".join([lo, *of_ports, *bonds])


def shaper(machine: Machine, nic: str) -> Fault | None:
    """A qdisc's fault is a shaper if no length of queue cures it."""
    fault = machine.scenario.fault("qdisc", nic)
    return fault if fault and not fault.needs else None


def _qdiscs(machine: Machine, nic: str) -> Iterator[str]:
    """The root repeats what its children count."""
    rings = range(len(machine.state.ports[nic].channels))
    meters, dropped = (Meter.RING_TX_BYTES, Meter.RING_TX_PACKETS), machine.lost("qdisc", nic)
    children = [
        (*(machine.count(meter, nic, ring) for meter in meters), (dropped + ring) // len(rings))
        for ring in rings
    ]
    size, packets, _ = map(sum, zip(*children, strict=True))
    if fault := shaper(machine, nic):
        title = f"tbf 8001: dev {nic} root refcnt 2 rate {_megabits(machine, fault)}Mbit burst 128Kb lat 5ms "
        yield _qdisc(title, size, packets, dropped, overlimits=packets)
        return
    yield _qdisc(f"mq 0: dev {nic} root ", size, packets, dropped)
    for ring in reversed(rings):
        yield _qdisc(f"pfifo_fast 0: dev {nic} parent :{ring + 1:x} {_BANDS}", *children[ring])


def _megabits(machine: Machine, fault: Fault) -> int:
    """A shaper of about this rate would drop the fault's share of the scenario's traffic."""
    scenario = machine.scenario
    nic = bond.name if (bond := scenario.bond(fault.nic or "")) else fault.nic
    leaving = (each for each in scenario.traffic if (each.forward or each.nic) == nic)
    offered = sum(t.rate * ((t.request if t.forward else t.response) + _HEADERS) for t in leaving)
    return max(1, round(offered * (1 - (fault.share or 0)) * 8 / 1e6))


def _qdisc(title: str, sent_bytes: int, packets: int, dropped: int, overlimits: int = 0) -> str:
    troubles = f"dropped {dropped % WRAP}, overlimits {overlimits % WRAP} requeues 0"
    return f"qdisc {title}\n Sent {sent_bytes} bytes {packets} pkt ({troubles}) \n backlog 0b 0p requeues 0"
