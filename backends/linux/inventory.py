"""The shape of a Linux host: who it is, its CPUs and NICs, and how our connection reaches it."""

import re

from nictune.backends.transports.base import MOST_LOGINS, Transport
from nictune.backends.transports.requests import Answers, Find, Read
from nictune.core.change.command import Run
from nictune.core.display.text import printable
from nictune.core.errors import HostError
from nictune.core.host.host import Host, Nic

from . import balancer, cpus, nics
from .procfs import InterruptsParser, parse_net_dev

INTERRUPTS, NET_DEV = "/proc/interrupts", "/proc/net/dev"
BOOT_ID = "/proc/sys/kernel/random/boot_id"
_HOSTNAME, _RELEASE, _MACHINE_ID = (
    "/proc/sys/kernel/hostname",
    "/proc/sys/kernel/osrelease",
    "/etc/machine-id",
)

SYSTEMD = "/run/systemd/system"
_TOOLS = ("ethtool", "irqbalance", "perl", "python3", "taskset")
_BINARIES = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


async def take_inventory(transport: Transport, interrupts: InterruptsParser) -> Host:
    """The host has no settings yet."""
    routes = _route_queries(transport)
    answers = await transport.ask(
        [
            *map(Read, (INTERRUPTS, NET_DEV, BOOT_ID, _HOSTNAME, _RELEASE, _MACHINE_ID)),
            *cpus.REQUESTS,
            *nics.REQUESTS,
            *(Find(f"{folder}/{tool}") for folder in _BINARIES for tool in _TOOLS),
            Find(SYSTEMD),
            balancer.VERSION,
            *routes,
        ]
    )
    table = interrupts.parse(answers.files.get(INTERRUPTS, ""))
    if not table.cpus:
        remedy = "nictune tunes Linux and AIX hosts. To look around without one, try demo:server."
        raise HostError(f"The host has no readable {INTERRUPTS}.", remedy)
    tools = _tools(answers)
    if "ethtool" in tools and (queries := nics.channel_queries(answers)):
        answers.replies |= (await transport.ask(queries)).replies
    version = balancer.version_in(answers.replies[balancer.VERSION])
    names = list(parse_net_dev(answers.files.get(NET_DEV, "")))
    names += nics.ports_in_sysfs(answers) if transport.partial else []
    found = nics.parse_nics(answers, names, table)
    return Host(
        name=printable(answers.files.get(_HOSTNAME, "unnamed")),
        platform="linux",
        release=printable(answers.files.get(_RELEASE, "")),
        topology=cpus.parse_topology(answers, table.cpus),
        nics=found,
        machine_id=answers.files.get(_MACHINE_ID, ""),
        boot_id=answers.files.get(BOOT_ID, ""),
        simulated=transport.simulated,
        via=_via(transport, found, " ".join(map(answers.output, routes))),
        tools=tools,
        versions={"irqbalance": version} if version else {},
        warnings=() if "ethtool" in tools else (_no_ethtool(transport),),
    )


def _no_ethtool(transport: Transport) -> str:
    if transport.partial:
        return "The capture has no ethtool output: packets and NIC settings are unknown."
    return "ethtool is not installed, so packets per queue and NIC settings are unknown. Install it."


def _tools(answers: Answers) -> tuple[str, ...]:
    found = [tool for tool in _TOOLS if any(f"{folder}/{tool}" in answers.paths for folder in _BINARIES)]
    if "irqbalance" in found and balancer.is_safe(answers.replies[balancer.VERSION]):
        found.append(balancer.SOCKET)
    return (*found, "systemctl") if SYSTEMD in answers.paths else tuple(found)


def _route_queries(transport: Transport) -> list[Run]:
    logins = transport.logins[:MOST_LOGINS]
    ends = ((login.peer.partition("%")[0], login.address.partition("%")[0]) for login in logins)
    return [Run(("ip", "-o", "route", "get", peer, "from", address)) for peer, address in ends]


def _via(transport: Transport, found: tuple[Nic, ...], routes: str) -> tuple[str, ...]:
    """Replies leave by the route, but requests arrive at the address: the two can be different NICs."""
    leaving = re.findall(r"\bdev (\S+)", routes)
    addresses = {login.address.partition("%")[0] for login in transport.logins}
    return tuple(nic.name for nic in found if nic.name in leaving or addresses.intersection(nic.addresses))
