"""The finding on a CPU that is full, where no rule has found the cause."""

from collections.abc import Iterator, Sequence

from nictune.core.host.settings import Values
from nictune.core.placement.faults import QueueGroup, queues_of

from .finding import Finding
from .observation import SOFTIRQ, Observation
from .placement import better_pins, pinning_words
from .words import cpu_words, doing, steered_to


def full_cpus(seen: Observation, found: Sequence[Finding]) -> Iterator[Finding]:
    """System time, which is all that AIX has, counts only on a CPU with a busy queue."""
    known = seen.counts.cpus.keys() & (
        seen.host.topology.ids if seen.host.packet_time == SOFTIRQ else seen.crowds
    )
    explained = {cpu for finding in found for cpu in finding.cpus}
    if not (cpus := frozenset(cpu for cpu in known - explained if cpu is not None and seen.is_full([cpu]))):
        return
    groups, many = [group for group in seen.busy_groups if group.cpu in cpus], len(cpus) > 1
    verb = ("have been" if many else "has been") if seen.since_boot else ("are" if many else "is")
    there = f"{doing(queues_of(groups), 'run')} there." if groups else "No busy queue is known to run there."
    yield Finding(
        "cpu-full",
        "",
        seen.severity_on(cpus),
        f"{cpu_words(cpus)} {verb} full of {seen.host.packet_time} work",
        f"{seen.load_words(cpus)} {there}{steered_to(seen, cpus)}".strip(),
        "A full CPU takes packets more slowly than they come. They wait or are lost, not always where this "
        "host counts it, and the programs on that CPU hardly run.",
        *_remedy(seen, cpus, groups),
        cpus=cpus,
    )


def _remedy(seen: Observation, cpus: frozenset[int], groups: list[QueueGroup]) -> tuple[str, Values]:
    moving = [group for group in groups if seen.corrected.get(group, group.cpu) != group.cpu]
    if moving and (pins := better_pins(seen, queues_of(moving))):
        return pinning_words(seen, pins), pins
    if groups:
        return (
            "No move near the card can help. Give the work more CPUs, or make each packet cheaper: check "
            "the offloads, the firewall's rules and the tc filters.",
            {},
        )
    if steered_to(seen, cpus):
        return "Give RPS more CPUs. If the traffic is a single flow, only more flows help.", {}
    return "Look for traffic on loopback and virtual devices, and for timers or disks that keep it busy.", {}
