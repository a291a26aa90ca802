"""Findings for an open host, and staging their fixes. Nothing here changes the host."""

from collections.abc import Sequence
from dataclasses import replace

from nictune.app.workflows.change import proposals
from nictune.backends.coverage import unread
from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.errors import InputError
from nictune.core.findings.debounce import FindingsDebouncer
from nictune.core.findings.finding import Finding
from nictune.core.findings.observation import Observation

from .drift import applied_values
from .monitor import Monitor
from .port_poll import PortPoll
from .session import Session

WINDOW_SECONDS = 3
_FIRST_LOOK_SECONDS = 1
_QUEUES_A_SECOND = 30  # judging costs by the queue, so a large host is judged less often
_JITTER = 0.1


def _observation(session: Session, frames: Sequence[Frame]) -> Observation:
    seen = Observation(session.host, applied=applied_values(session))
    if not frames:
        return seen
    return replace(seen, counts=frames[0] if len(frames) == 1 else mean_frame(frames))


def findings(session: Session, frames: Sequence[Frame]) -> tuple[Finding, ...]:
    """The gravest come first. `frames` must date from the present settings, which alone count without any."""
    return session.platform.examine(_observation(session, frames))


def unread_in(session: Session, frames: Sequence[Frame]) -> tuple[str, ...]:
    return unread(session.host, _observation(session, frames).counts)


async def observe(session: Session, seconds: float) -> Sequence[Frame]:
    """A recording gives its frames, a capture its totals, and a live host one frame of `seconds`."""
    if session.recording:
        return session.recording.frames
    if session.live:
        monitor = Monitor(session)
        await monitor.tick()
        await session.clock.sleep(seconds)
        if frame := await monitor.tick():
            return [frame]
    return [await session.totals()]


def stage_fix(session: Session, staged: proposals.Staged, finding: Finding) -> proposals.Staged:
    if not finding.fix:
        raise InputError("This finding has no fix to stage.", finding.remedy)
    return proposals.add(session, staged, finding.fix)


class FindingsTracker:
    """It follows a live host's frames, and keeps findings from flickering."""

    def __init__(self, session: Session, port_poll: PortPoll) -> None:
        self._session, self._port_poll = session, port_poll
        self.waiting: tuple[str, ...] = ()  # the ports that `findings` do not cover yet
        self.unread: tuple[str, ...] = ()
        self._host, self._applied = session.host, applied_values(session)
        self._window: list[Frame] = []
        self._unjudged = 0.0  # seconds
        self._straddling = False  # the next frame began before our last change
        self._debouncer: FindingsDebouncer | None = None

    @property
    def findings(self) -> tuple[Finding, ...] | None:
        """They are None until the host has been seen as it now is."""
        return self._debouncer.shown if self._debouncer else None

    def notice_changes(self) -> None:
        """Any change discards the rates from before it. One of ours discards the findings too."""
        before, self._host = self._host, self._session.host
        if before is self._host or before.values() == self._host.values():
            return
        self._window = []
        if (applied := applied_values(self._session)) != self._applied:
            self._applied, self._debouncer, self._unjudged, self._straddling = applied, None, 0, True
            self._port_poll.forget()

    def see(self, frame: Frame) -> None:
        self.notice_changes()
        if self._straddling:
            self._straddling = False
            return
        recent = (old for old in self._window if 0 < frame.at - old.at < WINDOW_SECONDS - _JITTER)
        self._window = [*recent, frame]
        self._unjudged += frame.seconds
        spacing = max(WINDOW_SECONDS, len(self._host.queues) / _QUEUES_A_SECOND)
        all_read = self.waiting and not self._port_poll.waiting(frame)
        if all_read or self._unjudged >= (spacing if self._debouncer else _FIRST_LOOK_SECONDS) - _JITTER:
            self._unjudged = 0
            self._judge(frame.at)

    def _judge(self, at: float) -> None:
        seen = _observation(self._session, self._window)
        seen = replace(seen, counts=self._port_poll.completed(seen.counts))
        fired, waited = self._session.platform.examine(seen), self.waiting
        self.waiting = self._port_poll.waiting(seen.counts)
        self.unread = unread(seen.host, seen.counts, self.waiting)
        if self._debouncer is None or set(waited) - set(self.waiting):
            # A port must not count as checked while its first finding is still held back.
            self._debouncer = FindingsDebouncer((*(self.findings or ()), *fired))
        else:
            lenient = (
                self._session.platform.examine(replace(seen, lenient=True))
                if self._debouncer.misses(fired)
                else ()
            )
            self._debouncer.update(at, fired, lenient)
