"""The commands that the path asks of a host. Each only looks."""

from collections.abc import Iterable

from nictune.core.change.command import Run

QDISCS = Run(("tc", "-s", "qdisc", "show"))
# Each network namespace has inodes of its own there, and any user may see them.
NAMESPACES = Run(("sh", "-c", "ls -i /proc/self/net/snmp /proc/[0-9]*/net/snmp; exit 0"))

# What the kernel logs when a stage drops packets.
LOGGED = {
    "UDP: bad checksum": "checksum",
    "conntrack: table full": "conntrack",
    "neighbor table overflow": "neighbour",
    "Neighbour table overflow": "neighbour",
    "SYN flooding": "listen",
    "TCP: out of memory": "tcp-memory",
    "NETDEV WATCHDOG": "tx-ring",
}
KERNEL_LOG = Run(("sh", "-c", f"dmesg | grep -E '{'|'.join(LOGGED)}' | tail -n 1000"), root=True)

DRIVER_LOG_LINES = 200
# dmesg's failure must not pass for an empty log. A firewall's lines name a NIC too, and would drown the rest.
DRIVER_LOG = (
    'log=$(dmesg) || exit; printf "%s\\n" "$log" | grep -F -w "$@" | grep -v "IN=.* OUT=" '
    f"| tail -n {DRIVER_LOG_LINES}"
)

UDP, LISTENING = "-uanm", "-tlnm"


def sockets(which: str, named: bool = False, namespace_of: int | None = None) -> Run:
    """To name the processes, ss looks at every open file on the host, which can take seconds."""
    enter = () if namespace_of is None else ("nsenter", "-t", str(namespace_of), "-n")
    return Run((*enter, "ss", which + "p" if named else which), root=named or bool(enter))


def driver_log(words: Iterable[str]) -> Run:
    """The kernel's lines that have one of these words, or that tell of drops."""
    patterns = (part for word in dict.fromkeys((*words, *LOGGED)) for part in ("-e", word))
    return Run(("sh", "-c", DRIVER_LOG, "sh", *patterns), root=True)
