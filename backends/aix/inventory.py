"""The shape of an AIX partition: who it is, its CPUs and adapters, and how our connection reaches it."""

import re
from collections.abc import Iterator

from nictune.backends.transports.base import MOST_LOGINS, Transport
from nictune.backends.transports.requests import Answers
from nictune.core.change.command import Run
from nictune.core.display.text import printable
from nictune.core.errors import HostError
from nictune.core.host.host import Host, Nic

from . import adapters, cpus, devices, entstat, statistics
from .errors import quote_reply

BOOT = Run(("env", "TZ=UTC0", "who", "-b"))  # one zone, so that every account reads the same time
RELEASE = Run(("oslevel", "-s"))  # can take many seconds
_VERSION = Run(("uname", "-rv"))  # the release, and then the version
_NAME, _MACHINE = Run(("uname", "-n")), Run(("uname", "-m"))
_SYSTEM = Run(("lsattr", "-El", "sys0", "-a", "os_uuid"))


async def ask_inventory(transport: Transport) -> Answers:
    first = [
        BOOT,
        _VERSION,
        _NAME,
        _MACHINE,
        _SYSTEM,
        *cpus.REQUESTS,
        *adapters.REQUESTS,
        *_route_queries(transport),
    ]
    answers = await transport.ask(first)
    details = await transport.ask([*adapters.detail_queries(answers), *cpus.threads_query(answers)])
    answers.replies |= details.replies
    reports = await transport.ask(adapters.report_queries(answers, transport.recorded))
    answers.replies |= reports.replies
    return answers


def parse_inventory(transport: Transport, answers: Answers) -> Host:
    """The host has no settings yet."""
    topology, guesses = cpus.parse_topology(answers)
    if not (topology.cpus or transport.partial):  # a paste may hold only an adapter's counters
        raise HostError(f"The host's CPUs cannot be listed: {quote_reply(answers, cpus.AVAILABLE)}")
    nics = adapters.parse_nics(answers)
    # Unlike the machine's id, this one stays when the partition moves to another machine.
    system = devices.parse_attributes(answers.output(_SYSTEM)).get("os_uuid")
    return Host(
        name=printable(answers.output(_NAME).strip()) or "unnamed",
        platform="aix",
        release=_release(answers),
        topology=topology,
        nics=nics,
        machine_id=system.value if system else answers.output(_MACHINE).strip(),
        boot_id=boot_id(answers),
        simulated=transport.simulated,
        via=_via(transport, nics, answers),
        warnings=(*_unread(answers, nics), *guesses),
        packet_time="system",
    )


def _release(answers: Answers) -> str:
    """Until oslevel has answered, only the version is known, such as 7.3."""
    level = re.search(r"^\d{4}-[-\d]+", answers.output(RELEASE), re.MULTILINE)
    version = re.fullmatch(r"(\d+) (\d+)", answers.output(_VERSION).strip())
    return level[0] if level else f"{version[2]}.{version[1]}" if version else ""


def boot_id(answers: Answers) -> str:
    return " ".join(answers.output(BOOT).partition("boot")[2].split())


def _unread(answers: Answers, nics: tuple[Nic, ...]) -> Iterator[str]:
    if not nics:
        yield f"No Ethernet adapter was found: {quote_reply(answers, devices.ADAPTERS)}"
    sources = adapters.report_sources(answers)
    for nic in nics:
        if nic.up and nic.name not in sources:
            yield f"The traffic of {nic.name} is unknown: {quote_reply(answers, entstat.query(nic.name))}"
    if not statistics.parse_levels(answers.output(statistics.LEVELS)):
        yield f"Interrupts are unknown: {quote_reply(answers, statistics.LEVELS)}"
    if not statistics.parse_cpus(answers.output(statistics.SINCE_BOOT)):
        yield f"CPU load is unknown: {quote_reply(answers, statistics.SINCE_BOOT)}"


def _route_queries(transport: Transport) -> list[Run]:
    peers = (login.peer.partition("%")[0] for login in transport.logins[:MOST_LOGINS])
    return [Run(("route", "-n", "get", peer), root=True) for peer in peers]


def _via(transport: Transport, nics: tuple[Nic, ...], answers: Answers) -> tuple[str, ...]:
    """Replies leave by the route, but requests arrive at the address. Without the route, we cannot tell."""
    routes = [re.search(r"interface: *(\w+)", answers.output(query)) for query in _route_queries(transport)]
    if not all(routes):
        return ()
    leaving = {route[1] for route in routes if route}
    addresses = {login.address.partition("%")[0] for login in transport.logins}
    return tuple(nic.name for nic in nics if leaving & set(nic.interfaces) or addresses & set(nic.addresses))
