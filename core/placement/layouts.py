"""The placements that a search tries. Each is a rule, so that it fits any number of queues."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from nictune.core.errors import InputError
from nictune.core.host.host import Host, Nic, Queue
from nictune.core.host.settings import Values

from . import presets

SPREAD, BY_LOAD, _ALL_NODES, _NODE = "spread", "by load", "all-nodes", "node "
_MOST_NODES = 4
_SIBLING_WEIGHT = 0.4  # how much of a sibling's load a thread feels


def names(host: Host, ports: Sequence[Nic]) -> list[str]:
    """The likeliest comes first. Where the host does not tell a card's node, trying each finds it."""
    nodes = host.topology.nodes if len(host.topology.nodes) > 1 else ()
    guesses = nodes if len(nodes) <= _MOST_NODES and all(port.node is None for port in ports) else ()
    return [SPREAD, BY_LOAD, *(f"{_NODE}{node}" for node in guesses), *([_ALL_NODES] if nodes else [])]


def pins(host: Host, ports: Sequence[Nic], name: str, packets: Mapping[str, float]) -> Values:
    """`packets` are by ring, as in a frame. There are no pins if nothing can be moved."""
    try:
        spread = presets.preset(host, _ALL_NODES if name == _ALL_NODES else SPREAD, ports).wanted
        queues = [queue for port in ports for queue in port.queues if queue.cpus_key in spread]
        if name.startswith(_NODE):
            cpus = host.topology.on_node(int(name.removeprefix(_NODE)))
            return presets.drop(host, queues, (cpu.id for cpu in cpus)).wanted
    except InputError:
        return {}
    return _by_load(host, queues, spread, packets) if name == BY_LOAD else spread


def _by_load(host: Host, queues: Sequence[Queue], spread: Values, packets: Mapping[str, float]) -> Values:
    """The CPUs of `spread` are reused. Where queues must share a core, busy ones share with quiet."""
    rings: dict[tuple[str, int], list[str]] = defaultdict(list)
    pools: dict[str, set[int]] = defaultdict(set)
    for queue in queues:
        rings[queue.nic, queue.index].append(queue.cpus_key)
        pools[queue.nic].add(int(spread[queue.cpus_key]))
    core_of = {cpu.id: cpu.core for cpu in host.topology.cpus}
    loads = {(nic, n): sum(packets.get(f"{nic}/{way}{n}", 0) for way in ("rx", "tx")) for nic, n in rings}
    if len({core_of[int(cpu)] for cpu in spread.values()}) == len(rings) or not any(loads.values()):
        return spread
    on_cpu, on_core, assigned = defaultdict[int, float](float), defaultdict[int, float](float), Counter[int]()

    def cost(cpu: int) -> tuple[float, ...]:
        return on_cpu[cpu] + _SIBLING_WEIGHT * (on_core[core_of[cpu]] - on_cpu[cpu]), assigned[cpu], cpu

    wanted: Values = {}
    for ring in sorted(rings, key=lambda ring: -loads[ring]):
        cpu = min(pools[ring[0]], key=cost)
        on_cpu[cpu] += loads[ring]
        on_core[core_of[cpu]] += loads[ring]
        assigned[cpu] += 1
        wanted |= dict.fromkeys(rings[ring], str(cpu))
    return wanted
