"""Help, made from the key bindings so that it cannot fall behind them."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.dom import DOMNode
from textual.widget import Widget
from textual.widgets import Static

from ...widgets.palette import palette_of
from .dialogs import Dialog
from .keys import named_bindings, shown_key

_READING = (
    "Each row of the map is a queue and each column a CPU; siblings of one core stand together. "
    "Drag a row onto a cell, a core or a node to stage a move. "
    "A saturated queue is polled and can look cold, so read packets and CPU load too."
)


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "cancel", show=False)]

    def __init__(self, owners: Sequence[type[DOMNode]]) -> None:
        super().__init__("Keys (esc closes)", wide=True)
        self._owners = owners

    def body(self) -> Iterable[Widget]:
        palette, table = palette_of(self), Table.grid(padding=(0, 2))
        table.add_column(justify="right", no_wrap=True)
        for owner in self._owners:
            table.add_row()
            table.add_row("", Text(owner.BINDING_GROUP_TITLE or "", "bold"))
            for binding in named_bindings(owner):
                key, name = Text(shown_key(self.app, binding), palette.ink("primary")), binding.id or ""
                table.add_row(
                    key, Text(binding.tooltip or binding.description), Text(name, palette.ink("muted"))
                )
        yield VerticalScroll(Static(Text(_READING, palette.ink("muted"))), Static(table))
