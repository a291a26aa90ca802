"""Trials on traffic that is not nictune's own, against a real kernel's losses and a real driver's resets."""

import json
import socket
import threading
import time

import pytest

from tests.lab.cli import nictune
from tests.lab.hosts import changed

pytestmark = pytest.mark.lab

BURST, BURSTS_A_SECOND, MOST_SECONDS = 40, 10, 300


@pytest.fixture
def traffic():
    """Bursts of datagrams to the guest's discard port."""
    done, deadline = threading.Event(), time.monotonic() + MOST_SECONDS

    def send():
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            while not done.wait(1 / BURSTS_A_SECOND) and time.monotonic() < deadline:
                for _ in range(BURST):
                    sender.sendto(b"x" * 64, ("198.18.2.2", 9))

    thread = threading.Thread(target=send)
    thread.start()
    yield
    done.set()
    thread.join()


def trial(tmp_path, seconds, *arguments):
    (tmp_path / "none.yaml").write_text(f"{{tool: none, seconds: {seconds}, warmup: 0}}")
    done = nictune("trial", "--load", tmp_path / "none.yaml", "--pairs", 2, "--yes", "--json", *arguments)
    return json.loads(done.stdout)


def backlog_drops(guest):
    return sum(int(line.split()[1], 16) for line in guest.sh("cat /proc/net/softnet_stat").splitlines())


def test_a_trial_that_drops_live_traffic_is_stopped_in_its_first_new_run(guest, traffic, tmp_path):
    # RPS sends packets through the backlog, and coalescing hands it a burst at a time.
    guest.afterwards("ethtool -C eth2 rx-usecs 3")
    guest.sh("""
        ethtool -C eth2 rx-usecs 8000
        for mask in /sys/class/net/eth2/queues/rx-*/rps_cpus; do echo 2 > $mask; done""")
    before, dropped = guest.dump(), backlog_drops(guest)
    result = trial(tmp_path, 10, "--set", "sysctl/net.core.netdev_max_backlog=1")
    dropped = (at_the_end := backlog_drops(guest)) - dropped
    print(result["stopped"], f"{dropped} dropped in all")
    assert result["verdict"] == "worse" and "Drops on eth2 rose" in result["stopped"]
    assert "taken back at once" in result["stopped"] and all(run["arm"] == "old" for run in result["runs"])
    assert dropped > 0 and changed(before, guest.dump()) == {}
    assert backlog_drops(guest) == at_the_end, "the loss ended with the change"


def test_an_announced_link_reset_is_no_harm(guest, traffic, tmp_path):
    def flaps():
        return int(guest.sh("cat /sys/class/net/eth2/carrier_changes"))

    before = flaps()
    result = trial(tmp_path, 2, "--set", "eth2/ring/rx=512")
    assert flaps() >= before + 4
    assert (result["stopped"], result["invalid"], len(result["runs"])) == (None, [], 4)
