"""Writing a snapshot frame by frame. After each call the file opens, with all that it has been given."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from nictune.core.counters.frame import Frame
from nictune.core.counters.series import Series
from nictune.core.errors import InputError
from nictune.core.history.events import Event
from nictune.core.host.host import Host
from nictune.core.measure.snapshot import Snapshot

from .bodies import Column, Cover, EventsBody, FrameBody, Names, about, host_changes, split
from .open_file import OpenFile
from .reader import Recording
from .records import CHAPTER_BODY, CHAPTER_FRAMES, FIRST_LINE, Kind, Records, packed, record, skip_field

Take = tuple[float, Frame, Host, Sequence[Event], Sequence[Event]]  # what `Writer.add` is given

_REMEMBERED_NAMES = 16  # for each field: the console reads the ports in turn
_EVENTS_A_RECORD = 1000
_FRAMES_TO_A_TRIAL = 32


class Writer(ABC):
    """It is made from a snapshot whose frames it ignores. After an OSError it takes nothing more."""

    file: OpenFile
    count = 0  # of frames
    size = 0  # bytes

    @abstractmethod
    def add(
        self,
        time: float,
        frame: Frame,
        host: Host,
        events: Sequence[Event] = (),
        ongoing: Sequence[Event] = (),
    ) -> None:
        """`events` have ended since the last frame. Only the last frame's `ongoing` count."""

    @abstractmethod
    def finish(self, snapshot: Snapshot, events: Sequence[Event] = ()) -> None:
        """The snapshot says how the recording ended. Its frames are those that were added."""

    @property
    @abstractmethod
    def frames(self) -> Series: ...


def takes_of(series: Series) -> Iterator[Take]:
    """Each event goes with the frame that it ends in, so a copy that is cut has those before the cut."""
    events = sorted(series.events, key=lambda event: event.end, reverse=True)
    for number, (time, frame, host) in enumerate(series.moments(), 1):
        due = []
        while events and (events[-1].end <= time or number == len(series)):
            due.append(events.pop())
        yield time, frame, host, due, ()


class CompactWriter(Writer):
    def __init__(self, file: OpenFile, opening: Snapshot) -> None:
        self.file, self._pending = file, bytearray(FIRST_LINE)
        self._seconds, self._chapter_at, self._events_at = 0.0, 0, 0
        self._names: dict[str, list[tuple[Names[Any], int]]] = {}
        self._base: tuple[Host, int] | None = None
        self._host: tuple[Host, int] | None = None
        self._reader: Recording | None = None
        self._has_repeats = True
        self._put(Kind.COVER, Cover(about(opening), opening.host.name, self._host_at(opening.host)))
        self._flush()

    def _put(self, kind: Kind, value: object) -> int:
        offset = self.size + len(self._pending)
        self._pending += record(kind, packed(kind, value))
        return offset

    def _put_frame(self, body: FrameBody, time: float) -> None:
        """Counts that all move have no repeats. Now and then a frame is packed both ways, to find out."""
        data = packed(Kind.FRAME, body, self._has_repeats)
        other = data if self.count % _FRAMES_TO_A_TRIAL else packed(Kind.FRAME, body, not self._has_repeats)
        if len(other) < len(data):
            data, self._has_repeats = other, not self._has_repeats
        self._pending += record(Kind.FRAME, data, time, body.rest.seconds)

    def _flush(self) -> None:
        data, self._pending = bytes(self._pending), bytearray()
        try:
            self.file.write(self.size, data)
        except OSError:
            with suppress(OSError):
                self.file.truncate(self.size)
            raise
        self.size += len(data)

    def add(
        self,
        time: float,
        frame: Frame,
        host: Host,
        events: Sequence[Event] = (),
        ongoing: Sequence[Event] = (),
    ) -> None:
        last_chapter = self._chapter_at
        if self.count % CHAPTER_FRAMES == 0:
            self._chapter_at = self.size + len(self._pending)
            body = CHAPTER_BODY.pack(self.count, self._events_at)
            self._pending += record(Kind.CHAPTER, body, seconds=self._seconds)
        rest, parts, loads = split(frame)
        columns = {name: Column(self._names_at(name, names), *its) for name, (names, its) in parts.items()}
        self._put_frame(FrameBody(self._host_at(host), rest, columns, loads, list(ongoing)), time)
        self._put_events(events)
        self._flush()
        self.count, self._seconds = self.count + 1, self._seconds + frame.seconds
        if 0 < last_chapter < self._chapter_at:
            with suppress(OSError):  # a reader without it only opens the file more slowly
                self.file.write(last_chapter, skip_field(self._chapter_at - last_chapter))

    def note(self, events: Sequence[Event]) -> None:
        """These happened between two frames."""
        self._put_events(events)
        self._flush()

    def _put_events(self, events: Sequence[Event]) -> None:
        for start in range(0, len(events), _EVENTS_A_RECORD):
            body = EventsBody(self._events_at, list(events[start : start + _EVENTS_A_RECORD]))
            self._events_at = self._put(Kind.EVENTS, body)

    def _names_at(self, field: str, names: Names[Any]) -> int:
        known = self._names.setdefault(field, [])
        for place, (each, offset) in enumerate(known):
            if each == names:
                known.insert(0, known.pop(place))
                return offset
        known[:] = [(names, self._put(Kind.NAMES, names)), *known[: _REMEMBERED_NAMES - 1]]
        return known[0][1]

    def _host_at(self, host: Host) -> int:
        if self._host and (self._host[0] is host or self._host[0] == host):
            offset = self._host[1]
        elif self._base and (changes := host_changes(*self._base, host)):
            offset = self._put(Kind.HOST_CHANGES, changes)
        else:
            self._base = host, (offset := self._put(Kind.HOST, host))
        self._host = host, offset
        return offset

    def finish(self, snapshot: Snapshot, events: Sequence[Event] = ()) -> None:
        self._put_events(events)
        self._put(Kind.COVER, Cover(about(snapshot), snapshot.host.name, self._host_at(snapshot.host), True))
        self._flush()

    @property
    def frames(self) -> Recording:
        """It is one value, which has grown each time that it is asked for."""
        if self._reader is None:
            self._reader = Recording(self.file)
        if self._reader.end < self.size:
            self._reader.catch_up()
        return self._reader


def relabel_recording(path: Path, label: str) -> None:
    """A new cover is appended, in the place of a last record that was cut."""
    file = OpenFile.of(path, "r+b")
    recording = Recording(file)
    cover, records = recording.cover, Records(file)
    if (stray := records.header(recording.end)) and stray.end <= file.size:
        raise records.damage(recording.end, "a record fails its checksum")
    if not stray and file.size - recording.end > len(record(Kind.COVER, b"")):
        raise InputError(f"{path} is damaged at byte {recording.end}, so it cannot be given another label.")
    file.truncate(recording.end)
    relabelled = replace(cover, about=replace(cover.about, label=label))
    file.write(recording.end, record(Kind.COVER, packed(Kind.COVER, relabelled)))
    file.sync()
