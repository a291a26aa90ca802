"""Findings on how traffic is shared and where it is lost, as far as the platforms agree."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from nictune.core.counters.keys import RING
from nictune.core.display.text import listed, percent
from nictune.core.host.host import Nic, NicKind, Queue
from nictune.core.host.keys import boot_key
from nictune.core.host.settings import Values

from .finding import Finding, Severity
from .observation import Observation
from .stages import GRAVE, LOST, Advice

_HOT = 0.5  # of the way from an even share of a port's packets to all of them
_HOT_TIMES_BUSY = 4  # so that one small copy on a quiet host is no news
_LEAST_DROPS = 1  # a second, or since boot
_IDLE_MEMBER = 0.01  # of what a bond sends


def hot_ring(seen: Observation, nic: Nic) -> tuple[Queue, float] | None:
    """The queue that receives most of a port's packets comes with its share."""
    receiving = {queue: seen.received(queue) for queue in nic.queues if queue.receives}
    counts = {queue: count for queue, count in receiving.items() if count is not None}
    if len(counts) < 2 or not (total := sum(counts.values())):
        return None
    queue = max(counts, key=counts.__getitem__)
    if queue.id not in seen.busy or queue.id in seen.workload.presumed:
        return None
    share, even = counts[queue] / total, 1 / len(counts)
    return (queue, share) if seen.over((share - even) / (1 - even), _HOT) else None


def more_flows(seen: Observation, nic: Nic, queue: Queue) -> Advice:
    return Advice("Use more connections or source ports, so that there are more flows to share out.")


def hot_queues(seen: Observation, advise: Callable[[Observation, Nic, Queue], Advice]) -> Iterator[Finding]:
    for nic in seen.busy_ports:
        if not (hot := hot_ring(seen, nic)):
            continue
        queue, share = hot
        cpus, packets = seen.cpus_of([queue]), seen.received(queue) or 0
        if (working := seen.working(cpus)) or seen.is_much(packets / _HOT_TIMES_BUSY):
            advice = advise(seen, nic, queue)
            yield Finding(
                "hot-queue",
                nic.name,
                seen.severity_on(cpus) if working else Severity.NOTE,
                f"{nic.name} {queue.name} gets most of the packets; moving it cannot help",
                f"Of {sum(q.receives for q in nic.queues)} queues, it receives {share:.0%}: "
                f"{seen.amount(packets, 'packets')}.{seen.load_words(cpus)} {advice.evidence}".strip(),
                "The card picks the queue by a hash of each packet's addresses and ports. Packets with the "
                "same hash stay on one queue, and so on one CPU, wherever that queue is dragged.",
                advice.remedy,
                advice.fix,
                cpus=working,
            )


def highest(seen: Observation, nic: Nic, counters: re.Pattern[str]) -> dict[str, float]:
    """The counters overlap in unknown ways, so the highest must stand for all."""
    named = seen.counts.counters.get(nic.name, {})
    names = _matching(counters, tuple(named))
    return {name: named[name] for name in sorted(names, key=named.__getitem__, reverse=True)[:1]}


@lru_cache(maxsize=64)
def _matching(counters: re.Pattern[str], names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(counters.search, names))


def ring_drops(seen: Observation, nic: Nic, counts: Mapping[str, float], key: str) -> Iterator[Finding]:
    """`counts` are those of a full ring, by name. They add up."""
    if nic.name not in seen.counts.nics and not seen.since_boot:
        return
    dropped = seen.counts.events.get(RING, {}).get(nic.name, sum(counts.values()))
    if not seen.over(dropped, _LEAST_DROPS):
        return
    names = [name for name, count in counts.items() if count] or list(counts) or ["The driver"]
    received = _received(seen, nic)
    share = dropped / (dropped + (received or 0))
    if not seen.over(share, LOST):
        return
    part = "of an unknown number" if received is None else f"{percent(share)} of what arrives"
    cpus, size = seen.cpus_of(q for q in nic.queues if q.receives), seen.number(key)
    grave, slight = (
        (Severity.WARNING, Severity.NOTE) if seen.since_boot else (Severity.CRITICAL, Severity.WARNING)
    )
    yield Finding(
        "ring-drops",
        nic.name,
        grave if received is not None and seen.over(share, GRAVE) else slight,
        f"{nic.name} {'has dropped' if seen.since_boot else 'drops'} packets at a full receive ring",
        f"{listed(names)} {'count' if len(names) > 1 else 'counts'} {seen.amount(dropped)}, {part}."
        + ("" if size is None else f" The ring holds {size}.")
        + seen.load_words(cpus),
        "The ring holds packets until a CPU comes for them. A larger one rides out bursts and stalls, at the "
        "price of some latency.",
        *ring_remedy(seen, nic, key),
        stage="ring",
    )


