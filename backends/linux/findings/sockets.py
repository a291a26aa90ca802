"""Loss at the sockets, where a program takes its connections and its data too slowly."""

from nictune.backends.linux.path.table import TCP_PAGES
from nictune.core.display.text import percent
from nictune.core.findings.observation import Observation
from nictune.core.findings.stages import Advice, Drops, StageRule
from nictune.core.path.owners import Owner, octets

from .stack import NEARLY_FULL
from .sysctls import doubled, raising, stating

AMPLE_BUFFER = 8 << 20  # bytes. A socket that overflows one of these is not short of room.
_NOTHING_READ, _MOSTLY_LOST = 0.999, 0.5
_SOMAXCONN, _USUAL_SOMAXCONN = "sysctl/net.core.somaxconn", 4096
_DEFAULT, _MOST = "sysctl/net.core.rmem_default", "sysctl/net.core.rmem_max"
_COOKIES = "sysctl/net.ipv4.tcp_syncookies"


def _title(seen: Observation, owner: Owner | None, verb: str, what: str) -> str:
    """The title is empty where nothing is known of the owner."""
    if owner is None or not (owner.port or owner.process):
        return ""
    full = "has been full" if seen.since_boot else "is full"
    if not owner.port:
        return f"A {what} {full} in the network namespace of {owner.process}"
    if not owner.process:
        return f"The {what} on port {owner.port} {full}"
    return f"{owner.process} {verb} too slowly: its {what} on port {owner.port} {full}"


def _listen(seen: Observation, drops: Drops) -> Advice:
    owner, limit = drops.owner, seen.number(_SOMAXCONN)
    title, evidence = _title(seen, owner, "accepts", "listen queue"), stating(seen, _SOMAXCONN)
    if owner and owner.elsewhere:
        remedy = "Raise the program's backlog, and somaxconn in its own namespace, or make it accept sooner."
        return Advice(remedy, title=title)
    size = owner.size if owner else None
    if size is not None and limit is not None and size < limit:
        if _SOMAXCONN in seen.applied:
            return Advice("Restart the program, with a large backlog.", {}, evidence, title)
        remedy = f"Raise the program's own backlog. Its {size} is the limit, so somaxconn is no fix."
        return Advice(remedy, {}, evidence, title)
    # Without the socket, only a limit below the usual one is likely to be the one that counts.
    fix = seen.raised(_SOMAXCONN, 4, _USUAL_SOMAXCONN if size is None else 65_535, _USUAL_SOMAXCONN)
    if not fix:
        return Advice("Raise the program's backlog, or make it accept sooner.", {}, evidence, title)
    return Advice(f"{raising(fix)} Then restart the program, with a backlog as large.", fix, evidence, title)


listen_queue = StageRule(
    "listen-queue",
    ("listen/loss/overflows",),
    "Connections {are} dropped at a full listen queue",
    "A client that is turned away tries again after a second or more. A longer queue rides out bursts, but "
    "does not cure a program that always accepts too slowly.",
    _listen,
)


def _syn_queue(seen: Observation, drops: Drops) -> Advice:
    if seen.host.value(_COOKIES) == "0" and seen.can_set(_COOKIES):
        return Advice("Switch SYN cookies on.", {_COOKIES: "1"}, stating(seen, _COOKIES))
    return Advice("Switch SYN cookies on where the program runs, and raise its backlog.")


syn_queue = StageRule(
    "syn-queue",
    ("listen/loss/syn-queue",),
    "SYNs {are} dropped at a full SYN queue",
    "Half-open connections fill the queue, as in a flood. With SYN cookies they need no room.",
    _syn_queue,
)
listen_other = StageRule(
    "listen-drops",
    ("listen/loss/other",),
    "Attempts to connect {are} dropped by a listening socket",
    "Its queues had room, so the kernel lacked memory or a route, or refused the SYN itself.",
    "No setting is known to help. Ask the kernel for its reasons.",
    least=10,
    least_share=0.01,
    grave_share=0.1,
)


