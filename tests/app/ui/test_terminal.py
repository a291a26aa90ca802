"""The installed program in a real terminal, with the escape codes that a real mouse sends."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.app.driving import stored
from tests.backends.processes import alive, until

NICTUNE = str(Path(sys.executable).with_name("nictune"))

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


class Terminal:
    def __init__(self, socket):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", str(socket)]

    def tmux(self, *arguments):
        return subprocess.run([*self._tmux, *arguments], capture_output=True, encoding="utf-8").stdout

    def wait_for(self, pattern):
        deadline = time.monotonic() + 60
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, f"never saw {pattern!r} in:\n{screen}"
            time.sleep(0.05)
        return screen.split("\n")

    def mouse(self, button, x, y, release=False):
        self.tmux("send-keys", "-l", f"\x1b[<{button};{x + 1};{y + 1}{'m' if release else 'M'}")


@pytest.fixture
def terminal(tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("t") / "s")
    yield terminal
    terminal.tmux("kill-server")


def cpus_of_q0():
    shown = subprocess.run([NICTUNE, "show", "demo:server", "--json"], capture_output=True, check=True)
    return json.loads(shown.stdout)["nics"][0]["queues"][0]["cpus"]


def test_a_real_mouse_drag_is_applied_and_undone_on_quitting(terminal):
    command = f'"{NICTUNE}" demo:server; echo "status $?"; sleep 120'
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "30", "sh", "-c", command)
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

    for key, then in (("a", "run 2 commands"), ("y", "Done: 2 applied"), ("Enter", "Nothing staged")):
        terminal.tmux("send-keys", key)
        terminal.wait_for(then)
    assert cpus_of_q0() == [12]

    for key, then in (
        ("q", "Keep the changes"),
        ("u", "Undo: run 2"),
        ("y", "Undone"),
        ("Enter", "status 0"),
    ):
        terminal.tmux("send-keys", key)
        terminal.wait_for(then)
    assert cpus_of_q0() == [0]


def test_a_terminal_that_closes_during_a_sweep_leaves_the_host_restored(terminal):
    terminal.tmux("new-session", "-d", "-x", "80", "-y", "24", NICTUNE, "demo:server")
    terminal.wait_for(r"\d+k pps")
    for key, then in (("S", "repeats"), ("Enter", "Sweep on demo-server"), ("y", "point 1/6: warming up")):
        terminal.tmux("send-keys", key)
        terminal.wait_for(then)
    assert stored()["ports"]["eth2"]["rx_usecs"] == 10
    console = psutil.Process(int(terminal.tmux("display", "-p", "#{pane_pid}")))
    terminal.tmux("kill-server")
    try:
        asyncio.run(until(lambda: not alive(console.pid)))
    finally:
        with suppress(psutil.NoSuchProcess):
            console.kill()
    assert stored()["ports"]["eth2"]["rx_usecs"] == 1
