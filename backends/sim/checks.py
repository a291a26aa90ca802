"""Where the parts of a user's scenario contradict each other, or ask for what the model lacks."""

import ipaddress
import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from nictune.core.errors import did_you_mean
from nictune.core.measure.figures import goals

from .drivers import RING_STEP, driver_of
from .faults import FAULTS, Point, meets
from .scenario import BondSpec, Fault, NicSpec, Scenario, TrafficSpec
from .state import SYSCTLS

MOST_CPUS, MOST_NICS, MOST_TRAFFIC, MOST_FAULTS = 1024, 32, 64, 32
MOST_MEMBERS, MOST_WAYS = 8, 20_000

_RESERVED = ("lo", "sysctl", "process", "irqbalance")
_UNFRAGMENTED = 1472  # bytes of payload, at the MTU with which a host starts
_PCI = r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"
Where = tuple[str | int, ...]  # keys and positions, from the top of the file


class Objection(NamedTuple):
    where: Where
    cause: str
    remedy: str = ""


def objections(scenario: Scenario) -> Iterator[Objection]:
    """Each check assumes that the earlier ones passed."""
    if (count := len(scenario.processors.cpus)) > MOST_CPUS:
        yield Objection(("processors",), f"that makes {count} CPUs.", f"The most is {MOST_CPUS}.")
    if not 1 <= len(scenario.nics) <= MOST_NICS:
        yield Objection(("nics",), f"a scenario needs 1 to {MOST_NICS} NICs.")
    if len(scenario.traffic) > MOST_TRAFFIC:
        yield Objection(("traffic",), f"a scenario takes at most {MOST_TRAFFIC} kinds of traffic.")
    yield from _absent_cpus(scenario, ("disk", "cpus"), scenario.disk.cpus)
    for position, card in enumerate(scenario.nics):
        yield from _check_card(scenario, position, card)
        yield from (_check_aix_card if scenario.aix else _check_linux_card)(scenario, position, card)
    for position, bond in enumerate(scenario.bonds):
        yield from _check_bond(scenario, position, bond)
    yield from _check_traffic(scenario)
    yield from _check_settings(scenario)
    yield from _check_lesson(scenario)
    if len(scenario.faults) > MOST_FAULTS:
        yield Objection(("faults",), f"a scenario takes at most {MOST_FAULTS} faults.")
    if scenario.faults and scenario.aix:
        yield Objection(("faults",), "only a Linux host can have faults.")
    for position, fault in enumerate(scenario.faults):
        yield from _check_fault_keys(("faults", position), fault)
        yield from _check_fault_place(scenario, position, fault)


def _absent_cpus(scenario: Scenario, where: Where, cpus: tuple[int, ...]) -> Iterator[Objection]:
    known = scenario.processors.cpus
    for cpu in cpus:
        if cpu not in known:
            yield Objection(where, f"there is no CPU {cpu}.", f"The CPUs are 0 to {known[-1]}.")


def _check_card(scenario: Scenario, position: int, card: NicSpec) -> Iterator[Objection]:
    at, nodes = ("nics", position), scenario.processors.nodes
    if card.node >= nodes:
        yield Objection((*at, "node"), f"there is no node {card.node}.", f"The nodes are 0 to {nodes - 1}.")
    yield from _check_address(at, card.address)
    for key in ("name", "bus", "address"):
        if any(getattr(other, key) == getattr(card, key) for other in scenario.nics[:position]):
            yield Objection((*at, key), f"another NIC has the {key} {getattr(card, key)}.", "Change one.")
    disk = scenario.disk
    taken = {other.name: _irqs(other) for other in scenario.nics[:position]}
    taken["the disk"] = range(disk.first_irq, disk.first_irq + len(disk.cpus) + 1)
    for owner, irqs in taken.items():
        if set(irqs) & set(_irqs(card)):
            cause = f"{card.name}'s IRQs overlap those of {owner}, {irqs[0]} to {irqs[-1]}."
            yield Objection((*at, "first_irq"), cause, "A NIC takes max_channels and one more.")


def _check_address(at: Where, address: str) -> Iterator[Objection]:
    try:
        ipaddress.IPv4Address(address)
    except ValueError:
        yield Objection((*at, "address"), f"{address!r} is not an IPv4 address.")


def _check_bond(scenario: Scenario, position: int, bond: BondSpec) -> Iterator[Objection]:
    at, earlier, cards = ("bonds", position), scenario.bonds[:position], [c.name for c in scenario.nics]
    if scenario.aix:
        yield Objection(at, "only a Linux host can have a bond.", "aix-channel has an EtherChannel.")
    if bond.name in (*_RESERVED, *cards, *(other.name for other in earlier)):
        yield Objection((*at, "name"), f"the name {bond.name} is taken.", "Choose another.")
    if not 1 <= len(bond.members) <= MOST_MEMBERS:
        yield Objection((*at, "members"), f"a bond needs 1 to {MOST_MEMBERS} members.")
    for number, member in enumerate(bond.members):
        if member not in cards:
            cause = f"the bond names {member!r}, which is no NIC."
            yield Objection((*at, "members"), cause, f"The NICs are: {', '.join(cards)}.")
        if member in bond.members[:number] or any(member in other.members for other in earlier):
            yield Objection((*at, "members"), f"{member} is in a bond already.")
    yield from _check_address(at, bond.address)
    if list(scenario.addresses.values()).count(bond.address) > 1:
        yield Objection((*at, "address"), f"another NIC has the address {bond.address}.", "Change one.")


