"""A tar or zip archive as a tree in memory. Nothing is ever unpacked onto the disk."""

import bz2
import gzip
import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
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
HEADER_BYTES = 1 << 20  # for one member of a tar archive, with its long names and attributes
_LONGEST_NAME = 4096

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"BZh": bz2.open,
}
_ZIP, _ZIP_ENTRY, _ZIP_ENCRYPTED = (b"PK\x03\x04", b"PK\x05\x06"), b"PK\x01\x02", 1
_UNSUPPORTED = {b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf": "7z", b"Rar!\x1a": "rar"}
_UNPACK = "Unpack it, and give what it holds."
_DAMAGE = (
    *(OSError, EOFError, ValueError, RecursionError, NotImplementedError),
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error),
)
# Most of a sosreport is logs.
_WANTED = re.compile(
    rf"(?:^|/)(?:proc/|sys/|s?bin/[^/]+$|run/systemd/|etc/machine-id$|{re.escape(MANIFEST)}$"
    r"|sos_commands/(?:general|host|networking|process|processor)/"
    r"|sos_commands/(?:kernel/dmesg|(?:pci|hardware)/lspci)[^/]*$|var/log/dmesg$)"
)
# These grow with a host's traffic, and it can be judged without them.
_DISPENSABLE = re.compile(r"/(?:dmesg|ss_)[^/]*$")
_FINDERS_OWN = re.compile(r"(?:^|/)(?:\._|\.DS_Store$)")  # macOS adds these


@dataclass(frozen=True, slots=True)
class _Member:
    name: str
    kind: int  # as in a file's mode, or 0 for a hard link
    size: int
    read: Callable[[], bytes]  # its content, or where it leads


def read_file(path: Path) -> Folder | bytes:
    """Bytes are those of a lone file, be it plain, compressed or alone in an archive."""
    kind = "a compressed file"
    try:
        with path.open("rb") as file:
            packed, size = file.read(8), path.stat().st_size
            if size > ARCHIVE_BYTES:
                raise too_large(path, ARCHIVE_BYTES)
            file.seek(0)
            if packed.startswith(_ZIP):
                kind = "a zip archive"
                return _gathered(path, _zip_members(path, file, size))
            stream = _decompressed(path, file, packed)
            head = stream.read(tarfile.BLOCKSIZE)
            if not _is_tar(head):
                return _lone(path, head + _rest(path, stream, size))
            kind = "a tar archive"
            stream.seek(0)
            return _gathered(path, _tar_members(_Bounded(stream, path, size)))
    except _DAMAGE as error:
        cause = f"{path} cannot be read as {kind}: {str(error) or 'it ends too soon'}."
        raise InputError(cause, "It may be damaged or cut short.") from None


def _decompressed(path: Path, file: IO[bytes], head: bytes) -> IO[bytes]:
    for magic, kind in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise InputError(f"{path} is a {kind} file.", _UNPACK)
    return next((opener(file) for magic, opener in _DECOMPRESSORS.items() if head.startswith(magic)), file)


def _is_tar(head: bytes) -> bool:
    """The oldest format has no mark but its checksum."""
    return bool(re.match(rb"(?s).{257}ustar[ \0]|.{99}\0.{48}[ 0-7]{6}[ 0-7\0][ \0]", head))


def _rest(path: Path, stream: IO[bytes], packed_bytes: int) -> bytes:
    most = FILE_BYTES - tarfile.BLOCKSIZE
    if packed_bytes > FILE_BYTES or len(data := stream.read(most + 1)) > most:
        raise too_large(path, FILE_BYTES)
    return data


def _lone(path: Path, data: bytes) -> bytes:
    if data.startswith((*_DECOMPRESSORS, *_ZIP, *_UNSUPPORTED)) or _is_tar(data):
        raise InputError(f"{path} holds another archive.", _UNPACK)
    return data


def _require_within(path: Path, unpacked_bytes: int, packed_bytes: int) -> None:
    most = min(UNPACKED_BYTES, max(_ALWAYS_ALLOWED_BYTES, MOST_RATIO * packed_bytes))
    if unpacked_bytes > most:
        limit = f"The limit for an archive of its size is {most >> 20:,} MiB."
        raise InputError(f"{path} is too large once unpacked.", f"{limit} A folder has none.")


def _require_few(path: Path, members: int) -> None:
    if members > MOST_MEMBERS:
        raise InputError(f"{path} has too many members.", f"The limit is {MOST_MEMBERS:,}.")


