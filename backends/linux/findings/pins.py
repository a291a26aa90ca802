"""Pins that do not hold, or do not say where an interrupt goes."""

from collections import Counter
from collections.abc import Iterator

from nictune.backends.linux.tunables import irqbalance
from nictune.core.display.text import counted
from nictune.core.findings.finding import Finding, Severity
from nictune.core.findings.observation import Observation
from nictune.core.findings.placement import misplaced
from nictune.core.findings.words import cpu_words, doing, named
from nictune.core.host.host import Queue
from nictune.core.placement.faults import queues_of


def overlapping(seen: Observation) -> Iterator[Finding]:
    """A running irqbalance writes wide masks itself."""
    if seen.host.is_balanced:
        return
    online = seen.host.topology.ids
    masks = {group: seen.mask(group.queues[0]) & online for group in seen.busy_groups}
    claims = Counter(cpu for mask in masks.values() for cpu in mask)
    wide = {g: mask for g, mask in masks.items() if len(mask) > 1}
    groups = [group for group, mask in wide.items() if any(claims[cpu] > 1 for cpu in mask)]
    if not groups:
        return
    queues = queues_of(groups)
    landed = seen.cpus_of(queues)
    together = len(landed) < sum(group.cpu is not None for group in groups)
    evidence = f"Several masks hold {cpu_words(cpu for g in groups for cpu in wide[g] if claims[cpu] > 1)}."
    evidence += f" The interrupts land on {cpu_words(landed)}." if landed else ""
    why = (
        "A mask of several CPUs delivers to only one of them, which the kernel picks without regard to load. "
        "Queues whose masks overlap can end up on the same one."
    )
    title = doing(queues, "have masks that overlap", "has a mask that overlaps with others")
    severity = seen.usual_severity if together else Severity.NOTE
    yield misplaced(seen, "overlap", queues, title, evidence, why, severity)


def unprotected(seen: Observation) -> Iterator[Finding]:
    """A pin looks just like irqbalance's own choice, so only those that we made are known to be pins."""
    host = seen.host
    if not host.is_balanced:
        return

    def ban(queue: Queue) -> str | None:
        return host.value(irqbalance.ban_key(queue)) or seen.applied.get(irqbalance.ban_key(queue))

    pinned = (queue for queue in host.queues if queue.cpus_key in seen.applied and ban(queue) != "on")
    ours = [q for q in pinned if host.topology.named(seen.applied[q.cpus_key]) < host.topology.ids]
    judged = queues_of(seen.busy_groups)
    others = [queue for queue in judged if len(seen.mask(queue)) == 1 and ban(queue) == "off"]
    if not (queues := ours or others):
        return
    pins = f"nictune pinned {counted(len(ours), 'queue')}"
    held = pins if ours else f"{doing(others, 'each have', 'has')} a single CPU"
    fix = irqbalance.ban_or_stop(host, queues)
    yield Finding(
        "irqbalance",
        "",
        Severity.WARNING if ours else Severity.NOTE,
        f"irqbalance can {'undo the pins of' if ours else 'move'} {named(queues)}",
        f"{held}. irqbalance is running, and no ban is known to keep it off them.",
        "It reconsiders every ten seconds and overwrites a pin without notice, so a placement can hold "
        "through a test and be gone in production.",
        "Stop irqbalance, or ban these IRQs in it.",
        fix if all(map(seen.can_set, fix)) else {},
    )
