import json
import os
import shutil

import pytest

from nictune.app.files.disk import file_name_for, snapshot_folder, write_atomically
from nictune.app.files.journal import Journal, Undone
from nictune.app.files.ledger import parse_record
from nictune.app.files.loads import form_texts, load_from_form, read_load, save_load
from nictune.app.files.profiles import Profile, profile_text, read_profile
from nictune.app.files.snapshots import load, load_snapshot, new_path, save, saved_snapshots
from nictune.backends.sim.ledger import SimLedger
from nictune.backends.sim.store import Memory
from nictune.core.counters.keys import BUDGET
from nictune.core.errors import InputError, NictuneError
from nictune.core.host.origin import Card, Origin
from nictune.core.measure.load_spec import Client, LoadSpec
from tests.support.samples import SAMPLES, contains

LOAD = LoadSpec(
    "198.18.2.2", (Client("client1", 100), Client("client2", 60)), "netperf", "UDP_RR", 300, 2, 12900
)
LOAD_TEXT = (SAMPLES / "load-v1.yaml").read_text()
SNAPSHOT_TEXT = (SAMPLES / "snapshot-v1.json").read_text()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files" / "file"


def test_version_1_of_a_load_file(path):
    assert read_load(SAMPLES / "load-v1.yaml") == LOAD
    save_load(path, LOAD)
    assert read_load(path) == LOAD


@pytest.mark.parametrize(
    "text",
    [
        "tool: none\nseconds: 5\nwarmup: 0",
        "tool: iperf3\ntest: udp\ndirection: both\nrate: 1.6M\nbind: yes\n"
        "clients: [{host: a, address: 192.0.2.1, port: 5201, size: 1k}, {host: b, address: 192.0.2.2}]",
    ],
)
def test_every_field_of_a_load_survives_the_file_and_the_form(path, text):
    path.write_text(text)
    spec = read_load(path)
    assert (
        (spec.seconds, spec.warmup) == (5, 0) if spec.passive else (spec.rate, spec.bind) == (1_600_000, True)
    )
    save_load(path, spec)
    assert read_load(path) == spec
    assert load_from_form(form_texts(spec)) == spec


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ("rate: 5k", "netperf cannot pace"),
        ("tool: iperf3\ntest: TCP_RR", "iperf3 has no TCP_RR"),
        ("direction: send", "goes both ways"),
        ("test: UDP_STREAM\ndirection: both", "only goes to the host"),
        ("test: UDP_STREAM\nsize: 256k", "holds 1 to 65507 bytes"),
        ("tool: iperf3\nport: 65535", "a port for each client"),
    ],
)
def test_a_load_that_contradicts_itself(path, fields, said):
    path.write_text(f"{fields}\naddress: 192.0.2.1\nclients: [{{host: a}}, {{host: b}}]")
    with pytest.raises(InputError, match=said):
        read_load(path)


@pytest.mark.parametrize("kind", ["trial", "sweep"])
def test_version_1_of_a_trial_and_a_sweep(path, kind):
    sample = SAMPLES / f"{kind}-v1.json"
    saved = load(sample)
    assert saved.verdict == "worse" if kind == "trial" else saved.best.read == ("1", "10")
    save(path, saved)
    assert contains(json.loads(path.read_text()), json.loads(sample.read_text())), "a field was lost"
    path.write_text(sample.read_text().replace('"goal":"throughput"', '"goal":"joy"'))
    with pytest.raises(InputError, match="damaged"):
        load(path)


@pytest.mark.parametrize("name", ["trial-v2", "tuning-v2"])
def test_each_run_keeps_its_own_counters_in_the_released_fields(path, name):
    def runs_of(document):
        return document.get("trial", document)["runs"]

    document = json.loads((SAMPLES / f"{name}.json").read_text())
    for number, run in enumerate(runs_of(document)):
        run["snapshot"]["frames"][-1]["retransmits"] = number
        run["snapshot"]["frames"][-1]["cpus"]["0"] |= {"backlog_drops": None, "squeezes": number}
    path.write_text(json.dumps(document))
    saved = load(path)
    frames = [run.snapshot.frames[-1] for run in getattr(saved, "trial", saved).runs]
    assert [frame.by_cpu(BUDGET)[0] for frame in frames] == list(range(len(runs_of(document))))
    save(path, saved)
    assert contains(runs_of(json.loads(path.read_text())), runs_of(document))


