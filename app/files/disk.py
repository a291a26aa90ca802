"""Where files live, and reading and writing them without losing any."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from nictune.core.errors import InputError, NictuneError
from nictune.core.yaml.text import MAX_BYTES, Field, parse_yaml

_PRIVATE = 0o700


def state_folder() -> Path:
    return platformdirs.user_state_path("nictune")


def data_folder() -> Path:
    return platformdirs.user_data_path("nictune")


def snapshot_folder() -> Path:
    return data_folder() / "snapshots"


def results_folder() -> Path:
    return data_folder() / "results"


def make_folder(folder: Path) -> None:
    """The folder is private, and so is each that had to be made above it."""
    for each in reversed([each for each in (folder, *folder.parents) if not each.is_dir()]):
        each.mkdir(mode=_PRIVATE, exist_ok=True)


def close_own_folders() -> None:
    """They hold addresses, logins and every setting, and earlier releases left them open to all."""
    for top in (state_folder(), data_folder()):
        with suppress(OSError):  # not there, or not ours to change
            for folder in (top, *(each for each in top.iterdir() if not each.is_symlink())):
                found = folder.stat()
                if folder.is_dir() and found.st_uid == os.geteuid() and found.st_mode & 0o077:
                    folder.chmod(_PRIVATE)


def check_own_folder(folder: Path) -> None:
    """Only writing tells whether a disk is full."""
    try:
        make_folder(folder)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"nictune")
    except OSError as error:
        raise NictuneError(f"Cannot write in {folder}: {error.strerror}.") from None


def file_name_for(text: str) -> str:
    """Text from a host or a user becomes one harmless part of a file's name."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:60] or "unnamed"


def read_limited(path: Path, most_bytes: int, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > most_bytes
            data = b"" if too_large else file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}.", "Check the path.") from None
    if too_large or len(data) > most_bytes:
        raise InputError(f"{path} is too large for a {what}.", f"The limit is {most_bytes >> 20} MiB.")
    return data


def read_yaml(path: Path, what: str, may_be_empty: bool = False) -> Field:
    return parse_yaml(read_limited(path, MAX_BYTES, what), str(path), what, may_be_empty)


def is_special(path: Path) -> bool:
    """A device or a pipe is written to, and never replaced."""
    return path.exists() and not path.is_file()


def check_writable(path: Path) -> None:
    """A bad path must fail now, not after a long recording."""
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()  # from Python 3.14, is_dir hides every error
        if path.is_dir():
            raise InputError(f"{path} is a folder.", "Give the name of a file.")
        if is_special(path):
            return
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise InputError(f"The folder {folder} does not exist.", "Make it, or choose another path.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "Choose another path.") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} is not writable.", "Choose another path.")


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    with drafted(path, mode) as file:
        file.write(data)


def duplicate(path: Path, twin: Path) -> None:
    """A hard link takes no time and no room, however long a recording is. Without one, the file is copied."""
    real = Path(os.path.realpath(twin))
    link = _draft_beside(real)
    try:
        os.link(os.path.realpath(path), link)
        link.replace(real)
    except OSError:
        with drafted(twin, path.stat().st_mode & 0o666) as copy, path.open("rb") as original:
            shutil.copyfileobj(original, copy)
    finally:
        with suppress(OSError):
            link.unlink()


def _draft_beside(path: Path) -> Path:
    return path.parent / f".nictune-{secrets.token_hex(6)}.tmp"


@contextmanager
def drafted(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Afterwards the file is whole: the new one, or else the old. A link and permissions are kept."""
    real = Path(os.path.realpath(path))
    draft = _draft_beside(real)
    try:
        if is_special(path):
            with tempfile.TemporaryFile() as spool, path.open("wb") as device:
                yield spool
                spool.seek(0)
                shutil.copyfileobj(spool, device)
            return
        make_folder(real.parent)
        with os.fdopen(os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            with suppress(OSError):  # no earlier file, or a file system without permissions
                draft.chmod(real.stat().st_mode & 0o777 | mode & 0o111)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(real)
    except OSError as error:
        raise NictuneError(f"Cannot write {path}: {error.strerror}.", "Any earlier file is intact.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
