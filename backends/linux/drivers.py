"""What each driver calls its vectors and counters, and what its changes disturb.

sysfs says which IRQs a device owns. A name only gives a vector its queue number and direction.
"""

import re
from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from nictune.core.host.host import Direction

Count = TypeVar("Count", int, float)

Q, RX, TX = Direction.BOTH, Direction.RX, Direction.TX

# These look like queues but serve the Flow Director, control and XDP paths of i40e, ice and sfc.
NOT_QUEUES = ("*:fdir-*", "*:ctrl-*", "*-xdp-*")
# These carry no packets, and stay behind when an interface goes down and frees its queues' vectors.
_CONTROL = ("*:misc", "*:ll_ts", "*:mbx", "irdma*", "i40iw*", "virtio*-config", "*-mgmnt@*", "*async*")
# So do these, but they count towards the N of `vN`, which saved profiles rely on.
_COUNTED_CONTROL = ("*-Mailbox-*", "mlx5_*_eq@*", "mlx4-ib-*", "mana_hwc@*", "*-FWeventq", "*-unused", "sp-*")
# A capture may know a NIC only by its PCI function, whose own driver merely carries it.
CARRIED_BY = {"virtio-pci": "virtio_net"}

# For a driver whose entry names none. Not the discards that are the wire's, a filter's or a cloud's doing.
LIKELY_RING_FULL = re.compile(
    r"rx_(missed|no_buf|no_dma|out_of_buffer|fifo|fw_discards)|nodesc|no_buff_discards|"
    r"rx_drops_no_frags|pkts rx OOB|(^|: )rx_discards$|rx_total_ring_discards"
)
_DROPS = re.compile(
    r"drop|discard|miss|no_?buf|out_of_buffer|no_dma|nodesc|no_memory|fifo|overrun|over_errors|"
    r"allowance_exceeded|ring full|send_full|\bOOB\b|alloc_?(rx_)?\w*fail",
    re.IGNORECASE,
)
_LOOKALIKES = re.compile(r"transmiss|missed_irqs|underrun|smbus")


class Numbering(Enum):
    """Drivers differ in how the number in a vector's name relates to its ring."""

    BY_RING = auto()
    FROM_LOWEST = auto()  # some kernels count from 0, and others from 1
    RX_FROM_ONE = auto()  # vector 0 serves the link, and receives nothing
    TX_AFTER_RX = auto()  # separate TX vectors go on counting where the RX ones end
    HALVES = auto()  # the first half of all vectors sends and the second receives, in use or not


class Counting(Struct, frozen=True):
    """Drivers differ in where `ethtool -S` counts a full receive ring, and how often counts move.

    The counters add up, over all queues. Of `new|old`, the first that the driver prints is taken.
    """

    listed: tuple[str, ...] = ()  # those that are part of the `drop` column of /proc/net/dev
    unlisted: tuple[str, ...] = ()  # those that are not
    refresh: float = 0  # seconds from one update of its packets and drops to the next; 0 is at each reading
    slow_rings: bool = False  # the packets of each ring wait for that update too
    unlisted_refresh: float = 0  # where only the unlisted counters are slow
    overruns: bool = False  # rx_over_errors is only in the `frame` column of /proc/net/dev

    @property
    def templates(self) -> tuple[str, ...]:
        return *self.listed, *self.unlisted


class Driver(Struct, frozen=True):
    """In names, `*` stands for any text and `#` for the queue number."""

    vectors: dict[str, Direction] = field(default_factory=dict)
    # The `ethtool -S` counters that add up to a ring's packets. `{}` is rx or tx.
    packets: tuple[str, ...] = ()
    drops: tuple[str, ...] = ()  # those that count what a receive ring dropped, beyond `counting`'s
    live: tuple[str, ...] = ("coalesce",)  # the kinds of change that leave the link alone
    restarts: tuple[str, ...] = ()  # which of rss, rss-fields and gro reset the link; usually none do
    coalesces_by_queue: bool = False  # `ethtool --per-queue` can give its queues different values
    checks_mask: bool = False  # its poll ends when it finds itself on a CPU that the pin leaves out
    keeps_pins: bool = True  # when it reopens the device
    numbering: Numbering = Numbering.BY_RING
    longest_name: int = 0  # where some kernels cut a vector's name short
    spare_rings: bool = False  # sysfs can list more rings than there are channels
    shares_function: bool = False  # one PCI function can carry several ports
    adaptive_usecs: tuple[str, ...] = ()  # values of rx-usecs that are modes, not times; the default last
    no_irqs: str = ""  # why it has none
    on_pci: bool = True
    signs_interface: bool = False  # its vectors' names go on from the signature with the interface's
    # For captures that do not name the driver: how its vectors' names start, or else its PCI vendor.
    signature: tuple[str, ...] = ()
    vendor: int | None = None
    own_counter: str = ""  # for a lone `ethtool -S`: one that no other driver prints
    counting: Counting = Counting()

    def signed(self, action: str) -> bool:
        return any(matches(f"{start}*", action) for start in self.signature)

    def ring_full(self, counters: Mapping[str, Count]) -> dict[str, Count]:
        """The counts add up to the loss. In their names, `*` stands for each queue's number."""
        return _sums(self.counting.templates, counters)

    def unlisted_drops(self, counters: Mapping[str, Count]) -> Count:
        """A counter that this card or this version lacks counts nothing."""
        return sum(_sums(self.counting.unlisted, counters).values())

    def counts_drops(self, name: str) -> bool:
        """Such counters overlap in unknown ways, so never add them up."""
        own = (*self.drops, *self.counting.templates)
        by_name = _DROPS.search(name) and not _LOOKALIKES.search(name)
        return bool(by_name) or any(matches(template, name) for each in own for template in each.split("|"))


