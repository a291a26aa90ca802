"""CPUs, nodes and network devices in /sys."""

from nictune.backends.sim.drivers import link_irq, queue_irq
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import NicSpec, Processors
from nictune.backends.sim.state import Channel, Port
from nictune.core.host.cpulist import format_list

from .tree import NO_FILE, Entries, Errno, SimFile, SimLink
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


def _card(machine: Machine, card: NicSpec, index: int) -> Entries:
    port, driver = machine.port(card), f"/sys/bus/pci/drivers/{card.driver}"
    device = f"/sys/devices/pci{card.bus[:7]}/{card.bus}"
    net = f"{device}/net/{card.name}"
    yield f"/sys/class/net/{card.name}", SimLink(net)
    yield f"{driver}/{card.bus}", SimLink(device)
    yield f"{device}/driver", SimLink(driver)
    yield f"{device}/numa_node", str(card.node)
    yield f"{device}/local_cpulist", format_list(machine.scenario.processors.on_node(card.node))
    yield f"{device}/msi_irqs/{link_irq(card, len(port.channels))}", "msix"
    yield f"{net}/device", SimLink(device)
    yield f"{net}/uevent", f"INTERFACE={card.name}\nIFINDEX={index}"
    yield f"{net}/mtu", str(port.mtu)
    yield f"{net}/tx_queue_len", _queue_length_file(port)
    yield f"{net}/carrier", SimFile(lambda: int(machine.has_link(card.name)))
    yield f"{net}/carrier_changes", SimFile(lambda: machine.carrier_changes(card.name))
    yield f"{net}/operstate", SimFile(lambda: "up" if machine.has_link(card.name) else "down")
    yield f"{net}/speed", SimFile(lambda: card.speed if machine.has_link(card.name) else -1)
    width = len(machine.scenario.processors.cpus)
    for ring, channel in enumerate(port.channels):
        yield f"{device}/msi_irqs/{queue_irq(card, ring)}", "msix"
        yield f"{net}/queues/rx-{ring}/rps_cpus", _mask_file(channel, "rps", width)
        yield f"{net}/queues/rx-{ring}/rps_flow_cnt", _flow_count_file(channel)
        xps = _mask_file(channel, "xps", width) if len(port.channels) > 1 else SimFile(_absent, _absent)
        yield f"{net}/queues/tx-{ring}/xps_cpus", xps


def _mask_file(channel: Channel, field: str, width: int) -> SimFile:
    def write(text: str) -> None:
        setattr(channel, field, read_mask(text, width))

    return SimFile(lambda: show_mask(getattr(channel, field), width), write)


def _flow_count_file(channel: Channel) -> SimFile:
    def write(text: str) -> None:
        channel.rps_flows = power_of_two(read_number(text, 0, _MOST_FLOWS))

    return SimFile(lambda: channel.rps_flows, write)


def _queue_length_file(port: Port) -> SimFile:
    def write(text: str) -> None:
        port.tx_queue_len = read_number(text, 0, 2**32 - 1)

    return SimFile(lambda: port.tx_queue_len, write)


def _absent(text: str = "") -> None:
    """A device with one queue lists xps_cpus, but has nothing behind it."""
    raise Errno(NO_FILE)
