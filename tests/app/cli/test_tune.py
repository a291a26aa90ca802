"""tune, as a user runs it."""

import csv
import json
import os
import signal
from pathlib import Path

import pytest

from nictune.app.cli.progress import StatusLines
from nictune.app.files.snapshots import load, save, saved_files
from tests.support.demo_host import has_reached, stored, whole_state
from tests.support.samples import SAMPLES, contains

SAMPLE = SAMPLES / "tuning-v1.json"
USECS = "eth2/coalesce/rx-usecs"
TUNE = "tune demo:coalescing --load load.yaml --minutes 1"
QUICK = f"{TUNE} --kinds coalescing --allow-resets"


@pytest.fixture(autouse=True)
def stream(nictune):
    fields = {"address": "198.18.2.2", "test": "TCP_STREAM", "size": 65536, "seconds": 1, "warmup": 0}
    Path("load.yaml").write_text(json.dumps(fields | {"clients": [{"host": "client1"}]}))
    nictune("apply demo:coalescing --yes --set eth2/ring/rx=1024")


def test_the_result_is_json_a_profile_and_a_report_and_then_there_is_nothing_better(nictune):
    before = whole_state("coalescing")
    done = nictune(f"{QUICK} --yes --json -o best.yaml -o report.md -o runs.csv")
    result = json.loads(done.out)
    assert result["verdict"] == "better" and result["settings"] in ({USECS: 5}, {USECS: 10})
    assert result["effect"]["low"] > 80 and result["seconds"] <= 60 and whole_state("coalescing") == before
    assert all(Path(name).is_file() for name in result["files"]) and "search 1   baseline" in done.err
    assert "nictune apply demo:coalescing --profile best.yaml" in done.err
    assert f"ethtool -C eth2 rx-usecs {result['settings'][USECS]}" in Path("report.md").read_text()
    purposes = [row["purpose"] for row in csv.DictReader(Path("runs.csv").read_text().splitlines())]
    assert purposes[0] == "baseline" and purposes.count("trial") == len(result["trial"]["runs"])
    nictune("apply demo:coalescing --profile best.yaml --yes")
    assert stored("coalescing")["ports"]["eth2"]["rx_usecs"] == result["settings"][USECS]

    nictune(f"apply demo:coalescing --yes --set {USECS}=10")
    profile = Path("best.yaml").read_text()
    again = nictune(f"{QUICK} --yes -o best.yaml -o report.html")
    assert again.out.startswith("NOTHING BETTER FOUND.") and "best.yaml holds no settings" in again.err
    assert (
        Path("best.yaml.bak").read_text() == profile and "ethtool -C" not in Path("report.html").read_text()
    )
    assert 'class="inconclusive"' in Path("report.html").read_text()


def test_a_budget_of_runs_keeps_some_for_the_trial(nictune):
    result = json.loads(nictune(f"{QUICK} --runs 9 --yes --json").out)
    assert (sum(each["runs"] for each in result["candidates"]), len(result["trial"]["runs"])) == (3, 6)
    assert result["hurried"] and result["verdict"] == "better"


def test_yes_is_no_consent_to_link_resets(nictune):
    done = nictune(f"{TUNE} --kinds coalescing --yes --json", status=1)
    assert "--allow-resets" in done.err and json.loads(done.out)["verdict"] == "invalid"


@pytest.mark.parametrize(("answer", "status"), [("n\n", 1), ("", 2)])
def test_it_says_what_it_would_try_and_asks_first(nictune, answer, status):
    done = nictune(QUICK, stdin=answer, status=status)
    assert "rx-usecs 0, 5, 10" in done.err and "links may be reset" in done.err and not saved_files()


def test_a_signal_restores_the_host_and_keeps_the_runs(nictune, monkeypatch):
    def show(meter, progress):
        if has_reached(progress, "search 3"):
            os.kill(os.getpid(), signal.SIGTERM)

    before = whole_state("coalescing")
    monkeypatch.setattr(StatusLines, "show", show)
    assert "Every host is as it was" in nictune(f"{QUICK} --yes -o report.md", status=1).err
    assert whole_state("coalescing") == before and "It was stopped" in Path("report.md").read_text()
    assert len(load(saved_files()[0]).probes) >= 2


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("--kinds ring", "Did you mean rings?"),
        ("--minutes nan", "takes 0.5 to 1440 minutes"),
        ("--goal p99", "does not measure p99"),
        ("--nic eth7", "no NIC named 'eth7'"),
        ("--process nobody", "nobody"),
        ("-o best.txt", "or in .yaml for the profile"),
    ],
)
def test_bad_input_names_its_cause(nictune, more, cause):
    assert cause in nictune(f"{TUNE} --yes {more}", status=2).err and not saved_files()


def test_a_read_only_host_is_not_tuned(nictune):
    assert "read-only" in nictune(f"{QUICK} --yes --read-only", status=1).err


def test_version_1_of_a_tuning(nictune):
    tuning = load(SAMPLE)
    assert (tuning.verdict, tuning.settings.keys()) == ("better", {USECS})
    save(Path("copy.json"), tuning)
    assert contains(json.loads(Path("copy.json").read_text()), json.loads(SAMPLE.read_text()))
    nictune("report", SAMPLE, "-o", "best.yaml")
    assert "simulated" in Path("best.yaml").read_text().lower()
    assert "rx-usecs" in nictune("plan demo:coalescing --profile best.yaml").out
    Path("copy.json").write_text(SAMPLE.read_text().replace('"goal":"throughput"', '"goal":"pps"', 1))
    assert "damaged" in nictune("report copy.json -o report.md", status=2).err


def test_a_report_keeps_text_as_text_and_masks_names(nictune):
    text = SAMPLE.read_text().replace('"rx-usecs":', '"=<script>":')
    Path("odd.json").write_text(text)
    for ending in ("html", "csv"):
        nictune(f"report odd.json --mask -o report.{ending}")
        assert "demo-coalescing" not in Path(f"report.{ending}").read_text()
    assert "&lt;script" in (page := Path("report.html").read_text()) and "<script" not in page
    assert ",'=<script>" in Path("report.csv").read_text()
