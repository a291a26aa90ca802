"""The timed list of what has happened, and the form that saves or reports a stretch of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Static

from nictune.core.display.text import printable
from nictune.core.history.events import Event
from nictune.core.history.stretch import Stretch, clock_text
from nictune.core.path.words import duration
from nictune.widgets.palette import palette_of
from nictune.widgets.rows import Column, Line, Rows
from nictune.widgets.timeline import MARKS

from .base import Dialog, Form


class EventList(Dialog[Event]):
    """The newest comes first. The list stays as it was when it opened, so no row moves under the pointer."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("Z,q", "cancel", show=False)]
    KEYS = "{=enter} show it · {previous_frame=[} step back · {=esc} close"

    def __init__(self, host: str, events: Sequence[Event], known: Stretch, live: bool) -> None:
        super().__init__(f"{host} from {clock_text(known.start)} to {clock_text(known.end)}", wide=True)
        self._events, self._known, self._live = (
            sorted(events, key=lambda e: (-e.time, e.kind.rank)),
            known,
            live,
        )
        offset = Column("ago" if live else "after", 5, 7, right=True)
        self._rows = Rows((Column("time", 8, 8), offset, Column("", 9, 9), Column("what", 20, 84)), clicks=1)

    def body(self) -> Iterable[Widget]:
        yield self._rows
        yield Static("" if self._events else "No loss, finding or change was seen.", id="event")

    def on_mount(self) -> None:
        self._rows.show([self._line(number, event) for number, event in enumerate(self._events)])
        self._rows.styles.height = len(self._events) + 1
        self.on_rows_pointed()

    def _line(self, number: int, event: Event) -> Line:
        mark, ink = MARKS[event.kind]
        offset = self._known.end - event.time if self._live else event.time - self._known.start
        when = (clock_text(event.time), "foreground"), (duration(max(0, offset)), "muted")
        return Line(str(number), (*when, (f"{mark} {event.kind}", ink), (event.words, "foreground")))

    def on_rows_pointed(self) -> None:
        if key := self._rows.key:
            self.query_one("#event", Static).update(Text(printable(self._events[int(key)].words)))

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        self.answer(self._events[int(event.key)])


class StretchForm(Form):
    def __init__(
        self, problem: str, title: str, about: str, fields: Mapping[str, str], box: tuple[str, bool] | None
    ) -> None:
        """`problem` says what was wrong with the last answer."""
        super().__init__(title, about, fields, box)
        self._problem = problem

    def body(self) -> Iterable[Widget]:
        if self._problem:
            yield Static(Text(printable(self._problem), palette_of(self).ink("error")))
        yield from super().body()
