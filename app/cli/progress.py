"""How a long command is getting on. It goes to standard error, which leaves standard output to the result."""

import shutil
import sys
from contextlib import AbstractContextManager, suppress

import click

from nictune.app.reports.load import client_lines
from nictune.app.workflows.host.activity import Progress
from nictune.core.display.text import printable

from .masked_output import masked_text


class StatusLines(AbstractContextManager["StatusLines"]):
    """A terminal gets a few lines that are redrawn and then wiped. Other streams get only those of `say`.

    Lines are masked here already: a name that is cut short, or follows an escape code, would not be known.
    """

    _drawn = 0

    def __exit__(self, *ending: object) -> None:
        self._draw([])

    def show(self, update: Progress) -> None:
        if sys.stderr and sys.stderr.isatty():
            columns, rows = shutil.get_terminal_size()
            lines = [printable(update.text), *(client_lines(update.load.result()) if update.load else ())]
            self._draw([masked_text(line)[: columns - 1] for line in lines[: max(1, rows - 2)]])

    def say(self, line: str) -> None:
        self._draw([masked_text(printable(line))])
        self._drawn = 0

    def comment(self, *lines: str) -> None:
        for line in lines:
            self.say(f"# {line}")

    def _draw(self, lines: list[str]) -> None:
        wipe = f"\r\x1b[{self._drawn}A\x1b[J" if self._drawn else ""
        with suppress(OSError):  # a terminal that has gone must not keep a host from being restored
            click.echo(wipe + "".join(f"{line}\n" for line in lines), nl=False, err=True)
        self._drawn = len(lines)
