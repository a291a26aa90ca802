"""Findings on where interrupts land. Their fixes are parts of one plan, so that two cannot collide."""

from collections.abc import Iterator

from msgspec.structs import replace

from nictune.core.display.text import counted, listed
from nictune.core.host.cpulist import ANY, format_list
from nictune.core.host.host import Process, Queue
from nictune.core.host.settings import CpuBinding, Values
from nictune.core.placement.faults import Fault, QueueGroup, queues_of
from nictune.core.placement.layout import part_for

from .finding import Finding, Severity
from .observation import Observation
from .words import carrying, cpu_words, doing, named

_FAULTS = {
    "piled": Fault.PILED,
    "remote": Fault.REMOTE,
    "isolated": Fault.ISOLATED,
    "cpu0": Fault.CPU_0,
    "siblings": Fault.SIBLINGS,
}


def misplaced(
    seen: Observation, rule: str, queues: list[Queue], title: str, evidence: str, why: str, severity: Severity
) -> Finding:
    movable = any(seen.can_set(queue.cpus_key) for queue in queues)
    if movable and (pins := better_pins(seen, queues, _FAULTS.get(rule))):
        return Finding(rule, "", severity, title, evidence, why, pinning_words(seen, pins), pins)
    setting = seen.host.settings.get(queues[0].cpus_key)
    reason = setting.legal.describe() if setting and not setting.editable else "the affinity is unknown"
    return Finding(rule, "", severity, title, evidence, why, f"No move can be staged: {reason}.")


def better_pins(seen: Observation, queues: list[Queue], fault: Fault | None = None) -> Values:
    """Ports other than those of `queues` are left alone, unless the cure of `fault` depends on them.

    While irqbalance runs, the busy queues that stay are named too, so that they are protected with the rest.
    """
    host, places = seen.host, part_for({queue.nic for queue in queues}, seen.corrected)
    if fault and len(places) < len(seen.corrected) and seen.layout().after(places).has(fault):
        places = seen.corrected
    pins = {q.cpus_key: str(cpu) for group, cpu in places.items() if group.movable for q in group.queues}
    changed = [key for key, cpu in pins.items() if not host.holds(key, cpu)]
    kept = pins if changed and host.is_balanced else set(changed)
    return {queue.cpus_key: pins[queue.cpus_key] for queue in host.queues if queue.cpus_key in kept}


def pinning_words(seen: Observation, pins: Values) -> str:
    moves = [
        q for q in seen.host.queues if (to := pins.get(q.cpus_key)) and not seen.host.holds(q.cpus_key, to)
    ]
    targets = {int(pins[queue.cpus_key]) for queue in moves}
    return f"Move {named(moves)} to {cpu_words(targets)}."


def _with(seen: Observation, fault: Fault) -> list[QueueGroup]:
    return [group for group, faults in seen.faults.items() if fault in faults]


def _free(seen: Observation, group: QueueGroup) -> set[int]:
    """A free CPU suits the NIC and has no busy queue."""
    return {cpu.id for cpu in seen.host.topology.usable(group.node) if cpu.id not in seen.crowds}


def piled_cpus(seen: Observation) -> set[int]:
    return seen.cpus_of(queues_of(_with(seen, Fault.PILED)))


def piled(seen: Observation) -> Iterator[Finding]:
    if not (groups := _with(seen, Fault.PILED)):
        return
    cpus = piled_cpus(seen)
    worst = max(sorted(cpus), key=lambda cpu: (seen.is_full([cpu]), seen.crowds[cpu]))
    queues = queues_of(group for group in seen.busy_groups if group.cpu == worst)
    free = _free(seen, next(group for group in groups if group.cpu == worst))
    evidence = carrying(seen, queues)
    evidence += f" No busy queue is on {cpu_words(free)}." if free else ""
    evidence += f" Queues also share {cpu_words(cpus - {worst})}." if len(cpus) > 1 else ""
    why = (
        "A queue's packets are processed on the CPU that takes its interrupts. Once that CPU is full, "
        "all of its queues lose packets, however idle the others are."
    )
    title = f"{doing(queues, 'are', 'is')} piled on CPU {worst}"
    found = misplaced(seen, "piled", queues_of(groups), title, evidence, why, seen.severity_on(cpus))
    yield replace(found, cpus=seen.working(cpus))


