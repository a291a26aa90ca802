"""The files of a capture, as a tree that is its own root.

Links are followed here and never by the operating system, so none can lead outside: `/` is the capture's
top, and `..` stops there.
"""

import io
import json
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nictune.backends.transports.requests import path_regex
from nictune.core.errors import InputError

FILE_BYTES = 64 << 20  # five times the /proc/interrupts of a host with 1,152 CPUs
_MOST_HOPS = 40  # as in Linux


def too_large(what: object, most_bytes: int) -> InputError:
    return InputError(f"{what} is too large for a capture.", f"The limit is {most_bytes >> 20:,} MiB.")


def as_text(data: bytes) -> str:
    """Line ends become newlines. The last is dropped, as is the NUL that some kernels put after a mask."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read().rstrip("\0\n")


@dataclass(frozen=True, slots=True)
class Symlink:
    target: str


@dataclass(frozen=True, slots=True)
class File:
    content: bytes | Path

    def read(self, name: str) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        try:
            with os.fdopen(os.open(self.content, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                status = os.fstat(file.fileno())
                if status.st_size > FILE_BYTES:
                    raise too_large(name, FILE_BYTES)
                return file.read() if stat.S_ISREG(status.st_mode) else b""
        except OSError:
            return b""


class Folder:
    """A folder on disk is listed when first needed: most of a sosreport never is."""

    def __init__(self, source: Path | None = None) -> None:
        self._source = source

    @cached_property
    def children(self) -> dict[str, "Node"]:
        return dict(_listing(self._source)) if self._source else {}


Node = Folder | File | Symlink


def _listing(folder: Path) -> Iterator[tuple[str, Node]]:
    """Devices, pipes and sockets are left out."""
    try:
        for entry in list(os.scandir(folder)):
            if entry.is_symlink():
                yield entry.name, Symlink(os.readlink(entry))  # noqa: PTH115 (the text is wanted as it is)
            elif entry.is_dir():
                yield entry.name, Folder(Path(entry))
            elif entry.is_file():
                yield entry.name, File(Path(entry))
    except OSError:
        return


_Trail = list[tuple[str, Node]]  # from the top down to a node, free of links


class Tree:
    def __init__(self, top: Folder | None = None) -> None:
        self.top = top or Folder()

    def _trail(self, path: str, create: bool = False) -> _Trail | None:
        trail: _Trail = [("", self.top)]
        ahead, hops = path.split("/")[::-1], 0
        while ahead:
            name, here = ahead.pop(), trail[-1][1]
            if not isinstance(here, Folder):
                return None
            if name in ("", ".", ".."):
                del trail[max(1, len(trail) - (name == "..")) :]
                continue
            if name not in here.children and create:
                here.children[name] = Folder()
            node = here.children.get(name)
            hops += isinstance(node, Symlink)
            if node is None or hops > _MOST_HOPS:
                return None
            if isinstance(node, Symlink):
                ahead += node.target.split("/")[::-1]
                del trail[1 if node.target.startswith("/") else len(trail) :]
            else:
                trail.append((name, node))
        return trail

    def node(self, path: str) -> Node | None:
        trail = self._trail(path)
        return trail[-1][1] if trail else None

    def real_folder(self, path: str, create: bool = False) -> str | None:
        trail = self._trail(path, create)
        if not trail or not isinstance(trail[-1][1], Folder):
            return None
        return "/".join(name for name, _ in trail) or "/"

    def names(self, path: str) -> list[str]:
        node = self.node(path)
        return sorted(node.children) if isinstance(node, Folder) else []

    def text(self, path: str) -> str:
        """A missing file reads as empty."""
        node = self.node(path)
        return as_text(node.read(path)) if isinstance(node, File) else ""

    def glob(self, pattern: str) -> list[str]:
        paths = [""]
        for part in pattern.split("/")[1:]:
            matches = path_regex(part).fullmatch if "*" in part else None
            paths = [
                f"{path}/{name}"
                for path in paths
                for name in (filter(matches, self.names(path)) if matches else [part])
            ]
        return [path for path in paths if self.node(path)]

    def add(self, path: str, node: Node | str) -> None:
        """The node is added in memory only, and replaces nothing. Text stands for a file."""
        parent, _, name = path.rpartition("/")
        trail = self._trail(parent, create=True)
        if trail and isinstance(folder := trail[-1][1], Folder) and name not in ("", ".", ".."):
            made = File(f"{node}\n".encode(errors="replace")) if isinstance(node, str) else node
            folder.children.setdefault(name, made)

    def fill(self, path: str, text: str) -> None:
        """Unlike `add`, it also replaces an empty file, which is what a careless copy of /proc leaves."""
        if not self.text(path):
            self.replace(path, text)

    def replace(self, path: str, text: str) -> None:
        parent, _, name = path.rpartition("/")
        if isinstance(folder := self.node(parent), Folder):
            folder.children.pop(name, None)
        self.add(path, text)

    def walk(self, start: str = "") -> Iterator[tuple[str, Node]]:
        """A folder comes before what it holds."""
        waiting = [(start, top)] if isinstance(top := self.node(start), Folder) else []
        while waiting:
            path, folder = waiting.pop()
            for name, node in folder.children.items():
                yield f"{path}/{name}", node
                if isinstance(node, Folder):
                    waiting.append((f"{path}/{name}", node))
