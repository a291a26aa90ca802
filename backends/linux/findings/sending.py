"""Loss on the way out: TCP's retransmits, the neighbours, the qdisc and the transmit ring."""

from collections.abc import Iterator

from nictune.backends.linux.path.table import ACCEPTED, OPENED, SYNS
from nictune.core.counters.keys import HOST, IPV6, RETRANSMIT
from nictune.core.display.text import listed, si
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import Observation
from nictune.core.findings.stages import SINCE_BOOT, Advice, Drops, StageRule
from nictune.core.host.host import NicKind
from nictune.core.host.settings import Values
from nictune.core.path.stages import CountKind

from .sysctls import raising, stating

SYNS_RESENT, SYN_SHARE = 5, 0.05  # a second, and of the connections
_USUAL_MTU, _USUAL_QUEUE, _LONGEST_QUEUE = 1500, 1000, 32_000
_REUSE = "sysctl/net.ipv4.vs.conn_reuse_mode"
_FAMILIES = {HOST: "ipv4", IPV6: "ipv6"}
_SHAPERS = ("tbf", "htb", "hfsc", "cake", "netem", "cbs", "taprio")
_MANAGERS = ("fq_codel", "codel", "pie", "fq_pie", "red", "sfq")


def _retransmits(seen: Observation, drops: Drops) -> Advice:
    if here := seen.path.worst(CountKind.LOSS):
        return Advice(f"Begin with the loss at the {here.name} stage, which may be the cause.")
    jumbo = [nic.name for nic in seen.ports if (seen.number(f"{nic.name}/mtu") or 0) > _USUAL_MTU]
    evidence = "No stage that was checked loses packets, so look at the network and the peers."
    hint = f" Check that every hop takes the large MTU of {listed(jumbo, 3)}." if jumbo else ""
    return Advice(f"No setting here helps. `ss -ti` shows which connections suffer.{hint}", evidence=evidence)


retransmits = StageRule(
    "retransmits",
    (RETRANSMIT,),
    "Many TCP segments {are} sent twice",
    "A segment or its ACK was lost or late somewhere between the two ends. Each time, the connection "
    "waits and slows down.",
    _retransmits,
    least=10,
    least_share=0.02,
    grave_share=0.1,
)


def syn_retransmits(seen: Observation) -> Iterator[Finding]:
    """The kernel counts the SYN-ACKs that it repeats among them."""
    resent, opened, accepted = map(seen.counted, (SYNS, OPENED, ACCEPTED))
    enough = seen.over(resent, SYNS_RESENT * SINCE_BOOT if seen.since_boot else SYNS_RESENT)
    if not (enough and seen.over(resent, SYN_SHARE * (opened + accepted))):
        return
    remedy = "No setting here is known to help. Check the peers' listen queues, and any NAT on the way."
    if seen.host.value(_REUSE) == "1":
        remedy = (
            "IPVS with conn_reuse_mode=1 drops the first SYN from a port that is used again, before Linux "
            "5.9. Upgrade, or keep connections open. Mode 0 can send clients to servers that are gone."
        )
    yield Finding(
        "syn-retransmits",
        "",
        Severity.NOTE if seen.since_boot or accepted > opened else Severity.WARNING,
        f"Many SYNs {'were' if seen.since_boot else 'are'} sent twice, so connections open late",
        f"{'Since boot' if seen.since_boot else 'Each second'}: {si(resent)} SYNs sent again, beside "
        f"{si(opened)} connections opened and {si(accepted)} accepted.",
        "A lost SYN is repeated only after a second, which the program sees as a slow connection.",
        remedy,
        stage="retransmit",
    )


