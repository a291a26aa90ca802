"""Version 2 of trials and tunings, which have an order of their own."""

import json

import pytest

from nictune.app.files.snapshots import load, save
from tests.support.samples import SAMPLES, contains


@pytest.mark.parametrize(
    ("kind", "verdict", "first"), [("trial", "worse", "old"), ("tuning", "better", "new")]
)
def test_version_2_opens_whole(tmp_path, kind, verdict, first):
    sample = SAMPLES / f"{kind}-v2.json"
    saved = load(sample)
    assert (saved.verdict, getattr(saved, "trial", saved).order[0]) == (verdict, first)
    save(tmp_path / "copy.json", saved)
    written = json.loads((tmp_path / "copy.json").read_text())
    assert written["version"] == 2 and contains(written, json.loads(sample.read_text()))


def test_a_report_of_version_1_tells_of_its_fixed_order(nictune, tmp_path):
    nictune("report", SAMPLES / "trial-v1.json", "-o", "r.md")
    assert "in the fixed order old, new, new, old" in (tmp_path / "r.md").read_text()
