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


def test_rows_say_what_is_wrong_with_their_place():
    pins = {f"eth0/q{n}/cpus": cpu for n, cpu in enumerate(["0", "0", "4", "12", "5"])}
    rows = grid_of(topology(), 5, pins, frame(busy={5: 190})).rows
    assert [row.warnings for row in rows] == [
        ("remote", "shared CPU"),
        ("remote", "shared CPU"),
        ("shared core",),
        ("shared core",),
        ("CPU full",),
    ]


def test_an_empty_layer_says_why():
    assert grid_of(topology(), layer=Layer.XPS).why_empty == "eth0 offers no XPS."
