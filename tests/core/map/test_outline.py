"""Folding, idle rows and the hottest queues."""

from nictune.core.map.grid import build_grid
from nictune.core.map.outline import Outline, hottest_first, idle_keys
from tests.support.values import frame, host_of, port

HOST = host_of(
    port("eth0", 3, node=1),
    port("eth1", 2, node=0),
    pins={"eth0/q0/cpus": "0", "eth0/q1/cpus": "4", "eth0/q2/cpus": "5", "eth1/q0/cpus": "1"},
)


def grid_of(staged=None, **rates):
    return build_grid(HOST, frame(**rates), HOST.nics, staged=staged)


def test_a_folded_nic_sums_its_queues_and_keeps_their_marks():
    interrupts = {"eth0/q0": {0: 10}, "eth0/q1": {4: 20, 0: 1}, "eth0/q2": {5: 5}}
    grid = grid_of({"eth0/q0/cpus": "6"}, interrupts=interrupts, rx={"eth0": 700}, packets={"eth0/rx0": 600})
    nic, *others = Outline(folded=frozenset({"eth0"})).rows(grid)
    assert [row.label for row in others] == ["eth1 q0", "eth1 q1"]
    assert (nic.cells, nic.packets, nic.arrivals) == ({0: 11, 4: 20, 5: 5}, 700, {6})
    assert (nic.warnings, len(nic.keys)) == (("remote",), 3)


def test_a_folded_nic_of_unknown_queues_is_unknown():
    eth0, eth1 = Outline(folded=frozenset({"eth0", "eth1"})).rows(grid_of(interrupts={"eth0/q0": {}}))
    assert (eth0.cells, eth1.cells, eth1.packets) == ({}, None, None)


def test_idle_is_neither_unknown_nor_staged_nor_polled():
    interrupts = {"eth0/q0": {0: 50_000}, "eth0/q1": {4: 1}, "eth0/q2": {}, "eth1/q0": {}}
    assert idle_keys(grid_of(interrupts=interrupts)) == {"eth0/q1/cpus", "eth0/q2/cpus", "eth1/q0/cpus"}
    assert not idle_keys(
        grid_of({"eth0/q1/cpus": "6"}, interrupts=interrupts, packets={"eth0/rx2": 9000}, busy={1: 190})
    )


def test_a_polled_queue_on_a_full_cpu_is_the_hottest():
    interrupts = {"eth0/q0": {0: 50_000}, "eth0/q1": {4: 70_000}, "eth0/q2": {5: 3}, "eth1/q0": {}}
    ranked = hottest_first(grid_of(interrupts=interrupts, busy={5: 190}))
    assert [row.label for row in ranked] == ["eth0 q2", "eth0 q1", "eth0 q0"]
