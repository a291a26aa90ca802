"""Network interfaces, how they stack, and which IRQs are whose queues."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from nictune.backends.transports.requests import Answers, Find, Read, Request, Resolve
from nictune.core.change.command import Run
from nictune.core.display.text import natural
from nictune.core.host.host import Direction, Nic, NicKind

from . import ethtool
from .drivers import CARRIED_BY, driver_named, is_known
from .interrupts import IrqTable
from .vectors import Actions, in_use, label_vectors, named_after, share_out, unlabelled

NET = "/sys/class/net"
UP = ("up", "unknown")
CONTAINER_KINDS = ("veth", "netkit", "tun")
_ADDRESSES = Run(("ip", "-o", "addr", "show"))
LINKS = Run(("ip", "-d", "-o", "link", "show"))
# In its output the kind of device follows the link's address. A port has none, and these come instead.
_NO_KIND = re.compile(r"alias|altname|vf|inet6?|\w+_slave")
# From Linux 6.12, an IRQ that the kernel manages has a read-only file.
_MANAGED = Run(("find", "/proc/irq", "-name", "smp_affinity_list", "-perm", "444"))
_KINDS = {"bond": NicKind.BOND, "vlan": NicKind.VLAN, "bridge": NicKind.BRIDGE}
_FILES = ("uevent", "operstate", "speed", "carrier_changes", "bonding/mode", "dev_port", "ifindex")

# A virtio NIC's `device` is a virtio node: its IRQs and NUMA node belong to the PCI device above it.
_DEVICES = ("device", "device/..")
REQUESTS: tuple[Request, ...] = (
    *(Read(f"{NET}/*/{name}") for name in _FILES),
    *(Read(f"{NET}/*/{device}/{name}") for device in _DEVICES for name in ("numa_node", "irq")),
    *(Find(f"{NET}/*/{device}/msi_irqs/*") for device in _DEVICES),
    Find(f"{NET}/*/queues/*"),
    Find(f"{NET}/*/lower_*"),
    Find(f"{NET}/*/slave_*"),  # a bond's members before Linux 3.13
    Resolve(f"{NET}/*/device"),
    Resolve(f"{NET}/*/device/driver"),
    _ADDRESSES,
    LINKS,
    _MANAGED,
)


def ports_in_sysfs(answers: Answers) -> list[str]:
    return [path.split("/")[4] for path in answers.links if re.fullmatch(f"{NET}/[^/]+/device", path)]


def channel_queries(answers: Answers) -> list[Run]:
    """Only ports whose rings in sysfs cannot be trusted are asked."""
    ports = ports_in_sysfs(answers)
    return [_channels(name) for name in ports if driver_named(_driver(answers, name)).spare_rings]


def _channels(name: str) -> Run:
    return Run(("ethtool", "-l", name))


def _driver(answers: Answers, name: str) -> str | None:
    driver = PurePosixPath(answers.links.get(f"{NET}/{name}/device/driver", "")).name
    return CARRIED_BY.get(driver, driver) or None


def entries_by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    entries: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        folder, _, entry = path.rpartition("/")
        entries[folder].append(entry)
    return entries


def ring_counts(queues: Sequence[str]) -> tuple[int, int]:
    rx, tx = (sum(entry.startswith(way) for entry in queues) for way in ("rx-", "tx-"))
    return rx, tx


def parse_nics(answers: Answers, names: list[str], interrupts: IrqTable, whole: bool) -> tuple[Nic, ...]:
    """Unless the answers are `whole`, it means nothing that they lack an interface."""
    sysfs = _Sysfs(answers, whole)
    nics = [sysfs.nic(name) for name in sorted(set(names) - {"lo"}, key=natural)]
    actions = {int(row.label): row.action for row in interrupts.rows if row.label.isdecimal()}
    served = sysfs.with_queues([nic for nic in nics if nic.kind is NicKind.PORT], actions)
    managed = set(map(int, re.findall(r"^/proc/irq/([0-9]+)/", answers.output(_MANAGED), re.MULTILINE)))
    for name, port in served.items():
        served[name] = replace(port, queues=tuple(replace(q, managed=q.irq in managed) for q in port.queues))
    return tuple(served.get(nic.name, nic) for nic in nics)


class _Sysfs:
    def __init__(self, answers: Answers, whole: bool) -> None:
        self._answers, self._whole = answers, whole
        self._entries = entries_by_folder(answers.paths)
        self._addresses: dict[str, list[str]] = defaultdict(list)
        listing = answers.output(_ADDRESSES)
        for name, address in re.findall(r"^[0-9]+: (\S+)\s+inet6? ([^/\s]+)", listing, re.MULTILINE):
            self._addresses[name].append(address)
        self._links = dict(re.findall(r"^[0-9]+: ([^\s:@]+)[:@](.*)", answers.output(LINKS), re.MULTILINE))

    def _target(self, name: str) -> PurePosixPath:
        return PurePosixPath(self._answers.links.get(f"{NET}/{name}/device", ""))

    def _device(self, name: str) -> str:
        return f"{NET}/{name}/{_DEVICES[self._target(name).name.startswith('virtio')]}"

    def nic(self, name: str) -> Nic:
        answers, root, target = self._answers, f"{NET}/{name}", self._target(name)
        device_kind = self._device_kind(name)
        mode = answers.files.get(f"{root}/bonding/mode", "").partition(" ")[0] or None
        stacked = NicKind.BOND if mode else _KINDS.get(device_kind or "", NicKind.VIRTUAL)
        node, speed = answers.number(f"{self._device(name)}/numa_node"), answers.number(f"{root}/speed")
        members = {e.partition("_")[2] for e in self._entries[root] if e.startswith(("lower_", "slave_"))}
        bus = (target.parent if target.name.startswith("virtio") else target).name
        rx, tx = self._rings(name)
        limits = re.search(r" minmtu ([0-9]+) maxmtu ([1-9][0-9]*)", self._links.get(name, ""))
        is_plain = stacked is NicKind.VIRTUAL and not (target.name or members)
        of_container = is_plain and (device_kind in CONTAINER_KINDS if device_kind else self._has_gone(name))
        return Nic(
            name,
            kind=NicKind.PORT if target.name else stacked,
            driver=_driver(answers, name) if target.name else device_kind,
            bus=bus if (bus and bus != name) or ":" in name else None,
            node=node if node is not None and node >= 0 else None,  # -1 is unknown, not node 0
            speed=speed if speed and 0 < speed < 2**31 - 1 and speed != 65535 else None,
            up=answers.files.get(f"{root}/operstate", "unknown") in UP,
            rx_rings=rx,
            tx_rings=tx,
            members=tuple(sorted(members, key=natural)),
            mode=mode,
            addresses=tuple(self._addresses[name]),
            link_changes=answers.number(f"{root}/carrier_changes"),
            mtu_limits=(int(limits[1]), int(limits[2])) if limits else None,
            of_container=of_container,
            index=answers.number(f"{root}/ifindex") if of_container else None,
        )

    def _has_gone(self, name: str) -> bool:
        """It went during the survey, as only a container's is likely to."""
        is_there = name in self._links if self._links else f"{NET}/{name}/operstate" in self._answers.files
        return self._whole and not is_there

    def _device_kind(self, name: str) -> str | None:
        """BusyBox's ip does not tell, and sysfs tells only of some kinds."""
        shown = re.match(r"[^\\]*\\ +link/[^\\]*\\ +([a-z]\w*)(?![^ \\])", self._links.get(name, ""))
        if shown and not _NO_KIND.fullmatch(shown[1]):
            return shown[1]
        uevent = self._answers.files.get(f"{NET}/{name}/uevent", "")
        return found[1] if (found := re.search(r"^DEVTYPE=(\w+)", uevent, re.MULTILINE)) else None

    def _rings(self, name: str) -> tuple[int, int]:
        rx, tx = ring_counts(self._entries[f"{NET}/{name}/queues"])
        if not driver_named(_driver(self._answers, name)).spare_rings:
            return rx, tx
        channels = ethtool.parse_ring_counts(self._answers.output(_channels(name)))
        return min(rx, channels[0] if channels else tx), tx

    def _owned(self, name: str) -> list[int]:
        device = self._device(name)
        irqs = sorted(int(entry) for entry in self._entries[f"{device}/msi_irqs"] if entry.isdecimal())
        return irqs or list(filter(None, [self._answers.number(f"{device}/irq")]))

    def _port_order(self, nic: Nic) -> list[int]:
        return [self._answers.number(f"{NET}/{nic.name}/{file}") or 0 for file in ("dev_port", "ifindex")]

    def with_queues(self, ports: list[Nic], actions: Actions) -> dict[str, Nic]:
        on_device: dict[PurePosixPath, list[Nic]] = defaultdict(list)
        for port in sorted(ports, key=self._port_order):
            on_device[self._target(port.name)].append(port)
        claimed = {irq for port in ports for irq in self._owned(port.name)}
        unclaimed = {irq: action for irq, action in actions.items() if irq not in claimed}
        served: dict[str, Nic] = {}
        for device, nics in on_device.items():
            names, owned = [nic.name for nic in nics], self._owned(nics[0].name)
            vectors = {irq: actions[irq] for irq in owned if irq in actions}
            if not owned:  # Xen calls the device vif-0 and its vectors vif0
                vectors = named_after([*names, device.name.replace("-", "")], unclaimed)
                unclaimed = {irq: action for irq, action in unclaimed.items() if irq not in vectors}
            shares = share_out(driver_named(nics[0].driver), names, owned or list(vectors), vectors)
            served |= {nic.name: _with_queues(nic, shares[nic.name], nics[0].name) for nic in nics}
        return served


def _with_queues(nic: Nic, actions: Actions, first_on_device: str) -> Nic:
    driver = driver_named(nic.driver)
    if labelled := label_vectors(driver, nic.name, actions):
        tx = nic.rx_rings if driver.spare_rings else nic.tx_rings
        return replace(nic, queues=in_use(labelled, nic.rx_rings, tx), vectors=len(labelled))
    queues = unlabelled(nic.name, actions)
    if len(queues) == nic.rx_rings == nic.tx_rings == 1 and is_known(nic.driver):
        queues = (replace(queues[0], direction=Direction.BOTH, index=0, position=queues[0].index),)
    if queues or not nic.up:
        return replace(nic, queues=queues)
    if first_on_device != nic.name and not driver.shares_function:
        return replace(nic, why_no_queues=f"{nic.name} uses the interrupts of {first_on_device}.")
    why = f"{nic.name} has no interrupts of its own. {driver.no_irqs} RPS can still spread its work."
    return replace(nic, why_no_queues=" ".join(why.split()))
