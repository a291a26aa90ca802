"""What a platform may ask of a host, and the answers. In a pattern only `*` is special."""

import re
from collections.abc import Awaitable, Callable
from functools import lru_cache

from msgspec import Struct, field

from nictune.core.change.command import Run
from nictune.core.counters.columns import Column

_WHOLE = re.compile("-?[0-9]+")


class Read(Struct, frozen=True):
    pattern: str


class Find(Struct, frozen=True):
    """It asks which matching paths exist."""

    pattern: str


class Resolve(Struct, frozen=True):
    """It asks where each matching link to a directory leads."""

    pattern: str


Request = Read | Find | Resolve | Run


class Figures(Struct, frozen=True):
    """Counts that came as numbers are spelled out only for whoever wants the text."""

    template: str  # with a %d for each
    counts: Column[str]

    def __str__(self) -> str:
        return self.template % tuple(self.counts.numbers)


class Reply(Struct, frozen=True):
    status: int
    said: str | Figures

    @property
    def output(self) -> str:
        """It is stdout and stderr together."""
        return str(self.said)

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
        return int(text) if _WHOLE.fullmatch(text) else None

    def output(self, command: Run) -> str:
        """A failed command gives an empty string."""
        reply = self.replies.get(command)
        return reply.output if reply and reply.ok else ""


@lru_cache(maxsize=4096)
def path_regex(pattern: str) -> re.Pattern[str]:
    """Each `*` becomes a group."""
    return re.compile("([^/]*)".join(map(re.escape, pattern.split("*"))))
