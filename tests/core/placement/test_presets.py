"""Unless a test says otherwise: node 0 is CPUs 0-3 with siblings 8-11, and node 1 is 4-7 with 12-15."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.core.errors import InputError
from nictune.core.host.host import Direction
from nictune.core.placement.presets import onto, preset
from tests.support.values import host_of, port, seeded, topology


def cpus_of(placement):
    return [int(cpu) for cpu in placement.wanted.values()]


def place(queues, node, name="spread", cpus=None):
    nic = port("eth0", queues, node)
    return preset(host_of(nic, cpus=cpus), name, [nic])


@pytest.mark.parametrize(
    ("queues", "node", "cpus", "gave_way"),
    [
        (4, 1, [4, 5, 6, 7], None),
        (3, 0, [1, 2, 3], None),
        (5, None, [1, 2, 3, 4, 5], None),
        (6, 1, [4, 5, 6, 7, 12, 13], "4 free cores, so the placement uses SMT siblings."),
        (6, 0, [1, 2, 3, 9, 10, 11], "3 free cores, so the placement uses SMT siblings."),
        (7, 0, [1, 2, 3, 9, 10, 11, 0], "uses SMT siblings, uses CPU 0's core."),
        (9, 0, [1, 2, 3, 9, 10, 11, 0, 8, 1], "uses SMT siblings, uses CPU 0's core, doubles up."),
    ],
)
def test_spread_gives_way_in_order_and_says_so(queues, node, cpus, gave_way):
    placement = place(queues, node)
    assert cpus_of(placement) == cpus
    assert [note.endswith(gave_way) for note in placement.notes] == ([True] if gave_way else [])


def test_isolated_cpus_are_left_alone():
    assert cpus_of(place(4, 1, cpus=topology(isolated={5, 13, 6}))) == [4, 7, 14, 12]


def test_leaving_the_own_node_is_said():
    placement = place(2, 1, cpus=topology(threads=1, isolated={4, 5, 6, 7}))
    assert cpus_of(placement) == [1, 2]
    assert "is on node 1, which has no CPU to spare" in placement.notes[0]


def test_other_nics_queues_are_avoided():
    ours, theirs = port("eth0", 2, 1), port("eth1", 2, 1)
    host = host_of(ours, theirs, pins={"eth1/q0/cpus": "4", "eth1/q1/cpus": "0-15", "eth0/q0/cpus": "5"})
    assert cpus_of(preset(host, "spread", [ours])) == [5, 6]
    assert cpus_of(preset(host, "spread", [ours, theirs, ours])) == [4, 5, 6, 7]


def test_rx_and_tx_of_a_ring_stay_together():
    nic = port("eth0", 2, 1, (Direction.RX, Direction.TX))
    assert cpus_of(preset(host_of(nic), "spread", [nic])) == [4, 4, 5, 5]


def test_the_other_presets():
    assert cpus_of(place(4, 1, "all-nodes")) == [1, 4, 2, 5]
    assert cpus_of(place(3, 1, "single")) == [4, 4, 4]


def test_a_target_gives_each_queue_one_cpu():
    nic = port("eth0", 3)
    assert cpus_of(onto(host_of(nic), nic.queues, [4, 12])) == [4, 12, 4]
    assert cpus_of(onto(host_of(nic, cpus=topology(isolated={5})), nic.queues[:1], [5])) == [5]
    with pytest.raises(InputError, match="CPU 99 is no longer online"):
        onto(host_of(nic), nic.queues, [99])


def test_bad_requests():
    with pytest.raises(InputError, match="Did you mean spread"):
        place(1, 0, "spred")
    with pytest.raises(InputError, match="eth0 has no interrupts"):
        place(0, 0)


@seeded(80)
@given(st.integers(1, 3), st.integers(1, 5), st.sampled_from([1, 2, 4]), st.integers(1, 24), st.data())
def test_spread_keeps_its_rules_on_any_host(nodes, cores, threads, queues, data):
    node = data.draw(st.integers(0, nodes - 1))
    isolated = data.draw(st.sets(st.integers(0, 20), max_size=5)) - {node * cores}
    cpus = topology(nodes, cores, threads, isolated)
    placement = place(queues, node, cpus=cpus)
    pool = [cpu for cpu in cpus.cpus if cpu.node == node and not cpu.isolated]
    free = [cpu for cpu in pool if cpu.core != 0]
    free_cores = {cpu.core for cpu in free}
    chosen = [cpus.find(cpu) for cpu in cpus_of(placement)]
    used = Counter(chosen)
    assert len(chosen) == queues
    assert set(chosen) <= set(pool)
    assert max(used.values()) - min(used[cpu] for cpu in pool) <= 1
    assert len({cpu.core for cpu in chosen} - {0}) == min(queues, len(free_cores))
    assert any(cpu.core == 0 for cpu in chosen) == (queues > len(free) and free != pool)
    assert bool(placement.notes) == (queues > len(free_cores))
