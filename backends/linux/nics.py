"""Network interfaces, how they stack, and which IRQs are whose queues."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from ...core.host import Direction, Nic, NicKind, Queue
from ...core.plan import Run
from ...core.text import natural
from ..transports.requests import Answers, Find, Read, Request, Resolve
from .drivers import driver_named, may_be_queue, queue_of
from .procfs import IrqTable

NET = "/sys/class/net"
_ADDRESSES = Run(("ip", "-o", "addr", "show"))
_KINDS = {"bond": NicKind.BOND, "vlan": NicKind.VLAN, "bridge": NicKind.BRIDGE}
_RING_ORDER = {Direction.BOTH: 0, Direction.RX: 1, Direction.TX: 2, Direction.UNLABELLED: 3}

# A virtio NIC's `device` is a virtio node: its IRQs and NUMA node belong to the PCI device above it.
_DEVICES = ("device", "device/..")
REQUESTS: tuple[Request, ...] = (
    *(
        Read(f"{NET}/*/{name}")
        for name in ("uevent", "operstate", "speed", "carrier_changes", "bonding/mode")
    ),
    *(Read(f"{NET}/*/{device}/{name}") for device in _DEVICES for name in ("numa_node", "irq")),
    *(Find(f"{NET}/*/{device}/msi_irqs/*") for device in _DEVICES),
    Find(f"{NET}/*/queues/*"),
    Find(f"{NET}/*/lower_*"),
    Resolve(f"{NET}/*/device"),
    Resolve(f"{NET}/*/device/driver"),
    _ADDRESSES,
)


def parse_nics(answers: Answers, names: list[str], interrupts: IrqTable) -> tuple[Nic, ...]:
    entries: dict[str, list[str]] = defaultdict(list)  # by folder
    for path in answers.paths:
        folder, _, entry = path.rpartition("/")
        entries[folder].append(entry)
    actions = {int(row.label): row.action for row in interrupts.rows if row.label.isdecimal()}
    addresses: dict[str, list[str]] = defaultdict(list)
    for name, address in re.findall(r"^[0-9]+: (\S+)\s+inet6? ([^/\s]+)", answers.output(_ADDRESSES), re.M):
        addresses[name].append(address)
    wanted = sorted(set(names) - {"lo"}, key=natural)
    return tuple(_nic(name, answers, entries, actions, addresses[name]) for name in wanted)


def _nic(
    name: str, answers: Answers, entries: dict[str, list[str]], actions: dict[int, str], addresses: list[str]
) -> Nic:
    root = f"{NET}/{name}"
    target = PurePosixPath(answers.links.get(f"{root}/device", ""))
    virtio = target.name.startswith("virtio")
    device = f"{root}/{_DEVICES[virtio]}"
    driver = PurePosixPath(answers.links.get(f"{root}/device/driver", "")).name or None
    rx, tx = (sum(e.startswith(way) for e in entries[f"{root}/queues"]) for way in ("rx-", "tx-"))
    irqs = sorted(map(int, entries[f"{device}/msi_irqs"])) or [answers.number(f"{device}/irq") or -1]
    vectors = {irq: actions[irq] for irq in irqs if irq in actions} if target.name else {}
    devtype = re.search(r"^DEVTYPE=(\w+)", answers.files.get(f"{root}/uevent", ""), re.MULTILINE)
    node, speed = answers.number(f"{device}/numa_node"), answers.number(f"{root}/speed")
    members = (entry.removeprefix("lower_") for entry in entries[root] if entry.startswith("lower_"))
    return Nic(
        name,
        kind=NicKind.PORT if target.name else _KINDS.get(devtype[1] if devtype else "", NicKind.VIRTUAL),
        driver=driver,
        bus=(target.parent if virtio else target).name or None,
        node=node if node is not None and node >= 0 else None,  # -1 is unknown, not node 0
        speed=speed if speed and 0 < speed < 2**31 - 1 else None,
        up=answers.files.get(f"{root}/operstate") in ("up", "unknown"),
        queues=_queues(name, driver, vectors, rx, tx),
        rx_rings=rx,
        tx_rings=tx,
        members=tuple(sorted(members, key=natural)),
        mode=answers.files.get(f"{root}/bonding/mode", "").partition(" ")[0] or None,
        addresses=tuple(addresses),
        link_changes=answers.number(f"{root}/carrier_changes"),
    )


def _queues(nic: str, driver: str | None, vectors: dict[int, str], rx: int, tx: int) -> tuple[Queue, ...]:
    labelled = list(_labelled(nic, driver, vectors))
    if not labelled:
        named = [(irq, action) for irq, action in vectors.items() if may_be_queue(action)]
        return tuple(Queue(nic, Direction.UNLABELLED, index, *vector) for index, vector in enumerate(named))
    # Several drivers keep their vectors when the channel count is lowered.
    rings = {Direction.BOTH: max(rx, tx), Direction.RX: rx, Direction.TX: tx}
    in_use = (queue for queue in labelled if queue.index < rings[queue.direction] or not rx + tx)
    return in_ring_order({queue.id: queue for queue in in_use}.values())


def _labelled(nic: str, driver: str | None, vectors: dict[int, str]) -> Iterator[Queue]:
    for irq, action in vectors.items():
        if slot := queue_of(driver_named(driver), action):
            yield Queue(nic, *slot, irq, action)


def in_ring_order(queues: Iterable[Queue]) -> tuple[Queue, ...]:
    return tuple(sorted(queues, key=lambda queue: (queue.index, _RING_ORDER[queue.direction])))
