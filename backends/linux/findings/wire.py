"""Loss before a packet reaches IP: on the link, in the card, at a cloud's limits and in the driver."""

import re
from collections.abc import Iterator

from nictune.core.counters.keys import FLAPS
from nictune.core.display.text import counted, listed
from nictune.core.findings import traffic
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import Observation
from nictune.core.findings.stages import GRAVE_RATE, Advice, Drops, StageRule
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.path.tally import FLAP_SECONDS

FLAPS_SINCE_BOOT = 20
_DAMAGE = re.compile(r"crc|fcs|align|symbol|frame_err", re.IGNORECASE)
_LENGTH = re.compile(r"length_err|oversize|too_long|jabber", re.IGNORECASE)
_SHORT = re.compile(r"short_length|undersize|too_short|runt", re.IGNORECASE)
_CHECK_LINK = "Check the cable, the module and the switch port."
_ALLOWANCES = ("pps", "bw_in", "bw_out", "conntrack", "linklocal")


def _is_used(host: Host, nic: Nic) -> bool:
    """Spare ports are often up without a cable. One that is used has an address, or is below one."""
    if any(not address.startswith(("fe80:", "169.254.")) for address in nic.addresses):
        return True
    uppers = (upper for upper in host.nics if nic.name in upper.members)
    return any(upper.kind is not NicKind.BOND and _is_used(host, upper) for upper in uppers)


def _flaps(seen: Observation, nic: Nic) -> tuple[int, str]:
    """The changes of a link come with the time in which they were counted."""
    if seen.flaps is not None:
        return round(seen.flaps.get(nic.name, 0)), f"in the last {FLAP_SECONDS // 60} minutes"
    changes = round(seen.counts.events.get(FLAPS, {}).get(nic.name, 0) * seen.counts.seconds)
    if seen.since_boot:
        return changes if changes >= FLAPS_SINCE_BOOT else 0, "since boot"
    return changes, f"in {seen.counts.seconds:.0f} s"


def _link_severity(seen: Observation, nic: Nic, changes: int, used: bool) -> Severity:
    if seen.since_boot:
        return Severity.WARNING if used and not nic.up else Severity.NOTE
    return Severity.CRITICAL if changes and used and (changes > 2 or not nic.up) else Severity.WARNING


def link_lost(seen: Observation) -> Iterator[Finding]:
    for nic in (nic for nic in seen.host.nics if nic.kind in (NicKind.PORT, NicKind.BOND)):
        (changes, when), used = _flaps(seen, nic), _is_used(seen.host, nic)
        if not changes and (nic.up or not used):
            continue
        state = "flaps" if changes > 2 else "was down" if nic.up else "is down"
        history = f"It changed {counted(changes, 'time')} {when}" if changes else "It has an address"
        yield Finding(
            "link",
            nic.name,
            _link_severity(seen, nic, changes, used),
            f"The link of {nic.name} {state}",
            f"{history}, and is {'up' if nic.up else 'down'} now.",
            "Nothing passes while a link is down, and no counter on this host sees what is lost. Programs "
            "can go on failing for a while after it is back.",
            f"{_CHECK_LINK} The kernel's log shows whether the driver or a person took it down.",
            stage="link",
        )


def _link_errors(seen: Observation, drops: Drops) -> Advice:
    nic = seen.host.nic(drops.nic)
    damaged, length, short = (
        sum(traffic.highest(seen, nic, kind).values()) for kind in (_DAMAGE, _LENGTH, _SHORT)
    )
    long = length - short  # drivers count both in their length errors
    if short > max(damaged, long):
        return Advice(
            "No setting helps. Look for a sender that does not pad its frames.",
            evidence="The driver counts most as too short.",
            mild=not damaged and drops.count < GRAVE_RATE,
        )
    if long <= damaged:
        return Advice(f"No setting helps. {_CHECK_LINK}")
    mtu = seen.host.value(f"{nic.name}/mtu") or "unknown"
    evidence = f"The driver counts most as too long, and the MTU is {mtu}."
    return Advice("Give this host, its peers and the switch the same MTU.", evidence=evidence)


link_errors = StageRule(
    "link-errors",
    ("link/loss/errors",),
    "Frames {are} damaged on the link of {nic}",
    "The card throws away a frame that is damaged or of a wrong length, before any CPU sees it.",
    _link_errors,
)
paused = StageRule(
    "paused",
    ("link/pressure/paused",),
    "Pause frames {are} sent to {nic} by the switch",
    "The switch, or a host behind it, cannot keep up. Each pause holds back every flow that leaves here.",
    "No setting here helps. Look for the congested port on the switch.",
    least=100,
)
port_drops = StageRule(
    "port-drops",
    ("port/loss/buffer",),
    "Packets {are} lost in the card of {nic}, before its rings",
    "The card could not move packets into memory as fast as they came. The PCIe link, the IOMMU or remote "
    "memory is the usual limit.",
    "A larger ring does not help. Check the card's slot, and keep its queues on its own node.",
)
bus_stalls = StageRule(
    "bus-stalls",
    ("port/pressure/bus",),
    "The PCIe writes of {nic} {are} stalled",
    "The card waits for the bus, and holds packets meanwhile. Its own buffer overflows next.",
    "Check the card's slot, and keep its queues on its own node.",
    least=0.3,
)
pauses = StageRule(
    "pauses",
    ("ring/pressure/pauses",),
    "Pause frames {are} sent by {nic}, which hide a full ring",
    "Instead of dropping packets, the card stops the whole link. Every flow waits, and the loss moves to the "
    "switch.",
    lambda seen, drops: Advice(*traffic.ring_remedy(seen, seen.host.nic(drops.nic), f"{drops.nic}/ring/rx")),
    least=10,
)


def _allowances(seen: Observation, drops: Drops) -> Advice:
    names = [each.count.name for each in drops.amounts]
    cures = ["take a larger instance", "spread the traffic over more hosts"]
    cures += ["pace the senders' bursts"] if any(name.startswith(("bw", "pps")) for name in names) else []
    cures += ["cache DNS on the host"] if "linklocal" in names else []
    return Advice(f"No pin, ring or other setting here helps. You can {listed(cures, last='or')}.")


allowance = StageRule(
    "allowance",
    tuple(f"cloud/loss/{name}" for name in _ALLOWANCES),
    "Packets of {nic} {are} held back by the cloud's allowance",
    "The cloud enforces these limits outside the instance. Short bursts count, even while the mean is far "
    "below the limit.",
    _allowances,
)
xdp_drops = StageRule(
    "xdp-drops",
    ("xdp/policy/dropped",),
    "Packets {are} dropped by the XDP program of {nic}",
    "The program decides before the kernel sees a packet, so tcpdump does not show these.",
    "This may be meant. `ip link` shows the program.",
    least=10,
    least_share=0.01,
)
unexplained = StageRule(
    "unexplained",
    ("dispatch/harmless/dropped",),
    "Packets {are} dropped on {nic}, and no counter says why",
    "A few such drops are harmless, as with another protocol's broadcasts. Some drivers also count a full "
    "ring here and nowhere else.",
    "Ask the kernel for its reasons, and look at the driver's own counters.",
    least=20,
    least_share=0.01,
)
