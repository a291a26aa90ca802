"""The counters of the platform's table and the drivers' own, as live rates, drops first."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from nictune.app.workflows.host.monitor import Needs
from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import HOST, by_nic
from nictune.core.counters.reading import Counters
from nictune.core.display.text import UNKNOWN, si
from nictune.core.path.stages import CountKind
from nictune.widgets.keyhints import hint, named_key
from nictune.widgets.rows import Column, Line, Rows

from .base import Pane

_COLUMNS = (
    Column("NIC", 4, 16),
    Column("counter", 24, 56),
    Column("per second", 10, 10, right=True),
    Column("total", 16, 26, right=True),
    Column("", 5, 8),
)
_INKS = {"drops": "error", "loss": "error"}


class _Counter(NamedTuple):
    nic: str  # empty for the whole host
    name: str
    rate: float | None  # a level has none
    total: float | None
    kind: str


class CountersPane(Pane):
    BINDING_GROUP_TITLE = "Among the counters"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("slash", "counters.search", "search", "focus_on('Input')", footer="search"),
        Binding("escape,down", "focus_on('Rows')", show=False),
    ]

    def compose(self) -> ComposeResult:
        yield Horizontal(
            Label("search"),
            Input(placeholder=hint("press {counters.search=/} to search"), compact=True),
            classes="line",
        )
        yield Rows(_COLUMNS)

    def needs(self) -> Needs:
        return Needs.of(port.name for port in self.view.ports)

    def action_focus_on(self, selector: str) -> None:
        self.query_one(selector).focus()

    def on_input_changed(self) -> None:
        self.show()

    def on_input_submitted(self) -> None:
        self.enter()

    def show(self) -> None:
        frame, words = self.view.frame, self.query_one(Input).value.lower().split()
        totals = reading.counters if (reading := self.view.session.monitor.latest) else None
        found = [*self._of_drivers(frame, totals), *self._of_table(frame, totals)] if frame else []
        # The order is kept otherwise, so that no line moves while it is being read.
        found.sort(key=lambda counter: (not counter.nic, not counter.kind))
        lines = [self._line(each) for each in found if all(word in each.name.lower() for word in words)]
        if not lines or not (words or any(counter.nic for counter in found)):
            nothing = "nothing matches" if words else "the driver reports no counters"
            lines.append(Line("", (("", "muted"), (nothing, "muted"), *[("", "muted")] * 3)))
        self.query_one(Rows).show(lines)

    def _of_drivers(self, frame: Frame, totals: Counters | None) -> Iterator[_Counter]:
        for port in self.view.ports:
            driver = totals.drivers.get(port.name) if totals else None
            for name, rate in frame.counters.get(port.name, {}).items():
                kind = "drops" if self.view.session.platform.counts_drops(port, name) else ""
                yield _Counter(port.name, name, rate, driver.named.get(name) if driver else None, kind)

    def _of_table(self, frame: Frame, totals: Counters | None) -> Iterator[_Counter]:
        counted = {**(totals.events if totals else {}), **frame.levels}
        for entry in self.view.session.platform.counter_table:
            if entry.kind is CountKind.BASIS:
                continue
            rates, counts = (by_nic(table.get(entry.key, {})) for table in (frame.events, counted))
            for nic in (HOST, *(port.name for port in self.view.ports)):
                if nic in (counts if entry.level else rates):
                    yield _Counter(nic, entry.words, rates.get(nic), counts.get(nic), entry.kind)

    def _line(self, counter: _Counter) -> Line:
        nic, name, rate, count, kind = counter
        total = UNKNOWN if count is None else f"{round(count):,}"
        ink = "muted" if rate == 0 else _INKS.get(kind, "foreground")
        # A capture's frame holds totals.
        per_second = "" if rate is None else UNKNOWN if self.view.session.capture else si(rate)
        cells = (nic or "host", "muted"), (name, ink), (per_second, ink), (total, "muted"), (kind, ink)
        return Line(f"{nic}/{name}", cells)
