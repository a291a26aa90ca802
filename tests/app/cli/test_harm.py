"""Experiments on a host with traffic of its own: they stop on harm, and hide no cost."""

import csv
import json
import re
from pathlib import Path
from random import Random

import pytest

from nictune.app.files.snapshots import load, saved_files
from nictune.app.workflows.measure import trial
from nictune.backends.sim.machine import Machine

WEB = """
version: 1
hostname: web01
irqbalance: true
processors: {nodes: 2, cores_per_node: 6, threads_per_core: 2}
nics:
  - {name: eno1, driver: igb, node: 0, speed: 1000, cpus: [1, 2], bus: "0000:03:00.0"}
  - {name: ens1, driver: igb, node: 1, speed: 10000, cpus: [6, 7, 8, 9], bus: "0000:81:00.0"}
traffic:
  - {nic: ens1, rate: 600k, flows: 2000, request: 300, response: 600}
"""
SINGLE = "trial demo:web.yaml --preset single --nic ens1 --yes"
USECS = "ens1/coalesce/rx-usecs"


@pytest.fixture(autouse=True)
def files(nictune):
    Path("web.yaml").write_text(WEB)
    Path("none.yaml").write_text("{tool: none, seconds: 1, warmup: 0}")
    for name, address, streams in (("same", "1.2", 4), ("other", "0.2", 4), ("heavy", "1.2", 600)):
        clients = [{"host": "client1", "streams": streams}]
        fields = {"address": f"198.18.{address}", "seconds": 1, "warmup": 0, "clients": clients}
        Path(f"{name}.yaml").write_text(json.dumps(fields))


@pytest.mark.parametrize("seed", [0, 1], ids=["old first", "new first"])
@pytest.mark.parametrize("name", ["none", "same", "other"])
def test_a_trial_that_drops_live_traffic_is_stopped_in_its_first_new_run(nictune, name, seed):
    before = nictune("show demo:web.yaml --json").out
    words = f"{SINGLE.replace('web.yaml', f'web.yaml@{seed}')} --load {name}.yaml --goal cpu-per-packet"
    result = json.loads(nictune(f"{words} --json -o r.html -o r.md -o r.csv").out)
    assert (result["verdict"], result["effect"], result["order"][0]) == ("worse", None, ("old", "new")[seed])
    assert "Drops on ens1 rose from 0/s" in result["stopped"] and len(result["runs"]) == 1 - seed
    assert all("Stopped for loss" in Path(f"r.{ending}").read_text() for ending in ("html", "md", "csv"))
    assert load(saved_files()[0]).verdict == "worse"
    assert json.loads(nictune("show demo:web.yaml --json").out)["settings"] == json.loads(before)["settings"]


def test_with_loss_tolerated_a_gain_that_drops_packets_is_mixed(nictune):
    done = nictune(f"{SINGLE} --load none.yaml --goal cpu-per-packet --tolerate-loss -o r.html")
    assert re.match(
        r"MIXED\. CPU per packet: -.*The cost: NIC and backlog drops from 0/s.*; throughput", done.out
    )
    assert "Loss is tolerated" in done.err and 'class="mixed"' in Path("r.html").read_text()


@pytest.mark.parametrize("tolerated", [False, True])
def test_a_sweep_marks_a_harmful_first_point_and_goes_on(nictune, tolerated):
    words = "sweep demo:web.yaml --load none.yaml --goal cpu-per-packet --set irqbalance=stopped --yes"
    more = "--vary ens1/channels/combined=1,4 -o s.csv -o s.html --json" + " --tolerate-loss" * tolerated
    result = json.loads(nictune(f"{words} {more}").out)
    statuses = [row["status"] for row in csv.DictReader(Path("s.csv").read_text().splitlines())]
    assert statuses == ["measured" if tolerated else "stopped", "measured"]
    assert result["best"]["read"] == {"ens1/channels/combined": "4"}
    assert ("but at a cost: NIC and backlog drops" if tolerated else "Stopped for loss at") in Path(
        "s.html"
    ).read_text()


