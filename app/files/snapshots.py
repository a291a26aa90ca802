"""Snapshots, trials, sweeps and tunings as JSON."""

import os
import secrets
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from nictune.backends.recordings import with_ring_losses
from nictune.core.errors import InputError
from nictune.core.measure.figures import measures
from nictune.core.measure.load_spec import TOOLS
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.sweep import MAX_POINTS, Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning

from .disk import check_version, data_folder, file_name_for, read_limited, snapshot_folder, write_atomically
from .frame_fields import decode_with_fields, encode_with_fields

Results = Trial | Sweep | Tuning
Saved = Snapshot | Results

KINDS: dict[type[Saved], str] = {Snapshot: "snapshot", Trial: "trial", Sweep: "sweep", Tuning: "tuning"}
VERSIONS: dict[type[Saved], int] = {Snapshot: 1, Trial: 2, Sweep: 1, Tuning: 2}  # the newest
MAX_BYTES = 512 << 20


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


def _version(saved: Saved) -> int:
    """A reader of version 1 would take a trial's drawn order for its own fixed one."""
    trial = saved.trial if isinstance(saved, Tuning) else saved
    return 2 if isinstance(trial, Trial) and trial.order else 1


def save(path: Path, saved: Saved) -> None:
    document = {
        "format": f"nictune-{KINDS[type(saved)]}",
        "version": _version(saved),
        **msgspec.structs.asdict(saved),
    }
    write_atomically(path, encode_with_fields(document) + b"\n")


def load(path: Path, what: str = "snapshot, trial, sweep or tuning") -> Saved:
    data = read_limited(path, MAX_BYTES, what).removeprefix(b"\xef\xbb\xbf")
    remedy = (
        "Record one with `nictune snapshot`." if what == "snapshot" else "Give a file that nictune saved."
    )
    try:
        header = msgspec.json.decode(data, type=_Header)
        kind = next((kind for kind, name in KINDS.items() if header.format == f"nictune-{name}"), None)
        if kind is None:
            raise InputError(f"{path} is not a nictune {what}.", remedy)
        check_version(path, header.version, VERSIONS[kind])
        saved: Saved = decode_with_fields(data, kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a nictune {what}: {error}.", remedy) from None
    if flaw := _flaw(saved):
        raise InputError(f"{path} is damaged: {flaw}.", remedy)
    return _recounted(saved)


def _recounted(saved: Saved) -> Saved:
    if isinstance(saved, Snapshot):
        return with_ring_losses(saved)
    if isinstance(saved, Trial):
        return _trial_recounted(saved)
    if isinstance(saved, Tuning) and saved.trial:
        return replace(saved, trial=_trial_recounted(saved.trial))
    return saved


def _trial_recounted(trial: Trial) -> Trial:
    runs = (replace(run, snapshot=with_ring_losses(run.snapshot)) for run in trial.runs)
    return replace(trial, runs=tuple(runs))


def _flaw(saved: Saved) -> str:
    """It finds damage that the types alone do not rule out."""
    if isinstance(saved, Snapshot):
        usable = saved.host.topology.cpus and min((frame.seconds for frame in saved.frames), default=0) > 0
        return "" if usable else "it has no CPUs or no usable frames"
    if saved.load.tool not in TOOLS or saved.goal not in measures(saved.load):
        return "its goal does not fit its load"
    if isinstance(saved, Trial):
        return next(filter(None, (_flaw(run.snapshot) for run in saved.runs)), "")
    if isinstance(saved, Tuning):
        trial = saved.trial
        if trial and (trial.goal, trial.load) != (saved.goal, saved.load):
            return "its trial does not fit its search"
        return (_flaw(trial) if trial else "") or ("" if saved.budget > 0 else "it has no time budget")
    places = set(saved.places()) if len(saved.axes) in (1, 2) and 0 < saved.size <= MAX_POINTS else set()
    fitting = all(p.asked in places and (p.refused or len(p.read) == len(p.asked)) for p in saved.points)
    return "" if places and fitting else "its points do not fit its axes"


def load_snapshot(path: Path) -> Snapshot:
    if not isinstance(saved := load(path, "snapshot"), Snapshot):
        raise InputError(f"{path} is a {KINDS[type(saved)]}, not a snapshot.", "`nictune report` reads it.")
    return saved


def _results_folder() -> Path:
    return data_folder() / "results"


def new_path(saved: Saved) -> Path:
    """The name's random part keeps apart files that are made in the same second."""
    if isinstance(saved, Snapshot):
        folder, host, label = snapshot_folder(), saved.host.name, saved.label
    else:
        folder, host, label = _results_folder(), saved.host, KINDS[type(saved)]
    moment = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
    return folder / f"{moment}-{file_name_for(host)}-{file_name_for(label)}.json"


def saved_snapshots() -> list[Path]:
    return _oldest_first(snapshot_folder())


def saved_files() -> list[Path]:
    return _oldest_first(snapshot_folder(), _results_folder())


def _oldest_first(*folders: Path) -> list[Path]:
    readable = (folder for folder in folders if os.access(folder, os.R_OK | os.X_OK))
    files = (path for folder in readable for path in folder.glob("*.json") if path.is_file())
    return sorted(files, key=lambda path: (path.stat().st_mtime_ns, path.name))


def relabel(path: Path, label: str) -> None:
    """The file keeps its time, and so its place in the list."""
    saved, before = load(path), path.stat()
    save(path, replace(saved, label=label))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
