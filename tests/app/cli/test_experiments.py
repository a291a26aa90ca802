"""trial, sweep and report, as a user runs them."""

import csv
import json
import os
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from nictune.app.cli.progress import StatusLines
from nictune.app.files.snapshots import load, saved_files
from tests.support.demo_host import has_reached, whole_state
from tests.support.samples import SAMPLES

USECS = "eth2/coalesce/rx-usecs"
TRIAL, SWEEP = (f"{command} demo:server --load load.yaml" for command in ("trial", "sweep"))


@pytest.fixture(autouse=True)
def write_load(nictune):
    def write(**fields):
        usual = {
            "address": "198.18.2.2",
            "seconds": 1,
            "warmup": 0,
            "clients": [{"host": "client1", "streams": 64}],
        }
        Path("load.yaml").write_text(json.dumps(usual | fields))

    write()
    return write


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


class Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(Path(name).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.text += data


def test_a_trial_gives_a_verdict_and_a_report_and_leaves_the_host_alone(nictune):
    nictune("show demo:server")
    before = whole_state()
    trial = json.loads(nictune(f"{TRIAL} --preset spread --json -o r.html -o r.md", stdin="y\n").out)
    assert trial["verdict"] == "better" and 0 < trial["effect"]["low"] < trial["effect"]["high"]
    assert "".join(run["arm"][0] for run in trial["runs"]) == "onno" * 3
    assert whole_state() == before and "Nothing to undo" in nictune("undo demo:server").out
    assert load(saved_files()[0]).verdict == "better"
    page = Page("r.html")
    assert not {"src", "href"} & page.attributes and page.tags.count("svg") >= 8
    for text in (page.text, Path("r.md").read_text()):
        parts = (
            "Moved the interrupts of 7 queues of eth2",
            f"{trial['effect']['estimate']:+.1f}%",
            "piled on CPU 0",
            "What changed",
            "echo 4 > /proc/irq/48/",
            "echo 0 > /proc/irq/48/",
        )
        places = [
            text.index(part) for part in (*parts, "Every run", "old: interrupts/s", "Over time", "Method")
        ]
        assert places == sorted(places) and "Simulated host" in text and "n/a" not in text
    assert len(set(re.findall(r">(\S+ interrupts/s)</text>", Path("r.html").read_text()))) == 1, "one scale"


def test_the_goal_decides_and_no_load_is_needed(nictune, write_load):
    write_load(tool="none")
    assert nictune(f"{TRIAL} --preset spread --goal drops --yes").out.startswith(
        "BETTER. NIC and backlog drops"
    )
    assert nictune(f"{TRIAL} --preset single --tolerate-loss --yes").out.startswith("WORSE. Packets")
    assert nictune(f"{TRIAL} --set eth2/ring/tx=1024 --yes").out.startswith("INCONCLUSIVE.")


def test_a_refused_change_makes_a_trial_invalid(nictune):
    trial = json.loads(nictune(f"{TRIAL} --set {USECS}=5000 --json --yes", status=1).out)
    assert (trial["verdict"], trial["effect"]) == ("invalid", None) and "Invalid argument" in trial[
        "invalid"
    ][0]


def test_points_are_labelled_as_read_back_and_refused_values_are_listed(nictune):
    out = nictune(f"{SWEEP} --vary eth2/ring/rx=1020,many,99999,2k --repeats 2 --yes -o s.csv").out
    found = [(row["eth2/ring/rx (asked)"], row["eth2/ring/rx"], row["status"]) for row in rows_of("s.csv")]
    refused = [("many", "", "refused"), ("99999", "", "refused")]
    assert found == [*[("1020", "1024", "measured")] * 2, *refused, *[("2k", "2048", "measured")] * 2]
    assert "Skipped eth2/ring/rx=many" in out and "Skipped eth2/ring/rx=99999" in out


def test_the_coalescing_grid_falls_along_both_axes(nictune, write_load):
    write_load(test="TCP_STREAM", size="64k", clients=[{"host": "client1"}])
    axes = f"--vary client1:eth0/coalesce/rx-usecs=10,70,200 --vary {USECS}=10,70,200"
    nictune(
        f"{SWEEP} {axes} --set clients:sysctl/net.ipv4.tcp_window_scaling=0 --yes -o s.csv -o s.html -o s.md"
    )
    rates = [float(row["throughput (Mbit/s)"]) for row in rows_of("s.csv")]
    for line in (*(rates[n : n + 3] for n in (0, 3, 6)), *(rates[n::3] for n in range(3))):
        assert line[0] > line[1] * 1.05 > line[2] * 1.1
    assert re.search(r"# on client1\n[^#]*sysctl -w net.ipv4.tcp_window_scaling=0", Page("s.html").text)


def test_scaling_factors_are_mean_ratios_over_the_sizes(nictune, write_load):
    for streams in (1, 2):
        write_load(test="TCP_STREAM", clients=[{"host": "client1", "streams": streams}])
        nictune(f"{SWEEP} --vary size=64,1460,256k --yes -o {streams}.json -o {streams}.csv")
    one, two = ([float(row["throughput (Mbit/s)"]) for row in rows_of(f"{n}.csv")] for n in (1, 2))
    factors = json.loads(nictune("compare 1.json 2.json --json -o r.html").out)["factors"]
    assert factors["throughput"] == pytest.approx(sum(b / a for a, b in zip(one, two, strict=True)) / 3)
    assert one[0] < one[2] and f"×{factors['cpu']:.3f}" in Page("r.html").text


def test_more_streams_carry_more(nictune):
    points = json.loads(nictune(f"{SWEEP} --vary streams=2,32 --yes --json").out)["points"]
    assert points[1]["figures"]["throughput"] > 3 * points[0]["figures"]["throughput"]


def test_two_snapshots_give_commands_but_no_verdict(nictune):
    nictune("snapshot demo:server --seconds 2 -o a.json")
    nictune(f"apply demo:server --set {USECS}=50 --yes")
    nictune("snapshot demo:server --seconds 2 -o b.json")
    nictune("compare a.json b.json -o r.html")
    text = Page("r.html").text
    assert "gives no verdict" in text and 'class="verdict"' not in Path("r.html").read_text()
    assert text.index("ethtool -C eth2 rx-usecs 50") < text.index("ethtool -C eth2 rx-usecs 1")


@pytest.mark.parametrize("kind", ["snapshot", "trial", "sweep"])
@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "=1+1", '"><img src=x onerror=y>'])
def test_names_stay_text(nictune, kind, name):
    text = (SAMPLES / f"{kind}-v1.json").read_text()
    for old, new in (("demo-server", name), ("client2", name), ("eth2", name.replace("/", ""))):
        text = text.replace(old, json.dumps(new)[1:-1])
    Path("in.json").write_text(json.dumps(json.loads(text) | {"label": name}))
    for output in ("r.html", "r.md", "r.csv"):
        nictune("report in.json -o", output)
    page = Page("r.html")
    assert name in page.text and not {"script", "img"} & set(page.tags) and "onerror" not in page.attributes
    assert not [line for line in Path("r.md").read_text().splitlines() if "<" in line and line[:4] != "    "]
    assert rows_of("r.csv")[0]["host"] == ("'=1+1" if name == "=1+1" else name)
    assert not [
        cell for row in csv.reader(Path("r.csv").read_text().splitlines()) for cell in row if cell[:1] == "="
    ]