def remote(seen: Observation) -> Iterator[Finding]:
    if not (groups := _with(seen, Fault.REMOTE)):
        return
    queues, homes = queues_of(groups), {group.nic: group.node for group in groups}
    cpus = seen.cpus_of(queues)
    there = _node_words({cpu.node for cpu in seen.host.topology.cpus if cpu.id in cpus})
    cards = f"{listed(list(homes))} {'are' if len(homes) > 1 else 'is'} on {_node_words(set(homes.values()))}"
    title = f"{doing(queues, 'run')} on {there}, away from the card"
    why = (
        "The card writes packets to the memory of its own node. A CPU elsewhere fetches each one over the "
        "link between the nodes, and so spends more time on it."
    )
    evidence = f"{carrying(seen, queues)} {cards}."
    yield misplaced(seen, "remote", queues, title, evidence, why, seen.usual_severity)


def _node_words(nodes: set[int | None]) -> str:
    known = {node for node in nodes if node is not None}
    return f"node{'s' if len(known) > 1 else ''} {format_list(known)}"


def isolated(seen: Observation) -> Iterator[Finding]:
    if queues := queues_of(_with(seen, Fault.ISOLATED)):
        title = f"{doing(queues, 'interrupt')} isolated {cpu_words(seen.cpus_of(queues))}"
        why = (
            "A CPU is isolated so that one task runs undisturbed, and every interrupt stalls that task. "
            "Leave it only if that task is what reads this queue."
        )
        yield misplaced(seen, "isolated", queues, title, carrying(seen, queues), why, seen.usual_severity)


def offline(seen: Observation) -> Iterator[Finding]:
    """Unlike the rest, this is a fault even in an idle queue."""
    online = seen.host.topology.ids
    if queues := list(filter(seen.is_offline, queues_of(group for group in seen.groups if group.offline))):
        gone = cpu_words(cpu for queue in queues for cpu in seen.mask(queue))
        title = f"{doing(queues, 'are', 'is')} pinned to offline {gone}"
        evidence = f"{carrying(seen, queues)} Online: {cpu_words(online)}."
        why = "The kernel sends these interrupts wherever it likes, so the placement is not the one intended."
        severity = seen.usual_severity if any(q.id in seen.busy for q in queues) else Severity.NOTE
        yield misplaced(seen, "offline", queues, title, evidence, why, severity)


def on_cpu_0(seen: Observation) -> Iterator[Finding]:
    if queues := queues_of(_with(seen, Fault.CPU_0)):
        why = (
            "CPU 0 keeps time, does the kernel's housekeeping and takes whatever nobody has placed. "
            "A busy queue there delays all of that, and is delayed by it."
        )
        title = f"{doing(queues, 'run')} on CPU 0"
        yield misplaced(seen, "cpu0", queues, title, carrying(seen, queues), why, seen.usual_severity)


def siblings(seen: Observation) -> Iterator[Finding]:
    if not (groups := _with(seen, Fault.SIBLINGS)):
        return
    topology, queues, free = seen.host.topology, queues_of(groups), _free(seen, groups[0])
    taken = set(seen.crowds) | {0}
    empty = {cpu.core for cpu in topology.cpus if cpu.id in free}
    empty -= {cpu.core for cpu in topology.cpus if cpu.id in taken}
    title = f"{doing(queues, 'share')} a core, with {counted(len(empty), 'core')} free"
    evidence = f"{carrying(seen, queues)} The SMT siblings in use: {cpu_words(seen.cpus_of(queues))}."
    why = "The threads of a core share its execution units, so two busy ones do far less than two cores."
    yield misplaced(seen, "siblings", queues, title, evidence, why, seen.usual_severity)


