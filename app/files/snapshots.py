"""Snapshots, trials, sweeps and tunings as JSON."""

import os
import secrets
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from nictune.core.errors import InputError, check_version
from nictune.core.measure.figures import measures
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.sweep import MAX_POINTS, Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning

from .disk import file_name_for, read_limited, results_folder, snapshot_folder, write_atomically
from .frame_fields import decode_with_fields, with_fields

Results = Trial | Sweep | Tuning
Saved = Snapshot | Results

MAX_BYTES = 512 << 20
_RECORD_ONE = "Record one with `nictune snapshot`."


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


class SavedKind(msgspec.Struct, frozen=True):
    name: str
    flaw: Callable[[Any], str]  # finds damage that the types alone do not rule out
    newest: int = 1  # the last version that can be read
    version: Callable[[Any], int] = lambda saved: 1  # the one to write


def _snapshot_flaw(snapshot: Snapshot) -> str:
    usable = snapshot.host.topology.cpus and min((f.seconds for f in snapshot.frames), default=0) > 0
    return "" if usable else "it has no CPUs or no usable frames"


def _goal_flaw(results: Results) -> str:
    return "" if results.goal in measures(results.load) else "its goal does not fit its load"


def _trial_flaw(trial: Trial) -> str:
    return _goal_flaw(trial) or next(filter(None, (_snapshot_flaw(run.snapshot) for run in trial.runs)), "")


def _sweep_flaw(sweep: Sweep) -> str:
    places = set(sweep.places()) if len(sweep.axes) in (1, 2) and 0 < sweep.size <= MAX_POINTS else set()
    fitting = all(p.asked in places and (p.refused or len(p.read) == len(p.asked)) for p in sweep.points)
    return _goal_flaw(sweep) or ("" if places and fitting else "its points do not fit its axes")


def _tuning_flaw(tuning: Tuning) -> str:
    if flaw := _goal_flaw(tuning):
        return flaw
    if (trial := tuning.trial) and (trial.goal, trial.load) != (tuning.goal, tuning.load):
        return "its trial does not fit its search"
    return (_trial_flaw(trial) if trial else "") or ("" if tuning.budget > 0 else "it has no time budget")


def _trial_version(trial: Trial | None) -> int:
    """A reader of version 1 would take a trial's drawn order for its own fixed one."""
    return 2 if trial and trial.order else 1


KINDS: dict[type[Saved], SavedKind] = {
    Snapshot: SavedKind("snapshot", _snapshot_flaw),
    Trial: SavedKind("trial", _trial_flaw, newest=2, version=_trial_version),
    Sweep: SavedKind("sweep", _sweep_flaw),
    Tuning: SavedKind("tuning", _tuning_flaw, newest=2, version=lambda tuning: _trial_version(tuning.trial)),
}


def kind_name(saved: Saved) -> str:
    return KINDS[type(saved)].name


def host_name(saved: Saved) -> str:
    return saved.host if isinstance(saved.host, str) else saved.host.name


def save(path: Path, saved: Saved) -> None:
    kind = KINDS[type(saved)]
    header = {"format": f"nictune-{kind.name}", "version": kind.version(saved)}
    write_atomically(path, msgspec.json.encode(header | asdict(with_fields(saved))) + b"\n")


def load(path: Path, what: str = "snapshot, trial, sweep or tuning") -> Saved:
    data = read_limited(path, MAX_BYTES, what).removeprefix(b"\xef\xbb\xbf")
    remedy = _RECORD_ONE if what == "snapshot" else "Give a file that nictune saved."
    try:
        header = msgspec.json.decode(data, type=_Header)
        struct = next((s for s, kind in KINDS.items() if header.format == f"nictune-{kind.name}"), None)
        if struct is None:
            raise InputError(f"{path} is not a nictune {what}.", remedy)
        check_version(path, header.version, KINDS[struct].newest)
        saved: Saved = decode_with_fields(data, struct)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a nictune {what}: {error}.", remedy) from None
    if flaw := KINDS[struct].flaw(saved):
        raise InputError(f"{path} is damaged: {flaw}.", remedy)
    return saved


def load_snapshot(path: Path) -> Snapshot:
    if not isinstance(saved := load(path, "snapshot"), Snapshot):
        raise InputError(f"{path} is a {kind_name(saved)}, not a snapshot.", "`nictune report` reads it.")
    return saved


def new_path(saved: Saved) -> Path:
    """The name's random part keeps apart files that are made in the same second."""
    if isinstance(saved, Snapshot):
        folder, label = snapshot_folder(), saved.label
    else:
        folder, label = results_folder(), kind_name(saved)
    moment = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
    return folder / f"{moment}-{file_name_for(host_name(saved))}-{file_name_for(label)}.json"


def saved_snapshots() -> list[Path]:
    return _oldest_first(snapshot_folder())


def saved_files() -> list[Path]:
    return _oldest_first(snapshot_folder(), results_folder())


def _oldest_first(*folders: Path) -> list[Path]:
    readable = (folder for folder in folders if os.access(folder, os.R_OK | os.X_OK))
    files = (path for folder in readable for path in folder.glob("*.json") if path.is_file())
    return sorted(files, key=lambda path: (path.stat().st_mtime_ns, path.name))


def relabel(path: Path, label: str) -> None:
    """The file keeps its time, and so its place in the list."""
    saved, before = load(path), path.stat()
    save(path, replace(saved, label=label))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
