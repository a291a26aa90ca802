"""What each driver calls its vectors and counters, and what its changes disturb.

sysfs says which IRQs a device owns. A name only gives a vector its queue number and direction.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from ...core.host import Direction, Queue

Q, RX, TX = Direction.BOTH, Direction.RX, Direction.TX

# These look like queues but serve the Flow Director and control paths of i40e and ice.
NOT_QUEUES = ("*:fdir-*", "*:ctrl-*")
# These carry no packets, and stay behind when an interface goes down and frees its queues' vectors.
_CONTROL = ("*:misc", "*:ll_ts", "*:mbx", "irdma*", "i40iw*", "virtio*-config", "*-mgmnt@*", "*async*")


@dataclass(frozen=True)
class Driver:
    """In names, `*` stands for any text and `#` for the queue number."""

    vectors: dict[str, Direction] = field(default_factory=dict)
    # The `ethtool -S` counters that add up to a ring's packets. `{}` is rx or tx.
    packets: tuple[str, ...] = ()
    live: tuple[str, ...] = ("coalesce",)  # the kinds of change that leave the link alone
    keeps_pins: bool = True  # when it reopens the device


_INTEL = {"*-TxRx-#": Q, "*-rx-#": RX, "*-tx-#": TX}
_BY_QUEUE = ("{}_queue_#_packets",)
_BY_CAST = ("[#]: {}_ucast_packets", "[#]: {}_mcast_packets", "[#]: {}_bcast_packets")

DRIVERS = {
    "igb": Driver(_INTEL, _BY_QUEUE),
    "igc": Driver(_INTEL, _BY_QUEUE),
    "ixgbe": Driver(_INTEL, _BY_QUEUE, live=()),
    "ixgbevf": Driver(_INTEL, _BY_QUEUE),
    "e1000e": Driver({"*-rx-#": RX, "*-tx-#": TX}),
    "i40e": Driver(_INTEL, ("{}-#.packets", "{0}-#.{0}_packets")),
    "iavf": Driver(_INTEL, ("{}-#.packets",)),
    "ice": Driver(_INTEL, _BY_QUEUE, keeps_pins=False),
    "mlx5_core": Driver({"mlx5_comp#@*": Q, "mlx5_combined#@*": Q}, ("{}#_packets",), live=()),
    "bnxt_en": Driver({"*-TxRx-#": Q}, _BY_CAST, live=(), keeps_pins=False),
    "ena": Driver({"*-Tx-Rx-#": Q}, ("queue_#_{}_cnt",), keeps_pins=False),
    "virtio_net": Driver(
        {"virtio*-input.#": RX, "virtio*-output.#": TX},
        _BY_QUEUE,
        live=("coalesce", "channels", "ring", "mtu"),
    ),
    "vmxnet3": Driver(
        {"*-rxtx-#": Q, "*-rx-#": RX, "*-tx-#": TX},
        ("{}#: ucast pkts {}", "{}#: mcast pkts {}", "{}#: bcast pkts {}"),
    ),
}
_UNKNOWN = Driver(live=(), keeps_pins=False)  # assume the worst


def driver_named(name: str | None) -> Driver:
    return DRIVERS.get(name or "", _UNKNOWN)


@lru_cache(maxsize=256)
def _regex(template: str) -> re.Pattern[str]:
    return re.compile(re.escape(template).replace(r"\*", ".*").replace(r"\#", "([0-9]+)"))


def queue_of(driver: Driver, action: str) -> tuple[Direction, int] | None:
    if not any(_regex(template).fullmatch(action) for template in NOT_QUEUES):
        for template, direction in driver.vectors.items():
            if found := _regex(template).fullmatch(action):
                return direction, int(found[1])
    return None


def may_be_queue(action: str) -> bool:
    """For a vector whose name tells no queue number."""
    # A vector whose device is down can keep its row, with only the trigger in it, such as `1-edge`.
    unnamed = re.search(r"[- ](edge|level|fasteoi)$", action, re.IGNORECASE)
    return not unnamed and not any(_regex(name).fullmatch(action) for name in (*NOT_QUEUES, *_CONTROL))


def vector_globs(driver: Driver, queue: Queue) -> list[str]:
    """Shell patterns for the names of the vectors that serve a queue, however the driver pairs them."""
    if queue.direction is Direction.UNLABELLED:
        handlers = queue.action.split(", ")  # of a shared IRQ
        handler = next((name for name in handlers if queue.nic in name), handlers[0])
        # The NIC's name may change, but a bare `*` would match all of its vectors.
        parts = [handler] if handler == queue.nic else handler.split(queue.nic)
        return ["*".join(re.sub(r"[^A-Za-z0-9_.@:-]", "?", part) for part in parts)]
    return [
        template.replace("#", str(queue.index))
        for template, direction in driver.vectors.items()
        if queue.serves(Queue(queue.nic, direction, queue.index))
    ]


def ring_packets(driver: Driver, counters: dict[str, int], way: str) -> dict[int, int]:
    packets: dict[int, int] = {}
    for template in driver.packets:
        regex = _regex(template.format(way, way))
        for name, count in counters.items():
            if found := regex.fullmatch(name):
                ring = int(found[1])
                packets[ring] = packets.get(ring, 0) + count
    return packets
