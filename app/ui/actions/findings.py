"""Keeping the findings current, the strip's choice among them, and staging their fixes."""

import asyncio
from collections.abc import Callable, Sequence

from nictune.app.ui.jobs import attempt, tell
from nictune.app.ui.path_view import path_view
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.findings import (
    FindingsTracker,
    observation,
    stage_fix,
    unread_in,
    with_processes,
)
from nictune.app.workflows.host.monitor import Needs
from nictune.backends.coverage import live_ports
from nictune.core.counters.frame import Frame
from nictune.core.display.text import listed, printable
from nictune.core.findings.finding import Finding
from nictune.core.findings.observation import Observation
from nictune.core.findings.opening import troubled_nic
from nictune.core.path.words import scope
from nictune.widgets.findings import FindingStrip, Staging

_NAMING_SECONDS = 2
_OPENING_SECONDS = 10  # within which the console may turn to the NIC that is in trouble


class FindingActions:
    def __init__(self, view: HostView, shown: Callable[[], Needs]) -> None:
        self._view = view
        self._tracker = FindingsTracker(view.session, view.ticker.tally)
        self._unread: tuple[str, ...] = ()
        self._top: Finding | None = None
        view.ticker.listen(self._see, lambda: (needs := shown()) | self._tracker.needs(needs))

    @property
    def findings(self) -> tuple[Finding, ...] | None:
        return self._view.findings

    def _see(self, frame: Frame) -> None:
        with attempt():
            tracker, view = self._tracker, self._view
            judged = tracker.seen
            tracker.see(frame, judge=view.frozen is None)
            if view.ticker.tally.seconds > _OPENING_SECONDS:
                view.keep_nic()
            if tracker.seen and tracker.seen is not judged and not view.concealed:
                view.live_history.add_findings(tracker.findings or ())
                self._open_on_trouble(tracker.seen, tracker.findings or (), tracker.waiting)

    def _open_on_trouble(
        self, seen: Observation, found: Sequence[Finding], waiting: Sequence[str] = ()
    ) -> None:
        view = self._view
        if view.may_switch and (name := troubled_nic(seen, found, [nic.name for nic in view.ports], waiting)):
            view.open_on(name)

    def _follow(self) -> None:
        """A capture never changes, so it is judged once."""
        view, session = self._view, self._view.session
        if moment := view.moment:
            view.note_findings(moment.findings)
            view.note_ports((), {}, moment.stuck)
            self._open_on_trouble(moment.seen, moment.findings)
            self._unread = moment.unread
            return
        if not session.live:
            if self.findings is None and view.frames:
                seen = observation(session, view.recent)
                view.note_findings(found := session.platform.examine(seen))
                self._open_on_trouble(seen, found)
                self._unread = unread_in(session, view.recent)
            return
        tracker = self._tracker
        tracker.notice_changes()
        self._unread = tracker.unread
        view.note_findings(None if view.activity.experiment else tracker.findings)
        view.note_ports(tracker.waiting, tracker.seen.counts.nics if tracker.seen else {}, tracker.stuck)

    def show(self, strip: FindingStrip) -> None:
        """The strip shows the gravest finding or, once its fix is staged, the next that has one."""
        with attempt():
            self._follow()
        faults = [finding for finding in self.findings or () if finding.is_fault]
        top = faults[0] if faults else None
        if top and self._view.is_staged(top):
            top = next((f for f in faults if f.fix and not self._view.is_staged(f)), top)
        self._top = top
        staged = top is not None and self._view.is_staged(top)
        state = Staging.PAST if self._view.playhead.is_past else Staging.DONE if staged else Staging.OPEN
        strip.show(top, self._without_finding(), state, len(faults), len(self.findings or ()))

    def _without_finding(self) -> str:
        if self.findings is not None:
            return printable(self._all_clear())
        if self._view.activity.experiment:
            return "Findings wait until the experiment is over."
        return "Looking for findings…" if self._view.frozen is None else "Findings wait for the pause to end."

    def _all_clear(self) -> str:
        """The tick is for a host of which everything was read."""
        if waiting := self._view.unchecked:
            checked = [nic.name for nic in live_ports(self._view.host) if nic.name not in waiting]
            start = f"No findings on {listed(checked, 3)}" if checked else "No findings so far"
            return f"{start}; {listed(waiting, 3)} not yet checked"
        if self._unread:
            return f"No findings, but could not read {'; '.join(self._unread)}"
        seen = path_view(self._view)
        return f"✓ No findings; {scope(seen.now, seen.seconds)}" if seen else "✓ No findings"

    def stage_top(self) -> bool:
        """False means that the strip offers no fix."""
        if not (self._top and self._top.fix):
            return False
        with attempt():
            self._stage(self._top)
        return True

    def _stage(self, finding: Finding) -> None:
        self._view.require_present()
        self._view.stage(stage_fix(self._view.session, self._view.staged, finding))

    async def choose(self) -> bool:
        """True means that a fix was staged."""
        from nictune.app.ui.dialogs.findings import FindingList

        self._view.require_answers("findings and fixes are hidden")
        if not self.findings:
            tell(self._without_finding().removeprefix("✓ "))
            return False
        # The processes that run now say nothing of another moment.
        found = self.findings if self._view.moment else await self._with_processes(self.findings)
        if finding := await FindingList(self._view, found).ask():
            self._stage(finding)
        return finding is not None

    async def _with_processes(self, found: tuple[Finding, ...]) -> tuple[Finding, ...]:
        """A host that is slow to list its processes does not hold up the list."""
        naming = asyncio.ensure_future(with_processes(self._view.session, found))
        await asyncio.wait([naming], timeout=_NAMING_SECONDS)
        return naming.result() if naming.done() else found
