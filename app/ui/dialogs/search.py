"""The question that starts a tuning: its goal, its time, and what it may touch."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from msgspec.structs import replace
from rich.text import Text
from textual import on
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Label, Select, Static

from nictune.app.reports.search import KINDS
from nictune.app.ui.jobs import tell
from nictune.app.workflows.measure.search import least_minutes, most_resets, with_consent
from nictune.core.display.text import listed, printable
from nictune.core.host.settings import Risk
from nictune.core.search.factors import Kind
from nictune.core.search.result import SearchScope, Tuning, search_goals
from nictune.core.search.space import Space

from .base import Dialog, TickBox, buttons

_MINUTES = (1, 2, 3, 5, 10, 15, 30, 60, 120)
_MARKS = {Risk.RESETS_LINK: "resets the link", Risk.REBOOT: "needs a reboot"}
_PROMISE = "Every change is undone. A confirmed winner is staged, never applied."


def _consent(name: str, about: str) -> Content:
    return Content.assemble((name, "bold"), (f"  {about}", "$muted"))


class TuneDialog(Dialog[Tuning]):
    """`planned` has the widest scope without link resets, so that its space knows what needs them."""

    AUTO_FOCUS = "#cancel"
    KEYS, ASKS = "{=↑} {=↓} move · {=space} tick · {=y} start · {=esc} cancel", True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "start"),
        Binding("n", "cancel"),
        Binding("r", "tick('resets')"),
        Binding("t", "tick('tolerate')"),
        Binding("x", "tick('restricted')"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
        Binding("right", "app.focus_next"),
        Binding("left", "app.focus_previous"),
    ]

    def __init__(self, planned: Tuning, space_of: Callable[[Tuning], Space]) -> None:
        super().__init__(
            f"Search for the best settings of {listed(planned.scope.ports, 3)} on {planned.host}?"
        )
        self._planned, self._space_of, self._space = planned, space_of, space_of(planned)

    def body(self) -> Iterable[Widget]:
        planned, budget = self._planned, self._planned.budget / 60
        aims = [(Text(measure.name), key) for key, measure in search_goals(planned.load).items()]
        times = sorted({budget, *(each for each in _MINUTES if each >= least_minutes(planned.load))})
        lengths = [("1 minute" if each == 1 else f"{each:g} minutes", each) for each in times]
        yield Horizontal(Label("load"), Static(Text(printable(planned.load.describe()))), classes="fact")
        if lines := planned.load.command_lines():
            yield Static(Text("\n".join(map(printable, lines))))
        yield Horizontal(
            Label("goal"),
            Select(aims, value=planned.goal, allow_blank=False, id="goal", compact=True),
            Label("within", id="within"),
            Select(lengths, value=budget, allow_blank=False, id="minutes", compact=True),
            classes="line",
        )
        yield Label("It may change", classes="heading")
        for kind in Kind:
            yield TickBox(self._about(kind), kind in planned.scope.kinds, id=kind.value, compact=True)
        yield TickBox(self._resets_label(planned), id="resets", compact=True)
        loss = _consent("Tolerate loss (t)", "go on even if a change harms other traffic")
        yield TickBox(loss, id="tolerate", compact=True)
        if self._space.has_restricted:
            restricted = _consent("Allow restricted tunables (x)", "IBM wants them left to its advice")
            yield TickBox(restricted, id="restricted", compact=True)
        yield Static(_PROMISE, classes="promise")
        yield buttons({"start": "Start (y)", "cancel": "Cancel (n)"})

    def _about(self, kind: Kind) -> Content:
        risks = (risk for key, risk in self._space.obstacles.items() if self._space.kind_of(key) is kind)
        mark = _MARKS.get(next(risks, Risk.UNVETTED), "")
        return Content.assemble((f"{kind:<13}", "bold"), (f"{KINDS[kind]:<39}", "$muted"), (mark, "$warning"))

    def _resets_label(self, tuning: Tuning) -> Content:
        allowed = with_consent(tuning, resets=True)
        count = most_resets(allowed, self._space_of(allowed))
        return _consent("Allow link resets (r)", f"up to {count}; each stops traffic for seconds")

    def _ticked(self, name: str) -> bool:
        return any(box.value for box in self.query(f"#{name}").results(Checkbox))

    def _chosen(self) -> Tuning:
        kinds = tuple(kind for kind in Kind if self._ticked(kind))
        goal, minutes = (self.query_one(f"#{name}", Select).selection for name in ("goal", "minutes"))
        scope = SearchScope(
            self._planned.scope.ports, kinds, self._ticked("resets"), self._ticked("restricted")
        )
        chosen = replace(self._planned, goal=goal, budget=60 * (minutes or 0), scope=scope)
        return replace(chosen, tolerate_loss=self._ticked("tolerate"))

    @on(Select.Changed)
    @on(Checkbox.Changed)
    def _count_resets(self) -> None:
        self.query_one("#resets", Checkbox).label = self._resets_label(self._chosen())

    def action_tick(self, name: str) -> None:
        for box in self.query(f"#{name}").results(Checkbox):
            box.toggle()

    def action_start(self) -> None:
        if not (chosen := self._chosen()).scope.kinds:
            return tell("Tick at least one kind of setting.")
        return self.answer(chosen)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "start":
            self.action_start()
        else:  # it has the focus, so enter presses it too
            self.action_cancel()
            tell("The search was cancelled. Nothing was changed.")
