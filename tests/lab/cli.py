"""The installed command, run as a user runs it."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.lab.hosts import SSH_CONFIG, wait_for
from tests.support.terminal import NICTUNE


def _argv(command, arguments, target):
    # The target is never left out: that would mean the machine that runs the tests.
    return [NICTUNE, command, target, "-F", str(SSH_CONFIG), *map(str, arguments)]


def nictune(command, *arguments, target="guest", stdin="", status=0, seconds=200):
    done = subprocess.run(
        _argv(command, arguments, target), input=stdin, capture_output=True, text=True, timeout=seconds
    )
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done


@contextmanager
def started(command, *arguments, target="guest"):
    """A running nictune, with its errors merged into its output. It does not outlive the block."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    earlier = _steps_announced()
    with subprocess.Popen(_argv(command, arguments, target), text=True, **pipes) as process:
        process.earlier_steps = earlier
        try:
            yield process
        finally:
            process.kill()


def sets(*assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


def apply(*assignments, options=(), **how):
    return nictune("apply", *sets(*assignments), *options, "--yes", **how)


def undo(*options, **how):
    return nictune("undo", *options, "--yes", **how)


def show(*options, **how):
    return json.loads(nictune("show", "--json", *options, **how).stdout)


def commands(preview):
    """The command lines of a plan, without their remarks."""
    return [line.partition("  # ")[0].strip() for line in preview.splitlines() if not line.startswith("#")]


def _steps_announced():
    journals = Path(os.environ["XDG_STATE_HOME"]).glob("nictune/journal/*.jsonl")
    return sum(path.read_text().count('{"type":"step"') for path in journals)


def wait_for_step(process, number):
    """Return as soon as the journal on disk announces a step of a `started` process, counted from 1."""

    def announced():
        assert process.poll() is None, process.stdout.read()
        return _steps_announced() - process.earlier_steps >= number

    wait_for(announced, f"step {number}", pause=0.002)
