"""Every rule that judges an AIX partition, causes before their symptoms."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from nictune.core.display.text import counted, listed
from nictune.core.findings import placement, traffic
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import LOADED, Observation, Rule
from nictune.core.findings.stages import Advice
from nictune.core.findings.words import carrying, doing
from nictune.core.host.cpulist import ANY
from nictune.core.host.host import Nic, NicKind, Queue
from nictune.core.host.keys import boot_key
from nictune.core.host.settings import Choices, Values
from nictune.core.placement.assign import cores_for
from nictune.core.placement.faults import queues_of

from . import link_findings, path_findings
from .counters import RING_FULL
from .entstat import VIRTUAL
from .tunables.attributes import QUEUE_COUNTS, RINGS, attribute_key
from .tunables.pairs import name_of

_KRLOCK, _FAST_LOCKS, _NODELAYACK = "schedo/krlock_enable", "schedo/fast_locks", "no/tcp_nodelayack"
_KRLOCK_WORKS, _KRLOCK_DEFAULT = (7200, 3, 3), (7200, 4, 0)
_HASH_REMEDY = "Set hash_mode to src_dst_port."
_MANY_QUEUES = 4
_PACKETS_A_QUEUE = 100_000  # a second, both ways added: a quarter of what the study's tuned queues moved
_FEWEST_CORES = 6  # that one POWER chip offers


def _saved(seen: Observation, key: str) -> str | None:
    """The next-boot value counts, since a change that waits needs no more advice."""
    return seen.host.value(boot_key(key)) or seen.host.value(key)


def _can_take(seen: Observation, key: str, value: str) -> bool:
    setting = seen.host.settings.get(key)
    return setting is not None and isinstance(setting.legal, Choices) and value in setting.legal.values


def unbound(seen: Observation) -> Iterator[Finding]:
    busy = queues_of(seen.busy_groups)
    if queues := [queue for queue in busy if seen.host.value(queue.cpus_key) == ANY and not queue.managed]:
        why = (
            "An unbound level interrupts any CPU, so each batch starts on a cold cache, often beside another "
            "queue. Bound to the first thread of a core of its own, a queue does the same work for less."
        )
        if (seen.host.value("partition/type") or "").startswith("Shared"):
            why += (
                " That was measured on dedicated cores. This partition's are shared, and the hypervisor "
                "moves them, so put the binding on trial first."
            )
        title = f"{doing(queues, 'are', 'is')} not bound to a CPU"
        evidence = carrying(seen, queues)
        yield placement.misplaced(seen, "unbound", queues, title, evidence, why, seen.usual_severity)


def too_few(seen: Observation) -> Iterator[Finding]:
    for nic in seen.busy_ports:
        fix: Values = {}
        counts = []
        for key in (attribute_key(nic, name) for name in chain(*QUEUE_COUNTS)):
            now, most = _saved(seen, key) or "", seen.most(key)
            more = most and min(most, cores_for(seen.host.topology, nic))
            if more and now.isdecimal() and more > int(now):
                fix[key] = str(more)
                counts.append(f"{name_of(key)} is {now} of {most}")
        if fix:
            yield Finding(
                "few-queues",
                nic.name,
                seen.usual_severity,
                f"{nic.name} uses fewer queues than it could",
                f"{listed(counts)}. {carrying(seen, nic.queues)}",
                "A queue is served by one CPU at a time, so with small packets the number of queues caps the "
                "rate long before the bandwidth does.",
                f"Raise {listed([f'{name_of(key)} to {value}' for key, value in fix.items()])}. On an "
                "adapter in use, that waits for a reboot.",
                fix,
            )


def _is_near_packet_limit(seen: Observation, nic: Nic) -> bool:
    """Unbound levels fill no CPU, so the packets for each queue count too."""
    rates = seen.counts.nics.get(nic.name)
    if seen.since_boot or not rates:
        return False
    each = (rates.rx.packets + rates.tx.packets) / max(1, sum(queue.receives for queue in nic.queues))
    return seen.over(each, _PACKETS_A_QUEUE) or seen.over(seen.load(seen.cpus_of(nic.queues)), LOADED)


def empty_acks(seen: Observation) -> Iterator[Finding]:
    """IBM advises 1 for some programs, so it is a fault only where packets are scarce."""
    near = [nic for nic in seen.busy_ports if _is_near_packet_limit(seen, nic)]
    if near and seen.host.value(_NODELAYACK) == "1":
        sent = sum(seen.counts.nics[nic.name].tx.packets for nic in near)
        yield Finding(
            "nodelayack",
            "",
            seen.usual_severity,
            "Every TCP packet is answered with an empty ACK",
            f"tcp_nodelayack is 1. {listed([nic.name for nic in near])} sent {seen.amount(sent, 'packets')}.",
            "Left at 0, the acknowledgement rides on the answer. At 1 it is a packet of its own, which uses "
            "up the packet rate without carrying anything.",
            "Restore the default, 0. Try it first: 0 can bring stalls of 200 ms to programs that send a "
            "request in several pieces.",
            {_NODELAYACK: "0"} if seen.can_set(_NODELAYACK) else {},
        )


def lock_spinning(seen: Observation) -> Iterator[Finding]:
    level = re.match(r"(\d{4})-(\d\d)-(\d\d)", seen.host.release)
    queues = len(seen.busy_groups)
    rival = seen.host.value(_FAST_LOCKS) not in (None, "0")
    if not level or seen.host.value(_KRLOCK) != "0" or rival or queues < _MANY_QUEUES:
        return
    release = tuple(map(int, level.groups()))
    evidence = f"krlock_enable is 0 on {seen.host.release}, with {queues} queues at work."
    evidence += seen.load_words(seen.cpus_of(seen.host.queues))
    why = "With many queues the CPUs contend for the kernel's locks, and spend their time spinning."
    if release < _KRLOCK_WORKS:
        title = "This AIX level lacks the cure for lock spinning"
        remedy = "krlock_enable has no effect before 7.2 TL3 SP3. Update AIX first."
        yield Finding("krlock", "", Severity.INFO, title, evidence, why, remedy)
    else:
        title = "Kernel locks spin more than they need to"
        default = ", its default at this level" if release >= _KRLOCK_DEFAULT else ""
        remedy = f"Set krlock_enable to 1{default}."
        fix = {_KRLOCK: "1"} if seen.can_set(_KRLOCK) else {}
        yield Finding("krlock", "", seen.usual_severity, title, evidence, why, remedy, fix)


def _channels(seen: Observation) -> Iterator[tuple[Nic, list[str]]]:
    """Only EtherChannels that share traffic among members count. Each comes with its backup adapter."""
    for nic in seen.host.nics:
        backup = seen.host.value(attribute_key(nic, "backup_adapter"))
        if nic.kind is NicKind.BOND and backup and len(set(nic.members) - {backup}) > 1:
            yield nic, [backup]


def _hash_fix(seen: Observation, channel: Nic) -> Values:
    mode, hashing = _saved(seen, attribute_key(channel, "mode")), attribute_key(channel, "hash_mode")
    needed = mode in ("standard", "8023ad") and _saved(seen, hashing) not in (None, "src_dst_port")
    return {hashing: "src_dst_port"} if needed and _can_take(seen, hashing, "src_dst_port") else {}


def channel_hash(seen: Observation) -> Iterator[Finding]:
    for channel, _ in _channels(seen):
        if fix := _hash_fix(seen, channel):
            yield Finding(
                "channel-hash",
                channel.name,
                seen.usual_severity,
                f"EtherChannel {channel.name} does not hash on both ports",
                f"hash_mode is {_saved(seen, min(fix))}, over {listed(channel.members)}.",
                "The default hashes on the destination address, and one port alone is often the same for "
                "every connection. Much of the traffic then leaves by one member.",
                _HASH_REMEDY,
                fix,
            )


def channel_mode(seen: Observation) -> Iterator[Finding]:
    for channel, _ in _channels(seen):
        key = attribute_key(channel, "mode")
        if (mode := _saved(seen, key)) not in (None, "8023ad"):
            wanted = {key: "8023ad", attribute_key(channel, "hash_mode"): "src_dst_port"}
            yield Finding(
                "channel-mode",
                channel.name,
                Severity.NOTE,
                f"EtherChannel {channel.name} does not use 802.3ad",
                f"mode is {mode}, over {listed(channel.members)}.",
                "802.3ad agrees the group with the switch, and takes out a member that is miswired. Round "
                "robin also delivers packets out of order.",
                "Set mode 8023ad with hash_mode src_dst_port. Enable LACP on the switch with it, or the "
                "channel stays down.",
                {key: value for key, value in wanted.items() if _can_take(seen, key, value)},
            )


def idle_member(seen: Observation) -> Iterator[Finding]:
    for channel, standby in _channels(seen):
        fix = _hash_fix(seen, channel)
        remedy = _HASH_REMEDY if fix else "Use more connections, and check the switch's group."
        yield from traffic.idle_member(seen, channel, standby, remedy, fix)


def hot_queue(seen: Observation) -> Iterator[Finding]:
    def advise(seen: Observation, nic: Nic, queue: Queue) -> Advice:
        keys = [f"{name}/attr/thread" for name in nic.interfaces]
        off = [key for key in keys if seen.host.value(key) == "off"]
        threads = f" Or put {off[0]}=on on trial: dog threads take work off the level's CPU." if off else ""
        return Advice(traffic.more_flows(seen, nic, queue).remedy + threads)

    return traffic.hot_queues(seen, advise)


def ring_drops(seen: Observation) -> Iterator[Finding]:
    for nic in (nic for nic in seen.host.nics if nic.kind is NicKind.PORT and nic.driver != VIRTUAL):
        keys = [attribute_key(nic, name) for name in RINGS]
        key = next(filter(seen.host.settings.__contains__, keys), keys[0])
        yield from traffic.ring_drops(seen, nic, traffic.highest(seen, nic, RING_FULL), key)


def checksums_off(seen: Observation) -> Iterator[Finding]:
    for nic in seen.ports:
        key = attribute_key(nic, "chksum_offload")
        if _saved(seen, key) == "no" and _can_take(seen, key, "yes"):
            yield from traffic.checksums_off(seen, nic, {key: "yes"})


def scattered(seen: Observation) -> Iterator[Finding]:
    """The domains needed are counted as if each were as full as the fullest, or as a small chip."""
    domains = seen.number("partition/domains")
    cores = Counter(node for node, _ in {(cpu.node, cpu.core) for cpu in seen.host.topology.cpus})
    needed = math.ceil(cores.total() / max([_FEWEST_CORES, *cores.values()]))
    if domains and None not in cores and domains > needed:
        bare = domains - len(cores)
        yield Finding(
            "scattered",
            "",
            Severity.NOTE,
            f"The partition is scattered over {domains} affinity domains",
            f"Its {counted(cores.total(), 'core')} would fit in {needed}. By domain: "
            f"{', '.join(str(cores[node]) for node in sorted(cores, key=lambda node: node or 0))}"
            + (f", and {bare} with only memory." if bare > 0 else "."),
            "The packet rate depends on memory latency, and memory in another domain is slower to reach.",
            "Have the Dynamic Platform Optimizer repack it: optmem on the HMC.",
        )


def background(seen: Observation) -> Iterator[Finding]:
    """These have no fix: nictune does not advise turning a security mitigation off."""
    modes = {"0": "off", "1": "partly on", "2": "fully on"}
    if (mode := seen.host.value("partition/speculation")) in modes:
        yield Finding(
            "speculation",
            "",
            Severity.INFO,
            f"Speculation mitigations are {modes[mode or '']}",
            f"lparstat -x reports mode {mode}.",
            "In full they cost 5-7%, and more at high packet rates. Compare only hosts in the same mode.",
            "IBM advises mode 2, which protects against both Spectre and Meltdown.",
        )
    for nic in seen.ports:
        if nic.queues and nic.driver != VIRTUAL and (slot := seen.host.value(f"{nic.name}/slot")):
            yield Finding(
                "slot",
                nic.name,
                Severity.INFO,
                f"{nic.name} sits in {slot}",
                f"The card is {seen.host.value(f'{nic.name}/card') or 'of an unknown model'}.",
                "Slots differ in their path to the processors, so the same card can be faster in another.",
                "The machine's adapter placement guide ranks its slots.",
            )


RULES: tuple[Rule, ...] = (
    path_findings.entitlement,
    placement.piled,
    unbound,
    placement.offline,
    placement.on_cpu_0,
    placement.siblings,
    placement.application_apart,
    placement.application_beside,
    hot_queue,
    too_few,
    empty_acks,
    lock_spinning,
    checksums_off,
    traffic.dead_member,
    *link_findings.RULES,
    channel_hash,
    idle_member,
    channel_mode,
    ring_drops,
    *path_findings.RULES,
    scattered,
    background,
)
