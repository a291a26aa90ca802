"""A file that is read and written at offsets, and stays usable if it is renamed or removed."""

import fcntl
import os
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path

from nictune.core.errors import InputError

_SYNC_SECONDS = 2


class OpenFile:
    def __init__(self, descriptor: int, name: object) -> None:
        """It has a descriptor of its own, which it closes when nobody needs it any more."""
        self._descriptor, self.name = os.dup(descriptor), str(name)
        weakref.finalize(self, os.close, self._descriptor)
        self._synced, self._syncing = time.monotonic(), False

    @classmethod
    def of(cls, path: Path, mode: str = "rb") -> "OpenFile":
        try:
            with path.open(mode) as file:
                return cls(file.fileno(), path)
        except OSError as error:
            raise InputError(f"Cannot open {path}: {error.strerror}.", "Check the path.") from None

    @property
    def size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def read(self, offset: int, length: int) -> bytes:
        try:
            return os.pread(self._descriptor, length, offset)
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from None

    def write(self, offset: int, data: bytes) -> None:
        while data:
            written = os.pwrite(self._descriptor, data, offset)
            offset, data = offset + written, data[written:]

    def truncate(self, size: int) -> None:
        os.ftruncate(self._descriptor, size)

    def sync(self) -> None:
        os.fsync(self._descriptor)

    def sync_soon(self) -> None:
        """A busy disk must not hold up the next frame, so a thread waits for it."""
        if not self._syncing and time.monotonic() - self._synced >= _SYNC_SECONDS:
            self._synced, self._syncing = time.monotonic(), True
            threading.Thread(target=self._sync_quietly, daemon=True).start()

    def _sync_quietly(self) -> None:
        with suppress(OSError):  # the next write meets the same fault
            self.sync()
        self._syncing = False

    def claim(self) -> None:
        """Until `release`, or the end of the process, `check_not_recording` refuses the file."""
        with suppress(OSError):  # a file system without locks
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def release(self) -> None:
        with suppress(OSError):
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)


def is_being_recorded(path: Path) -> bool:
    try:
        if path.is_file():
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:  # whoever uses the file next says what else is wrong with it
        return isinstance(error, BlockingIOError)
    return False


def check_not_recording(path: Path) -> None:
    if is_being_recorded(path):
        raise InputError(f"{path} is still being recorded.", "Wait for its end, or stop it.")
