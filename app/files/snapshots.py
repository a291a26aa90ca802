"""Snapshots as JSON."""

from datetime import datetime
from pathlib import Path

import msgspec

from ...core.errors import InputError
from ...core.snapshot import Snapshot
from .disk import check_version, file_name_for, read_limited, snapshot_folder, write_atomically

FORMAT, VERSION = "nictune-snapshot", 1
MAX_BYTES = 512 << 20


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


def save_snapshot(path: Path, snapshot: Snapshot) -> None:
    document = {"format": FORMAT, "version": VERSION, **msgspec.structs.asdict(snapshot)}
    write_atomically(path, msgspec.json.encode(document) + b"\n")


def load_snapshot(path: Path) -> Snapshot:
    data = read_limited(path, MAX_BYTES, "snapshot").removeprefix(b"\xef\xbb\xbf")
    remedy = "Record one with `nictune snapshot`."
    try:
        header = msgspec.json.decode(data, type=_Header)
        if header.format != FORMAT:
            raise InputError(f"{path} is not a nictune snapshot.", remedy)
        check_version(path, header.version, VERSION)
        snapshot = msgspec.json.decode(data, type=Snapshot)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a nictune snapshot: {error}.", remedy) from None
    if not snapshot.host.topology.cpus or min((f.seconds for f in snapshot.frames), default=0) <= 0:
        raise InputError(f"{path} is damaged: it has no CPUs or no usable frames.", remedy)
    return snapshot


def new_snapshot_path(host: str, label: str) -> Path:
    """A name in the snapshot folder that no file has yet."""
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{file_name_for(host)}-{file_name_for(label)}"
    path, number = snapshot_folder() / f"{stem}.json", 1
    while path.exists():
        number += 1
        path = path.with_name(f"{stem}-{number}.json")
    return path


def saved_snapshots() -> list[Path]:
    """Oldest first."""
    files = filter(Path.is_file, snapshot_folder().glob("*.json"))
    return sorted(files, key=lambda path: (path.stat().st_mtime_ns, path.name))
