"""What ethtool prints about a card."""

from collections.abc import Mapping
from random import Random

from nictune.backends.sim.drivers import RSS_SLOTS, driver_of
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter
from nictune.backends.sim.scenario import NicSpec

from .hardware import FIRMWARE
from .offloads import on_off
from .procfs import RELEASE

_NA = "n/a"
_TOTALS = {
    "rx_packets": Meter.RX_PACKETS,
    "tx_packets": Meter.TX_PACKETS,
    "rx_bytes": Meter.RX_BYTES,
    "tx_bytes": Meter.TX_BYTES,
    "rx_errors": None,
    "tx_errors": None,
    "tx_dropped": Meter.TX_DROPPED,
    "rx_crc_errors": None,
    "rx_no_buffer_count": Meter.RX_BURST_MISSED,
    "rx_missed_errors": Meter.RX_MISSED,
}
_FAULTS = (("link", "rx_errors"), ("link", "rx_crc_errors"), ("tx-ring", "tx_dropped"))
_BY_RING = {
    "tx": {"packets": Meter.RING_TX_PACKETS, "bytes": Meter.RING_TX_BYTES},
    "rx": {"packets": Meter.RING_RX_PACKETS, "bytes": Meter.RING_RX_BYTES},
}


def link(machine: Machine, card: NicSpec) -> str:
    up = machine.has_link(card.name)
    fields = {
        "Supported link modes": f"  {card.speed}baseT/Full",
        "Supports auto-negotiation": "Yes",
        "Speed": f"{card.speed}Mb/s" if up else "Unknown!",
        "Duplex": "Full" if up else "Unknown! (255)",
        "Auto-negotiation": "on",
        "Port": driver_of(card).port,
        "Link detected": "yes" if up else "no",
    }
    return f"Settings for {card.name}:" + "".join(f"\n\t{name}: {value}" for name, value in fields.items())


def identity(machine: Machine, card: NicSpec) -> str:
    versions = f"version: {RELEASE}\nfirmware-version: {FIRMWARE}"
    return f"driver: {card.driver}\n{versions}\nbus-info: {card.bus}\nsupports-statistics: yes"


def _tabbed(fields: Mapping[str, object]) -> list[str]:
    return [f"{name}:{chr(9) * (2 if len(name) < 7 else 1)}{value}" for name, value in fields.items()]


def _limits(title: str, most: Mapping[str, object], now: Mapping[str, object]) -> str:
    lines = [title, "Pre-set maximums:", *_tabbed(most), "Current hardware settings:", *_tabbed(now)]
    return "\n".join(lines)


def channels(machine: Machine, card: NicSpec) -> str:
    others, count = {"RX": _NA, "TX": _NA, "Other": 1}, len(machine.port(card).channels)
    title = f"Channel parameters for {card.name}:"
    return _limits(title, others | {"Combined": card.max_channels}, others | {"Combined": count})


def rings(machine: Machine, card: NicSpec) -> str:
    def sizes(rx: int, tx: int) -> dict[str, object]:
        return {"RX": rx, "RX Mini": _NA, "RX Jumbo": _NA, "TX": tx}

    port, most = machine.port(card), driver_of(card).max_ring
    return _limits(f"Ring parameters for {card.name}:", sizes(most, most), sizes(port.rx_ring, port.tx_ring))


def pause(machine: Machine, card: NicSpec) -> str:
    names = {"Autonegotiate": "autoneg", "RX": "rx", "TX": "tx"}
    fields = {label: on_off(machine.port(card).pause.get(name, True)) for label, name in names.items()}
    return "\n".join([f"Pause parameters for {card.name}:", *_tabbed(fields)])


def rss_table(machine: Machine, card: NicSpec) -> str:
    port = machine.port(card)
    lines = [f"RX flow hash indirection table for {card.name} with {len(port.channels)} RX ring(s):"]
    for at in range(0, RSS_SLOTS, 8):
        lines.append(f"{at:5}: " + "".join(f" {ring:5}" for ring in port.rss_table[at : at + 8]))
    lines += ("RSS hash key:", Random(card.bus).randbytes(40).hex(":"))
    return "\n".join([*lines, "RSS hash function:\n    toeplitz: on\n    xor: off\n    crc32: off"])


def hash_fields(machine: Machine, card: NicSpec, flow: str) -> str:
    ports = ["L4 bytes 0 & 1 [TCP/UDP src port]", "L4 bytes 2 & 3 [TCP/UDP dst port]"]
    hashed = flow.startswith("tcp") or flow in machine.port(card).udp_ports_hashed
    title = f"{flow[:3].upper()} over IPV{flow[3]} flows use these fields for computing Hash flow key:"
    return "\n".join([title, "IP SA", "IP DA", *(ports if hashed else ()), ""])


def statistics(machine: Machine, card: NicSpec) -> str:
    counts = {name: machine.count(meter, card.name) if meter else 0 for name, meter in _TOTALS.items()}
    for stage, name in (*_FAULTS, *driver_of(card).fault_counters.items()):
        counts[name] = counts.get(name, 0) + machine.lost(stage, card.name)
    for way, meters in _BY_RING.items():
        for ring in range(len(machine.port(card).channels)):
            for unit, meter in meters.items():
                name = driver_of(card).ring_counter.format(way=way, ring=ring, unit=unit)
                counts[name] = machine.count(meter, card.name, ring)
    return "\n".join(["NIC statistics:", *(f"     {name}: {count}" for name, count in counts.items())])
