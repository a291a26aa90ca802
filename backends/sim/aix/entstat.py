"""entstat -d, for the EN0S and for virtual Ethernet."""

from collections.abc import Iterator

from nictune.backends.sim.drivers import link_irq, queue_irq
from nictune.backends.sim.failure import not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter
from nictune.backends.sim.scenario import NicSpec

from .boot import queue_counts
from .devices import PHYSICAL, VIRTUAL
from .partition import Words, specification, values
from .statistics import ring_interrupts, virtual_packets

_SMALL_PACKET = 120


def entstat(machine: Machine, arguments: Words) -> str:
    match arguments:
        case ["-d", name] if name == specification(machine).virtual.name:
            packets = virtual_packets(machine)
            sides = {
                "Packets": (packets,) * 2,
                "Bytes": (packets * _SMALL_PACKET,) * 2,
                "Packets Dropped": (0, 0),
            }
            return "\n".join(_generic(name, VIRTUAL, sides))
        case ["-d", name] if card := machine.scenario.card(name):
            return "\n".join([*_generic(name, PHYSICAL, _sides(machine, card)), *_specific(machine, card)])
    raise not_simulated("entstat", arguments)


def _sides(machine: Machine, card: NicSpec) -> dict[str, tuple[int, int]]:
    def both(transmit: Meter, receive: Meter) -> tuple[int, int]:
        return machine.count(transmit, card.name), machine.count(receive, card.name)

    rings = range(len(machine.port(card).channels))
    return {
        "Packets": both(Meter.TX_PACKETS, Meter.RX_PACKETS),
        "Bytes": both(Meter.TX_BYTES, Meter.RX_BYTES),
        "Interrupts": (0, sum(ring_interrupts(machine, card.name, ring) for ring in rings)),
        "Packets Dropped": both(Meter.TX_DROPPED, Meter.RX_MISSED),
    }


def _generic(name: str, device: str, sides: dict[str, tuple[int, int]]) -> Iterator[str]:
    yield from ("-" * 61, f"ETHERNET STATISTICS ({name}) :", f"Device Type: {device}", "")
    yield f"{'Transmit Statistics:':<46}Receive Statistics:"
    yield f"{'-' * 20:<46}{'-' * 19}"
    for label, (sent, received) in sides.items():
        yield f"{f'{label}: {sent}':<46}{label}: {received}"
    yield from ("", "General Statistics:", "-" * 19, "No mbuf Errors: 0", "Adapter Reset Count: 0")


def _specific(machine: Machine, card: NicSpec) -> Iterator[str]:
    rx, tx = queue_counts(card, values(machine).running)
    rings = range(max(rx, tx))
    yield from ("", "Device Statistics:", "-" * 18, "Physical Port Link Status: Up")
    yield f"Physical Port Speed: {card.speed // 1000}Gbps Full Duplex"
    yield from ("Assigned Interrupt Source Numbers: ", f"\t{link_irq(card, len(rings))}\tMGT")
    for ring in rings:
        ways = ",".join(way for way, count in (("TX", tx), ("RX", rx)) if ring < count)
        yield f"\t{queue_irq(card, ring)}\tNIC {ways}"
    for way, count, meter in (
        ("Transmit", tx, Meter.RING_TX_PACKETS),
        ("Receive", rx, Meter.RING_RX_PACKETS),
    ):
        for queue in range(count):
            packets = sum(machine.count(meter, card.name, ring) for ring in rings[queue::count])
            yield from (f"{way} Q{queue} Statistics:", f"\t{way} Q Packets: {packets}")
