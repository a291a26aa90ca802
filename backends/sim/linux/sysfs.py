"""CPUs, nodes and network devices in /sys."""

from ....core.cpulist import format_list
from ..drivers import link_irq, queue_irq
from ..machine import Machine
from ..scenario import Card, Processors
from ..state import Channel
from .tree import NO_FILE, Entries, Errno, File, Link
from .values import power_of_two, read_mask, read_number, show_mask

_SYSTEM = "/sys/devices/system"
_MOST_FLOWS = 2**29


def entries(machine: Machine) -> Entries:
    yield from _topology(machine.scenario.processors)
    for index, card in enumerate(machine.scenario.nics, 2):
        yield from _card(machine, card, index)


def _topology(processors: Processors) -> Entries:
    yield f"{_SYSTEM}/cpu/online", format_list(processors.cpus)
    yield f"{_SYSTEM}/cpu/isolated", ""
    yield f"{_SYSTEM}/cpu/nohz_full", "(null)"
    for cpu in processors.cpus:
        folder = f"{_SYSTEM}/cpu/cpu{cpu}/topology"
        yield f"{folder}/thread_siblings_list", format_list(processors.core_threads(cpu))
        yield f"{folder}/core_id", str(cpu % processors.cores_per_node)
        yield f"{folder}/physical_package_id", str(processors.node_of(cpu))
    for node in range(processors.nodes):
        yield f"{_SYSTEM}/node/node{node}/cpulist", format_list(processors.on_node(node))


def _card(machine: Machine, card: Card, index: int) -> Entries:
    port, driver = machine.port(card), f"/sys/bus/pci/drivers/{card.driver}"
    device = f"/sys/devices/pci{card.bus[:7]}/{card.bus}"
    net = f"{device}/net/{card.name}"
    yield f"/sys/class/net/{card.name}", Link(net)
    yield f"{driver}/{card.bus}", Link(device)
    yield f"{device}/driver", Link(driver)
    yield f"{device}/numa_node", str(card.node)
    yield f"{device}/local_cpulist", format_list(machine.scenario.processors.on_node(card.node))
    yield f"{device}/msi_irqs/{link_irq(card, len(port.channels))}", "msix"
    yield f"{net}/device", Link(device)
    yield f"{net}/uevent", f"INTERFACE={card.name}\nIFINDEX={index}"
    yield f"{net}/mtu", str(port.mtu)
    yield f"{net}/carrier", File(lambda: int(machine.has_link(card.name)))
    yield f"{net}/carrier_changes", File(lambda: 2 * machine.link_resets[card.name])
    yield f"{net}/operstate", File(lambda: "up" if machine.has_link(card.name) else "down")
    yield f"{net}/speed", File(lambda: card.speed if machine.has_link(card.name) else -1)
    width = len(machine.scenario.processors.cpus)
    for ring, channel in enumerate(port.channels):
        yield f"{device}/msi_irqs/{queue_irq(card, ring)}", "msix"
        yield f"{net}/queues/rx-{ring}/rps_cpus", _rps_file(channel, width)
        yield f"{net}/queues/rx-{ring}/rps_flow_cnt", _flow_count_file(channel)
        xps = _xps_file(channel, width) if len(port.channels) > 1 else File(_absent, _absent)
        yield f"{net}/queues/tx-{ring}/xps_cpus", xps


def _rps_file(channel: Channel, width: int) -> File:
    def write(text: str) -> None:
        channel.rps = read_mask(text, width)

    return File(lambda: show_mask(channel.rps, width), write)


def _xps_file(channel: Channel, width: int) -> File:
    def write(text: str) -> None:
        channel.xps = read_mask(text, width)

    return File(lambda: show_mask(channel.xps, width), write)


def _flow_count_file(channel: Channel) -> File:
    def write(text: str) -> None:
        channel.rps_flows = power_of_two(read_number(text, 0, _MOST_FLOWS))

    return File(lambda: channel.rps_flows, write)


def _absent(text: str = "") -> None:
    """A device with one queue lists xps_cpus, but has nothing behind it."""
    raise Errno(NO_FILE)
