"""Findings for an open host, and staging their fixes. Nothing here changes the host."""

from collections.abc import Sequence
from dataclasses import replace

from ...backends.coverage import unread
from ...backends.findings import examine
from ...core.errors import InputError
from ...core.findings.finding import Finding
from ...core.findings.scene import Scene
from ...core.findings.steady import Steady
from ...core.frame import Frame, mean_frame
from . import staging
from .drift import applied_values
from .session import Session
from .visits import Visits
from .watch import Watcher

WINDOW_SECONDS = 3
_FIRST_LOOK_SECONDS = 1
_QUEUES_A_SECOND = 30  # judging costs by the queue, so a large host is judged less often
_JITTER = 0.1


def _evidence(session: Session, frames: Sequence[Frame]) -> Scene:
    evidence = Scene(session.host, applied=applied_values(session))
    if not frames:
        return evidence
    return replace(evidence, counts=frames[0] if len(frames) == 1 else mean_frame(frames))


def findings(session: Session, frames: Sequence[Frame]) -> tuple[Finding, ...]:
    """The gravest come first. `frames` must date from the present settings, which alone count without any."""
    return examine(_evidence(session, frames))


def unread_in(session: Session, frames: Sequence[Frame]) -> tuple[str, ...]:
    return unread(session.host, _evidence(session, frames).counts)


async def observe(session: Session, seconds: float) -> Sequence[Frame]:
    """A recording gives its frames, a capture its totals, and a live host one frame of `seconds`."""
    if session.recording:
        return session.recording.frames
    if session.live:
        monitor = Watcher(session)
        await monitor.tick()
        await session.clock.sleep(seconds)
        if frame := await monitor.tick():
            return [frame]
    return [await session.totals()]


def stage_fix(session: Session, staged: staging.Staged, finding: Finding) -> staging.Staged:
    if not finding.fix:
        raise InputError("This finding has no fix to stage.", finding.remedy)
    return staging.add(session, staged, finding.fix)


class Adviser:
    """It follows a live host's frames, and keeps findings from flickering."""

    def __init__(self, session: Session, visits: Visits) -> None:
        self._session, self._visits = session, visits
        self.waiting: tuple[str, ...] = ()  # the ports that `findings` do not cover yet
        self.unread: tuple[str, ...] = ()
        self._host, self._applied = session.host, applied_values(session)
        self._window: list[Frame] = []
        self._unjudged = 0.0  # seconds
        self._straddling = False  # the next frame began before our last change
        self._steady: Steady | None = None

    @property
    def findings(self) -> tuple[Finding, ...] | None:
        """They are None until the host has been seen as it now is."""
        return self._steady.shown if self._steady else None

    def notice_changes(self) -> None:
        """Any change discards the rates from before it. One of ours discards the findings too."""
        before, self._host = self._host, self._session.host
        if before is self._host or before.values() == self._host.values():
            return
        self._window = []
        if (applied := applied_values(self._session)) != self._applied:
            self._applied, self._steady, self._unjudged, self._straddling = applied, None, 0, True
            self._visits.forget()

    def see(self, frame: Frame) -> None:
        self.notice_changes()
        if self._straddling:
            self._straddling = False
            return
        recent = (old for old in self._window if 0 < frame.at - old.at < WINDOW_SECONDS - _JITTER)
        self._window = [*recent, frame]
        self._unjudged += frame.seconds
        spacing = max(WINDOW_SECONDS, len(self._host.queues) / _QUEUES_A_SECOND)
        all_read = self.waiting and not self._visits.waiting(frame)
        if all_read or self._unjudged >= (spacing if self._steady else _FIRST_LOOK_SECONDS) - _JITTER:
            self._unjudged = 0
            self._judge(frame.at)

    def _judge(self, at: float) -> None:
        evidence = _evidence(self._session, self._window)
        evidence = replace(evidence, counts=self._visits.completed(evidence.counts))
        fired, waited = examine(evidence), self.waiting
        self.waiting = self._visits.waiting(evidence.counts)
        self.unread = unread(evidence.host, evidence.counts, self.waiting)
        if self._steady is None or set(waited) - set(self.waiting):
            # A port must not count as checked while its first finding is still held back.
            self._steady = Steady((*(self.findings or ()), *fired))
        else:
            lenient = examine(replace(evidence, lenient=True)) if self._steady.misses(fired) else ()
            self._steady.update(at, fired, lenient)