_SPLIT = {"*-rx-#": RX, "*-tx-#": TX}
_PAIRED = {"*-TxRx-#": Q, **_SPLIT}
_BY_QUEUE = ("{}_queue_#_packets",)
_BY_CAST = ("[#]: {}_ucast_packets", "[#]: {}_mcast_packets", "[#]: {}_bcast_packets")
_BY_DASH = ("{}-#.packets", "{0}-#.{0}_packets")
_MISSED, _DISCARDS = ("rx_missed_errors",), ("rx_discards",)
_INTEL, _BROADCOM = 0x8086, 0x14E4
_IGB = Driver(
    _PAIRED,
    _BY_QUEUE,
    adaptive_usecs=("1", "3"),
    vendor=_INTEL,
    counting=Counting(_MISSED, ("rx_queue_#_drops",)),  # rx_no_buffer_count's packets waited, and were kept
)
_IXGBEVF = Driver(_PAIRED, _BY_QUEUE, adaptive_usecs=("1",), vendor=_INTEL)
# The drivers of Intel's 700 and 800 series have this much in common.
_I40E_FAMILY = Driver(_PAIRED, _BY_DASH, coalesces_by_queue=True, signs_interface=True)

DRIVERS = {
    "igb": replace(_IGB, own_counter="tx_dma_out_of_sync"),  # igc has it too, and counts alike
    "igc": _IGB,
    "ixgbe": replace(
        _IXGBEVF,
        live=(),
        own_counter="rx_no_dma_resources",
        counting=Counting(_MISSED, ("rx_no_dma_resources",)),
    ),
    "ixgbevf": _IXGBEVF,
    "e1000e": Driver(
        _SPLIT,
        adaptive_usecs=("1", "3"),
        vendor=_INTEL,
        own_counter="uncorr_ecc_errors",
        counting=Counting(_MISSED),
    ),
    "i40e": replace(
        _I40E_FAMILY,
        checks_mask=True,
        signature=("i40e-",),
        own_counter="port.rx_bytes",
        counting=Counting(("rx_missed_errors|rx_dropped",)),
    ),
    "iavf": replace(
        _I40E_FAMILY,
        checks_mask=True,
        signature=("iavf-", "i40evf-"),
        counting=Counting(_DISCARDS, refresh=2),
    ),
    "ice": replace(
        _I40E_FAMILY,
        packets=(*_BY_QUEUE, "{0}-queue-#.{0}_packets"),
        keeps_pins=False,
        signature=("ice-",),
        own_counter="rx_bytes.nic",
        counting=Counting(("rx_dropped",)),
    ),
    "idpf": Driver(
        {"*-TxRx-#": Q, "*-Rx-#": RX, "*-Tx-#": TX},
        live=(),
        keeps_pins=False,
        coalesces_by_queue=True,
        signs_interface=True,
        signature=("idpf-",),
        counting=Counting(refresh=10),
    ),
    "mlx4_core": Driver(
        {"*-#": RX},  # today's `mlx4-#@...` numbers event queues, which need not be the rings'
        ("{}#_packets",),
        ("rx#_dropped",),
        restarts=("rss",),
        shares_function=True,
        checks_mask=True,
        signature=("mlx4-",),
        counting=Counting(unlisted=("rx_fifo_errors",)),
    ),
    "mlx5_core": Driver(
        {"mlx5_comp#@*": Q, "mlx5_combined#@*": Q, "mlx5_comp#": Q},
        ("{}#_packets",),
        live=(),
        numbering=Numbering.FROM_LOWEST,
        spare_rings=True,
        coalesces_by_queue=True,
        checks_mask=True,
        signature=("mlx5_",),
        own_counter="rx_out_of_buffer",
        counting=Counting(("rx_out_of_buffer",)),
    ),
    "bnxt_en": Driver(
        _PAIRED,
        _BY_CAST,
        live=(),
        keeps_pins=False,
        restarts=("rss", "rss-fields", "gro"),
        numbering=Numbering.TX_AFTER_RX,
        longest_name=17,
        own_counter="[#]: rx_ucast_bytes",
        vendor=_BROADCOM,
        counting=Counting(("[#]: rx_discards",), refresh=1, slow_rings=True),
    ),
    "bnx2x": Driver(
        {"*-fp-#": Q},
        _BY_CAST,
        ("[#]: rx_discards",),
        restarts=("gro",),
        own_counter="rx_brb_discard",
        vendor=_BROADCOM,
        counting=Counting(unlisted=_DISCARDS, refresh=1, slow_rings=True),
    ),
    "bnx2": Driver(
        {"*-#": Q},
        live=(),
        vendor=_BROADCOM,
        own_counter="rx_fw_discards",
        counting=Counting(("rx_fw_discards",), refresh=1),
    ),
    "tg3": Driver(
        {"*-txrx-#": Q, **_SPLIT},
        numbering=Numbering.RX_FROM_ONE,
        own_counter="dma_writeq_full",
        vendor=_BROADCOM,
        counting=Counting(_DISCARDS, refresh=1),
    ),
    "sfc": Driver(
        {**_SPLIT, "*-#": Q},
        _BY_DASH,
        vendor=0x1924,
        own_counter="rx_nodesc_trunc",
        counting=Counting(("port_rx_nodesc_drops|rx_nodesc_drop_cnt",), refresh=1),
    ),
    "qede": Driver(
        {"*-fp-#": Q},
        ("#: rcv_pkts", "#_*: xmit_pkts"),
        restarts=("gro",),
        coalesces_by_queue=True,
        vendor=0x1077,
        counting=Counting(unlisted=("no_buff_discards",)),
    ),
    "qlcnic": Driver({**_SPLIT, "*+rx-#": RX}, live=(), keeps_pins=False, vendor=0x1077),
    "cxgb4": Driver({"*-Rx#": RX, "* (queue #)": RX}, shares_function=True, vendor=0x1425),
    "be2net": Driver(
        {"*-q#": Q},
        ("{0}q#: {0}_pkts",),
        vendor=0x10DF,
        own_counter="rxq#: rx_drops_no_frags",
        counting=Counting(("rxq#: rx_drops_no_frags",)),
    ),
    "enic": Driver(_SPLIT, vendor=0x1137, own_counter="rx_no_bufs", counting=Counting(("rx_no_bufs",))),
    "ena": Driver(
        {"*-Tx-Rx-#": Q},
        ("queue_#_{}_cnt",),
        keeps_pins=False,
        signature=("ena-mgmnt",),
        own_counter="queue_#_rx_cnt",
        counting=Counting(unlisted=("rx_over_errors",), overruns=True),
    ),
    "gve": Driver(
        {"gve-ntfy-blk#@*": Q, "*-ntfy-block.#": Q},
        numbering=Numbering.HALVES,
        signature=("gve-", "*-ntfy-block."),
        own_counter="rx_queue_drop_cnt[#]",
        counting=Counting(unlisted=("rx_queue_drop_cnt[#]",), unlisted_refresh=20),
    ),
    "virtio_net": Driver(
        {"virtio*-input.#": RX, "virtio*-output.#": TX},
        _BY_QUEUE,
        ("rx*#_drops",),
        live=("coalesce", "channels", "ring", "mtu"),
        coalesces_by_queue=True,
        signature=("virtio*-output.",),
        own_counter="tx_queue_#_kicks",
    ),
    "vmxnet3": Driver(
        {"*-rxtx-#": Q, **_SPLIT},
        ("{}#: ucast pkts {}", "{}#: mcast pkts {}", "{}#: bcast pkts {}"),
        vendor=0x15AD,
        own_counter="rx#: pkts rx OOB",
        counting=Counting(unlisted=("rx#: pkts rx OOB",)),
    ),
    "mana": Driver({"mana_q#@*": Q}, ("{}_#_packets",), signature=("mana_",)),
    "hv_netvsc": Driver(
        packets=_BY_QUEUE,
        on_pci=False,
        no_irqs="Hyper-V delivers its packets over VMBus, which has no IRQ for each queue.",
    ),
    "vif": Driver({"*-q#-rx": RX, "*-q#-tx": TX, "*-q#": Q}, live=(), on_pci=False),  # Xen's two sides
    "ibmvnic": Driver(
        {"ibmvnic-*-rx#": RX, "ibmvnic-*-tx#": TX},
        ("{}#_packets", "{}#_batched_packets", "{}#_direct_packets"),
        keeps_pins=False,
        on_pci=False,
        signature=("ibmvnic-",),
    ),
    "hns3": Driver(_PAIRED, live=(), keeps_pins=False, signature=("hns3-",)),
    "nfp": Driver({"*-rxtx-#": Q}, ("rvec_#_{}_pkts",), live=(), keeps_pins=False, vendor=0x19EE),
    "r8169": Driver(live=(), vendor=0x10EC, counting=Counting(("rx_missed",))),
}
# Older names, and ethtool's where sysfs has another.
_ALIASES = {"i40evf": "iavf", "mlx4_en": "mlx4_core", "nfp_netvf": "nfp", "gvnic": "gve"}
_UNKNOWN = Driver(live=(), restarts=("rss", "rss-fields", "gro"), keeps_pins=False)  # assume the worst
# For a capture whose vectors fit several drivers: those that share these names number them alike.
_NAMELESS = replace(_UNKNOWN, vectors={**_PAIRED, "*-rxtx-#": Q, "*-fp-#": Q})


