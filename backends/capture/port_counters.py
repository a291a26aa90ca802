"""A lone `ethtool -S` or `entstat -d`, as a host of which only that port's counters are known."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile
from pathlib import Path
from textwrap import dedent, indent

from nictune.backends.aix import devices, entstat
from nictune.backends.linux.drivers import driver_printing
from nictune.backends.linux.ethtool import parse_statistics
from nictune.backends.transports.requests import Reply
from nictune.core.display.text import counted
from nictune.core.errors import InputError

from .paste import GAP, PROMPT
from .transport import Replies

_ONLY = "This is only the output of `{}`. The host's CPUs, interrupts and settings are unknown."
_ATTACH = "Ask for the output as an attachment."
_COUNTER = re.compile(r" *+(\S.{0,99}?) ?: ++-?[0-9]{1,20} *")
_OF_A_PORT = re.compile(r"(?i)(?<![a-z])[rt]x")
_NAMED = re.compile(r"ethtool[ _]+(?:-S|--statistics)[ _]+([A-Za-z][\w.-]{0,14})(?!\S)")
_REPORT = re.compile(r"(?m)^( *+)ETHERNET STATISTICS \(e(?:nt|n|t)([0-9]{1,5})\) ?:")
_PARENT = re.compile("EtherChannel|Link Aggregation|Shared Ethernet")
_MOST_REPORTS = 100  # far more than one SEA has below it
_SHORT = 50  # no mail program wraps a line of this length
_ONLY_NUMBERS = re.compile(r"[ :]{0,9}[0-9][ 0-9]*")  # a long list of VLANs goes on further right
_COLUMNS = re.compile(r"(?: *+[^:]{1,60}: ++[0-9]{1,20}+){1,2} *|[- ]*|Elapsed Time:.*seconds *")


def holds_counters(text: str) -> bool:
    return "NIC statistics:" in text or bool(_REPORT.search(text))


def of_ethtool(text: str, path: Path) -> tuple[str, Replies, list[str]] | None:
    """The port's name comes from the prompt, or from the name that sos gives the file."""
    if not (counters := _counter_lines(text, path)):
        return None
    named = _NAMED.search(f"{text}\n{path.name.removesuffix('.txt')}")
    port, driver = named[1] if named else "port", driver_printing(parse_statistics(counters))
    about = f"driver: {driver}" if driver else ""
    notes = [_ONLY.format("ethtool -S")]
    notes += [] if driver else ["The counters' names do not tell the driver, so a full ring's may be missed."]
    return (
        port,
        {("ethtool", "-S", port): Reply(0, counters), ("ethtool", "-i", port): Reply(0, about)},
        notes,
    )


def _counter_lines(text: str, path: Path) -> str:
    lines = [line for line in text.expandtabs().split("\n") if line.strip() and not GAP.fullmatch(line)]
    runs = [(are, list(run)) for are, run in groupby(lines, lambda line: bool(_COUNTER.fullmatch(line)))]
    ours = [n for n, (are, run) in enumerate(runs) if are and any(map(_OF_A_PORT.search, run))]
    if not ours:
        return ""
    counters = [line for are, run in runs[ours[0] : ours[-1] + 1] if are for line in run]
    strays = [line for are, run in runs[ours[0] : ours[-1] + 1] if not are for line in run]
    listing = indent(dedent("\n".join(counters)), " " * 5)
    names = [line.rpartition(":")[0] for line in listing.split("\n")]
    names = names if "Queue#" not in listing else [line for line in counters if "Queue#" in line]
    if names.count(names[0]) > 1 or any("NIC statistics" in line or PROMPT.search(line) for line in strays):
        raise InputError(f"{path} holds several outputs of `ethtool -S`.", "Give each a file of its own.")
    if strays:
        cause = f"{counted(len(strays), 'line')} among the counters in {path} cannot be read"
        raise InputError(f"{cause}, such as {strays[0].strip()[:40]!r}. Lines seem to be wrapped.", _ATTACH)
    if "Queue#" in listing and "\n      " not in listing:
        raise InputError(f"{path} has lost the indents that tell which queue a counter is of.", _ATTACH)
    return f"NIC statistics:\n{listing}"


