"""What `nictune capture` writes beside proc/ and sys/: its version, and what each command answered."""

import msgspec
from msgspec import Struct

from nictune.core.errors import InputError, check_version

MANIFEST = "nictune-capture.json"
VERSION = 1


class Transcript(Struct, frozen=True):
    argv: tuple[str, ...]
    status: int
    lines: tuple[str, ...]  # joined by newlines; apart, they can be read and edited in the file


class Manifest(Struct, frozen=True):
    version: int = VERSION
    taken: str = ""
    simulated: bool = False
    masked: bool = False
    partial: bool = False  # it was made from another tool's capture
    gaps: tuple[str, ...] = ()  # what that one left unknown
    commands: tuple[Transcript, ...] = ()


class _Versioned(Struct):
    version: int


def decode_manifest(text: str) -> Manifest:
    try:
        check_version("The capture", msgspec.json.decode(text, type=_Versioned).version, VERSION)
        return msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        cause = f"The capture's {MANIFEST} is damaged: {error}."
        raise InputError(cause, "Capture the host again.") from None
