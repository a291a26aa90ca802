"""Linux's counts, in the order in which a packet meets them. A stage is checked if its first one is known."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from typing import Any

from msgspec.structs import replace

from nictune.backends.counter_table import CounterEntry, CounterSource
from nictune.backends.linux.counter_names import chosen, likely_ring
from nictune.backends.linux.counters import ring_losses
from nictune.backends.linux.inventory import NET_DEV
from nictune.backends.linux.procfs import net_dev_rows
from nictune.backends.transports.requests import Read
from nictune.core.counters.keys import (
    BACKLOG,
    BUDGET,
    FLAPS,
    HANDLED,
    HOST,
    IPV6,
    POLLS,
    RETRANSMIT,
    RING,
    XDP,
)
from nictune.core.host.host import Nic, NicKind

from . import qdiscs, queries
from .files import column_sum, receive_softirqs, softnet_column

_SOFTNET, _SOFTIRQS, _SOCKSTAT = "/proc/net/softnet_stat", "/proc/softirqs", "/proc/net/sockstat"
_CONNTRACK, _NFQUEUE = "/proc/net/stat/nf_conntrack", "/proc/net/netfilter/nfnetlink_queue"
_NEIGHBOURS = {HOST: "/proc/net/stat/arp_cache", IPV6: "/proc/net/stat/ndisc_cache"}
_IPVS = "/proc/sys/net/ipv4/vs/conntrack"
_TRACKED_NOW = "/proc/sys/net/netfilter/nf_conntrack_count"
# The columns of /proc/net/dev.
_RX_ERRORS, _RX_DROPS, _RX_FRAME, _RX_MULTICAST, _TX_ERRORS, _TX_DROPS = 2, 3, 5, 7, 10, 11
_DAMAGED = "rx_crc_errors|rx_align_errors|rx_undersize_packets|rx_oversize_packets"

_ZEROS = repeat(0)
_protocol_names: set[str] = set()


def _of_protocols(key: str, words: str, first: str, *others: str, **more: Any) -> CounterEntry:
    """The names are those of /proc/net/snmp and netstat. They add up, and a kernel may lack the `others`."""
    _protocol_names.update(names := (first, *others))

    def parse(source: CounterSource) -> dict[str, int]:
        if first not in source.protocols.get(HOST, ()):
            return {}
        known = source.protocols.items()
        return {subject: sum(map(named.get, names, _ZEROS)) for subject, named in known if first in named}

    return CounterEntry(key=key, words=words, parse=parse, of_protocols=True, **more)


def _only(applies: Callable[[CounterSource], bool], entry: CounterEntry) -> CounterEntry:
    return replace(entry, parse=lambda source: entry.parse(source) if applies(source) else {})


def _has(name: str) -> Callable[[CounterSource], bool]:
    return lambda source: name in source.protocols.get(HOST, ())


def _lacks(name: str) -> Callable[[CounterSource], bool]:
    return lambda source: name not in source.protocols.get(HOST, ())


def _of_drivers(
    key: str, words: str, *choices: str, own: Mapping[str | None, str] | None = None, **more: Any
) -> CounterEntry:
    """Each choice lists counters of `ethtool -S` that add up. The first that a port has counts.

    In a name, `#` stands for any number. `own` is for drivers whose names mean something else in others.
    """

    def parse(source: CounterSource) -> dict[str, int]:
        counts = _driver_sums(source, source.drivers, choices)
        for driver, choice in own.items() if own else ():
            counts |= _driver_sums(source, _ports_of(source, driver), (choice,))
        return counts

    return CounterEntry(key=key, words=words, parse=parse, from_driver=True, **more)


def _driver_sums(source: CounterSource, ports: Iterable[str], choices: tuple[str, ...]) -> dict[str, int]:
    return {
        nic: sum([driver.named[name] for name in names])
        for nic in ports
        if (driver := source.drivers.get(nic)) and (names := chosen(choices, driver.names))
    }


def _ports_of(source: CounterSource, *drivers: str | None) -> list[str]:
    return [nic.name for nic in source.host.nics if nic.driver in drivers]


def _of_interfaces(
    key: str, words: str, column: int, counts: Callable[[Nic], bool], **more: Any
) -> CounterEntry:
    def parse(source: CounterSource) -> dict[str, int]:
        rows = net_dev_rows(source.answers.files.get(NET_DEV, ""))
        return {
            nic.name: rows[nic.name][column] for nic in source.host.nics if nic.name in rows and counts(nic)
        }

    return CounterEntry(key=key, words=words, parse=parse, **more)


def _of_files(
    key: str, words: str, paths: Mapping[str, str], read: Callable[[str, int], int | None], **more: Any
) -> CounterEntry:
    """`paths` are by subject. `read` takes a file's text and the number of CPUs."""

    def parse(source: CounterSource) -> dict[str, int]:
        counts = (
            (s, read(source.answers.files.get(path, ""), len(source.cpus))) for s, path in paths.items()
        )
        return {subject: count for subject, count in counts if count is not None}

    return CounterEntry(key=key, words=words, parse=parse, requests=tuple(map(Read, paths.values())), **more)