def of_entstat(text: str, path: Path) -> tuple[Replies, list[str]] | None:
    """entstat names the interface, not the adapter, if it was asked about that."""
    if not (first := _REPORT.search(text)):
        return None
    text = re.sub(rf"(?m)^{first[1]}", "", _REPORT.sub(r"\1ETHERNET STATISTICS (ent\2) :", text))
    _require_unwrapped(text, path)
    reports, top = entstat.parse(text), f"ent{first[2]}"
    is_family = _PARENT.search(reports[top].device_type)
    if (len(reports) if is_family else 1) < (count := len(_REPORT.findall(text))) or count > _MOST_REPORTS:
        raise InputError(f"{path} holds several outputs of `entstat -d`.", "Give each a file of its own.")
    listing = "\n".join(f"{name}::{report.device_type}" for name, report in reports.items())
    said = {devices.ADAPTERS: listing, devices.INTERFACES: f"en{first[2]}: flags=", entstat.query(top): text}
    said |= {devices.saved_query(name): members for name, members in _members(reports, text)}
    return {query.argv: Reply(0, output) for query, output in said.items()}, [_ONLY.format("entstat -d")]


def _members(reports: dict[str, entstat.Report], text: str) -> Iterator[tuple[str, str]]:
    """The reports of a channel's or a SEA's members follow its own. They are listed as lsattr would."""
    names, backups = list(reports), set(re.findall(r"Backup adapter - (ent[0-9]+)", text))
    parents = {name for name in names if _PARENT.search(reports[name].device_type)}
    in_sea = "Shared" in reports[names[0]].device_type  # whose trunks come after its channel's ports
    for name in parents:
        below = names[names.index(name) + 1 :]
        if "Shared" in reports[name].device_type:
            roles = {"real_adapter": below[:1], "virt_adapters": [n for n in below if reports[n].is_virtual]}
        else:
            own = list(
                takewhile(lambda n: n not in parents and not (in_sea and reports[n].is_virtual), below)
            )
            roles = {
                "adapter_names": [n for n in own if n not in backups],
                "backup_adapter": [n for n in own if n in backups],
            }
        yield name, "\n".join(f"{role} {','.join(its)} Members False" for role, its in roles.items() if its)


def _require_unwrapped(text: str, path: Path) -> None:
    """Only its place on the line tells whether a counter is of sending or receiving, or of a queue."""
    if "Transmit Statistics: Receive" in text:
        raise InputError(f"{path} has lost the spaces that set entstat's columns apart.", _ATTACH)
    if bad := list(_wrapped_lines(text.expandtabs().split("\n"))):
        cause = f"{counted(len(bad), 'line')} of entstat's report in {path} cannot be read"
        raise InputError(f"{cause}, the first at line {bad[0]}. Lines seem to be wrapped or cut.", _ATTACH)


def _wrapped_lines(lines: list[str]) -> Iterator[int]:
    in_columns = False
    for number, (above, line) in enumerate(pairwise(["", *lines]), 1):
        if "Statistics:" in line or "ETHERNET STATISTICS" in line:
            in_columns = "Transmit Statistics:" in line and "Receive Statistics:" in line
            if line.startswith("Transmit Statistics:  ") and not in_columns:
                yield number
        elif in_columns and not _COLUMNS.fullmatch(line):
            if in_columns := not (GAP.fullmatch(line) or PROMPT.search(line)):
                yield number
        elif not in_columns and len(above) > _SHORT and _is_rest_of(above.rstrip(), line):
            yield number


def _is_rest_of(above: str, line: str) -> bool:
    """The rest is a count, or the end of a name whose indented start has no count."""
    is_half_a_name = above.startswith(" ") and ":" not in above and "  " not in above.lstrip()
    ends_it = not line.startswith(" ") and _COUNTER.fullmatch(line)
    return bool(_ONLY_NUMBERS.fullmatch(line) or (is_half_a_name and ends_it))
