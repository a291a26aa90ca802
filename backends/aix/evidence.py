"""What IBM's support asks for about a partition. Every request only looks."""

import re
from collections.abc import Mapping, Sequence

from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Answers
from nictune.core.change.command import Run
from nictune.core.display.text import printable
from nictune.core.host.evidence import Evidence, Facts, Output
from nictune.core.host.host import Host, Nic

from . import devices, entstat
from .tunables.channels import parents_of

_MOST_LINES, _MOST_ERRORS = 2000, 100
_SYSTEM = Run(("lsattr", "-El", "sys0", "-a", "modelname", "-a", "fwversion"))


async def gather(
    transport: Transport, host: Host, ports: Sequence[str], sources: Mapping[str, str]
) -> Evidence:
    """`sources` names the adapter whose report holds each one's. entstat must not open any other."""
    family = dict.fromkeys(nic.name for port in ports for nic in (host.nic(port), *parents_of(host, port)))
    reported = dict.fromkeys(sources[name] for name in family if name in sources)
    queries = [(name, "statistics", entstat.query(name)) for name in reported]
    queries += ((name, "attributes", devices.saved_query(name)) for name in family)
    queries += ((name, "vital product data", devices.card_query(name)) for name in ports)
    log = Run(("errpt", "-N", ",".join(family)), root=True)
    answers = await transport.ask([_SYSTEM, *(run for *_, run in queries), *([log] if family else [])])
    system = _system(host, answers)
    unread = [f"the {name.lower()} (the host did not tell it)" for name, fact in system.items() if not fact]
    unread += (
        f"the {title} of {nic} (`{run.line}` failed)" for nic, title, run in queries if not _ok(answers, run)
    )
    title = f"The newest {_MOST_ERRORS} entries about these adapters, at most"
    errors = Output(title, log.line, _lines(answers.output(log))[: _MOST_ERRORS + 1])
    return Evidence(
        _known(system),
        {name: _known(_card(host, host.nic(name), answers)) for name in ports},
        errors if _ok(answers, log) else None,
        tuple(
            Output(t, run.line, lines, nic)
            for nic, t, run in queries
            if (lines := _lines(answers.output(run)))
        ),
        (*unread, *([] if _ok(answers, log) else ["the error log (errpt gave no answer)"])),
    )


def _ok(answers: Answers, query: Run) -> bool:
    return query in answers.replies and answers.replies[query].ok


def _known(facts: Facts) -> Facts:
    return {name: printable(fact) for name, fact in facts.items() if fact}


def _lines(text: str) -> tuple[str, ...]:
    lines = [printable(line.expandtabs()).rstrip() for line in text.split("\n") if line.strip()]
    more = [f"({len(lines) - _MOST_LINES} more lines are left out)"] if lines[_MOST_LINES:] else []
    return (*lines[:_MOST_LINES], *more)


def _system(host: Host, answers: Answers) -> Facts:
    values = {name: found.value for name, found in devices.parse_attributes(answers.output(_SYSTEM)).items()}
    return {
        "Level of AIX": host.release,
        "Machine's model": values.get("modelname", ""),
        "System firmware": values.get("fwversion", ""),
        "Partition's type": host.value("partition/type") or "",
        "Entitled capacity": host.value("partition/entitlement") or "",
    }


def _card(host: Host, nic: Nic, answers: Answers) -> Facts:
    firmware = re.search(r"ROM Level\.*(?:\([\w-]+\))?\.+(\S+)", answers.output(devices.card_query(nic.name)))
    return {
        "Model": host.value(f"{nic.name}/card") or "",
        "Driver": nic.driver or "",
        "Firmware": firmware[1] if firmware else "",
        "Location": nic.bus or "",
    }
