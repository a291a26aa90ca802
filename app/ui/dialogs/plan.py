"""A plan's question and its progress. Both stand under the map, which stays bright and goes on moving."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widget import Widget
from textual.widgets import Button, Static

from nictune.app.workflows.change.execution import Doing
from nictune.core.change.plan import StepResult
from nictune.core.display.text import printable
from nictune.widgets.palette import palette_of
from nictune.widgets.preview import Preview, result_lines

from .base import Question

_DRAW_SECONDS = 0.25


class _Sheet(Screen):  # type: ignore[type-arg]
    """The screen below makes room for it, so that it hides no row of the map."""

    def _make_room(self, box: Widget | None) -> None:
        for screen in self.app.screen_stack:
            for preview in screen.query(Preview):
                preview.make_room(box.outer_size.height if box else 0)

    def on_mount(self) -> None:
        self.add_class("-sheet")
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._make_room(self.children[0]))

    def on_unmount(self) -> None:
        if not any(isinstance(screen, _Sheet) for screen in self.app.screen_stack if screen is not self):
            self._make_room(None)


class PlanQuestion(_Sheet, Question):
    def __init__(self, title: str, lines: Sequence[Text], answers: Mapping[str, str]) -> None:
        super().__init__(title, lines, answers)
        self.add_class("-sheet")


class PlanProgress(_Sheet, ModalScreen[None]):
    """It cannot be closed while the plan runs, and it stays afterwards only if something went wrong."""

    AUTO_FOCUS = ""  # an enter that was meant for the question must not stop the plan
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", "cancel")]

    def __init__(self, title: str, stop: asyncio.Event | None) -> None:
        """A plan without `stop` cannot be stopped safely."""
        super().__init__(classes="-sheet")
        self._heading, self._stop = title, stop
        self._doing, self._since = Doing("starting"), time.monotonic()
        self._drawn = 0
        self.results: list[StepResult] = []
        self.verdict: str | None = None

    def compose(self) -> ComposeResult:
        stop = Button("Stop and take back (esc)", compact=True)
        stop.display = self._stop is not None
        foot = Horizontal(Static(id="phase"), stop, classes="buttons")
        box = Vertical(VerticalScroll(Static(id="results"), can_focus=False), Static(id="verdict"), foot)
        box.border_title = Content(printable(self._heading))
        yield box

    def on_mount(self) -> None:
        self._timer = self.set_interval(_DRAW_SECONDS, self._draw)
        self._draw()

    def announce(self, doing: Doing) -> None:
        self._doing, self._since = doing, time.monotonic()

    def _draw(self) -> None:
        palette = palette_of(self)
        if self._drawn != len(self.results):
            self._drawn = len(self.results)
            self.query_one("#results", Static).update(Text("\n").join(result_lines(self.results, palette)))
            self.query_one(VerticalScroll).scroll_end(animate=False)
        words = self._doing.after(time.monotonic() - self._since)
        if self._stop and self._stop.is_set():
            words = f"stopping: {words}"
        phase = Text("" if self.verdict else printable(words), palette.ink("accent"))
        self.query_one("#phase", Static).update(phase, layout=False)

    def finish(self, verdict: str) -> None:
        self.verdict = verdict
        self._timer.stop()
        self._draw()
        self.add_class("-failed")
        self.query_one("#verdict", Static).update(Text(printable(verdict)))
        close = self.query_one(Button)
        close.label, close.display, close.disabled = "Close (enter)", True, False
        self.query_one(VerticalScroll).can_focus = True
        close.focus()

    def action_cancel(self) -> None:
        if self.verdict is not None:
            if self.is_active:
                self.dismiss()
        elif self._stop:
            self._stop.set()
            self.query_one(Button).disabled = True

    def on_button_pressed(self) -> None:
        self.action_cancel()
