"""AIX's table of counters, and which of entstat's counters are of lost packets.

A source's `protocols` hold netstat's counts and the partition's capacity under the host, and each
adapter's states under its name.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from nictune.backends.counter_table import CounterEntry, CounterSource, CounterTable
from nictune.core.counters.keys import HOST, RETRANSMIT, RING
from nictune.core.host.entitlement import CAP, ENTITLED, USED
from nictune.core.host.host import Nic, NicKind

from . import entstat, netstat
from .entstat import SEA, VIRTUAL

DAMAGED, TX_QUEUE = "link/loss/damaged", "tx-ring/loss/full"
BUFFERS, UNDELIVERED = "buffers/loss/none", "hypervisor/loss/receive"
RECEIVER, SEND_ERRORS = "hypervisor/loss/receiver", "hypervisor/loss/send"
SEA_QUEUE, SEA_DROPS = "bridge/loss/queue", "bridge/loss/dropped"
MBUFS = "mbuf/loss/adapter", "mbuf/loss/protocols"
IP_QUEUE, DOG_THREADS = "ip/loss/queue", "ip/loss/threads"
LISTEN, UDP = "listen/loss/full", "udp-buffer/loss/full"
_SENT = "hypervisor/basis/sent"

RING_FULL = re.compile(
    r"^rx (No Resource Errors|DMA Overrun)|Receive Q Dropped|receive packet drops|^rx_discards"
)
_OTHER_DROPS = re.compile(
    r"drop|discard|(?<!trans)miss|no_?buf|overrun|fifo|alloc\w*fail|(Send|Receiver?) Failures|Invalid VLAN|"
    r"queue overflow|No mbuf",
    re.IGNORECASE,
)

Count = Callable[[Nic, Mapping[str, int]], int | None]  # from a driver's counters


def counts_drops(nic: Nic, name: str) -> bool:
    return bool(RING_FULL.search(name) or _OTHER_DROPS.search(name))


def state_key(name: str) -> str:
    return f"{'link' if name in entstat.LINK_FAULTS else 'buffers'}/basis/{name}"


def _sum(*names: str) -> Count:
    return lambda _, named: sum(named.get(name, 0) for name in names) if names[0] in named else None


def _ring(nic: Nic, named: Mapping[str, int]) -> int | None:
    """The queues' counts add up. The others overlap in unknown ways, so the largest stands for them."""
    if nic.driver == VIRTUAL:  # its No Resource Errors belong to the buffers
        return named.get("rx DMA Overrun", 0)
    counts = {name: count for name, count in named.items() if RING_FULL.search(name)}
    of_queues = sum(count for name, count in counts.items() if re.match(r"rx\d", name))
    return max([of_queues, *counts.values()]) if counts else None


def _sea_queue(_: Nic, named: Mapping[str, int]) -> int | None:
    names = "Thread queue overflow packets", "Queue full dropped packets"
    return max((named[name] for name in names if name in named), default=None)


def _of_adapters(key: str, words: str, count: Count, driver: str = "", **more: Any) -> CounterEntry:
    """Without `driver`, those adapters count that have none below them: a parent repeats their counts."""

    def parse(source: CounterSource) -> dict[str, int]:
        read = (nic for nic in source.host.nics if nic.name in source.drivers)
        nics = (
            nic
            for nic in read
            if (nic.driver == driver if driver else nic.kind in (NicKind.PORT, NicKind.VIRTUAL))
        )
        counts = ((nic.name, count(nic, source.drivers[nic.name].named)) for nic in nics)
        return {name: number for name, number in counts if number is not None}

    return CounterEntry(key=key, words=words, parse=parse, drivers=(driver,) if driver else (), **more)


