"""Which rules judge which platform."""

from ..core.findings import placement
from ..core.findings.finding import Finding, ranked
from ..core.findings.scene import Rule, Scene

_RULES: dict[str, tuple[Rule, ...]] = {"linux": placement.RULES, "aix": placement.RULES}


def examine(scene: Scene) -> tuple[Finding, ...]:
    return ranked(finding for rule in _RULES.get(scene.host.platform, ()) for finding in rule(scene))
