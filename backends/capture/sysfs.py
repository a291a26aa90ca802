"""Filling in the /sys/class/net that other tools' captures have little or nothing of.

It is made from the IRQs' names and the kept commands, in memory, and only where the capture has no such file.
"""

import re
from pathlib import PurePosixPath

from nictune.backends.linux import ethtool
from nictune.backends.linux.drivers import DRIVERS, driver_named
from nictune.backends.linux.interrupts import InterruptsParser, IrqRow, IrqTable
from nictune.backends.linux.nics import LINKS, NET
from nictune.backends.linux.procfs import parse_net_dev
from nictune.backends.linux.vectors import interface_in
from nictune.backends.transports.requests import UNRECORDED
from nictune.core.host.cpulist import format_list, parse_mask

from .cpus import add_topology
from .devices import BUS, likely_drivers, rows_by_device, virtio_in
from .transport import Replies
from .tree import Folder, Symlink, Tree

_PCI = "/sys/bus/pci/devices"
# How /proc/net/bonding describes each mode.
_BOND_MODES = {
    "round-robin": "balance-rr",
    "active-backup": "active-backup",
    "xor": "balance-xor",
    "broadcast": "broadcast",
    "802.3ad": "802.3ad",
    "transmit load": "balance-tlb",
    "adaptive load": "balance-alb",
}
# Where `ethtool -i` and `ip link` have different words for a kind of device.
_DEVICE_KINDS = {"bonding": "bond", "802.1Q VLAN Support": "vlan"}


