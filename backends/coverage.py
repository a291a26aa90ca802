"""What findings go by, and which of it could not be read. Without that, "no findings" proves nothing."""

from collections.abc import Collection

from nictune.core.counters.frame import Frame
from nictune.core.display.text import listed
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.path.report import PathReport


def live_ports(host: Host) -> list[Nic]:
    return [nic for nic in host.own_nics if nic.kind is NicKind.PORT and nic.up]


def unread(host: Host, counts: Frame, path: PathReport, waiting: Collection[str] = ()) -> tuple[str, ...]:
    """Each entry is a noun phrase. Ports in `waiting` have not had their turn, which is no failure."""
    ports = [nic for nic in live_ports(host) if nic.name not in waiting]
    lacking = {
        "the packets and drops": [nic for nic in ports if nic.name not in counts.nics],
        "the driver's counters": [nic for nic in ports if not counts.counters.get(nic.name)],
    }
    if host.platform == "linux":
        # Every driver has offloads to show, while some have no rings or coalescing.
        shown = {key.partition("/")[0] for key in host.settings if "/offload/" in key}
        lacking["ethtool's settings"] = [nic for nic in ports if nic.name not in shown]
        lacking["the queues' pins"] = [
            nic for nic in ports if any(host.value(queue.cpus_key) is None for queue in nic.queues)
        ]
    of_host = {
        "the traffic of any physical port, as none is up": not live_ports(host),
        "the load of the CPUs": not counts.cpus,
    }
    of_ports = (f"{what} of {listed([nic.name for nic in nics])}" for what, nics in lacking.items() if nics)
    stages = [f"the path's counters for {listed(path.unread, len(path.unread))}"] if path.unread else []
    return (*of_ports, *(what for what, is_unread in of_host.items() if is_unread), *stages, *counts.unread)
