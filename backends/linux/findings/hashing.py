"""Why one queue gets most of a port's packets: the RSS table, the hash's fields, the card, or one flow."""

import shlex
from collections.abc import Iterator

from nictune.backends.linux.path.table import ACCEPTED, OPENED, TCP_ARRIVALS, UDP_ARRIVALS
from nictune.backends.linux.tunables import rss
from nictune.core.counters.keys import IPV6
from nictune.core.findings import traffic
from nictune.core.findings.finding import Finding
from nictune.core.findings.observation import Observation
from nictune.core.findings.stages import Advice
from nictune.core.findings.words import cpu_words
from nictune.core.host.cpulist import NONE, format_list
from nictune.core.host.host import Nic, Queue
from nictune.core.host.keys import rps_key

from .queues import spare_cpus

MOSTLY_UDP = 0.5  # of the hot queue's packets
MANY_CONNECTIONS = 20  # opened a second: so many cannot all hash to one queue
_SOME_TCP = 0.02  # of the hot queue's packets; GRO makes one segment of up to 45


def hot_queue(seen: Observation) -> Iterator[Finding]:
    return traffic.hot_queues(seen, _advice)


def _advice(seen: Observation, nic: Nic, queue: Queue) -> Advice:
    spread = rss.spread_key(nic.name)
    table = seen.host.value(spread)
    if table and table != rss.CAPPED and not rss.is_even(table, nic.rx_rings):
        return Advice(f"The RSS table is set to {table}. Restore the even one.", {spread: rss.DEFAULT})
    protocol, flow = _protocol(seen, queue), _udp_flow(seen)
    key = f"{nic.name}/rss/{flow}"
    fields = seen.host.value(key)
    if fields and "f" not in fields and "n" not in fields and protocol != "TCP":
        return _without_ports(key, fields, protocol)
    if _never_hashes(seen, nic, queue, protocol):
        return _unhashed(seen, nic, queue, bool(table))
    # Totals since boot mix all ports and all times, so they cannot rule UDP out.
    if fields is None and (protocol != "TCP" or seen.since_boot):
        return _unknown_fields(seen, nic, flow)
    if protocol:
        hashed = f"The host receives mostly {protocol}, whose ports are hashed, so this looks like one flow."
        return Advice(traffic.more_flows(seen, nic, queue).remedy, evidence=hashed)
    remedy = "If it is one flow, only more flows help. RPS can share out flows that are inside PPPoE or GRE."
    return Advice(remedy, evidence="It may be one flow, or traffic that the card cannot hash.")


def _protocol(seen: Observation, queue: Queue) -> str:
    """The name is empty if it is unknown, as for packets that are forwarded or bridged."""
    packets = seen.received(queue) or 0
    udp, tcp = (sum(map(seen.counted, keys)) for keys in (UDP_ARRIVALS, TCP_ARRIVALS))
    if udp >= MOSTLY_UDP * packets:
        return "UDP"
    return "TCP" if tcp >= _SOME_TCP * packets and tcp > udp else ""


def _udp_flow(seen: Observation) -> str:
    over_ipv6 = sum(seen.counts.events.get(key, {}).get(IPV6, 0) for key in UDP_ARRIVALS)
    return "udp6" if 2 * over_ipv6 > sum(map(seen.counted, UDP_ARRIVALS)) else "udp4"


def _without_ports(key: str, fields: str, protocol: str) -> Advice:
    if protocol:
        evidence = "The host receives mostly UDP, which the card hashes without its ports."
        remedy = "Hash UDP on its ports too. That helps unless all of it comes from one port."
    else:
        evidence = "The card hashes UDP without its ports. Whether this traffic is UDP is unknown."
        remedy = "If it is UDP from several ports, hash on those too. Otherwise only more flows help."
    return Advice(remedy, {key: f"{fields}fn"}, evidence)


def _never_hashes(seen: Observation, nic: Nic, hot: Queue, protocol: str) -> bool:
    """One flow leaves the other queues empty for seconds, but not since boot, nor beside many others."""
    if any(seen.received(queue) for queue in nic.queues if queue != hot):
        return False
    opened = seen.counted(ACCEPTED) + seen.counted(OPENED)
    return seen.since_boot or (protocol == "TCP" and seen.over(opened, MANY_CONNECTIONS))


def _unhashed(seen: Observation, nic: Nic, queue: Queue, table_known: bool) -> Advice:
    evidence = "The RSS table is even, yet no other" if table_known else "No other"
    evidence += (
        " queue gets a single packet. That points at a driver that does not hash, or at traffic that the "
        "card cannot hash, such as PPPoE."
    )
    key, spare = rps_key(nic.name, queue.index), spare_cpus(seen, nic)
    if seen.host.value(key) not in (NONE, None):
        return Advice("RPS is on already. Try a newer driver and firmware.", evidence=evidence)
    if not spare:
        return Advice("No core is free for RPS. Try a newer driver and firmware.", evidence=evidence)
    remedy = f"Let RPS share its packets out to {cpu_words(spare)}, by the kernel's own hash."
    return Advice(remedy, {key: format_list(spare)} if seen.can_set(key) else {}, evidence)


def _unknown_fields(seen: Observation, nic: Nic, flow: str) -> Advice:
    name, where = shlex.quote(nic.name), "not in the capture" if seen.since_boot else "unknown"
    evidence = f"The hash fields are {where}, and may be the cause: many cards hash UDP without its ports."
    remedy = (
        f"Check `ethtool -n {name} rx-flow-hash {flow}`. If the ports are missing, hash on sdfn, or use RPS "
        "where the card refuses that. If they are there, only more flows help."
    )
    return Advice(remedy, evidence=evidence)
