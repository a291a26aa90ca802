"""The arithmetic behind the map and the gauges."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.core.counters.frame import Flow
from nictune.widgets.charts import bar, history
from nictune.widgets.gauges import gauge_scale
from nictune.widgets.heatmap.cells import short_number
from nictune.widgets.heatmap.layout import MapLevel, Part, fit_columns, fit_lines
from tests.support.values import seeded, topology


@seeded()
@given(
    st.integers(1, 8),
    st.integers(1, 32),
    st.sampled_from([1, 2, 4, 8]),
    st.integers(30, 300),
    st.sampled_from(MapLevel),
)
def test_every_cell_is_found_where_it_is_drawn(nodes, cores, threads, width, zoom):
    cpus = topology(nodes, cores, threads)
    columns = fit_columns(cpus, 9, width, zoom)
    assert columns.label + columns.window + columns.packets + columns.bar + columns.notes <= width
    assert sorted(columns.of_cpu) == sorted(cpus.ids)
    for column, start in enumerate(columns.starts):
        first = columns.first_to_show(column)
        left = columns.label + start - columns.starts[first]
        assert {columns.at(left + x, first) for x in range(columns.cell)} == {column}
        cpu = columns.groups[column][0]
        assert columns.cpus(columns.node(column)) == {each.id for each in cpus.on_node(cpu.node)}
        if zoom is not MapLevel.NODE:
            siblings = {cpu.core + thread * nodes * cores for thread in range(threads)}
            assert columns.cpus(columns.span(column, MapLevel.CORE)) == siblings


@pytest.mark.parametrize(
    ("shape", "width", "zoom"),
    [
        ((2, 4, 2), 80, MapLevel.CPU),
        ((2, 8, 2), 80, MapLevel.CORE),
        ((2, 8, 2), 160, MapLevel.CPU),
        ((2, 28, 2), 80, MapLevel.CORE),
        ((8, 32, 2), 200, MapLevel.NODE),
        ((1, 192, 1), 80, MapLevel.CORE),  # one node would make one column
    ],
)
def test_the_first_zoom_is_the_closest_that_fits(shape, width, zoom):
    assert fit_columns(topology(*shape), 9, width).zoom is zoom


@seeded()
@given(st.integers(1, 300), st.integers(8, 80))
def test_rows_never_push_the_cpu_loads_or_the_legend_off_the_map(rows, height):
    parts = [part for part, _ in fit_lines(rows, height, 0, MapLevel.CPU, False)]
    assert len(parts) <= height
    assert {Part.ROW, Part.SOFTIRQ, Part.BUSY, Part.LEGEND} <= set(parts)
    assert parts.count(Part.ROW) == min(rows, height - 7 - (height > 23))


@pytest.mark.parametrize(
    ("value", "width", "text"),
    [(84_000, 3, "84k"), (840_000, 3, ".8M"), (970_000, 3, "1M"), (1_700, 3, "2k"), (840_000, 4, "840k")],
)
def test_numbers_fit_their_cells(value, width, text):
    assert short_number(value, width) == text


def test_bars_and_history():
    assert bar(0.25, 10) == ("━━╸", "─" * 7)
    assert bar(0, 4)[0] == "" and bar(0.001, 4)[0] == "╸" and bar(7, 4) == ("━━━━", "")
    assert history([0, None, 50, 100], 1) == ["▁ ▃▆"]


@pytest.mark.parametrize(("size", "full"), [(60, 14_880_952), (42, 14_880_952), (1514, 812_744)])
def test_gauges_scale_to_ethernet_line_rate(size, full):
    scale = gauge_scale([Flow(1000, 1000 * size, 0)], 10_000)
    assert (round(scale.full), scale.basis) == (full, f"line rate at {max(size, 60)} B")


@pytest.mark.parametrize(("last", "speed"), [(Flow(5, 500, 0), None), (None, 10), (Flow(5e4, 5e7, 0), 10)])
def test_gauges_fall_back_to_the_peak(last, speed):
    scale = gauge_scale([Flow(9e4, 9e6, 0), None, last], speed)
    assert (scale.full, scale.basis) == (9e4, "peak")
