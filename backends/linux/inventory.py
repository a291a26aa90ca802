"""The shape of a Linux host: who it is, its CPUs and NICs, and how our connection reaches it."""

import re
from collections.abc import Iterator

from nictune.backends.transports.base import MOST_LOGINS, Transport
from nictune.backends.transports.requests import Answers, Find, Read, Request, path_regex
from nictune.core.change.command import Run
from nictune.core.display.text import printable
from nictune.core.errors import HostError, InputError
from nictune.core.host.cpulist import parse_list, parse_mask
from nictune.core.host.host import Host, Nic
from nictune.core.host.topology import Cpu, Topology

from . import balancer, nics
from .interrupts import InterruptsParser
from .procfs import parse_net_dev

INTERRUPTS, NET_DEV = "/proc/interrupts", "/proc/net/dev"
BOOT_ID = "/proc/sys/kernel/random/boot_id"
_HOSTNAME, _RELEASE = "/proc/sys/kernel/hostname", "/proc/sys/kernel/osrelease"
_MACHINE_ID = "/etc/machine-id"
_SIBLINGS = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
_CAPACITY = "/sys/devices/system/cpu/cpu{}/cpu_capacity"
_ISOLATED, _NOHZ_FULL = "/sys/devices/system/cpu/isolated", "/sys/devices/system/cpu/nohz_full"
_NODES = "/sys/devices/system/node/node*/cpulist"
_NODE_MASKS = "/sys/devices/system/node/node*/cpumap"  # all that some captures have
SYSTEMD = "/run/systemd/system"
_TOOLS = ("ethtool", "irqbalance", "perl", "python3", "taskset")
_BINARIES = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
_REQUESTS: tuple[Request, ...] = (
    *map(Read, (INTERRUPTS, NET_DEV, BOOT_ID, _HOSTNAME, _RELEASE, _MACHINE_ID)),
    *map(Read, (_SIBLINGS.format("*"), _CAPACITY.format("*"), _ISOLATED, _NOHZ_FULL, _NODES, _NODE_MASKS)),
    *nics.REQUESTS,
    *(Find(f"{folder}/{tool}") for folder in _BINARIES for tool in _TOOLS),
    Find(SYSTEMD),
    balancer.VERSION,
)


async def take_inventory(transport: Transport, interrupts: InterruptsParser) -> Host:
    """The host has no settings yet."""
    routes = _route_queries(transport)
    answers = await transport.ask([*_REQUESTS, *routes])
    table = interrupts.parse(answers.files.get(INTERRUPTS, ""))
    if not (table.cpus or transport.partial):  # a paste may hold only a port's counters
        raise _no_interrupts(answers)
    tools = _tools(answers)
    if "ethtool" in tools and (queries := nics.channel_queries(answers)):
        answers.replies |= (await transport.ask(queries)).replies
    version = balancer.version_in(answers.replies[balancer.VERSION])
    names = list(parse_net_dev(answers.files.get(NET_DEV, "")))
    names += nics.ports_in_sysfs(answers) if transport.partial else []
    found = nics.parse_nics(answers, names, table, whole=not transport.partial)
    return Host(
        name=printable(answers.files.get(_HOSTNAME, "unnamed")),
        platform="linux",
        release=printable(answers.files.get(_RELEASE, "")),
        topology=parse_topology(answers, table.cpus),
        nics=found,
        machine_id=answers.files.get(_MACHINE_ID, ""),
        boot_id=answers.files.get(BOOT_ID, ""),
        simulated=transport.simulated,
        via=_via(transport, found, " ".join(map(answers.output, routes))),
        tools=tools,
        versions={"irqbalance": version} if version else {},
        warnings=(*transport.gaps, *_warnings(transport, tools, found)),
    )


def _no_interrupts(answers: Answers) -> HostError:
    if _RELEASE in answers.files:
        cause = f"The host runs Linux, but its {INTERRUPTS} is empty or hidden, as it is in many containers."
        return HostError(cause, "Run nictune on the container's host, or connect to that host.")
    remedy = "nictune tunes Linux and AIX hosts. To look around without one, try demo:server."
    return HostError(f"The host has no readable {INTERRUPTS}.", remedy)


def parse_topology(answers: Answers, online: tuple[int, ...]) -> Topology:
    def text(path: str) -> str:
        return answers.files.get(path, "").rstrip("\0")  # some builds of Linux 5.15 end these with a NUL

    def cpus_in(path: str) -> frozenset[int]:
        try:
            return parse_list(text(path))
        except InputError:  # nohz_full reads "(null)" when it is not in use
            return frozenset()

    def by_node(pattern: str) -> dict[int, str]:
        found = filter(None, map(path_regex(pattern).fullmatch, answers.files))
        return {int(match[1]): match[0] for match in found}

    nodes = {cpu: n for n, path in by_node(_NODE_MASKS).items() for cpu in parse_mask(text(path))}
    nodes |= {cpu: node for node, path in by_node(_NODES).items() for cpu in cpus_in(path)}
    isolated = cpus_in(_ISOLATED) | cpus_in(_NOHZ_FULL)
    # core_id repeats across sockets, so a core is known by its first thread.
    first = {cpu: min(cpus_in(_SIBLINGS.format(cpu)) | {cpu}) for cpu in online}
    cores = {thread: core for core, thread in enumerate(sorted(set(first.values())))}
    speeds = _speeds(answers, online)
    return Topology(
        tuple(Cpu(n, cores[first[n]], nodes.get(n), n in isolated, speed=speeds.get(n, 1.0)) for n in online)
    )


def _speeds(answers: Answers, online: tuple[int, ...]) -> dict[int, float]:
    """They are rounded, as cores of one kind can differ a little. Unless all are known, none is."""
    capacities = {cpu: answers.number(_CAPACITY.format(cpu)) or 0 for cpu in online}
    if min(capacities.values(), default=0) <= 0:
        return {}
    most = max(capacities.values())
    return {cpu: max(0.1, round(capacity / most, 1)) for cpu, capacity in capacities.items()}


def _warnings(transport: Transport, tools: tuple[str, ...], found: tuple[Nic, ...]) -> Iterator[str]:
    if transport.partial and not found:
        yield "The capture names no NIC, and none of its interrupts is named as a NIC's queue would be."
    if "ethtool" not in tools and transport.partial:
        yield "The capture has no ethtool output: packets and NIC settings are unknown."
    elif "ethtool" not in tools:
        yield "ethtool is not installed, so packets per queue and NIC settings are unknown. Install it."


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
