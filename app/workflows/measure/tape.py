"""Where the frames of a recording go as they come: into memory, or into a file."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nictune.app.files.disk import drafted, is_special
from nictune.app.files.snapshots import is_compact, save
from nictune.app.workflows.host.session import Session
from nictune.core.counters.frame import Frame
from nictune.core.display.text import counted, printable
from nictune.core.errors import NictuneError
from nictune.core.history.events import Event, EventKind
from nictune.core.host.host import Host
from nictune.core.measure.incident import Incident, as_note
from nictune.core.measure.snapshot import Snapshot, taken_at
from nictune.core.path.words import duration

if TYPE_CHECKING:
    from nictune.app.files.recording.writer import Take, Writer

_WRITING_SECONDS = 0.3  # at each frame. What came before a trigger must not hold up what comes after it.
_EVIDENCE_SECONDS = 10
_HURRIED_EVIDENCE_SECONDS = 2  # for somebody who has asked to stop
_HAS_A_GAP = "It has a gap, in which the host was not read."


class Tape:
    """This one is in memory, for a run that counts only if it is whole."""

    waits_for = ""  # until then, frames do not count towards the recording's length
    first_host: Host | None = None  # as it was at the first frame, if that came after a wait

    def __init__(self) -> None:
        self._frames: list[Frame] = []
        self.count = 0
        self.ending: Snapshot | None = None  # how the recording ended, once that is known
        self.flaws: tuple[str, ...] = ()

    def add(self, frame: Frame) -> None:
        self._frames.append(frame)
        self.count += 1

    def miss(self, error: NictuneError) -> None:
        raise error

    def rewind(self) -> None:
        self._frames, self.count = [], 0

    @property
    def frames(self) -> Sequence[Frame]:
        return tuple(self._frames)


class FileTape(Tape):
    """The file appears with the first frame. From then on it opens, however the recording ends."""

    def __init__(
        self,
        session: Session,
        path: Path,
        label: str,
        seconds: float,
        note: str = "",
        say: Callable[[str], None] = lambda line: None,
        make_room: Callable[[], None] = lambda: None,
    ) -> None:
        """`make_room` is called just before the file takes the place of any earlier one."""
        from nictune.core.history.finder import EventFinder  # it is not needed for the first map

        super().__init__()
        self.session, self.path, self._say, self._make_room = session, path, say, make_room
        self.opening = Snapshot(printable(label), "", session.host, (), incident=Incident(note=as_note(note)))
        self.saved: Snapshot | None = None  # once the file is complete
        self._is_compact = is_compact(path, seconds)
        self._finder = EventFinder(lambda key: not session.changes.came_from_outside(key))
        self._writer: Writer | None = None
        self._backlog: Iterator[Take] = iter(())  # these are written first, and then the next
        self._unwritten: deque[Take] = deque()
        self._worst: Frame | None = None  # the frame in which the NICs dropped most
        self._last_time, self._is_cut_off, self._is_broken = 0.0, False, False

    def add(self, frame: Frame) -> None:
        self._keep(self._take(frame))

    def _take(self, frame: Frame) -> "Take":
        now, host = self.session.wall_time(), self.session.host
        events = self._finder.see(now, frame, host)
        if self._is_cut_off:
            self._say(f"{clock_text(now)} The host answers again.")
        self._last_time, self._is_cut_off = now, False
        return now, frame, host, events, self._finder.unfinished

    def _keep(self, take: "Take") -> None:
        if self._worst is None or _drops(take[1]) >= _drops(self._worst):
            self._worst = take[1]
        if self.count and any(event.kind is EventKind.GAP for event in take[3]):
            self.flaws = (_HAS_A_GAP,)
        self._unwritten.append(take)
        self.count += 1
        self._write(time.monotonic() + _WRITING_SECONDS)

    def miss(self, error: NictuneError) -> None:
        if not self._is_cut_off:
            self._say(f"{clock_text(self.session.wall_time())} {error.cause} Reconnecting.")
        self._is_cut_off = True
        self.flaws = (_HAS_A_GAP,) if self.count else ()

    def rewind(self) -> None:
        if self._writer:
            self._writer.file.release()
        self._writer, self.count, self._make_room = None, 0, lambda: None

    @property
    def frames(self) -> Sequence[Frame]:
        if not self._is_broken:
            self._write()
        return self._writer.frames if self._writer else ()

    def _write(self, until: float = float("inf")) -> None:
        while take := next(self._backlog, None) or (self._unwritten.popleft() if self._unwritten else None):
            if self._writer is None:
                self._begin(take)
            else:
                try:
                    self._writer.add(*take)
                except OSError as error:
                    raise self._failure(error.strerror) from None
                self._writer.file.sync_soon()
            if time.monotonic() > until:
                return

    def _begin(self, take: "Take") -> None:
        from nictune.app.files.recording.as_json import JsonWriter
        from nictune.app.files.recording.open_file import OpenFile, check_not_recording
        from nictune.app.files.recording.rolling import nameless_file
        from nictune.app.files.recording.writer import CompactWriter

        opening = replace(self.opening, taken=taken_at(take[0]), host=take[2])
        if is_special(self.path):  # it gets the whole snapshot at the end
            self._writer = CompactWriter(nameless_file(), opening)
            self._writer.add(*take)
            return
        self._is_broken = True  # until the file is there
        check_not_recording(self.path)
        with drafted(self.path) as draft:
            file = OpenFile(draft.fileno(), self.path)
            file.claim()
            writer = (
                CompactWriter(file, opening) if self._is_compact else JsonWriter(file, opening, self.path)
            )
            writer.add(*take)
            self._make_room()
        self._writer, self._is_broken = writer, False

    def _failure(self, why: str | None) -> NictuneError:
        assert self._writer
        self._is_broken = True
        kept = f"It holds the {counted(self._writer.count, 'frame')} up to then."
        return NictuneError(
            f"Cannot go on writing {self.path}: {why}.", "" if is_special(self.path) else kept
        )

    async def gather_evidence(self, hurried: bool = False) -> None:
        """What a host that no longer answers has said before is kept."""
        from nictune.app.workflows.host.incident import gather_incident

        known = self.opening.incident or Incident()
        with suppress(TimeoutError):
            async with asyncio.timeout(_HURRIED_EVIDENCE_SECONDS if hurried else _EVIDENCE_SECONDS):
                found = await gather_incident(self.session, self._worst, note=known.note)
            if known.evidence and known.evidence.cards and not (found.evidence and found.evidence.cards):
                found = replace(found, evidence=known.evidence)
            self.opening = replace(self.opening, incident=found)

    async def close(self, hurried: bool) -> None:
        """Without a frame there is no file."""
        try:
            if self._writer and self.ending and not (self._is_broken or self._is_cut_off):
                await self.gather_evidence(hurried)
        finally:
            self._finish()

    def _finish(self) -> None:
        if (writer := self._writer) is None:
            return
        try:
            if self.ending and not self._is_broken:
                self.ending = replace(
                    self.ending, trigger=self.opening.trigger, incident=self.opening.incident
                )
                writer.finish(self.ending, list(self._last_gap()))
                if is_special(self.path):
                    save(self.path, replace(self.ending, frames=writer.frames))
            writer.file.sync()
            self.saved = None if self._is_broken else self.ending
        except OSError as error:
            raise self._failure(error.strerror) from None
        except NictuneError as error:
            raise self._failure(error.cause.rpartition(": ")[2].rstrip(".")) from None
        finally:
            writer.file.release()

    def _last_gap(self) -> Iterator[Event]:
        if self._is_cut_off:
            unseen = duration(self.session.wall_time() - self._last_time)
            yield Event(self._last_time, EventKind.GAP, "", f"nothing was read after this, for {unseen}")


def _drops(frame: Frame) -> float:
    return sum(rates.drops for rates in frame.nics.values())


def clock_text(moment: float) -> str:
    return taken_at(moment)[:19].replace("T", " ")
