"""A benchmark's figures are read as it meant them, or not at all."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.core.measure.benchmarks import BENCHMARKS
from nictune.core.measure.costs import own_limits, paired_costs
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.own_figures import Figure, Unread, read_figure
from tests.support.values import seeded


def read(output, unit="", **finder):
    return read_figure(Figure("mine", "higher", "sum", unit, **finder), output).value


@pytest.mark.parametrize(
    ("output", "match", "unit", "value"),
    [
        ("rate 5\nrate 7\n", r"^rate (\d+)$", "", 7),
        ("rate 12,345.5 req/s", r"rate (\S+)", "req/s", 12345.5),
        ("GET,120,345", r"GET,(\d+),", "", 120),
        ("rate 12.5k", r"rate ([\d.]+)", "req/s", 12500),
        ("rate 12.5k", r"rate ([\d.]+)", "kreq/s", 12.5),
        ("rate 1.5e+06.", r"rate (\S+)\.", "", 1.5e6),
        ("it was 17.", r"was ([\d.]+)", "", 17),
        ("p99 850.00us", r"p99 ([\d.]+)", "ms", 0.85),
        ("p99 1.20s", r"p99 (\S+)", "ms", 1200),
        ("p99 3 msec", r"p99 (\S+)", "µs", 3000),
        ("p99 3 max 9", r"p99 (\S+)", "ms", 3),
        ("940 Mbits/sec", r"(\d+) .bits", "Mbit/s", 940),
    ],
)
def test_a_pattern_gives_the_number_in_the_figures_unit(output, match, unit, value):
    assert read(output, unit, match=match) == pytest.approx(value)


@pytest.mark.parametrize(
    ("output", "match", "why"),
    [
        ("rate 12,345", r"rate ([\d.]+)", "only the part 12 "),
        ("rate 12.5", r"rate (\d+)", "only the part 12 "),
        ("rate 1.5e+06", r"rate ([\d.]+)", "only the part 1.5 "),
        ("rate 123 req", r".*(\d+) req", "only the part 3 "),
        ("12.5 req", r"(\d+) req", "only the part 5 "),
        ("12,345 req", r"(\d+) req", "only the part 345 "),
        ("rate 12,5", r"rate (\S+)", "not a number"),
        ("rate nan", r"rate (\S+)", "not a number"),
        ("rate 1e999", r"rate (\S+)", "not a finite number"),
        ("1.2 Gbits/sec", r"([\d.]+) .bits", "in Gbits, but the figure's unit is Mbit/s"),
        ("nothing", r"rate (\d+)", "matches nothing"),
    ],
)
def test_what_could_be_misread_is_refused(output, match, why):
    with pytest.raises(Unread, match=why):
        read(output, "Mbit/s", match=match)


@seeded()
@given(st.floats(0, 1e15), st.sampled_from(["{}", "{:.3f}", "{:,.2f}", "{:e}"]), st.sampled_from([None, 2]))
def test_any_printed_number_comes_back(number, form, indent):
    text = form.format(number)
    assert read(f"rate: {text} req/s\n", match=r"rate: (\S+)") == float(text.replace(",", ""))
    document = json.dumps({"jobs": [{"ms": {"99.0": number}}]}, indent=indent)
    assert read(f'[12:00] go\n{document}\n{{"done": 1}}\nbye', json="jobs[0].ms.99.0") == number


@pytest.mark.parametrize(
    ("output", "why"),
    [
        ('{"a": true}', "not a number"),
        ('{"a": NaN}', "finite"),
        ('{"b": 1}', "nowhere"),
        ("[" * 9999, "no JSON"),
    ],
    ids=range(4),
)
def test_a_path_that_finds_no_number_says_why(output, why):
    with pytest.raises(Unread, match=why):
        read(output, json="a")


@pytest.mark.parametrize(
    ("tool", "output", "values"),
    [
        (
            "wrk",
            "  Latency 1.1ms 9ms 99%\n     50%  850.00us\n     99%    1.02s \nRequests/sec:   2101.55",
            [2101.55, 0.85, 1020],
        ),
        (
            "redis-benchmark",
            '"GET","1987.28","0.4","0.2","0.447","0.7","1.119","5.5"',
            [1987.28, 0.447, 1.119],
        ),
        (
            "pgbench",
            "latency average = 1.52 ms\ntps = 657.9 (without initial connection time)",
            [657.9, 1.52],
        ),
    ],
)
def test_the_ready_made_entries_read_their_tools(tool, output, values):
    assert [read_figure(each, output).value for each in BENCHMARKS[tool].figures] == pytest.approx(values)


def test_a_figure_of_the_users_is_a_cost():
    limits = own_limits(LoadSpec(figures=(Figure("errors", "lower", "sum"), Figure("hits", "higher", "sum"))))
    old, new = ([{"errors": n * by, "hits": n * by} for n in (10, 11, 12)] for by in (1, 2))
    assert [paired_costs(*runs, "throughput", limits) for runs in ((old, new), (new, old))] == [
        ("errors",),
        ("hits",),
    ]
