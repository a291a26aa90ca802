"""A file system in memory, with links and `*`. A file's text is made when it is read."""

from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

from nictune.backends.transports.requests import path_regex


class Errno(Exception):
    """The kernel refuses a read or a write. The argument is the text of strerror."""


INVALID = "Invalid argument"
NO_FILE = "No such file or directory"


class SimFile(Struct, frozen=True):
    read: Callable[[], object]
    write: Callable[[str], None] | None = None


class SimLink(Struct, frozen=True):
    target: str  # absolute, and through no other link


Entry = SimFile | SimLink | str  # a plain string is a file that never changes
Entries = Iterator[tuple[str, Entry]]


class SimTree:
    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = entries
        self._folders: dict[str, dict[str, None]] = {}
        for path in entries:
            while path:
                path, _, name = path.rpartition("/")
                self._folders.setdefault(path, {})[name] = None

    def matches(self, pattern: str) -> dict[str, str]:
        """Each existing path maps to its real path."""
        found = {"": ""} if pattern.startswith("/") else {}
        for part in filter(None, pattern.split("/")):
            found = {
                f"{shown}/{name}": self._step(real, name)
                for shown, real in found.items()
                for name in self._names(real, part)
            }
        return found

    def is_folder(self, real: str) -> bool:
        return real in self._folders

    def file(self, real: str) -> SimFile | None:
        entry = self._entries.get(real)
        if isinstance(entry, str):
            return SimFile(lambda: entry)
        return entry if isinstance(entry, SimFile) else None

    def _names(self, folder: str, part: str) -> list[str]:
        names = self._folders.get(folder, {})
        if "*" in part:
            return list(filter(path_regex(part).fullmatch, names))
        return [part] if part in names or (names and part == "..") else []

    def _step(self, folder: str, name: str) -> str:
        if name == "..":
            return folder.rpartition("/")[0]
        entry = self._entries.get(f"{folder}/{name}")
        return entry.target if isinstance(entry, SimLink) else f"{folder}/{name}"
