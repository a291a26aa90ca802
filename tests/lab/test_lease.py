"""Experiments that are killed or cut off, and changes that are undone from elsewhere."""

import re
import time

import pytest

from tests.lab.cli import apply, sets, started, undo
from tests.lab.hosts import changed, set_cable, wait_for

pytestmark = pytest.mark.lab

DIVISOR = "/proc/sys/net/ipv4/tcp_tso_win_divisor"
TRIED = sets("sysctl/net.ipv4.tcp_tso_win_divisor=100", "eth2/q0/cpus=2", "eth2/coalesce/rx-usecs=50")
PROMISED_SECONDS = 90


@pytest.fixture
def load(tmp_path):
    (tmp_path / "load.yaml").write_text(
        "{address: 198.18.2.2, seconds: 10, warmup: 0, clients: [{host: client1}]}"
    )
    return ["--load", tmp_path / "load.yaml", "--yes"]


def wait_for_a_new_run(guest):
    wait_for(lambda: guest.sh(f"cat {DIVISOR}") == "100" and guest.pins()["eth2-TxRx-0"] == "2", "the change")
    wait_for(lambda: guest.sh("ss -Htn state established dst 198.18.2.11"), "its run")


def restores_itself(remote, path=DIVISOR, old="3"):
    began = time.monotonic()
    assert remote.sh(f"cat {path}") != old
    wait_for(lambda: remote.sh(f"cat {path}") == old, "the old value", PROMISED_SECONDS, pause=1)
    wait_for(lambda: remote.sh("ls /run/nictune/guard-*/undone", check=False), "the end of the rescue")
    print(f"restored within {time.monotonic() - began:.0f} s")


@pytest.mark.brief
def test_a_killed_trial_is_taken_back_by_the_guest(guest, untouched, load):
    with started("trial", *load, *TRIED, target="trusted@guest") as trial:
        wait_for_a_new_run(guest)
        trial.kill()
    with started("show", target="viewer@guest") as viewer:
        restores_itself(guest)
        assert "may still be in force from the trial" in viewer.communicate(timeout=60)[0]
    assert changed(untouched, guest.dump()).keys() == {"leftovers"}
    assert "Nothing to undo" in undo().stdout


def test_a_trial_whose_link_is_cut_is_taken_back_by_the_guest(guest, untouched, load):
    with started("trial", *load, *TRIED) as trial:
        wait_for_a_new_run(guest)
        set_cable("ctl", "down")
        try:
            restores_itself(guest)
        finally:
            set_cable("ctl", "up")
        said, _ = trial.communicate(timeout=150)
    assert trial.returncode == 1 and re.search("restored itself|INVALID", said), said
    assert changed(untouched, guest.dump()) == {}


@pytest.mark.parametrize("ending", ["killed", "cut off"])
def test_a_sweep_s_client_restores_itself(guest, clients, load, ending):
    client = clients[0]
    try:
        with started("sweep", *load, "--vary", "client1:sysctl/net.ipv4.tcp_tso_win_divisor=100,50") as sweep:
            wait_for(lambda: client.sh(f"cat {DIVISOR}") == "100", "the change")
            wait_for(lambda: client.sh("ss -Htn state established dst 198.18.2.2"), "its run")
            if ending == "killed":
                sweep.kill()
                restores_itself(client)
            else:
                set_cable("client1", "down")
                try:
                    time.sleep(45)
                    sweep.kill()  # so that only the client can have done it
                finally:
                    set_cable("client1", "up")
                assert client.sh(f"cat {DIVISOR}") == "3"
    finally:
        client.sh(f"echo 3 > {DIVISOR}")
        for host in (client, guest):
            host.sh("rm -rf /run/nictune")


def test_undo_from_an_empty_state_folder_takes_back_an_earlier_apply(guest, untouched, monkeypatch, tmp_path):
    apply("eth2/ring/rx=512", "eth2/q0/cpus=2", "sysctl/net.ipv4.tcp_fin_timeout=17")
    assert len(changed(untouched, guest.dump())) == 3
    with monkeypatch.context() as colleague:
        colleague.setenv("XDG_STATE_HOME", str(tmp_path / "colleague"))
        assert "This takes back the apply" in undo(target="trusted@guest").stdout
    assert changed(untouched, guest.dump()) == {}
    assert "Nothing to undo" in undo().stdout
