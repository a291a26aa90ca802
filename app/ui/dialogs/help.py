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
from nictune.app.ui.keymap import key_groups, key_of
from nictune.core.measure.figures import measures
from nictune.core.measure.load_spec import TESTS, LoadSpec
from nictune.widgets.keyhints import clickable
from nictune.widgets.palette import palette_of

from .base import Dialog

_FIRST_KEYS = 10
_MOUSE = "A click on a key, here or anywhere, does what the key does."
Sections = Mapping[str, Sequence[tuple[Text, Text]]]


def _table(sections: Sections) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", no_wrap=True, min_width=5)
    for title, rows in sections.items():
        if table.rows:
            table.add_row()
        table.add_row("", Text(title, "bold"))
        for row in rows:
            table.add_row(*row)
    return table


class Help(Dialog[None]):
    """It opens on the keys that matter most on the open tab. One more key lists them all."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,q", "cancel", show=False),
        Binding("tab", "turn", show=False),
    ]
    KEYS = "{=tab} all keys · {palette=:} search · {figures=E} figures · {=esc} close"
    _KEYS_OF_ALL = "{=↑} {=↓} scroll · {=tab} fewer keys · {palette=:} search · {=esc} close"

    def __init__(self, owners: Sequence[type[DOMNode]], first: Sequence[str]) -> None:
        """`first` names the keys that work just now, the most important first."""
        super().__init__("Keys")
        self._groups, self._usable = key_groups(owners), first
        self._sheet, self._in_full = Static(), False

    def body(self) -> Iterable[Widget]:
        self._fill()
        yield VerticalScroll(self._sheet, Static(_MOUSE, classes="remark"))

    def console_keys(self) -> dict[str, str]:
        """In the full list the arrows scroll, so its keys are only clicked."""
        first = () if self._in_full else self._usable[:_FIRST_KEYS]
        listed = {b.id or "": key_of(b) for group in self._groups.values() for b in group if b.id in first}
        return super().console_keys() | listed

    def action_turn(self) -> None:
        self._in_full = not self._in_full
        self._fill()
        self.show_keys(self._KEYS_OF_ALL if self._in_full else self.KEYS)

    def _fill(self) -> None:
        first = self._usable[:_FIRST_KEYS]
        sections = {}
        for title, bindings in self._groups.items():
            if not self._in_full:
                bindings = [b for name in first for b in bindings if b.id == name]
            if bindings:
                sections[title] = [self._row(binding) for binding in bindings]
        self._sheet.update(_table(sections))

    def _row(self, binding: Binding) -> tuple[Text, Text]:
        palette, usable = palette_of(self), binding.id in self._usable
        key = Text(key_of(binding), palette.ink("accent" if usable else "muted", bold=True))
        about = Text(binding.tooltip, palette.ink("foreground" if usable else "muted"))
        for text in (key, about) if usable else ():
            text.stylize(clickable(binding.id or ""))
        return key, about


class Figures(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q,E", "cancel", show=False)]
    KEYS = "{=↑} {=↓} scroll · {=esc} close"

    def __init__(self) -> None:
        super().__init__("Figures", wide=True)

    def body(self) -> Iterable[Widget]:
        groups = {
            "On the map": glossary.MAP,
            "The gauges": glossary.GAUGES,
            "The path": glossary.PATH,
            "Of a run": {m.name: m.about for test in TESTS for m in measures(LoadSpec(test=test)).values()},
            "Of a trial": glossary.TRIALS,
        }
        ink = palette_of(self).ink("primary")
        sections = {
            title: [(Text(name, ink), Text(about)) for name, about in lines.items()]
            for title, lines in groups.items()
        }
        yield VerticalScroll(Static(_table(sections)))