def _received(seen: Observation, nic: Nic) -> float | None:
    """A paste has only the driver's own counters."""
    if rates := seen.counts.nics.get(nic.name):
        return rates.rx.packets
    rings = [count for ring, count in seen.counts.packets.items() if ring.startswith(f"{nic.name}/rx")]
    return seen.counts.counters.get(nic.name, {}).get("rx_packets", sum(rings) if rings else None)


def ring_remedy(seen: Observation, nic: Nic, key: str) -> tuple[str, Values]:
    size, larger = seen.number(key), seen.raised(key, 4)
    receiving = [queue for queue in nic.queues if queue.receives]
    if seen.is_full(seen.cpus_of([queue for queue in receiving if queue.id in seen.busy] or receiving)):
        return "A CPU cannot keep up, so a larger ring would only fill later. Spread the work.", {}
    if (waiting := seen.number(boot_key(key)) or 0) > (size or waiting):
        return f"A ring of {waiting} waits for the next reboot.", {}
    if larger:
        return f"Raise the receive ring to {larger[key]}.", larger
    if size is None and not seen.host.topology.cpus:
        return "The ring's size is unknown. Raise it, if it is below its maximum and no CPU is full.", {}
    return "The ring cannot be made larger. Empty it sooner: more queues, or less coalescing.", {}


def checksums_off(seen: Observation, nic: Nic, fix: Values) -> Iterator[Finding]:
    """`fix` switches on those that are off."""
    if fix:
        rates = seen.counts.nics.get(nic.name)
        moved = rates.rx.bytes + rates.tx.bytes if rates and seen.is_busy(nic) else 0
        yield Finding(
            "checksums",
            nic.name,
            seen.usual_severity,
            f"Checksum offload is off on {nic.name}",
            f"{listed(list(fix))} {'are' if len(fix) > 1 else 'is'} off."
            + (f" The port moves {seen.amount(moved, 'bytes')}." if moved else ""),
            "The CPU then reads every byte to add it up, which the card does for nothing. Segmentation "
            "offload depends on it too.",
            "Switch it on.",
            fix,
        )


def dead_member(seen: Observation) -> Iterator[Finding]:
    """A member that is up shows that link states are known, and that the bond is meant to run."""
    for bond in (nic for nic in seen.host.nics if nic.kind is NicKind.BOND):
        members = [member for name in bond.members if (member := seen.host.find_nic(name))]
        dead = [member.name for member in members if not member.up]
        if 0 < len(dead) < len(members):
            yield Finding(
                "dead-member",
                bond.name,
                Severity.WARNING,
                f"{listed(dead)} of {bond.name} {'have' if len(dead) > 1 else 'has'} no link",
                f"{bond.name} runs on {len(members) - len(dead)} of its {len(members)} members.",
                "The bond hides the failure: it works on, with less bandwidth and less to spare.",
                f"Check the cable, the module and the switch port of {listed(dead)}.",
                stage="link",
            )


def idle_member(
    seen: Observation, bond: Nic, standby: list[str], remedy: str, fix: Values
) -> Iterator[Finding]:
    """Only what is sent counts: the switch decides where packets arrive."""
    members = (nic for name in bond.members if name not in standby and (nic := seen.host.find_nic(name)))
    sent = {m.name: rates.tx.packets for m in members if m.up and (rates := seen.counts.nics.get(m.name))}
    total = sum(sent.values())
    idle = [name for name, count in sent.items() if seen.over(total * _IDLE_MEMBER, count)]
    if idle and seen.is_much(total):
        yield Finding(
            "idle-member",
            bond.name,
            Severity.NOTE if seen.since_boot else Severity.WARNING,
            f"{bond.name} sends next to nothing through {listed(idle)}",
            f"Sent: {listed([f'{name} {seen.amount(count)}' for name, count in sent.items()])}.",
            "A hash picks the member for each flow. On addresses alone, all that goes to one host or through "
            "one router takes the same member, and the others' bandwidth and queues lie unused.",
            remedy,
            fix,
        )
