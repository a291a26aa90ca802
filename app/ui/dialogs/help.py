"""Help on the keys, made from their bindings so that it cannot fall behind them, and on the figures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.dom import DOMNode
from textual.widget import Widget
from textual.widgets import Static

from nictune.app.ui import glossary
from nictune.app.ui.keymap import key_of, named_bindings
from nictune.core.measure.figures import measures
from nictune.core.measure.load_spec import TESTS, LoadSpec
from nictune.widgets.keyhints import hint
from nictune.widgets.palette import palette_of

from .base import Dialog

_READING = (
    "Each row of the map is a queue and each column a CPU; siblings of one core stand together. "
    "Drag a row onto a cell, a core or a node to stage a move. {figures=E} explains every figure. "
    "The names on the right are for settings.yaml."
)
Sections = Mapping[str, Sequence[tuple[str, ...]]]


class _Sheet(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q,E", "cancel", show=False)]

    def table(self, sections: Sections) -> Static:
        palette, table = palette_of(self), Table.grid(padding=(0, 2))
        table.add_column(justify="right", no_wrap=True)
        inks = [palette.ink(name) for name in ("primary", "foreground", "muted")]
        for title, rows in sections.items():
            if table.rows:
                table.add_row()
            table.add_row("", Text(title, "bold"))
            for row in rows:
                table.add_row(*map(Text, row, inks))
        return Static(table)


class Help(_Sheet):
    def __init__(self, owners: Sequence[type[DOMNode]]) -> None:
        super().__init__("Keys (↑ ↓ scroll, esc closes)", wide=True)
        self._owners = owners

    def body(self) -> Iterable[Widget]:
        sections = {
            owner.BINDING_GROUP_TITLE or "": [
                (key_of(self.app, binding), binding.tooltip, binding.id or "")
                for binding in named_bindings(owner)
            ]
            for owner in self._owners
        }
        reading = Static(Text(f"{hint(_READING)}\n", palette_of(self).ink("muted")))
        yield VerticalScroll(reading, self.table(sections))


class Figures(_Sheet):
    def __init__(self) -> None:
        super().__init__("Figures (↑ ↓ scroll, esc closes)", wide=True)

    def body(self) -> Iterable[Widget]:
        sections = {
            "On the map": glossary.MAP,
            "The gauges": glossary.GAUGES,
            "The path": glossary.PATH,
            "Of a run": {m.name: m.about for test in TESTS for m in measures(LoadSpec(test=test)).values()},
            "Of a trial": glossary.TRIALS,
        }
        yield VerticalScroll(self.table({title: list(lines.items()) for title, lines in sections.items()}))
