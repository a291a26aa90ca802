"""A bond in /sys and in the output of ip."""

from typing import get_args

from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import BondSpec, HashPolicy
from nictune.backends.sim.state import BondState

from .tree import INVALID, Entries, Errno, SimFile, SimLink

_MODE_NUMBERS = {"active-backup": 1, "balance-xor": 2, "802.3ad": 4, "balance-alb": 6}
_POLICIES: tuple[HashPolicy, ...] = get_args(HashPolicy)  # in the order of the kernel's numbers


def numbered(machine: Machine) -> list[tuple[int, BondSpec]]:
    """Their interface indexes follow those of the cards."""
    return list(enumerate(machine.scenario.bonds, len(machine.scenario.nics) + 2))


def entries(machine: Machine) -> Entries:
    for index, bond in numbered(machine):
        yield from _bond(machine, bond, index)


def _bond(machine: Machine, bond: BondSpec, index: int) -> Entries:
    net, state = f"/sys/devices/virtual/net/{bond.name}", machine.state.bonds[bond.name]
    yield f"/sys/class/net/{bond.name}", SimLink(net)
    yield f"{net}/uevent", f"DEVTYPE=bond\nINTERFACE={bond.name}\nIFINDEX={index}"
    yield f"{net}/mtu", str(state.mtu)
    yield f"{net}/tx_queue_len", str(state.tx_queue_len)
    yield f"{net}/carrier", SimFile(lambda: int(bool(_speed(machine, bond))))
    yield f"{net}/operstate", SimFile(lambda: "up" if _speed(machine, bond) else "down")
    yield f"{net}/speed", SimFile(lambda: _speed(machine, bond) or -1)
    yield f"{net}/bonding/mode", f"{bond.mode} {_MODE_NUMBERS[bond.mode]}"
    yield f"{net}/bonding/xmit_hash_policy", _policy_file(state)
    for card in machine.scenario.cards_of(bond.name):
        yield (
            f"{net}/lower_{card.name}",
            SimLink(f"/sys/devices/pci{card.bus[:7]}/{card.bus}/net/{card.name}"),
        )


def _speed(machine: Machine, bond: BondSpec) -> int:
    speeds = [card.speed for card in machine.scenario.cards_of(bond.name) if machine.has_link(card.name)]
    return sum(speeds[:1] if bond.mode == "active-backup" else speeds)


def _policy_file(state: BondState) -> SimFile:
    def write(text: str) -> None:
        for number, policy in enumerate(_POLICIES):
            if text.strip() in (policy, str(number)):
                state.hash_policy = policy
                return
        raise Errno(INVALID)

    return SimFile(lambda: f"{state.hash_policy} {_POLICIES.index(state.hash_policy)}", write)


def link_line(machine: Machine, index: int, bond: BondSpec) -> str:
    state, up = machine.state.bonds[bond.name], bool(_speed(machine, bond))
    flags = "BROADCAST,MULTICAST,MASTER,UP,LOWER_UP" if up else "NO-CARRIER,BROADCAST,MULTICAST,MASTER,UP"
    return (
        f"{index}: {bond.name}: <{flags}> mtu {state.mtu} qdisc noqueue "
        f"state {'UP' if up else 'DOWN'} mode DEFAULT group default qlen {state.tx_queue_len}\\    "
        f"link/ether 02:00:00:00:00:{index:02x} brd ff:ff:ff:ff:ff:ff promiscuity 0 "
        f"minmtu 68 maxmtu 65535 \\    bond mode {bond.mode} xmit_hash_policy {state.hash_policy}"
    )
