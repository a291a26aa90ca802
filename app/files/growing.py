"""Saving an experiment after each run, without writing its earlier runs again.

The list that grows comes last, with a line for each item. New lines go over the last line, and a new last
line follows them. The file is written whole only when something before them has changed.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from nictune.core.measure.sweep import Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning

from .disk import write_atomically
from .frame_fields import with_fields
from .snapshots import Results, header_of

_LISTS = {Trial: "runs", Sweep: "points", Tuning: "probes"}
_LAST_FIELDS = ("spent",)  # these change with every run, and a file that is cut can do without them


class GrowingFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._first, self._last = b"", b""
        self._items: Sequence[object] = ()
        self._stamp: tuple[int, int] | None = None  # the file's inode and size, as we left it

    def save(self, results: Results) -> None:
        name = _LISTS[type(results)]
        items, fields = getattr(results, name), asdict(with_fields(replace(results, **{name: ()})))
        ending = {field: fields.pop(field) for field in _LAST_FIELDS if field in fields}
        del fields[name]
        first = msgspec.json.encode(header_of(results) | fields)[:-1] + b',"%b":[\n' % name.encode()
        last = b"],%b\n" % msgspec.json.encode(ending)[1:] if ending else b"]}\n"
        kept = len(self._items)
        has_grown = first == self._first and items[:kept] == self._items
        if not (has_grown and self._append(_lines(results, name, kept) + last)):
            write_atomically(self.path, first + _lines(results, name, 0) + last)
        self._first, self._last, self._items, self._stamp = first, last, items, None
        with suppress(OSError):
            self._stamp = (found := self.path.stat()).st_ino, found.st_size

    def _append(self, data: bytes) -> bool:
        """If that fails, or somebody else has touched the file, it is left as it was."""
        with suppress(OSError), self.path.open("r+b", buffering=0) as file:
            if ((found := os.fstat(file.fileno())).st_ino, found.st_size) != self._stamp:
                return False
            offset = found.st_size - len(self._last)
            with suppress(OSError):
                if os.pwrite(file.fileno(), data, offset) == len(data):
                    file.truncate(offset + len(data))
                    os.fsync(file.fileno())
                    return True
            file.truncate(found.st_size)
            os.pwrite(file.fileno(), self._last, offset)
        return False


def _lines(results: Results, name: str, start: int) -> bytes:
    items: Any = getattr(results, name)[start:]
    if isinstance(results, Trial):
        items = with_fields(replace(results, runs=items)).runs
    lines = enumerate(map(msgspec.json.encode, items), start)
    return b"".join(b",%b\n" % line if number else line + b"\n" for number, line in lines)


def without_torn_end(data: bytes) -> bytes | None:
    """A power cut can cut the last run short, or leave zeros in it. Other damage is not hidden."""
    lines = data.partition(b"\0")[0].split(b"\n")
    if data.count(b"\n") > len(lines) + 1:
        return None  # whole runs follow the zeros
    if not lines[0].endswith(tuple(b'"%b":[' % name.encode() for name in _LISTS.values())):
        return None
    for spoilt in range(min(2, len(lines))):
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            mended = b"".join([*lines[: len(lines) - spoilt], b"]}"])
            msgspec.json.decode(mended, type=msgspec.Raw)
            return mended
    return None
