"""The layout's sets of bits against counting the queues on each CPU, over seeded hosts."""

import random

from nictune.core.host.host import Direction, Queue
from nictune.core.host.topology import Cpu, Topology
from nictune.core.placement.faults import Fault, QueueGroup
from nictune.core.placement.layout import Layout, Loads
from tests.support.scale import SCALE


class PlainLayout(Layout):
    def _room(self, group, here, fault):
        def others(cpu, nic=None):
            on_it = (other for other, place in self._places.items() if place.id == cpu and other != group)
            return sum(nic in (None, other.nic) for other in on_it)

        def cures(cpu):
            apart = cpu.core != self._spared
            own, every = (others(cpu.id, nic) - others(here, nic) for nic in (group.nic, None))
            return cpu.id != here and {
                Fault.PILED: own < 0 or (apart and own == 0 and every < 0),
                Fault.CPU_0: apart and own <= 0 and every <= 0,
                Fault.REMOTE: cpu.node == group.node and not others(cpu.id, group.nic),
                Fault.ISOLATED: not cpu.isolated,
                Fault.SIBLINGS: apart and all(place.core != cpu.core for place in self._places.values()),
            }[fault]  # fmt: skip

        return sum(1 << cpu.id for cpu in self._pools[group.node] if cures(cpu))

    def _bearing(self, group, heat):
        return sum(
            1 << n for n, cpu in self._cpus.items() if self._heat[n] <= heat - group.weight / cpu.speed
        )


def random_host(rng):
    cores, threads, nodes = rng.randint(1, 8), rng.choice((1, 2, 4)), rng.choice((1, 2))
    speeds = rng.choices((1.0, 0.5), (1, rng.choice((0, 1))), k=cores)
    cpus = [
        Cpu(
            n,
            n % cores,
            n % cores % nodes,
            rng.random() < 0.1,
            "no" * (rng.random() < 0.05),
            speeds[n % cores],
        )
        for n in range(cores * threads)
        if not n or rng.random() < 0.95
    ]
    used, is_even = [None, *rng.choices([cpu.id for cpu in cpus], k=rng.randint(1, 20))], rng.random() < 0.4
    groups = [
        QueueGroup(
            (Queue(f"eth{nic}", Direction.BOTH, index),),
            node,
            rng.choice(used),
            busy=rng.random() < 0.9,
            movable=rng.random() < 0.95,
            weight=1 if is_even else rng.uniform(1, 50),
        )
        for nic, node in enumerate(rng.choices((None, *range(nodes)), k=rng.randint(1, 3)))
        for index in range(rng.randint(1, 12))
    ]
    other = {cpu.id: rng.uniform(10, 60) for cpu in cpus if rng.random() < 0.1}
    return Topology(tuple(cpus)), groups, Loads(other, rng.choice((3, 60, 1e9)))


def test_faults_and_moves_are_those_of_a_plain_search():
    seen = set()
    for seed in range(150 * SCALE):
        host = random_host(random.Random(seed))
        faults = Layout(*host).faults()
        assert faults == PlainLayout(*host).faults(), seed
        assert Layout(*host).corrected() == PlainLayout(*host).corrected(), seed
        seen.update(*faults.values())
    assert seen == set(Fault)
