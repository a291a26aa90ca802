"""The commands that count: vmstat -i, mpstat -a, and entstat -d for the EN0S and virtual Ethernet."""

from collections.abc import Iterator

from nictune.backends.sim.drivers import link_irq, queue_irq
from nictune.backends.sim.failure import Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter, Readings
from nictune.backends.sim.scenario import NicSpec

from .devices import PHYSICAL, VIRTUAL
from .partition import queue_counts, specification, values

_SMALL_PACKET = 120


def _virtual_packets(machine: Machine) -> int:
    """The count is for each direction. This light traffic is outside the model."""
    return int(specification(machine).virtual.packets * machine.uptime)


def _ring_interrupts(machine: Machine, nic: str, ring: int) -> int:
    cpus = machine.scenario.processors.cpus
    return sum(machine.count(Meter.QUEUE_INTERRUPTS, nic, ring, cpu) for cpu in cpus)


def vmstat(machine: Machine) -> str:
    disk, rows = machine.scenario.disk, []
    for card in machine.scenario.nics:
        rings = range(len(machine.port(card).channels))
        rows.append((link_irq(card, len(rings)), 948, "pci/shientdd"))
        rows += ((queue_irq(card, r), _ring_interrupts(machine, card.name, r), "pci/shientdd") for r in rings)
    rows.append((specification(machine).virtual.level, _virtual_packets(machine), "vioentdd"))
    disk_interrupts = sum(machine.count(Meter.DISK_INTERRUPTS, cpu) for cpu in disk.cpus)
    rows.append((disk.first_irq, disk_interrupts, "vscsi_initdd"))
    lines = ["priority level    type   count module(handler)"]
    for level, count, name in rows:
        lines.append(f"    3   {level:6}   hardware {count:6} /usr/lib/drivers/{name}(4700000.16)")
    return "\n".join(lines)


def mpstat(machine: Machine, readings: Readings) -> str:
    rings = [(nic, ring) for nic, port in machine.state.ports.items() for ring in range(len(port.channels))]
    cpus = machine.scenario.processors.cpus
    configuration = f"System configuration: lcpu={len(cpus)} mode=Capped"
    lines = ["", configuration, "", "cpu    dev    us    sy    wa    id"]
    for cpu in cpus:
        devices = sum(readings.get((Meter.QUEUE_INTERRUPTS, *ring, cpu), 0.0) for ring in rings)
        devices += readings.get((Meter.DISK_INTERRUPTS, cpu), 0.0)
        user, idle, *kernel = (
            readings.get((meter, cpu), 0.0)
            for meter in (Meter.USER, Meter.IDLE, Meter.SYSTEM, Meter.SOFTIRQ, Meter.HARDIRQ)
        )
        shares = (100 * part / (user + idle + sum(kernel) or 1) for part in (user, sum(kernel), 0, idle))
        lines.append(f"{cpu:3} {int(devices):6} " + " ".join(f"{share:5.1f}" for share in shares))
    return "\n".join(lines)


def entstat(machine: Machine, arguments: Words) -> str:
    match arguments:
        case ["-d", name] if name == specification(machine).virtual.name:
            packets = _virtual_packets(machine)
            sides = {"Packets": packets, "Bytes": packets * _SMALL_PACKET, "Packets Dropped": 0}
            return "\n".join(_generic(name, VIRTUAL, {label: (n, n) for label, n in sides.items()}))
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
        "Interrupts": (0, sum(_ring_interrupts(machine, card.name, ring) for ring in rings)),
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
    sides = ("Transmit", tx, Meter.RING_TX_PACKETS), ("Receive", rx, Meter.RING_RX_PACKETS)
    for way, count, meter in sides:
        for queue in range(count):
            packets = sum(machine.count(meter, card.name, ring) for ring in rings[queue::count])
            yield from (f"{way} Q{queue} Statistics:", f"\t{way} Q Packets: {packets}")
