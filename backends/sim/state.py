"""A demo host's settings: all that a command can change, and all that is kept between commands."""

import uuid
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from .drivers import RSS_SLOTS, driver_of
from .features import SWITCHES
from .scenario import AixSpec, HashPolicy, NicSpec, Scenario

Count = Annotated[int, Meta(ge=0, lt=2**32)]
Size = Annotated[int, Meta(ge=64, lt=2**32)]
Mask = Annotated[frozenset[int], Meta(min_length=1)]

SYSCTLS: dict[str, tuple[int, ...]] = {
    "net.core.busy_poll": (0,),
    "net.core.busy_read": (0,),
    "net.core.dev_weight": (64,),
    "net.core.netdev_budget": (300,),
    "net.core.netdev_budget_usecs": (8000,),
    "net.core.netdev_max_backlog": (1000,),
    "net.core.rmem_default": (212992,),
    "net.core.rmem_max": (212992,),
    "net.core.rps_sock_flow_entries": (0,),
    "net.core.somaxconn": (4096,),
    "net.core.wmem_default": (212992,),
    "net.core.wmem_max": (212992,),
    "net.ipv4.ipfrag_high_thresh": (4194304,),
    "net.ipv4.neigh.default.gc_thresh2": (512,),
    "net.ipv4.neigh.default.gc_thresh3": (1024,),
    "net.ipv4.tcp_max_syn_backlog": (2048,),
    "net.ipv4.tcp_mem": (381000, 508000, 762000),
    "net.ipv4.tcp_fin_timeout": (60,),
    "net.ipv4.tcp_rmem": (4096, 131072, 6291456),
    "net.ipv4.tcp_syncookies": (1,),
    "net.ipv4.tcp_tso_win_divisor": (3,),
    "net.ipv4.tcp_window_scaling": (1,),
    "net.ipv4.tcp_wmem": (4096, 16384, 4194304),
    "net.ipv4.udp_mem": (762000, 1016000, 1524000),
    "net.netfilter.nf_conntrack_buckets": (262144,),
    "net.netfilter.nf_conntrack_max": (262144,),
}


class Channel(Struct):
    """One vector serves a receive ring and a transmit ring."""

    affinity: Mask
    cpu: int  # the one of `affinity` that takes the interrupts
    rps: frozenset[int] = frozenset()
    rps_flows: Count = 0
    xps: frozenset[int] = frozenset()

    def pin(self, cpu: int) -> None:
        self.affinity, self.cpu = frozenset({cpu}), cpu


class Port(Struct):
    channels: Annotated[list[Channel], Meta(min_length=1)]
    rx_ring: Size
    tx_ring: Size
    rx_usecs: Count
    mtu: Size = 1500
    features: dict[str, bool] = {}  # those that were asked for
    pause: dict[str, bool] = {}  # likewise; all start on
    user_rss: tuple[Count, ...] | None = None
    udp_ports_hashed: frozenset[str] = frozenset()  # udp4, udp6
    coalescing: dict[str, Count] = {}  # the options beside rx-usecs that differ from the driver's defaults
    tx_queue_len: Count = 1000

    @property
    def rss_table(self) -> tuple[int, ...]:
        return self.user_rss or even_table(len(self.channels))


class BondState(Struct):
    hash_policy: HashPolicy
    mtu: Size = 1500
    tx_queue_len: Count = 1000


class Partition(Struct):
    """The keys read like `ent1/queues_rx` and `no/sb_max`."""

    running: dict[str, str]
    saved: dict[str, str]  # for the next boot


class State(Struct):
    version: Literal[1]
    boot_id: str
    ports: dict[str, Port]
    irqbalance: bool
    banned_irqs: frozenset[int] = frozenset()
    sysctls: dict[str, tuple[int, ...]] = {}  # those that were written
    bound_threads: dict[int, Mask] = {}
    aix: Partition | None = None
    bonds: dict[str, BondState] = {}

    def sysctl(self, name: str) -> tuple[int, ...]:
        return self.sysctls.get(name, SYSCTLS[name])


def even_table(rings: int) -> tuple[int, ...]:
    return tuple(slot % rings for slot in range(RSS_SLOTS))


def fresh_state(scenario: Scenario) -> State:
    ports = {card.name: _fresh_port(card) for card in scenario.nics}
    sysctls: dict[str, tuple[int, ...]] = {name: (value,) for name, value in scenario.sysctls.items()}
    bonds = {bond.name: BondState(bond.hash) for bond in scenario.bonds}
    return State(1, str(uuid.uuid4()), ports, scenario.irqbalance, sysctls=sysctls, bonds=bonds)


def _fresh_port(card: NicSpec) -> Port:
    driver = driver_of(card)
    channels = [Channel(frozenset({cpu}), cpu, rps=frozenset(card.rps)) for cpu in card.cpus]
    port = Port(channels, card.rx_ring or driver.ring, driver.ring, driver.rx_usecs)
    port.features = {SWITCHES[name]: False for name in card.offloads_off}
    port.user_rss = even_table(card.rss_queues) if card.rss_queues else None
    if card.rx_usecs is not None:
        port.rx_usecs = card.rx_usecs
        port.coalescing = {"adaptive-rx": 0} if driver.coalescing.get("adaptive-rx") else {}
    return port


def adapts(card: NicSpec, port: Port) -> bool:
    """An adaptive driver chooses the receive delay."""
    driver = driver_of(card)
    switch = port.coalescing.get("adaptive-rx", driver.coalescing.get("adaptive-rx"))
    return bool(switch) or port.rx_usecs in driver.adaptive_usecs


def encode_state(state: State) -> bytes:
    return msgspec.json.encode(state)


def decode_state(saved: bytes, scenario: Scenario) -> State | None:
    """None means that it is damaged, or not of this host."""
    try:
        state = msgspec.json.decode(saved, type=State)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    return state if _fits(state, scenario) else None


def _fits(state: State, scenario: Scenario) -> bool:
    cpus = set(scenario.processors.cpus)
    return (
        set(state.ports) == {card.name for card in scenario.nics}
        and all(_port_fits(state.ports[card.name], card, cpus) for card in scenario.nics)
        and set(state.bonds) == {bond.name for bond in scenario.bonds}
        and _partition_fits(state.aix, scenario.aix)
        and all(mask <= cpus for mask in state.bound_threads.values())
        and all(len(value) == len(SYSCTLS.get(name, ())) for name, value in state.sysctls.items())
    )


def _partition_fits(partition: Partition | None, aix: AixSpec | None) -> bool:
    if partition is None or aix is None:
        return partition is None and aix is None
    return all(
        values.keys() == aix.initial_values().keys() and all(aix.takes(*pair) for pair in values.items())
        for values in (partition.running, partition.saved)
    )


def _port_fits(port: Port, card: NicSpec, cpus: set[int]) -> bool:
    return (
        max(port.rss_table) < len(port.channels) <= card.max_channels
        and port.coalescing.keys() <= driver_of(card).coalescing.keys()
        and len(port.rss_table) == RSS_SLOTS
        and all({c.cpu} | c.affinity | c.rps | c.xps <= cpus for c in port.channels)
    )
