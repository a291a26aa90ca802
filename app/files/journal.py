"""The journal: for each host, one file of JSON lines, whose old and finished entries move to an archive.

A record reaches the disk before the step that it announces runs, so that undo works after any crash.
"""

import codecs
import fcntl
import hashlib
import io
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from nictune.core.change.plan import Status, StepResult
from nictune.core.change.undo import Action, Entry
from nictune.core.errors import InputError, NictuneError, check_version
from nictune.core.host.host import Host
from nictune.core.host.settings import Values

from .disk import drafted, file_name_for, make_folder, state_folder

VERSION = 2
KEPT = 200  # the newest entries stay, finished or not
_OPENING = b'{"type":"'  # of every record


class Began(Struct, tag="began"):
    entry: Entry
    version: int


class StepBegan(Struct, tag="step"):
    id: str
    line: str
    remark: str
    sets: Values = {}
    reach: tuple[str, ...] = ()


class StepEnded(Struct, tag="result"):
    id: str
    status: Status
    detail: str = ""


class Moved(Struct, tag="moved"):
    """A pin that was pending has been looked at again."""

    id: str
    key: str
    status: Status
    detail: str


class Ended(Struct, tag="ended"):
    id: str
    after: Values


class Undone(Struct, tag="undone"):
    id: str


class Remains(Struct, tag="remains"):
    """An undo did not restore all of an entry, and this is what is left."""

    entry: Entry


Record = Began | StepBegan | StepEnded | Moved | Ended | Undone | Remains


class _Versioned(Struct):
    version: int = VERSION