def application_apart(seen: Observation) -> Iterator[Finding]:
    """Which port a process serves is unknown, so it is apart only on a node that has no busy queue at all."""
    busy, node_of = seen.busy_groups, {cpu.id: cpu.node for cpu in seen.host.topology.cpus}
    interrupted = {node_of.get(group.cpu) if group.cpu is not None else None for group in busy}
    if not interrupted or None in interrupted:
        return
    for process in seen.host.processes:
        allowed = seen.host.cpus(process.cpus_key) & node_of.keys()
        bound = bool(allowed) and allowed != node_of.keys()
        cpus = allowed if bound else node_of.keys() & process.running_on
        nodes = {node_of[cpu] for cpu in cpus}
        if nodes and None not in nodes and nodes.isdisjoint(interrupted):
            yield Finding(
                "application",
                process.id,
                Severity.WARNING if bound else Severity.NOTE,
                f"{process.name} runs on {_node_words(nodes)}, the interrupts on {_node_words(interrupted)}",
                f"{process.name} (pid {process.pid}) {'is bound to' if bound else 'last ran on'} "
                f"{cpu_words(cpus)}, while {doing(queues_of(busy), 'run')} on "
                f"{cpu_words(seen.cpus_of(queues_of(busy)))}.",
                "Every packet then crosses between the nodes' caches. Binding an application away from its "
                "interrupts costs more CPU than binding nothing.",
                *_same_node_fix(seen, process, nodes),
            )


def application_beside(seen: Observation) -> Iterator[Finding]:
    """A binding that leaves out CPUs near the card has most likely left them for the interrupts."""
    for process in seen.host.processes:
        allowed = seen.host.cpus(process.cpus_key)
        groups = [group for group in seen.busy_groups if group.cpu in allowed]
        cpus = seen.working(seen.cpus_of(queues_of(groups)))
        groups = [group for group in groups if group.cpu in cpus]
        if groups and (left := _free(seen, groups[0]) - allowed):
            queues = queues_of(groups)
            yield Finding(
                "application-cpus",
                process.id,
                Severity.NOTE,
                f"{doing(queues, 'share')} {cpu_words(cpus)} with {process.name}",
                f"{carrying(seen, queues)} {process.name} (pid {process.pid}) is bound to "
                f"{cpu_words(allowed)}, and no busy queue is on {cpu_words(left)}.",
                "Packet processing goes before every program. A thread that is tied to such a CPU gets only "
                "the time that is left, and holds up the threads that wait for it.",
                f"Try the queues on {cpu_words(left)}, or bind {process.name} elsewhere. A trial shows "
                "whether that pays.",
            )


def _same_node_fix(seen: Observation, process: Process, nodes: set[int | None]) -> tuple[str, Values]:
    """The interrupts go to their cards first. The process follows only if it is still apart."""
    topology, key = seen.host.topology, process.cpus_key
    taken = {cpu for group, cpu in seen.corrected.items() if group.busy}
    homes = {cpu.node for cpu in topology.cpus if cpu.id in taken}
    pins = better_pins(seen, queues_of(seen.busy_groups))
    moves = [pinning_words(seen, pins)] if pins else []
    if not nodes.isdisjoint(homes):
        return " ".join(moves), pins
    if not seen.can_set(key):
        return f"Start {process.name} on {_node_words(homes)}.", {}
    if isinstance(seen.host.settings[key].legal, CpuBinding):  # it takes one CPU, too few for a whole program
        return " ".join([*moves, f"Unbind {process.name}."]), pins | {key: ANY}
    cpus = {cpu.id for cpu in topology.cpus if cpu.node in homes and (not cpu.isolated or cpu.id in taken)}
    return " ".join([*moves, f"Bind {process.name} to {cpu_words(cpus)}."]), pins | {key: format_list(cpus)}
