"""The saved snapshots of one host, told by the first bytes of their files: a whole one can be huge."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from nictune.core.errors import InputError

from .disk import snapshot_folder
from .recording.open_file import is_being_recorded
from .snapshots import has_compact_start, saved_snapshots

_HEAD_BYTES = 8192
_NEWEST = 4  # files, among which one may be still being recorded
_TEXT = rb'("(?:[^"\\]|\\.)*")'
_HEAD = re.compile(rb'"label":\s*%b,\s*"taken":\s*%b,\s*"host":\s*\{\s*"name":\s*%b' % ((_TEXT,) * 3))


class Listed(msgspec.Struct, frozen=True):
    path: Path
    label: str
    taken: str
    host: str


def listed_snapshot(path: Path) -> Listed | None:
    if has_compact_start(path):
        from .recording.reader import open_recording  # it is not needed for the first map

        with suppress(InputError):
            cover = open_recording(path).cover
            return Listed(path, cover.about.label, cover.about.taken, cover.host_name)
        return None
    with suppress(OSError, ValueError, msgspec.DecodeError), path.open("rb") as file:
        if found := _HEAD.search(file.read(_HEAD_BYTES)):
            return Listed(path, *(msgspec.json.decode(text, type=str) for text in found.groups()))
    return None


def snapshots_of(host: str) -> list[Listed]:
    """The oldest comes first."""
    return [found for found in map(listed_snapshot, saved_snapshots()) if found and found.host == host]


def last_saving() -> tuple[int, ...] | None:
    """This changes whenever a snapshot is saved, relabelled or removed. A folder's time can be coarse."""
    with suppress(OSError):
        files = sorted((folder := snapshot_folder()).iterdir())
        newest = files[-_NEWEST:]  # a name begins with its time
        return folder.stat().st_mtime_ns, len(files), *map(is_being_recorded, newest)
    return None
