"""Which member of a bond a flow arrives at, and which one it leaves by.

The switch decides the first, and the bond the second. Every peer is behind one router.
"""

from collections import defaultdict
from collections.abc import Mapping

from nictune.backends.sim.scenario import BondSpec
from nictune.backends.sim.state import BondState

_BY_PEER, _BY_FLOW = ("layer2+3", "encap2+3"), ("layer3+4", "encap3+4")


def receiving(bond: BondSpec) -> tuple[str, ...]:
    return bond.members[:1] if bond.mode == "active-backup" else bond.members


def arrival(bond: BondSpec, peer: int, chance: float) -> str:
    """A switch hashes each flow. Under balance-alb, ARP gives each peer a member instead."""
    members = receiving(bond)
    return members[peer % len(members) if bond.mode == "balance-alb" else int(chance * len(members))]


def departures(
    bond: BondSpec, state: BondState, by_peer: Mapping[int, float], by_slot: Mapping[int, float]
) -> dict[str, float]:
    """Each member sends this share of the flows, whose weights are given both ways."""
    members = receiving(bond)
    if bond.mode == "balance-alb":  # it moves flows to whichever member sends least
        return dict.fromkeys(members, 1 / len(members))
    if state.hash_policy in _BY_PEER:
        hashed = list(by_peer.items())
    elif state.hash_policy in _BY_FLOW:  # the bond's hash has nothing in common with the card's
        hashed = [(slot + slot // 7, weight) for slot, weight in by_slot.items()]
    else:  # by the router's MAC address
        hashed = [(0, 1.0)]
    weights: dict[str, float] = defaultdict(float)
    for value, weight in hashed:
        weights[members[value % len(members)]] += weight
    total = sum(weights.values())
    return {member: weights[member] / total for member in members if weights[member]}