@pytest.mark.parametrize("tolerated", [False, True])
def test_a_search_bars_a_harmful_candidate(nictune, tolerated):
    words = (
        "tune demo:web.yaml --load none.yaml --goal cpu-per-packet --kinds queues --allow-resets --minutes 2"
    )
    Path("web.yaml").write_text(WEB.replace("[6, 7, 8, 9]", "[6, 7]"))
    nictune(f"{words} --yes" + " --tolerate-loss" * tolerated)
    tuning = load(saved_files()[0])
    lone = [probe for probe in tuning.probes if probe.choice.get("queues") == "1"]
    assert lone and all(probe.stopped is not tolerated for probe in lone) and (tolerated or len(lone) == 1)
    assert not tuning.invalid and tuning.settings.get("ens1/channels/combined") != "1"


def test_a_search_does_not_crown_a_delay_that_drops_packets(nictune):
    result = json.loads(
        nictune("tune demo:web.yaml --load heavy.yaml --kinds coalescing --minutes 1 -y --json").out
    )
    (fastest,) = (each for each in result["candidates"] if each["settings"] == {USECS: "200"})
    assert "drops" in fastest["costs"] and result["settings"].get(USECS, 0) < 200


@pytest.mark.parametrize(
    "words",
    [
        "trial demo:web.yaml@3 --set ens1/ring/rx=1024 --set ens1/channels/combined=5",
        "sweep demo:web.yaml --vary ens1/ring/rx=1024,2048",
        "tune demo:web.yaml --kinds rings --allow-resets --runs 9",
    ],
)
def test_the_question_counts_the_link_resets_and_they_are_no_harm(nictune, monkeypatch, words):
    resets, reset = [], Machine.reset_link
    monkeypatch.setattr(Machine, "reset_link", lambda *arguments: resets.append(reset(*arguments)))
    done = nictune(f"{words} --load none.yaml", stdin="y\n")
    told = int(re.search(r"with up to (\d+) link resets\? \[y/N\]", done.err)[1])
    assert 0 < len(resets) <= told if words.startswith("tune") else len(resets) == told
    assert "stopped" not in done.out.lower()


def test_the_order_is_fresh_for_each_trial_unless_a_demo_is_seeded(nictune, monkeypatch):
    def order(noise):
        words = f"trial demo:web.yaml{noise} --load none.yaml --set {USECS}=10 --pairs 30"
        monkeypatch.setattr("nictune.app.cli.commands.experiments.run_trial", note)
        nictune(f"{words} --yes", status=1)
        return orders[-1]

    async def note(session, proposal, planned, *listeners):
        orders.append(planned.order)
        return planned

    orders = []
    monkeypatch.setattr(trial, "_dice", Random)
    assert order("") != order("") and order("@exact") == order("@exact")
    assert order("@5") == order("@5") != order("@6")


@pytest.mark.parametrize("allowed", [False, True])
def test_a_search_needs_consent_for_restricted_tunables(nictune, allowed):
    fields = {"address": "198.18.1.2", "seconds": 1, "warmup": 0, "clients": [{"host": "c1", "streams": 400}]}
    Path("aix.yaml").write_text(json.dumps(fields))
    nictune("apply demo:aix --preset spread --nic ent1 --yes")
    words = "tune demo:aix --load aix.yaml --kinds tunables --minutes 0.6 --yes -o best.yaml -o r.md"
    done = nictune(words + " --allow-restricted" * allowed)
    touched = any("schedo/krlock_enable" in probe.settings for probe in load(saved_files()[0]).probes)
    assert touched is allowed and ("Restricted tunables may be changed" in done.err) is allowed
    said = "Restricted: schedo/krlock" if allowed else "Not tried (restricted tunable): schedo/krlock"
    assert said in done.out and said in Path("r.md").read_text().replace("\\", "")
    assert (said in Path("best.yaml").read_text()) is allowed