def test_a_port_with_a_suffix_keeps_the_meaning_that_version_1_gave_it(path):
    path.write_text("address: 192.0.2.1\nport: 20k\nclients: [{host: alpha}]\n")
    assert read_load(path).port == 20480


def test_a_saved_load_with_an_unknown_tool_is_refused(path):
    path.write_text((SAMPLES / "sweep-v1.json").read_text().replace('"tool":"netperf"', '"tool":"joy"'))
    with pytest.raises(InputError, match=r"damaged.*tool"):
        load(path)


def test_version_1_of_a_profile():
    settings = {
        "irqbalance": "stopped",
        "eth2/q0/cpus": "4-5,12",
        "eth2/ring/rx": "1024",
        "eth2/offload/gro": "off",
        "process/kvstore/cpus": "4",
        "sysctl/net.ipv4.tcp_rmem": "4096 131072 9000000",
    }
    assert read_profile(SAMPLES / "profile-v1.yaml") == Profile(
        settings, Origin(cards={"eth2": Card("0000:81:00.0")})
    )


def test_version_1_of_a_snapshot(path):
    snapshot = load_snapshot(SAMPLES / "snapshot-v1.json")
    assert (snapshot.label, snapshot.host.simulated, snapshot.seconds) == ("simulated sample", True, 1)
    assert snapshot.host.value("eth2/ring/rx") == "1024" and len(snapshot.host.topology.cpus) == 16
    assert snapshot.frames[0].traffic(["eth2"]).rx.packets == pytest.approx(1.06e6, rel=0.01)
    assert snapshot.load.spec.clients == LOAD.clients
    save(path, snapshot)
    assert contains(json.loads(path.read_text()), json.loads(SNAPSHOT_TEXT)), "a field was lost"


def test_version_1_of_a_journal():
    pin, undo, ring = Journal(SAMPLES / "journal-v1.jsonl").entries()
    assert pin.before == {"irqbalance": "running", "eth2/q0/cpus": "0"} and pin.undone
    assert [result.line for result in pin.results][1] == "echo 4 > /proc/irq/48/smp_affinity_list"
    assert (undo.action, undo.undoes) == ("undo", (pin.id,))
    assert ring.standing and ring.results[0].status == "adjusted"
    assert [values["eth2/ring/rx"] for values in (ring.before, ring.wanted, ring.after)] == [
        "512",
        "1020",
        "1024",
    ]


@pytest.mark.parametrize(
    "data",
    [
        LOAD_TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        LOAD_TEXT.encode("utf-16"),
        LOAD_TEXT.replace(" ", "\xa0").encode(),
        LOAD_TEXT.replace("test: UDP_RR", "Test: udp_rr").replace("seconds: 2", "seconds: 2s").encode(),
    ],
    ids=["windows", "utf-16", "no-break spaces", "case and units"],
)
def test_a_load_file_as_people_save_it(path, data):
    path.write_bytes(data)
    assert read_load(path) == LOAD


def read_journal(path):
    (journal := Journal(path)).entries()
    if journal.problem:
        raise journal.problem


REFUSED = [
    (load_snapshot, SNAPSHOT_TEXT[:5000], "is damaged"),
    (load_snapshot, '{"a": 1}', "is not a nictune snapshot"),
    (load_snapshot, LOAD_TEXT, "not a nictune snapshot"),
    (load_snapshot, '{"format": "nictune-snapshot", "version": 99}', "version 99.*Upgrade"),
    (read_load, LOAD_TEXT[:-8], "line 10: not valid YAML"),
    (read_load, "tool: none  # café", "in UTF-8 or UTF-16.*save it as UTF-8"),
    (read_load, "settings: {}", "'settings' is not a known key"),
    (read_load, "version: 99\nnew: 1", "version 99.*Upgrade"),
    (read_load, LOAD_TEXT.replace("198.18.2.2", "$(reboot)"), "line 6: address"),
    (read_load, LOAD_TEXT.replace("60", "0"), "line 10: streams"),
    (read_load, LOAD_TEXT.replace("60", "1.000"), "line 10: streams: '1.000' is not a whole number"),
    (read_load, LOAD_TEXT.replace("client2", "-oProxy"), "line 10: host: '-oProxy' is not a target"),
    (read_load, LOAD_TEXT.replace("300", "17m"), "line 4: size: 17825792 is out of range"),
    (read_load, LOAD_TEXT + "ports: [eth0]", "line 11: 'ports' is not a known key"),
    (read_load, LOAD_TEXT + "size: 1", "given twice"),
    (read_load, f"```yaml\n{LOAD_TEXT}```", "Markdown fence"),
    (read_profile, "", "is empty"),
    (read_profile, "settings:\n  eth2/mtu:", "line 2: eth2/mtu needs a single value"),
    (read_profile, "settings:\n\teth2/mtu: 1", "spaces, not tabs"),
    (read_profile, "settings:\n  */mtu: 1", "in quotes"),
    (read_profile, LOAD_TEXT, "'tool' is not a known key"),
    (read_profile, "version: 99\nnew: 1", "version 99.*Upgrade"),
    (read_profile, "\x89PNG\0", "is not a profile"),
    (read_journal, '{"type": "new", "version": 99}\n', "version 99.*Upgrade"),
    (read_journal, '{"type": "began", "entry": {}}\n', "journal is damaged at line 1"),
]