def _of_protocols(key: str, words: str, *names: str, **more: Any) -> CounterEntry:
    def parse(source: CounterSource) -> dict[str, int]:
        counts = source.protocols.get(HOST, {})
        known = [counts[name] for name in names if name in counts]
        return {HOST: sum(known)} if known else {}

    return CounterEntry(key=key, words=words, parse=parse, requests=(netstat.PROTOCOLS,), costly=True, **more)


def _state(key: str, words: str, name: str) -> CounterEntry:
    def parse(source: CounterSource) -> dict[str, int]:
        return {subject: states[name] for subject, states in source.protocols.items() if name in states}

    return CounterEntry(key=key, words=words, parse=parse, level=True)


COUNTERS: CounterTable = (
    _of_adapters(DAMAGED, "frames damaged on the wire", _sum("rx CRC Errors", "rx Alignment Errors")),
    *(_state(state_key(name), f"adapters that are {name}", name) for name in entstat.LINK_FAULTS),
    _of_adapters(RING, "packets lost at a full ring", _ring),
    _of_adapters(
        UNDELIVERED,
        "packets that the hypervisor could not deliver here",
        _sum("Hypervisor Receive Failures"),
        VIRTUAL,
        less=(BUFFERS,),
    ),
    _of_adapters(
        RECEIVER, "packets that another partition did not take", _sum("Receiver Failures"), VIRTUAL, of=_SENT
    ),
    _of_adapters(SEND_ERRORS, "packets that the hypervisor refused", _sum("Send Errors"), VIRTUAL, of=_SENT),
    _of_adapters(
        "hypervisor/harmless/vlan",
        "packets for a VLAN that the adapter does not carry",
        _sum("Invalid VLAN ID Packets"),
        VIRTUAL,
        of=_SENT,
    ),
    _of_adapters(_SENT, "packets sent", _sum("tx Packets"), VIRTUAL),
    _state(USED, "hundredths of a processor in use", USED),
    _state(ENTITLED, "hundredths of a processor guaranteed", ENTITLED),
    _state(CAP, "hundredths of a processor at most", CAP),
    _of_adapters(BUFFERS, "packets lost for want of buffers", _sum("rx No Resource Errors"), VIRTUAL),
    *(_state(state_key(name), f"buffers, as {name}", name) for name in entstat.BUFFER_STATES),
    _of_adapters(SEA_QUEUE, "packets lost at a full queue of the SEA", _sea_queue, SEA, received=True),
    _of_adapters(
        SEA_DROPS,
        "packets that the SEA dropped",
        _sum("Real Side Packets dropped", "Virtual Side Packets dropped"),
        SEA,
        less=(SEA_QUEUE,),
        received=True,
    ),
    _of_adapters(MBUFS[0], "packets for which the driver had no mbuf", _sum("No mbuf Errors")),
    _of_protocols(MBUFS[1], "packets for which IP or TCP had no mbuf", "ip no-buffers", "tcp no-memory"),
    _of_protocols(IP_QUEUE, "packets lost at IP's full queue", "ip overflows", of="ip/basis/received"),
    _of_protocols(DOG_THREADS, "packets dropped by dog threads", "ip thread-drops", of="ip/basis/received"),
    _of_protocols("ip/basis/received", "packets received", "ip received"),
    _of_protocols(
        LISTEN, "connections refused by a full queue", "tcp queue-full", of="listen/basis/accepted"
    ),
    _of_protocols("listen/basis/accepted", "connections accepted", "tcp accepted"),
    _of_protocols(UDP, "datagrams lost at a full socket", "udp overflows", of="udp-buffer/basis/delivered"),
    _of_protocols("udp-buffer/basis/delivered", "datagrams delivered", "udp delivered"),
    _of_protocols(RETRANSMIT, "retransmits of TCP segments", "tcp retransmitted", of="retransmit/basis/sent"),
    _of_protocols("retransmit/basis/sent", "segments sent", "tcp sent"),
    _of_adapters(TX_QUEUE, "packets lost at a full transmit queue", _sum("tx S/W Transmit Queue Overflow")),
)