def _of_cpus(key: str, words: str, column: int, **more: Any) -> CounterEntry:
    def parse(source: CounterSource) -> dict[str, int]:
        return softnet_column(source.answers.files.get(_SOFTNET, ""), column, source.cpus)

    return CounterEntry(key=key, words=words, parse=parse, requests=(Read(_SOFTNET),), **more)


def _of_qdiscs(key: str, words: str, read: Callable[[str], dict[str, int]], **more: Any) -> CounterEntry:
    def parse(source: CounterSource) -> dict[str, int]:
        return read(source.answers.output(queries.QDISCS))

    return CounterEntry(key=key, words=words, parse=parse, requests=(queries.QDISCS,), costly=True, **more)


def _column(name: str) -> Callable[[str, int], int | None]:
    return lambda text, cpus: column_sum(text, name, cpus)


def _number(pattern: str = r"^(\d{1,20})$") -> Callable[[str, int], int | None]:
    """The numbers that the pattern finds add up."""
    compiled = re.compile(pattern, re.MULTILINE | re.ASCII)

    def read(text: str, cpus: int) -> int | None:
        found = [int(number) for each in compiled.finditer(text) for number in each.groups()]
        return sum(found) if found else None

    return read


def _is_port(nic: Nic) -> bool:
    return nic.kind is NicKind.PORT


def _is_lowest(nic: Nic) -> bool:
    """A bond repeats its members' counts, and a VLAN the drops of the qdisc below it."""
    return _is_port(nic) or (nic.kind is NicKind.VIRTUAL and not nic.members)


def _drops_itself(nic: Nic) -> bool:
    return _is_port(nic) or nic.driver == "tun"


def _hands_over(nic: Nic) -> bool:
    """A veth, and the like, puts what it sends into a CPU's backlog."""
    return _is_lowest(nic) and not _drops_itself(nic) and not nic.is_tunnel


def _link_errors(source: CounterSource) -> dict[str, int]:
    """bnxt_en leaves bad CRCs out of its errors. bnx2 and bnx2x put in what their full buffers drop."""
    rows, mixed = net_dev_rows(source.answers.files.get(NET_DEV, "")), _ports_of(source, "bnx2", "bnx2x")
    ports = ((nic, rows[nic.name]) for nic in source.host.nics if _is_port(nic) and nic.name in rows)
    return {
        nic.name: row[_RX_ERRORS] + (row[_RX_FRAME] if nic.driver == "bnxt_en" else 0)
        for nic, row in ports
        if nic.name not in mixed
    } | _driver_sums(source, mixed, (_DAMAGED,))


def _ring(source: CounterSource) -> dict[str, int]:
    """An unknown driver's counters overlap in unknown ways, so the highest that is likely stands for all."""
    likely = ((nic, d.named, likely_ring(d.names)) for nic, d in source.drivers.items())
    guessed = {nic: max(named[name] for name in names) for nic, named, names in likely if names}
    return guessed | ring_losses(source.host, {nic: d.named for nic, d in source.drivers.items()})


