"""Keeping all that a host answers, to become a capture."""

import re
from collections.abc import Sequence

from nictune.backends.aix import cpus, devices, statistics
from nictune.backends.aix.adapters import report_queries
from nictune.backends.linux.nics import NET
from nictune.backends.linux.path.queries import KERNEL_LOG, QDISCS
from nictune.backends.transports.base import Passive, Transport
from nictune.backends.transports.probes import ShortcutFor
from nictune.backends.transports.requests import UNRECORDED, Answers, Read, Reply, Request
from nictune.core.change.command import Run

from .evidence import SOCKET_QUERIES, sockets_asked
from .tree import FILE_BYTES

_SYSTEM = Run(("uname", "-s"))
_LINUX_FILES = (
    "/proc/softirqs",
    "/proc/net/bonding/*",
    "/proc/irq/*/smp_affinity_list",
    "/proc/irq/*/effective_affinity_list",
    "/sys/devices/system/cpu/online",
    *(f"{NET}/*/device/{name}" for name in ("modalias", "local_cpulist")),
)
_AIX_QUERIES = (
    Run(("lparstat", "-i")),
    Run(("lparstat", "-x")),
    Run(("route", "-n", "get", "127.0.0.1"), root=True),
    Run(("ps", "-m", "-p", "1", "-o", "THREAD")),
    *(Run((tool, *flags), root=True) for tool in ("no", "schedo") for flags in (("-F", "-x"), ("-a",))),
    *(devices.ADAPTERS, devices.INTERFACES, cpus.PROCESSORS),
    *(statistics.LEVELS, statistics.SINCE_BOOT, statistics.ONE_SECOND),
)


class RecordingTransport(Passive):
    """It sits under the platform, so a capture holds whatever that platform will ask of it."""

    def __init__(self, live: Transport) -> None:
        super().__init__(read_only=True)
        self._live, self.heard = live, Answers()
        self.access, self.simulated, self.partial = live.access, live.simulated, live.partial
        self.gaps = live.gaps
        self.take_shortcuts(lambda query: None)

    def take_shortcuts(self, shortcut_for: ShortcutFor) -> None:
        """Only ethtool's gives all that the command prints, and adds virtio's packets by queue."""
        self._live.take_shortcuts(lambda query: shortcut_for(query) if query.argv[0] == "ethtool" else None)

    async def ask(self, requests: Sequence[Request]) -> Answers:
        answers = await self._live.ask(requests)
        self.heard.files |= answers.files
        self.heard.paths |= answers.paths
        self.heard.links |= answers.links
        kept = ((run, _worth_keeping(run, reply)) for run, reply in answers.replies.items())
        self.heard.replies |= {run: reply for run, reply in kept if reply != UNRECORDED}
        return answers


def _worth_keeping(run: Run, reply: Reply) -> Reply:
    """A sosreport answers with every connection of the host. All replies must fit into one file."""
    if not (which := SOCKET_QUERIES.get(run)):
        return reply
    listing = sockets_asked(which, reply.output)
    return Reply(reply.status, listing) if len(listing) <= FILE_BYTES // 8 else UNRECORDED


async def ask_extras(recorder: RecordingTransport) -> None:
    """A capture also holds enough to mend a parser, whether or not the parsers have understood the host."""
    is_aix = recorder.heard.output(_SYSTEM).strip().lower() == "aix"
    await (_ask_aix(recorder) if is_aix else _ask_linux(recorder))


async def _ask_anew(recorder: RecordingTransport, queries: list[Run]) -> None:
    """What was heard already stays as it is: the counters belong together."""
    await recorder.ask([query for query in queries if query not in recorder.heard.replies])


async def _ask_linux(recorder: RecordingTransport) -> None:
    heard = recorder.heard
    await recorder.ask(list(map(Read, _LINUX_FILES)))
    ports = [found[1] for path in heard.links if (found := re.fullmatch(f"{NET}/([^/]+)/device", path))]
    await _ask_anew(recorder, [Run(("ethtool", flag, port)) for port in ports for flag in ("-i", "-S")])
    await _ask_anew(recorder, [QDISCS, KERNEL_LOG, *SOCKET_QUERIES])


async def _ask_aix(recorder: RecordingTransport) -> None:
    def named(pattern: str, query: Run) -> list[str]:
        return re.findall(pattern, recorder.heard.output(query), re.MULTILINE)

    await _ask_anew(recorder, list(_AIX_QUERIES))
    adapters = named(r"^ent[0-9]+", devices.ADAPTERS)
    tunable = [*adapters, *named(r"^e[nt][0-9]+", devices.INTERFACES)]
    levels = named(r"^ *\S+ +([0-9]+) +hardware", statistics.LEVELS)
    await _ask_anew(
        recorder,
        [
            *map(devices.card_query, adapters),
            *(query(name) for name in tunable for query in (devices.saved_query, devices.running_query)),
            *map(devices.saved_query, named(r"^(proc[0-9]+) +Available", cpus.PROCESSORS)[:1]),
            *(Run(("bindintcpu", "-q", level), root=True) for level in levels),
        ],
    )
    await _ask_anew(recorder, report_queries(recorder.heard))
    attributes = ((name, a) for name in tunable for a in named(r"^\w+", devices.saved_query(name)))
    await _ask_anew(recorder, [devices.range_query(*attribute) for attribute in attributes])
