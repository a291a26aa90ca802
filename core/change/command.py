"""A command for a host. Its `line` is both what is shown and what a shell receives.

Names can change before a script runs, so it finds its NICs itself. A command that names a NIC is therefore
made with `for_nic`, and `line_with` puts the script's word for that NIC in its place.
"""

import shlex
from collections.abc import Iterable, Sequence

from msgspec import Struct


class Write(Struct, frozen=True):
    path: str
    text: str
    nic: str | None = None
    folder: str = ""  # the part of the path that leads to the NIC's name

    @classmethod
    def for_nic(cls, folder: str, nic: str, file: str, text: str) -> "Write":
        return cls(f"{folder}/{nic}/{file}", text, nic, f"{folder}/")

    @property
    def line(self) -> str:
        return f"echo {shlex.quote(self.text)} > {shlex.quote(self.path)}"

    def line_with(self, nic_word: str) -> str:
        if self.nic is None:
            return self.line
        file = self.path.removeprefix(self.folder + self.nic)
        return f"echo {shlex.quote(self.text)} > {shlex.quote(self.folder)}{nic_word}{shlex.quote(file)}"


class Run(Struct, frozen=True):
    argv: tuple[str, ...]
    root: bool = False  # a query that only root may ask
    answers: tuple[str, ...] = ()  # to the questions that it asks
    detached: bool = False  # it must never be interrupted, not even by a lost connection
    nic_at: int | None = None  # the index of the NIC's name in argv

    @classmethod
    def for_nic(cls, before: Sequence[str], nic: str, after: Iterable[str]) -> "Run":
        return cls((*before, nic, *after), nic_at=len(before))

    @property
    def nic(self) -> str | None:
        return None if self.nic_at is None else self.argv[self.nic_at]

    @property
    def line(self) -> str:
        return self.line_with(shlex.quote(self.nic or ""))

    def line_with(self, nic_word: str) -> str:
        typed = f"printf '%s\\n' {shlex.join(self.answers)} | " if self.answers else ""
        words = (nic_word if i == self.nic_at else shlex.quote(word) for i, word in enumerate(self.argv))
        return typed + " ".join(words)


class Lookup(Struct, frozen=True):
    """The preview shows this for a command whose IRQ number an earlier step will decide."""

    line: str
    what: str = "IRQ"  # or whatever else is looked up


Command = Write | Run
