"""The queries of a tick, answered by the kernel itself. Each falls back on its command."""

from nictune.backends.linux.path import queries
from nictune.backends.transports.probes import PROCESSES, Shortcut
from nictune.core.change.command import Run

from .driver_name import DriverName
from .processes import Inodes, PidOf
from .qdiscs import Qdiscs
from .statistics import Statistics


class Shortcuts:
    """Those of one host learn from each reading what to ask for in the next."""

    def __init__(self) -> None:
        self._known: dict[Run, Shortcut] = {
            queries.QDISCS: Qdiscs(),
            queries.NAMESPACES: Inodes(["/proc/self/net/snmp", f"{PROCESSES}/net/snmp"]),
            Run(("pidof", "irqbalance")): PidOf("irqbalance"),
        }

    def __call__(self, query: Run) -> Shortcut | None:
        match query.argv:
            case ("ethtool", "-S", nic) if query not in self._known and nic.isprintable():
                self._known[query] = Statistics(nic)
            case ("ethtool", "--driver", nic) if nic.isprintable():
                return DriverName(nic)
            case ("ls", "-i", *paths):
                return Inodes(paths)
        return self._known.get(query)
