"""Findings for an open host, and staging their fixes. Nothing here changes the host."""

from collections.abc import Sequence

from ...backends.findings import examine
from ...core.counters import Counters
from ...core.errors import InputError
from ...core.findings.finding import Finding
from ...core.findings.scene import Scene
from ...core.frame import Frame, mean_frame
from . import staging
from .drift import applied_values
from .session import Session


def scene_of(session: Session, frames: Sequence[Frame], totals: Counters | None = None) -> Scene:
    return Scene(session.host, mean_frame(frames) if frames else None, totals, applied_values(session))


def findings(
    session: Session, frames: Sequence[Frame], totals: Counters | None = None
) -> tuple[Finding, ...]:
    """The gravest first. `frames` must all date from the present settings; without any, `totals` serve."""
    return examine(scene_of(session, frames, totals))


def stage_fix(session: Session, staged: staging.Staged, finding: Finding) -> staging.Staged:
    if not finding.fix:
        raise InputError("This finding has no fix to stage.", finding.remedy)
    return staging.add(session, staged, finding.fix)
