"""--mask covers all that a command prints or writes."""

import json
import os
import random
import re
import tarfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from nictune.app.files.snapshots import load
from nictune.app.reports.mask import Mask
from tests.support.samples import SAMPLES
from tests.support.sshd import free_port
from tests.support.tools import need

SECRETS = r"(?i)acme|user7|lab7|corp|example|198\.18|1b21aa"
CLIENT = "user7@lab7.corp.example"
NIC = "enx001b21aabbcc"


def write_host(name="acmepay01.corp.example", client=CLIENT, nic="eth2", file="sc.yaml"):
    card = {"name": nic, "driver": "igb", "cpus": [0, 0], "rx_usecs": 200, "bus": "0000:03:00.0"}
    processors = {"nodes": 1, "cores_per_node": 4, "threads_per_core": 1}
    clients = [{"host": client, "streams": 4}]
    spec = {"address": "198.18.0.2", "seconds": 1, "warmup": 0, "clients": clients}
    host = {"hostname": name, "irqbalance": False, "processors": processors, "nics": [card], "load": spec}
    Path(file).write_text(json.dumps(host))
    Path("load.yaml").write_text(json.dumps(spec))


@pytest.mark.parametrize("style", ["", "--json"])
@pytest.mark.parametrize(
    "words",
    [
        f"trial demo:sc.yaml --set {NIC}/coalesce/rx-usecs=20 --pairs 2",
        f"sweep demo:sc.yaml --load load.yaml --vary {CLIENT}:eth0/coalesce/rx-usecs=5,10",
        "tune demo:sc.yaml --runs 9 --kinds coalescing --allow-resets -o acmepay01.yaml",
    ],
)
def test_an_experiment_prints_and_writes_no_name(nictune, words, style):
    write_host(nic=NIC)
    done = nictune(f"{words} {style} --mask --debug -o acmepay01.html -o r.md -o r.csv", stdin="y\n")
    own = list(Path("xdg-data/nictune/results").iterdir())
    written = [*Path().glob("acmepay01.*"), *Path().glob("r.*"), Path("xdg-state/nictune/debug.log")]
    written += (path for path in own if path.suffix != ".json")
    for text in (done.out, done.err, *(path.read_text() for path in written), *(path.name for path in own)):
        assert not re.findall(SECRETS, text)
    assert all(str(path) in done.err for path in own) and "Saved " in done.err
    if style:
        assert json.loads(done.out)["host"] == "host-1"
    if words.startswith("tune"):
        assert len(own) == 3 and "--profile host-1.yaml" in done.err
        assert f"ethtool -C {NIC}" in nictune("plan demo:sc.yaml --profile acmepay01.yaml").out


@pytest.mark.parametrize("name", ["acmepay01", "cpu", "host", "before", "1"])
def test_compare_keeps_its_fields_and_loses_the_name(nictune, name):
    write_host(name)
    nictune("snapshot demo:sc.yaml --seconds 1 -o a.json")
    plain, masked = (json.loads(nictune(f"compare a.json a.json --json {m}").out) for m in ("", "--mask"))
    for side in ("before", "after"):
        plain[side]["host"] = "host-1"
    assert masked == plain
    text = nictune("compare a.json a.json").out
    assert nictune("compare a.json a.json --mask").out == text.replace(f"({name},", "(host-1,")


def without_noise(text):
    return re.sub(r"\d{4}-?\d\d-?\d\d[-T ][\d:]+|-[0-9a-f]{8}-|  +", " ", text)


@pytest.mark.parametrize(("name", "client"), [("cpu", "rx@1"), ("1", "run"), ("load", "root@old")])
@pytest.mark.parametrize(
    "words",
    [
        "trial demo:sc.yaml@exact --set eth2/coalesce/rx-usecs=20 --pairs 2",
        "sweep demo:sc.yaml@exact --vary CLIENT:eth0/coalesce/rx-usecs=5,10",
        "sweep demo:sc.yaml@exact --vary CLIENT:eth0/coalesce/rx-usecs=5,10 --json",
        "tune demo:sc.yaml@exact --runs 9 --kinds coalescing --allow-resets",
    ],
)
def test_an_ordinary_word_is_masked_just_as_a_rare_name_is(nictune, name, client, words):
    texts = []
    for host, sender in ((name, client), ("acmepay01", CLIENT)):
        write_host(host, sender)
        done = nictune(f"{words.replace('CLIENT', sender)} --mask -o r.md -o r.csv", stdin="y\n")
        written = (Path(output).read_text() for output in ("r.md", "r.csv"))
        texts.append(without_noise("\n".join([done.out, done.err, *written])).splitlines())
    assert texts[0] == texts[1]


