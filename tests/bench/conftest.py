"""The benchmarks, bench_*.py, run by `make bench`. Each measures us and a yardstick, and calls `row`."""

import math
import subprocess
from contextlib import closing
from dataclasses import dataclass

import pytest

from tests.bench import cost, shape
from tests.bench.ticking import TickingHost


@dataclass(frozen=True)
class Row:
    measure: str
    ours: float
    cost_check: float
    limit: float
    against: str
    unit: str

    @property
    def ratio(self):
        return self.ours / self.cost_check

    @property
    def holds(self):
        return self.ratio <= self.limit and (self.ours > 0 or not self.unit)  # only a count can be 0

    def cells(self):
        figures = f"{_figure(self.ours)} / {_figure(self.cost_check)} {self.unit}"
        verdict = "MISSES" if not self.holds else "holds" if self.limit < math.inf else ""
        return (
            self.measure,
            self.against,
            figures,
            f"{self.ratio:.3g}",
            f"{self.limit:g}".replace("inf", "-"),
            verdict,
        )


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


_ROWS: list[Row] = []


@pytest.fixture
def row():
    """`row("Start to first map", 410, 300, limit=2, against="an empty app")` adds a line to the table."""

    def add(measure, ours, cost_check, *, limit, against, unit="ms"):
        _ROWS.append(Row(measure, ours, cost_check, limit, against, unit))

    return add


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A benchmark fails once all its rows are in."""
    first = len(_ROWS)
    yield
    if missed := [row for row in _ROWS[first:] if not row.holds]:
        pytest.fail("\n".join(" | ".join(row.cells()) for row in missed), pytrace=False)


@pytest.fixture(scope="session")
def big_host(tmp_path_factory):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.fail("The 112-CPU host lives in a mount namespace, which takes root.", pytrace=False)
    with closing(TickingHost(tmp_path_factory.mktemp("big"))) as host:
        yield host


@pytest.fixture
def network_top_ms(big_host):
    return 1000 * cost.network_top_seconds(big_host)


def pytest_terminal_summary(terminalreporter):
    if not _ROWS:
        return
    table = [("Measure", "Against", "Ours / theirs", "Ratio", "At most", ""), *(r.cells() for r in _ROWS)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    terminalreporter.section("speed")
    for cells in table:
        line = "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        terminalreporter.line(line.rstrip(), red=cells[-1] == "MISSES")
    source = "from the corpus" if shape.CAPTURE.exists() else "GENERATED: there is no ../shared/corpus"
    terminalreporter.line(f"The 112-CPU host is {source}.")
