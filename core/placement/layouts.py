"""The placements that a search tries. Each is a rule, so that it fits any number of queues."""

from collections.abc import Mapping, Sequence

from nictune.core.errors import InputError
from nictune.core.host.host import Host, Nic, Queue
from nictune.core.host.settings import Values

from . import presets
from .assign import Chooser

SPREAD, BY_LOAD, _ALL_NODES, _NODE = "spread", "by load", "all-nodes", "node "
_MOST_NODES = 4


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
            return presets.onto(host, queues, (cpu.id for cpu in cpus)).wanted
    except InputError:
        return {}
    return _by_load(host, queues, spread, packets) if name == BY_LOAD else spread


def _by_load(host: Host, queues: Sequence[Queue], spread: Values, packets: Mapping[str, float]) -> Values:
    """The CPUs of `spread` are reused. Where queues must share a core, busy ones share with quiet."""

    def load(ring: list[Queue]) -> float:
        return sum(packets.get(f"{ring[0].nic}/{way}{ring[0].index}", 0) for way in ("rx", "tx"))

    rings, cpus = sorted(presets.by_index(queues), key=load, reverse=True), host.topology.cpus
    used = {(queue.nic, int(spread[queue.cpus_key])) for queue in queues}
    pools = {nic: [cpu for cpu in cpus if (nic, cpu.id) in used] for nic in {queue.nic for queue in queues}}
    if len({cpu.core for pool in pools.values() for cpu in pool}) == len(rings) or not load(rings[0]):
        return spread
    chooser = Chooser(host.topology)
    chosen = [chooser.take(ring[0].nic, pools[ring[0].nic], packets=load(ring)) for ring in rings]
    return presets.pinned(rings, chosen)
