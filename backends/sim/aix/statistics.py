"""The commands that count: vmstat -i, mpstat -a, and entstat -d for each kind of adapter."""

from collections.abc import Iterator

from nictune.backends.sim.drivers import link_irq, queue_irq
from nictune.backends.sim.failure import Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter, Readings
from nictune.backends.sim.scenario import NicSpec

from .devices import CHANNEL, PHYSICAL, VIRTUAL
from .partition import queue_counts, specification, values

_SMALL_PACKET = 120
_HASHES = {
    "default": "Destination IP address",
    "src_port": "Source TCP/UDP port",
    "dst_port": "Destination TCP/UDP port",
    "src_dst_port": "Source and destination TCP/UDP ports",
}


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
        driver = "vioentdd" if card.driver == "vioent" else "pci/shientdd"
        rows += [] if card.driver == "vioent" else [(link_irq(card, len(rings)), 948, driver)]
        rows += ((queue_irq(card, r), _ring_interrupts(machine, card.name, r), driver) for r in rings)
    rows.append((specification(machine).virtual.level, _virtual_packets(machine), "vioentdd"))
    disk_interrupts = sum(machine.count(Meter.DISK_INTERRUPTS, cpu) for cpu in disk.cpus)
    rows.append((disk.first_irq, disk_interrupts, "vscsi_initdd"))
    lines = ["priority level    type   count module(handler)"]
    for level, count, name in rows:
        lines.append(f"    3   {level:6}   hardware {count:6} /usr/lib/drivers/{name}(4700000.16)")
    return "\n".join(lines)


def mpstat(machine: Machine, readings: Readings) -> str:
    rings = [(nic, ring) for nic, port in machine.state.ports.items() for ring in range(len(port.channels))]
    processors, entitlement = machine.scenario.processors, specification(machine).entitlement
    busy = {cpu: _busy(readings, cpu) for cpu in processors.cpus}
    mode = f"ent={entitlement:.1f} mode=Uncapped" if entitlement else "mode=Capped"
    lines = [
        "",
        f"System configuration: lcpu={len(busy)} {mode}",
        "",
        "cpu    dev    us    sy    wa    id    pc",
    ]
    used = 0.0
    for cpu, (user, system) in busy.items():
        devices = sum(readings.get((Meter.QUEUE_INTERRUPTS, *ring, cpu), 0.0) for ring in rings)
        devices += readings.get((Meter.DISK_INTERRUPTS, cpu), 0.0)
        # A shared core is dispatched only while a thread has work, and the shares are of that time.
        threads = processors.core_threads(cpu)
        ran = min(1.0, max(0.01, sum(sum(busy[other]) for other in threads))) if entitlement else 1.0
        consumed = ran / len(threads)
        used += consumed
        shares = (100 * part / ran for part in (user, system, 0, ran - user - system))
        lines.append(
            f"{cpu:3} {int(devices):6} " + " ".join(f"{s:5.1f}" for s in shares) + f" {consumed:5.2f}"
        )
    user, system = (100 * sum(parts) / len(busy) for parts in zip(*busy.values(), strict=True))
    return "\n".join(
        [*lines, f"ALL      - {user:5.1f} {system:5.1f}   0.0 {100 - user - system:5.1f} {used:5.2f}"]
    )


def _busy(readings: Readings, cpu: int) -> tuple[float, float]:
    """The pair holds the shares of user and of system time."""
    meters = (Meter.USER, Meter.IDLE, Meter.SYSTEM, Meter.SOFTIRQ, Meter.HARDIRQ)
    user, idle, *kernel = (readings.get((meter, cpu), 0.0) for meter in meters)
    whole = user + idle + sum(kernel) or 1
    return user / whole, sum(kernel) / whole


def entstat(machine: Machine, arguments: Words) -> str:
    match arguments:
        case ["-d", name] if name == specification(machine).virtual.name:
            packets = _virtual_packets(machine)
            sides = {"Packets": packets, "Bytes": packets * _SMALL_PACKET, "Packets Dropped": 0}
            return "\n".join(_virtual(machine, name, {label: (n, n) for label, n in sides.items()}))
        case ["-d", name] if name == machine.scenario.channel:
            return "\n".join(_channel(machine, name))
        case ["-d", name] if (card := machine.scenario.card(name)) and card.driver == "vioent":
            return "\n".join(_virtual(machine, name, _sides(machine, card)))
        case ["-d", name] if card := machine.scenario.card(name):
            return "\n".join([*_generic(name, PHYSICAL, _sides(machine, card)), *_specific(machine, card)])
    raise not_simulated("entstat", arguments)


def _virtual(machine: Machine, name: str, sides: dict[str, tuple[int, int]]) -> Iterator[str]:
    lost = sides["Packets Dropped"][1]
    least, most = (values(machine).running[f"{name}/{end}_buf_small"] for end in ("min", "max"))
    yield from _generic(name, VIRTUAL, sides)
    yield from ("Hypervisor Send Failures: 0", "  Receiver Failures: 0", "  Send Errors: 0")
    yield from (f"Hypervisor Receive Failures: {lost}", "Receive Information", "  Receive Buffers")
    rows = {"Buffer Type": "Small", "Min Buffers": least, "Max Buffers": most}
    rows |= {"Max Allocated": most if lost else least, "Lowest Registered": "0" if lost else least}
    yield from (f"    {label:<24}{figure:>8}" for label, figure in rows.items())


def _channel(machine: Machine, name: str) -> Iterator[str]:
    members = {card: _sides(machine, card) for card in machine.scenario.nics}
    every = list(members.values())
    sums = {key: (sum(own[key][0] for own in every), sum(own[key][1] for own in every)) for key in every[0]}
    yield from _generic(name, CHANNEL, sums)
    yield f"Hash mode: {_HASHES[values(machine).running[f'{name}/hash_mode']]}"
    for card, sides in members.items():
        yield from (*_generic(card.name, PHYSICAL, sides), *_specific(machine, card))
        for end in ("Actor", "Partner") if values(machine).running[f"{name}/mode"] == "8023ad" else ():
            yield from (f"\t{end} State:", "\t\tSynchronization: IN_SYNC", "\t\tDistributing: Enabled")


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
    yield f"{'No Carrier Sense: 0':<46}CRC Errors: 0"
    yield f"{'S/W Transmit Queue Overflow: 0':<46}No Resource Errors: {sides['Packets Dropped'][1]}"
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
