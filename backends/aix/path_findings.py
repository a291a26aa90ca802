"""Findings on the stages of AIX's path, and on the partition's entitlement."""

from collections.abc import Iterator

from nictune.core.counters.keys import RETRANSMIT
from nictune.core.display.text import listed, percent
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import Observation, Rule
from nictune.core.findings.stages import Advice, Drops, StageRule
from nictune.core.host.entitlement import AT_THE_CAP, entitlement_in
from nictune.core.host.keys import boot_key
from nictune.core.host.settings import Values
from nictune.core.path.stages import CountKind

from . import counters
from .entstat import BUFFER_SIZES
from .tunables.attributes import RINGS
from .tunables.pairs import name_of

_NEARLY_NONE = 0.1  # of a pool's least size
_SB_MAX = "no/sb_max"


def entitlement(seen: Observation) -> Iterator[Finding]:
    share = entitlement_in(seen.counts.levels)
    # A threshold this close to 1 cannot take the usual lenience.
    if not share or share.share < (AT_THE_CAP - 0.05 if seen.lenient else AT_THE_CAP):
        return
    capped = share.cap <= share.entitled
    yield Finding(
        "entitlement",
        "",
        Severity.CRITICAL if seen.path.lost and not seen.since_boot else Severity.WARNING,
        f"The partition uses all of its {'entitlement' if capped else 'virtual processors'}",
        f"It uses {share.words}. That is {percent(share.share)} of its cap.",
        "At its cap the hypervisor stops running the partition, although no CPU need look full. Packets "
        "wait meanwhile, and buffers run out. No binding helps.",
        f"On the HMC, {'raise its entitlement or uncap it' if capped else 'add virtual processors'}.",
    )


def _waiting(seen: Observation, keys: list[str]) -> Advice | None:
    """A larger value that waits for a reboot needs no more advice."""
    saved = {key: seen.number(boot_key(key)) or 0 for key in keys}
    larger = [f"{name_of(key)} {size}" for key, size in saved.items() if size > (seen.number(key) or size)]
    return Advice(f"The next reboot brings {listed(larger, 3)}.") if larger else None


def _raising(seen: Observation, key: str, times: int, besides: str, limit: int | None = None) -> Advice:
    if waiting := _waiting(seen, [key]):
        return waiting
    fix, now = seen.raised(key, times, limit), seen.host.value(key)
    remedy = f"Raise {name_of(key)} to {fix[key]}. {besides}" if fix else besides
    return Advice(remedy, fix, f"{name_of(key)} is {now}." if now else "")


def _strained(seen: Observation, nic: str) -> tuple[list[str], list[str]]:
    """The pair holds the sizes of buffer that have run out, and those that only had to grow."""
    spent, grown = [], []
    for size in BUFFER_SIZES:
        keys = (counters.state_key(f"{row}-{size}") for row in ("least", "most", "peak", "lowest"))
        figures = [level[nic] for key in keys if nic in (level := seen.counts.levels.get(key, {}))]
        if len(figures) == 4:
            least, most, peak, lowest = figures
            if peak >= most or lowest <= _NEARLY_NONE * least:
                spent.append(size)
            elif peak > least:
                grown.append(size)
    return spent, grown


def _buffers(seen: Observation, drops: Drops) -> Advice:
    spent, grown = _strained(seen, drops.nic)
    told = [f"The {listed(spent, 5)} buffers have all been in use."] if spent else []
    told += [f"The {listed(grown, 5)} buffers had to grow beyond their minimum."] if grown else []
    pairs = {size: [f"{drops.nic}/attr/{end}_buf_{size}" for end in ("min", "max")] for size in BUFFER_SIZES}
    if waiting := _waiting(seen, [key for pair in pairs.values() for key in pair]):
        return Advice(waiting.remedy, evidence=" ".join(told))
    fix: Values = {}
    for size in [*spent, *grown] or BUFFER_SIZES:
        least, most = pairs[size]
        is_all_there = seen.number(least) == seen.number(most)
        fix |= seen.raised(most, 2) if size in spent or is_all_there else {}
        if top := int(fix.get(most, seen.number(most) or 0)):
            fix |= seen.raised(least, 1, limit=top, least=top)
    remedy = (
        "Raise min_buf and max_buf of those sizes, so that the buffers are there before a burst. On an "
        "adapter in use, that waits for a reboot."
        if fix
        else "The buffers cannot be raised from here. More entitlement would empty them sooner."
    )
    return Advice(remedy, fix, " ".join(told))


def _transmit_queue(seen: Observation, drops: Drops) -> Advice:
    keys = [f"{drops.nic}/attr/t{name[1:]}" for name in RINGS]
    key = next(filter(seen.host.settings.__contains__, keys), keys[0])
    return _raising(seen, key, 2, "If the link is full, only a faster one helps.")


