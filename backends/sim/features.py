"""A card's offloads. What is asked for is kept apart from what is active, as the kernel keeps it."""

from collections.abc import Mapping

from .drivers import driver_of
from .scenario import NicSpec

RX_CHECKSUM, TX_CHECKSUM = "rx-checksum", "tx-checksum-ip-generic"
SG, TSO, GSO = "tx-scatter-gather", "tx-tcp-segmentation", "tx-generic-segmentation"
GRO, HARDWARE_GRO, LRO = "rx-gro", "rx-gro-hw", "rx-lro"
SWITCHES = {"rx": RX_CHECKSUM, "tx": TX_CHECKSUM, "gro": GRO, "gso": GSO, "tso": TSO}  # by ethtool's names

_FIXED = {
    "tx-checksum-ipv4": False,
    "tx-checksum-ipv6": False,
    "tx-scatter-gather-fraglist": False,
    "tx-tcp-ecn-segmentation": False,
    "highdma": True,
    "vlan-challenged": False,
}
_DEFAULTS = {
    RX_CHECKSUM: True,
    TX_CHECKSUM: True,
    SG: True,
    TSO: True,
    "tx-tcp-mangleid-segmentation": False,
    "tx-tcp6-segmentation": True,
    GSO: True,
    GRO: True,
    LRO: False,
    "rx-vlan-hw-parse": True,
    "tx-vlan-hw-insert": True,
    "rx-ntuple-filter": False,
    "rx-hashing": True,
    "tx-nocache-copy": False,
}
# A feature comes after those that it needs.
_NEEDS = {
    TSO: (TX_CHECKSUM, SG),
    "tx-tcp6-segmentation": (TX_CHECKSUM, SG),
    "tx-tcp-mangleid-segmentation": (TSO,),
    GSO: (SG,),
    LRO: (RX_CHECKSUM,),
    HARDWARE_GRO: (RX_CHECKSUM, GRO),
}


def changeable(card: NicSpec) -> dict[str, bool]:
    """The values are the defaults."""
    driver = driver_of(card)
    own = {HARDWARE_GRO: True} if driver.has_hardware_gro else {}
    return {name: on for name, on in _DEFAULTS.items() if name != LRO or driver.has_lro} | own


def active(card: NicSpec, requested: Mapping[str, bool]) -> dict[str, bool]:
    asked = {name: requested.get(name, default) for name, default in changeable(card).items()}
    features = _FIXED | _DEFAULTS | asked
    for name, needs in _NEEDS.items():
        if name in features:
            features[name] = features[name] and all(features[need] for need in needs)
    return features
