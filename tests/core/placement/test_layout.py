"""The layout's sets of bits against counting the queues on each CPU, over seeded hosts."""

import random

from msgspec.structs import replace

from nictune.core.host.host import Direction, Queue
from nictune.core.host.topology import Cpu, Topology
from nictune.core.placement.faults import Fault, QueueGroup
from nictune.core.placement.layout import Layout, Loads
from nictune.core.placement.planner import SteadyPlanner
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


def test_a_watch_keeps_its_plan_while_the_load_wavers_and_for_no_longer():
    topology = Topology(tuple(Cpu(n, n, 0) for n in range(6)))

    def plans(planner, weights, faults=(Fault.PILED,), **changed):
        groups = [
            QueueGroup((Queue("eth0", Direction.BOTH, n),), 0, 1, True, True, w)
            for n, w in enumerate(weights)
        ]
        groups[-1] = replace(groups[-1], **changed)
        steady = planner.corrected(topology, groups, Loads(), {groups[0]: faults})
        return [list(map(plan.get, groups)) for plan in (steady, Layout(topology, groups).corrected())]

    def keeps_its_plan(*weights, **more):
        planner = SteadyPlanner()
        first, _ = plans(planner, [100, 99, 98, 97])
        steady, fresh = plans(planner, weights, **more)
        assert fresh != first and steady in (first, fresh)
        return steady == first

    assert keeps_its_plan(97, 98, 99, 100)
    assert not keeps_its_plan(80, 98, 99, 100)
    assert not keeps_its_plan(97, 98, 99, 100, faults=(Fault.PILED, Fault.SIBLINGS))
    for changed in ({"cpu": 2}, {"busy": False}, {"movable": False}):
        assert not keeps_its_plan(97, 98, 99, 100, **changed)
