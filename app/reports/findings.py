"""Findings as `nictune advise` prints them."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence

from nictune.backends.tunables.spelling import as_typed
from nictune.core.display.text import counted, printable
from nictune.core.findings.finding import Finding
from nictune.core.host.host import Host

_WIDTH, _INDENT = 100, " " * 10


def _command(finding: Finding, start: Sequence[str]) -> str | None:
    """`start` is the part of a command line that comes before its CHANGES."""
    changes = (
        word for key, value in finding.fix.items() for word in ("--set", f"{key}={as_typed(key, value)}")
    )
    return shlex.join([*start, *changes]) if finding.fix else None


def _caveats(host: Host, unread: Sequence[str]) -> list[str]:
    return [*host.warnings, *(f"Could not read {what}." for what in unread)]


def findings_json(
    host: Host,
    seconds: float | None,
    findings: Sequence[Finding],
    start: Sequence[str],
    unread: Sequence[str] = (),
) -> dict[str, object]:
    def fields(finding: Finding) -> dict[str, object]:
        texts = ("id", "rule", "severity", "title", "evidence", "why", "remedy")
        rest = {"subject": finding.subject or None, "fix": finding.fix, "command": _command(finding, start)}
        return {name: getattr(finding, name) for name in texts} | rest

    return {
        "host": host.name,
        "platform": host.platform,
        "simulated": host.simulated,
        "seconds": seconds,
        "findings": [fields(finding) for finding in findings if finding.is_fault],
        "information": [fields(finding) for finding in findings if not finding.is_fault],
        "caveats": _caveats(host, unread),
    }


def findings_text(
    host: Host,
    seconds: float | None,
    findings: Sequence[Finding],
    start: Sequence[str],
    unread: Sequence[str] = (),
) -> str:
    faults = sum(finding.is_fault for finding in findings)
    basis = f"{seconds:.0f} s of traffic" if seconds else "its settings and the totals since boot"
    name = f"{host.name} (simulated)" if host.simulated else host.name
    found = counted(faults, "finding") if faults else "no findings"
    if unread:
        lines = [f"{name}: only partly checked, with {found} in what could be read of {basis}."]
    else:
        lines = [f"{name}: {found}, from {basis}."]
    lines += (f"Caveat: {caveat}" for caveat in _caveats(host, unread))
    for position, finding in enumerate(findings):
        twin = next((other for other in findings[:position] if other.fix == finding.fix), None)
        lines += ["", f"{finding.severity.upper():<{len(_INDENT)}}{finding.title}  [{finding.id}]"]
        lines += _paragraphs(finding.evidence, f"Why: {finding.why}")
        if finding.fix and twin:
            lines += _paragraphs(f"Fix: the same as for [{twin.id}].")
        else:
            lines += _paragraphs(f"Fix: {finding.remedy}" if finding.is_fault else finding.remedy)
            lines += [_INDENT + command] if (command := _command(finding, start)) else []
    return "\n".join(map(printable, lines))


def _paragraphs(*texts: str) -> Iterator[str]:
    for text in texts:
        yield from textwrap.wrap(
            text, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT, break_on_hyphens=False
        )
