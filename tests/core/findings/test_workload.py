"""Which queues are busy, against the rule as it is worded."""

import random

from nictune.core.counters.columns import Steps
from nictune.core.counters.frame import Flow, Frame, NicRates
from nictune.core.findings.workload import BUSY_RATE, IN_USE_RATE, PART, Workload
from tests.support.scale import SCALE
from tests.support.values import host_of, port


def random_workload(rng):
    host = host_of(port("eth0", 5), port("eth1", 3))
    packets = {f"{q.nic}/rx{q.index}": rng.choice((0, 5, 30, 300, 499, 500, 9000)) for q in host.queues}
    nics = {nic.name: NicRates(Flow(rng.choice((1, 9000, 9000)), 0, 0), Flow(0, 0, 0)) for nic in host.nics}
    landing = {queue.id: rng.randrange(4) for queue in host.queues if rng.random() < 0.9}
    working = set(rng.sample(range(4), rng.randrange(3)))
    return Workload(host, Frame(1, 1, {}, None, packets, nics, {}), host.nics, landing, working, ())


def is_busy(load, queue):
    work, cpu = load.work[queue.id], load.landing.get(queue.id)
    in_use = [each.id for nic in load.nics if load.is_in_use(nic) for each in nic.queues]
    together = [load.work[each] for each in in_use if load.landing.get(each) == cpu]
    if work >= BUSY_RATE or cpu is None or queue.id not in in_use:
        return work >= BUSY_RATE
    return sum(together) >= (IN_USE_RATE if cpu in load.working else BUSY_RATE) and work >= PART * max(
        together
    )


def test_a_queue_is_busy_by_itself_or_as_part_of_a_busy_cpu():
    for seed in range(300 * SCALE):
        load = random_workload(random.Random(seed))
        assert load.busy == {queue.id for queue in load.host.queues if is_busy(load, queue)}, seed


def test_a_glance_at_a_full_cpu_is_brief_however_its_rates_round():
    host, seconds = host_of(port("eth0", 2)), 0.27
    packets = Steps(["eth0/rx0", "eth0/rx1"], [64, 0], seconds)
    frame = Frame(1, seconds, {}, None, packets, {"eth0": NicRates(Flow(240, 0, 0), Flow(0, 0, 0))}, {})
    load = Workload(host, frame, host.nics, {queue.id: 3 for queue in host.queues}, {3}, {3})
    assert load.presumed == {"eth0/q0": 120, "eth0/q1": 120}