def test_a_host_called_cpu_keeps_its_report_readable(nictune):
    write_host("cpu", "rx@1")
    nictune("snapshot demo:sc.yaml --load load.yaml -o cpu-before.json")
    assert nictune("report cpu-before.json --mask -o cpu.md").out == "Saved host-1.md.\n"
    nictune("report cpu-before.json -o plain.md")
    expected = Path("plain.md").read_text().replace("cpu-before", "host-1-before").replace("rx@1", "client-1")
    assert Path("cpu.md").read_text() == expected.replace("| cpu |", "| host-1 |")


@pytest.mark.parametrize("alias", ["acmepay01", "server"])
@pytest.mark.parametrize("words", ["trial --set eth0/mtu=1400", "capture -o out"])
def test_an_error_names_neither_the_host_nor_the_way_to_it(nictune, alias, words):
    need("ssh")
    jump = f"Host lab7\nHostName 127.0.0.1\nPort {free_port()}\nUser user7\n"
    Path("config").write_text(f"Host {alias}\nHostName 127.0.0.1\nProxyJump lab7\n{jump}")
    assert "lab7" in nictune(f"{words} {alias} -F config", status=1).err
    said = nictune(f"{words} {alias} -F config --mask", status=1).err
    assert "Cannot reach host-" in said and not re.findall(f"{SECRETS}|{alias}|127", said)


def test_a_load_from_a_pipe_is_read_once_and_masked_in_errors(nictune):
    write_host()
    reading, writing = os.pipe()
    os.write(writing, Path("load.yaml").read_text().replace(CLIENT, "lab7").encode())
    os.close(writing)
    said = nictune(f"sweep demo:server --load /dev/fd/{reading} --vary lab7:eth9/mtu=1500 --mask", status=2)
    os.close(reading)
    assert "client-1" in said.err and not re.findall(SECRETS, said.err)


def test_a_name_is_masked_before_a_terminal_cuts_it_short(nictune, monkeypatch):
    write_host()
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "12")
    said = nictune("trial demo:sc.yaml --set eth2/coalesce/rx-usecs=20 --pairs 2 --yes --mask").err
    assert "\nclient-1" in said and not re.findall(SECRETS, said)


def test_a_path_in_the_home_of_a_masked_user_stays_true(nictune, monkeypatch, tmp_path):
    write_host()
    monkeypatch.setenv("HOME", str(tmp_path / "user7"))
    monkeypatch.delenv("XDG_DATA_HOME")
    done = nictune("tune demo:sc.yaml --runs 9 --kinds coalescing --allow-resets --yes --json --mask")
    files = json.loads(done.out)["files"]
    assert files and all(Path(name).expanduser().is_file() for name in files) and "user7" not in done.out


def test_the_folder_in_a_masked_archive_is_not_named_after_the_host(nictune):
    write_host()
    done = nictune("capture demo:sc.yaml --mask -o acmepay01.tar.gz")
    with tarfile.open("acmepay01.tar.gz") as archive:
        assert {name.partition("/")[0] for name in archive.getnames()} == {"host-1"}
    assert not re.findall(SECRETS, done.out + done.err)
    assert json.loads(nictune("show acmepay01.tar.gz --json").out)["host"] == "host-1"


@pytest.mark.parametrize("seed", range(20))
def test_masking_twice_changes_nothing_more_and_keeps_names_apart(seed):
    dice = random.Random(seed)
    names = dice.sample(["client-1", "client-2", "host", "client", "2", "db01", "a.example", "192.0.2.1"], 5)
    trial = load(SAMPLES / "trial-v1.json")
    clients = tuple(replace(trial.load.clients[0], host=name) for name in names[1:])
    mask = Mask([replace(trial, host=names[0], load=replace(trial.load, clients=clients))])
    once = [mask(f"Nothing to undo on {name}.") for name in names]
    assert len(set(once)) == 5 and list(map(mask, once)) == once
    assert all(re.fullmatch(r"Nothing to undo on (host|client)-\d\.", line) for line in once)
