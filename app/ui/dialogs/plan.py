"""A plan's question and its progress. Both stand under the map, which stays bright and goes on moving."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.events import Click
from textual.geometry import clamp
from textual.screen import ModalScreen, Screen
from textual.widgets import Button, ContentSwitcher, Static

from nictune.app.workflows.change.execution import Doing
from nictune.core.change.plan import StepResult
from nictune.core.display.text import printable
from nictune.widgets.palette import palette_of
from nictune.widgets.preview import result_lines

from .base import Question

FRAME_COLUMNS = 5  # of a sheet: its border, padding and scrollbar
_FRAME_ROWS, _LEAST_RESULTS = 3, 2
_TALLEST = 0.45  # of the screen, for the lines of a sheet
_KEPT_ROWS = 18  # for the frame of a sheet, and for a map with some queues
_DRAW_SECONDS = 0.25


def _make_room(sheet: Screen[Any], rows: int) -> None:
    """The open tab ends above the sheet, so that no row of the map is hidden."""
    for screen in sheet.app.screen_stack:
        for switcher in screen.query_children(ContentSwitcher):
            others = [each for each in screen.displayed_children if each is not switcher]
            below = sum(each.outer_size.height for each in others if each.region.y > switcher.region.y)
            room = screen.size.height - switcher.region.y - below
            switcher.styles.margin = (0, 0, clamp(rows - below, 0, max(0, room - 1)), 0)


class _Sheet(ModalScreen[Any]):
    needed_lines = 4  # these go before the rows of the map

    def on_mount(self) -> None:
        self.screen_layout_refresh_signal.subscribe(
            self, lambda _: _make_room(self, self.children[0].outer_size.height if self.children else 0)
        )

    def on_resize(self) -> None:
        """A limit in `vh` would not count for the height of the frame, and leave blank rows in it."""
        wanted = max(self.needed_lines, self.size.height - _KEPT_ROWS)
        for lines in self.query(VerticalScroll):
            lines.styles.max_height = max(1, min(wanted, int(self.size.height * _TALLEST)))

    def on_unmount(self) -> None:
        if not any(isinstance(screen, _Sheet) for screen in self.app.screen_stack if screen is not self):
            _make_room(self, 0)


class PlanQuestion(Question, _Sheet):
    def __init__(self, title: str, lines: Sequence[Text], answers: Mapping[str, str]) -> None:
        super().__init__(title, lines, answers)
        self.add_class("-sheet")
        commands = (number for number, line in enumerate(lines, 1) if not line.plain.startswith("#"))
        self.needed_lines = max(commands, default=0) + 1


class PlanProgress(_Sheet):
    """It cannot be closed while the plan runs, and it stays afterwards only if something went wrong."""

    AUTO_FOCUS = ""  # an enter that was meant for the question must not stop the plan
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "cancel"),
        Binding("up", "scroll(-1)", show=False),
        Binding("down", "scroll(1)", show=False),
    ]

    def __init__(self, title: str, stop: asyncio.Event | None, rows: int) -> None:
        """A plan without `stop` cannot be stopped safely. The sheet covers at least so many `rows`."""
        super().__init__(classes="-sheet")
        self._heading, self._stop = title, stop
        self._doing, self._since = Doing("starting"), time.monotonic()
        self._drawn, self._opened = 0, self._since
        self._rollback_at: int | None = None  # among the results
        self._results = VerticalScroll(Static(id="results"), can_focus=False)
        self._results.styles.height = max(_LEAST_RESULTS, rows - _FRAME_ROWS)
        self.results: list[StepResult] = []
        self.verdict: str | None = None

    def compose(self) -> ComposeResult:
        stop = Button("Stop and take back (esc)", compact=True)
        stop.display = self._stop is not None
        foot = Horizontal(Static(id="phase"), stop, classes="buttons")
        box = Vertical(self._results, Static(id="verdict"), foot)
        box.border_title = Content(printable(self._heading))
        yield box

    def on_mount(self) -> None:
        self._timer = self.set_interval(_DRAW_SECONDS, self._draw)
        self._draw()

    def announce(self, doing: Doing) -> None:
        self._doing, self._since = doing, time.monotonic()
        if doing.begins_rollback:
            self._rollback_at = len(self.results)

    def _draw(self) -> None:
        palette = palette_of(self)
        if self._drawn != len(self.results):
            self._drawn = len(self.results)
            lines = result_lines(self.results, palette)
            if self._rollback_at is not None and self._rollback_at < len(lines):
                lines.insert(self._rollback_at, Text("Taking back:", palette.ink("warning", bold=True)))
            self.query_one("#results", Static).update(Text("\n").join(lines))
            self._results.scroll_end(animate=False)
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
        close.refresh(layout=True).focus()
        self._results.styles.min_height, self._results.styles.height = self._results.styles.height, "auto"
        self._results.scroll_end(animate=False)
        self.query_one(Vertical).border_title = Content(printable(f"{self._heading} has ended"))

    def action_scroll(self, by: int) -> None:
        self._results.scroll_relative(y=by, animate=False)

    def action_cancel(self) -> None:
        if self.verdict is not None:
            if self.is_active:
                self.dismiss()
        elif self._stop:
            self._stop.set()
            self.query_one(Button).disabled = True

    def on_click(self, event: Click) -> None:
        if event.widget is self and self.verdict is not None:
            self.action_cancel()

    def on_button_pressed(self) -> None:
        """The button lies where the question's did, so the second half of a double click must not count."""
        if self.verdict is not None or time.monotonic() - self._opened > self.app.CLICK_CHAIN_TIME_THRESHOLD:
            self.action_cancel()
