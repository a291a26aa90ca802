"""Which rules judge which platform."""

from nictune.core.findings.finding import Finding, ranked
from nictune.core.findings.observation import Observation

from .aix import findings as aix
from .linux import findings as linux

_RULES = {"linux": linux.RULES, "aix": aix.RULES}


def examine(seen: Observation) -> tuple[Finding, ...]:
    return ranked(finding for rule in _RULES.get(seen.host.platform, ()) for finding in rule(seen))
