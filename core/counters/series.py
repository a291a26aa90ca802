"""Frames in the order of time, which need not all be in memory."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from operator import eq
from typing import overload

from msgspec.structs import replace

from nictune.core.history.events import Event
from nictune.core.host.host import Host

from .frame import Frame, ManyFrames

Moment = tuple[float, Frame, Host]  # the time of a frame's end, the frame, and the host as it then was

MOST_EVENTS = 20_000  # of a file, the newest are listed
_LONGEST_WORDS = 500
_LAST_TIME = 1e11  # later ones have no date


class Series(ManyFrames):
    """A slice is a series too, and reads nothing until it is asked. Times are seconds since the epoch."""

    @abstractmethod
    def frame_at(self, index: int) -> Frame: ...

    @abstractmethod
    def host_at(self, index: int) -> Host: ...

    @abstractmethod
    def time_at(self, index: int) -> float:
        """A frame's time is that of its end."""

    @abstractmethod
    def seconds_before(self, index: int) -> float:
        """The frames before this one cover so many seconds. The index may be the length."""

    @property
    @abstractmethod
    def events(self) -> Sequence[Event]:
        """The oldest comes first. Gaps are among them."""

    @property
    def seconds(self) -> float:
        return self.seconds_before(len(self))

    def index_at(self, time: float) -> int:
        """This is the first frame that ends at or after the time, or else the last."""
        return max(0, min(len(self) - 1, bisect_left(range(len(self)), time - 1e-3, key=self.time_at)))

    def between(self, since: float, until: float) -> "Series":
        """These frames end within the two times."""
        first = bisect_left(range(len(self)), since - 1e-3, key=self.time_at)
        return self[first : bisect_left(range(len(self)), until + 1e-3, key=self.time_at)]

    def moments(self) -> Iterator[Moment]:
        return ((self.time_at(i), self.frame_at(i), self.host_at(i)) for i in range(len(self)))

    def changed_by(self, change: Callable[[Frame], Frame]) -> "Series":
        return _Stretch(self, range(len(self)), change)

    def checked(self, index: int) -> int:
        """A negative index counts from the end."""
        return range(len(self))[index]

    @overload
    def __getitem__(self, index: int) -> Frame: ...

    @overload
    def __getitem__(self, index: slice) -> "Series": ...

    def __getitem__(self, index: int | slice) -> "Frame | Series":
        if isinstance(index, slice):
            return _Stretch(self, range(len(self))[index])
        return self.frame_at(index)

    def __iter__(self) -> Iterator[Frame]:
        return map(self.frame_at, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))


def is_a_time(time: float) -> bool:
    return 0 <= time < _LAST_TIME


def sound_events(events: Sequence[Event]) -> list[Event]:
    """Whatever a file says, each event has a date and a bounded size."""
    dated = (each for each in events if all(map(is_a_time, (each.time, each.end, each.time + each.peak))))
    cut = _LONGEST_WORDS
    return [replace(e, words=e.words[:cut], subject=e.subject[:cut], stage=e.stage[:cut]) for e in dated]


def in_order(events: Sequence[Event]) -> list[Event]:
    return sorted(events, key=lambda event: event.time)


class _Stretch(Series):
    def __init__(self, whole: Series, places: range, change: Callable[[Frame], Frame] | None = None) -> None:
        self._whole, self._places, self._change = whole, places, change

    def __len__(self) -> int:
        return len(self._places)

    def frame_at(self, index: int) -> Frame:
        frame = self._whole.frame_at(self._places[index])
        return self._change(frame) if self._change else frame

    def host_at(self, index: int) -> Host:
        return self._whole.host_at(self._places[index])

    def time_at(self, index: int) -> float:
        return self._whole.time_at(self._places[index])

    def seconds_before(self, index: int) -> float:
        before, places = self._whole.seconds_before, self._places[:index]
        if places and places.step == 1:
            return before(places.stop) - before(places.start)
        return sum(before(place + 1) - before(place) for place in places)

    @property
    def events(self) -> Sequence[Event]:
        """Loss that reaches beyond the stretch is listed whole."""
        if len(self) in (0, len(self._whole)):
            return self._whole.events if self else ()
        since, until = sorted((self.time_at(0), self.time_at(-1)))
        return [each for each in self._whole.events if each.time <= until + 1e-3 and each.end >= since - 1e-3]


class HeldSeries(Series):
    """These frames are in memory, and have one host between them."""

    def __init__(
        self,
        frames: Sequence[Frame],
        host: Host,
        times: Sequence[float],
        events: Sequence[Event] | None = None,
    ) -> None:
        self._frames, self._host, self._times, self._events = frames, host, times, events
        self._before = [0.0, *accumulate(frame.seconds for frame in frames)]

    @classmethod
    def ending_at(cls, time: float, frames: Sequence[Frame], host: Host) -> "HeldSeries":
        """Frames that were saved without their times follow each other without a gap."""
        ends = list(accumulate(frame.seconds for frame in frames))
        return cls(frames, host, [time - ends[-1] + end for end in ends])

    def __len__(self) -> int:
        return len(self._frames)

    def frame_at(self, index: int) -> Frame:
        return self._frames[index]

    def host_at(self, index: int) -> Host:
        return self._host

    def time_at(self, index: int) -> float:
        return self._times[index]

    def seconds_before(self, index: int) -> float:
        return self._before[index]

    @property
    def events(self) -> Sequence[Event]:
        if self._events is None:
            from nictune.core.history.finder import find_events  # it is not needed for the first map

            self._events = find_events(self.moments())
        return self._events
