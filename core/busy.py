"""Which ports carry traffic."""

from collections.abc import Sequence

from .findings.scene import BUSY_RATE, BUSY_TOTAL, Scene
from .frame import Frame, mean_frame
from .host import Host, Nic

_LEAST_SHARE = 0.01  # of the busiest port's packets since boot: given time, any port gathers a million
_CELLS_A_PACKET = 64  # a count in /proc/interrupts takes 11 bytes, and each packet may be acknowledged


def busy_ports(host: Host, ports: Sequence[Nic], frames: Sequence[Frame]) -> list[Nic]:
    """A port is busy by the findings' threshold, not counting our own connection's traffic."""
    if not frames:
        return []
    scene = Scene(host, frames[0] if len(frames) == 1 else mean_frame(frames))
    if scene.since_boot:
        least = max(BUSY_TOTAL, _LEAST_SHARE * max(map(scene.traffic, ports), default=0))
        return [port for port in ports if scene.traffic(port) >= least]
    ours = {port.name for name in host.via for port in host.ports(name)}
    own = dict.fromkeys(ours, _own_packets(host) / scene.counts.seconds * len(frames))
    return [port for port in ports if scene.traffic(port) - own.get(port.name, 0) >= BUSY_RATE]


def _own_packets(host: Host) -> float:
    """One reading takes at most this many. Most of it is the table of interrupts by CPU."""
    cpus = len(host.topology.cpus)
    rows = len(host.queues) + 4 * cpus + 100  # disks have a queue for each CPU too
    return 100 + rows * cpus / _CELLS_A_PACKET
