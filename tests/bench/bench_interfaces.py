"""`nictune local` on a node with 3,000 real veths, against one with 300."""

import json
import re
import sys
import time
from statistics import median

import pytest

from nictune.app.ui.view import HISTORY
from tests.bench.bench_console import with_bytecode  # noqa: F401 (a fixture)
from tests.bench.cost import tree_seconds
from tests.bench.terminal import on_terminal
from tests.support.container_node import container_node
from tests.support.terminal import NICTUNE

FEW, MANY, LIMIT, STARTS = 300, 3000, 12, 5
FIRST_TICK, TAB_TICKS = 10, 40
_ON_A_BRIDGE = 1000  # it takes 1,023
_RATES = r"\d+ pps|no loss"
# The program itself. It notes its memory, and the CPU time of all its processes, at every frame.
_NOTING = """
import json, os, sys, psutil
from nictune.app.cli.main import main
from nictune.app.workflows.host.history import LiveHistory
from nictune.app.workflows.host.pace import Pace
from tests.bench.cost import tree_seconds

report, add = open(sys.argv.pop(), "w", buffering=1), LiveHistory.add
def noting(history, frame):
    add(history, frame)
    print(json.dumps([tree_seconds(os.getpid()), psutil.Process().memory_info().rss]), file=report)
LiveHistory.add = noting
Pace.see = lambda *account: None  # or the console would slow down, and take half an hour over the same ticks
main()
"""


@pytest.fixture(scope="module")
def nodes():
    with container_node() as few, container_node() as many:
        for node, count in ((few, FEW), (many, MANY)):
            for first in range(0, count, _ON_A_BRIDGE):
                node.ip(f"link add cni{first} up type bridge mcast_snooping 0")
                node.add_pods(
                    [f"veth{n:08x}" for n in range(first, min(count, first + _ON_A_BRIDGE))], f"cni{first}"
                )
        yield few, many


def test_start(nodes, row):
    def start(node):
        with on_terminal(node.inside(NICTUNE, "local")) as terminal:
            terminal.wait_for(_RATES)
            return 1000 * tree_seconds(terminal.process.pid)

    start(nodes[0])  # writes the bytecode
    few, many = map(median, zip(*([start(node) for node in nodes] for _ in range(STARTS)), strict=True))
    row("3,000 interfaces: start to first frame", many, few, limit=LIMIT, against="300")


def test_ticks_and_memory(nodes, row, tmp_path):
    """The map runs until its history is full. Then each list of interfaces is on show for a while."""
    views = {
        "the map": ("", HISTORY),
        "Counters": ("4", TAB_TICKS),
        "the unfolded NICs": ("n\x1b[F\r", TAB_TICKS),
    }

    def costs(node):
        report = tmp_path / f"{node.pid}.jsonl"
        with on_terminal(node.inside(sys.executable, "-c", _NOTING, "local", report)) as terminal:
            terminal.wait_for(_RATES)
            terminal.send("--")  # four ticks a second
            spans = [_span(terminal, report, keys, ticks) for keys, ticks in views.values()]
        return [1000 * seconds for seconds, _ in spans], spans[-1][1] / 1e6

    (few_ms, few_mb), (many_ms, many_mb) = map(costs, nodes)
    for view, few, many in zip(views, few_ms, many_ms, strict=True):
        row(f"3,000 interfaces: one tick of {view}", many, few, limit=LIMIT, against="300")
    row("3,000 interfaces: memory", many_mb, few_mb, limit=LIMIT, against="300", unit="MB")


def _span(terminal, report, keys, ticks):
    """The CPU time of a tick after the keys, and the memory at the end."""

    def notes():
        return report.read_text().split("\n")[:-1]

    def note(number):
        while len(lines := notes()) < number:
            assert terminal.process.poll() is None
            terminal.send("")
            time.sleep(0.1)
        return json.loads(lines[number - 1])

    for key in re.findall(r"\x1b\[.|.", keys, re.DOTALL):
        terminal.send(key)
        note(len(notes()) + 2)
    first = len(notes()) + FIRST_TICK
    (began, _), (ended, memory) = note(first), note(first + ticks)
    return (ended - began) / ticks, memory
