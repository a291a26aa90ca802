"""A program on a pseudo-terminal, to time what it paints to the byte. Tmux could only be polled."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from contextlib import contextmanager

from tests.bench.cost import own_seconds

_PATIENCE = 60


class Terminal:
    def __init__(self, process, master, size):
        self.process, self._master, self.painted = process, master, b""
        self.size = size

    @property
    def cpu_seconds(self):
        return own_seconds(self.process.pid)

    def send(self, text):
        """What was painted before is forgotten."""
        self.rest(0)
        self.painted = b""
        os.write(self._master, text.encode())

    def mouse(self, button, x, y):
        self.send(f"\x1b[<{button};{x + 1};{y + 1}M")

    def wait_for(self, pattern):
        deadline = time.monotonic() + _PATIENCE
        while not (found := re.search(pattern.encode(), self.painted)):
            assert self._read(deadline - time.monotonic()), f"never saw {pattern!r} in {self.painted[-2000:]}"
        return found

    def discard_until(self, text):
        """For a long run, whose painting would fill the memory."""
        while text.encode() not in self.painted:
            self.painted = self.painted[-2000:]
            assert self._read(_PATIENCE), f"never saw {text!r} in {self.painted}"

    def rest(self, seconds):
        """Until nothing has been painted for so long."""
        while self._read(seconds):
            pass

    def _read(self, seconds):
        if ready := select.select([self._master], [], [], max(0, seconds))[0]:
            try:
                self.painted += os.read(self._master, 1 << 20)
            except OSError:
                raise AssertionError(
                    f"it ended with:\n{self.painted[-3000:].decode(errors='replace')}"
                ) from None
        return bool(ready)


@contextmanager
def on_terminal(argv, size=(200, 50)):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
    environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
    process = subprocess.Popen(
        argv, stdin=slave, stdout=slave, stderr=slave, env=environment, start_new_session=True
    )
    os.close(slave)
    try:
        yield Terminal(process, master, size)
    finally:
        process.kill()
        process.wait()
        os.close(master)
