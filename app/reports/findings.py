"""Findings as `nictune advise` prints them."""

import shlex
from collections.abc import Sequence
from itertools import chain
from textwrap import TextWrapper

from msgspec import Struct

from nictune.backends.tunables.spelling import as_typed
from nictune.core.display.text import counted, printable
from nictune.core.findings.finding import Finding
from nictune.core.host.host import Host
from nictune.core.path.report import PathReport
from nictune.core.path.words import scope

_INDENT = " " * 10
_wrap = TextWrapper(100, initial_indent=_INDENT, subsequent_indent=_INDENT, break_on_hyphens=False).wrap


class HostFindings(Struct, frozen=True):
    host: Host
    seconds: float | None  # of traffic; None for the totals since boot
    findings: Sequence[Finding]
    start: Sequence[str]  # the part of a fix's command line that comes before its CHANGES
    path: PathReport
    unread: Sequence[str] = ()

    @property
    def caveats(self) -> list[str]:
        return caveats(self.host, self.unread)


def caveats(host: Host, unread: Sequence[str]) -> list[str]:
    return [*host.warnings, *(f"Could not read {what}." for what in unread)]


def _command(finding: Finding, start: Sequence[str]) -> str | None:
    changes = (("--set", f"{key}={as_typed(key, value)}") for key, value in finding.fix.items())
    return shlex.join(chain(start, *changes)) if finding.fix else None


def findings_json(advice: HostFindings) -> dict[str, object]:
    def fields(finding: Finding) -> dict[str, object]:
        texts = ("id", "rule", "severity", "title", "evidence", "why", "remedy")
        command = _command(finding, advice.start)
        rest = {
            "subject": finding.subject or None,
            "stage": finding.stage or None,
            "fix": finding.fix,
            "command": command,
        }
        return {name: getattr(finding, name) for name in texts} | rest

    return {
        "host": advice.host.name,
        "platform": advice.host.platform,
        "simulated": advice.host.simulated,
        "seconds": advice.seconds,
        "findings": [fields(finding) for finding in advice.findings if finding.is_fault],
        "information": [fields(finding) for finding in advice.findings if not finding.is_fault],
        "checked": advice.path.checked,
        "unchecked": advice.path.unchecked,
        "caveats": advice.caveats,
    }


def findings_text(advice: HostFindings) -> str:
    host, seconds, findings = advice.host, advice.seconds, advice.findings
    faults = sum(finding.is_fault for finding in findings)
    basis = f"{seconds:.0f} s of traffic" if seconds else "its settings and the totals since boot"
    name = f"{host.name} (simulated)" if host.simulated else host.name
    found = counted(faults, "finding") if faults else "no findings"
    if advice.unread:
        lines = [f"{name}: only partly checked, with {found} in what could be read of {basis}."]
    else:
        lines = [f"{name}: {found}, from {basis}."]
    if not faults:
        lines.append(f"On the packet path, {scope(advice.path, seconds)}.")
    lines += (f"Caveat: {caveat}" for caveat in advice.caveats)
    for position, finding in enumerate(findings):
        twin = next((other for other in findings[:position] if other.fix == finding.fix), None)
        lines += ["", f"{finding.severity.upper():<{len(_INDENT)}}{finding.title}  [{finding.id}]"]
        lines += _wrap(finding.evidence) + _wrap(f"Why: {finding.why}")
        if finding.fix and twin:
            lines += _wrap(f"Fix: the same as for [{twin.id}].")
        else:
            lines += _wrap(f"Fix: {finding.remedy}" if finding.is_fault else finding.remedy)
            lines += [_INDENT + command] if (command := _command(finding, advice.start)) else []
    return "\n".join(map(printable, lines))
