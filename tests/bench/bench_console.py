"""The console's side: one tick, the start, a drag, bigger maps, and memory over time."""

import json
import re
import sys
import time
from statistics import fmean, median

import pytest

from nictune.app.ui.view import HISTORY
from tests.bench import cost, driven
from tests.bench.terminal import on_terminal
from tests.support.terminal import NICTUNE
from tests.support.terminal import Terminal as Tmux

TICKS, STARTS, MOVES = 60, 21, 120  # the findings are judged every 30 ticks
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("painted")

Empty().run()
"""
PRESS, DRAG = 0, 32  # the mouse's codes
HOME = "\x1b[H"


@pytest.fixture(autouse=True)
def with_bytecode(monkeypatch, tmp_path_factory):
    """As an installed program has it, whatever this environment forbids. It goes for the yardsticks too."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))


def test_console_tick(big_host, network_top_ms, row, tmp_path_factory):
    """In tmux at 200x50, with all ten NICs on the map: as it opens, and unfolded at the closest zoom."""
    tmux = Tmux(tmp_path_factory.mktemp("t") / "s")
    command = ["env", "-uCOLUMNS", "-uLINES", "COLORTERM=truecolor", *big_host.command(NICTUNE, "local")]
    try:
        with big_host.running():
            tmux.tmux("new-session", "-d", "-x", "200", "-y", "50", *command)
            tmux.wait_for(r"ens6f1 +×112 .* [\d.]+M")
            folded = tick_ms(tmux, big_host)
            tmux.press("G", "NPage", ">")
            tmux.wait_for(r"eno12399 q20 .* [\d.]+k(?s:.*)of 906 rows")
            unfolded = tick_ms(tmux, big_host)
    finally:
        tmux.tmux("kill-server")
    for view, (ours, lsirq) in (("NICs folded", folded), ("906 rows", unfolded)):
        row(f"The console for one tick, {view}", ours, lsirq, limit=0.8, against="lsirq")
        row(f"The console for one tick, {view}", ours, network_top_ms, limit=0.2, against="network-top")


def tick_ms(tmux, host):
    """The console with its children, and lsirq run once after each tick, so that both meet the same machine.

    Ticks are counted by the changes on the screen, so a console that falls behind gains nothing.
    """
    pid = int(tmux.tmux("display", "-p", "#{pane_pid}"))

    def loads():
        return re.findall(r"(?:softirq|busy)  .*", tmux.tmux("capture-pane", "-p", "-e"))

    def tick():
        before, deadline = loads(), time.monotonic() + 60
        while loads() == before:
            assert time.monotonic() < deadline, "the map has stopped"
            time.sleep(0.1)
        time.sleep(0.2)  # the rest of this tick's painting
        return cost.lsirq_seconds(host, runs=1)

    for _ in range(4):
        tick()
    started = cost.tree_seconds(pid)
    lsirq = fmean(tick() for _ in range(TICKS))
    return 1000 * (cost.tree_seconds(pid) - started) / TICKS, 1000 * lsirq


