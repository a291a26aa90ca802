"""How the simulated cards differ from each other."""

from msgspec import Struct

from .scenario import Card

RSS_SLOTS = 128
MIN_RING, RING_STEP = 64, 8
MIN_MTU = 68


class Driver(Struct, frozen=True):
    ring: int
    max_ring: int
    max_mtu: int
    rx_usecs: int
    adaptive_usecs: tuple[int, ...]  # values of rx-usecs that are modes, not times
    max_usecs: int
    refused_usecs: tuple[int, ...]
    link_vector_first: bool
    has_lro: bool
    port: str


_DRIVERS = {
    "igb": Driver(
        ring=256,
        max_ring=4096,
        max_mtu=9216,
        rx_usecs=3,
        adaptive_usecs=(1, 3),
        max_usecs=10_000,
        refused_usecs=(2, 4, 5, 6, 7, 8, 9),
        link_vector_first=True,
        has_lro=False,
        port="Twisted Pair",
    ),
    "ixgbe": Driver(
        ring=512,
        max_ring=8192,
        max_mtu=9710,
        rx_usecs=1,
        adaptive_usecs=(1,),
        max_usecs=1022,
        refused_usecs=(),
        link_vector_first=False,
        has_lro=True,
        port="FIBRE",
    ),
    "shient": Driver(
        ring=1024,
        max_ring=8192,
        max_mtu=9000,
        rx_usecs=20,
        adaptive_usecs=(),
        max_usecs=1000,
        refused_usecs=(),
        link_vector_first=True,
        has_lro=False,
        port="FIBRE",
    ),
}


def driver_of(card: Card) -> Driver:
    return _DRIVERS[card.driver]


def queue_irq(card: Card, ring: int) -> int:
    return card.first_irq + driver_of(card).link_vector_first + ring


def link_irq(card: Card, channels: int) -> int:
    return card.first_irq + (0 if driver_of(card).link_vector_first else channels)
