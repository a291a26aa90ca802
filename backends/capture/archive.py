"""A tar archive as a tree in memory. Nothing is ever unpacked onto the disk."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, cast

from nictune.core.errors import InputError

from .manifest import MANIFEST
from .tree import FILE_BYTES, File, Folder, Node, Symlink, too_large

ARCHIVE_BYTES = 1 << 30
UNPACKED_BYTES = 4 << 30
# No host's files compress this well, so a small archive of zeros is refused without being unpacked.
MOST_RATIO, _ALWAYS_ALLOWED_BYTES = 200, 256 << 20
KEPT_BYTES = 512 << 20
MOST_MEMBERS = 300_000
_LONGEST_NAME = 4096

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh": bz2.open,
}
_UNSUPPORTED = {b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip"}
# Most of a sosreport is logs.
_WANTED = re.compile(
    rf"(?:^|/)(?:proc/|sys/|s?bin/[^/]+$|run/systemd/|etc/machine-id$|{re.escape(MANIFEST)}$"
    r"|sos_commands/(?:general|host|networking|process|processor)/"
    r"|sos_commands/(?:kernel/dmesg|(?:pci|hardware)/lspci)[^/]*$|var/log/dmesg$)"
)
# These grow with a host's traffic, and it can be judged without them.
_DISPENSABLE = re.compile(r"/(?:dmesg|ss_)[^/]*$")


def is_archive(path: Path) -> bool:
    """The content decides, whatever the name."""
    try:
        if not path.is_file():  # reading from a pipe would use it up
            return False
        with path.open("rb") as file:
            head = file.read(tarfile.BLOCKSIZE)
    except OSError:
        return False
    return head.startswith((*_DECOMPRESSORS, *_UNSUPPORTED)) or head[257:262] == b"ustar"


class _Bounded:
    """tarfile believes the sizes in headers. This refuses a false one before it costs anything."""

    def __init__(self, stream: IO[bytes], path: Path, packed_bytes: int) -> None:
        self._stream, self._path = stream, path
        self._most_bytes = min(UNPACKED_BYTES, max(_ALWAYS_ALLOWED_BYTES, MOST_RATIO * packed_bytes))
        self.tell = stream.tell

    def require_within(self, position: int) -> None:
        if position > self._most_bytes:
            limit = f"The limit for an archive of its size is {self._most_bytes >> 20:,} MiB."
            raise InputError(f"{self._path} is too large once unpacked.", f"{limit} A folder has none.")

    def read(self, size: int) -> bytes:
        if not 0 <= size <= FILE_BYTES:
            raise too_large(f"A header in {self._path}", FILE_BYTES)
        self.require_within(self.tell() + size)
        return self._stream.read(size)

    def seek(self, position: int) -> int:
        self.require_within(position)
        if position < self.tell():  # a negative size would have us go round for ever
            raise tarfile.ReadError("a member has an impossible size")
        return self._stream.seek(position)


def read_archive(path: Path) -> Folder:
    try:
        with path.open("rb") as file:
            if (size := file.seek(0, io.SEEK_END)) > ARCHIVE_BYTES:
                raise too_large(path, ARCHIVE_BYTES)
            file.seek(0)
            return _read_members(path, _Bounded(_decompressed(path, file), path, size))
    except (OSError, EOFError, ValueError, RecursionError, tarfile.TarError, lzma.LZMAError, zlib.error) as e:
        cause = f"{path} cannot be read as a tar archive: {e}."
        raise InputError(cause, "It may be damaged or cut short.") from None


def _decompressed(path: Path, file: IO[bytes]) -> IO[bytes]:
    head = file.read(8)
    file.seek(0)
    for magic, kind in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise InputError(f"{path} is a {kind} file.", "Unpack it, and give the folder.")
    return next((opener(file) for magic, opener in _DECOMPRESSORS.items() if head.startswith(magic)), file)


def _read_members(path: Path, stream: _Bounded) -> Folder:
    top, kept, implied = Folder(), 0, 0
    files: dict[str, File] = {}  # by name, for hard links
    with tarfile.TarFile(fileobj=cast("IO[bytes]", stream)) as archive:
        for count, member in enumerate(iter(archive.next, None), 1):
            archive.members.clear()  # type: ignore[attr-defined]
            stream.require_within(member.offset_data + member.size)
            if count + implied > MOST_MEMBERS:
                raise InputError(f"{path} has too many members.", f"The limit is {MOST_MEMBERS:,}.")
            longest = max(len(member.name), len(member.linkname))
            if not _WANTED.search(member.name) or longest > _LONGEST_NAME:
                continue
            node: Node | None = None
            if member.isreg() and not member.issparse():
                if member.size > FILE_BYTES and _DISPENSABLE.search(member.name):
                    continue
                if member.size > FILE_BYTES:
                    raise too_large(f"{member.name} in {path}", FILE_BYTES)
                if (kept := kept + member.size) > KEPT_BYTES:
                    raise too_large(f"What {path} holds of proc/ and sys/", KEPT_BYTES)
                node = files[member.name] = File(_content(stream, member))
            elif member.islnk():
                node = files.get(member.linkname)
            elif member.issym():
                node = Symlink(member.linkname)
            elif member.isdir():
                node = Folder()
            if node:
                implied += _place(top, member.name, node)
    return top


def _content(stream: _Bounded, member: tarfile.TarInfo) -> bytes:
    stream.seek(member.offset_data)
    if len(data := stream.read(member.size)) < member.size:
        raise tarfile.ReadError("unexpected end of data")
    return data


def _place(top: Folder, name: str, node: Node) -> int:
    """The count is of the parent folders that had to be made.

    A member that climbs with `..`, or lies behind a link, has no place.
    """
    *parents, last = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in (*parents, last):
        return 0
    here: Node = top
    made = 0
    for part in parents:
        if isinstance(here, Folder):
            made += part not in here.children
            here = here.children.get(part) or here.children.setdefault(part, Folder())
    if isinstance(here, Folder) and not isinstance(here.children.get(last), Folder):
        here.children[last] = node
    return made
