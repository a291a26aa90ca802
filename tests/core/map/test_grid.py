"""The map as a value."""

from nictune.core.map.grid import Layer, Metric, build_grid
from tests.support.values import frame, host_of, port, topology


def grid_of(cpus, queues=2, pins=None, shown=None, **view):
    host = host_of(port("eth0", queues, node=1), cpus=cpus, pins=pins)
    return build_grid(host, shown, host.nics, **view)


def test_unknown_rates_are_not_zero():
    known, unknown = grid_of(topology(), shown=frame(interrupts={"eth0/q0": {}})).rows
    assert (known.cells, unknown.cells, unknown.packets) == ({}, None, None)


def test_packets_are_shared_out_by_interrupts_and_a_polled_queue_stays_on_its_cpu():
    shown = frame(
        interrupts={"eth0/q0": {4: 30, 5: 10}, "eth0/q1": {}},
        packets={"eth0/rx0": 600, "eth0/tx0": 200, "eth0/rx1": 900},
    )
    pins = {"eth0/q0/cpus": "4-5", "eth0/q1/cpus": "6"}
    rows = grid_of(topology(), pins=pins, shown=shown, metric=Metric.PACKETS).rows
    assert [row.cells for row in rows] == [{4: 600, 5: 200}, {6: 900}]


def notes(cpus, packets, **more):
    pins = {f"eth0/q{n}/cpus": str(cpu) for n, cpu in enumerate(cpus)}
    shown = frame(
        rx={"eth0": packets * len(cpus)}, packets={f"eth0/rx{n}": packets for n in range(len(cpus))}, **more
    )
    return [row.warnings for row in grid_of(topology(), len(cpus), pins, shown).rows]


def test_rows_say_what_is_wrong_with_their_place():
    assert notes([0, 0, 4, 12, 5], 9000, busy={5: 190}) == [
        ("remote", "shared CPU"),
        ("remote", "shared CPU"),
        ("shared core",),
        ("shared core",),
        ("CPU full",),
    ]


def test_idle_rows_and_the_best_spread_have_no_notes():
    assert not any(notes([0, 0, 4, 12, 5], 3))
    assert not any(notes([4, 5, 6, 7, 12, 13, 14, 15] * 2, 9000))


def test_slow_queues_that_fill_a_cpu_are_not_idle():
    assert notes([4] * 8, 37, busy={4: 200}) == [("CPU full", "shared CPU")] * 8


def test_an_empty_layer_says_why():
    assert grid_of(topology(), layer=Layer.XPS).why_empty == "eth0 offers no XPS."
