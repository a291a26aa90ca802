"""The full list of findings."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.events import Click
from textual.widget import Widget
from textual.widgets import OptionList, Static

from nictune.app.ui.view import HostView
from nictune.app.workflows.change.proposals import Staged, propose
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.findings.finding import Finding
from nictune.core.history.stretch import clock_text
from nictune.widgets.findings import details, list_row
from nictune.widgets.palette import palette_of
from nictune.widgets.preview import plan_lines

from .base import Dialog


class FindingList(Dialog[Finding]):
    """The list stays as it was when it opened, so that no row moves under the pointer."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "stage", show=False),
        Binding("F,q", "cancel", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]

    def __init__(self, view: HostView, findings: Sequence[Finding]) -> None:
        simulated = " (simulated)" if view.host.simulated else ""
        then = f" at {clock_text(view.moment.time)}" if view.moment else ""
        super().__init__(f"Findings on {view.host.name}{simulated}{then}", wide=True)
        self._is_past = view.playhead.is_past
        self._view, self.findings = view, findings

    def body(self) -> Iterable[Widget]:
        rows = (list_row(f, self._view.is_staged(f), palette_of(self)) for f in self.findings)
        yield _Titles(*rows, compact=True)
        yield VerticalScroll(Static(id="details"), can_focus=False)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        finding, palette = self.findings[event.option_index], palette_of(self)
        self.query_one("#details", Static).update(details(finding, self._commands(finding), palette))
        box = self.query_one(VerticalScroll)
        box.border_title = Text(printable(finding.title))
        box.scroll_home(animate=False)
        enter = " · {=enter} stages the fix" if finding.fix and not self._is_past else ""
        self.show_keys("{=↑} {=↓} choose" + enter + " · {=pgdn} scrolls · {=esc} closes")

    def _commands(self, finding: Finding) -> list[Text]:
        session, palette = self._view.session, palette_of(self)
        if self._is_past:  # they would be planned for the host as it is now
            return []
        try:
            plan = propose(session, Staged(finding.fix, self._view.staged.policy)).plan
        except InputError as error:
            return [Text(printable(str(error)), palette.ink("error"))]
        return plan_lines(plan, palette) if finding.fix else []

    def action_page(self, by: int) -> None:
        box = self.query_one(VerticalScroll)
        box.scroll_relative(y=by * (box.size.height - 1), animate=False)

    def on_option_list_option_selected(self) -> None:
        self.action_stage()

    def action_stage(self) -> None:
        chosen = self.query_one(OptionList).highlighted
        if chosen is not None and self.findings[chosen].fix:
            self.answer(self.findings[chosen])


class _Titles(OptionList):
    """A first click shows a finding, and only a second one stages its fix."""

    def on_click(self, event: Click) -> None:
        clicked = event.style.meta.get("option")
        if clicked is not None and clicked != self.highlighted:
            event.prevent_default()
            self.highlighted = clicked
