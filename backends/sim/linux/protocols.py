"""What IP, TCP, UDP and the tables of connections and neighbours count in /proc."""

from collections import Counter
from functools import partial

from nictune.backends.sim.faults import FAULTS, in_use, lost_share
from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Key, Meter

from .irqs import WRAP
from .tree import Entries, SimFile

_UDP = (
    "InDatagrams NoPorts InErrors OutDatagrams RcvbufErrors SndbufErrors InCsumErrors IgnoredMulti MemErrors"
)
_SNMP = {
    "Ip": "Forwarding DefaultTTL InReceives InHdrErrors InAddrErrors ForwDatagrams InUnknownProtos "
    "InDiscards InDelivers OutRequests OutDiscards OutNoRoutes ReasmTimeout ReasmReqds ReasmOKs ReasmFails",
    "Tcp": "RtoAlgorithm RtoMin RtoMax MaxConn ActiveOpens PassiveOpens AttemptFails EstabResets CurrEstab "
    "InSegs OutSegs RetransSegs InErrs OutRsts InCsumErrors",
    "Udp": _UDP,
}
_NETSTAT = {
    "TcpExt": "SyncookiesSent SyncookiesRecv SyncookiesFailed PruneCalled RcvPruned OfoPruned "
    "ListenOverflows ListenDrops TCPLostRetransmit TCPFastRetrans TCPTimeouts TCPRcvCollapsed "
    "TCPAbortOnMemory TCPMemoryPressures TCPBacklogDrop PFMemallocDrop TCPMinTTLDrop TCPDeferAcceptDrop "
    "IPReversePathFilter TCPTimeWaitOverflow TCPReqQFullDoCookies TCPReqQFullDrop TCPRetransFail "
    "TCPOFOQueue TCPOFODrop TCPToZeroWindowAdv TCPSynRetrans TCPZeroWindowDrop TCPRcvQDrop",
    "IpExt": "InNoRoutes InTruncatedPkts InMcastPkts OutMcastPkts InBcastPkts OutBcastPkts InCsumErrors "
    "ReasmOverlaps",
}
_IP6 = (
    "InReceives InHdrErrors InTooBigErrors InNoRoutes InAddrErrors InUnknownProtos InTruncatedPkts "
    "InDiscards InDelivers OutForwDatagrams OutRequests OutDiscards OutNoRoutes ReasmTimeout ReasmReqds "
    "ReasmOKs ReasmFails InMcastPkts"
)
_SNMP6 = "\n".join(
    f"{group + name:32}\t0" for group, names in (("Ip6", _IP6), ("Udp6", _UDP)) for name in names.split()
)
_CONNTRACK = (
    "entries  clashres found new invalid ignore delete chainlength insert insert_failed drop early_drop "
    "icmp_error  expect_new expect_create expect_delete search_restart"
)
_NEIGHBOURS = (
    "entries  allocs   destroys hash_grows lookups  hits     res_failed rcv_probes_mcast rcv_probes_ucast "
    "periodic_gc_runs forced_gc_runs unresolved_discards table_fulls"
)
_CONSTANTS = {
    "Ip.DefaultTTL": 64,
    "Tcp.RtoAlgorithm": 1,
    "Tcp.RtoMin": 200,
    "Tcp.RtoMax": 120_000,
    "Tcp.MaxConn": -1,
}
# Each count of the model raises all of its counters. So the sums that the kernel keeps hold to the packet.
_RAISED: dict[Key, str] = {
    (Meter.DELIVERED, "tcp"): "Ip.InReceives Ip.InDelivers Tcp.InSegs",
    (Meter.DELIVERED, "udp"): "Ip.InReceives Ip.InDelivers Udp.InDatagrams",
    (Meter.DELIVERED, "forwarded"): "Ip.InReceives Ip.ForwDatagrams",
    (Meter.SENT, "tcp"): "Ip.OutRequests Tcp.OutSegs",
    (Meter.SENT, "udp"): "Ip.OutRequests Udp.OutDatagrams",
    (Meter.REASSEMBLED,): "Ip.ReasmReqds Ip.ReasmOKs",
    (Meter.FURTHER_FRAGMENTS,): "Ip.InReceives Ip.ReasmReqds",
}
_SOCKSTAT = (
    "sockets: used 164\nTCP: inuse 9 orphan 0 tw 0 alloc 12 mem {}\nUDP: inuse 2 mem 4\n"
    "UDPLITE: inuse 0\nRAW: inuse 0\nFRAG: inuse {} memory {}"
)
_USUAL_CONNECTIONS, _USUAL_PAGES = 212, 254
_QUEUE_BYTES = 4096  # the fragments of one datagram


def entries(machine: Machine) -> Entries:
    yield "/proc/net/snmp", SimFile(partial(_named_rows, machine, _SNMP))
    yield "/proc/net/netstat", SimFile(partial(_named_rows, machine, _NETSTAT))
    yield "/proc/net/snmp6", _SNMP6
    connections = _held(machine, "conntrack", _USUAL_CONNECTIONS)
    tables = {
        "nf_conntrack": (_CONNTRACK, connections),
        "arp_cache": (_NEIGHBOURS, _held(machine, "neighbour", 2 * len(machine.scenario.nics))),
        "ndisc_cache": (_NEIGHBOURS, 0),
    }
    for name, (header, held) in tables.items():
        yield f"/proc/net/stat/{name}", SimFile(partial(_cpu_rows, machine, name, header, held))
    yield "/proc/sys/net/netfilter/nf_conntrack_count", str(connections)
    pages, fragments = _held(machine, "tcp-memory", _USUAL_PAGES), _held(machine, "reassembly", 0)
    yield "/proc/net/sockstat", _SOCKSTAT.format(pages, fragments // _QUEUE_BYTES, fragments)


def kernel_log(machine: Machine) -> str:
    losing = (FAULTS[fault.stage] for fault in machine.scenario.faults if lost_share(fault, machine.state))
    return "\n".join(f"[{machine.uptime:12.6f}] {model.logged}" for model in losing if model.logged)


def _counts(machine: Machine) -> Counter[str]:
    counts = Counter(_CONSTANTS)
    counts["Ip.Forwarding"] = 1 if any(traffic.forward for traffic in machine.scenario.traffic) else 2
    lost: dict[Key, str] = {
        (Meter.LOST, fault, kind): names
        for fault in machine.scenario.faults
        for kind, names in FAULTS[fault.stage].raises.items()
    }
    for key, names in (_RAISED | lost).items():
        count = machine.count(*key)
        for name in names.split():
            counts[name] += count
    return counts


def _held(machine: Machine, stage: str, usual: int) -> int:
    """The stage's table or memory holds this much."""
    fault = machine.scenario.fault(stage)
    return in_use(fault, machine.state) if fault else usual


def _named_rows(machine: Machine, groups: dict[str, str]) -> str:
    counts = _counts(machine)
    return "\n".join(
        f"{group}: {names}\n{group}: {' '.join(str(counts[f'{group}.{name}']) for name in names.split())}"
        for group, names in groups.items()
    )


def _cpu_rows(machine: Machine, table: str, header: str, held: int) -> str:
    """Every CPU's row repeats the entries of the whole table. The first CPU has counted all else."""
    counts, names = _counts(machine), header.split()[1:]
    first = f"{held:08x} " + "".join(f" {counts[f'{table}.{name}'] % WRAP:08x}" for name in names)
    other = f"\n{held:08x} " + " 00000000" * len(names)
    return f"{header}\n{first}{other * (len(machine.scenario.processors.cpus) - 1)}"
