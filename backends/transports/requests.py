"""What a platform may ask of a host, and the answers. In a pattern only `*` is special."""

import re
from collections.abc import Awaitable, Callable
from functools import lru_cache

from msgspec import Struct, field

from nictune.core.change.command import Run


class Read(Struct, frozen=True):
    pattern: str


class Find(Struct, frozen=True):
    """It asks which matching paths exist."""

    pattern: str


class Resolve(Struct, frozen=True):
    """It asks where each matching link to a directory leads."""

    pattern: str


Request = Read | Find | Resolve | Run


class Reply(Struct, frozen=True):
    status: int
    output: str  # stdout and stderr together

    @property
    def ok(self) -> bool:
        return self.status == 0


AsRoot = Callable[[str], Awaitable[Reply]]  # runs a script in the root shell
NOT_FOUND = 127  # a shell's status for a missing command
UNRECORDED = Reply(-1, "not in the capture")


class Answers(Struct):
    """Whatever is missing, empty or unreadable is simply absent."""

    files: dict[str, str] = field(default_factory=dict)  # without the final newline
    paths: set[str] = field(default_factory=set)
    links: dict[str, str] = field(default_factory=dict)
    replies: dict[Run, Reply] = field(default_factory=dict)

    def number(self, path: str) -> int | None:
        text = self.files.get(path, "").strip()
        return int(text) if re.fullmatch(r"-?[0-9]+", text) else None

    def output(self, command: Run) -> str:
        """A failed command gives an empty string."""
        reply = self.replies.get(command)
        return reply.output if reply and reply.ok else ""


@lru_cache(maxsize=4096)
def path_regex(pattern: str) -> re.Pattern[str]:
    """Each `*` becomes a group."""
    return re.compile("([^/]*)".join(map(re.escape, pattern.split("*"))))
