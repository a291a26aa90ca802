"""A command for a host. Its `line` is both what is shown and what a shell receives."""

import shlex

from msgspec import Struct


class Write(Struct, frozen=True):
    path: str
    text: str

    @property
    def line(self) -> str:
        return f"echo {shlex.quote(self.text)} > {shlex.quote(self.path)}"


class Run(Struct, frozen=True):
    argv: tuple[str, ...]
    root: bool = False  # a query that only root may ask
    answers: tuple[str, ...] = ()  # to the questions that it asks
    detached: bool = False  # it must never be interrupted, not even by a lost connection

    @property
    def line(self) -> str:
        typed = f"printf '%s\\n' {shlex.join(self.answers)} | " if self.answers else ""
        return typed + shlex.join(self.argv)


class Lookup(Struct, frozen=True):
    """The preview shows this for a command whose IRQ number an earlier step will decide."""

    line: str


Command = Write | Run
