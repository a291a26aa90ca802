"""The latest frames of a watch that has no end. They are on disk, in files that have no name."""

import tempfile
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

from nictune.app.files.disk import make_folder, state_folder
from nictune.core.counters.frame import Frame
from nictune.core.counters.series import Series, in_order
from nictune.core.errors import NictuneError
from nictune.core.history.events import Event
from nictune.core.host.host import Host
from nictune.core.measure.snapshot import Snapshot

from .open_file import OpenFile
from .writer import CompactWriter

_PARTS = 8  # the oldest is dropped whole
_SHORTEST_PART = 60  # seconds. Each part holds the whole host again.


def nameless_file() -> OpenFile:
    """The usual folder for such files is often in memory, so it is only the second choice."""
    with suppress(OSError):
        make_folder(state_folder())
        with tempfile.TemporaryFile(dir=state_folder()) as file:
            return OpenFile(file.fileno(), state_folder())
    with tempfile.TemporaryFile() as file:
        return OpenFile(file.fileno(), tempfile.gettempdir())


class RollingRecording:
    """It keeps at least the last `seconds`, unless they take more than `most_bytes`."""

    def __init__(self, seconds: float, most_bytes: float = float("inf")) -> None:
        self._seconds, self._most_bytes = seconds, most_bytes
        self._parts: list[tuple[float, CompactWriter]] = []  # each with the time of its first frame
        self._is_broken = False
        self._ongoing: Sequence[Event] = ()
        self.dropped = 0  # frames

    def add(
        self,
        time: float,
        frame: Frame,
        host: Host,
        events: Sequence[Event] = (),
        ongoing: Sequence[Event] = (),
    ) -> None:
        """A frame that cannot be written is an error, but the earlier ones stay, and the next may succeed."""
        try:
            self._part_for(time, host).add(time, frame, host, events)
        except OSError as error:
            self._is_broken = True
            self._parts = [part for part in self._parts if part[1].count]
            raise NictuneError(f"Cannot keep the frames in {state_folder()}: {error.strerror}.") from None
        self._ongoing = ongoing
        while len(self._parts) > 1 and (self._parts[1][0] <= time - self._seconds or self._is_too_large):
            self.dropped += self._parts.pop(0)[1].count

    @property
    def _is_too_large(self) -> bool:
        return sum(writer.size for _, writer in self._parts) > self._most_bytes

    def _part_for(self, time: float, host: Host) -> CompactWriter:
        if self._parts and not self._is_broken:
            began, writer = self._parts[-1]
            is_young = time - began < max(_SHORTEST_PART, self._seconds / _PARTS)
            if is_young and writer.size < self._most_bytes / _PARTS:
                return writer
        writer = CompactWriter(nameless_file(), Snapshot("", "", host, ()))
        self._parts.append((time, writer))
        self._is_broken = False
        return writer

    def note(self, events: Sequence[Event]) -> None:
        """These happened between two frames. Before the first, there is nothing to note them in."""
        if events and self._parts and not self._is_broken:
            try:
                self._parts[-1][1].note(events)
            except OSError:
                self._is_broken = True

    @property
    def frames(self) -> Series:
        """The series stays as it is now, whatever is added or dropped later."""
        return _Joined([writer.frames for _, writer in self._parts], self._ongoing)


class _Joined(Series):
    def __init__(self, parts: Sequence[Series], ongoing: Sequence[Event]) -> None:
        self._parts, self._ongoing = parts, ongoing
        self._starts = list(accumulate(map(len, parts), initial=0))
        self._before = list(accumulate((part.seconds for part in parts), initial=0.0))

    def __len__(self) -> int:
        return self._starts[-1]

    def _find(self, index: int) -> tuple[Series, int]:
        number = bisect_right(self._starts, index := self.checked(index)) - 1
        return self._parts[number], index - self._starts[number]

    def frame_at(self, index: int) -> Frame:
        part, place = self._find(index)
        return part.frame_at(place)

    def host_at(self, index: int) -> Host:
        part, place = self._find(index)
        return part.host_at(place)

    def time_at(self, index: int) -> float:
        part, place = self._find(index)
        return part.time_at(place)

    def seconds_before(self, index: int) -> float:
        if index >= len(self):
            return self._before[-1]
        number = bisect_right(self._starts, index) - 1
        return self._before[number] + self._parts[number].seconds_before(index - self._starts[number])

    @property
    def events(self) -> Sequence[Event]:
        """Loss that has ended since is listed once, as it then was."""
        end = self.time_at(-1) if self else 0
        ongoing = {(each.time, each.stage, each.subject, each.kind) for each in self._ongoing}
        ended = (each for part in self._parts for each in part.events if each.time <= end)
        others = (each for each in ended if (each.time, each.stage, each.subject, each.kind) not in ongoing)
        return in_order([*others, *self._ongoing])
