"""Loss between the driver and the sockets: in the firewall, in conntrack, in IP and at the checksums."""

from collections.abc import Iterator

from msgspec.structs import replace

from nictune.backends.linux.path.table import CLASHES, TIMED_OUT, TRACKED
from nictune.core.counters.keys import HOST, IPV6
from nictune.core.display.text import listed, percent, si
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import Observation
from nictune.core.findings.stages import Advice, Drops, StageRule, about_interrupts

from .sysctls import raising

NEARLY_FULL = 0.9
_MOST_TRACKED = 1 << 23
_TRACKED_MAX, _BUCKETS = "net.netfilter.nf_conntrack_max", "net.netfilter.nf_conntrack_buckets"
_FRAGMENT_MEMORY = {HOST: "net.ipv4.ipfrag_high_thresh", IPV6: "net.ipv6.ip6frag_high_thresh"}
_TRACKING = "Each connection needs an entry. When the table is full, the packets of new ones are dropped."

_inbound = StageRule(
    "firewall",
    ("firewall/policy/inbound",),
    "Packets {are} dropped inside IP, most likely by the firewall",
    "netfilter keeps no total, so these are the packets that came in and that no other counter accounts for. "
    "Multicast that nobody has joined can look the same.",
    "This may be meant. The kernel's reasons can confirm it, and `nft list ruleset` shows the rules.",
    least=10,
    least_share=0.02,
)


def firewall(seen: Observation) -> Iterator[Finding]:
    """Where conntrack's drops are not counted, they would pass for the firewall's."""
    if not (seen.path.at("conntrack").gap and seen.over(seen.fill(TRACKED), NEARLY_FULL)):
        yield from _inbound(seen)


filters = StageRule(
    "tc-filters",
    ("firewall/policy/filters",),
    "Packets {are} dropped by the tc filters of {nic}",
    "A policer, or a BPF program such as a container network's, decides on them.",
    "This may be meant. `tc -s filter show` lists the filters, for ingress and for egress.",
    least=10,
    least_share=0.01,
)
queue_full = StageRule(
    "nfqueue",
    ("firewall/loss/queue",),
    "Packets {are} lost at a full NFQUEUE",
    "A rule hands packets to a program for its verdict, and that program does not keep up.",
    "No setting here helps. Give the program more queues, or send it fewer packets.",
)


def _larger_table(seen: Observation) -> Advice:
    fill, tracked = seen.fill(TRACKED), seen.counts.levels.get(TRACKED, {}).get(HOST)
    evidence = "" if fill is None else f"The table holds {si(tracked)} entries, {percent(fill)} of its limit."
    fix = seen.raised(f"sysctl/{_TRACKED_MAX}", 4, _MOST_TRACKED, least=65_536)
    if fix and (seen.number(f"sysctl/{_BUCKETS}") or _MOST_TRACKED) * 4 < int(*fix.values()):
        fix |= seen.raised(f"sysctl/{_BUCKETS}", 4, _MOST_TRACKED)  # or its chains would grow long
    otherwise = f"Raise {_TRACKED_MAX}, or shorten the timeouts, or leave some traffic untracked."
    return Advice(raising(fix) or otherwise, fix, evidence)


def _tracking_drops(seen: Observation, drops: Drops) -> Advice:
    fill = seen.fill(TRACKED)
    remedy = "A larger table does not help. NAT needs more ports or addresses, or fully random ports."
    if drops.logged or seen.over(fill, NEARLY_FULL):
        return _larger_table(seen)
    if seen.counted(CLASHES) > drops.count / 2:
        return Advice(remedy, evidence="Most were new entries that clashed with others.")
    if seen.since_boot or fill is None:
        return _larger_table(seen)
    return Advice(remedy, evidence=f"The table is only {percent(fill)} full, so entries probably clash.")


_tracking = StageRule(
    "conntrack",
    ("conntrack/loss/dropped",),
    "Packets {are} dropped by conntrack",
    _TRACKING,
    _tracking_drops,
    by_log=True,
)


