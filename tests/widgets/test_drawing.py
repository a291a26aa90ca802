"""The arithmetic behind the map and the gauges."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.segment import Segment
from textual.color import Color

from nictune.core.counters.frame import Flow
from nictune.core.map.traffic import LinkUse
from nictune.themes import built_in
from nictune.widgets.charts import bar, history
from nictune.widgets.filters import NoColours
from nictune.widgets.gauge_card import Timeline, card, in_line
from nictune.widgets.gauges import packet_gauge
from nictune.widgets.heatmap.cells import short_number
from nictune.widgets.heatmap.layout import MapLevel, fit_columns
from nictune.widgets.heatmap.screen_lines import Part, fit_lines, row_height, rows_that_fit
from nictune.widgets.palette import Palette
from tests.support.values import seeded, topology
from tests.themes.test_themes import palette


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
        ((2, 6, 4), 120, MapLevel.CPU),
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
    tall = row_height(rows, rows_that_fit(height, MapLevel.CPU, False))
    parts = [part for part, _ in fit_lines(rows, height, 0, MapLevel.CPU, False, tall)]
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


def test_rows_keep_their_height_while_the_bars_can_give_way():
    assert (row_height(8, 25), row_height(8, 18), row_height(8, 18, held=2), row_height(8, 16, held=2)) == (
        2,
        1,
        2,
        1,
    )


@pytest.mark.parametrize("height", [1, 2, 4, 5, 9])
@pytest.mark.parametrize("rate", [None, 0, 0.2, 45_300, 9.21e9])
def test_a_gauge_fills_its_room_exactly(height, rate):
    flows = [None, Flow(5, 500, 0), None if rate is None else Flow(rate, rate * 100, 0)]
    gauge, timeline = (
        packet_gauge("rx", "primary", flows, LinkUse(0.2, 100, "ens6f1np1")),
        Timeline([1] * 3, [1]),
    )
    for width in range(25, 110):
        if height >= 4:
            lines = card(gauge, timeline, width, height, palette("dark"))
            assert [Segment.get_line_length(line) for line in lines] == [width] * height
        else:
            lines = in_line([gauge] * 3, timeline, width + 53, height, palette("dark"))
            assert Segment.get_line_length(lines[0]) == width + 53


def test_without_colour_only_trouble_is_reversed():
    colours = Palette({**built_in("monochrome").colours}, plain=True)
    looks = [colours.alarm, colours.heat(1), colours.heat(0.7), colours.load(94)]
    drawn = NoColours(colours.colour("background")).apply([Segment("x", s) for s in looks], Color(0, 0, 0))
    assert [bool(segment.style.reverse) for segment in drawn] == [True, False, False, False]
