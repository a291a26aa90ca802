"""What a demo tells of its hardware when a report asks. The versions are made up, and say so."""

import re

from nictune.backends.sim.failure import Failure, Words
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter
from nictune.backends.sim.scenario import NicSpec

from .protocols import kernel_log
from .tree import Entries

FIRMWARE = "1.0 (simulated)"


def entries(machine: Machine) -> Entries:
    yield "/proc/sys/kernel/version", "#1 SMP (simulated)"
    yield "/proc/sys/kernel/tainted", "0"
    yield "/proc/cmdline", "root=/dev/sda1 ro"
    yield "/etc/os-release", 'PRETTY_NAME="Simulated Linux"'
    yield "/sys/class/dmi/id/product_name", "Simulated server"
    yield "/sys/class/dmi/id/bios_version", FIRMWARE
    for slot, card in enumerate(machine.scenario.nics, 1):
        yield f"/sys/bus/pci/slots/{slot}/address", card.bus.rpartition(".")[0]


def driver_log(machine: Machine, arguments: Words) -> str:
    """The arguments are grep's: each word follows a -e."""
    lines = [
        f"[{4 + number / 10:12.6f}] {card.driver} {card.bus} {card.name}: link is up at {card.speed} Mb/s"
        for number, card in enumerate(machine.scenario.nics)
    ]
    wanted = re.compile(rf"\b({'|'.join(map(re.escape, arguments[1::2]))})\b")
    return "\n".join(filter(wanted.search, (*lines, *kernel_log(machine).splitlines())))


def link_counters(machine: Machine, name: str) -> str:
    if not (card := machine.scenario.card(name)):
        raise Failure(f'Device "{name}" does not exist.')
    meters = {
        "RX": (Meter.RX_BYTES, Meter.RX_PACKETS),
        "TX": (Meter.TX_BYTES, Meter.TX_PACKETS),
    }
    rows = (
        f"    {way}: {'bytes':>14} {'packets':>12}\n"
        f"        {machine.count(octets, name):14} {machine.count(packets, name):12}"
        for way, (octets, packets) in meters.items()
    )
    return "\n".join([f"{name}: mtu {machine.port(card).mtu}", *rows])


def not_offered(machine: Machine, card: NicSpec) -> str:
    raise Failure("netlink error: Operation not supported")