@pytest.mark.parametrize("kind", ["snapshot", "trial", "sweep"])
@pytest.mark.parametrize("output", ["r.html", "r.md", "r.csv"])
def test_masking_leaves_no_name_or_address(nictune, kind, output):
    text = (SAMPLES / f"{kind}-v1.json").read_text().replace("demo-server", "db01.example.org")
    label = "DB01_before at 192.0.2.77, 2001:db8::7"
    saved = json.loads(text.replace("client1", "ops@gen7.example.org")) | {"label": label}
    Path("in.json").write_text(json.dumps(saved))
    nictune("report in.json --mask -o", output)
    written = Path(output).read_text()
    assert not re.findall(r"(?i)db01|example|gen7|\bops\b|client2|198\.18|192\.0\.2|db8::", written)
    assert "host-1" in written


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (f"{TRIAL} --set eth2/mtu=9000", "Add --yes"),
        (f"{TRIAL} --set eth2/mtu=1500", "nothing to try"),
        (f"{TRIAL} --set eth2/mtu=9000 -y -o r.pdf", "End it in .html"),
        (f"{TRIAL} --set eth2/mtu=9000 -y -o r.json --mask", "cannot be masked"),
        (f"{SWEEP} --vary size=1,2", "Add --yes"),
        (f"{SWEEP} --vary size", "is not KEY=VALUE"),
        (f"{SWEEP} --vary size=1,1", "a value twice"),
        (f"{SWEEP} --vary size=1 --vary size=2", "given twice"),
        (f"{SWEEP} --vary a=1 --vary b=1 --vary c=1", "one or two things"),
        (f"{SWEEP} --vary eth2/coalesce/rx-usec=1,2 -y", f"Did you mean {USECS}?"),
        (f"{SWEEP} --vary client9:eth0/mtu=1500 -y", "no client named 'client9'"),
        (f"report {SAMPLES}/trial-v1.json {SAMPLES}/sweep-v1.json -o r.html", "two snapshots or two sweeps"),
        (f"show {SAMPLES}/trial-v1.json", "is a trial, not a snapshot"),
    ],
)
def test_bad_input_changes_and_saves_nothing(nictune, words, said):
    assert said in nictune(words, status=2).err
    assert not saved_files() and not list(Path("xdg-state").glob("nictune/journal/*.jsonl"))


