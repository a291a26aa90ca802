"""Reading the compact format. Only the offset of each chapter is held, and what the last frame needed."""

import re
from array import array
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from nictune.core.counters.frame import Frame
from nictune.core.counters.series import MOST_EVENTS, Series, in_order, sound_events
from nictune.core.errors import InputError, check_version
from nictune.core.history.events import Event
from nictune.core.host.host import Host
from nictune.core.measure.snapshot import Snapshot, cut_short

from .bodies import FLAT, NESTED, Cover, EventsBody, FrameBody, HostChanges, Names, changed_host, joined
from .open_file import OpenFile
from .records import CHAPTER_BODY, CHAPTER_FRAMES, HEADER_BYTES, MAGIC, VERSION, Header, Kind, Records


class Recording(Series):
    """The frames are those before the first record that is cut. `catch_up` finds those written since."""

    def __init__(self, file: OpenFile) -> None:
        self._records = Records(file)
        self._chapters = array("q")
        self._length, self._seconds, self._covers, self._events_at = 0, 0.0, (0, 0), 0
        self._chapter: tuple[int, list[Header], list[float]] = -1, [], []
        self._names: dict[str, tuple[int, Names[Any]]] = {}
        self._hosts: dict[int, tuple[int, Host]] = {}  # the last of each kind of record, and its offset
        self._body: tuple[int, FrameBody] | None = None
        self._events: tuple[int, list[Event]] = 0, []
        if not (first := re.match(re.escape(MAGIC) + rb"([0-9]{1,9})\n", file.read(0, 32))):
            raise InputError(f"{file.name} is damaged: its first line is not that of a recording.")
        check_version(file.name, int(first[1]), VERSION)
        self.end = first.end()
        self.catch_up(until_chapter=True)
        self._leap()
        self.catch_up()

    def catch_up(self, until_chapter: bool = False) -> None:
        records = self._records
        while (header := records.header(self.end)) and (body := records.body(header)) is not None:
            if header.kind == Kind.CHAPTER:
                if until_chapter or not self._enter(header, body, self._length):
                    return
            elif header.kind == Kind.FRAME:
                if header.seconds <= 0 or self._length >= len(self._chapters) * CHAPTER_FRAMES:
                    return
                self._length, self._seconds = self._length + 1, self._seconds + header.seconds
            elif header.kind == Kind.EVENTS:
                self._events_at = header.offset
            elif header.kind == Kind.COVER:
                self._covers = header.offset, self._length
            self.end = header.end

    def _enter(self, header: Header, body: bytes | None, frames: int) -> bool:
        """A chapter must follow so many frames, and they must fill those before it."""
        if not body or header.kind != Kind.CHAPTER or len(body) != CHAPTER_BODY.size:
            return False
        before, events_at = CHAPTER_BODY.unpack(body)
        if not before == frames == len(self._chapters) * CHAPTER_FRAMES:
            return False
        self._chapters.append(header.offset)
        self._length, self._seconds, self._events_at = before, header.seconds, events_at
        return True

    def _leap(self) -> None:
        """The last two chapters are left to be read closely: a power cut can leave holes in them."""
        records, header = self._records, self._records.header(self.end)
        while header and self._enter(header, records.body(header), len(self._chapters) * CHAPTER_FRAMES):
            is_closed = header.skip > CHAPTER_FRAMES * HEADER_BYTES
            header = records.header(header.offset + header.skip) if is_closed else None
        if self._chapters:
            kept = max(0, len(self._chapters) - 2)
            self.end, self._length = self._chapters[kept], kept * CHAPTER_FRAMES
            del self._chapters[kept:]

    def __len__(self) -> int:
        return self._length

    def _chapter_of(self, index: int) -> tuple[list[Header], list[float]]:
        """The headers of its frames come with the seconds before each."""
        number, known = index // CHAPTER_FRAMES, self._chapter
        wanted = min(CHAPTER_FRAMES, self._length - number * CHAPTER_FRAMES)
        if known[0] == number and len(known[1]) == wanted:
            return known[1:]
        frames, before = (list(known[1]), known[2][0]) if known[0] == number else ([], 0.0)
        offset = frames[-1].end if frames else self._chapters[number]
        while len(frames) < wanted:
            header = self._records.header(offset)
            if header is None or (header.kind == Kind.CHAPTER and offset != self._chapters[number]):
                raise self._records.damage(frames[-1].offset if frames else offset, "a frame is missing")
            if header.kind == Kind.CHAPTER:
                before = header.seconds
            elif header.kind == Kind.FRAME:
                frames.append(header)
            offset = header.end
        self._chapter = known = number, frames, list(accumulate((f.seconds for f in frames), initial=before))
        return known[1:]

    def _header(self, index: int) -> Header:
        index = self.checked(index)
        return self._chapter_of(index)[0][index % CHAPTER_FRAMES]

    def _body_at(self, offset: int) -> FrameBody:
        if (known := self._body) is None or known[0] != offset:
            self._body = known = offset, self._records.value(offset, Kind.FRAME, FrameBody)
        return known[1]

    def time_at(self, index: int) -> float:
        return self._header(index).time

    def seconds_before(self, index: int) -> float:
        return self._seconds if index >= len(self) else self._chapter_of(index)[1][index % CHAPTER_FRAMES]

    def frame_at(self, index: int) -> Frame:
        header = self._header(index)
        body = self._body_at(header.offset)
        try:
            if not body.rest.seconds == header.seconds > 0:
                raise ValueError
            return joined(body, {name: self._names_at(name, its.names) for name, its in body.columns.items()})
        except (ValueError, KeyError):
            raise self._records.damage(header.offset, "a frame's numbers do not fit its names") from None

    def _names_at(self, field: str, offset: int) -> Names[Any]:
        if (known := self._names.get(field)) is None or known[0] != offset:
            form: Any = Names[int] if (NESTED | FLAT)[field] is int else Names[str]
            self._names[field] = known = offset, self._records.value(offset, Kind.NAMES, form)
        return known[1]

    def host_at(self, index: int) -> Host:
        """Frames that follow each other share one value, for as long as the host did not change."""
        return self._host(self._body_at(self._header(index).offset).host)

    def _host(self, offset: int, may_be_changes: bool = True) -> Host:
        for at, host in tuple(self._hosts.values()):
            if at == offset:
                return host
        records, header = self._records, self._records.header(offset)
        if may_be_changes and header and header.kind == Kind.HOST_CHANGES:
            kind, changes = Kind.HOST_CHANGES, records.value(offset, Kind.HOST_CHANGES, HostChanges)
            host = changed_host(self._host(changes.base, may_be_changes=False), changes)
        else:
            kind, host = Kind.HOST, records.value(offset, Kind.HOST, Host)
        if not host.topology.cpus:
            raise records.damage(offset, "its host has no CPUs")
        self._hosts[kind] = offset, host
        return host

    @property
    def events(self) -> Sequence[Event]:
        (known_at, known), offset = self._events, self._events_at
        newer: list[Event] = []  # the newest comes first
        while offset > known_at and len(newer) < MOST_EVENTS:
            body = self._records.value(offset, Kind.EVENTS, EventsBody)
            newer += reversed(sound_events(body.events))
            offset = body.earlier if body.earlier < offset else 0
        self._events = self._events_at, (ended := [*known, *reversed(newer)][-MOST_EVENTS:])
        return in_order(
            [*ended, *(sound_events(self._body_at(self._header(-1).offset).ongoing) if self else ())]
        )

    @property
    def cover(self) -> Cover:
        if not self or not self._covers[0]:
            cause = (
                f"{self._records.file.name} holds no frame: it is cut short or damaged at byte {self.end}."
            )
            raise InputError(cause, "Record it again.")
        cover = self._records.value(self._covers[0], Kind.COVER, Cover)
        return replace(cover, finished=cover.finished and self._covers[1] == len(self))

    @property
    def snapshot(self) -> Snapshot:
        host = self._host(cover.host) if (cover := self.cover).finished else self.host_at(-1)
        snapshot = Snapshot(host=host, frames=self, **asdict(cover.about))
        return snapshot if cover.finished else cut_short(snapshot)


def open_recording(path: Path) -> Recording:
    return Recording(OpenFile.of(path))
