import json
import re

import pytest

from nictune.backends.aix import inventory
from tests.backends.capture.test_foreign import SOSREPORT
from tests.support.captures import SMALL, as_folder, without_counts
from tests.support.samples import SAMPLES

PINS = {"demo:server": "--set eth2/q1/cpus=5 --set eth2/ring/rx=1024", "demo:aix": "--set ent1/q1/cpus=9"}


def shown(nictune, target):
    return json.loads(nictune("show --json", target).out)


@pytest.mark.parametrize(
    ("demo", "name"), [("demo:server", "./kept"), ("demo:aix", "./kept"), ("demo:aix", "kept.tar.xz")]
)
def test_a_capture_shows_and_plans_as_its_host_does(nictune, demo, name):
    assert f"nictune ./{name.removeprefix('./')}" in nictune(f"capture {demo} -o {name}").out
    assert without_counts(shown(nictune, name)) == without_counts(shown(nictune, demo))
    assert nictune(f"plan {name} {PINS[demo]}").out == nictune(f"plan {demo} {PINS[demo]}").out
    assert "(capture 2" in nictune(f"show {name}").out.splitlines()[0]


def test_this_machine(nictune):
    nictune("capture -o kept")
    assert without_counts(shown(nictune, "./kept")) == without_counts(shown(nictune, "local"))


@pytest.mark.parametrize("demo", PINS)
def test_a_masked_capture_keeps_all_but_names_and_addresses(nictune, tmp_path, demo):
    nictune(f"capture {demo} --mask -o kept")
    live, kept = without_counts(shown(nictune, demo)), without_counts(shown(nictune, "./kept"))
    secrets = [live["host"], "DEMO001", *(address for nic in live["nics"] for address in nic["addresses"])]
    everything = "".join(path.read_text() for path in (tmp_path / "kept").rglob("*") if path.is_file())
    assert len(secrets) > 2
    assert not [secret for secret in secrets if secret in everything]

    def blanked(text):
        return re.sub(r"demo-\w+|host-1|198\.[0-9.]+|(?<=\.\w{3}\.)\w{7}", "", json.dumps(text))

    assert blanked(kept) == blanked(live)


def test_a_sosreport_can_be_cut_down_and_masked(nictune, tmp_path):
    as_folder(tmp_path / "sos", SOSREPORT)
    nictune("capture ./sos -o plain.tgz")
    nictune("capture ./sos --mask -o masked.tgz")
    assert shown(nictune, "plain.tgz") == shown(nictune, "./sos")
    assert shown(nictune, "masked.tgz")["host"] == "host-1"


@pytest.mark.parametrize(
    "command",
    [
        "apply ./small --set eth0/q0/cpus=1 --yes",
        "undo ./small --yes",
        "trial ./small --set eth0/q0/cpus=1 --load l",
    ],
)
def test_a_capture_cannot_be_changed(nictune, tmp_path, command):
    as_folder(tmp_path / "small", SMALL)
    (tmp_path / "l").write_text("tool: netperf\naddress: 127.0.0.1\nclients: [{host: local}]")
    assert "This is a capture." in nictune(command, status=1).err


def test_nothing_is_overwritten_but_an_empty_folder_is_filled(nictune, tmp_path):
    as_folder(tmp_path / "full", {"notes": "mine"})
    for taken in ("full", "full/notes"):
        assert "exists already" in nictune(f"capture demo:router -o {taken}", status=2).err
    assert "does not exist" in nictune("capture demo:router -o no/where", status=2).err
    (tmp_path / "empty").mkdir()
    nictune("capture demo:router -o empty")
    assert {"proc", "sys", "nictune-capture.json"} <= {path.name for path in (tmp_path / "empty").iterdir()}
    assert [path.read_text() for path in (tmp_path / "full").iterdir()] == ["mine\n"]
    assert not list(tmp_path.rglob(".nictune-*"))


def test_a_host_that_is_not_understood_is_saved_all_the_same(nictune, tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "parse_inventory", lambda *_: int("an unforeseen format"))
    assert "for a bug report" in nictune("capture demo:aix -o kept", status=1).err
    commands = json.loads((tmp_path / "kept/nictune-capture.json").read_text())["commands"]
    asked = {" ".join(command["argv"][:2]) for command in commands if command["status"] == 0}
    assert {"entstat -d", "lsattr -Rl", "bindintcpu -q", "no -F"} <= asked


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"version": 2, "commands": 0}', "Upgrade nictune"), ('{"version": 1,', "is damaged")],
)
def test_a_manifest_from_the_future_or_in_pieces(nictune, tmp_path, text, message):
    as_folder(tmp_path / "kept", {"nictune-capture.json": text})
    assert message in nictune("show ./kept", status=2).err


@pytest.mark.parametrize(("platform", "nic", "queues"), [("linux", "eth2", 8), ("aix", "ent1", 7)])
def test_captures_of_version_1_open(nictune, platform, nic, queues):
    host = shown(nictune, SAMPLES / f"capture-{platform}-v1.tar.xz")
    found = next(each for each in host["nics"] if each["name"] == nic)
    assert (host["platform"], host["warnings"], len(found["queues"])) == (platform, [], queues)
    assert all(queue["total_interrupts"] is not None and queue["cpus"] for queue in found["queues"])
