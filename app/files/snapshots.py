"""Saving and opening snapshots, trials, sweeps and tunings."""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from nictune.core.counters.series import Series, is_a_time
from nictune.core.errors import InputError, NictuneError, check_version
from nictune.core.measure.figures import measures
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.sweep import MAX_POINTS, Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning

from .disk import (
    drafted,
    file_name_for,
    is_special,
    read_limited,
    results_folder,
    snapshot_folder,
    write_atomically,
)
from .frame_fields import decode_with_fields, with_fields
from .recording.open_file import OpenFile, check_not_recording, is_being_recorded
from .recording.records import MAGIC

Results = Trial | Sweep | Tuning
Saved = Snapshot | Results

MAX_BYTES = 512 << 20
COMPACT_SUFFIX = ".rec"
LONG_SECONDS = 300  # a longer snapshot is compact, unless its name asks for JSON
_HELD_BYTES = 8 << 20  # a larger snapshot is read frame by frame, if it has a line for each
_OPTIONAL = ("trigger", "incident")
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
    usable = min((frame.seconds for frame in snapshot.frames), default=0) > 0
    return _cover_flaw(snapshot) if usable else "it has no CPUs or no usable frames"


def _cover_flaw(snapshot: Snapshot) -> str:
    if snapshot.trigger and not is_a_time(snapshot.trigger.time):
        return "its trigger has no time"
    return "" if snapshot.host.topology.cpus else "it has no CPUs or no usable frames"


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


def is_compact(path: Path, seconds: float) -> bool:
    """The name decides the format of a snapshot. If it does not, the length does."""
    if (suffix := path.suffix.lower()) in (".json", COMPACT_SUFFIX):
        return suffix == COMPACT_SUFFIX
    return seconds > LONG_SECONDS and not is_special(path)


def header_of(saved: Saved) -> dict[str, object]:
    kind = KINDS[type(saved)]
    return {"format": f"nictune-{kind.name}", "version": kind.version(saved)}


def save(path: Path, saved: Saved) -> None:
    if isinstance(saved, Snapshot) and (isinstance(saved.frames, Series) or is_compact(path, saved.seconds)):
        return _save_by_frame(path, saved)
    fields = {
        name: value for name, value in asdict(with_fields(saved)).items() if value or name not in _OPTIONAL
    }
    return write_atomically(path, msgspec.json.encode(header_of(saved) | fields) + b"\n")


def _save_by_frame(path: Path, snapshot: Snapshot) -> None:
    from .recording.as_json import JsonWriter
    from .recording.writer import CompactWriter, takes_of

    kind = CompactWriter if is_compact(path, snapshot.seconds) else JsonWriter
    with drafted(path) as draft:
        writer = kind(OpenFile(draft.fileno(), path), snapshot)
        for take in takes_of(snapshot.series):
            writer.add(*take)
        writer.finish(snapshot)


def has_compact_start(path: Path) -> bool:
    """A pipe can be read only once, so it is not looked into."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False


def _by_line(path: Path, least_bytes: int = 0) -> Snapshot | None:
    try:
        if not path.is_file() or path.stat().st_size < least_bytes:
            return None
    except OSError:
        return None
    from .recording.as_json import JsonLines, has_a_line_for_each_frame

    file = OpenFile.of(path)
    return _sound(path, JsonLines(file).snapshot) if has_a_line_for_each_frame(file) else None


def _sound(path: Path, snapshot: Snapshot) -> Snapshot:
    if flaw := _cover_flaw(snapshot):
        raise InputError(f"{path} is damaged: {flaw}.", _RECORD_ONE)
    return snapshot


def load(path: Path, what: str = "snapshot, trial, sweep or tuning") -> Saved:
    """A long snapshot's frames stay in its file, so damage there may be met only when they are read."""
    if has_compact_start(path):
        from .recording.reader import open_recording

        return _sound(path, open_recording(path).snapshot)
    if snapshot := _by_line(path, _HELD_BYTES):
        return snapshot
    data = read_limited(path, MAX_BYTES, what).removeprefix(b"\xef\xbb\xbf")
    if data.startswith(MAGIC):
        raise InputError(f"The recording in {path} cannot be read from a pipe.", "Save it to a file first.")
    if is_special(path) and not data.lstrip().startswith(b"{"):
        raise InputError(
            f"{path} is a pipe or a device, and holds no {what}.", "Save other input to a file first."
        )
    return _decoded(path, data, what)


def _decoded(path: Path, data: bytes, what: str) -> Saved:
    remedy = _RECORD_ONE if what == "snapshot" else "Give a file that nictune saved."
    try:
        header = msgspec.json.decode(data, type=_Header)
        struct = next((s for s, kind in KINDS.items() if header.format == f"nictune-{kind.name}"), None)
        if struct is None:
            raise InputError(f"{path} is not a nictune {what}.", remedy)
        check_version(path, header.version, KINDS[struct].newest)
        saved: Saved = decode_with_fields(data, struct)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if not isinstance(error, msgspec.ValidationError):
            from .growing import without_torn_end

            if snapshot := _by_line(path):
                return snapshot
            if mended := without_torn_end(data):
                return _decoded(path, mended, what)
        raise InputError(f"{path} is damaged, or is not a nictune {what}: {error}.", remedy) from None
    if flaw := KINDS[struct].flaw(saved):
        raise InputError(f"{path} is damaged: {flaw}.", remedy)
    return saved


def load_snapshot(path: Path) -> Snapshot:
    if not isinstance(saved := load(path, "snapshot"), Snapshot):
        raise InputError(f"{path} is a {kind_name(saved)}, not a snapshot.", "`nictune report` reads it.")
    return saved


def new_path(saved: Saved, seconds: float = 0) -> Path:
    """The name's random part keeps apart files that are made in the same second.

    A snapshot that has yet to be recorded is to last `seconds`.
    """
    is_long = isinstance(saved, Snapshot) and max(seconds, saved.seconds) > LONG_SECONDS
    if isinstance(saved, Snapshot):
        folder, label = snapshot_folder(), saved.label
    else:
        folder, label = results_folder(), kind_name(saved)
    moment = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
    name = f"{moment}-{file_name_for(host_name(saved))}-{file_name_for(label)}"
    return folder / f"{name}{COMPACT_SUFFIX if is_long else '.json'}"


def saved_snapshots() -> list[Path]:
    """One that is still being recorded is left out."""
    return [path for path in _oldest_first(snapshot_folder()) if not is_being_recorded(path)]


def saved_files() -> list[Path]:
    return _oldest_first(snapshot_folder(), results_folder())


def _oldest_first(*folders: Path) -> list[Path]:
    readable = (folder for folder in folders if os.access(folder, os.R_OK | os.X_OK))
    found = (path for folder in readable for path in folder.glob("*.*"))
    files = (path for path in found if path.suffix in (".json", COMPACT_SUFFIX) and path.is_file())
    return sorted(files, key=lambda path: (path.stat().st_mtime_ns, path.name))


def relabel(path: Path, label: str) -> None:
    """The file keeps its time, and so its place in the list."""
    from .recording.writer import relabel_recording

    check_not_recording(path)
    saved, before = load(path), path.stat()
    try:
        if has_compact_start(path):
            relabel_recording(path, label)
            with suppress(OSError):
                os.utime(path.parent)  # the lists of snapshots go by it
        else:
            save(path, replace(saved, label=label))
    except OSError as error:
        raise NictuneError(f"Cannot write {path}: {error.strerror}.") from None
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
