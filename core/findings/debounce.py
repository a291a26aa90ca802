"""Findings that hold still: one comes, goes or changes rank only once that has lasted."""

from collections.abc import Sequence

from msgspec.structs import replace

from .finding import Finding, Severity, ranked

COMES_SECONDS, GOES_SECONDS = 2, 5


class FindingsDebouncer:
    def __init__(self, first: Sequence[Finding] = ()) -> None:
        self._shown = {finding.id: finding for finding in first}
        # By id: what it is now, and since when.
        self._differing: dict[str, tuple[Severity | None, float]] = {}

    @property
    def shown(self) -> tuple[Finding, ...]:
        return ranked(self._shown.values())

    def misses(self, fired: Sequence[Finding]) -> bool:
        """A lenient look is due if a shown finding did not fire, or fired as less grave."""
        now = {finding.id: finding.severity for finding in fired}
        return any(_rank(now.get(name)) > shown.severity.rank for name, shown in self._shown.items())

    def update(self, at: float, fired: Sequence[Finding], lenient: Sequence[Finding] = ()) -> None:
        """`lenient` are those that fire at lowered thresholds. They can keep a finding, but not raise one."""
        now = {finding.id: finding for finding in fired}
        for finding in lenient:
            shown, strict = self._shown.get(finding.id), now.get(finding.id)
            if shown and (strict is None or strict.severity.rank > shown.severity.rank):
                now[finding.id] = replace(finding, severity=max(finding.severity, shown.severity, key=_rank))
        differing, before = {}, self._severities()
        for name in self._shown | now:
            old, new = self._shown.get(name), now.get(name)
            was, severity = (finding.severity if finding else None for finding in (old, new))
            earlier, since = self._differing.get(name, (severity, at))
            since = since if earlier == severity else at
            graver = _rank(severity) < _rank(was)
            if severity != was and at - since < (COMES_SECONDS if graver else GOES_SECONDS):
                differing[name] = severity, since
                new = replace(new, severity=old.severity) if old and new else old
            if new:
                self._shown[name] = new
            else:
                self._shown.pop(name, None)
        self._differing = differing
        if self._severities() != before:
            self._follow_order([finding.id for finding in lenient or fired])

    def _severities(self) -> dict[str, Severity]:
        return {name: finding.severity for name, finding in self._shown.items()}

    def _follow_order(self, names: Sequence[str]) -> None:
        """A cause goes before its symptom even if it came later. Those that only linger keep their places."""
        ordered = dict.fromkeys(name for name in names if name in self._shown)
        turns = iter(ordered)
        places = [next(turns) if name in ordered else name for name in self._shown]
        self._shown = {name: self._shown[name] for name in places}


def _rank(severity: Severity | None) -> int:
    return severity.rank if severity else len(Severity)
