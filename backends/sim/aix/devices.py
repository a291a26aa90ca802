"""lsdev, lscfg, ifconfig, lsattr and chdev. Every adapter of a demo is in use."""

import re
from collections.abc import Sequence

from nictune.backends.sim.failure import Failure, Words, not_simulated
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.scenario import AttributeSpec

from .partition import configure, specification, values

PHYSICAL = "PCIe2 4-Port Adapter (10GbE SFP+) (e4148a1614109304)"
VIRTUAL = "Virtual I/O Ethernet Adapter (l-lan)"
CHANNEL = "EtherChannel / IEEE 802.3ad Link Aggregation"
_VIRTUAL_SPACE = "262144"  # the driver's default for an interface's tcp_sendspace


def _virtual_buses(machine: Machine) -> dict[str, str]:
    virtual = specification(machine).virtual
    cards = (card for card in machine.scenario.nics if card.driver == "vioent")
    return {virtual.name: virtual.bus} | {card.name: card.bus for card in cards}


def lsdev(machine: Machine) -> str:
    kinds = {card.name: f"e4148a161410930:{PHYSICAL}" for card in machine.scenario.nics}
    kinds |= dict.fromkeys(_virtual_buses(machine), f"IBM,l-lan:{VIRTUAL}")
    if channel := machine.scenario.channel:
        kinds[channel] = f"ibm_ech:{CHANNEL}"
    return "\n".join(f"{name}:{kind}" for name, kind in sorted(kinds.items()))


def lscfg(machine: Machine, arguments: Words) -> str:
    match arguments:
        case ["-vpl", name] if bus := _virtual_buses(machine).get(name):
            return f"  {name:<16} {bus}  {VIRTUAL}"
        case ["-vpl", name] if card := machine.scenario.card(name):
            return f"  {name:<16} {card.bus}  {PHYSICAL}\n\n        Feature Code/Marketing ID...EN0S"
    raise not_simulated("lscfg", arguments)


def ifconfig(machine: Machine) -> str:
    virtual, cards, channel = specification(machine).virtual, machine.scenario.nics, machine.scenario.channel
    addresses = {channel: cards[0].address} if channel else {card.name: card.address for card in cards}
    flags = "1e084863,480<UP,BROADCAST,NOTRAILERS,RUNNING,SIMPLEX,MULTICAST,GROUPRT,64BIT,CHAIN>"
    lines: list[str] = []
    for name, address in ({virtual.name: virtual.address} | addresses).items():
        lines += (f"en{name[3:]}: flags={flags}", f"        inet {address} netmask 0xffffff00")
        if (space := values(machine).running.get(f"en{name[3:]}/tcp_sendspace")) is not None:
            lines.append(f"         tcp_sendspace {space or _VIRTUAL_SPACE}")
    return "\n".join(lines)


def ethchan_config(machine: Machine, arguments: Words) -> str:
    match arguments:
        case ["-c", channel, "hash_mode", value] if channel == machine.scenario.channel:
            if not specification(machine).takes(key := f"{channel}/hash_mode", value):
                raise Failure(f"ethchan_config: the value {value} is not valid")
            values(machine).running[key] = values(machine).saved[key] = value
            return ""
    raise not_simulated("ethchan_config", arguments)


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
    wanted = {name: "" if value == "NULL" else value for name, value in wanted.items()}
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
