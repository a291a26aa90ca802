"""Findings for an open host, and staging their fixes. Nothing here changes the host."""

from collections.abc import Sequence

from msgspec import structs
from msgspec.structs import replace

from nictune.app.workflows.change import proposals
from nictune.backends.counter_table import Depth
from nictune.backends.coverage import unread
from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.counters.window import JITTER, FrameWindow
from nictune.core.display.text import listed
from nictune.core.errors import InputError, NictuneError
from nictune.core.findings.debounce import FindingsDebouncer
from nictune.core.findings.finding import Finding
from nictune.core.findings.observation import Observation
from nictune.core.findings.subjects import nics_of
from nictune.core.findings.tenants import with_tenants
from nictune.core.host.host import changes_between
from nictune.core.path.tally import Tally
from nictune.core.placement.planner import SteadyPlanner
from nictune.core.placement.stuck import Stuck, stuck_queues

from .drift import applied_values
from .monitor import Needs
from .port_poll import PortPoll
from .session import Session

WINDOW_SECONDS = 3
_FIRST_LOOK_SECONDS = 1
_THOROUGH_TICKS = 2  # after a change, so that the costly counts have rates again at once
_QUEUES_A_SECOND = 30  # judging costs by the queue, so a large host is judged less often


def observation(session: Session, frames: Sequence[Frame]) -> Observation:
    seen = Observation(session.host, applied=applied_values(session))
    if not frames:
        return seen
    return replace(seen, counts=frames[0] if len(frames) == 1 else mean_frame(frames), readings=len(frames))


def findings(session: Session, frames: Sequence[Frame]) -> tuple[Finding, ...]:
    """The gravest come first. `frames` must date from the present settings, which alone count without any."""
    return session.platform.examine(observation(session, frames))


async def with_processes(session: Session, found: Sequence[Finding]) -> tuple[Finding, ...]:
    """The findings on loaded CPUs get the names of the processes there. Without one, nothing is asked."""
    if not any(finding.cpus for finding in found):
        return tuple(found)
    try:
        async with session.turn:
            tenants = None if session.recording else await session.platform.tenants(session.host)
    except NictuneError:
        tenants = None
    return tuple(with_tenants(finding, tenants) for finding in found)


def unread_in(session: Session, frames: Sequence[Frame]) -> tuple[str, ...]:
    counts = observation(session, frames).counts
    return unread(session.host, counts, session.platform.path(session.host, counts))


async def observe(session: Session, seconds: float) -> Sequence[Frame]:
    """A recording gives its frames, a capture its totals, and a live host one frame of `seconds`."""
    if session.recording:
        return session.recording.frames
    if session.live:
        with session.monitor.subscribe() as subscription:
            await subscription.read()
            await session.clock.sleep(seconds)
            if frame := await subscription.read():
                return [frame]
    return [await session.monitor.totals()]


def stage_fix(session: Session, staged: proposals.Staged, finding: Finding) -> proposals.Staged:
    if not finding.fix:
        raise InputError("This finding has no fix to stage.", finding.remedy)
    return proposals.add(session, staged, finding.fix, title=f"fix {finding.id}")


class FindingsTracker:
    """It follows a live host's frames, and keeps findings from flickering."""

    def __init__(self, session: Session, tally: Tally) -> None:
        self._session, self._tally, self._port_poll = session, tally, PortPoll(session)
        self.waiting: tuple[str, ...] = ()  # the ports that `findings` do not cover yet
        self.unread: tuple[str, ...] = ()
        self.seen: Observation | None = None  # what was last judged
        self.stuck: dict[str, Stuck] = {}  # by queue id
        self._host, self._applied = session.host, applied_values(session)
        self._window = FrameWindow(WINDOW_SECONDS)
        self._planner = SteadyPlanner()
        self._unjudged = 0.0  # seconds
        self._flapping: set[str] = set()
        self._thorough_ticks = 0
        self._debouncer: FindingsDebouncer | None = None

    @property
    def findings(self) -> tuple[Finding, ...] | None:
        """They are None until the host has been seen as it now is."""
        return self._debouncer.shown if self._debouncer else None

    def needs(self, others: Needs) -> Needs:
        """One port more than `others` ask for is read, if its turn has come."""
        extra = self._port_poll.begin_tick(others.drivers, bool(self._session.activity.experiment))
        return Needs.of(extra, Depth.THOROUGH if self._thorough_ticks else Depth.ROUTINE)

    def notice_changes(self) -> None:
        """Any change discards the rates from before it. One of ours discards the findings too."""
        before, self._host = self._host, self._session.host
        if before is self._host or not changes_between(before, self._host):
            return
        applied_before, self._applied = self._applied, applied_values(self._session)
        self._window.restart(skip_next=self._applied != applied_before)
        if self._applied != applied_before:
            self._debouncer, self._unjudged, self.stuck = None, 0, self._session.unmoved
            self.seen = None
            self._port_poll.forget()
            self._tally.forget_rates()
            self._thorough_ticks = _THOROUGH_TICKS

    def see(self, frame: Frame, judge: bool = True) -> None:
        self._thorough_ticks = max(0, self._thorough_ticks - 1)
        self.notice_changes()
        self._port_poll.end_tick(frame)
        if not judge or self._session.activity.experiment or not self._window.add(frame):
            return
        self._unjudged += frame.seconds
        spacing = max(WINDOW_SECONDS, len(self._host.queues) / _QUEUES_A_SECOND)
        all_read = self.waiting and not self._port_poll.waiting(frame)
        flapping = set(self._tally.flaps)
        link_changed, self._flapping = bool(flapping - self._flapping), flapping
        is_due = self._unjudged >= (spacing if self._debouncer else _FIRST_LOOK_SECONDS) - JITTER
        if is_due or all_read or link_changed:
            self._unjudged = 0
            self._judge(frame.at, link_changed)

    def _judge(self, at: float, link_changed: bool) -> None:
        """A link's change is an event and no jitter, so its finding is not held back."""
        seen = observation(self._session, self._window.frames)
        seen = replace(
            seen,
            counts=self._port_poll.completed(seen.counts),
            flaps=self._tally.flaps,
            planner=self._planner,
        )
        waited, self.seen, self.waiting = self.waiting, seen, self._port_poll.waiting(seen.counts)
        fired = tuple(map(self._with_gaps, self._session.platform.examine(seen)))
        self.stuck = stuck_queues(seen.host, seen.counts, self._session.came_from)
        path = self._session.platform.path(seen.host, seen.counts)
        self.unread = unread(seen.host, seen.counts, path, self.waiting)
        if self._debouncer is None or link_changed or set(waited) - set(self.waiting):
            # A port must not count as checked while its first finding is still held back.
            gone = (old for old in self.findings or () if all(old.id != new.id for new in fired))
            self._debouncer = FindingsDebouncer((*fired, *gone))
        else:
            lenient = (
                self._session.platform.examine(replace(seen, lenient=True))
                if self._debouncer.misses(fired)
                else ()
            )
            self._debouncer.update(at, fired, lenient)

    def _with_gaps(self, finding: Finding) -> Finding:
        """A figure that is summed over ports says which of them have not had their turn."""
        if not (self.waiting and self.seen) or finding.subject or not finding.is_fault:
            return finding
        nics = nics_of(finding, self._host)
        unread = [nic for nic in self.waiting if nic not in self.seen.counts.nics]
        if not (gaps := [nic for nic in nics if nic in self.waiting] if nics else unread):
            return finding
        gap = f"The packets of {listed(gaps, 3)} are not counted yet."
        return structs.replace(finding, evidence=f"{finding.evidence} {gap}")
