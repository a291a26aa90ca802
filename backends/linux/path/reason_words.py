"""What the kernel's reasons for a drop mean. They go by name, since their numbers differ between kernels."""

import re

from msgspec import Struct

from nictune.core.path.stages import CountKind

LOSS, POLICY, HARMLESS = CountKind.LOSS, CountKind.POLICY, CountKind.HARMLESS


class Meaning(Struct, frozen=True):
    names: str  # a regular expression for the reason's whole name
    stage: str | None
    kind: CountKind
    words: str
    functions: str = ""  # a regular expression that must occur in the function's name


_NONE = "|NOT_SPECIFIED"  # the function is then all that there is to go by
_CLOSED = "A socket or a device was closed or flushed with packets still in its queue."
_UNKNOWN = Meaning("", None, LOSS, "nictune does not know this reason, so it may be harmless.")

# The first that matches counts.
MEANINGS = (
    Meaning("XDP", "xdp", POLICY, "An XDP program dropped it."),
    Meaning("CPU_BACKLOG", "backlog", LOSS, "A CPU's backlog was full."),
    Meaning("UNHANDLED_PROTO", "dispatch", HARMLESS, "The host does not speak its protocol."),
    Meaning("OTHERHOST|IPV6_NDISC_NS_OTHERHOST", "dispatch", HARMLESS, "It was meant for another host."),
    Meaning("IPV6DISABLED", "dispatch", HARMLESS, "IPv6 is switched off on the interface."),
    Meaning("NETFILTER_DROP", "firewall", POLICY, "A rule of nftables dropped it.", "^nft_"),
    Meaning("NETFILTER_DROP", "firewall", POLICY, "A firewall rule dropped it, or conntrack had no room."),
    Meaning("TC_INGRESS|TC_EGRESS", "firewall", POLICY, "A filter of tc dropped it."),
    Meaning("BPF_CGROUP_EGRESS", "firewall", POLICY, "A cgroup's BPF program forbade sending it."),
    Meaning("XFRM_POLICY", "firewall", POLICY, "An IPsec policy forbade it."),
    Meaning("SECURITY_HOOK", "firewall", POLICY, "A security module, such as SELinux, forbade it."),
    Meaning("IP_RPFILTER", "ip", POLICY, "The way back to its sender is by another interface (rp_filter)."),
    Meaning("IP_CSUM|IP_INHDR|IPV6_BAD_EXTHDR", "ip", LOSS, "Its IP header was bad, or its TTL ran out."),
    Meaning("IP_INNOROUTES|IP_OUTNOROUTES", "ip", LOSS, "There was no route to its destination."),
    Meaning("IP_INADDRERRORS", "ip", HARMLESS, "It was for another address, and the host does not forward."),
    Meaning("IP_NOPROTO", "ip", HARMLESS, "The host does not speak the protocol inside it."),
    Meaning("PKT_TOO_BIG", "ip", LOSS, "It was larger than the MTU, and could not be fragmented."),
    Meaning("FRAG_REASM_TIMEOUT", "reassembly", LOSS, "The rest of its datagram did not come in time."),
    Meaning("FRAG_TOO_FAR", "reassembly", LOSS, "Too many other fragments came between its datagram's."),
    Meaning("DUP_FRAG", "reassembly", HARMLESS, "The same fragment had come already."),
    Meaning("(TCP|UDP|ICMP|SKB)_CSUM", "checksum", LOSS, "Its checksum was wrong."),
    Meaning("NO_SOCKET", "no-socket", HARMLESS, "No socket was there for it, as at a closed port."),
    Meaning("SOCKET_FILTER", None, POLICY, "The socket's own filter refused it."),
    Meaning("TCP_LISTEN_OVERFLOW", "listen", LOSS, "The program's queue of new connections was full."),
    Meaning("SOCKET_RCVBUFF", "udp-buffer", LOSS, "A UDP socket's receive buffer was full.", "udp"),
    Meaning("SOCKET_RCVBUFF", "tcp-memory", LOSS, "A TCP socket's receive buffer was full.", "tcp"),
    Meaning("SOCKET_RCVBUFF", None, LOSS, "A socket's receive buffer was full."),
    Meaning("PROTO_MEM", "udp-buffer", LOSS, "UDP as a whole had reached its limit of memory.", "udp"),
    Meaning("PROTO_MEM", "tcp-memory", LOSS, "The socket, or TCP as a whole, had no memory left.", "tcp"),
    Meaning("PROTO_MEM", None, LOSS, "Its protocol had reached its limit of memory."),
    Meaning("SOCKET_BACKLOG", "tcp-memory", LOSS, "Too much came while the program held its socket."),
    Meaning("TCP_ZEROWINDOW|TCP_OVERWINDOW", "tcp-memory", LOSS, "The receive window had no room for it."),
    Meaning("TCP_OFO_(DROP|QUEUE_PRUNE)", "tcp-memory", LOSS, "There was no room for data out of order."),
    Meaning("TCP_OLD_(DATA|SEQUENCE|ACK)|TCP_OFOMERGE", None, HARMLESS, "TCP had received this already."),
    Meaning("TCP_(CLOSE|RESET|ABORT_ON_DATA)", None, HARMLESS, "Its connection was closed or reset."),
    Meaning(r"TCP_RFC7323_\w*PAWS\w*", None, HARMLESS, "Its TCP timestamp was older than the last one."),
    Meaning(r"TCP_(MD5|AO)\w+", None, POLICY, "Its TCP signature was missing, wrong or unexpected."),
    Meaning("NEIGH_FAILED", "neighbour", LOSS, "The next hop did not answer ARP or neighbour discovery."),
    Meaning("NEIGH_QUEUEFULL", "neighbour", LOSS, "Too many packets waited for the next hop's address."),
    Meaning("NEIGH_CREATEFAIL", "neighbour", LOSS, "The table of neighbours took no new entry."),
    Meaning("NEIGH_DEAD", "neighbour", LOSS, "The next hop's entry had been removed."),
    Meaning("QDISC_(DROP|OVERLIMIT)", "qdisc", LOSS, "The interface's qdisc was full, or refused it."),
    Meaning("QDISC_CONGESTED|CAKE_FLOOD", "qdisc", LOSS, "The qdisc dropped it to keep its queue short."),
    Meaning("FQ_(BAND|FLOW|HORIZON)_LIMIT", "qdisc", LOSS, "It was beyond one of the limits of fq."),
    Meaning("FULL_RING", "tx-ring", LOSS, "The queue of a tap or another virtual device was full."),
    Meaning("DEV_READY", "tx-ring", LOSS, "The device was down, or nothing was attached to it."),
    Meaning("TAP_(TX)?FILTER", "tx-ring", POLICY, "A tap's filter refused it."),
    Meaning("PKT_TOO_SMALL|HDR_TRUNC", None, LOSS, "It was shorter than its headers."),
    Meaning("NOMEM", None, LOSS, "The kernel had no memory for it."),
    Meaning("QUEUE_PURGE|SOCKET_CLOSE", None, HARMLESS, _CLOSED),
    Meaning(r"UNIX_\w+", None, HARMLESS, "It was on a Unix socket, and never on a network."),
    Meaning(_NONE, None, HARMLESS, "It was on a Unix or netlink socket.", "^_*(unix|netlink)_"),
    Meaning(_NONE, None, HARMLESS, _CLOSED, "_purge|_kill_queues|_sock_destruct"),
    Meaning(_NONE, None, HARMLESS, "It was a copy for a program such as tcpdump.", "^t?packet_rcv"),
    Meaning(
        _NONE, "firewall", POLICY, "A firewall rule dropped it, or conntrack had no room.", "^nf_hook_slow"
    ),
    Meaning(_NONE, "backlog", LOSS, "A CPU's backlog was full.", "^enqueue_to_backlog"),
    Meaning(_NONE, None, LOSS, "The kernel gives no reason, so it may be harmless."),
)


def meaning_of(name: str, function: str) -> Meaning:
    fitting = (m for m in MEANINGS if re.fullmatch(m.names, name) and re.search(m.functions, function))
    return next(fitting, _UNKNOWN)
