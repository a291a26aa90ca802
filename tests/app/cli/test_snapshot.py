"""`nictune snapshot` as it is stopped, killed and triggered, and the commands that take what it saved."""

import errno
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

from nictune.app.files.snapshots import load_snapshot
from nictune.core.errors import InputError
from nictune.core.measure.snapshot import CUT_SHORT
from tests.support.scale import SCALE
from tests.support.terminal import NICTUNE


@contextmanager
def recording(path):
    """The block begins when the file is there. A demo's clock is hurried, so frames come all the time."""
    command = [NICTUNE, "snapshot", "demo:server", "--seconds", "86400", "-o", path]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 100
            while not path.exists():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def is_unbroken(frames):
    return all(later.at - earlier.at == pytest.approx(1) for earlier, later in pairwise(frames))


@pytest.mark.parametrize("name", ["x.rec", "x.json"])
@pytest.mark.parametrize("seed", range(SCALE))
def test_a_recording_that_is_killed_and_then_cut_opens_with_the_frames_before_the_cut(name, seed, tmp_path):
    dice = Random(f"{name}{seed}")
    with recording(path := tmp_path / name) as process:
        first = path.stat().st_size
        time.sleep(dice.uniform(0, 0.3))
        seen = len(load_snapshot(path).frames)
        time.sleep(dice.uniform(0, 0.01))
        process.kill()
    killed = load_snapshot(path)
    frames, data = list(killed.frames), path.read_bytes()
    assert len(frames) >= seen and is_unbroken(frames) and CUT_SHORT in killed.invalid
    assert [event.stage for event in killed.series.events] == ["ring"]
    counts = []
    for cut in sorted(dice.randint(min(first, len(data)), len(data)) for _ in range(5)):
        path.write_bytes(data[:cut])
        counts.append(len(kept := load_snapshot(path).frames))
        assert kept == frames[: len(kept)]
    assert counts == sorted(counts)


@pytest.mark.parametrize(("name", "stop"), [("x.json", "INT"), ("x.rec", "TERM"), ("x.rec", "HUP")])
def test_a_stopped_recording_is_saved_whole(name, stop, tmp_path, nictune):
    with recording(path := tmp_path / name) as process:
        assert "still being recorded" in nictune("snapshot demo:server -o", path, status=2).err
        process.send_signal(getattr(signal, f"SIG{stop}"))
        said = process.communicate(timeout=100)[1]
    saved = load_snapshot(path)
    assert process.returncode == 1 and f"Stopped. Saved {len(saved.frames)} frame" in said
    assert not saved.invalid and is_unbroken(saved.frames) and saved.incident.evidence.cards
    assert name == "x.rec" or len(json.loads(path.read_text())["frames"]) == len(saved.frames)


def test_each_command_takes_a_compact_recording_as_it_takes_json(nictune):
    nictune("snapshot demo:server --seconds 2 -o x.rec --note", "The note.")
    nictune("report x.rec -o x.json")
    for command in ("advise {} --json", "path {} --json", "show {}", "compare {0} {0} --json"):
        compact, plain = (nictune(command.format(name)).out for name in ("./x.rec", "./x.json"))
        assert compact.replace("x.rec", "x.json") == plain
    nictune("report x.rec -o x.md")
    nictune("report x.rec -o y.md --note", "Another.")
    assert "The note." in Path("x.md").read_text() and "Another." in Path("y.md").read_text()
    nictune("report x.rec x.json -o z.md --mask --note", "Ask db7.example.com \udcff")
    assert "Ask host-" in Path("z.md").read_text()
    earlier = Path("x.rec").read_bytes()
    Path("cut.rec").write_bytes(earlier[:-9])
    assert "cut short" in nictune("advise ./cut.rec").err


@pytest.mark.parametrize("has_links", [True, False])
def test_an_earlier_recording_is_kept_without_a_copy_where_there_are_links(has_links, nictune, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    nictune("snapshot demo:server --seconds 2 -o x.rec")
    earlier, inode = Path("x.rec").read_bytes(), Path("x.rec").stat().st_ino
    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    nictune("snapshot demo:server --seconds 1 -o x.rec")
    assert Path("x.rec.bak").read_bytes() == earlier != Path("x.rec").read_bytes()
    assert (Path("x.rec.bak").stat().st_ino == inode) is has_links and not list(Path().glob(".nictune-*"))


def test_a_trigger_is_told_and_saved(nictune):
    done = nictune("snapshot demo:server -o x.json --seconds 2 --trigger", "SoftIRQ > 90%")
    assert "fired: softirq on the hottest CPU" in done.err and "Saved 3 frames" in done.out
    assert json.loads(Path("x.json").read_text())["trigger"]["when"] == "softirq>90%"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--trigger udp-bufer", "Did you mean udp-buffer? Give loss; a stage: link, port"),
        ("--trigger softirq", "in quotes"),
        ("--trigger softirq>hot", "not a number"),
        ("--trigger softirq>100", "could never fire"),
        ("--trigger pps<0", "could never fire"),
        ("--trigger pps>=5", "not a number"),
        ("--before 5", "needs a --trigger"),
        ("--trigger loss --load load.yaml", "takes no --load"),
    ],
)
def test_a_mistaken_trigger_is_refused_before_the_host_is_opened(options, said, nictune):
    assert said in nictune(f"snapshot demo:no-such-demo -o x.rec {options}", status=2).err


def test_a_trigger_that_the_host_cannot_meet_is_refused_and_replaces_nothing(nictune):
    nictune("snapshot demo:server --seconds 1 -o x.rec")
    earlier = Path("x.rec").read_bytes()
    assert "cannot fire" in nictune("snapshot demo:server -o x.rec --trigger cloud", status=2).err
    assert Path("x.rec").read_bytes() == earlier
    with pytest.raises(InputError, match="No such file"):
        load_snapshot(Path("x.rec.bak"))
