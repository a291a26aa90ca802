"""Every rule that judges an AIX partition, causes before their symptoms."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from ...core.cpulist import ANY
from ...core.findings import placement, traffic
from ...core.findings.finding import Finding, Severity
from ...core.findings.layout import cores_for, queues_of
from ...core.findings.scene import Rule, Scene
from ...core.findings.words import carrying, doing
from ...core.host import Nic, NicKind
from ...core.settings import Choices, Values, boot_key
from ...core.text import counted, listed
from .tunables.pairs import name_of

_RING_FULL = re.compile(
    r"^rx (No Resource Errors|DMA Overrun)|Receive Q Dropped|receive packet drops|^rx_discards"
)
_QUEUE_COUNTS = ("queues_rx", "queues_tx", "rx_que_num", "tx_que_num")
_RINGS = ("rx_max_pkts", "rx_que_elem", "rx_que_size", "rx_que_sz", "rxdesc_que_sz")
_KRLOCK, _FAST_LOCKS, _NODELAYACK = "schedo/krlock_enable", "schedo/fast_locks", "no/tcp_nodelayack"
_KRLOCK_WORKS, _KRLOCK_DEFAULT = (7200, 3, 3), (7200, 4, 0)
_MANY_QUEUES = 4
_FEWEST_CORES = 6  # that one POWER chip offers


def _attribute(nic: Nic, name: str) -> str:
    return f"{nic.name}/attr/{name}"


def _saved(scene: Scene, key: str) -> str | None:
    """The next-boot value counts, since a change that waits needs no more advice."""
    return scene.host.value(boot_key(key)) or scene.host.value(key)


def _can_take(scene: Scene, key: str, value: str) -> bool:
    setting = scene.host.settings.get(key)
    return setting is not None and isinstance(setting.legal, Choices) and value in setting.legal.values


def unbound(scene: Scene) -> Iterator[Finding]:
    busy = queues_of(scene.busy_seats)
    if queues := [queue for queue in busy if scene.host.value(queue.cpus_key) == ANY]:
        why = (
            "An unbound level interrupts any CPU, so each batch starts on a cold cache, often beside another "
            "queue. Bound to the first thread of a core of its own, a queue does the same work for less."
        )
        title = f"{doing(queues, 'are', 'is')} not bound to a CPU"
        evidence = carrying(scene, queues)
        yield placement.misplaced(scene, "unbound", queues, title, evidence, why, scene.usual_severity)


def too_few(scene: Scene) -> Iterator[Finding]:
    for nic in scene.ports:
        fix: Values = {}
        counts = []
        for key in (_attribute(nic, name) for name in _QUEUE_COUNTS):
            now, most = _saved(scene, key) or "", scene.most(key)
            if (
                most
                and now.isdecimal()
                and (more := min(most, cores_for(scene.host.topology, nic))) > int(now)
            ):
                fix[key] = str(more)
                counts.append(f"{name_of(key)} is {now} of {most}")
        if fix:
            yield Finding(
                "few-queues",
                nic.name,
                scene.usual_severity,
                f"{nic.name} uses fewer queues than it could",
                f"{listed(counts)}. {carrying(scene, nic.queues)}",
                "A queue is served by one CPU at a time, so with small packets the number of queues caps the "
                "rate long before the bandwidth does.",
                f"Raise {listed([f'{name_of(key)} to {value}' for key, value in fix.items()])}. On an "
                "adapter in use, that waits for a reboot.",
                fix,
            )


def empty_acks(scene: Scene) -> Iterator[Finding]:
    if scene.host.value(_NODELAYACK) == "1":
        sent = sum(rates.tx.packets for nic in scene.ports if (rates := scene.counts.nics.get(nic.name)))
        sending = "" if scene.idle else f" The ports send {scene.amount(sent, 'packets')}."
        yield Finding(
            "nodelayack",
            "",
            scene.usual_severity,
            "Every TCP packet is answered with an empty ACK",
            f"tcp_nodelayack is 1.{sending}",
            "Left at 0, the acknowledgement rides on the answer. At 1 it is a packet of its own, which uses "
            "up the packet rate without carrying anything.",
            "Restore the default, 0.",
            {_NODELAYACK: "0"} if scene.can_set(_NODELAYACK) else {},
        )


def lock_spinning(scene: Scene) -> Iterator[Finding]:
    level = re.match(r"(\d{4})-(\d\d)-(\d\d)", scene.host.release)
    queues = len(scene.busy_seats)
    rival = scene.host.value(_FAST_LOCKS) not in (None, "0")
    if not level or scene.host.value(_KRLOCK) != "0" or rival or queues < _MANY_QUEUES:
        return
    release = tuple(map(int, level.groups()))
    evidence = f"krlock_enable is 0 on {scene.host.release}, with {queues} queues at work."
    evidence += scene.load_words(scene.cpus_of(scene.host.queues))
    why = "With many queues the CPUs contend for the kernel's locks, and spend their time spinning."
    if release < _KRLOCK_WORKS:
        remedy = "krlock_enable has no effect before 7.2 TL3 SP3. Update AIX first."
        yield Finding(
            "krlock",
            "",
            Severity.INFO,
            "This AIX level lacks the cure for lock spinning",
            evidence,
            why,
            remedy,
        )
        return
    default = ", its default at this level" if release >= _KRLOCK_DEFAULT else ""
    yield Finding(
        "krlock",
        "",
        scene.usual_severity,
        "Kernel locks spin more than they need to",
        evidence,
        why,
        f"Set krlock_enable to 1{default}.",
        {_KRLOCK: "1"} if scene.can_set(_KRLOCK) else {},
    )


def _channels(scene: Scene) -> Iterator[tuple[Nic, list[str]]]:
    """Only EtherChannels that share traffic among members count. Each comes with its backup adapter."""
    for nic in scene.host.nics:
        backup = scene.host.value(_attribute(nic, "backup_adapter"))
        if nic.kind is NicKind.BOND and backup and len(set(nic.members) - {backup}) > 1:
            yield nic, [backup]


def _hash_fix(scene: Scene, channel: Nic) -> Values:
    mode, hashing = _saved(scene, _attribute(channel, "mode")), _attribute(channel, "hash_mode")
    needed = mode in ("standard", "8023ad") and _saved(scene, hashing) not in (None, "src_dst_port")
    return {hashing: "src_dst_port"} if needed and _can_take(scene, hashing, "src_dst_port") else {}


def channel_hash(scene: Scene) -> Iterator[Finding]:
    for channel, _ in _channels(scene):
        if fix := _hash_fix(scene, channel):
            yield Finding(
                "channel-hash",
                channel.name,
                scene.usual_severity,
                f"EtherChannel {channel.name} does not hash on both ports",
                f"hash_mode is {_saved(scene, min(fix))}, over {listed(channel.members)}.",
                "The default hashes on the destination address, and one port alone is often the same for "
                "every connection. Much of the traffic then leaves by one member.",
                "Set hash_mode to src_dst_port.",
                fix,
            )


def channel_mode(scene: Scene) -> Iterator[Finding]:
    for channel, _ in _channels(scene):
        key = _attribute(channel, "mode")
        if (mode := _saved(scene, key)) not in (None, "8023ad"):
            wanted = {key: "8023ad", _attribute(channel, "hash_mode"): "src_dst_port"}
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
                {key: value for key, value in wanted.items() if _can_take(scene, key, value)},
            )


def idle_member(scene: Scene) -> Iterator[Finding]:
    for channel, standby in _channels(scene):
        fix = _hash_fix(scene, channel)
        remedy = (
            "Set hash_mode to src_dst_port." if fix else "Use more connections, and check the switch's group."
        )
        yield from traffic.idle_member(scene, channel, standby, remedy, fix)


def hot_queue(scene: Scene) -> Iterator[Finding]:
    remedy = "Use more connections or source ports, so that there are more flows to share out."
    for nic in scene.ports:
        yield from traffic.hot_queue(scene, nic, remedy, {})


def ring_drops(scene: Scene) -> Iterator[Finding]:
    for nic in (nic for nic in scene.host.nics if nic.kind is NicKind.PORT):
        keys = [_attribute(nic, name) for name in _RINGS]
        key = next(filter(scene.host.settings.__contains__, keys), keys[0])
        yield from traffic.ring_drops(scene, nic, traffic.highest(scene, nic, _RING_FULL), key)


def checksums_off(scene: Scene) -> Iterator[Finding]:
    for nic in scene.ports:
        key = _attribute(nic, "chksum_offload")
        if _saved(scene, key) == "no" and _can_take(scene, key, "yes"):
            yield from traffic.checksums_off(scene, nic, {key: "yes"})


def scattered(scene: Scene) -> Iterator[Finding]:
    """The domains needed are counted as if each were as full as the fullest, or as a small chip."""
    domains = scene.number("partition/domains")
    cores = Counter(node for node, _ in {(cpu.node, cpu.core) for cpu in scene.host.topology.cpus})
    needed = math.ceil(cores.total() / max(_FEWEST_CORES, *cores.values()))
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


def background(scene: Scene) -> Iterator[Finding]:
    """These have no fix: nictune does not advise turning a security mitigation off."""
    modes = {"0": "off", "1": "partly on", "2": "fully on"}
    if (mode := scene.host.value("partition/speculation")) in modes:
        yield Finding(
            "speculation",
            "",
            Severity.INFO,
            f"Speculation mitigations are {modes[mode or '']}",
            f"lparstat -x reports mode {mode}.",
            "In full they cost 5-7%, and more at high packet rates. Compare only hosts in the same mode.",
            "IBM advises mode 2, which protects against both Spectre and Meltdown.",
        )
    for nic in scene.ports:
        if nic.queues and (slot := scene.host.value(f"{nic.name}/slot")):
            yield Finding(
                "slot",
                nic.name,
                Severity.INFO,
                f"{nic.name} sits in {slot}",
                f"The card is {scene.host.value(f'{nic.name}/card') or 'of an unknown model'}.",
                "Slots differ in their path to the processors, so the same card can be faster in another.",
                "The machine's adapter placement guide ranks its slots.",
            )


RULES: tuple[Rule, ...] = (
    placement.piled,
    unbound,
    placement.offline,
    placement.on_cpu_0,
    placement.siblings,
    placement.application_apart,
    hot_queue,
    too_few,
    empty_acks,
    lock_spinning,
    checksums_off,
    traffic.dead_member,
    channel_hash,
    idle_member,
    channel_mode,
    ring_drops,
    scattered,
    background,
)