def _neighbour_table(seen: Observation, drops: Drops) -> Advice:
    logged = IPV6 if "ndisc" in drops.logged or "ipv6" in drops.logged.lower() else HOST
    full = seen.counts.events[drops.amounts[0].count.key] if drops.amounts else {logged: 1}
    limits = [f"sysctl/net.{ip}.neigh.default.gc_thresh" for s, ip in _FAMILIES.items() if full.get(s)]
    fix: dict[str, str] = {}
    for limit in limits:
        fix |= seen.raised(f"{limit}2", 4, 1 << 19, 2048) | seen.raised(f"{limit}3", 4, 1 << 20, 4096)
    return Advice(raising(fix) or "Raise gc_thresh2 and gc_thresh3.", fix, stating(seen, f"{limits[0]}3"))


neighbour_table = StageRule(
    "neighbour-table",
    ("neighbour/loss/full",),
    "Packets {are} lost at a full table of neighbours",
    "Each host on the same segment needs an entry, and all containers share the table.",
    _neighbour_table,
    by_log=True,
)
unresolved = StageRule(
    "unresolved",
    ("neighbour/loss/unresolved",),
    "Packets {are} lost for a next hop that does not answer",
    "Packets wait while ARP or neighbour discovery looks for the next hop. Without an answer they are lost.",
    "No setting helps. `ip neigh` shows the address as FAILED or INCOMPLETE.",
    least=10,
    least_share=1e-3,
    grave_share=0.01,
)


def _longer_queue(seen: Observation, nic: str) -> Advice:
    key = f"{nic}/txqueuelen"
    fix: Values = seen.raised(key, 4, _LONGEST_QUEUE, _USUAL_QUEUE)
    remedy = f"Raise txqueuelen to {fix[key]}." if fix else "Raise txqueuelen, or pace the senders."
    evidence = f"txqueuelen is {length}." if (length := seen.host.value(key)) else ""
    return Advice(f"{remedy} That rides out bursts, but not a load that is always too high.", fix, evidence)


def _qdisc(seen: Observation, drops: Drops) -> Advice:
    kind = drops.owner.text.partition(" ")[0] if drops.owner else ""
    if kind == "pfifo_fast":
        return _longer_queue(seen, drops.nic)
    if kind in _SHAPERS:
        return Advice(
            f"{kind} was set up on purpose. If the drops are not meant, change or remove it with tc."
        )
    if kind in _MANAGERS:
        return Advice(
            f"{kind} drops to keep its queue short while the link is full. Send less, or add bandwidth."
        )
    limit = "limit, or its flow_limit if one flow bursts," if kind == "fq" else "limit"
    return Advice(f"Raise the qdisc's {limit} with tc, or pace the senders.")


qdisc = StageRule(
    "qdisc",
    ("qdisc/loss/dropped",),
    "Packets {are} dropped by the qdisc of {nic}",
    "More is sent than the link or a shaper lets out. The interface's own counters do not show these drops.",
    _qdisc,
    least_share=1e-3,
    grave_share=0.01,
)


def _device(seen: Observation, drops: Drops) -> Advice:
    nic = seen.host.find_nic(drops.nic)  # a container's may be newer than the survey
    if nic and nic.driver == "tun":
        return _longer_queue(seen, drops.nic)
    if not nic or nic.kind is not NicKind.PORT:
        return Advice("No setting is known to help. Check that its other end is up, and has the same MTU.")
    return Advice("No setting is known to help. Look at the driver's own counters, and at the kernel's log.")


tx_drops = StageRule(
    "tx-drops",
    tuple(f"tx-ring/loss/{name}" for name in ("errors", "dropped", "virtual", "tunnel")),
    "Packets {are} dropped on transmit at {nic}",
    "A tap or tun device drops when the guest or the program behind it reads too slowly. Other devices drop "
    "when their link or their peer is down, or the driver refuses a packet.",
    _device,
    least=5,
    least_share=1e-3,
    grave_share=0.01,
)
tx_hangs = StageRule(
    "tx-hangs",
    ("tx-ring/pressure/hangs",),
    "Transmit rings of {nic} {are} reset after a hang",
    "The card stopped sending for seconds, and the kernel reset it. All traffic stops meanwhile.",
    "Look for NETDEV WATCHDOG in the kernel's log, and update the driver and the firmware.",
    least=0.01,
)
