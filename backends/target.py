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
        if not self.port:
            return self._login
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.user}@{host}:{self.port}" if self.user else f"{host}:{self.port}"

    @property
    def _login(self) -> str:
        return f"{self.user}@{self.host}" if self.user else self.host

    def ssh_command(self, config: Path | None) -> str:
        options = [*(["-F", str(config)] if config else []), *(["-p", str(self.port)] if self.port else [])]
        return shlex.join(["ssh", *options, self._login])


Target = LocalTarget | DemoTarget | FileTarget | SshTarget


def can_tune_this_machine() -> bool:
    return sys.platform.startswith(("linux", "aix"))


def parse_target(text: str | None) -> Target:
    if text is None or text == "local":
        return LocalTarget()
    if text == "demo" or text.startswith("demo:"):
        return DemoTarget(text[5:] or "server")
    if "/" in text or _ends_like_a_file(text) or _is_file(text):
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


def _ends_like_a_file(text: str) -> bool:
    """A name with a user before it is a host, since .zip is a domain too."""
    return "@" not in text and text.lower().endswith(FILE_ENDINGS)


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:  # too long to be a file's name
        return False