def _tcp_memory(seen: Observation, drops: Drops) -> Advice:
    if seen.over(fill := seen.fill(TCP_PAGES), NEARLY_FULL) or drops.logged:
        fix = doubled(seen, "sysctl/net.ipv4.tcp_mem")
        evidence = f"TCP uses {percent(fill)} of the memory that tcp_mem allows." if fill else ""
        return Advice(
            f"{raising(fix) or 'Raise tcp_mem.'} Check first that the host has it to spare.", fix, evidence
        )
    key = "sysctl/net.ipv4.tcp_rmem"
    fix = {} if drops.owner and drops.owner.elsewhere else doubled(seen, key, first=1)
    remedy = (
        "It helps only new connections, and not a program that sets SO_RCVBUF or is at its cgroup's limit."
    )
    return Advice(
        f"{raising(fix) or 'Raise tcp_rmem where the program runs.'} {remedy}", fix, stating(seen, key)
    )


tcp_memory = StageRule(
    "tcp-memory",
    ("tcp-memory/loss/locked", "tcp-memory/loss/full", "tcp-memory/loss/overrun"),
    "TCP segments {are} dropped for want of memory",
    "The peer sends them again, so nothing is missing in the end, but the connection stalls and slows down.",
    _tcp_memory,
    least=10,
    least_share=1e-3,
    grave_share=0.01,
    by_log=True,
)


def _udp_buffer(seen: Observation, drops: Drops) -> Advice:
    owner, default, most = drops.owner, seen.number(_DEFAULT), seen.number(_MOST)
    size = owner.size if owner else None
    title, evidence = _title(seen, owner, "reads", "socket"), stating(seen, _DEFAULT, _MOST)
    behind = bool(owner and owner.stays_full) and seen.over(drops.share, _MOSTLY_LOST)
    if behind or (drops.share or 0) >= _NOTHING_READ or (size or 0) >= AMPLE_BUFFER:
        remedy = (
            "The reader does not catch up, so a larger buffer would only fill later. Make it read faster."
        )
        return Advice(remedy, {}, evidence, title)
    # The kernel doubles what a program asks for, after capping it.
    capped = size is not None and most is not None and size == 2 * most
    if size is not None and default is not None and size != default and not capped:
        if _DEFAULT in seen.applied or _MOST in seen.applied:
            return Advice(
                "Have the program open its socket again, to get the larger buffer.", {}, evidence, title
            )
        remedy = f"The program itself seems to have chosen {octets(size)}. Raise SO_RCVBUF in its settings."
        return Advice(remedy, {}, evidence, title)
    keys = [_MOST] if capped and size != default else [_DEFAULT, _MOST]
    fix = {
        key: str(AMPLE_BUFFER) for key in keys if seen.can_set(key) and (seen.number(key) or 0) < AMPLE_BUFFER
    }
    if not fix:
        return Advice(
            "Give the socket a larger buffer, or make its program read faster.", {}, evidence, title
        )
    return Advice(f"{raising(fix)} The program must then open its socket again.", fix, evidence, title)


udp_buffer = StageRule(
    "udp-buffer",
    ("udp-buffer/loss/full", "udp-buffer/loss/errors"),
    "Datagrams {are} lost at a full UDP socket",
    "A datagram that finds its socket full is gone, and nobody is told. A larger buffer rides out bursts, "
    "but does not cure a reader that is always too slow.",
    _udp_buffer,
)
udp_refused = StageRule(
    "udp-refused",
    ("no-socket/harmless/refused",),
    "Datagrams {are} refused by UDP, and no counter says why",
    "They are malformed, or a socket's filter drops them. Before Linux 5.11, UDP also counts only here what "
    "it loses at the limit of udp_mem.",
    "Ask the kernel for its reasons, and compare UDP's memory in /proc/net/sockstat with udp_mem.",
    least=10,
    least_share=0.01,
)


def _udp_memory(seen: Observation, drops: Drops) -> Advice:
    fix = doubled(seen, "sysctl/net.ipv4.udp_mem")
    return Advice(f"{raising(fix) or 'Raise udp_mem.'} Look also for sockets that nobody reads.", fix)


udp_memory = StageRule(
    "udp-memory",
    ("udp-buffer/loss/memory",),
    "Datagrams {are} lost at the limit of memory for UDP",
    "All UDP sockets together, or those of one cgroup, hold as much as they may.",
    _udp_memory,
)
