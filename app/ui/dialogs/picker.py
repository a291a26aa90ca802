"""A list that narrows as one types: the command palette, and the choice of a host."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input, Static

from nictune.core.display.text import printable
from nictune.widgets.palette import palette_of
from nictune.widgets.rows import Column, Line, Rows

from .base import Dialog

_MOST_ROWS, _OTHER_ROWS = 30, 12  # of the dialog, and of its frame, its field and a remark


@dataclass(frozen=True)
class PickerEntry:
    answer: str
    name: str
    about: str

    def rank(self, typed: str) -> int | None:
        """Lower is better: its answer begins so, or its words do, or it holds what was typed anywhere."""
        words, text = typed.lower().split(), f" {self.answer} {self.name} {self.about}".lower()
        if not all(word in text for word in words):
            return None
        if self.answer.lower().rpartition(".")[2].startswith("_".join(words)):
            return 0
        return 1 if all(f" {word}" in text for word in words) else 2


class Picker(Dialog[str]):
    AUTO_FOCUS = "Input"
    KEYS = "{=↑} {=↓} choose · {=enter} accept · {=esc} close"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"move({by})", show=False)
        for key, by in (("up", -1), ("down", 1), ("pageup", -10), ("pagedown", 10))
    ]

    def __init__(
        self, title: str, hint: str, columns: Sequence[Column], entries: Sequence[PickerEntry]
    ) -> None:
        super().__init__(title)
        self._hint, self._columns, self._entries = hint, columns, entries
        self._remark = Static(classes="remark")

    def offered(self, typed: str) -> list[PickerEntry]:
        found = (entry for entry in self._entries if entry.rank(typed) is not None)
        return sorted(found, key=lambda entry: entry.rank(typed) or 0)

    def body(self) -> Iterable[Widget]:
        yield Input(placeholder=self._hint, compact=True, select_on_focus=False)
        rows = Rows(self._columns, clicks=1)
        rows.can_focus = False
        yield rows
        self.remark("")
        yield self._remark

    def on_mount(self) -> None:
        self._box.styles.max_height = min(_MOST_ROWS, len(self._entries) + _OTHER_ROWS)
        self._show("")

    def remark(self, text: str, ink: str = "muted") -> None:
        self._remark.update(Text(printable(text), palette_of(self).ink(ink)))
        self._remark.display = bool(text)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._show(event.value)

    def _show(self, typed: str) -> None:
        lines = [Line(e.answer, ((e.name, "primary"), (e.about, "foreground"))) for e in self.offered(typed)]
        self.query_one(Rows).show(lines, from_the_top=True)

    def action_move(self, by: int) -> None:
        self.query_one(Rows).action_move(by)

    def on_input_submitted(self) -> None:
        self.query_one(Rows).action_choose()

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        self.choose(event.key)

    def choose(self, answer: str) -> None:
        self.answer(answer)
