"""Which ports carry traffic."""

from collections.abc import Sequence

from nictune.core.findings.observation import BUSY_RATE, BUSY_TOTAL, Observation
from nictune.core.host.host import Host, Nic

from .frame import Frame, mean_frame

_LEAST_SHARE = 0.01  # of the busiest port's packets since boot: given time, any port gathers a million
_CELLS_A_PACKET = 64  # a count in /proc/interrupts takes 11 bytes, and each packet may be acknowledged


def busy_ports(host: Host, ports: Sequence[Nic], frames: Sequence[Frame]) -> list[Nic]:
    """A port is busy by the findings' threshold, not counting our own connection's traffic."""
    if not frames:
        return []
    seen = Observation(host, frames[0] if len(frames) == 1 else mean_frame(frames))
    if seen.since_boot:
        least = max(BUSY_TOTAL, _LEAST_SHARE * max(map(seen.traffic, ports), default=0))
        return [port for port in ports if seen.traffic(port) >= least]
    ours = {port.name for name in host.via for port in host.ports(name)}
    own = dict.fromkeys(ours, _own_packets(host) / seen.counts.seconds * len(frames))
    return [port for port in ports if seen.traffic(port) - own.get(port.name, 0) >= BUSY_RATE]


def _own_packets(host: Host) -> float:
    """One reading takes at most this many. Most of it is the table of interrupts by CPU."""
    cpus = len(host.topology.cpus)
    rows = len(host.queues) + 4 * cpus + 100  # disks have a queue for each CPU too
    return 100 + rows * cpus / _CELLS_A_PACKET