def driver_named(name: str | None) -> Driver:
    return DRIVERS.get(_ALIASES.get(name, name), _UNKNOWN) if name else _NAMELESS


def driver_printing(counters: Mapping[str, int]) -> str | None:
    """None means that the names fit no driver, or several."""
    fitting = [n for n, d in DRIVERS.items() if d.own_counter and _counters_named(d.own_counter, counters)]
    return fitting[0] if len(fitting) == 1 else None


def is_known(name: str | None) -> bool:
    return driver_named(name) not in (_UNKNOWN, _NAMELESS)


@lru_cache(maxsize=1024)
def _regex(template: str) -> re.Pattern[str]:
    return re.compile(re.escape(template).replace(r"\*", ".*?").replace(r"\#", "([0-9]{1,5})"))


def matches(template: str, name: str) -> bool:
    return _regex(template).fullmatch(name) is not None


def queue_of(driver: Driver, action: str) -> tuple[Direction, int] | None:
    """The number is the one in the vector's name. `first_number` makes it a ring's."""
    if not any(matches(template, action) for template in NOT_QUEUES):
        for template, direction in driver.vectors.items():
            if found := _regex(template).fullmatch(action):
                return direction, int(found[1])
    return None


def first_number(driver: Driver, direction: Direction, rx_rings: int, vectors: int) -> int:
    """The vector that serves ring 0 has this number in its name."""
    match driver.numbering:
        case Numbering.RX_FROM_ONE if direction is not TX:
            return 1
        case Numbering.TX_AFTER_RX if direction is TX:
            return rx_rings
        case Numbering.HALVES if direction is RX:
            return vectors // 2
    return 0


