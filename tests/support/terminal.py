"""A real terminal: a tmux server of the test's own."""

import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.tools import need

NICTUNE = str(Path(sys.executable).with_name("nictune"))


class Terminal:
    def __init__(self, socket):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", str(socket)]

    def tmux(self, *arguments):
        return subprocess.run([*self._tmux, *arguments], capture_output=True, encoding="utf-8").stdout

    def start(self, *command, cwd="/", **environment):
        """When the command ends, its exit status stays on the screen."""
        settings = [f"{name}={value}" for name, value in ({"LC_ALL": "C.UTF-8"} | environment).items()]
        line = f'{shlex.join(["env", *settings, *map(str, command)])}; echo "status $?"; sleep 120'
        self.tmux("new-session", "-d", "-x", "100", "-y", "30", "-c", cwd, "sh", "-c", line)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def wait_for(self, pattern):
        deadline = time.monotonic() + 60
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p", "-J")):
            assert time.monotonic() < deadline, f"never saw {pattern!r} in:\n{screen}"
            time.sleep(0.05)
        return screen.split("\n")

    def mouse(self, button, x, y, release=False):
        self.type(f"\x1b[<{button};{x + 1};{y + 1}{'m' if release else 'M'}")


@pytest.fixture
def terminal(tmp_path_factory):
    need("tmux")
    terminal = Terminal(tmp_path_factory.mktemp("t") / "s")
    yield terminal
    terminal.tmux("kill-server")
