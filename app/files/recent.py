"""What the console remembers for convenience. If it cannot be read or written, nothing else suffers."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from nictune.core.errors import NictuneError

from .disk import read_limited, state_folder, write_atomically

_MOST_HOSTS = 8


class Recent(Struct, frozen=True):
    version: int = 1
    hosts: tuple[str, ...] = ()  # the latest first
    theme: str | None = None


def _path() -> Path:
    return state_folder() / "recent.json"


def read_recent() -> Recent:
    with suppress(NictuneError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(read_limited(_path(), 1 << 20, "list of recent hosts"), type=Recent)
    return Recent()


def _remember(**changes: object) -> None:
    recent = msgspec.structs.replace(read_recent(), **changes)
    with suppress(NictuneError):
        write_atomically(_path(), msgspec.json.encode(recent), 0o600)


def remember_host(target: str) -> None:
    _remember(hosts=tuple(dict.fromkeys((target, *read_recent().hosts)))[:_MOST_HOSTS])


def remember_theme(name: str) -> None:
    _remember(theme=name)