def may_be_queue(action: str) -> bool:
    """This judges a vector whose name has no queue number."""
    return has_position(action) and not any(matches(name, action) for name in _COUNTED_CONTROL)


def has_position(action: str) -> bool:
    # A vector whose device is down can keep its row, with only the trigger in it, such as `1-edge`.
    unnamed = re.search(r"[- ](edge|level|fasteoi)$", action, re.IGNORECASE)
    return not unnamed and not any(matches(name, action) for name in (*NOT_QUEUES, *_CONTROL))


def _sums(templates: tuple[str, ...], counters: Mapping[str, Count]) -> dict[str, Count]:
    sums = {}
    for choices in templates:
        for template in choices.split("|"):
            if found := _counters_named(template, counters):
                sums[template.replace("#", "*")] = sum(counters[name] for name in found)
                break
    return sums


def _counters_named(template: str, counters: Mapping[str, float]) -> list[str]:
    if "#" in template:
        return [name for name, _ in rings_named(template, tuple(counters))]
    return [template] if template in counters else []


@lru_cache(maxsize=256)
def rings_named(template: str, names: tuple[str, ...]) -> list[tuple[str, int]]:
    """A driver prints the same thousands of names at every tick."""
    return [(found[0], int(found[1])) for found in map(_regex(template).fullmatch, names) if found]
