"""A snapshot as JSON, with a line for each frame.

Each frame is written over the last line, and a new last line follows it. So the file is whole JSON between
two frames. One that is cut all the same, or that is too large to hold, is read line by line.
"""

from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from nictune.app.files.disk import drafted
from nictune.app.files.frame_fields import FrameEncoder, Timing, decode_frame, zeros_in
from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import Rates
from nictune.core.counters.series import MOST_EVENTS, Series, in_order, is_a_time, sound_events
from nictune.core.errors import InputError, check_version
from nictune.core.history.events import Event
from nictune.core.host.host import Host
from nictune.core.measure.snapshot import CUT_SHORT, Snapshot, cut_short

from .bodies import about
from .open_file import OpenFile
from .writer import Writer

FORMAT, VERSION = "nictune-snapshot", 1
_FIRST_FIELDS = ("label", "taken", "host", "trigger", "incident")  # a file that is cut still has these
_OPENS = b'"frames":['
_LONGEST_LINE = 32 << 20
_CHUNK = 1 << 20
_MISREAD = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class _Format(msgspec.Struct):
    format: str = ""
    version: int = 0
    happened: list[Event] = []  # after the last frame


class _Line(Timing):
    seconds: float = 0
    counted: msgspec.Raw = msgspec.Raw()


def _first_line(snapshot: Snapshot) -> bytes:
    head = {name: value for name in _FIRST_FIELDS if (value := getattr(snapshot, name)) is not None}
    return msgspec.json.encode({"format": FORMAT, "version": VERSION} | head)[:-1] + b",%b\n" % _OPENS


def _last_line(snapshot: Snapshot, events: Sequence[Event] = ()) -> bytes:
    fields: dict[str, Any] = msgspec.to_builtins(about(snapshot))
    rest = {name: value for name, value in fields.items() if name not in _FIRST_FIELDS}
    rest |= {"happened": events} if events else {}
    return b"],%b\n" % msgspec.json.encode(rest)[1:] if rest else b"]}\n"


class JsonWriter(Writer):
    def __init__(self, file: OpenFile, opening: Snapshot, path: Path | None = None) -> None:
        """A file that has its `path` already is written again at the end, if its first line is outdated."""
        self.file, self._path, self._encoder = file, path, FrameEncoder()
        self._first, self._last = _first_line(opening), _last_line(replace(opening, invalid=(CUT_SHORT,)))
        self._append(self._first)

    def _append(self, line: bytes) -> None:
        try:
            self.file.write(self.size, line + self._last)
        except OSError:
            with suppress(OSError):
                self.file.truncate(self.size + len(self._last))
                self.file.write(self.size, self._last)
            raise
        self.size += len(line)

    def add(
        self,
        time: float,
        frame: Frame,
        host: Host,
        events: Sequence[Event] = (),
        ongoing: Sequence[Event] = (),
    ) -> None:
        text = self._encoder.encode(frame, Timing(time, list(events), list(ongoing)))
        self._append(b",%b\n" % text if self.count else text + b"\n")
        self.count += 1

    def finish(self, snapshot: Snapshot, events: Sequence[Event] = ()) -> None:
        first, last = _first_line(snapshot), _last_line(snapshot, events)
        if self._path is None or first == self._first:
            self.file.write(self.size, last)
            self.file.truncate(self.size + len(last))
            return
        with drafted(self._path) as draft:
            draft.write(first)
            for offset in range(len(self._first), self.size, _CHUNK):
                draft.write(self.file.read(offset, min(_CHUNK, self.size - offset)))
            draft.write(last)

    @property
    def frames(self) -> Series:
        return JsonLines(self.file)


def _lines(file: OpenFile) -> Iterator[tuple[int, bytes]]:
    """Each comes with its offset. One that is too long ends them."""
    offset, rest = 0, b""
    while len(rest) <= _LONGEST_LINE and (chunk := file.read(offset + len(rest), max(_CHUNK, len(rest)))):
        *whole, rest = (rest + chunk).split(b"\n")
        for line in whole:
            yield offset, line
            offset += len(line) + 1
    if len(rest) <= _LONGEST_LINE:
        yield offset, rest


def has_a_line_for_each_frame(file: OpenFile) -> bool:
    first = next(_lines(file), (0, b""))[1]
    return first.rstrip().endswith(_OPENS) and FORMAT.encode() in first[:64]


class JsonLines(Series):
    """The frames are those before the first line that is cut."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._starts, self._counted = array("q"), array("q")  # the second: the frame that has its `counted`
        self._times, self._before, self._end = array("d"), array("d", [0]), 0
        self._ended, self._ongoing = deque[Event](maxlen=MOST_EVENTS), list[Event]()
        self._zeros: tuple[int, Rates] = -1, {}
        lines = _lines(file)
        first = next(lines)[1].removeprefix(b"\xef\xbb\xbf")
        last = next((line for offset, line in lines if not self._take(offset, line)), b"")
        try:
            self._snapshot, self._is_whole = self._cover(first + last), True
        except _MISREAD:
            try:
                self._snapshot, self._is_whole = self._cover(first + b"]}"), False
            except _MISREAD as error:
                raise InputError(f"{file.name} is damaged: {error}.", "Record it again.") from None

    def _cover(self, text: bytes) -> Snapshot:
        said = msgspec.json.decode(text, type=_Format)
        check_version(self._file.name, said.version, VERSION)
        snapshot = msgspec.json.decode(text, type=Snapshot)
        self._ended += sound_events(said.happened)
        return snapshot

    def _take(self, offset: int, line: bytes) -> bool:
        try:
            seen = msgspec.json.decode(line.removeprefix(b","), type=_Line)
        except _MISREAD:
            return False
        if seen.time is None or not is_a_time(seen.time) or seen.seconds <= 0:
            return False
        self._counted.append(len(self) if len(seen.counted) or not self else self._counted[-1])
        self._starts.append(offset)
        self._times.append(seen.time)
        self._before.append(self._before[-1] + seen.seconds)
        self._ended += sound_events(seen.happened)
        self._end, self._ongoing = offset + len(line), sound_events(seen.ongoing)
        return True

    @property
    def snapshot(self) -> Snapshot:
        if not self:
            raise InputError(
                f"{self._file.name} is damaged: it ends before its first frame.", "Record it again."
            )
        snapshot = replace(self._snapshot, frames=self)
        return snapshot if self._is_whole and CUT_SHORT not in snapshot.invalid else cut_short(snapshot)

    def __len__(self) -> int:
        return len(self._starts)

    def _line(self, index: int) -> bytes:
        end = self._starts[index + 1] if index + 1 < len(self) else self._end
        return self._file.read(self._starts[index], end - self._starts[index]).removeprefix(b",")

    def frame_at(self, index: int) -> Frame:
        index = self.checked(index)
        try:
            if (zeros := self._zeros)[0] != self._counted[index]:
                self._zeros = zeros = self._counted[index], zeros_in(self._line(self._counted[index]))
            return decode_frame(self._line(index), zeros[1])
        except _MISREAD as error:
            raise InputError(f"{self._file.name} is damaged at line {index + 2}: {error}.") from None

    def host_at(self, index: int) -> Host:
        return self._snapshot.host

    def time_at(self, index: int) -> float:
        return self._times[index]

    def seconds_before(self, index: int) -> float:
        return self._before[index]

    @property
    def events(self) -> Sequence[Event]:
        return in_order([*self._ended, *self._ongoing])