def test_a_report_of_aix_marks_its_estimates_and_claims_no_softirq_time(nictune):
    nictune("snapshot demo:aix -o before.json --seconds 2")
    nictune("apply demo:aix --set ent1/q0/cpus=4 --yes")
    nictune("snapshot demo:aix -o after.json --seconds 2")
    nictune("compare before.json after.json -o report.md")
    report = Path("report.md").read_text()
    assert report.count("ent1 q1 (estimate)") == 2 * report.count("ent1 q0 (estimate)") > 0
    assert not re.search(r"softirq.*[0-9]%", report)


@pytest.mark.parametrize(
    ("words", "moment"),
    [
        (f"{TRIAL} --preset spread", "run 2/"),
        (f"{SWEEP} --vary {USECS}=10,20", "point 2/"),
        ("tune demo:server --load load.yaml", "search 2"),
    ],
)
def test_a_disk_that_fills_does_not_hide_that_the_host_is_left_changed(nictune, monkeypatch, words, moment):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    def show(meter, progress):
        if has_reached(progress, moment):
            monkeypatch.setattr(os, "fsync", full)

    monkeypatch.setattr(StatusLines, "show", show)
    *_, unwritten, last = nictune(f"{words} --yes -o r.html", status=1).err.splitlines()
    assert "Cannot write r.html" in unwritten
    assert "demo-server is not restored" in last and "nictune undo" in last


def test_a_demo_never_runs_a_command(nictune, tmp_path):
    load = "tool: command\ncommand: touch ran\nclients: [{host: local}]\nfigures: {rps: {json: a}}"
    (tmp_path / "load.yaml").write_text(load)
    for command in ("snapshot demo:server -o s.json", "trial demo:server --preset spread --yes"):
        assert "cannot run a command" in nictune(f"{command} --load load.yaml", status=2).err
    assert not (tmp_path / "ran").exists()
