"""The driver's own counters as live rates, drops first."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from nictune.app.workflows.host.monitor import Needs
from nictune.core.counters.drops import counts_drops
from nictune.core.display.text import UNKNOWN, si
from nictune.widgets.keyhints import hint
from nictune.widgets.rows import Column, Line, Rows

from .base import Pane

_COLUMNS = (
    Column("NIC", 4, 16),
    Column("counter", 24, 56),
    Column("per second", 10, 10, right=True),
    Column("total", 16, 26, right=True),
    Column("", 5, 5),
)


class CountersPane(Pane):
    BINDING_GROUP_TITLE = "Among the counters"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "focus_on('Input')", "search", id="counters.search"),
        Binding("escape,down", "focus_on('Rows')", show=False),
    ]

    def compose(self) -> ComposeResult:
        yield Horizontal(
            Label("search"),
            Input(placeholder=hint("press {counters.search=/} to search"), compact=True),
            classes="line",
        )
        yield Rows(_COLUMNS)

    def enter(self) -> None:
        self.action_focus_on("Rows")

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
        found = [
            (port.name, name, rate)
            for port in self.view.ports
            for name, rate in (frame.counters.get(port.name, {}) if frame else {}).items()
            if all(word in name.lower() for word in words)
        ]
        # The driver's order is kept otherwise, so that no line moves while it is being read.
        lines = [self._line(*counter) for counter in sorted(found, key=lambda c: not counts_drops(c[1]))]
        nothing = "nothing matches" if words else "the driver reports no counters"
        self.query_one(Rows).show(
            lines or [Line("", (("", "muted"), (nothing, "muted"), *[("", "muted")] * 3))]
        )

    def _line(self, nic: str, name: str, rate: float) -> Line:
        reading = self.view.session.monitor.latest
        driver = reading.counters.drivers.get(nic) if reading else None
        total = f"{driver.named[name]:,}" if driver and name in driver.named else UNKNOWN
        kind = "drops" if counts_drops(name) else ""
        ink = "muted" if not rate else "error" if kind else "foreground"
        per_second = UNKNOWN if self.view.session.capture else si(rate)  # a capture's frame holds totals
        cells = (nic, "muted"), (name, ink), (per_second, ink), (total, "muted"), (kind, ink)
        return Line(f"{nic}/{name}", cells)