def _allowance(name: str, words: str, **more: Any) -> CounterEntry:
    return _of_drivers(f"cloud/loss/{name}", words, f"{name}_allowance_exceeded", drivers=("ena",), **more)


_ARRIVED = _of_protocols("", "", "Ip.InReceives", "Ip.ReasmOKs")


def _arrived(source: CounterSource) -> Mapping[str, int]:
    """IPVS takes packets out of IP's hands without a count, just as a rule that drops them does.

    So does conntrack with the fragments of IPv6. And without netstat, some of the fates are unknown.
    """
    if _IPVS in source.answers.files or "Ip.InNoRoutes" not in source.protocols.get(HOST, ()):
        return {}
    tracks = source.answers.number(_TRACKED_NOW)
    return {s: count for s, count in _ARRIVED.parse(source).items() if not (tracks and s == IPV6)}


# All that can become of a packet in IP, unless netfilter drops it.
_FATES = (
    *("Ip.InDelivers", "Ip.ForwDatagrams", "Ip.ReasmReqds", "Ip.InHdrErrors", "Ip.InAddrErrors"),
    *("Ip.InDiscards", "Ip.InNoRoutes", "Ip.InUnknownProtos", "Ip.InTruncatedPkts", "Ip.InTooBigErrors"),
    *("Tcp.IPReversePathFilter", "Ip6.InDiscards"),
    "Ip6.InMcastPkts",  # nothing else counts those of a group that nobody has joined
)
_UDP_PARTS = ("udp-buffer/loss/full", "udp-buffer/loss/memory", "checksum/loss/udp")
QDISC, CLASHES = "qdisc/loss/dropped", "conntrack/basis/clashes"
_PASSED, _IN_IP, _DATAGRAMS = "firewall/basis/passed", "ip/basis/delivered", "udp-buffer/basis/read"
_SEGMENTS, ACCEPTED, OPENED = "tcp-memory/basis/segments", "listen/basis/accepted", "retransmit/basis/opened"
# What has arrived for each protocol, whatever became of it.
UDP_ARRIVALS, TCP_ARRIVALS = (_DATAGRAMS, "no-socket/harmless/closed", *_UDP_PARTS), (_SEGMENTS,)
TRACKED, TCP_PAGES = "conntrack/pressure/entries", "tcp-memory/pressure/pages"
SYNS, TIMED_OUT = "retransmit/basis/syns", "reassembly/basis/timeouts"
_BY_DEVICE = "packets dropped by the device"
_NO_COUNTER = "no port's driver has a counter for it that could be read"

