"""How the simulated cards differ from each other."""

from msgspec import Struct, field

from .scenario import NicSpec

RSS_SLOTS = 128
MIN_RING, RING_STEP = 64, 8
MIN_MTU = 68


class DriverModel(Struct, frozen=True):
    ring: int
    max_ring: int
    max_mtu: int
    rx_usecs: int
    max_usecs: int
    adaptive_usecs: tuple[int, ...] = ()  # values of rx-usecs that are modes, not times
    refused_usecs: tuple[int, ...] = ()
    link_vector_first: bool = True
    has_lro: bool = False
    port: str = "FIBRE"
    # Its options beside rx-usecs, with their defaults.
    coalescing: dict[str, int] = field(default_factory=lambda: {"tx-usecs": 0})
    vector: str = "{nic}-TxRx-{ring}"
    link_vector: str = "{nic}"
    ring_counter: str = "{way}_queue_{ring}_{unit}"
    has_hardware_gro: bool = False
    restarts_for_rss: bool = False
    pins_on_open: bool = False  # it spreads its IRQs afresh whenever it requests them
    slow_counters: bool = False  # its card hands over its counts once a second
    # Where it counts a fault, by stage. A port that has no count of discards shows its pause frames.
    fault_counters: dict[str, str] = field(default_factory=lambda: {"port": "tx_flow_control_xoff"})


_DRIVERS = {
    "igb": DriverModel(
        ring=256,
        max_ring=4096,
        max_mtu=9216,
        rx_usecs=3,
        adaptive_usecs=(1, 3),
        max_usecs=10_000,
        refused_usecs=(2, 4, 5, 6, 7, 8, 9),
        port="Twisted Pair",
    ),
    "ixgbe": DriverModel(
        ring=512,
        max_ring=8192,
        max_mtu=9710,
        rx_usecs=1,
        adaptive_usecs=(1,),
        max_usecs=1022,
        link_vector_first=False,
        has_lro=True,
    ),
    "ice": DriverModel(
        ring=2048,
        max_ring=8160,
        max_mtu=9702,
        rx_usecs=50,
        max_usecs=8160,
        coalescing={"adaptive-rx": 1, "adaptive-tx": 1, "tx-usecs": 50, "rx-usecs-high": 0},
        vector="ice-{nic}-TxRx-{ring}",
        link_vector="ice-{bus}:misc",
        fault_counters={"port": "link_xoff_tx.nic"},
    ),
    "mlx5_core": DriverModel(
        ring=1024,
        max_ring=8192,
        max_mtu=9978,
        rx_usecs=3,
        max_usecs=4095,
        has_lro=True,
        coalescing={"adaptive-rx": 1, "adaptive-tx": 1, "rx-frames": 32, "tx-usecs": 16, "tx-frames": 32},
        vector="mlx5_comp{ring}@pci:{bus}",
        link_vector="mlx5_async0@pci:{bus}",
        ring_counter="{way}{ring}_{unit}",
        fault_counters={"port": "rx_discards_phy", "xdp": "rx_xdp_drop"},
    ),
    "bnxt_en": DriverModel(
        ring=512,
        max_ring=2040,
        max_mtu=9500,
        rx_usecs=10,
        max_usecs=65535,
        link_vector_first=False,
        coalescing={
            "adaptive-rx": 0,
            "stats-block-usecs": 1_000_000,
            **{"rx-frames": 15, "rx-usecs-irq": 1, "rx-frames-irq": 1},
            **{"tx-usecs": 28, "tx-frames": 30, "tx-usecs-irq": 2, "tx-frames-irq": 2},
        },
        ring_counter="[{ring}]: {way}_ucast_{unit}",
        has_hardware_gro=True,
        restarts_for_rss=True,
        pins_on_open=True,
        slow_counters=True,
        fault_counters={"port": "tx_pause_frames"},
    ),
    "shient": DriverModel(ring=1024, max_ring=8192, max_mtu=9000, rx_usecs=20, max_usecs=1000),
    "vioent": DriverModel(
        ring=512, max_ring=4096, max_mtu=9000, rx_usecs=0, max_usecs=0, link_vector_first=False
    ),
}


def driver_of(card: NicSpec) -> DriverModel:
    return _DRIVERS[card.driver]


def queue_irq(card: NicSpec, ring: int) -> int:
    return card.first_irq + driver_of(card).link_vector_first + ring


def link_irq(card: NicSpec, channels: int) -> int:
    return card.first_irq + (0 if driver_of(card).link_vector_first else channels)
