"""Files as people save them, and disks as they fill."""

import os
import subprocess

import pytest

from tests.support.samples import SAMPLES
from tests.support.terminal import NICTUNE

PROFILE = "settings:\n  eth2/channels/combined: 4\n  eth2/ring/rx: 2048\n  eth2/offload/gro: off\n"


@pytest.fixture
def plan(nictune, tmp_path):
    def run(text, encoding="utf-8", **how):
        (tmp_path / "profile.yaml").write_text(text, encoding)
        return nictune("plan demo:server --profile", tmp_path / "profile.yaml", **how)

    return run


def test_a_profile_in_other_spellings_gives_the_same_plan(plan):
    usual = plan(PROFILE).out
    assert "ethtool -K eth2 gro off" in usual
    assert plan(PROFILE.upper().replace("\n", "\r\n"), "utf-16").out == usual
    assert plan(PROFILE.replace("2048", "2K").replace(": off", ": false").replace(" 4", " 04")).out == usual


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("ring", "rings", "line 3: demo-server has no setting eth2/rings/rx. Did you mean eth2/ring/rx?"),
        (": off", ": of", "line 4: eth2/offload/gro: 'of' is not a legal value. Did you mean off?"),
    ],
)
def test_what_the_host_cannot_take_is_traced_to_its_line(plan, old, new, said):
    assert f"profile.yaml, {said}" in plan(PROFILE.replace(old, new), status=2).err


ON_A_FULL_DISK = """
mount -t tmpfs -o size=256k tmpfs "$1" && cd "$1" || exit 77
cp "$2" kept.json; cat /dev/zero > filler 2>/dev/null
"$3" snapshot demo:server -o kept.json; echo "status $?"
XDG_STATE_HOME=$1 "$3" apply demo:server --set eth2/q0/cpus=5 --yes; echo "status $?"
cmp "$2" kept.json && ls -A
"""


@pytest.mark.slow
def test_a_full_disk_loses_nothing_and_no_step_runs_without_its_record(tmp_path):
    (tmp_path / "disk").mkdir()
    arguments = tmp_path / "disk", SAMPLES / "snapshot-v1.json", NICTUNE
    if os.geteuid() or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("a small disk of our own takes root")
    command = ["unshare", "--mount", "sh", "-c", ON_A_FULL_DISK, "sh", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr.count("No space left on device") == 2 and "Traceback" not in done.stderr, done.stderr
    assert done.stdout.count("status 1") == 2 and "applied" not in done.stdout
    assert "kept.json" in done.stdout and ".tmp" not in done.stdout
