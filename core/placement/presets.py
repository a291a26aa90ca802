"""The placements that a user asks for: a preset, or some queues onto a core or a node."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.display.text import counted
from nictune.core.errors import InputError, did_you_mean
from nictune.core.host.cpulist import format_list
from nictune.core.host.host import Host, Nic, Queue
from nictune.core.host.settings import Values
from nictune.core.host.topology import Cpu, Topology

from .assign import Chooser

PRESETS = {
    "spread": "One queue per core on the NIC's own node, away from CPU 0.",
    "all-nodes": "One queue per core, taking the nodes in turn.",
    "single": "Everything on one CPU, to show what a bottleneck looks like.",
}


class Placement(Struct, frozen=True):
    wanted: Values
    notes: tuple[str, ...] = ()  # the rules that had to give way


def preset(host: Host, name: str, nics: Sequence[Nic]) -> Placement:
    if name not in PRESETS:
        remedy = f"{did_you_mean(name, PRESETS)} Choose from: {', '.join(PRESETS)}."
        raise InputError(f"There is no preset named {name!r}.", remedy.strip())
    nics = list({nic.name: nic for nic in nics}.values())  # a bond and its VLAN name the same ports
    queues = [queue for nic in nics for queue in nic.queues]
    if not queues:
        names = ", ".join(nic.name for nic in nics) or host.name
        why = next((nic.why_no_queues for nic in nics if nic.why_no_queues), "Is the interface up?")
        raise InputError(f"{names} has no interrupts of its own to place.", why)
    movable = [replace(nic, queues=tuple(q for q in nic.queues if not _why_fixed(host, q))) for nic in nics]
    fixed = tuple(filter(None, (_why_fixed(host, queue) for queue in queues)))
    if len(fixed) == len(queues):
        raise InputError(fixed[0])
    placed = _place(host, name, movable)
    return Placement(placed.wanted, (*fixed, *placed.notes))


def _why_fixed(host: Host, queue: Queue) -> str:
    """The reason is empty if the queue can be moved."""
    setting = host.settings.get(queue.cpus_key)
    if setting is None or setting.editable:
        return ""
    return f"{queue.nic} {queue.name} cannot be moved ({setting.legal.describe()})."


def _place(host: Host, name: str, nics: Sequence[Nic]) -> Placement:
    queues = [queue for nic in nics for queue in nic.queues]
    others = _pinned_besides(host, queues)
    if name == "single":
        first = next(nic for nic in nics if nic.queues)
        cpu = Chooser(host.topology, others).best(first.name, _eligible(host.topology, first.node))
        return Placement({queue.cpus_key: str(cpu) for queue in queues})
    wanted: Values = {}
    notes: list[str] = []
    for nic in nics:
        pool = _eligible(host.topology, nic.node if name == "spread" else None)
        chooser, rings = Chooser(host.topology, others, by_turns=name == "all-nodes"), by_index(nic.queues)
        chosen = [chooser.take(nic.name, pool) for _ in rings]
        wanted |= pinned(rings, chosen)
        used = [cpu for cpu in pool if cpu.id in chosen]
        if name == "spread" and nic.node is not None and any(cpu.node != nic.node for cpu in used):
            notes.append(f"{nic.name} is on node {nic.node}, which has no CPU to spare, so it uses others.")
        notes += _compromises(host, nic, len(rings), used)
        others += chosen
    return Placement(wanted, tuple(notes))


def onto(host: Host, queues: Sequence[Queue], target: Iterable[int]) -> Placement:
    """Each queue gets one CPU of the target: a mask of several would deliver to only one anyway."""
    ids = set(target)
    online = Topology(tuple(cpu for cpu in host.topology.cpus if cpu.id in ids))
    if not online.cpus:
        raise InputError(f"CPU {format_list(ids)} is no longer online.")
    rings, pool = by_index(queues), _eligible(online)
    chooser = Chooser(host.topology, _pinned_besides(host, queues))
    return Placement(pinned(rings, [chooser.take("", pool) for _ in rings]))  # as if all were of one NIC


def _eligible(topology: Topology, node: int | None = None) -> list[Cpu]:
    if not (usable := topology.usable(node)):
        topology.refuse_barred(topology.ids)
    return usable


def by_index(queues: Iterable[Queue]) -> list[list[Queue]]:
    """rxN and txN travel together: they share the flows, and so the cache."""
    ordered = sorted(queues, key=lambda queue: (queue.nic, queue.index))
    return [list(ring) for _, ring in groupby(ordered, key=lambda queue: (queue.nic, queue.index))]


def pinned(rings: list[list[Queue]], cpus: list[int]) -> Values:
    return {queue.cpus_key: str(cpu) for ring, cpu in zip(rings, cpus, strict=True) for queue in ring}


def _pinned_besides(host: Host, moving: Sequence[Queue]) -> list[int]:
    leaving = {queue.id for queue in moving}
    staying = (queue for queue in host.queues if queue.id not in leaving)
    pins = {(queue.nic, queue.index, host.cpus(queue.cpus_key)) for queue in staying}
    return [min(cpus) for _, _, cpus in pins if len(cpus) == 1]


def _compromises(host: Host, nic: Nic, queues: int, cpus: list[Cpu]) -> list[str]:
    spared, cores = host.topology.housekeeping_core, {cpu.core for cpu in cpus}
    compromises = {
        "uses SMT siblings": len(cpus) > len(cores),
        "uses CPU 0's core": spared in cores,
        "doubles up": queues > len(cpus),
    }
    if not (relaxed := [words for words, made in compromises.items() if made]):
        return []
    shortage = f"{counted(queues, 'queue')} but {counted(len(cores - {spared}), 'free core')}"
    return [f"{nic.name} has {shortage}, so the placement {', '.join(relaxed)}."]
