"""One moment of a history, judged as the console judges the present."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nictune.backends.coverage import unread
from nictune.backends.platform import Platform
from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.counters.keys import FLAPS, Rates
from nictune.core.counters.window import JITTER
from nictune.core.findings.finding import Finding
from nictune.core.findings.observation import Observation
from nictune.core.history.events import EventKind
from nictune.core.placement.stuck import Stuck, stuck_queues

from .findings import WINDOW_SECONDS
from .history import History

_FRAMES = 60  # that lead up to a moment; each must be read and summed when the user jumps there
_CHANGES = (EventKind.APPLY, EventKind.OUTSIDE, EventKind.MOVE, EventKind.GAP)


@dataclass(frozen=True)
class Moment:
    number: int  # of its frame in the history
    time: float
    frames: tuple[Frame, ...]  # its own is the last
    marks: tuple[int, ...]  # the positions of those during which nictune changed the host
    totals: Rates  # of the path's counts, over all of `frames`
    seen: Observation  # it has the host as it then was
    findings: tuple[Finding, ...]
    unread: tuple[str, ...]
    stuck: dict[str, Stuck]  # by queue id

    @property
    def flaps(self) -> Mapping[str, float]:
        return self.seen.flaps or {}


def moment_at(history: History, number: int, platform: Platform, last: Moment | None = None) -> Moment:
    """Frames that the `last` moment shares with this one are not read again."""
    numbers = range(max(history.numbers.start, number + 1 - _FRAMES), number + 1)
    held = dict(enumerate(last.frames, last.number + 1 - len(last.frames))) if last else {}
    frames = tuple(held.get(each) or history.frame(each) for each in numbers)
    times, host = [history.time(each) for each in numbers], history.host(number)
    changes = [e for e in history.events if e.kind in _CHANGES and times[0] <= e.time <= times[-1]]
    changed = {event: history.number_at(event.time) - numbers.start for event in changes}
    judged = _judged(frames[max(changed.values(), default=-1) + 1 :] or frames[-1:])
    totals = _totals(frames)
    flaps = {nic: count for nic, count in totals.get(FLAPS, {}).items() if count}
    seen = Observation(host, counts=mean_frame(judged), readings=len(judged), flaps=flaps)
    return Moment(
        number,
        times[-1],
        frames,
        tuple(position for event, position in changed.items() if event.kind is EventKind.APPLY),
        totals,
        seen,
        platform.examine(seen),
        unread(host, seen.counts, platform.path(host, seen.counts)),
        stuck_queues(host, seen.counts, {}),
    )


def _judged(frames: Sequence[Frame]) -> list[Frame]:
    return [frame for frame in frames if 0 <= frames[-1].at - frame.at < WINDOW_SECONDS - JITTER]


def _totals(frames: Sequence[Frame]) -> Rates:
    totals: dict[str, dict[str, float]] = {}
    for frame in frames:
        for key, rates in frame.events.items():
            sums = totals.setdefault(key, {})
            for subject, rate in rates.items() if any(rates.values()) else ():
                sums[subject] = sums.get(subject, 0) + rate * frame.seconds
    return totals
