"""The line under the map in which the NICs are narrowed down while one types."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from nictune.app.ui.view import HostView
from nictune.core.display.text import counted
from nictune.widgets.palette import palette_of


class MapFilter(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", show=False)]

    def __init__(self, view: HostView, closed: Callable[[], None]) -> None:
        super().__init__(classes="line")
        self._view, self._leave, self._before = view, closed, (view.nic, view.filter)

    def compose(self) -> ComposeResult:
        yield Label("NICs")
        yield Input(self._view.filter, "names, a driver, a bus address or node1", compact=True)
        yield Label(id="matches")

    def on_mount(self) -> None:
        self.query_one(Input).focus()

    def on_input_changed(self, event: Input.Changed) -> None:
        """While nothing matches, the map stays as it was."""
        event.stop()
        words, found = event.value.strip(), self._view.matching(event.value)
        if found or not words:
            self._view.choose_nic(None, words)
        verdict = Text(f" {counted(len(self._view.ports), 'port')} · enter keeps, esc cancels")
        failure = Text(" no port matches", palette_of(self).ink("error"))
        self.query_one("#matches", Label).update(verdict if found or not words else failure)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if not event.value.strip():
            self._view.choose_nic(None, "")
        elif not self._view.matching(event.value):
            return
        self._leave()

    def action_cancel(self) -> None:
        self._view.choose_nic(*self._before)
        self._leave()

    def on_descendant_blur(self) -> None:
        self.remove()
