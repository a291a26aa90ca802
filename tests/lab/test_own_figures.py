"""A figure belongs to its run, against a real netperf and a real kernel's counters."""

import json
import socket
import threading
import time

import pytest

from nictune.app.workflows.host.session import open_session
from nictune.app.workflows.measure.load import running_load
from nictune.app.workflows.measure.recorder import record
from nictune.backends.connection import Options
from nictune.core.measure.load_spec import Client, LoadSpec
from tests.lab.cli import started
from tests.lab.hosts import changed

pytestmark = pytest.mark.lab

RATE, MOST_SECONDS = 800, 120


async def test_a_snapshot_under_a_running_load_has_its_round_trip(standing_guest, clients, ssh_config):
    """The witnesses are the kernel's count of requests, and the times that netperf took of each."""
    load = LoadSpec("198.18.2.2", (Client("client1", 3),), seconds=60, warmup=1)
    async with open_session("guest", Options(ssh_config=ssh_config)) as session:
        async with running_load(session, load) as run:
            figures = (await record(session, "", 4, run)).figures()
        after, timed = await record(session, "", 1, run), run.result().latency
    print(figures["round-trip"], 3e6 / figures["rx"], timed)
    assert figures["round-trip"] == pytest.approx(3e6 / figures["rx"], rel=0.2) and "p99" not in figures
    assert timed.p50 / 2 < figures["round-trip"] < 2 * timed.p99
    assert (after.load, after.cautions) == (None, ())


def test_a_trial_leaves_out_our_connection_and_is_invalid_once_the_traffic_has_died(guest, tmp_path):
    done, deadline = threading.Event(), time.monotonic() + MOST_SECONDS

    def send():
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            while not done.wait(0.05) and time.monotonic() < deadline:
                for _ in range(RATE // 20):
                    sender.sendto(b"x" * 64, ("198.18.2.2", 9))

    (tmp_path / "none.yaml").write_text("{tool: none, seconds: 2, warmup: 0}")
    arguments = ["--load", tmp_path / "none.yaml", "--set", "sysctl/net.core.somaxconn=999", "--pairs", 2]
    before, said, thread = guest.dump(), "", threading.Thread(target=send)
    thread.start()
    try:
        with started("trial", *arguments, "--yes", "-o", tmp_path / "trial.json") as process:
            for line in process.stdout:
                said += line
                if line.startswith("run 3/4"):
                    done.set()
            assert process.wait() == 1, said
    finally:
        done.set()
        thread.join()
    print(said)
    trial = json.loads((tmp_path / "trial.json").read_text())
    assert "INVALID." in said and "stopped" in said and changed(before, guest.dump()) == {}
    assert "eth2" in trial["load"]["ports"] and "eth0" not in trial["load"]["ports"]
    assert trial["runs"][0]["figures"]["rx"] == pytest.approx(RATE, rel=0.3)
