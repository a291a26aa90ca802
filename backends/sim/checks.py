"""Where the parts of a user's scenario contradict each other, or ask for what the model lacks."""

import ipaddress
import re
from collections.abc import Iterator
from typing import NamedTuple

from nictune.core.errors import did_you_mean
from nictune.core.measure.figures import goals

from .drivers import driver_of
from .scenario import NicSpec, Scenario
from .state import SYSCTLS

MOST_CPUS, MOST_NICS, MOST_TRAFFIC = 1024, 32, 64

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
    yield from _check_traffic(scenario)
    yield from _check_settings(scenario)


def _absent_cpus(scenario: Scenario, where: Where, cpus: tuple[int, ...]) -> Iterator[Objection]:
    known = scenario.processors.cpus
    for cpu in cpus:
        if cpu not in known:
            yield Objection(where, f"there is no CPU {cpu}.", f"The CPUs are 0 to {known[-1]}.")


def _check_card(scenario: Scenario, position: int, card: NicSpec) -> Iterator[Objection]:
    at, nodes = ("nics", position), scenario.processors.nodes
    if card.node >= nodes:
        yield Objection((*at, "node"), f"there is no node {card.node}.", f"The nodes are 0 to {nodes - 1}.")
    try:
        ipaddress.IPv4Address(card.address)
    except ValueError:
        yield Objection((*at, "address"), f"{card.address!r} is not an IPv4 address.")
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


def _irqs(card: NicSpec) -> range:
    return range(card.first_irq, card.first_irq + card.max_channels + 1)


def _check_linux_card(scenario: Scenario, position: int, card: NicSpec) -> Iterator[Objection]:
    at = ("nics", position)
    if card.driver == "shient":
        yield Objection((*at, "driver"), "shient is AIX's.", "Use a Linux driver, or begin with `like: aix`.")
    if card.name in ("lo", "sysctl", "process", "irqbalance"):
        yield Objection((*at, "name"), f"a NIC cannot be named {card.name}.")
    if not re.fullmatch(_PCI, card.bus):
        yield Objection((*at, "bus"), f"{card.bus} is not a PCI address.", "Write it as 0000:03:00.0.")
    if not 1 <= len(card.cpus) <= card.max_channels:
        yield Objection((*at, "cpus"), f"cpus needs a CPU for each of 1 to {card.max_channels} queues.")
    yield from _absent_cpus(scenario, (*at, "cpus"), card.cpus)
    yield from _absent_cpus(scenario, (*at, "balanced"), card.balanced)
    driver, usecs = driver_of(card), card.rx_usecs
    if usecs is not None and (usecs > driver.max_usecs or usecs in driver.refused_usecs):
        yield Objection((*at, "rx_usecs"), f"{card.driver} does not take an rx-usecs of {usecs}.")


def _check_aix_card(scenario: Scenario, position: int, card: NicSpec) -> Iterator[Objection]:
    assert scenario.aix
    adapters = [name for name, own in scenario.aix.attributes.items() if "queues_rx" in own]
    if [each.name for each in scenario.nics] != adapters or (card.driver, card.max_channels) != ("shient", 7):
        remedy = "Leave out `nics`, or change only their node, speed and address."
        yield Objection(("nics", position), f"AIX has the shient adapters {' and '.join(adapters)}.", remedy)
    if len(scenario.processors.cpus) <= len(adapters) * card.max_channels:
        cause = "AIX needs more CPUs than its adapters have queues."
        yield Objection(("processors",), cause, "Give 15 or more.")
    if scenario.irqbalance or scenario.sysctls:
        yield Objection(("irqbalance" if scenario.irqbalance else "sysctls",), "AIX has no such thing.")


def _check_traffic(scenario: Scenario) -> Iterator[Objection]:
    names, addresses = [card.name for card in scenario.nics], [card.address for card in scenario.nics]
    for position, traffic in enumerate(scenario.traffic):
        for key, name in (("nic", traffic.nic), ("forward", traffic.forward)):
            if name is not None and name not in names:
                cause = f"the traffic names {name!r}, which is no NIC."
                yield Objection(("traffic", position, key), cause, f"The NICs are: {', '.join(names)}.")
    for leg in scenario.load.legs() if scenario.load else ():
        if leg.address not in addresses:
            remedy = f"The addresses are: {', '.join(addresses)}."
            yield Objection(("load",), f"the load goes to {leg.address}, which no NIC has.", remedy)
    if scenario.goal and scenario.load and scenario.goal not in goals(scenario.load):
        yield Objection(("goal",), f"the load does not measure {scenario.goal}.")


def _check_settings(scenario: Scenario) -> Iterator[Objection]:
    single = [name for name, value in SYSCTLS.items() if len(value) == 1]
    for name in scenario.sysctls:
        if name not in single:
            remedy = did_you_mean(name, single) or f"Choose from: {', '.join(single)}."
            yield Objection(("sysctls", name), f"{name!r} cannot be set here.", remedy)
