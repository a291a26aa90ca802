"""Which rules judge which platform."""

from ..core.findings.finding import Finding, ranked
from ..core.findings.scene import Scene
from .aix import findings as aix
from .linux import findings as linux

_RULES = {"linux": linux.RULES, "aix": aix.RULES}


def examine(scene: Scene) -> tuple[Finding, ...]:
    return ranked(finding for rule in _RULES.get(scene.host.platform, ()) for finding in rule(scene))
