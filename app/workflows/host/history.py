"""The frames and events that the console can go back to: those of a live host, or of a recording."""

import shutil
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nictune.app.files.disk import state_folder
from nictune.core.counters.frame import Frame
from nictune.core.counters.series import Series, in_order
from nictune.core.errors import InputError, NictuneError
from nictune.core.findings.finding import Finding
from nictune.core.history.events import Event, EventKind
from nictune.core.history.stretch import Stretch, clock_text
from nictune.core.host.host import Host, changes_between

from .session import Session

if TYPE_CHECKING:
    from nictune.app.files.recording.rolling import RollingRecording
    from nictune.core.history.finder import EventFinder
    from nictune.core.measure.snapshot import Snapshot

KEPT_SECONDS = 3600
MOST_BYTES = 256 << 20
_SHARE_OF_DISK = 0.25  # of the free space: the journal must still find room
_MOST_OF_A_KIND = 2000  # events, so that a flood of one kind cannot push out the others


class History(ABC):
    """A frame keeps its number when older ones are dropped."""

    known: Stretch | None = None  # from the end of the first frame to that of the last
    edition = 0  # it changes whenever an event begins or ends
    bursts: Sequence[Event] = ()  # the loss that a live host has had, and that is over
    problem = ""  # why frames are not being kept
    _dropped = 0

    @property
    @abstractmethod
    def series(self) -> Series: ...

    @property
    @abstractmethod
    def events(self) -> Sequence[Event]:
        """The oldest comes first."""

    @property
    def numbers(self) -> range:
        return range(self._dropped, self._dropped + (len(self.series) if self.known else 0))

    def frame(self, number: int) -> Frame:
        return self.series.frame_at(number - self._dropped)

    def host(self, number: int) -> Host:
        return self.series.host_at(number - self._dropped)

    def time(self, number: int) -> float:
        return self.series.time_at(number - self._dropped)

    def number_at(self, time: float) -> int:
        return self._dropped + self.series.index_at(time)

    def snapshot(self, stretch: Stretch, label: str) -> "Snapshot":
        """Its frames stay readable, whatever the history drops later."""
        if not (frames := self.series.between(stretch.start, stretch.end)):
            ends = f"{clock_text(stretch.start)} to {clock_text(stretch.end)}"
            raise InputError(f"The history has no frame from {ends}.", "Choose a longer stretch.")
        changed = changes_between(frames.host_at(0), host := frames.host_at(-1))
        from nictune.core.measure.snapshot import Snapshot, taken_at

        return Snapshot(label, taken_at(frames.time_at(-1)), host, frames, changed_meanwhile=changed)


class RecordedHistory(History):
    def __init__(self, recording: "Snapshot") -> None:
        self._recording, self._series = recording, recording.series
        try:
            self.known = Stretch(self._series.time_at(0), self._series.time_at(-1))
        except InputError as error:
            self.problem = f"{error.cause} {error.remedy}".strip()

    @property
    def series(self) -> Series:
        return self._series

    @cached_property
    def events(self) -> Sequence[Event]:
        try:
            return self._series.events
        except InputError as error:
            self.problem = f"The events cannot be listed. {error.cause}"
            return ()

    def snapshot(self, stretch: Stretch, label: str) -> "Snapshot":
        """A load's figures are those of the whole recording, so a part has none."""
        whole = self._recording
        if stretch == self.known:
            return replace(whole, label=label)
        fired = (
            whole.trigger if whole.trigger and stretch.start <= whole.trigger.time <= stretch.end else None
        )
        incident = whole.incident and replace(whole.incident, findings=())  # they were those of its end
        part = super().snapshot(stretch, label)
        return replace(part, invalid=whole.invalid, trigger=fired, incident=incident)


class LiveHistory(History):
    """The frames are on disk, in files that have no name and so go when the console does."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._ended: dict[EventKind, deque[Event]] = defaultdict(lambda: deque(maxlen=_MOST_OF_A_KIND))
        self._ongoing: Sequence[Event] = ()
        self._series: Series | None = None
        self._is_early = session.monitor.head_start[1] is not None

    @cached_property
    def _frames(self) -> "RollingRecording":
        from nictune.app.files.recording.rolling import RollingRecording  # the first map does not wait for it

        return RollingRecording(KEPT_SECONDS, _room())

    @cached_property
    def _finder(self) -> "EventFinder":
        from nictune.core.history.finder import EventFinder

        changes = self._session.changes
        return EventFinder(lambda key: not changes.came_from_outside(key))

    @property
    def series(self) -> Series:
        if self._series is None:
            self._series = self._frames.frames
        return self._series

    @property
    def events(self) -> Sequence[Event]:
        return in_order([*(event for kind in self._ended.values() for event in kind), *self._ongoing])

    def add(self, frame: Frame) -> None:
        """The glance that was taken while the console loaded is left out, so the first map need not wait."""
        if self._is_early:
            self._is_early = False
            return
        time, host = self._session.wall_time(), self._session.host
        ended, ongoing = self._finder.see(time, frame, host), self._finder.unfinished
        self.edition += len(ongoing) != len(self._ongoing)
        self._ongoing, self._series = ongoing, None
        self._keep(ended)
        gap = [Event(time, EventKind.GAP, "", "no frame could be kept before this")] if self.problem else []
        try:
            self._frames.add(time, frame, host, [*ended, *gap], ongoing)
        except NictuneError as error:
            self.problem = f"The history has stopped. {error.cause}"
            return
        self._keep(gap)
        self.known, self.problem = Stretch(self.known.start if self.known else time, time), ""
        if self._dropped != self._frames.dropped:
            self._dropped, self.known = self._frames.dropped, Stretch(self.series.time_at(0), time)
            self._forget_before(self.known.start)

    def add_findings(self, findings: Sequence[Finding]) -> None:
        if self.known:
            self._keep(raised := self._finder.see_findings(self.known.end, findings))
            self._frames.note(raised)
            self._series = None

    def _keep(self, events: Sequence[Event]) -> None:
        for event in events:
            self._ended[event.kind].append(event)
        self.edition += len(events)
        self.bursts = self._ended[EventKind.LOSS]

    def _forget_before(self, time: float) -> None:
        for events in self._ended.values():
            while events and events[0].end < time:
                events.popleft()
        self.edition += 1

    def close(self) -> None:
        """The files go as soon as no snapshot is being saved from them."""
        vars(self).pop("_frames", None)
        self.known = self._series = None


def _room() -> float:
    folder = state_folder()
    try:
        free = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
    except OSError:
        return MOST_BYTES
    return min(MOST_BYTES, free * _SHARE_OF_DISK)
