"""Long recordings, long trials and long journals: what they cost as they grow."""

import json
import re
import subprocess
import sys
from pathlib import Path
from statistics import median

import pytest

from nictune.app.files.snapshots import load_snapshot
from tests.bench.bench_console import DRAG, PRESS, with_bytecode  # noqa: F401 (a fixture)
from tests.bench.terminal import on_terminal
from tests.support.recordings import write_long
from tests.support.terminal import NICTUNE

HOUR = 3600  # frames
FRAME_IN_JSON = 91  # kB, as nictune 0.1.0 saved one of demo:big
FLAT = 1.1
FIRST_FRAME = r"line rate(?s:.*)softirq"

# It runs a command, and then prints what that has cost.
MEASURED = """
import atexit, json, sys, time
from nictune.app.cli.main import main

def tell():
    status, io = (dict(line.split(":") for line in open(f"/proc/self/{name}")) for name in ("status", "io"))
    peak = int(status["VmHWM"].split()[0]) / 1e3
    print(json.dumps({"mb": peak, "written": int(io["wchar"]) / 1e6, "ms": 1000 * time.process_time()}))

atexit.register(tell)
"""
# Simulating ten hours would take minutes, so the host's first frames come again and again.
REPEATING = """
from itertools import cycle
from nictune.app.workflows.host.monitor import Subscription

read, frames = Subscription.read, []
again = cycle(frames)

async def repeating(subscription):
    if len(frames) == 10:
        return next(again)
    frames.extend(filter(None, [frame := await read(subscription)]))
    return frame

Subscription.read = repeating
"""


def cost(*arguments, prelude=""):
    command = [sys.executable, "-c", f"{MEASURED}{prelude}main()", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_bytes_of_a_frame(row, tmp_path):
    """A minute of frames bears the host and the evidence too."""
    cost("snapshot", "demo:big", "--seconds", 60, "-o", path := tmp_path / "big.rec")
    each = path.stat().st_size / len(load_snapshot(path).frames) / 1e3
    row("A recorded frame of demo:big", each, FRAME_IN_JSON, limit=0.15, against="0.1.0's JSON", unit="kB")


@pytest.mark.parametrize("name", ["x.rec", "x.json"])
def test_memory_of_recording(name, row, tmp_path):
    def peak(hours):
        path = tmp_path / f"{hours}{name}"
        spent = cost("snapshot", "demo:server", "--seconds", hours * HOUR, "-o", path, prelude=REPEATING)
        assert len(load_snapshot(path).frames) == hours * HOUR
        path.unlink()
        return spent["mb"]

    row(
        f"Memory to record ten hours, {name[1:]}",
        peak(10),
        peak(1),
        limit=FLAT,
        against="one hour",
        unit="MB",
    )


def test_replay(row, tmp_path):
    cost("snapshot", "demo:server", "-o", tmp_path / "short.rec")
    short = load_snapshot(tmp_path / "short.rec")
    minute, hour, ten = (write_long(tmp_path / f"{n}.rec", short, n) for n in (60, HOUR, 10 * HOUR))

    def first_frame(path):
        with on_terminal([NICTUNE, path]) as terminal:
            terminal.wait_for(FIRST_FRAME)
            return 1000 * terminal.cpu_seconds

    first_frame(minute)  # writes the bytecode
    pairs = sorted(((first_frame(ten), first_frame(minute)) for _ in range(5)), key=lambda ms: ms[0] / ms[1])
    row("First frame of a ten-hour recording", *pairs[2], limit=2, against="one minute")
    row(
        "Memory to replay ten hours", replayed(ten), replayed(hour), limit=FLAT, against="one hour", unit="MB"
    )
    judged = [cost("advise", path)["mb"] for path in (ten, hour)]
    row("Memory to judge ten hours", *judged, limit=FLAT, against="one hour", unit="MB")


def replayed(path):
    """The replay is paused, and dragged along its whole timeline."""
    with on_terminal([NICTUNE, path]) as terminal:
        terminal.wait_for(FIRST_FRAME)
        terminal.send("z")
        terminal.rest(0.3)
        for x in range(20, 190, 10):
            terminal.mouse(DRAG if x > 20 else PRESS, x, terminal.size[1] - 2)
            terminal.wait_for(r"\d\d:\d\d:\d\d")
            terminal.rest(0.1)
        status = Path(f"/proc/{terminal.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1e3


def test_disk_writes_of_a_trial(row, tmp_path):
    """The journal's writes and the demo's own count too."""
    load = tmp_path / "load.yaml"
    load.write_text("address: 198.18.2.2\nseconds: 1\nwarmup: 0\nclients: [{host: a, streams: 10}]\n")

    def written(pairs):
        change = ("--set", "eth2/coalesce/rx-usecs=50", "--tolerate-loss", "--yes")
        return cost("trial", "demo:server", "--load", load, "--pairs", pairs, *change)["written"]

    written(2)  # writes the bytecode
    row("Disk writes of a trial of 60 pairs", written(60), written(6), limit=11, against="6 pairs", unit="MB")


def test_undo(row, tmp_path):
    """One apply and its undo are copied under new ids. The next apply finds them, as after a long sweep."""
    change = ("apply", "demo:server", "--set", "eth2/ring/rx=1024", "--yes")
    cost(*change)
    cost("undo", "demo:server", "--yes")
    (journal,) = tmp_path.glob("xdg-state/nictune/journal/*.jsonl")
    pair = journal.read_text()

    def undo_ms(entries):
        copies = (re.sub(r'"([0-9a-f]{12})"', rf'"\1-{number}"', pair) for number in range(entries // 2))
        journal.write_text("".join(copies))
        times = []
        for _ in range(3):
            cost(*change)
            times.append(cost("undo", "demo:server", "--yes")["ms"])
        return median(times)

    row("An undo after 8,000 finished entries", undo_ms(8000), undo_ms(800), limit=1.5, against="800")
