"""Trials, sweeps, comparisons and reports show where on the path packets are lost."""

import csv
import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from nictune.app.files.snapshots import load, save
from nictune.core.path.owners import Owner

BUFFER = "sysctl/net.core.rmem_default"
SOCKETS = "demo:sockets@1 --load none.yaml --yes"
LOST = 400_000 * 0.064 * (1 - 212_992 / 400_000)  # by the scenario


@pytest.fixture(autouse=True)
def files(nictune):
    """In crowded.yaml one CPU takes all interrupts, and the socket loses nearly all that gets through."""
    Path("none.yaml").write_text("tool: none\nseconds: 1\nwarmup: 0")
    scenario = {
        "like": "sockets",
        "nics": [{"name": "eth0", "driver": "ixgbe", "max_channels": 8, "cpus": [0] * 8}],
        "traffic": [{"nic": "eth0", "rate": 900_000, "flows": 2000, "protocol": "udp", "request": 120}],
        "faults": [{"stage": "udp-buffer", "port": 8125, "needs": 400_000_000, "share": 0.95}],
    }
    Path("crowded.yaml").write_text(json.dumps(scenario))


def test_a_trial_on_existing_traffic_shows_the_loss_at_a_socket(nictune):
    words = f"trial {SOCKETS} --set {BUFFER}=400000 --goal lost --pairs 2 --json -o r.md -o r.csv"
    result = json.loads(nictune(words).out)
    figures = result["figures"]
    assert (result["verdict"], figures["drops"]["old"], figures["lost"]["new"]) == ("better", 0, 0)
    assert figures["lost-udp-buffer"]["old"] == pytest.approx(LOST, rel=0.02)
    assert (figures["lost-qdisc"]["old"], figures["lost-port"]["old"]) == (0, None)
    assert re.findall(r"\| lost at (\S+)", Path("r.md").read_text()) == ["udp-buffer"]
    row = next(csv.DictReader(Path("r.csv").read_text().splitlines()))
    assert (row["lost-qdisc (/s)"], row["lost-port (/s)"]) == ("0.0", "")


def test_drops_that_move_to_a_socket_are_no_gain_and_no_harm(nictune):
    out = nictune(
        "trial demo:crowded.yaml@1 --load none.yaml --preset spread --goal drops --pairs 3 --yes"
    ).out
    assert re.search(r"MIXED.* Loss fell at ring from \S+ to 0/s, but rose at udp-buffer", out)


def test_a_change_that_overflows_a_socket_is_taken_back(nictune):
    out = nictune(f"trial {SOCKETS} --set {BUFFER}=20000").out
    assert re.search(r"WORSE. Stopped for loss.* udp-buffer .*:8125 statsd", out)


def test_a_sweep_has_a_column_for_the_stage(nictune):
    out = nictune(f"sweep {SOCKETS} --vary {BUFFER}=300000,400000 --goal lost -o s.md").out
    assert f"Best lost on the path: 0/s at {BUFFER}=400000" in out
    assert re.findall(r"lost at (\S+)", Path("s.md").read_text()) == ["udp-buffer"]


def test_a_comparison_says_that_loss_has_moved(nictune):
    nictune("snapshot demo:crowded.yaml --seconds 1 -o a.json")
    nictune("apply demo:crowded.yaml --preset spread --yes")
    nictune("snapshot demo:crowded.yaml --seconds 1 -o b.json")
    for text in (nictune("compare a.json b.json -o r.md").out, Path("r.md").read_text()):
        assert re.findall(r"(?m)^(?:\| )?lost at (\S+)", text) == ["ring", "udp-buffer"]
        assert "Loss fell at ring" in text


def test_a_report_names_the_owners_and_masks_them(nictune):
    nictune("snapshot demo:sockets --seconds 2 -o a.json")
    snapshot = load(Path("a.json"))
    added = (
        Owner("checksum", text="UDP: bad checksum. From 198.18.7.7:53 to [2001:db8::7]:53", logged=True),
        Owner("qdisc", nic="enx001b21aabbcc", text="tbf"),
        Owner("listen", 80, "acmepay", 7),
    )
    frames = tuple(replace(frame, owners=frame.owners + added) for frame in snapshot.frames)
    save(Path("a.json"), replace(snapshot, host=replace(snapshot.host, name="acmepay"), frames=frames))
    for mask, secrets in (("", 4), ("--mask", 0)):
        nictune(f"report a.json -o r.md {mask}")
        section = Path("r.md").read_text().partition("## The path")[2].partition("##")[0]
        assert ":8125 statsd (pid 912)" in section and "not port, xdp or firewall" in section
        assert len(re.findall(r"198\.18|db8|1b21aa|acmepay", section)) == secrets


def test_a_file_leaves_out_zeros_and_still_tells_them_from_unknown(nictune):
    nictune("snapshot demo:sockets --seconds 1 -o a.json")
    snapshot, key = load(Path("a.json")), "qdisc/loss/dropped"
    (whole,) = snapshot.frames
    assert whole.events[key] == {"lo": 0, "eth0": 0}
    changes = ({"lo": 0, "eth0": 3}, {"lo": 0})
    moving, partial = (replace(whole, events={**whole.events, key: rates}) for rates in changes)
    snapshot = replace(snapshot, frames=(whole, moving, partial, replace(whole, events={}), whole))
    save(Path("a.json"), snapshot)
    assert load(Path("a.json")) == snapshot
    written = json.loads(Path("a.json").read_text())["frames"]
    assert ["counted" in frame for frame in written] == [True, False, True, True, True]
    assert [frame["events"].get(key) for frame in written[:2]] == [None, {"eth0": 3}]