def fill_gaps(tree: Tree, replies: Replies, name: str, in_container: bool = False) -> list[str]:
    """The list says what stays unknown. A container sees its parent's interrupts, but not its NICs."""
    table = InterruptsParser().parse(tree.text("/proc/interrupts"))
    listed = list(parse_net_dev(tree.text("/proc/net/dev")))
    said = (tree.text(f"/sos_commands/{plugin}/hostname") for plugin in ("host", "general"))
    tree.add("/proc/sys/kernel/hostname", next(filter(None, said), name))
    times = re.search(r"(?m)^cpu[0-9]+((?: [0-9]{1,20}){4,8})", tree.text("/proc/stat"))  # in 1/100 s
    tree.add("/proc/uptime", str(sum(map(int, times[1].split())) // 100 if times else 0))
    for tool in ("ethtool", "irqbalance"):
        if any(tool in argv for argv in replies):
            tree.add(f"/usr/sbin/{tool}", "")
    _add_interfaces(tree, listed)
    for nic in tree.names(NET):  # an interface's own folder lies below its device's
        if re.fullmatch(r"/sys/devices/(?!virtual/).+/net/[^/]+", tree.real_folder(f"{NET}/{nic}") or ""):
            tree.add(f"{NET}/{nic}/device", Symlink("../.."))
    for line in replies.get(LINKS.argv, UNRECORDED).output.split("\n"):
        _add_link(tree, line)
    for bond in tree.names("/proc/net/bonding"):
        _add_bond(tree, bond)
    for nic in dict.fromkeys([*listed, *tree.names(NET)]):
        _add_ethtool(tree, nic, replies)
    _add_from_interrupts(tree, table, listed, in_container)
    for irq in tree.names("/proc/irq"):
        _add_affinity(tree, irq)
    return add_topology(tree, table.cpus)


def _add_interfaces(tree: Tree, listed: list[str]) -> None:
    """/sys/class/net holds only links, which many a copy loses."""
    for path, node in list(tree.walk("/sys/devices")):
        parent, _, nic = path.rpartition("/")
        if parent.endswith("/net") and isinstance(node, Folder) and (nic in listed or not listed):
            if isinstance(known := tree.node(NET), Folder) and not tree.real_folder(f"{NET}/{nic}"):
                known.children.pop(nic, None)  # a link that was saved as a file, or leads nowhere
            tree.add(f"{NET}/{nic}", Symlink(path))


def add_port(tree: Tree, nic: str) -> None:
    """Nothing is known of its device."""
    _add_device(tree, nic, None)


def _add_link(tree: Tree, line: str) -> None:
    """`line` comes from `ip -d link`."""
    if not (found := re.match(r"([0-9]+): ([^\s:@/]+)(?:@([^\s:/]+))?: <.*?> mtu ([0-9]+)", line)):
        return
    ifindex, nic, parent, mtu = found.groups()
    root = f"{NET}/{nic}"
    tree.add(f"{root}/ifindex", ifindex)
    tree.add(f"{root}/mtu", mtu)
    if length := re.match(r"[^\\]* qlen ([0-9]+)", line):
        tree.add(f"{root}/tx_queue_len", length[1])
    if state := re.search(r" state (\w+)", line):
        tree.add(f"{root}/operstate", state[1].lower())
    if master := re.search(r" master ([^\s/]+)", line):
        tree.add(f"{NET}/{master[1]}/lower_{nic}", "")
    if kind := re.search(r"\\ +(bond|bridge|vlan|macvlan|ipvlan) +(?:mode (\S+))?", line):
        tree.add(f"{root}/uevent", f"DEVTYPE={kind[1]}")
        if parent:
            tree.add(f"{root}/lower_{parent}", "")
        if kind[1] == "bond" and kind[2]:
            tree.add(f"{root}/bonding/mode", kind[2])
    if policy := re.search(r" xmit_hash_policy (\S+)", line):
        tree.add(f"{root}/bonding/xmit_hash_policy", policy[1])


def _add_bond(tree: Tree, bond: str) -> None:
    text, root = tree.text(f"/proc/net/bonding/{bond}"), f"{NET}/{bond}"
    described = re.search(r"^Bonding Mode:.*", text, re.MULTILINE)
    for words, mode in _BOND_MODES.items():
        if described and words in described[0]:
            tree.add(f"{root}/bonding/mode", mode)
    if policy := re.search(r"^Transmit Hash Policy: (\S+)", text, re.MULTILINE):
        tree.add(f"{root}/bonding/xmit_hash_policy", policy[1])
    for member, state in re.findall(r"^Slave Interface: ([^\s/]+)\s+MII Status: (\w+)", text, re.MULTILINE):
        tree.add(f"{root}/lower_{member}", "")
        tree.add(f"{NET}/{member}/operstate", state)


def _add_ethtool(tree: Tree, nic: str, replies: Replies) -> None:
    def said(*flags: str) -> str:
        return replies.get(("ethtool", *flags, nic), UNRECORDED).output

    root, about, link = f"{NET}/{nic}", ethtool.parse_fields(said("-i")), ethtool.parse_fields(said())
    if speed := re.fullmatch(r"([0-9]+)Mb/s", link.get("speed", "")):
        tree.add(f"{root}/speed", speed[1])
    if "link-detected" in link:
        tree.add(f"{root}/operstate", "up" if link["link-detected"] == "yes" else "down")
    bus = about.get("bus-info", "")
    if re.fullmatch(BUS, bus):
        _add_device(tree, nic, bus)
    elif not driver_named(about.get("driver")).on_pci:
        _add_device(tree, nic, None)
    if tree.real_folder(f"{root}/device") and "driver" in about:
        _add_driver(tree, nic, about["driver"])
    elif driver := about.get("driver"):
        tree.add(f"{root}/uevent", f"DEVTYPE={_DEVICE_KINDS.get(driver, driver)}")
    if rings := ethtool.parse_ring_counts(said("-l")):
        for way, count in zip(("rx", "tx"), rings, strict=True):
            for ring in range(min(count, 4096)):
                tree.add(f"{root}/queues/{way}-{ring}", Folder())


def _add_device(tree: Tree, nic: str, bus: str | None) -> None:
    if device := tree.real_folder(f"{_PCI}/{bus}" if bus else f"/sys/devices/{nic}/{nic}", create=True):
        tree.add(f"{NET}/{nic}/device", Symlink(device))


def _add_driver(tree: Tree, nic: str, driver: str) -> None:
    if "driver" in tree.names(f"{NET}/{nic}/device"):  # the link was kept, but perhaps not its target
        tree.real_folder(f"{NET}/{nic}/device/driver", create=True)
    elif re.fullmatch(r"[\w-]+", driver):
        tree.add(f"/sys/bus/drivers/{driver}", Folder())
        tree.add(f"{NET}/{nic}/device/driver", Symlink(f"/sys/bus/drivers/{driver}"))


def _add_affinity(tree: Tree, irq: str) -> None:
    """Kernels before 3.0, and some tools, have only the masks."""
    for name in ("smp_affinity", "effective_affinity"):
        path = f"/proc/irq/{irq}/{name}"
        if not tree.node(f"{path}_list") and re.fullmatch(r"[0-9a-f,]{1,9999}", mask := tree.text(path)):
            tree.add(f"{path}_list", format_list(parse_mask(mask)))


def _add_from_interrupts(tree: Tree, table: IrqTable, listed: list[str], in_container: bool) -> None:
    """Each network device in /proc/interrupts gets its interfaces and its vectors."""
    nics_on: dict[str, list[str]] = {}  # by each part of their device's path
    for nic in tree.names(NET):
        path = PurePosixPath(tree.real_folder(f"{NET}/{nic}/device") or "")
        for part in path.parts[-2 if path.name.startswith("virtio") else -1 :]:
            nics_on.setdefault(part, []).append(nic)
    for device, rows in rows_by_device(table).items():
        alias = re.match(r"pci:v([0-9A-F]{8}).*bc([0-9A-F]{2})sc", tree.text(f"{_PCI}/{device}/modalias"))
        drivers = likely_drivers(rows, int(alias[1], 16) if alias else None)
        known = nics_on.get(device) or nics_on.get(virtio_in(rows) or "")
        # A vector keeps its first name, which after a rename may be nobody's, or another device's.
        names = dict.fromkeys(filter(None, (interface_in(row.action) for row in rows)))
        existing = (nic for nic in names if not listed or nic in listed)
        named = [nic for nic in existing if not tree.node(f"{NET}/{nic}/device")]
        is_nic = (listed and named) or (alias[2] == "02" if alias else _looks_like_a_nic(rows, drivers))
        if known or (is_nic and not in_container):
            for nic in known or named or [device]:
                _add_device(tree, nic, device if re.fullmatch(BUS, device) else None)
                tree.add(f"{NET}/{nic}/operstate", "unknown")
                _add_driver(tree, nic, drivers[0] if len(drivers) == 1 else "")
                _add_vectors(tree, nic, rows)


def _add_vectors(tree: Tree, nic: str, rows: list[IrqRow]) -> None:
    folder = PurePosixPath(tree.real_folder(f"{NET}/{nic}/device") or "/")
    device = str(folder.parent if folder.name.startswith("virtio") else folder)
    for row in rows if not tree.node(f"{device}/msi_irqs") else ():
        tree.add(f"{device}/msi_irqs/{row.label}", "")
    # The kernel allocates a PCI device's vectors on that device's node.
    nodes = {tree.text(f"/proc/irq/{row.label}/node") for row in rows}
    if len(nodes) == 1 and re.search(BUS, device):
        tree.add(f"{device}/numa_node", nodes.pop())


def _looks_like_a_nic(rows: list[IrqRow], drivers: list[str]) -> bool:
    """No PCI class is known here, and disks also have vectors such as `name-0`."""
    telling = r"(?i)tx-?rx|rxtx|-[rt]x-?[0-9]|-q[0-9]+-[rt]x|-fp-[0-9]|(^|, )(eth|en[opsxP])[0-9]"
    signed = any(DRIVERS[name].signature for name in drivers)
    return signed or any(re.search(telling, row.action) for row in rows)
