"""lsdev, lscfg, ifconfig, lsattr and chdev. Every adapter of a demo is in use."""

import re
from collections.abc import Sequence

from nictune.backends.sim.failure import Failure, Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import AttributeSpec

from .partition import configure, specification, values

PHYSICAL = "PCIe2 4-Port Adapter (10GbE SFP+) (e4148a1614109304)"
VIRTUAL = "Virtual I/O Ethernet Adapter (l-lan)"


def lsdev(machine: Machine) -> str:
    cards = (f"{card.name}:e4148a161410930:{PHYSICAL}" for card in machine.scenario.nics)
    return "\n".join([f"{specification(machine).virtual.name}:IBM,l-lan:{VIRTUAL}", *cards])


def lscfg(machine: Machine, arguments: Words) -> str:
    virtual = specification(machine).virtual
    match arguments:
        case ["-vpl", name] if name == virtual.name:
            return f"  {name:<16} {virtual.bus}  {VIRTUAL}"
        case ["-vpl", name] if card := machine.scenario.card(name):
            return f"  {name:<16} {card.bus}  {PHYSICAL}\n\n        Feature Code/Marketing ID...EN0S"
    raise not_simulated("lscfg", arguments)


def ifconfig(machine: Machine) -> str:
    virtual = specification(machine).virtual
    addresses = {virtual.name: virtual.address} | {card.name: card.address for card in machine.scenario.nics}
    flags = "1e084863,480<UP,BROADCAST,NOTRAILERS,RUNNING,SIMPLEX,MULTICAST,GROUPRT,64BIT,CHAIN>"
    return "\n".join(
        f"en{name[3:]}: flags={flags}\n        inet {address} netmask 0xffffff00"
        for name, address in addresses.items()
    )


def _attributes(machine: Machine, tool: str, device: str) -> dict[str, AttributeSpec]:
    if device not in specification(machine).attributes:
        raise Failure(f"{tool}: 0514-519 The following device was not found: {device}")
    return specification(machine).attributes[device]


def lsattr(machine: Machine, arguments: Words) -> str:
    match arguments:
        case ["-El" | "-Pl" as view, device]:
            shown = values(machine).saved if view == "-El" else values(machine).running
            own = _attributes(machine, "lsattr", device).items()
            return _aligned([(name, shown[f"{device}/{name}"], a.description, a.flag) for name, a in own])
        case ["-Dl", device]:
            own = _attributes(machine, "lsattr", device).items()
            return _aligned([(name, a.value, a.description, a.flag) for name, a in own])
        case ["-Rl", device, "-a", name] if attribute := _attributes(machine, "lsattr", device).get(name):
            return attribute.legal if "..." in attribute.legal else "\n".join(attribute.legal.split())
    raise not_simulated("lsattr", arguments)


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(" ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def chdev(machine: Machine, arguments: Words) -> str:
    found = re.fullmatch(r"-l (\w+)((?: -a \w+=\S*)+)(?: (-[PU]))?", " ".join(arguments))
    if not found:
        raise not_simulated("chdev", arguments)
    device, flag, wanted = found[1], found[3], dict(re.findall(r"(\w+)=(\S*)", found[2]))
    attributes = _attributes(machine, "chdev", device)
    for name, value in wanted.items():
        if name not in attributes or not attributes[name].takes(value):
            message = "0514-018 The values specified for the following attributes are not valid"
            raise Failure(f"chdev: {message}: {name}")
    live = [name for name, attribute in attributes.items() if attribute.flag == "True+"]
    if device.startswith("ent") and flag != "-P" and not (flag == "-U" and wanted.keys() <= set(live)):
        raise Failure("0514-062 Cannot perform the requested function because the specified device is busy.")
    now = values(machine)
    now.saved |= {f"{device}/{name}": value for name, value in wanted.items()}
    for name in () if flag == "-P" else live if flag else attributes:
        now.running[f"{device}/{name}"] = now.saved[f"{device}/{name}"]
    configure(machine.scenario, machine.state)
    return f"{device} changed"
