import json
import os
import socket
import sys
from pathlib import Path

import pytest

from tests.support.samples import SAMPLES
from tests.support.tools import need


def test_show_prints_topology_queues_and_settings(nictune):
    out = nictune("show demo:server --process kvstore").out
    rows = [line.split() for line in out.splitlines()]
    assert "(simulated)" in rows[0]
    assert "node 1: 4 cores  [4,12] [5,13] [6,14] [7,15]" in out
    assert ["q5", "53", "13", "13"] in [row[:4] for row in rows]
    assert ["eth2/ring/rx", "512"] in rows and ["process/2140/cpus", "0-15"] in rows


def test_show_json_has_the_fields_that_scripts_rely_on(nictune):
    shown = json.loads(nictune("--read-only show demo:server --json").out)
    assert shown["platform"] == "linux" and shown["simulated"] is True
    assert shown["cpus"][12].items() >= {"id": 12, "core": 4, "node": 1}.items()
    (nic,) = shown["nics"]
    assert nic.items() >= {"name": "eth2", "driver": "ixgbe", "node": 1}.items()
    assert [queue["irq"] for queue in nic["queues"]] == list(range(48, 56))
    queue = nic["queues"][2]
    assert (queue["name"], queue["cpus"]) == ("q2", [2]) and queue["rx_packets"] > 0
    assert [cpu for cpu, count in queue["interrupts"].items() if count] == ["2"]
    assert shown["settings"]["eth2/ring/rx"] == 512


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_show_local_agrees_with_an_independent_read(nictune):
    shown = json.loads(nictune("show local --read-only --json").out)
    online = [line.split()[0] for line in Path("/proc/stat").read_text().splitlines()]
    assert [f"cpu{cpu['id']}" for cpu in shown["cpus"]] == [n for n in online[1:] if n.startswith("cpu")]
    assert shown["release"] == os.uname().release and shown["simulated"] is False
    for nic in shown["nics"]:
        assert shown["settings"][f"{nic['name']}/mtu"] == int(
            Path("/sys/class/net", nic["name"], "mtu").read_text()
        )
    scaling = Path("/proc/sys/net/ipv4/tcp_window_scaling")
    expected = int(scaling.read_text()) if scaling.exists() else None
    assert shown["settings"].get("sysctl/net.ipv4.tcp_window_scaling") == expected


def test_two_snapshots_show_what_a_preset_did(nictune):
    nictune("snapshot demo:server -o before.json --seconds 2")
    nictune("apply demo:server --preset spread --yes")
    assert "Saved 2 frames" in nictune("snapshot demo:server -o after.json --seconds 2").out
    compared = json.loads(nictune("compare before.json after.json --json").out)
    drops = next(figure for figure in compared["figures"] if figure["name"] == "NIC and backlog drops")
    assert drops["before"] > 1000 > drops["after"]
    assert compared["settings"]["eth2/q0/cpus"] == {"before": "0", "after": "4"}
    assert compared["before"]["label"] == "before"
    text = nictune("compare before.json after.json").out
    assert ["irqbalance", "running", "stopped"] in [line.split() for line in text.splitlines()]
    assert "Simulated host" in text


def test_a_snapshot_runs_its_load_for_the_load_s_time(nictune):
    nictune("snapshot demo:server -o s.json --load", SAMPLES / "load-v1.yaml")
    saved = json.loads(Path("s.json").read_text())
    assert (saved["load"]["spec"]["seconds"], saved["load"]["state"]) == (2, "finished")
    assert len(saved["frames"]) == 2
    assert [client["alive"] for client in saved["load"]["clients"]] == [100, 60]


def test_a_snapshot_can_be_shown_and_planned_for_but_not_changed(nictune):
    path = SAMPLES / "snapshot-v1.json"
    queue = json.loads(nictune("show --json", path).out)["nics"][0]["queues"][0]
    assert (queue["irq"], queue["interrupts"], queue["rx_packets"]) == (48, None, None)
    assert nictune("plan --set eth2/mtu=9000", path).commands[0].endswith("mtu 9000")
    assert "recording" in nictune("apply --yes --set eth2/mtu=9000", path, status=1).err
    assert "recording" in nictune("undo --yes", path, status=1).err
    assert "recording" in nictune("snapshot -o again.json", path, status=2).err


def test_a_label_stays_text(nictune):
    name = "it's $(x) \x1b[2J.json"
    saved = nictune("snapshot demo:router --seconds 1 -o", name, "--label", '[b]"$(x)"\x1b[2J\udcff')
    out = nictune("compare", name, name).out
    assert '[b]"$(x)"' in out and "\x1b" not in out + saved.out


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("show demo:sever", "Did you mean server?"),
        ("shwo demo:server", "Did you mean show?"),
        ("show ./missing.json", "No such file or directory. Check the path."),
        ("show a;b", "is not a target. Give local"),
        ("show demo:server --process nobody", "Give its exact name"),
        ("demo:server", "needs a terminal"),
        ("demo nothing", "There is no demo"),
        ("compare . .", "is no captured host"),
        ("snapshot demo:server -o .", "is a folder"),
        ("snapshot demo:server -o missing/s.json", "does not exist. Make it"),
        pytest.param("snapshot demo:server -o " + "x" * 300, "too long", id="long name"),
        ("snapshot demo:server -o s.json --seconds 0", "--seconds"),
        ("snapshot demo:server -o s.json --load missing.yaml", "Cannot read the load file"),
    ],
)
def test_bad_input_is_explained_on_stderr(nictune, words, said):
    result = nictune(words, status=2)
    assert said in result.err and not result.out


def test_an_unreachable_host_is_one_line(nictune):
    need("ssh")
    Path("config").touch()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        result = nictune(f"show 127.0.0.1:{port} -F config", status=1)
    assert f"127.0.0.1:{port}" in result.err and result.err.count("\n") == 1 and not result.out


def test_an_unforeseen_file_error_is_one_line(nictune, tmp_path):
    (tmp_path / "xdg-state/nictune/demos/server.json").mkdir(parents=True)
    result = nictune("demo server --reset", status=1)
    assert "server.json" in result.err and result.err.count("\n") == 1 and not result.out
