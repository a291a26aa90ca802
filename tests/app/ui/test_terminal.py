"""The installed program in a real terminal, with the escape codes that a real mouse sends."""

import asyncio
import json
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.demo_host import stored
from tests.support.processes import alive, until
from tests.support.terminal import NICTUNE


def cpus_of_q0():
    shown = subprocess.run([NICTUNE, "show", "demo:server", "--json"], capture_output=True, check=True)
    return json.loads(shown.stdout)["nics"][0]["queues"][0]["cpus"]


def test_a_real_mouse_drag_is_applied_and_undone_on_quitting(terminal):
    terminal.start(NICTUNE, "demo:server")
    lines = terminal.wait_for(r"\d+k pps")
    row = next(y for y, line in enumerate(lines) if line.startswith(" q0 "))
    header = next(line for line in lines if line.startswith(" CPU "))
    start, end = (re.search(rf"(?<= ){cpu}\b", header).start() for cpu in (0, 12))

    terminal.mouse(0, start, row)
    for x in range(start + 3, end + 1, 3):
        terminal.mouse(32, x, row)
    terminal.mouse(32, end, row)
    terminal.wait_for("q0 → CPU 12")
    terminal.mouse(0, end, row, release=True)
    terminal.wait_for(r"echo 12 > /proc/irq/48/smp_affinity_list +# eth2 q0, was 0")
    assert cpus_of_q0() == [0]

    for key, then in (("a", "run 2 commands"), ("y", "q0: CPU 0 → 12")):
        terminal.press(key)
        terminal.wait_for(then)
    assert cpus_of_q0() == [12]

    for key, then in (("q", "Keep the changes"), ("u", "Undo: run 2"), ("y", "status 0")):
        terminal.press(key)
        terminal.wait_for(then)
    assert cpus_of_q0() == [0]


def test_a_message_stays_whole_while_the_map_under_it_changes(terminal):
    program = """
from rich.segment import Segment
from textual.app import App
from nictune.widgets.lines import PaintedLines, strip_of

class Count(PaintedLines):
    DEFAULT_CSS = "Count { height: 1fr; }"
    BINDINGS, can_focus, count = [("n", "next"), ("m", "tell"), ("c", "clear")], True, 0

    def paint(self, lines):
        return [strip_of([Segment(str(self.count) * 100)], self.size.width, self.rich_style)] * len(lines)

    def action_next(self):
        self.count += 1
        self.repaint_changes()

    def action_tell(self):
        self.notify("a message", timeout=120)

    def action_clear(self):
        self.app.clear_notifications()

class Counting(App):
    def compose(self):
        yield Count()

Counting().run()
"""
    terminal.start(sys.executable, "-c", program, COLUMNS=100, LINES=30)
    terminal.wait_for(r"(0{100}\s*){30}")
    for key, then in (
        ("n", r"(1{100}\s*){30}"),
        ("m", "a message"),
        ("n", r"2{10}.*a message(?s:.*)2{100}\s*$"),
        ("c", r"(2{100}\s*){30}"),
        ("n", r"(3{100}\s*){30}"),
    ):
        terminal.press(key)
        terminal.wait_for(then)


def test_a_terminal_that_closes_during_a_sweep_leaves_the_host_restored(terminal):
    terminal.tmux("new-session", "-d", "-x", "80", "-y", "24", NICTUNE, "demo:server")
    terminal.wait_for(r"\d+k pps")
    for key, then in (("S", "repeats"), ("Enter", "Sweep on demo-server"), ("y", "point 1/8: warming up")):
        terminal.press(key)
        terminal.wait_for(then)
    assert stored()["ports"]["eth2"]["rx_usecs"] == 0
    console = psutil.Process(int(terminal.tmux("display", "-p", "#{pane_pid}")))
    terminal.tmux("kill-server")
    try:
        asyncio.run(until(lambda: not alive(console.pid)))
    finally:
        with suppress(psutil.NoSuchProcess):
            console.kill()
    assert stored()["ports"]["eth2"]["rx_usecs"] == 1


ON_A_MAC = (
    "import sys; from nictune.app.cli.commands import console; from nictune.app.cli import main;"
    " sys.platform = 'darwin'; main.main()"
)


def test_a_machine_that_cannot_be_tuned_begins_at_the_connect_screen(terminal):
    terminal.start(sys.executable, "-c", ON_A_MAC, "--read-only")
    assert "this machine" not in "".join(terminal.wait_for("demo:router"))
    terminal.type("demo:routr\r")
    terminal.wait_for("Did you mean router")
    terminal.press("BSpace")
    terminal.wait_for("demo:rout +as typed")
    terminal.type("er\r")
    terminal.wait_for(r"(?s)demo-router.*\d+k pps")
    terminal.press("q")
    terminal.wait_for("status 0")


def test_leaving_the_connect_screen_ends_a_console_without_a_host(terminal):
    terminal.start(NICTUNE, "connect", "--read-only")
    terminal.wait_for("this machine")
    terminal.press("Escape")
    terminal.wait_for("status 0")


def test_a_console_that_gets_no_keys_does_not_look_for_them(terminal):
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "30", NICTUNE, "demo:server")
    terminal.wait_for(r"\d+k pps")
    tasks = Path(f"/proc/{terminal.tmux('display', '-p', '#{pane_pid}').strip()}/task")

    def wakeups():
        """Only the thread that waits for keys uses select."""
        return [
            re.search(r"\nvoluntary_ctxt_switches:.*", (task / "status").read_text())[0]
            for task in tasks.iterdir()
            if re.search("select|poll_schedule", (task / "wchan").read_text())
        ]

    time.sleep(2)
    before = wakeups()
    time.sleep(1)
    assert wakeups() == before != []


def test_a_byte_that_is_no_text_and_a_lone_escape_are_both_survived(terminal):
    terminal.start(NICTUNE, "demo:server")
    terminal.wait_for(r"\d+k pps")
    terminal.press("n")
    terminal.wait_for("The NICs of")
    terminal.tmux("send-keys", "-H", "ff")
    terminal.press("Escape")
    terminal.wait_for(r"\A(?!(?s:.*)The NICs of)(?s:.*)softirq")
    terminal.press("q")
    terminal.wait_for("status 0")