def _irqs(card: NicSpec) -> range:
    return range(card.first_irq, card.first_irq + card.max_channels + 1)


def _check_linux_card(scenario: Scenario, position: int, card: NicSpec) -> Iterator[Objection]:
    at = ("nics", position)
    if card.driver in ("shient", "vioent"):
        yield Objection(
            (*at, "driver"), f"{card.driver} is AIX's.", "Use a Linux driver, or begin with `like: aix`."
        )
    if card.name in _RESERVED:
        yield Objection((*at, "name"), f"a NIC cannot be named {card.name}.")
    if not re.fullmatch(_PCI, card.bus):
        yield Objection((*at, "bus"), f"{card.bus} is not a PCI address.", "Write it as 0000:03:00.0.")
    if not 1 <= len(card.cpus) <= card.max_channels:
        yield Objection((*at, "cpus"), f"cpus needs a CPU for each of 1 to {card.max_channels} queues.")
    yield from _absent_cpus(scenario, (*at, "cpus"), card.cpus)
    yield from _absent_cpus(scenario, (*at, "balanced"), card.balanced)
    yield from _absent_cpus(scenario, (*at, "rps"), card.rps)
    if (card.rss_queues or 0) > len(card.cpus):
        yield Objection((*at, "rss_queues"), f"{card.name} has only {len(card.cpus)} queues.")
    driver, usecs = driver_of(card), card.rx_usecs
    if card.rx_ring and (card.rx_ring > driver.max_ring or card.rx_ring % RING_STEP):
        remedy = f"Give a multiple of {RING_STEP}, up to {driver.max_ring}."
        yield Objection((*at, "rx_ring"), f"{card.driver} does not take a ring of {card.rx_ring}.", remedy)
    if usecs is not None and (usecs > driver.max_usecs or usecs in driver.refused_usecs):
        yield Objection((*at, "rx_usecs"), f"{card.driver} does not take an rx-usecs of {usecs}.")


def _check_aix_card(scenario: Scenario, position: int, card: NicSpec) -> Iterator[Objection]:
    assert scenario.aix
    others = (scenario.aix.virtual.name, scenario.channel)
    adapters = [name for name in scenario.aix.attributes if name.startswith("ent") and name not in others]
    driver, queues = ("shient", 7) if "queues_rx" in scenario.aix.attributes[adapters[0]] else ("vioent", 1)
    if [each.name for each in scenario.nics] != adapters or (card.driver, card.max_channels) != (
        driver,
        queues,
    ):
        remedy = "Leave out `nics`, or change only their node, speed and address."
        yield Objection(
            ("nics", position), f"AIX has the {driver} adapters {' and '.join(adapters)}.", remedy
        )
    if len(scenario.processors.cpus) <= len(adapters) * card.max_channels:
        cause = "AIX needs more CPUs than its adapters have queues."
        yield Objection(("processors",), cause, f"Give {len(adapters) * queues + 1} or more.")
    for key in ("rx_ring", "rss_queues", "rps", "offloads_off"):
        if getattr(card, key):
            yield Objection(("nics", position, key), f"only a Linux card takes `{key}`.")
    if scenario.irqbalance or scenario.sysctls:
        yield Objection(("irqbalance" if scenario.irqbalance else "sysctls",), "AIX has no such thing.")


def _check_traffic(scenario: Scenario) -> Iterator[Objection]:
    names = [card.name for card in scenario.nics] if scenario.aix else list(scenario.addresses)
    addresses = list(scenario.addresses.values())
    for position, traffic in enumerate(scenario.traffic):
        for key, name in (("nic", traffic.nic), ("forward", traffic.forward)):
            if name is not None and name not in names:
                what = f"in {bond.name}" if (bond := scenario.bond(name)) else "no NIC"
                cause = f"the traffic names {name!r}, which is {what}."
                yield Objection(("traffic", position, key), cause, f"The NICs are: {', '.join(names)}.")
    if (ways := sum(_ways(scenario, traffic) for traffic in scenario.traffic)) > MOST_WAYS:
        cause = f"its traffic can take {ways:,} ways through queues, RPS and the members of bonds."
        yield Objection(("traffic",), cause, f"The most is {MOST_WAYS:,}.")
    for leg in scenario.load.legs() if scenario.load else ():
        if leg.address not in addresses:
            remedy = f"The addresses are: {', '.join(addresses)}."
            yield Objection(("load",), f"the load goes to {leg.address}, which no NIC has.", remedy)
    if scenario.goal and scenario.load and scenario.goal not in goals(scenario.load):
        yield Objection(("goal",), f"the load does not measure {scenario.goal}.")


