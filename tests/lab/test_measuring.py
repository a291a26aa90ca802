"""Trials and sweeps of igb's coalescing, which has a large and true effect on TCP_RR."""

import csv
import json
import signal

import pytest
import yaml

from tests.lab.cli import nictune, started
from tests.lab.hosts import changed, wait_for

pytestmark = pytest.mark.lab

USECS = "eth2/coalesce/rx-usecs"
SCALING = "/proc/sys/net/ipv4/tcp_window_scaling"


@pytest.fixture
def load(tmp_path):
    fields = {
        "address": "198.18.2.2",
        "seconds": 2,
        "warmup": 0,
        "clients": [{"host": "client1", "streams": 4}],
    }

    def arguments(**others):
        (tmp_path / "load.yaml").write_text(yaml.safe_dump(fields | others))
        return ["--load", tmp_path / "load.yaml", "--yes"]

    return arguments


@pytest.mark.brief
def test_a_trial_finds_long_coalescing_worse(guest, untouched, load):
    assert "rx-usecs:\t3\n" in untouched["ethtool -c eth2"]
    trial = json.loads(nictune("trial", *load(), "--set", f"{USECS}=8000", "--pairs", 3, "--json").stdout)
    print(trial["effect"], trial["figures"]["throughput"])
    assert (trial["verdict"], len(trial["runs"])) == ("worse", 6)
    # Four streams that each wait 8 ms for an interrupt cannot do more.
    assert trial["figures"]["throughput"]["new"] <= 4 / 0.008 * 1.1
    assert changed(untouched, guest.dump()) == {}


def test_a_sweep_draws_the_falling_curve_and_skips_what_igb_refuses(guest, untouched, load, tmp_path):
    done = nictune("sweep", *load(), "--vary", f"{USECS}=3,5,2000,8000", "-o", tmp_path / "sweep.csv")
    print(done.stdout)
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == ["measured", "refused", "measured", "measured"]
    rates = [float(row["throughput (trans/s)"]) for row in rows if row[USECS]]
    assert rates == sorted(rates, reverse=True) and rates[0] > 3 * rates[-1]
    assert f"Skipped {USECS}=5" in done.stdout
    assert changed(untouched, guest.dump()) == {}


def test_a_two_sided_sweep_sets_the_client_and_a_stop_restores_both(
    guest, untouched, clients, load, tmp_path
):
    def connections():
        """Each of netperf's connections shows the scaling that its handshake agreed on."""
        return clients[0].sh("ss -Htin state established dst 198.18.2.2")

    axes = ["--vary", "client1:sysctl/net.ipv4.tcp_window_scaling=1,0", "--vary", f"{USECS}=100,1000"]
    try:
        with started("sweep", *load(seconds=4), *axes, "-o", tmp_path / "sweep.json") as process:
            wait_for(lambda: connections().count("wscale") >= 4, "streams with scaling")
            wait_for(lambda: clients[0].sh(f"cat {SCALING}") == "0", "the client's side to be set")
            wait_for(
                lambda: (said := connections()).count(" rtt:") >= 4 and "wscale" not in said,
                "unscaled streams",
            )
            assert "rx-usecs:\t100\n" in guest.sh("ethtool -c eth2")
            process.send_signal(signal.SIGTERM)
            assert "Every host is as it was." in process.communicate(timeout=90)[0]
        assert clients[0].sh(f"cat {SCALING}") == "1"
    finally:
        clients[0].sh(f"echo 1 > {SCALING}")
    points = json.loads((tmp_path / "sweep.json").read_text())["points"]
    assert [point["read"] for point in points[:2]] == [["1", "100"], ["1", "1000"]]
    assert changed(untouched, guest.dump()) == {}
