"""A finding, and the order in which findings are shown."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from nictune.core.host.settings import Values


class Severity(StrEnum):
    """The gravest comes first."""

    CRITICAL = "critical"  # packets are being lost, or a CPU has no time left
    WARNING = "warning"  # it costs something now
    NOTE = "note"  # it would under more load
    INFO = "info"  # no fault: background that bears on the figures

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Finding(Struct, frozen=True):
    rule: str
    subject: str  # a NIC or a process; empty for the whole host
    severity: Severity
    title: str
    evidence: str  # in this host's numbers
    why: str
    remedy: str  # what the fix does, or else what to do by hand
    fix: Values = {}  # empty where no setting helps
    stage: str = ""  # of the path, where the finding is about one
    cpus: frozenset[int] = frozenset()  # the loaded CPUs for whose load it gives a cause

    @property
    def id(self) -> str:
        return f"{self.subject}/{self.rule}" if self.subject else self.rule

    @property
    def is_fault(self) -> bool:
        return self.severity is not Severity.INFO


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Equal severities keep their order, as rules list causes before their symptoms."""
    return tuple(sorted(findings, key=lambda finding: finding.severity.rank))
