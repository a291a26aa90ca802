"""Placements by rule: a preset, some queues onto a core or a node, and the layouts that a search tries."""

from collections.abc import Iterable, Mapping, Sequence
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
# A layout is a rule too, so that it fits any number of queues.
SPREAD, BY_LOAD, _ALL_NODES, _NODE = "spread", "by load", "all-nodes", "node "
_MOST_NODES = 4


class Placement(Struct, frozen=True):
    wanted: Values
    notes: tuple[str, ...] = ()  # the rules that had to give way


def preset(host: Host, name: str, nics: Sequence[Nic]) -> Placement:
    if name not in PRESETS:
        remedy = f"{did_you_mean(name, PRESETS)} Choose from: {', '.join(PRESETS)}."
        raise InputError(f"There is no preset named {name!r}.", remedy.strip())
    if not host.topology.cpus:
        raise InputError(f"The CPUs of {host.name} are unknown.", "Give a whole capture of the host.")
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
        pool = _eligible(host.topology, nic.node if name == SPREAD else None)
        chooser, rings = Chooser(host.topology, others, by_turns=name == _ALL_NODES), by_index(nic.queues)
        chosen = [chooser.take(nic.name, pool) for _ in rings]
        wanted |= pinned(rings, chosen)
        used = [cpu for cpu in pool if cpu.id in chosen]
        if name == SPREAD and nic.node is not None and any(cpu.node != nic.node for cpu in used):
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


def layout_names(host: Host, ports: Sequence[Nic]) -> list[str]:
    """The likeliest comes first. Where the host does not tell a card's node, trying each finds it."""
    nodes = host.topology.nodes if len(host.topology.nodes) > 1 else ()
    guesses = nodes if len(nodes) <= _MOST_NODES and all(port.node is None for port in ports) else ()
    return [SPREAD, BY_LOAD, *(f"{_NODE}{node}" for node in guesses), *([_ALL_NODES] if nodes else [])]


def layout_pins(host: Host, ports: Sequence[Nic], name: str, packets: Mapping[str, float]) -> Values:
    """`packets` are by ring, as in a frame. There are no pins if nothing can be moved."""
    try:
        spread = preset(host, _ALL_NODES if name == _ALL_NODES else SPREAD, ports).wanted
        queues = [queue for port in ports for queue in port.queues if queue.cpus_key in spread]
        if name.startswith(_NODE):
            cpus = host.topology.on_node(int(name.removeprefix(_NODE)))
            return onto(host, queues, (cpu.id for cpu in cpus)).wanted
    except InputError:
        return {}
    return _by_load(host, queues, spread, packets) if name == BY_LOAD else spread


def _by_load(host: Host, queues: Sequence[Queue], spread: Values, packets: Mapping[str, float]) -> Values:
    """The CPUs of `spread` are reused. Where queues must share a core, busy ones share with quiet."""

    def load(ring: list[Queue]) -> float:
        return sum(packets.get(f"{ring[0].nic}/{way}{ring[0].index}", 0) for way in ("rx", "tx"))

    rings, cpus = sorted(by_index(queues), key=load, reverse=True), host.topology.cpus
    used = {(queue.nic, int(spread[queue.cpus_key])) for queue in queues}
    pools = {nic: [cpu for cpu in cpus if (nic, cpu.id) in used] for nic in {queue.nic for queue in queues}}
    if len({cpu.core for pool in pools.values() for cpu in pool}) == len(rings) or not load(rings[0]):
        return spread
    chooser = Chooser(host.topology)
    chosen = [chooser.take(ring[0].nic, pools[ring[0].nic], packets=load(ring)) for ring in rings]
    return pinned(rings, chosen)
