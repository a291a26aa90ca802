"""An unattended recording catches a short burst of loss on a real kernel, and its report explains it."""

import subprocess
import time
from datetime import datetime

import pytest

from nictune.app.files.snapshots import load_snapshot
from tests.lab.cli import started
from tests.lab.test_path import PORT, READER, datagrams, perl, socket_drops
from tests.support.terminal import NICTUNE

pytestmark = pytest.mark.lab

BEFORE, AFTER = 3, 6


def test_a_burst_of_two_seconds_at_a_udp_socket_is_caught_and_reported(guest, tmp_path):
    path, report = tmp_path / "burst.rec", tmp_path / "burst.md"
    pid = perl(guest, READER, "statsd")
    assert socket_drops(guest) == 0
    with started(
        "snapshot", "-o", path, "--trigger", "loss", "--before", BEFORE, "--seconds", AFTER
    ) as process:
        assert any("Waiting for loss" in line for line in process.stdout), "it ended without waiting"
        time.sleep(BEFORE + 3)
        assert not path.exists(), f"it fired with no burst: {load_snapshot(path).trigger}"
        began = time.time()
        datagrams(each=70, seconds=2)
        ended = time.time()
        said = process.communicate(timeout=120)[0]
    assert process.returncode == 0 and "The trigger has fired: udp-buffer" in said, said

    saved = load_snapshot(path)
    series, fired = saved.series, saved.trigger.time
    (burst,) = [event for event in series.events if event.stage == "udp-buffer"]
    assert burst.lost == pytest.approx(socket_drops(guest), rel=0.01) and burst.lost > 1000
    assert began < fired == burst.time < ended + 2
    assert series.time_at(0) - series[0].seconds < fired - BEFORE and series.time_at(-1) > fired + AFTER - 1

    subprocess.run([NICTUNE, "report", path, "-o", report], check=True, timeout=120)
    text = report.read_text().replace("\\", "")
    problem = text.split("\n\n")[1]
    assert "at the udp-buffer stage" in problem and f":{PORT} statsd (pid {pid})" in problem, text
    assert f"to {datetime.fromtimestamp(burst.end):%H:%M:%S}" in problem, text
    assert f"went off at {datetime.fromtimestamp(fired):%H:%M:%S}" in text, text