@pytest.mark.parametrize(("read", "text", "said"), REFUSED, ids=[case[2] for case in REFUSED])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(path, read, text, said):
    path.write_bytes(text.encode("latin-1", "replace"))
    with pytest.raises(InputError, match=said) as refused:
        read(path)
    assert str(path) in str(refused.value)


def test_a_torn_last_line_hides_neither_earlier_nor_later_records(path):
    shutil.copy(SAMPLES / "journal-v1.jsonl", path)
    with path.open("a") as file:
        file.write('{"type":"step","id":"8d')
    journal = Journal(path)
    last = journal.entries()[-1]
    assert last.standing
    journal.append(Undone(last.id))
    assert journal.entries()[-1].undone and Journal(path).entries()[-1].undone


def test_the_form_follows_the_rules_of_the_file():
    assert (
        load_from_form({"address": "198.18.2.2", "clients": "client1 x100, client2 60"}).clients
        == LOAD.clients
    )
    with pytest.raises(InputError, match="streams"):
        load_from_form({"address": "198.18.2.2", "clients": "client1 x0"})
    with pytest.raises(InputError, match=r"^size: 'null' is not a whole number"):
        load_from_form({"address": "198.18.2.2", "clients": "client1", "size": "null"})


@pytest.mark.parametrize("text", ["it's", 'a "b"', "$(x) `y`", "[b]: #c", "on", "010", "*", "a\x1b[2J"])
def test_names_and_values_stay_text_in_a_profile(path, text):
    profile = Profile({f"{text}/mtu": text}, Origin(text, {text: Card(text, text)}))
    path.write_text(profile_text(profile))
    assert read_profile(path) == profile


def test_a_name_cannot_leave_its_folder():
    assert file_name_for("../../a b/$(c)") == "a-b-c"


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(NictuneError, match="No space left"):
        write_atomically(path, b"new")
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_a_write_keeps_a_link_and_the_permissions(path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    write_atomically(link, b"new")
    assert link.is_symlink() and path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o600


def test_saved_snapshots_get_new_names_and_a_dead_link_is_not_one():
    paths = []
    for _ in range(2):
        paths.append(new_path(load(SAMPLES / "snapshot-v1.json")))
        write_atomically(paths[-1], b"{}")
    (snapshot_folder() / "dead.json").symlink_to("nowhere")
    assert len(saved_snapshots()) == 2 and set(saved_snapshots()) == set(paths)


def test_version_2_of_a_journal():
    meant, tried, *_ = Journal(SAMPLES / "journal-v2.jsonl").entries()
    assert (meant.origin, meant.experiment, tried.experiment) == ("ann@laptop", "", "trial")
    assert tried.standing and tried.wanted == {"eth2/coalesce/rx-usecs": "500"}


def test_version_1_of_a_host_s_record():
    text = (SAMPLES / "host-record-v1.json").read_text()
    record = parse_record(text, "The record")
    assert [(entry.experiment, entry.standing) for entry in record.entries] == [("", True), ("trial", True)]
    assert contains(json.loads(record.text()), json.loads(text)), "a field was lost"
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        parse_record('{"version": 99, "entries": 1}', "The record")


async def test_version_1_of_a_demo_s_record_and_timers():
    store = Memory()
    store.save("server", (SAMPLES / "demo-run-v1.json").read_bytes(), "run")
    page = await SimLedger("server", store).read()
    assert (page.text, len(page.timers)) == ((SAMPLES / "host-record-v1.json").read_text(), 1)
