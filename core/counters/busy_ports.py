"""Which ports carry traffic."""

from collections.abc import Sequence

from nictune.core.findings.observation import Observation
from nictune.core.findings.workload import BUSY_TOTAL, LEAST_SHARE
from nictune.core.host.host import Host, Nic

from .frame import Frame, mean_frame


def busy_ports(host: Host, ports: Sequence[Nic], frames: Sequence[Frame]) -> list[Nic]:
    """A port is busy as the findings see it, so our own connection's traffic does not count."""
    if not frames:
        return []
    seen = Observation(host, frames[0] if len(frames) == 1 else mean_frame(frames), readings=len(frames))
    if seen.since_boot:
        least = max(BUSY_TOTAL, LEAST_SHARE * max(map(seen.traffic, ports), default=0))
        return [port for port in ports if seen.traffic(port) >= least]
    return list(filter(seen.is_busy, ports))
