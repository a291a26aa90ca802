"""The compact format is one line of text, and then records that are only ever appended.

A record has a header and a body. Most bodies are JSON, compressed with zlib. A record names an earlier one by
its offset, so any frame can be read without those before it. docs/files.md describes each kind.
"""

import struct
import zlib
from enum import IntEnum
from typing import NamedTuple, TypeVar

import msgspec

from nictune.core.counters.series import is_a_time
from nictune.core.errors import InputError, NictuneError

from .open_file import OpenFile

Body = TypeVar("Body")

MAGIC, VERSION = b"nictune-recording ", 1
FIRST_LINE = b"%b%d\n" % (MAGIC, VERSION)
CHAPTER_FRAMES = 64

_UNCHECKED = struct.Struct("<II")  # `skip`, which is filled in later, and the CRC-32 of all that follows
_CHECKED = struct.Struct("<BIdd")  # the kind, the body's length, `time` and `seconds`
HEADER_BYTES = _UNCHECKED.size + _CHECKED.size
CHAPTER_BODY = struct.Struct("<QQ")  # the frames before it, and the offset of the last events before it


class Kind(IntEnum):
    COVER = ord("V")
    CHAPTER = ord("C")
    FRAME = ord("F")
    NAMES = ord("N")
    HOST = ord("H")
    HOST_CHANGES = ord("D")
    EVENTS = ord("E")


def most_bytes(kind: int) -> int:
    """A body may be this large when it is unpacked. demo:big's host takes 0.5 MB, and a frame 0.04 MB."""
    return 32 << 20 if kind in (Kind.HOST, Kind.HOST_CHANGES) else 4 << 20


class Header(NamedTuple):
    offset: int
    skip: int  # from a chapter to the next, or 0 if that is not known
    crc: int
    kind: int
    length: int
    time: float  # of a frame's end
    seconds: float  # that a frame covers, or all frames before a chapter

    @property
    def end(self) -> int:
        return self.offset + HEADER_BYTES + self.length


def record(kind: Kind, body: bytes, time: float = 0, seconds: float = 0) -> bytes:
    checked = _CHECKED.pack(kind, len(body), time, seconds) + body
    return _UNCHECKED.pack(0, zlib.crc32(checked)) + checked


def packed(kind: Kind, value: object, seeks_repeats: bool = True) -> bytes:
    """The search for repeats takes half the time."""
    if len(text := msgspec.json.encode(value)) > most_bytes(kind) - (1 << 16):
        raise NictuneError(
            f"The host is too large to record: one {kind.name.lower()} takes {len(text)} bytes."
        )
    packer = zlib.compressobj(1, strategy=zlib.Z_DEFAULT_STRATEGY if seeks_repeats else zlib.Z_HUFFMAN_ONLY)
    return packer.compress(text) + packer.flush()


def skip_field(distance: int) -> bytes:
    return struct.pack("<I", distance if distance < 1 << 32 else 0)


class Records:
    def __init__(self, file: OpenFile) -> None:
        self.file = file

    def header(self, offset: int) -> Header | None:
        data = self.file.read(offset, HEADER_BYTES) if 0 < offset < 1 << 62 else b""
        if len(data) < HEADER_BYTES:
            return None
        found = Header(offset, *_UNCHECKED.unpack_from(data), *_CHECKED.unpack_from(data, _UNCHECKED.size))
        is_sane = (
            found.length <= most_bytes(found.kind) and is_a_time(found.time) and is_a_time(found.seconds)
        )
        return found if is_sane and found.kind else None

    def body(self, header: Header) -> bytes | None:
        """There is none if the record is cut or damaged."""
        data = self.file.read(header.offset + _UNCHECKED.size, _CHECKED.size + header.length)
        is_whole = len(data) == _CHECKED.size + header.length and zlib.crc32(data) == header.crc
        return data[_CHECKED.size :] if is_whole else None

    def value(self, offset: int, kind: Kind, form: type[Body]) -> Body:
        header = self.header(offset)
        if header is None or header.kind != kind or (body := self.body(header)) is None:
            raise self.damage(offset, "a record fails its checksum")
        try:
            unpacker = zlib.decompressobj()
            text = unpacker.decompress(body, most_bytes(kind))
            if not unpacker.eof:
                raise self.damage(offset, f"a record unpacks to more than {most_bytes(kind) >> 20} MiB")
            return msgspec.json.decode(text, type=form)
        except (zlib.error, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise self.damage(offset, str(error)) from None

    def damage(self, offset: int, what: str) -> InputError:
        remedy = f"What comes before it opens from a copy: `head -c {offset} FILE > COPY`."
        cause = f"{self.file.name} is damaged at byte {offset}: {what}."
        return InputError(cause, remedy if 0 < offset < self.file.size else "")
