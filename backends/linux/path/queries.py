"""The commands that the path asks of a host. Each only looks."""

from nictune.core.change.command import Run

QDISCS = Run(("tc", "-s", "qdisc", "show"))
# Each network namespace has inodes of its own there, and any user may see them.
NAMESPACES = Run(("sh", "-c", "ls -i /proc/self/net/snmp /proc/[0-9]*/net/snmp; exit 0"))

LOGGED = "bad checksum|table full|table overflow|SYN flooding|TCP: out of memory|NETDEV WATCHDOG"
KERNEL_LOG = Run(("sh", "-c", f"dmesg | grep -E '{LOGGED}' | tail -n 1000"), root=True)

UDP, LISTENING = "-uanm", "-tlnm"


def sockets(which: str, named: bool = False, namespace_of: int | None = None) -> Run:
    """To name the processes, ss looks at every open file on the host, which can take seconds."""
    enter = () if namespace_of is None else ("nsenter", "-t", str(namespace_of), "-n")
    return Run((*enter, "ss", which + "p" if named else which), root=named or bool(enter))
