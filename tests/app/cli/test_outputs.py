"""What -o may replace, what "Saved" names, and who may read nictune's own folders."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from nictune.app.cli.progress import StatusLines
from nictune.app.files.growing import GrowingFile
from nictune.app.files.snapshots import load, new_path, saved_files
from nictune.core.errors import NictuneError
from tests.support.demo_host import whole_state
from tests.support.samples import SAMPLES
from tests.support.sshd import free_port
from tests.support.tools import need

SNAPSHOT = "snapshot demo:server --seconds 1"
TRIAL = "trial demo:server --load load.yaml --set eth2/ring/tx=1024 --pairs 2 --yes"
TUNE = "tune demo:coalescing --load load.yaml --minutes 1 --kinds coalescing --allow-resets"
APPLY = "apply demo:coalescing --profile best.yaml --yes"
PROFILE = (SAMPLES / "profile-v1.yaml").read_text()


@pytest.fixture(autouse=True)
def files(nictune):
    fields = {"address": "198.18.2.2", "test": "TCP_STREAM", "size": 65536, "seconds": 1, "warmup": 0}
    Path("load.yaml").write_text(json.dumps(fields | {"clients": [{"host": "client1"}]}))
    for name, sample in {"a": "snapshot", "b": "snapshot-aix", "trial": "trial"}.items():
        shutil.copy(SAMPLES / f"{sample}-v1.json", f"{name}.json")
    Path("best.yaml").write_text(PROFILE)
    Path("sc.yaml").write_text("like: server\n")
    Path("notes.md").write_text("# Trial: what I mean to try\n")
    Path("index.html").write_text("<!doctype html><html><body>Mine</body></html>\n")
    Path("costs.csv").write_text("host,price\n")
    Path("other.yaml").write_text("settings: {colour: red}\n")
    Path("config").touch()
    Path("soft.yaml").symlink_to("load.yaml")
    Path("hard.json").hardlink_to("a.json")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (f"{TUNE} --yes -o load.yaml", "replace load.yaml, which this command reads"),
        (f"{TUNE} --yes -o soft.yaml", "replace load.yaml, which this command reads"),
        (f"{SNAPSHOT} --load load.yaml -o load.yaml", "which this command reads"),
        ("snapshot demo:sc.yaml@3 -o sc.yaml", "which this command reads"),
        (f"{SNAPSHOT} -F config -o config", "which this command reads"),
        ("snapshot a.json -o ./a.json", "which this command reads"),
        ("report a.json -o hard.json", "replace a.json, which this command reads"),
        ("report a.json -o b.json", "b.json holds another snapshot"),
        (f"{SNAPSHOT} -o trial.json", "replace a trial with a snapshot"),
        (f"{TRIAL} -o a.json", "replace a snapshot with a trial"),
        (f"{SNAPSHOT} -o notes.md", "not a nictune snapshot"),
        (f"{TRIAL} -o new.html -o notes.md", "not a nictune report"),
        (f"{TRIAL} -o costs.csv", "not a nictune report"),
        ("compare a.json a.json -o index.html", "not a nictune report"),
        (f"{TUNE} --yes -o sc.yaml", "not a nictune profile"),
        (f"{TUNE} --yes -o other.yaml", "not a nictune profile"),
        (f"{TUNE} --yes -o best.yaml --kinds ring", "Did you mean rings?"),
    ],
)
def test_a_refusal_comes_before_measuring_and_touches_nothing(nictune, monkeypatch, words, said):
    monkeypatch.setattr(StatusLines, "show", lambda meter, progress: pytest.fail("it measured"))
    before = contents()
    assert said in nictune(words, status=2).err
    assert contents() == before and not saved_files()


@pytest.mark.parametrize("kind", ["snapshot", "trial", "sweep", "tuning"])
@pytest.mark.parametrize("output", ["r.html", "r.md", "r.csv", "r.json"])
def test_a_report_can_be_made_again(nictune, kind, output):
    nictune("report -o", output, SAMPLES / f"{kind}-v1.json")
    first = Path(output).read_bytes()
    Path(output).write_bytes(b"\xef\xbb\xbf" + first.replace(b"\r", b"").replace(b"\n", b"\r\n"))
    nictune("report -o", output, SAMPLES / f"{kind}-v1.json")
    assert Path(output).read_bytes() == first and not list(Path().glob("*.bak"))


@pytest.mark.parametrize("ending", ["html", "md", "csv"])
def test_a_report_of_the_first_release_can_be_made_again(nictune, ending):
    shutil.copy(SAMPLES / f"report-v1.{ending}", f"r.{ending}")
    nictune(f"report a.json -o r.{ending}")
    assert Path(f"r.{ending}").read_bytes() != (SAMPLES / f"report-v1.{ending}").read_bytes()


def test_notes_below_a_report_are_not_lost(nictune):
    Path("r.md").write_text((SAMPLES / "report-v1.md").read_text() + "\nAsk the vendor.\n")
    assert "not a nictune report" in nictune("report a.json -o r.md", status=2).err


def test_a_replaced_snapshot_is_kept(nictune):
    first = Path("b.json").read_bytes()
    Path("b.json").chmod(0o600)
    assert "kept as b.json.bak" in nictune(f"{SNAPSHOT} -o b.json").err
    assert Path("b.json.bak").read_bytes() == first and Path("b.json.bak").stat().st_mode & 0o777 == 0o600
    assert load(Path("b.json")).host.name == "demo-server"
    Path("b.json.bak").write_text("mine")
    assert "as b.json.bak would replace a file" in nictune(f"{SNAPSHOT} -o b.json", status=2).err


def test_empty_files_devices_and_pipes_are_written(nictune):
    nictune(f"{SNAPSHOT} -o config")
    nictune(f"{SNAPSHOT} -o /dev/null")
    os.mkfifo("pipe")
    read = []
    reader = threading.Thread(target=lambda: read.append(Path("pipe").read_bytes()), daemon=True)
    reader.start()
    nictune(f"{SNAPSHOT} -o pipe")
    reader.join(10)
    assert json.loads(read[0])["format"] == json.loads(Path("config").read_text())["format"]


def assert_nothing_is_applied(nictune, why):
    nictune("show demo:coalescing")
    before = whole_state("coalescing")
    said = nictune(APPLY, status=2).err
    assert "best.yaml holds no settings" in said and why in said and whole_state("coalescing") == before
    assert Path("best.yaml.bak").read_text() == PROFILE


def test_a_search_without_a_winner_leaves_no_stale_profile(nictune):
    nictune("apply demo:coalescing --yes --set eth2/coalesce/rx-usecs=10")
    for _ in range(2):  # the second must not push the real profile out of its place
        done = nictune(f"{TUNE} --yes --json -o best.yaml")
    result = json.loads(done.out)
    assert result["profile"] is None and "best.yaml" not in result["files"] and "To use" not in done.err
    assert_nothing_is_applied(nictune, "on demo-coalescing has no winner")


def test_a_stopped_or_killed_search_leaves_no_stale_profile(nictune, monkeypatch):
    def show(meter, progress):
        if not Path("killed.yaml").exists():
            shutil.copy("best.yaml", "killed.yaml")  # what SIGKILL would leave
            os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(StatusLines, "show", show)
    nictune(f"{TUNE} --yes -o best.yaml", status=1)
    assert_nothing_is_applied(nictune, "Its search")
    shutil.copy("killed.yaml", "best.yaml")
    assert_nothing_is_applied(nictune, "was killed")


def test_a_search_that_cannot_connect_leaves_no_stale_profile(nictune):
    need("ssh")
    nictune(f"tune 127.0.0.1:{free_port()} -F config --load load.yaml --yes -o best.yaml", status=1)
    assert_nothing_is_applied(nictune, "did not begin")


def test_a_declined_search_keeps_the_profile(nictune):
    nictune(f"{TUNE} -o best.yaml", stdin="n\n", status=1)
    assert Path("best.yaml").read_text() == PROFILE


def test_results_of_the_same_second_have_names_of_their_own():
    script = (
        "import sys, pathlib; from nictune.app.files.snapshots import load, new_path\n"
        "trial = load(pathlib.Path('trial.json'))\n"
        "for _ in range(50): print(new_path(trial))"
    )
    other = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    trial = load(Path("trial.json"))
    names = [*other.stdout.splitlines(), *(str(new_path(trial)) for _ in range(50))]
    assert len(set(names)) == 100 and not any(map(os.path.exists, names))


def saved_in(said):
    (line,) = (line for line in said.splitlines() if line.startswith("Saved "))
    return line.removeprefix("Saved ").split(", ")


def test_an_unwritable_results_folder_is_found_first_and_costs_no_output(nictune):
    Path("xdg-data").write_text("in the way")
    refused = nictune(TRIAL, status=1).err
    assert "Cannot write in" in refused and "-o" in refused and "run 1/" not in refused
    done = nictune(f"{TRIAL} -o r.json")
    assert saved_in(done.err) == ["r.json"] and len(load(Path("r.json")).runs) == 4


def test_a_results_folder_that_fills_is_not_named_as_saved(nictune, monkeypatch):
    def save(file, results, save=GrowingFile.save):
        if len(results.runs) > 1:
            raise NictuneError(f"Cannot write {file.path}: No space left on device.")
        save(file, results)

    monkeypatch.setattr(GrowingFile, "save", save)
    done = nictune(f"{TRIAL} -o r.json")
    assert saved_in(done.err) == ["r.json"] and len(load(Path("r.json")).runs) == 4
    assert done.err.count("No space left") == 1


def test_one_failed_output_costs_no_other(nictune):
    Path("full.html").symlink_to("/dev/full")
    done = nictune(f"{TRIAL} -o full.html -o r.md", status=1)
    assert saved_in(done.err) == ["r.md", *map(str, saved_files())] and "Cannot write full.html" in done.err


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def own_folders():
    tops = [Path(f"xdg-{name}/nictune") for name in ("state", "data")]
    return [*tops, *(path for top in tops for path in top.iterdir() if path.is_dir())]


def test_own_folders_are_private_and_outputs_follow_the_umask(nictune, usual_umask):
    nictune(f"{TRIAL} -o r.html")
    assert {path.stat().st_mode & 0o777 for path in own_folders()} == {0o700}
    assert Path("r.html").stat().st_mode & 0o777 == 0o644
    for path in own_folders():
        path.chmod(0o755)  # as the first release left them
    nictune("show a.json")
    assert {path.stat().st_mode & 0o777 for path in own_folders()} == {0o700}


def test_looking_needs_no_folder_of_its_own(nictune, monkeypatch):
    nictune("show a.json")
    assert not list(Path().glob("xdg-*"))

    def refuse(path, mode):
        raise OSError(30, "Read-only file system")

    Path("xdg-state/nictune").mkdir(parents=True)
    Path("xdg-state/nictune").chmod(0o755)
    Path("xdg-data").write_text("in the way")
    monkeypatch.setattr(Path, "chmod", refuse)
    assert "demo-server" in nictune("show a.json").out
