"""TARGET, as typed on the command line or in a load file."""

import re
import shlex
import sys
from pathlib import Path

from msgspec import Struct

from nictune.core.errors import InputError

_SSH = re.compile(
    r"(?:(?P<user>[^\s-]\S*)@)?"
    r"(?:\[(?P<bracketed>[\w:.%]+)\]|(?P<ipv6>[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]*)|(?P<name>\w[\w.-]*))"
    r"(?::(?P<port>[0-9]{1,5}))?"
)

ARCHIVE_ENDINGS = (".tar", ".tgz", ".txz", ".tbz", ".tbz2", ".gz", ".xz", ".bz2", ".zst", ".zip", ".7z")
FILE_ENDINGS = (*ARCHIVE_ENDINGS, ".json", ".jsonl", ".bak", ".yaml", ".yml", ".txt", ".log", ".csv", ".html")


class LocalTarget(Struct, frozen=True):
    pass


class DemoTarget(Struct, frozen=True):
    name: str


class FileTarget(Struct, frozen=True):
    path: Path


class SshTarget(Struct, frozen=True):
    host: str
    user: str | None = None
    port: int | None = None

    def __str__(self) -> str:
        host = f"[{self.host}]" if self.port and ":" in self.host else self.host
        login = f"{self.user}@{host}" if self.user else host
        return f"{login}:{self.port}" if self.port else login

    def ssh_command(self, config: Path | None) -> str:
        options = [*(["-F", str(config)] if config else []), *(["-p", str(self.port)] if self.port else [])]
        return shlex.join(["ssh", *options, str(SshTarget(self.host, self.user))])


Target = LocalTarget | DemoTarget | FileTarget | SshTarget


def can_tune_this_machine() -> bool:
    return sys.platform.startswith(("linux", "aix"))


def parse_target(text: str | None) -> Target:
    if text is None or text == "local":
        return LocalTarget()
    if text == "demo" or text.startswith("demo:"):
        return DemoTarget(text[5:] or "server")
    if _names_a_file(text):
        try:
            return FileTarget(Path(text).expanduser())
        except RuntimeError:
            raise InputError(f"{text!r} starts with a home folder that does not exist.") from None
    found = _SSH.fullmatch(text)
    if not found or not 0 < int(found["port"] or 22) < 65536:
        remedy = "Give local, [user@]host[:port], demo:NAME or the path of a snapshot or a capture."
        raise InputError(f"{text!r} is not a target.", remedy)
    host = found["bracketed"] or found["ipv6"] or found["name"]
    return SshTarget(host, found["user"], int(found["port"]) if found["port"] else None)


def _names_a_file(text: str) -> bool:
    """An ending proves nothing after a user's name, since .zip is a domain too."""
    if "/" in text or ("@" not in text and text.lower().endswith(FILE_ENDINGS)):
        return True
    try:
        return Path(text).is_file()
    except OSError:  # too long to be a file's name
        return False
