"""netperf from two clients: it measures, and however it ends it leaves nothing running."""

import json
import signal

import pytest
import yaml

from nictune.core.load import TESTS
from tests.lab.cli import nictune, started
from tests.lab.hosts import wait_for

pytestmark = pytest.mark.lab


@pytest.fixture
def hosts(standing_guest, clients):
    """A load changes no setting, so the guest need not be restored."""
    return [standing_guest, *clients]


@pytest.fixture
def recording(tmp_path):
    """The arguments of `snapshot` for a load."""

    def arguments(names=("client1", "client2"), **fields):
        load = {"address": "198.18.2.2", "seconds": 2, "clients": [{"host": n, "streams": 2} for n in names]}
        (tmp_path / "load.yaml").write_text(yaml.safe_dump(load | fields))
        return ["-o", tmp_path / "snapshot.json", "--load", tmp_path / "load.yaml"]

    return arguments


def remains(host):
    return host.sh("pgrep -r D,R,S -l 'netperf|netserver'; ls -d /tmp/nictune.*", check=False)


def assert_nothing_remains(hosts):
    # Shorter than the lease and than the long loads, so neither can be what cleaned up.
    wait_for(lambda: not any(map(remains, hosts)), "the load's processes and folders to go", seconds=8)


@pytest.mark.parametrize("test", TESTS)
def test_each_kind_of_load_runs_and_is_recorded(hosts, recording, tmp_path, test):
    nictune("snapshot", *recording(test=test))
    snapshot = json.loads((tmp_path / "snapshot.json").read_text())
    results = snapshot["load"]["clients"]
    assert [(result["host"], result["finished"]) for result in results] == [("client1", 2), ("client2", 2)]
    assert all(result["stream_sum"] > 0 for result in results)
    assert max(frame["nics"]["eth2"]["rx"]["packets"] for frame in snapshot["frames"]) > 20
    assert_nothing_remains(hosts)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_a_load_stopped_early_leaves_nothing(hosts, recording, how):
    with started("snapshot", *recording(seconds=120)) as process:
        wait_for(lambda: all(remains(client).count("netperf") == 2 for client in hosts[1:]), "the streams")
        assert "netserver" in remains(hosts[0])
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=60)[0]
    assert_nothing_remains(hosts)


@pytest.mark.parametrize(
    ("hidden", "load", "message"),
    [
        ("netserver", {}, "netserver is not installed on guest. Install netperf there."),
        ("netperf", {"names": ["client1", "guest-oob"]}, "netperf is not installed on guest-oob."),
        ("", {"address": "198.18.3.2"}, "Check the load's address, and any firewall"),
        (
            "",
            {"names": ["client1", "client9.invalid"]},
            "Cannot reach client9.invalid: the name is not known.",
        ),
    ],
    ids=["no netserver", "no netperf", "unreachable address", "unknown client"],
)
def test_a_load_that_cannot_start_says_why(hosts, guest, recording, tmp_path, hidden, load, message):
    if hidden:
        path = guest.sh(f"command -v {hidden}")
        guest.afterwards(f"mv {path}.hidden {path}")
        guest.sh(f"mv {path} {path}.hidden")
    (said,) = nictune("snapshot", *recording(**load), status=1).stderr.splitlines()
    assert said.count(message) == 1
    assert not (tmp_path / "snapshot.json").exists()
    assert_nothing_remains(hosts)