def _ways(scenario: Scenario, traffic: TrafficSpec) -> int:
    """The model computes each of them in every second."""
    inward = sum(len(card.cpus) * max(1, len(card.rps)) for card in scenario.cards_of(traffic.nic))
    return inward * len(scenario.cards_of(traffic.forward or traffic.nic))


def _check_settings(scenario: Scenario) -> Iterator[Objection]:
    single = [name for name, value in SYSCTLS.items() if len(value) == 1]
    for name in scenario.sysctls:
        if name not in single:
            remedy = did_you_mean(name, single) or f"Choose from: {', '.join(single)}."
            yield Objection(("sysctls", name), f"{name!r} cannot be set here.", remedy)


def _check_lesson(scenario: Scenario) -> Iterator[Objection]:
    if not (lesson := scenario.lesson):
        return
    cards, bonds = [card.name for card in scenario.nics], [bond.name for bond in scenario.bonds]
    named: list[tuple[Where, str | None]] = [(("lesson", "ports"), port) for port in lesson.ports]
    for position, step in enumerate(lesson.steps):
        at = ("lesson", "steps", position)
        named += (((*at, "watch"), reading.port) for reading in step.watch.values())
        if step.goal.load and (not scenario.load or scenario.load.passive):
            yield Objection(
                (*at, "goal"), "the step waits for a load, but the scenario has none.", "Add `load`."
            )
    for where, name in named:
        if name not in (None, *cards):
            yield Objection(where, f"{name!r} is no port.", f"The ports are: {', '.join(cards)}.")
    if lesson.nic not in (None, scenario.channel, *cards, *bonds):
        remedy = f"The NICs are: {', '.join([*cards, *bonds])}."
        yield Objection(("lesson", "nic"), f"{lesson.nic!r} is no NIC.", remedy)


def _check_fault_keys(at: Where, fault: Fault) -> Iterator[Objection]:
    if not (model := FAULTS.get(fault.stage)):
        remedy = f"{did_you_mean(fault.stage, FAULTS)} The stages are: {', '.join(FAULTS)}."
        yield Objection((*at, "stage"), f"a fault cannot be at {fault.stage!r}.", remedy.strip())
        return
    taken = (*model.keys, *model.optional)
    for key in Fault.__struct_fields__[1:]:
        given, remedy = getattr(fault, key) is not None, f"It takes: {', '.join(taken)}."
        if given and key not in taken:
            yield Objection((*at, key), f"a fault at {fault.stage} takes no `{key}`.", remedy)
        if not given and key in model.keys:
            yield Objection(at, f"a fault at {fault.stage} lacks `{key}`.", remedy)
    if fault.share is None and fault.every is None:
        yield Objection(at, f"a fault at {fault.stage} lacks `share` or `every`.")


def _check_fault_place(scenario: Scenario, position: int, fault: Fault) -> Iterator[Objection]:
    at, card = ("faults", position), scenario.card(fault.nic or "")
    if fault.nic is not None and not card:
        remedy = f"The NICs are: {', '.join(each.name for each in scenario.nics)}."
        yield Objection((*at, "nic"), f"the fault names {fault.nic!r}, which is no NIC.", remedy)
    if card and fault.stage == "xdp" and "xdp" not in driver_of(card).fault_counters:
        yield Objection((*at, "nic"), f"{card.driver} does not count XDP's drops here.", "Use mlx5_core.")
    place = (fault.stage, fault.nic, fault.port)
    if any((other.stage, other.nic, other.port) == place for other in scenario.faults[:position]):
        yield Objection(at, f"there is already such a fault at {fault.stage}.", "Remove one of the two.")
    if not fault.every and not any(_reaches(scenario, traffic, fault) for traffic in scenario.traffic):
        yield Objection(at, f"no traffic meets the fault at {fault.stage}.", f"Add {_traffic_for(fault)}.")


def _reaches(scenario: Scenario, traffic: TrafficSpec, fault: Fault) -> bool:
    kind = "forwarded" if traffic.forward else traffic.protocol
    unanswered = kind == "udp" and not traffic.response
    ways = product(scenario.cards_of(traffic.nic), scenario.cards_of(traffic.forward or traffic.nic))
    return (
        any(meets(fault, kind, card.name, out_card.name) for card, out_card in ways)
        and not (unanswered and FAULTS[fault.stage].point is Point.SENDING)
        and (fault.stage != "reassembly" or traffic.request > _UNFRAGMENTED)
    )


def _traffic_for(fault: Fault) -> str:
    model = FAULTS[fault.stage]
    if fault.stage == "reassembly":
        return f"udp traffic with a request of over {_UNFRAGMENTED} bytes, which the host does not forward"
    if "forwarded" not in model.raises:
        return f"{' or '.join(model.raises)} traffic that the host does not forward"
    way = "leaves by" if model.point is Point.SENDING else "arrives at"
    return f"traffic that {way} {fault.nic or 'a NIC'}"
