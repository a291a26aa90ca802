"""Gathering what a recording's report needs from the host. Nothing here changes the host."""

from collections.abc import Sequence
from datetime import datetime

from nictune.core.counters.frame import Frame
from nictune.core.errors import NictuneError
from nictune.core.findings.finding import Finding
from nictune.core.host.evidence import Evidence
from nictune.core.host.host import Host
from nictune.core.measure.incident import Incident, brief

from .session import Session

_MOST_ENTRIES = 50  # of those that are no longer in force


async def gather_incident(
    session: Session, frame: Frame | None = None, findings: Sequence[Finding] = (), note: str = ""
) -> Incident:
    """`frame` says which ports matter most. A host that does not answer only leaves a gap in the report."""
    try:
        async with session.turn:
            evidence = await session.platform.evidence(session.host, _ports(session.host, frame))
    except NictuneError as error:
        evidence = Evidence(unread=(f"anything from the host ({error.cause.rstrip('.')})",))
    entries = [e for e in session.entries() if not e.is_trace and (e.standing or not e.experiment)]
    first_kept = len(entries) - _MOST_ENTRIES
    return Incident(
        datetime.now().astimezone().isoformat(timespec="seconds"),
        evidence,
        tuple(brief(entry) for n, entry in enumerate(entries) if entry.standing or n >= first_kept),
        problem.cause if (problem := session.problem) else "",
        tuple(findings),
        note,
    )


def _ports(host: Host, frame: Frame | None) -> list[str]:
    """Those that lose packets come first, and then the busiest."""

    def weight(name: str) -> tuple[float, float, bool]:
        rates = frame.nics.get(name) if frame else None
        drops, packets = (rates.drops, rates.rx.packets + rates.tx.packets) if rates else (0, 0)
        return drops, packets, host.nic(name).up

    ports = host.main_nics
    return sorted((nic.name for nic in ports), key=weight, reverse=True)