def test_start(row):
    """Until the map is painted with its first rates."""

    def start(argv, painted):
        with on_terminal(argv) as terminal:
            terminal.wait_for(painted)
            return 1000 * terminal.cpu_seconds

    def pair():
        return start([NICTUNE, "demo:server"], r"line rate(?s:.*)softirq"), start(
            [sys.executable, "-c", EMPTY_APP], "painted"
        )

    pair()  # writes the bytecode
    # The machine's pace can double within seconds, so only neighbours are compared.
    ours, empty = sorted((pair() for _ in range(STARTS)), key=lambda ms: ms[0] / ms[1])[STARTS // 2]
    row("Start to first map", ours, empty, limit=1.8, against="an empty Textual app")


@pytest.mark.parametrize("size", [(80, 24), (200, 50)], ids=["80x24", "200x50"])
def test_drag(size, row, tmp_path):
    """demo:big with all its ports: folded, and unfolded at the closest zoom, against 8 CPUs with 8 queues."""
    small = scenario(tmp_path, cpus=8, nics=1, queues=8)
    with (
        on_terminal([NICTUNE, small], size) as eight,
        on_terminal([NICTUNE, "demo:big"], size) as opened,
        on_terminal([NICTUNE, "demo:big"], size) as closest,
    ):
        drags = [Drag(eight, ""), Drag(opened, ""), Drag(closest, "G>>")]
        moves = [[drag.move(turn) for drag in drags] for turn in range(MOVES)]  # in turns, as the pace drifts
    (cpu, wall), *bigs = (
        [median(values) for values in zip(*its, strict=True)] for its in zip(*moves, strict=True)
    )
    for view, (big_cpu, big_wall) in zip(("nodes", "threads"), bigs, strict=True):
        name = f"Mouse move to repaint, demo:big, {size[0]}x{size[1]}, {view}"
        row(name, big_wall, wall, limit=1.5, against="8 CPUs")
        row(name, big_cpu, cpu, limit=1.5, against="8 CPUs", unit="ms of CPU")


class Drag:
    """Carries a row to and fro between two columns."""

    def __init__(self, terminal, keys):
        self._terminal = terminal
        terminal.wait_for("line rate")
        terminal.send("+++n")  # a tick every 10 s: the simulator's work is not the drag's
        terminal.wait_for("The NICs of")
        terminal.rest(0.5)
        terminal.send(f"{HOME}\r")  # all ports, as the console may have opened on one
        terminal.rest(0.5)
        terminal.send(keys)
        terminal.rest(1)
        self._y = terminal.size[1] // 2 - 2  # among the rows, at either size
        terminal.mouse(PRESS, 2, self._y)

    def move(self, turn):
        """The CPU time and the time that passed, in ms."""
        terminal = self._terminal
        terminal.rest(0.03)  # Textual paints at most 60 times a second
        cpu, started = terminal.cpu_seconds, time.perf_counter()
        terminal.mouse(DRAG, 24 + 24 * (turn % 2), self._y)
        terminal.wait_for("esc cancels")
        return 1000 * (terminal.cpu_seconds - cpu), 1000 * (time.perf_counter() - started)


def scenario(folder, cpus, nics, queues):
    """A demo's target: two nodes, and every queue busy on a CPU of its own while they last."""
    cards = [{"cpus": [(n * queues + q) % cpus for q in range(queues)]} for n in range(nics)]
    flows = [{"nic": f"eth{n}", "rate": 20_000 * queues, "flows": 2000, "request": 200} for n in range(nics)]
    processors = {"nodes": 2, "cores_per_node": cpus // 4, "threads_per_core": 2}
    path = folder / f"host-{cpus}.yaml"
    path.write_text(json.dumps({"version": 1, "processors": processors, "nics": cards, "traffic": flows}))
    return f"demo:{path}"


def drive(folder, target, keys, *ticks):
    report = folder / "report.json"
    with on_terminal([sys.executable, driven.__file__, target, keys, report, *map(str, ticks)]) as terminal:
        terminal.discard_until(driven.DONE)
    return json.loads(report.read_text())


def test_ten_times_the_cells(row, tmp_path):
    """160 CPUs by 80 queues against 500 by 256, unfolded, with a full history. Imports do not count."""

    def costs(cpus, queues):
        report = drive(tmp_path, scenario(tmp_path, cpus, 8, queues), "G", 10, 10 + HISTORY)
        first, last = report["notes"]
        return 1000 * (last["seconds"] - first["seconds"]) / HISTORY, (
            last["bytes"] - report["imported"]
        ) / 1e6

    (small_ms, small_mb), (big_ms, big_mb) = costs(160, 10), costs(500, 32)
    row("Ten times the cells: time for one tick", big_ms, small_ms, limit=12, against="a tenth")
    row("Ten times the cells: memory", big_mb, small_mb, limit=12, against="a tenth", unit="MB")


def test_memory_over_time(row, tmp_path):
    early, late = (note["bytes"] / 1e6 for note in drive(tmp_path, "demo:server", "", 2000, 10_000)["notes"])
    row("Memory after 10,000 ticks", late, early, limit=1.05, against="after 2,000", unit="MB")
