"""The console's findings: keeping them current, the strip's choice among them, and the full list."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.events import Click
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import OptionList, Static

from nictune.app.ui.jobs import attempt
from nictune.app.ui.view import HostView
from nictune.app.workflows.change.proposals import Staged, propose
from nictune.app.workflows.host import findings as advise
from nictune.backends.coverage import live_ports
from nictune.core.counters.frame import Frame
from nictune.core.display.text import listed, printable
from nictune.core.errors import InputError
from nictune.core.findings.finding import Finding
from nictune.widgets.findings import FindingStrip, details, list_row
from nictune.widgets.palette import palette_of
from nictune.widgets.preview import plan_lines

from .base import Dialog


class Advice:
    def __init__(self, screen: Screen[None], view: HostView) -> None:
        self._screen, self._view = screen, view
        self._tracker = advise.FindingsTracker(view.session, view.port_poll)
        self._unread: tuple[str, ...] = ()
        self._seen: Frame | None = None
        self._top: Finding | None = None
        self.findings: tuple[Finding, ...] | None = None  # None while there is nothing to judge by

    def _follow(self) -> None:
        """A file never changes, so it is judged once and as a whole."""
        view, session = self._view, self._view.session
        if not session.live:
            if self.findings is None and view.frames:
                frames = session.recording.frames if session.recording else list(view.frames)
                self.findings = advise.findings(session, frames)
                self._unread = advise.unread_in(session, frames)
            return
        self._tracker.notice_changes()
        if view.frames and view.frames[-1] is not self._seen and not view.pulse and view.frozen is None:
            self._seen = view.frames[-1]
            self._tracker.see(self._seen)
        self.findings = None if view.pulse else self._tracker.findings
        self._unread = self._tracker.unread

    def show(self, strip: FindingStrip) -> None:
        """The strip shows the gravest finding or, once its fix is staged, the next that has one."""
        with attempt(self._screen):
            self._follow()
        faults = [finding for finding in self.findings or () if finding.is_fault]
        top = faults[0] if faults else None
        if top and is_staged(self._view, top):
            top = next((f for f in faults if f.fix and not is_staged(self._view, f)), top)
        self._top = top
        staged = top is not None and is_staged(self._view, top)
        strip.show(top, self._without_finding(), staged, len(faults), len(self.findings or ()))

    def _without_finding(self) -> str:
        if self.findings is not None:
            return printable(self._all_clear())
        if self._view.pulse:
            return "Findings wait until the experiment is over."
        return "Looking for findings…" if self._view.frozen is None else "Findings wait for the pause to end."

    def _all_clear(self) -> str:
        """The tick is for a host of which everything was read."""
        if waiting := self._tracker.waiting:
            checked = [nic.name for nic in live_ports(self._view.host) if nic.name not in waiting]
            start = f"No findings on {listed(checked, 3)}" if checked else "No findings so far"
            return f"{start}; {listed(waiting, 3)} not yet checked"
        return (
            f"No findings, but could not read {'; '.join(self._unread)}" if self._unread else "✓ No findings"
        )

    def stage_top(self) -> bool:
        """False means that the strip offers no fix."""
        if not (self._top and self._top.fix):
            return False
        with attempt(self._screen):
            self._stage(self._top)
        return True

    def _stage(self, finding: Finding) -> None:
        self._view.stage(advise.stage_fix(self._view.session, self._view.staged, finding))

    async def choose(self) -> bool:
        """True means that a fix was staged."""
        if not self.findings:
            self._screen.notify(self._without_finding().removeprefix("✓ "))
            return False
        if finding := await self._screen.app.push_screen_wait(FindingList(self._view, self.findings)):
            self._stage(finding)
        return finding is not None


def is_staged(view: HostView, finding: Finding) -> bool:
    """A fix also counts if another staged change brings it along."""
    return (
        bool(finding.fix) and finding.fix.items() <= (view.proposal()[0].wanted | view.staged.wanted).items()
    )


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
        super().__init__(f"Findings on {view.host.name}{simulated}", wide=True)
        self._view, self.findings = view, findings

    def body(self) -> Iterable[Widget]:
        rows = (list_row(f, is_staged(self._view, f), palette_of(self)) for f in self.findings)
        yield _Titles(*rows, compact=True)
        yield VerticalScroll(Static(id="details"), can_focus=False)
        yield Static(classes="keys")

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        finding, palette = self.findings[event.option_index], palette_of(self)
        self.query_one("#details", Static).update(details(finding, self._commands(finding), palette))
        box = self.query_one(VerticalScroll)
        box.border_title = Text(printable(finding.title))
        box.scroll_home(animate=False)
        enter = " · enter stages the fix" if finding.fix else ""
        self.query_one(".keys", Static).update(f"↑↓ choose{enter} · pgdn scrolls · esc closes")

    def _commands(self, finding: Finding) -> list[Text]:
        session, palette = self._view.session, palette_of(self)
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