class _Named(Struct):
    id: str = ""
    entry: "_Named | None" = None


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.note = ""  # for whoever has the journal open while another file takes its place
        self.archive = path.parent / "archive" / path.name
        self._archived = 0  # the archive's size when the journal was first read
        self._start_over()

    def _start_over(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._read_to, self._lines, self._last_line = 0, 0, b""
        self._in_step: set[str] = set()  # the entries whose last step has no result yet
        # `entries` updates these three. The first two cover other people's entries too.
        self.undone: set[str] = set()
        self.remnants: dict[str, Entry] = {}
        self.problem: InputError | None = None  # the first damage; reading goes on past it

    @classmethod
    def of(cls, host: Host) -> "Journal":
        """The host's own identity names the file, so every name and address for it finds the same one."""
        digest = hashlib.sha256(f"{host.machine_id} {host.name} {host.simulated}".encode()).hexdigest()
        return cls(state_folder() / "journal" / f"{file_name_for(host.name)}-{digest[:12]}.jsonl")

    def append(self, record: Record) -> None:
        """The caller must hold the host's lock."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self._alone() as file:
                _append(file, [msgspec.json.encode(record) + b"\n"])
        except OSError as error:
            cause = f"Cannot write the journal {self.path}: {error.strerror}."
            remedy = "No step runs without it. Free some space, or set XDG_STATE_HOME."
            raise NictuneError(cause, remedy) from None

    @contextmanager
    def _alone(self) -> Iterator[BinaryIO]:
        """No line may go to a file that `trim` is about to replace. An undo may lack the host's lock."""
        while True:
            with self.path.open("a+b") as file:
                with suppress(OSError):  # a file system without locks
                    fcntl.flock(file, fcntl.LOCK_EX)
                if os.path.samestat(os.fstat(file.fileno()), self.path.stat()):
                    yield file
                    return

    def trim(self, needed: Collection[str]) -> None:
        """What no undo can need goes to the archive, so that reading the journal stays quick.

        The host still names the entries and timers in `needed`. If anything fails, nothing is moved.
        """
        if len(self._finished(needed)) < KEPT:
            return
        with suppress(OSError, NictuneError), self._alone() as file:
            finished = self._finished(needed)

            def lines(moving: bool) -> Iterator[bytes]:
                file.seek(0)
                return (line for line in file if (_id_in(line) in finished) is moving)

            make_folder(self.archive.parent)
            with drafted(self.path) as draft, self.archive.open("a+b") as archive:
                draft.writelines(lines(moving=False))
                draft.flush()
                size = archive.tell()
                try:
                    _append(archive, lines(moving=True))
                except OSError:
                    os.truncate(self.archive, size)
                    raise
            self._start_over()

    def _finished(self, needed: Collection[str]) -> set[str]:
        """An undo that was cut short leaves marks on its targets, so it stays for as long as they do."""
        old = [e for e in self.entries()[:-KEPT] if e.id not in needed and e.guard not in needed]
        applies = {entry.id for entry in old if entry.action is Action.APPLY and entry.undone}
        staying = (self._entries.keys() - applies) | set(needed)
        undos = {e.id for e in old if e.action is not Action.APPLY and staying.isdisjoint(e.undoes)}
        return set() if self.problem else applies | undos

    def _archive_size(self) -> int:
        with suppress(OSError):
            return self.archive.stat().st_size
        return 0

    def entries(self) -> tuple[Entry, ...]:
        """The oldest comes first. What other processes have added is included."""
        try:
            with self.path.open("rb") as file:
                self._read(file)
        except (FileNotFoundError, NotADirectoryError):
            if self._read_to:
                self._read(io.BytesIO())
        except OSError as error:
            self.problem = InputError(f"Cannot read the journal {self.path}: {error.strerror}.")
        return tuple(self._entries.values())

    def _read(self, file: BinaryIO) -> None:
        file.seek(self._read_to - len(self._last_line))
        if file.read(len(self._last_line)) != self._last_line:
            basis = "Undo goes by the new one and the host's record."
            if self._archive_size() <= self._archived:  # or else another nictune has trimmed it
                self.note = f"The journal {self.path} was replaced. {basis}"
            self._start_over()
            file.seek(0)
        if not self._read_to:
            self._archived = self._archive_size()
        for line in iter(file.readline, b""):
            if not (line.endswith(b"\n") or _is_json(line)):
                break  # it is still being written, or was torn
            self._read_to, self._lines, self._last_line = self._read_to + len(line), self._lines + 1, line
            try:
                self._take(_bare(line))
            except InputError as error:
                self.problem = self.problem or error

    def _damaged(self, how: object) -> InputError:
        cause = f"The journal is damaged at line {self._lines} of {self.path}: {how}."
        return InputError(cause, "Mend it, or move it aside: the host's record still has what is in force.")

    def _take(self, line: bytes) -> None:
        try:
            check_version(self.path, msgspec.json.decode(line, type=_Versioned).version, VERSION)
            record = msgspec.json.decode(line, type=Record)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            # A crash leaves the first part of a line, and the step that it announced never ran.
            if _is_json(line) or not _OPENING.startswith(line[: len(_OPENING)]):
                raise self._damaged(error) from None
            return
        match record:
            case Began(entry):
                self._entries[entry.id] = entry
            case Remains(entry):
                (self._entries if entry.id in self._entries else self.remnants)[entry.id] = entry
            case Undone(entry_id):
                self.undone.add(entry_id)
                if entry_id in self._entries:
                    self._entries[entry_id] = replace(self._entries[entry_id], undone=True)
            case _:
                self._advance(record)

    def _advance(self, record: StepBegan | StepEnded | Moved | Ended) -> None:
        entry = self._entries.get(record.id)
        if entry is None or (isinstance(record, StepEnded) and entry.id not in self._in_step):
            raise self._damaged("a line that must come before this one cannot be read")
        self._in_step.discard(entry.id)
        match record:
            case StepBegan():
                self._in_step.add(entry.id)
                for target in filter(None, map(self._entries.get, entry.undoes)):
                    self._entries[target.id] = replace(target, unsettled=(*target.unsettled, *record.reach))
                key = next(iter(record.reach), "")
                results = (*entry.results, StepResult(record.line, Status.UNKNOWN, "", record.remark, key))
                reach = (*entry.reach, *record.reach)
                entry = replace(entry, results=results, reach=reach, wanted=entry.wanted | record.sets)
            case StepEnded():
                last = (replace(r, status=record.status, detail=record.detail) for r in entry.results[-1:])
                entry = replace(entry, results=(*entry.results[:-1], *last))
            case Moved(key=key, status=status, detail=detail):
                pending = [r for r in entry.results if r.key == key and r.status is Status.PENDING]
                seen = (
                    replace(r, status=status, detail=detail) if r in pending else r for r in entry.results
                )
                entry = replace(entry, results=tuple(seen))
            case Ended():
                entry = replace(entry, after=record.after)
        self._entries[entry.id] = entry


def _append(file: BinaryIO, lines: Iterable[bytes]) -> None:
    if file.seek(0, os.SEEK_END) > 0 and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n":
        file.write(b"\n")  # after a line that was torn
    file.writelines(lines)
    file.flush()
    os.fsync(file.fileno())


def _id_in(line: bytes) -> str:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        named = msgspec.json.decode(_bare(line), type=_Named)
        return (named.entry or named).id
    return ""


def _bare(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip(b"\0 \r\n")


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False
    return True