def conntrack(seen: Observation) -> Iterator[Finding]:
    """A table that is nearly full is worth a warning, however little it is known to have dropped."""
    found = next(_tracking(seen), None)
    if not seen.over(seen.fill(TRACKED), NEARLY_FULL):
        yield from filter(None, [found])
    elif found:
        yield replace(found, severity=Severity.WARNING) if found.severity is Severity.NOTE else found
    else:
        advice, why = _larger_table(seen), f"{_TRACKING} {about_interrupts(seen, 'conntrack')}"
        yield Finding(
            "conntrack",
            "",
            Severity.WARNING,
            "The conntrack table is nearly full",
            advice.evidence,
            why,
            advice.remedy,
            advice.fix,
            "conntrack",
        )


ip_drops = StageRule(
    "ip-drops",
    ("ip/loss/header", "ip/loss/route", "ip/loss/discarded"),
    "Packets {are} thrown away by IP",
    "IP drops what is malformed, has no hops left or has no route. A few are normal on a router, but many "
    "point to a loop or a missing route.",
    "No setting helps. Check the routes with `ip route get`, and look at the packets with tcpdump.",
    least=10,
    least_share=1e-3,
    grave_share=0.01,
)
reverse_path = StageRule(
    "reverse-path",
    ("ip/policy/reverse-path",),
    "Packets {are} dropped by the reverse path filter",
    "They came in on an interface by which the reply would not leave. Either their source is forged, or the "
    "routes are asymmetric.",
    "If they are genuine, route their source by the interface on which they arrive.",
    least_share=1e-3,
)


def _fragments(seen: Observation, drops: Drops) -> Advice:
    timed_out = seen.counted(TIMED_OUT)
    if timed_out >= drops.count / 2:
        remedy = (
            "More memory does not help. Send datagrams that fit the MTU, or find where fragments are lost."
        )
        return Advice(remedy, evidence=f"{seen.amount(timed_out)} timed out, as a fragment never came.")
    failed = seen.counts.events[drops.amounts[0].count.key]
    keys = (f"sysctl/{name}" for subject, name in _FRAGMENT_MEMORY.items() if failed.get(subject))
    fix = {key: value for each in keys for key, value in seen.raised(each, 4, 1 << 28, 1 << 22).items()}
    remedy = f"{raising(fix)} Better still, send datagrams that fit the MTU.".strip()
    return Advice(remedy, fix, "Few timed out, so the memory for fragments is probably full.")


reassembly = StageRule(
    "reassembly",
    ("reassembly/loss/failed",),
    "Fragmented datagrams {are} lost in reassembly",
    "One fragment that is missing, or finds no room, costs the whole datagram.",
    _fragments,
    least_share=1e-3,
    grave_share=0.01,
)


def _checksums(seen: Observation, drops: Drops) -> Advice:
    """Some cards and hypervisors get the inner checksum of a tunnel's packets wrong."""
    keys = (f"{nic.name}/offload/tx-checksum-ip-generic" for nic in seen.host.nics if nic.is_tunnel)
    fix = {key: "off" for key in keys if seen.host.value(key) == "on" and seen.can_set(key)}
    if not fix or drops.amounts[0].count.name != "udp":
        return Advice("No setting here helps. Find the sender with tcpdump, and check its checksum offload.")
    tunnels = listed([key.partition("/")[0] for key in fix], 3)
    remedy = f"Switch checksum offload off on {tunnels}, and on its peers: it is the sender that errs."
    return Advice(remedy, fix, f"Checksum offload is on for the tunnel {tunnels}, which is a common cause.")


checksum = StageRule(
    "bad-checksums",
    ("checksum/loss/udp", "checksum/loss/tcp"),
    "Packets {are} dropped for a bad checksum",
    "A bad cable would show as damaged frames instead. So the cause is a sender's checksum offload, or a "
    "device that rewrites packets.",
    _checksums,
)