COUNTERS = (
    CounterEntry(key="link/loss/errors", words="frames damaged or wrong in length", parse=_link_errors),
    CounterEntry(key=FLAPS, words="changes of the link", parse=lambda source: source.flaps),
    _of_drivers(
        "link/pressure/paused",
        "pauses asked for by the switch",
        "rx_flow_control_xoff|link_xoff_rx|port.link_xoff_rx|link_xoff_rx.nic|rx_pause_ctrl_phy|"
        "port.link_xoff_rx.nic|rx_pause|port_rx_pause|rx_pause_frames|port_rx_pause_frames",
        "rx_xoff_pause_rcvd|rx_xoff_frames",
    ),
    _of_drivers(
        "port/loss/buffer",
        "packets lost in the card's own buffer",
        "rx_discards_phy|port.rx_dropped|port.rx_discards|rx_dropped.nic|port_rx_overflow",
        "rx_brb_discard|rx_brb_truncate|brb_discards|brb_truncates|rx_drops_no_pbuf|rx_overflow|"
        "rx_brb_discards|rx_brb_truncates|brb_discard|brb_truncate|"
        "rxpp_fifo_overflow_drop|rx_input_fifo_overflow_drop",
        own={"bnx2": "rx_discards|rx_ftq_discards"},
        gap=_NO_COUNTER,
    ),
    _of_drivers("port/pressure/bus", "stalls of the PCIe bus", "outbound_pci_stalled_wr_events"),
    CounterEntry(
        key=RING, words="packets lost at a full receive ring", parse=_ring, from_driver=True, gap=_NO_COUNTER
    ),
    _of_drivers(
        "ring/pressure/pauses",
        "pauses asked of the switch",
        "tx_flow_control_xoff|link_xoff_tx|port.link_xoff_tx|link_xoff_tx.nic|tx_pause_ctrl_phy|"
        "port.link_xoff_tx.nic|tx_pause|port_tx_pause|tx_pause_frames|port_tx_pause_frames|"
        "tx_pauseframes|port_tx_pauseframes",
        "tx_xoff_sent|tx_xoff_frames",
    ),
    _allowance("pps", "packets queued or dropped beyond the packet rate's allowance"),
    _allowance("bw_in", "packets queued or dropped beyond the inbound bandwidth"),
    _allowance("bw_out", "packets queued or dropped beyond the outbound bandwidth"),
    _allowance("conntrack", "packets dropped beyond the allowance of tracked connections"),
    _allowance("linklocal", "packets dropped beyond the allowance for DNS, time and metadata"),
    _of_drivers(
        XDP,
        "packets dropped by an XDP program",
        "rx_xdp_drop|rx_xdp_drops",
        "rx#_xdp_drop|rx#_xdp_drops|rx_#_xdp_drop|rx_#_xdp_drops|rx_queue_#_xdp_drop|rx_queue_#_xdp_drops|"
        "rxqueue_#_xdp_drop|rxqueue_#_xdp_drops|"
        "queue_#_rx_xdp_drop|queue_#_rx_xdp_drops|rx_xdp_drop[#]|rx_xdp_dropped[#]|rx#: xdp drop",
        gap=_NO_COUNTER,
    ),
    _of_cpus(HANDLED, "", 0),
    CounterEntry(
        key=POLLS,
        words="",
        parse=lambda source: receive_softirqs(source.answers.files.get(_SOFTIRQS, "")),
        requests=(Read(_SOFTIRQS),),
        costly=True,
    ),
    _of_cpus(BACKLOG, "packets lost at a full backlog", 1, received=True),
    _of_cpus(BUDGET, "squeezes of the softirq budget (delay, not loss)", 2),
    _of_interfaces(
        "dispatch/harmless/dropped",
        "packets dropped for no counted cause, usually an unknown protocol or VLAN",
        _RX_DROPS,
        lambda nic: nic.kind is not NicKind.BOND,
        less=(RING, XDP),
        less_anywhere=(BACKLOG,),
        received=True,
    ),
    CounterEntry(
        key="firewall/policy/inbound",
        words="packets gone inside IP, as if dropped by a rule",
        parse=_arrived,
        requests=(Read(_IPVS),),
        less=(_PASSED,),
        less_anywhere=("conntrack/loss/dropped", "firewall/loss/queue", "firewall/basis/multicast"),
        of=_PASSED,
        inferred=True,
        of_protocols=True,
        gap="netfilter keeps no total, so its drops can only be inferred, and only for what comes in",
    ),
    _of_protocols(_PASSED, "", *_FATES),
    # IPv4 does not count the multicast that nobody has joined, so any that came in may be what is missing.
    _of_interfaces("firewall/basis/multicast", "", _RX_MULTICAST, _is_port),
    _of_files(
        "firewall/loss/queue",
        "packets lost at a full NFQUEUE",
        {HOST: _NFQUEUE},
        _number(r"^ *(?:\d+ +){5}(\d{1,10}) +(\d{1,10}) "),
        of=_PASSED,
    ),
    _of_qdiscs(
        "firewall/policy/filters", "packets dropped by tc's filters", qdiscs.filter_drops, received=True
    ),
    _of_files(
        "conntrack/loss/dropped",
        "packets dropped for want of an entry",
        {HOST: _CONNTRACK},
        _column("drop"),
        of=_PASSED,
        gap="it is not loaded, or this kernel does not publish its counters",
    ),
    _of_files(CLASHES, "", {HOST: _CONNTRACK}, _column("insert_failed")),
    _of_files(
        "conntrack/pressure/evicted",
        "entries evicted to make room",
        {HOST: _CONNTRACK},
        _column("early_drop"),
    ),
    _of_files(
        TRACKED,
        "connections tracked",
        {HOST: _TRACKED_NOW},
        _number(),
        level=True,
        of="conntrack/basis/most",
    ),
    _of_files(
        "conntrack/basis/most", "", {HOST: "/proc/sys/net/netfilter/nf_conntrack_max"}, _number(), level=True
    ),
    _of_protocols(
        "ip/loss/header",
        "packets with a bad header or no hops left",
        "Ip.InHdrErrors",
        "Ip.InTruncatedPkts",
        of=_IN_IP,
    ),
    _of_protocols("ip/loss/route", "packets without a route", "Ip.InNoRoutes", of=_IN_IP),
    _of_protocols(
        "ip/loss/discarded", "packets discarded, as for want of memory", "Ip.InDiscards", of=_IN_IP
    ),
    _of_protocols(
        "ip/policy/reverse-path",
        "packets dropped by the reverse path filter",
        "Tcp.IPReversePathFilter",
        of=_IN_IP,
    ),
    _of_protocols(
        "ip/harmless/not-ours",
        "packets for another address or protocol, or for IPv6 where it is off",
        "Ip.InAddrErrors",
        "Ip.InUnknownProtos",
        "Ip6.InDiscards",
    ),
    _of_protocols(_IN_IP, "", "Ip.InDelivers", "Ip.ForwDatagrams"),
    _of_protocols(
        "reassembly/loss/failed", "failures of reassembly", "Ip.ReasmFails", of="reassembly/basis/whole"
    ),
    _of_protocols("reassembly/basis/whole", "", "Ip.ReasmOKs"),
    _of_protocols(TIMED_OUT, "", "Ip.ReasmTimeout"),
    _of_protocols(
        "checksum/loss/udp", "datagrams with a bad UDP checksum", "Udp.InCsumErrors", of=_DATAGRAMS
    ),
    _of_protocols("checksum/loss/tcp", "segments with a bad TCP checksum", "Tcp.InCsumErrors", of=_SEGMENTS),
    _of_protocols("no-socket/harmless/closed", "datagrams for a closed port", "Udp.NoPorts", of=_DATAGRAMS),
    _only(
        _has("Udp.InCsumErrors"),
        _of_protocols(
            "no-socket/harmless/refused",
            "datagrams refused for no counted cause",
            "Udp.InErrors",
            less=_UDP_PARTS,
            of=_DATAGRAMS,
        ),
    ),
    _of_protocols(
        "listen/loss/overflows",
        "attempts turned away at a full listen queue",
        "Tcp.ListenOverflows",
        of=ACCEPTED,
    ),
    _of_protocols(
        "listen/loss/syn-queue", "SYNs dropped at a full SYN queue", "Tcp.TCPReqQFullDrop", of=ACCEPTED
    ),
    _of_protocols(
        "listen/loss/other",
        "attempts dropped for another cause",
        "Tcp.ListenDrops",
        less=("listen/loss/overflows", "listen/loss/syn-queue"),
        of=ACCEPTED,
    ),
    _of_protocols("listen/pressure/cookies", "SYNs answered with a cookie", "Tcp.TCPReqQFullDoCookies"),
    _of_protocols(ACCEPTED, "", "Tcp.PassiveOpens"),
    _of_protocols(
        "tcp-memory/loss/locked",
        "segments lost while a socket was locked",
        "Tcp.TCPBacklogDrop",
        of=_SEGMENTS,
    ),
    _of_protocols(
        "tcp-memory/loss/full",
        "segments lost for want of memory in their socket",
        "Tcp.TCPOFODrop",
        "Tcp.TCPRcvQDrop",
        "Tcp.TCPZeroWindowDrop",
        of=_SEGMENTS,
    ),
    _only(
        _lacks("Tcp.TCPRcvQDrop"),  # before Linux 4.19
        _of_protocols(
            "tcp-memory/loss/overrun",
            "segments lost after their socket was pruned",
            "Tcp.RcvPruned",
            less=("tcp-memory/loss/full",),
            of=_SEGMENTS,
        ),
    ),
    _of_protocols("tcp-memory/pressure/pruned", "prunings of a socket's queue", "Tcp.PruneCalled"),
    _of_protocols("tcp-memory/pressure/aborted", "connections reset to free memory", "Tcp.TCPAbortOnMemory"),
    _of_files(
        TCP_PAGES,
        "pages of TCP's data",
        {HOST: _SOCKSTAT},
        _number(r"^TCP:.* mem (\d{1,20})$"),
        level=True,
        of="tcp-memory/basis/most",
    ),
    _of_files(
        "tcp-memory/basis/most",
        "",
        {HOST: "/proc/sys/net/ipv4/tcp_mem"},
        _number(r"^\d+[ \t]+\d+[ \t]+(\d{1,20})$"),
        level=True,
    ),
    _of_protocols(_SEGMENTS, "", "Tcp.InSegs"),
    _of_protocols(
        "udp-buffer/loss/full", "datagrams lost at a full socket", "Udp.RcvbufErrors", of=_DATAGRAMS
    ),
    _of_protocols(
        "udp-buffer/loss/memory", "datagrams lost at the limit for all of UDP", "Udp.MemErrors", of=_DATAGRAMS
    ),
    _only(
        _lacks("Udp.InCsumErrors"),  # before Linux 3.10, many drops at a full socket were counted only here
        _of_protocols(
            "udp-buffer/loss/errors",
            "datagrams lost at a full socket or for a bad checksum",
            "Udp.InErrors",
            less=_UDP_PARTS,
            of=_DATAGRAMS,
        ),
    ),
    _of_protocols(_DATAGRAMS, "", "Udp.InDatagrams"),
    # What is sent again was lost elsewhere, or is counted at another stage.
    _of_protocols(RETRANSMIT, "retransmits of TCP segments", "Tcp.RetransSegs", of="retransmit/basis/sent"),
    _of_protocols("retransmit/basis/sent", "", "Tcp.OutSegs"),
    _of_protocols(SYNS, "", "Tcp.TCPSynRetrans"),
    _of_protocols(OPENED, "", "Tcp.ActiveOpens"),
    _of_files(
        "neighbour/loss/unresolved",
        "packets lost while their next hop did not answer",
        _NEIGHBOURS,
        _column("unresolved_discards"),
        costly=True,
        gap="its counters are missing, as they are inside a container",
    ),
    _of_files(
        "neighbour/loss/full",
        "packets lost at a full table of neighbours",
        _NEIGHBOURS,
        _column("table_fulls"),
        costly=True,
    ),
    _of_qdiscs(QDISC, "packets dropped by the qdisc", qdiscs.sending_drops),
    _of_protocols(
        "qdisc/pressure/refused",
        "datagrams refused, at a full socket or a full qdisc",
        "Udp.SndbufErrors",
        less_anywhere=(QDISC, "neighbour/loss/full"),
    ),
    _of_interfaces("tx-ring/loss/errors", "packets that could not be sent", _TX_ERRORS, _is_lowest),
    _of_interfaces("tx-ring/loss/dropped", _BY_DEVICE, _TX_DROPS, _drops_itself),
    # A veth also counts what the backlog drops, and a tunnel what the qdisc below it does.
    _of_interfaces("tx-ring/loss/virtual", _BY_DEVICE, _TX_DROPS, _hands_over, less_anywhere=(BACKLOG,)),
    _of_interfaces(
        "tx-ring/loss/tunnel", _BY_DEVICE, _TX_DROPS, lambda nic: nic.is_tunnel, less_anywhere=(QDISC,)
    ),
    _of_drivers(
        "tx-ring/pressure/hangs",
        "resets of a ring that hung",
        "tx_timeout|tx_timeout.nic|tx_timeout_count|tx_timeouts|tx timeout count|"
        "port.tx_timeout|port.tx_timeout.nic|port.tx_timeout_count|port.tx_timeouts",
    ),
)
PROTOCOL_NAMES = frozenset(_protocol_names)
