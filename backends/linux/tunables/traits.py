"""The heading, the unit and the default of each Linux setting.

Linux reports no defaults, so only those that are constants in its source are given. Most others depend on the
memory, the page size, the timer's rate or the card.
"""

import re

from nictune.core.host.host import Host
from nictune.core.host.settings import Setting
from nictune.core.host.traits import Traits

# By kind, in the order in which they are listed.
_HEADINGS = {
    **dict.fromkeys(("channels", "ring", "rss", "rss-fields"), "Queues and rings"),
    **dict.fromkeys(("coalesce", "threaded", "defer", "flush-timeout"), "Coalescing and polling"),
    **dict.fromkeys(("mtu", "txqueuelen", "pause", "bond", "link", "pcie"), "Link"),
    "offload": "Offloads",
    "flag": "Driver flags",
    "affinity": "Interrupt CPUs",
    "thread": "Polling threads",
    "rps": "RPS",
    "rfs": "RFS",
    "xps": "XPS",
    "process": "Processes",
    "irqbalance": "irqbalance",
    "ban": "Bans from irqbalance",
    **dict.fromkeys(("governor", "wake-latency", "idle"), "CPU power"),
}
_SYSCTL_HEADINGS = {
    r"core\.(netdev_|dev_weight|busy_|rps_)": "Backlog and softirq",
    r"_[rw]?mem$|\.[rw]mem_": "Socket buffers",
    r"tcp_|somaxconn": "TCP",
    r"conntrack|neigh|frag|\.vs\.": "Tables of connections, neighbours and fragments",
    "": "Other sysctls",
}
HEADINGS = tuple(dict.fromkeys([*_HEADINGS.values(), *_SYSCTL_HEADINGS.values()]))

# The first pattern that is found in a key counts.
_UNITS = {
    r"/coalesce/.*usecs|_usecs$|\.busy_(poll|read)$|/wake-latency$": "µs",
    r"/napi/flush-timeout$": "ns",
    r"/napi/defer$": "polls",
    r"/coalesce/.*frames|/txqueuelen$|\.(netdev_max_backlog|netdev_budget|dev_weight)$": "packets",
    r"/coalesce/pkt-rate": "packets/s",
    r"/coalesce/sample-interval$": "s",
    r"/ring/(rx|tx|rx-mini|rx-jumbo)$": "slots",
    r"/channels/": "queues",
    r"/mtu$|\.[rw]mem_(default|max)$|\.tcp_[rw]mem$|frag_high_thresh$": "bytes",
    r"\.(tcp|udp)_mem$": "pages",
    r"/rfs$|\.rps_sock_flow_entries$": "flows",
    r"\.(somaxconn|tcp_max_syn_backlog|nf_conntrack_max)$": "connections",
    r"\.gc_thresh[123]$": "entries",
}
_USUAL = {
    "mtu": ("1500", "9000"),
    "rss/udp4": ("sd", "sdfn"),
    "rss/udp6": ("sd", "sdfn"),
    "coalesce/rx-usecs": ("0", "1", "10", "25", "50", "100", "250"),
    "napi/flush-timeout": ("0", "20000", "50000", "200000"),
    "net.core.rps_sock_flow_entries": ("0", "4096", "32768", "65536"),
    "rfs": ("0", "1024", "2048", "4096"),
}

_DEFAULTS = {
    "net.core.netdev_max_backlog": "1000",
    "net.core.netdev_budget": "300",
    "net.core.dev_weight": "64",
    "net.core.busy_poll": "0",
    "net.core.busy_read": "0",
    "net.core.rps_sock_flow_entries": "0",
    "net.ipv4.tcp_window_scaling": "1",
    "net.ipv4.tcp_tso_win_divisor": "3",
    "net.ipv4.tcp_syncookies": "1",
    **{f"net.{ip}.neigh.default.gc_thresh2": "512" for ip in ("ipv4", "ipv6")},
    **{f"net.{ip}.neigh.default.gc_thresh3": "1024" for ip in ("ipv4", "ipv6")},
    "rps": "none",
    "rfs": "0",
    "rss/spread": "default",
}
# The rest changed in earlier kernels, into which vendors also copy newer drivers.
_SETTLED = (5, 10)
_SETTLED_DEFAULTS = {"net.core.somaxconn": "4096"}
# A driver can override these, and those below do not.
_ETHERNET = {
    "mtu": "1500",
    "txqueuelen": "1000",
    "offload/gro": "on",
    "napi/defer": "0",
    "napi/flush-timeout": "0",
}
_DRIVER_DEFAULTS = {
    "e1000e": _ETHERNET | {"ring/rx": "256", "ring/tx": "256"},
    "igb": _ETHERNET | {"ring/rx": "256", "ring/tx": "256", "coalesce/rx-usecs": "3"},
    "ixgbe": _ETHERNET | {"ring/tx": "512", "coalesce/rx-usecs": "1"},  # ring/rx depends on the page size
    "i40e": _ETHERNET
    | {"ring/rx": "512", "ring/tx": "512", "coalesce/adaptive-rx": "on", "coalesce/adaptive-tx": "on"},
    "ice": _ETHERNET | {"ring/rx": "2048", "ring/tx": "256"},
}


def traits(host: Host, setting: Setting) -> Traits:
    name, heading = _name(setting), _HEADINGS.get(setting.kind, setting.kind)
    if setting.kind == "sysctl":
        heading = _first_found(_SYSCTL_HEADINGS, name)
    unit = _first_found(_UNITS, f"/{name}")
    return Traits(heading, unit, _default(host, setting, name), _usual(host, setting, name))


def _name(setting: Setting) -> str:
    """It is the same for every NIC, queue and CPU."""
    if setting.kind in ("rps", "rfs", "wake-latency"):
        return setting.kind
    return setting.key.partition("/")[2]


def _first_found(table: dict[str, str], name: str) -> str:
    return next((text for pattern, text in table.items() if re.search(pattern, name)), "")


def _default(host: Host, setting: Setting, name: str) -> str | None:
    version = re.match(r"([0-9]{1,3})\.([0-9]{1,3})", host.release)
    if name in _DEFAULTS or not version or (int(version[1]), int(version[2])) < _SETTLED:
        return _DEFAULTS.get(name)
    nic = host.find_nic(setting.subject)
    return (_DRIVER_DEFAULTS.get(nic.driver or "", {}) if nic else _SETTLED_DEFAULTS).get(name)


def _usual(host: Host, setting: Setting, name: str) -> tuple[str, ...]:
    if name == "rss/spread" and (nic := host.find_nic(setting.subject)):
        return tuple(f"equal {n}" for n in (1, 2, 4, 8, 16, 32) if n < nic.rx_rings)
    if found := re.fullmatch(r"([0-9]+ [0-9]+) ([0-9]{1,18})", setting.value or ""):
        return tuple(f"{found[1]} {int(found[2]) * factor}" for factor in (2, 4)) if "mem" in name else ()
    return _USUAL.get(name, ())
