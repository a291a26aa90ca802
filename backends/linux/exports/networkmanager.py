"""A script of nmcli commands, and what NetworkManager's connections set already."""

import re
import shlex
from collections.abc import Iterator

from nictune.backends.site import Claim, Export, Keeping, Writer, remarks

from .common import by_port, coalescing_caveats, on_or_off, port_part

NAME = "NetworkManager"
_FEATURES = [
    *(
        "gro",
        "gso",
        "lro",
        "ntuple",
        "rx",
        "rxhash",
        "rxvlan",
        "sg",
        "tso",
        "tx",
        "txvlan",
        "rx-all",
        "rx-fcs",
    ),
    *("rx-gro-hw", "rx-vlan-filter", "hw-tc-offload", "tx-nocache-copy", "tx-udp-segmentation"),
    *("tx-udp_tnl-segmentation", "tx-udp_tnl-csum-segmentation"),
]
_DELAYS = [
    f"{w}-{u}{end}"
    for w in ("rx", "tx")
    for u in ("usecs", "frames")
    for end in ("", "-irq", "-low", "-high")
]
_COALESCING = (*_DELAYS, "adaptive-rx", "adaptive-tx", "pkt-rate-low", "pkt-rate-high", "sample-interval")
# Each property comes with the release that brought it.
_PROPERTIES = {
    "mtu": ("802-3-ethernet.mtu", (1, 0)),
    **{f"offload/{name}": (f"ethtool.feature-{name}", (1, 14)) for name in _FEATURES},
    **{f"ring/{name}": (f"ethtool.ring-{name}", (1, 26)) for name in ("rx", "tx", "rx-mini", "rx-jumbo")},
    **{
        f"coalesce/{name}": (f"ethtool.coalesce-{name}", (1, 26))
        for name in (*_COALESCING, "stats-block-usecs")
    },
    **{f"pause/{name}": (f"ethtool.pause-{name}", (1, 32)) for name in ("autoneg", "rx", "tx")},
    **{f"channels/{name}": (f"ethtool.channels-{name}", (1, 46)) for name in ("combined", "rx", "tx")},
}
_MODIFY = """\
status=0
modify() {
    nic=$1
    shift
    uuid=$(nmcli -g GENERAL.CON-PATH device show "$nic") && [ -n "$uuid" ] &&
        uuid=$(nmcli -g GENERAL.UUID connection show apath "$uuid") &&
        nmcli connection modify uuid "$uuid" "$@" && return
    printf 'nictune: failed: no active connection of %s took the settings\\n' "$nic" >&2
    status=1
}
"""


def _holds(keeping: Keeping, key: str) -> bool:
    nic, part = port_part(keeping.host, key)
    if part not in _PROPERTIES or keeping.site.versions.get(NAME, (99,)) < _PROPERTIES[part][1]:
        return False
    # It takes rx and tx only without autonegotiation, and would switch that off.
    autoneg = keeping.values.get(f"{nic}/pause/autoneg", keeping.host.value(f"{nic}/pause/autoneg"))
    return part not in ("pause/rx", "pause/tx") or autoneg != "on"


def render(keeping: Keeping) -> str:
    ports, lines = by_port(keeping), []
    for nic, values in ports.items():
        pairs = (shlex.join([_PROPERTIES[part][0], _written(part, value)]) for part, value in values.items())
        lines.append(" \\\n    ".join([f"modify {shlex.quote(nic)}", *pairs]))
    others = (nic for nic in ports if keeping.site.managers.get(nic) != NAME)
    head = remarks(
        "Run this once as root. It saves the settings in each NIC's active connection, and restarts nothing.",
        "They take hold at the next boot, or with: nmcli connection up ifname NIC",
        *(f"{NAME} has no connection on {nic} now, so it will fail there." for nic in others),
        *coalescing_caveats(keeping),
    )
    return "\n".join([f"#!/bin/sh\n{head}{_MODIFY}", *lines, 'exit "$status"\n'])


def _written(part: str, value: str) -> str:
    return str(int(value == "on")) if part.startswith("coalesce/adaptive") else value


def claims(nic: str, listing: str) -> Iterator[Claim]:
    """The listing is that of `nmcli -t connection show`."""
    shown = dict(re.findall(r"(?m)^([\w.-]+):(.*)$", listing))
    name = f"{NAME}'s connection {shown.get('connection.id', nic)}"
    writer = Writer(name, "whenever it comes up", "networkmanager")
    for part, (native, _) in _PROPERTIES.items():
        if (value := shown.get(native, "")) not in ("", "auto", "ignore"):
            is_switch = part.startswith(("offload/", "pause/", "coalesce/adaptive"))
            yield Claim(writer, f"{nic}/{part}", on_or_off(value) if is_switch else value)


NETWORKMANAGER = Export(
    "NetworkManager",
    "nmcli commands for the NICs' connections.",
    "nictune-nmcli.sh",
    render,
    0o777,
    holds=_holds,
)
