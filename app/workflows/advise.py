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


def scene_of(session: Session, frames: Sequence[Frame]) -> Scene:
    scene = Scene(session.host, applied=applied_values(session))
    return replace(scene, counts=frames[0] if len(frames) == 1 else mean_frame(frames)) if frames else scene


def findings(session: Session, frames: Sequence[Frame]) -> tuple[Finding, ...]:
    """The gravest first. `frames` must all date from the present settings. Without any, those alone count."""
    return examine(scene_of(session, frames))


def unread_in(session: Session, frames: Sequence[Frame]) -> tuple[str, ...]:
    """What `findings` had to do without."""
    return unread(session.host, scene_of(session, frames).counts)


async def observe(session: Session, seconds: float) -> Sequence[Frame]:
    """What there is to judge by: a recording's frames, a capture's totals, or some seconds of a live host."""
    if session.recording:
        return session.recording.frames
    if session.live:
        watcher = Watcher(session)
        await watcher.tick()
        await session.clock.sleep(seconds)
        if frame := await watcher.tick():
            return [frame]
    return [await session.totals()]


def stage_fix(session: Session, staged: staging.Staged, finding: Finding) -> staging.Staged:
    if not finding.fix:
        raise InputError("This finding has no fix to stage.", finding.remedy)
    return staging.add(session, staged, finding.fix)


class Adviser:
    """Follows a live host's frames, and keeps findings that do not flicker."""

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
        """None until the host has been seen as it now is."""
        return self._steady.shown if self._steady else None

    def notice_changes(self) -> None:
        """Rates from before a change say nothing of the host after it. After one of ours, start afresh."""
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
        scene = scene_of(self._session, self._window)
        scene = replace(scene, counts=self._visits.completed(scene.counts))
        fired, waited = examine(scene), self.waiting
        self.waiting = self._visits.waiting(scene.counts)
        self.unread = unread(scene.host, scene.counts, self.waiting)
        if self._steady is None or set(waited) - set(self.waiting):
            # A port must not count as checked while its first finding is still held back.
            self._steady = Steady((*(self.findings or ()), *fired))
        else:
            lenient = examine(replace(scene, lenient=True)) if self._steady.misses(fired) else ()
            self._steady.update(at, fired, lenient)
