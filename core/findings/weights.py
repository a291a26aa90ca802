"""How much of a CPU each queue takes. No host counts that, so a CPU's load is shared out by packets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from nictune.core.host.topology import Topology
from nictune.core.placement.faults import QueueGroup
from nictune.core.placement.layout import Loads

MEASURABLE = 10  # percent of a CPU: a smaller load is mostly noise, and packets are the better guide


def weighed(
    topology: Topology, groups: Sequence[QueueGroup], loads: Mapping[int, float], heavy: float
) -> tuple[tuple[QueueGroup, ...], Loads]:
    """The groups come weighed in packets. Where `loads` are known, they leave weighed in percent."""
    speeds = {cpu.id: cpu.speed for cpu in topology.cpus}
    packets: dict[int, float] = defaultdict(float)
    for group in groups:
        if group.busy and group.cpu is not None:
            packets[group.cpu] += group.weight
    if not packets or not speeds.keys() <= loads.keys():
        return tuple(groups), Loads()
    floor = min(loads[cpu] for cpu in speeds)  # what every CPU bears, no move can change
    above = {cpu: loads[cpu] - floor for cpu in speeds}
    usual = max(1, sum(above[cpu] * speeds[cpu] for cpu in packets)) / sum(packets.values())
    costs: dict[int | None, float] = {
        cpu: max(1, above[cpu]) * speeds[cpu] / count
        for cpu, count in packets.items()
        if max(above[cpu], usual * count) >= MEASURABLE
    }
    other = {cpu: load for cpu, load in above.items() if cpu not in packets and load >= MEASURABLE}
    scaled = tuple(replace(group, weight=group.weight * costs.get(group.cpu, usual)) for group in groups)
    return scaled, Loads(other, heavy - floor)
