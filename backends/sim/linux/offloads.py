"""ethtool -k and -K."""

from collections.abc import Mapping

from nictune.backends.sim import features
from nictune.backends.sim.failure import Failure
from nictune.backends.sim.features import GRO, GSO, HARDWARE_GRO, LRO, RX_CHECKSUM, SG, TSO, TX_CHECKSUM
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import NicSpec

# ethtool's own names: the option, the heading, and the kernel's features under it.
_GROUPS = (
    ("rx", "rx-checksumming", (RX_CHECKSUM,)),
    ("tx", "tx-checksumming", ("tx-checksum-ipv4", TX_CHECKSUM, "tx-checksum-ipv6")),
    ("sg", "scatter-gather", (SG, "tx-scatter-gather-fraglist")),
    (
        "tso",
        "tcp-segmentation-offload",
        (TSO, "tx-tcp-ecn-segmentation", "tx-tcp-mangleid-segmentation", "tx-tcp6-segmentation"),
    ),
    ("gso", "generic-segmentation-offload", (GSO,)),
    ("gro", "generic-receive-offload", (GRO,)),
    ("lro", "large-receive-offload", (LRO,)),
    ("rxvlan", "rx-vlan-offload", ("rx-vlan-hw-parse",)),
    ("txvlan", "tx-vlan-offload", ("tx-vlan-hw-insert",)),
    ("ntuple", "ntuple-filters", ("rx-ntuple-filter",)),
    ("rxhash", "receive-hashing", ("rx-hashing",)),
)
_MEMBERS = {name: members for option, heading, members in _GROUPS for name in (option, heading)}
_RESTARTING = (LRO, HARDWARE_GRO, "rx-ntuple-filter")


def on_off(on: bool) -> str:
    return "on" if on else "off"


def show(machine: Machine, card: NicSpec) -> str:
    requested = machine.port(card).features
    active, defaults = features.active(card, requested), features.changeable(card)

    def state(name: str) -> str:
        if name not in defaults:
            return f"{on_off(active[name])} [fixed]"
        wanted = requested.get(name, defaults[name])
        return on_off(active[name]) + (f" [requested {on_off(wanted)}]" if wanted != active[name] else "")

    lines = [f"Features for {card.name}:"]
    for _, heading, members in _GROUPS:
        if len(members) == 1:
            lines.append(f"{heading}: {state(members[0])}")
        else:
            lines.append(f"{heading}: {on_off(any(active[name] for name in members))}")
            lines += (f"\t{name}: {state(name)}" for name in members)
    grouped = {name for members in _MEMBERS.values() for name in members}
    return "\n".join([*lines, *(f"{name}: {state(name)}" for name in active if name not in grouped)])


def change(machine: Machine, card: NicSpec, options: Mapping[str, bool]) -> str:
    """A partial change succeeds. A request that cannot be met is remembered all the same."""
    port, changeable = machine.port(card), features.changeable(card)
    before, asked = features.active(card, port.features), dict[str, bool]()
    for option, on in options.items():
        if option not in _MEMBERS and option not in before:
            raise Failure("netlink error: bit name not found\nnetlink error: Operation not supported", 92)
        members = _MEMBERS.get(option, (option,))
        asked |= dict.fromkeys([name for name in members if name in changeable] or members, on)
    port.features |= {name: on for name, on in asked.items() if name in changeable}
    after = features.active(card, port.features)
    if any(before.get(name) != after.get(name) for name in _RESTARTING):
        machine.reset_link(card)
    surprises = [
        f"{name}: {on_off(on)} [{f'requested {on_off(not on)}' if name in asked else 'not requested'}]"
        for name, on in after.items()
        if on != asked.get(name, before[name])
    ]
    report = "\n".join(["Actual changes:", *surprises]) if surprises else ""
    if surprises and after == before:
        raise Failure(f"{report}\nCould not change any device features")
    return report
