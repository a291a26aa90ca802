"""vmstat -i and mpstat -a."""

from nictune.backends.sim.drivers import link_irq, queue_irq
from nictune.backends.sim.failure import not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter

from .partition import Words, expect, specification

_DRIVERS = "/usr/lib/drivers"


def virtual_packets(machine: Machine) -> int:
    """The count is for each direction. This light traffic is outside the model."""
    return int(specification(machine).virtual.packets * machine.uptime)


def ring_interrupts(machine: Machine, nic: str, ring: int) -> int:
    return sum(
        machine.count(Meter.QUEUE_INTERRUPTS, nic, ring, cpu) for cpu in machine.scenario.processors.cpus
    )


def vmstat(machine: Machine, arguments: Words) -> str:
    expect("vmstat", arguments, "-i")
    disk, rows = machine.scenario.disk, []
    for card in machine.scenario.nics:
        rings = range(len(machine.port(card).channels))
        rows.append((link_irq(card, len(rings)), 948, "pci/shientdd"))
        rows += ((queue_irq(card, r), ring_interrupts(machine, card.name, r), "pci/shientdd") for r in rings)
    rows.append((specification(machine).virtual.level, virtual_packets(machine), "vioentdd"))
    rows.append(
        (disk.first_irq, sum(machine.count(Meter.DISK_INTERRUPTS, c) for c in disk.cpus), "vscsi_initdd")
    )
    lines = (
        f"    3   {level:6}   hardware {count:6} {_DRIVERS}/{name}(4700000.16)" for level, count, name in rows
    )
    return "\n".join(["priority level    type   count module(handler)", *lines])


def mpstat(machine: Machine, arguments: Words) -> str:
    """An interval's report comes at once, and is of the second that has just passed."""
    if list(arguments) not in (["-a"], ["-a", "1", "1"]):
        raise not_simulated("mpstat", arguments)
    readings = machine.latest if len(arguments) > 1 else machine.totals
    rings = [(nic, ring) for nic, port in machine.state.ports.items() for ring in range(len(port.channels))]
    cpus = machine.scenario.processors.cpus
    lines = [
        "",
        f"System configuration: lcpu={len(cpus)} mode=Capped",
        "",
        "cpu    dev    us    sy    wa    id",
    ]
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
