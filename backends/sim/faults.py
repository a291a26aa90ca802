"""The stages at which a scenario can lose packets: what each fault takes, what it meets, and its cure."""

from enum import Enum, auto

from msgspec import Struct

from .scenario import Fault
from .state import State


class Point(Enum):
    """A packet meets these in order."""

    CARD = auto()  # before the host counts it as received
    IP = auto()
    SOCKET = auto()  # after reassembly
    SENDING = auto()  # before the host counts it as sent
    NETWORK = auto()


class FaultModel(Struct, frozen=True):
    point: Point
    # The kinds of exchange that it meets, each with the kernel's counters that one lost packet raises.
    raises: dict[str, str]
    keys: tuple[str, ...] = ("share",)  # those that a scenario must give
    optional: tuple[str, ...] = ()
    setting: str = ""  # which cures it when it reaches the fault's `needs`
    logged: str = ""


def _all(counters: str = "") -> dict[str, str]:
    return dict.fromkeys(("tcp", "udp", "forwarded"), counters)


def _unsent(counters: str = "") -> dict[str, str]:
    """UDP counts a refusal further down as its own loss too."""
    return {
        "tcp": f"{counters} Ip.OutRequests Tcp.OutSegs",
        "udp": f"{counters} Ip.OutRequests Ip.OutDiscards Udp.SndbufErrors",
        "forwarded": counters,
    }


_TO_TCP, _TO_UDP = "Ip.InReceives Ip.InDelivers Tcp.InSegs", "Ip.InReceives Ip.InDelivers Udp.InErrors"
_OF_NIC, _OF_LIMIT = ("nic", "share"), ("needs", "share")
_QUEUE_LENGTH = "txqueuelen"

# In the order of the path. What a NIC or a qdisc counts is read by the name of the stage.
FAULTS = {
    "link": FaultModel(Point.CARD, _all(), ("nic",), ("share", "every")),
    "port": FaultModel(Point.CARD, _all(), _OF_NIC),
    "xdp": FaultModel(Point.CARD, _all(), _OF_NIC),
    "firewall": FaultModel(Point.IP, _all("Ip.InReceives")),
    "conntrack": FaultModel(
        Point.IP,
        _all("Ip.InReceives nf_conntrack.drop"),
        _OF_LIMIT,
        setting="net.netfilter.nf_conntrack_max",
        logged="nf_conntrack: nf_conntrack: table full, dropping packet",
    ),
    "ip": FaultModel(Point.IP, _all("Ip.InReceives Ip.InHdrErrors")),
    "reassembly": FaultModel(
        Point.IP,
        {"udp": "Ip.InReceives Ip.ReasmReqds Ip.ReasmFails"},
        _OF_LIMIT,
        setting="net.ipv4.ipfrag_high_thresh",
    ),
    "checksum": FaultModel(
        Point.SOCKET, {"tcp": f"{_TO_TCP} Tcp.InErrs Tcp.InCsumErrors", "udp": f"{_TO_UDP} Udp.InCsumErrors"}
    ),
    "listen": FaultModel(
        Point.SOCKET,
        {"tcp": f"{_TO_TCP} TcpExt.ListenOverflows TcpExt.ListenDrops"},
        ("port", *_OF_LIMIT),
        ("backlog",),
        setting="net.core.somaxconn",
    ),
    "tcp-memory": FaultModel(
        Point.SOCKET,
        {"tcp": f"{_TO_TCP} TcpExt.PruneCalled TcpExt.RcvPruned TcpExt.TCPRcvQDrop"},
        _OF_LIMIT,
        setting="net.ipv4.tcp_mem",
        logged="TCP: out of memory -- consider tuning tcp_mem",
    ),
    "udp-buffer": FaultModel(
        Point.SOCKET,
        {"udp": f"{_TO_UDP} Udp.RcvbufErrors"},
        ("port", *_OF_LIMIT),
        setting="net.core.rmem_default",
    ),
    "neighbour": FaultModel(
        Point.SENDING,
        _unsent("arp_cache.forced_gc_runs arp_cache.table_fulls"),
        _OF_LIMIT,
        setting="net.ipv4.neigh.default.gc_thresh3",
        logged="neighbour: arp_cache: neighbor table overflow!",
    ),
    "qdisc": FaultModel(Point.SENDING, _unsent(), _OF_NIC, ("needs",), setting=_QUEUE_LENGTH),
    "tx-ring": FaultModel(
        Point.SENDING,
        {"tcp": "Ip.OutRequests Tcp.OutSegs", "udp": "Ip.OutRequests Udp.OutDatagrams", "forwarded": ""},
        _OF_NIC,
    ),
    "retransmit": FaultModel(Point.NETWORK, {"tcp": "Tcp.RetransSegs TcpExt.TCPFastRetrans"}),
}


def meets(fault: Fault, kind: str, nic: str, out_nic: str) -> bool:
    """The traffic is of that kind, arrives at `nic`, and leaves by `out_nic`."""
    model = FAULTS[fault.stage]
    return kind in model.raises and fault.nic in (None, nic if model.point is Point.CARD else out_nic)


def room(fault: Fault, state: State) -> int:
    """The host gives this much of what the fault needs. Of several numbers, the last is the limit."""
    setting = FAULTS[fault.stage].setting
    if setting == _QUEUE_LENGTH:
        return state.ports[str(fault.nic)].tx_queue_len
    limit = state.sysctl(setting)[-1]
    if fault.stage == "conntrack" and not limit:  # to the kernel, 0 is no limit
        return fault.needs or 0
    return min(limit, fault.backlog or limit)


def lost_share(fault: Fault, state: State) -> float:
    unmet = max(0.0, 1 - room(fault, state) / fault.needs) if fault.needs else 1.0
    return (fault.share or 0.0) * unmet


def in_use(fault: Fault, state: State) -> int:
    return min(fault.needs or 0, room(fault, state))