def _udp(seen: Observation, drops: Drops) -> Advice:
    besides = "The program must reopen its socket. If it reads too slowly on average, no buffer helps."
    advice = _raising(seen, "no/udp_recvspace", 4, besides)
    # IBM wants sb_max at twice the largest buffer.
    needed = 2 * int(min(advice.fix.values(), default="0"))
    return Advice(advice.remedy, seen.raised(_SB_MAX, 1, least=needed) | advice.fix, advice.evidence)


def _retransmits(seen: Observation, drops: Drops) -> Advice:
    if here := seen.path.worst(CountKind.LOSS):
        return Advice(f"Begin with the loss at the {here.name} stage, which may be the cause.")
    return Advice("No stage that was checked loses packets, so look at the VIOS, the network and the peers.")


RULES: tuple[Rule, ...] = (
    StageRule(
        "link-errors",
        (counters.DAMAGED,),
        "Frames {are} damaged on their way to {nic}",
        "A frame whose checksum is wrong is dropped by the adapter. No setting causes that.",
        "Check the cable, the module and the switch port.",
    ),
    StageRule(
        "buffers",
        (counters.BUFFERS,),
        "Packets for {nic} {are} lost for want of buffers",
        "The hypervisor copies each packet into a buffer that the adapter has registered, and drops it if "
        "there is none. The pools start small, and grow only after they have run short.",
        _buffers,
    ),
    StageRule(
        "hypervisor-receive",
        (counters.UNDELIVERED,),
        "The hypervisor's packets for {nic} {are} not delivered",
        "The adapter had no buffer ready, or the partition did not get a processor in time to register one.",
        _buffers,
    ),
    StageRule(
        "hypervisor-send",
        (counters.RECEIVER, counters.SEND_ERRORS),
        "Packets from {nic} {are} lost on the virtual switch",
        "A Receiver Failure means that the partition at the other end had no buffer. For a client that is "
        "often the VIOS, and for a VIOS it is one of its clients.",
        "Find the partition whose Hypervisor Receive Failures rise, and raise its min_buf and max_buf.",
    ),
    StageRule(
        "sea-queue",
        (counters.SEA_QUEUE,),
        "Packets {are} lost in the queues of SEA {nic}",
        "Each of the SEA's threads has a queue, which fills when the VIOS gets too little processor time.",
        lambda seen, drops: _raising(
            seen, f"{drops.nic}/attr/queue_size", 2, "Check the entitlement of the VIOS."
        ),
    ),
    StageRule(
        "sea-drops",
        (counters.SEA_DROPS,),
        "Packets {are} dropped by SEA {nic}",
        "The SEA drops what it cannot pass on, as when no trunk has the VLAN or the other side refuses it.",
        "Compare the VLANs and the MTU of its trunks with those of the switch port.",
    ),
    StageRule(
        "mbufs",
        counters.MBUFS,
        "Packets {are} lost for want of mbufs",
        "The kernel's memory for packets is capped by thewall, which follows the partition's memory, and by "
        "maxmbuf where that is not 0.",
        "`netstat -m` shows which sizes fail. Lift a cap with `chdev -l sys0 -a maxmbuf=0`, or add memory.",
    ),
    StageRule(
        "ip-queue",
        (counters.IP_QUEUE,),
        "Packets {are} lost at IP's input queue",
        "Packets wait there when their driver does not hand them to IP itself, as on loopback.",
        lambda seen, _: _raising(seen, "no/ipqmaxlen", 4, "A new length takes a reboot."),
    ),
    StageRule(
        "dog-threads",
        (counters.DOG_THREADS,),
        "Packets {are} dropped by dog threads",
        "Interfaces with thread on queue their packets for kernel threads, which do not keep up.",
        "Give them more CPU, raise no/ndogthreads if it is not 0, or switch the interface's thread off.",
    ),
    StageRule(
        "listen",
        (counters.LISTEN,),
        "New connections {are} lost at a full listen queue",
        "The program accepts them more slowly than they come. Each client waits, and tries again.",
        lambda seen, _: _raising(
            seen, "no/somaxconn", 4, "The program must listen anew, and ask for that large a backlog."
        ),
    ),
    StageRule(
        "udp-buffer",
        (counters.UDP,),
        "Datagrams {are} lost at a full UDP socket",
        "The program reads them more slowly than they come. A larger buffer rides out bursts.",
        _udp,
    ),
    StageRule(
        "retransmits",
        (RETRANSMIT,),
        "Many TCP segments {are} sent twice",
        "A segment or its ACK was lost or late between the two ends. Each time, the connection slows down.",
        _retransmits,
        least=10,
        least_share=0.02,
        grave_share=0.1,
    ),
    StageRule(
        "tx-queue",
        (counters.TX_QUEUE,),
        "Packets {are} lost at the transmit queue of {nic}",
        "They come faster than the adapter sends them.",
        _transmit_queue,
    ),
)
