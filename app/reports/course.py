"""What happened in a recording. Its frames are gone through once, and none is held."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from nictune.backends.connection import offline
from nictune.core.counters.frame import Frame, RunningMean, mean_frame
from nictune.core.counters.series import is_a_time
from nictune.core.errors import InputError
from nictune.core.findings.finding import Finding
from nictune.core.findings.observation import Observation
from nictune.core.history.bursts import Bursts
from nictune.core.history.events import Event, EventKind
from nictune.core.host.host import Host
from nictune.core.host.settings import Values
from nictune.core.measure.figures import Figures
from nictune.core.measure.snapshot import Snapshot

from .traces import Traces
from .vendor import DriverCounts, Moved

_ONE_CHANGE = 5  # seconds. Settings that change closer together are parts of one change.
_AROUND_A_PEAK = 1  # frames on either side
_MOST_JUDGED = 30  # frames, before or after a change


def findings_of(host: Host, mean: Frame, readings: int, applied: Values | None = None) -> list[Finding]:
    seen = Observation(host, mean, applied or {}, readings=readings)
    return [finding for finding in offline(host.platform).platform.examine(seen) if finding.is_fault]


def zone_of(taken: str) -> tzinfo:
    """Times are told as the clock of whoever recorded showed them."""
    try:
        return datetime.fromisoformat(taken).tzinfo or UTC
    except ValueError:
        return UTC


class Course:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.zone = snapshot, zone_of(snapshot.taken)
        self.series = series = snapshot.series
        self.count, self.time, self.host, self.index = (
            len(series),
            series.time_at,
            series.host_at,
            series.index_at,
        )
        self.start, self.end = self.time(0) - snapshot.frames[0].seconds, self.time(self.count - 1)
        if not (is_a_time(self.start + 1) and is_a_time(self.end)):
            raise InputError(
                "This recording is damaged: its frames have no possible times.", "Record it again."
            )
        self.traces = Traces(self.count)
        self.bursts: list[Event] = []  # of loss, and only as far as these frames show them
        self.unread: dict[str, None] = {}
        self.changed: range | None = None  # the frames that the last change took
        self.steady_from = 0  # the first frame after the change before that one
        self._moved: dict[tuple[str, str], Moved] = defaultdict(Moved)
        self._read: dict[str, float] = defaultdict(float)
        self.mean = self._go_through()

    def clock(self, time: float) -> str:
        """The day is named only in a recording that has more than one."""
        first, last, moment = (datetime.fromtimestamp(t, self.zone) for t in (self.start, self.end, time))
        return f"{moment:%H:%M:%S}" if first.date() == last.date() == moment.date() else f"{moment:%b %d %X}"

    @property
    def counts(self) -> DriverCounts:
        return DriverCounts(self._moved, self._read, self.mean.seconds)

    @property
    def events(self) -> list[Event]:
        others = (event for event in self.series.events if event.kind is not EventKind.LOSS)
        return sorted([*self.bursts, *others], key=lambda event: event.time)

    def began(self, event: Event) -> float:
        """An event's own time is the end of its first frame."""
        return event.time - self.snapshot.frames[self.index(event.time)].seconds

    def around(self, time: float, within: Event | None = None) -> range:
        """A burst is judged by its own frames, so that the quiet ones beside it do not water it down."""
        at = self.index(time)
        first, last = (self.index(within.time), self.index(within.end)) if within else (0, self.count - 1)
        near = range(max(first, at - _AROUND_A_PEAK), min(last, at + _AROUND_A_PEAK) + 1)
        alike = [index for index in near if self.host(index).values() == self.host(at).values()] or [at]
        return range(alike[0], alike[-1] + 1)

    @property
    def before_change(self) -> range:
        until = self.changed.start if self.changed else 0
        return range(self.steady_from, until)[-_MOST_JUDGED:]

    @property
    def at_the_end(self) -> range:
        """These frames come after the last change."""
        return range(self.changed.stop if self.changed else 0, self.count)[-_MOST_JUDGED:]

    def mean_of(self, span: range) -> Frame:
        return mean_frame(map(self.series.frame_at, span))

    def figures(self, span: range) -> Figures:
        return self.snapshot.figures_over(self.mean_of(span), self.snapshot.ports)

    def findings(self, span: range, applied: Values, mean: Frame | None = None) -> Sequence[Finding]:
        return findings_of(self.host(span[-1]), mean or self.mean_of(span), len(span), applied)

    def _go_through(self) -> Frame:
        snapshot, bursts, mean = self.snapshot, Bursts(), RunningMean()
        ports, before = snapshot.ports, self.host(0)
        for index, (time, frame, host) in enumerate(self.series.moments()):
            self.bursts += bursts.see(time, frame)
            self.unread |= dict.fromkeys(frame.unread)
            self.traces.add(time, frame.seconds, snapshot.figures_over(frame, ports))
            self._count(frame)
            mean.add(frame)
            if host.settings is not before.settings and changed_values(before, host):
                self._note_change(index, time)
            before = host
        self.bursts += bursts.unfinished
        self.series.known_mean = self.count, mean.frame  # the snapshot's cautions need it too
        return self.series.known_mean[1]

    def _count(self, frame: Frame) -> None:
        for nic, rates in frame.counters.items():
            self._read[nic] += frame.seconds
            for name, rate in rates.items():
                if rate:
                    moved = self._moved[nic, name]
                    moved.count, moved.peak = moved.count + rate * frame.seconds, max(moved.peak, rate)

    def _note_change(self, index: int, time: float) -> None:
        if self.changed and time - self.time(self.changed[-1]) <= _ONE_CHANGE:
            self.changed = range(self.changed.start, index + 1)
        else:
            self.steady_from, self.changed = self.changed.stop if self.changed else 0, range(index, index + 1)


def changed_values(before: Host, after: Host) -> dict[str, tuple[str, str]]:
    """A running balancer's moves are no change. Nor is a value that is unknown, or that nobody sets."""
    free = before.balanced_pins & after.balanced_pins
    pairs = ((key, before.value(key), setting) for key, setting in after.settings.items() if key not in free)
    return {
        key: (old, new.value)
        for key, old, new in pairs
        if old is not None and new.value is not None and new.value != old and new.restorable
    }