class _Bounded:
    """tarfile believes the sizes in headers. This refuses a false one before it costs anything."""

    def __init__(self, stream: IO[bytes], path: Path, packed_bytes: int) -> None:
        self._stream, self._path = stream, path
        self.tell = stream.tell
        self.require_within = partial(_require_within, path, packed_bytes=packed_bytes)
        self.header_bytes, self.last_read = 0, b""

    def read(self, size: int) -> bytes:
        """Only headers are read in this way. Python 3.14 and later ask for a long one in pieces."""
        self.header_bytes += size
        if size < 0 or self.header_bytes > HEADER_BYTES:
            raise too_large(f"A header in {self._path}", HEADER_BYTES)
        self.require_within(self.tell() + size)
        self.last_read = self._stream.read(size)
        return self.last_read

    def seek(self, position: int) -> int:
        self.require_within(position)
        if position < self.tell():  # a negative size would have us go round for ever
            raise tarfile.ReadError("a member has an impossible size")
        return self._stream.seek(position)

    def content(self, member: tarfile.TarInfo) -> bytes:
        self.seek(member.offset_data)
        if member.size < 0 or len(data := self._stream.read(member.size)) < member.size:
            raise tarfile.ReadError("unexpected end of data")
        return data


def _tar_members(stream: _Bounded) -> Iterator[_Member]:
    with tarfile.TarFile(fileobj=cast("IO[bytes]", stream)) as archive:
        for member in iter(archive.next, None):
            archive.members.clear()  # type: ignore[attr-defined]
            archive.pax_headers, stream.header_bytes = {}, 0  # global attributes would pile up
            stream.require_within(member.offset_data + member.size)
            if member.issym() or member.islnk():
                target = member.linkname.encode(errors="replace")
                kind = stat.S_IFLNK if member.issym() else 0
                yield _Member(member.name, kind, len(target), partial(bytes, target))
            else:
                is_plain = member.isreg() and not member.issparse()
                kind = stat.S_IFREG if is_plain else stat.S_IFDIR if member.isdir() else stat.S_IFIFO
                yield _Member(member.name, kind, member.size, partial(stream.content, member))
    if stream.last_read.strip(b"\0"):  # tarfile takes a damaged header for the end
        raise tarfile.ReadError("a header is damaged")


class _ZipSource:
    """zipfile reads the whole list of members at once. This refuses a long one before it is parsed."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self._file, self._path = file, path
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        self.is_listed = False

    def read(self, size: int = -1) -> bytes:
        if self.is_listed:
            return self._file.read(size)
        if size > FILE_BYTES:
            raise too_large(f"The list of members in {self._path}", FILE_BYTES)
        data = self._file.read(size)
        _require_few(self._path, data.count(_ZIP_ENTRY))
        return data


def _zip_members(path: Path, file: IO[bytes], size: int) -> Iterator[_Member]:
    source = _ZipSource(file, path)
    with zipfile.ZipFile(cast("IO[bytes]", source)) as archive:
        source.is_listed, members = True, archive.infolist()
        _require_within(path, sum(member.file_size for member in members), size)
        if sum(member.compress_size for member in members) > size:
            raise zipfile.BadZipFile("its members overlap")
        for member in members:
            name = member.filename.replace("\\", "/")  # as older PowerShells write it
            is_link = stat.S_ISLNK(member.external_attr >> 16)
            kind = stat.S_IFDIR if name.endswith("/") else stat.S_IFLNK if is_link else stat.S_IFREG
            yield _Member(name, kind, member.file_size, partial(_unzipped, path, archive, member))


def _unzipped(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.flag_bits & _ZIP_ENCRYPTED:
        raise InputError(f"{path} is encrypted.", _UNPACK)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile bounds no other
        raise InputError(f"{path} is a zip archive with another method than deflate.", _UNPACK)
    with archive.open(member) as file:
        return file.read(member.file_size + 1)  # reaching the end has its checksum compared


def _gathered(path: Path, members: Iterable[_Member]) -> Folder | bytes:
    top, kept, implied, regular, lone = Folder(), 0, 0, 0, None
    files: dict[str, File] = {}  # by name, for hard links
    for count, member in enumerate(members, 1):
        _require_few(path, count + implied)
        if _FINDERS_OWN.search(member.name) or len(member.name) > _LONGEST_NAME:
            continue
        is_file = member.kind == stat.S_IFREG
        regular += is_file
        if not _WANTED.search(member.name):
            lone = member.read() if is_file and regular == 1 and member.size <= FILE_BYTES else lone
            continue
        node: Node | None = None
        if is_file:
            if member.size > FILE_BYTES and _DISPENSABLE.search(member.name):
                continue
            if member.size > FILE_BYTES:
                raise too_large(f"{member.name} in {path}", FILE_BYTES)
            if (kept := kept + member.size) > KEPT_BYTES:
                raise too_large(f"What {path} holds of proc/ and sys/", KEPT_BYTES)
            node = files[member.name] = File(member.read())
        elif member.kind == stat.S_IFDIR:
            node = Folder()
        elif member.kind in (0, stat.S_IFLNK) and member.size <= _LONGEST_NAME:
            target = member.read().decode(errors="replace")
            node = Symlink(target) if member.kind else files.get(target)
        if node:
            implied += _place(top, member.name, node)
    return _lone(path, lone) if lone is not None and regular == 1 else top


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
