"""The journal: for each host, one file of JSON lines that is only ever appended to.

A record reaches the disk before the step that it announces runs, so that undo works after any crash.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...core.errors import InputError, NictuneError
from ...core.host import Host
from ...core.plan import Status, StepResult
from ...core.restore import Entry
from ...core.settings import Values
from .disk import check_version, file_name_for, state_folder

VERSION = 2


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


class Ended(Struct, tag="ended"):
    id: str
    after: Values


class Undone(Struct, tag="undone"):
    id: str


Record = Began | StepBegan | StepEnded | Ended | Undone


class _Versioned(Struct):
    version: int = VERSION


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._entries: dict[str, Entry] = {}
        self._read_to = 0
        self.undone: set[str] = set()  # as of the last `entries`; other people's entries are among them

    @classmethod
    def of(cls, host: Host) -> "Journal":
        """Known by the host's own identity, so that every name and address for it finds the same file."""
        digest = hashlib.sha256(f"{host.machine_id} {host.name} {host.simulated}".encode()).hexdigest()
        return cls(state_folder() / "journal" / f"{file_name_for(host.name)}-{digest[:12]}.jsonl")

    def append(self, record: Record) -> None:
        """Only under the host's lock."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self.path.open("a+b") as file:
                torn = file.tell() > 0 and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n"
                file.write(b"\n" * torn + msgspec.json.encode(record) + b"\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            cause = f"Cannot write the journal {self.path}: {error.strerror}."
            remedy = "No step runs without it. Free some space, or set XDG_STATE_HOME."
            raise NictuneError(cause, remedy) from None

    def entries(self) -> tuple[Entry, ...]:
        """Oldest first, with whatever other processes have added."""
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open("rb") as file:
            file.seek(self._read_to)
            for line in iter(file.readline, b""):
                if not line.endswith(b"\n"):
                    break
                self._take(line)
                self._read_to += len(line)
        return tuple(self._entries.values())

    def _take(self, line: bytes) -> None:
        try:
            check_version(self.path, msgspec.json.decode(line, type=_Versioned).version, VERSION)
            record = msgspec.json.decode(line, type=Record)
        except msgspec.ValidationError as error:  # whole JSON, so no crash explains it
            cause = f"The journal {self.path} is damaged: {error}."
            raise InputError(cause, "Mend it, or move it aside and lose its undo.") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            return  # torn by a crash, so the step that it announced never ran
        if isinstance(record, Undone):
            self.undone.add(record.id)
        if isinstance(record, Began):
            self._entries[record.entry.id] = record.entry
        elif entry := self._entries.get(record.id):
            self._entries[entry.id] = _advanced(entry, record)
            if isinstance(record, StepBegan):
                for target in filter(None, map(self._entries.get, entry.undoes)):
                    self._entries[target.id] = replace(target, unsettled=(*target.unsettled, *record.reach))


def _advanced(entry: Entry, record: StepBegan | StepEnded | Ended | Undone) -> Entry:
    match record:
        case StepBegan():
            results = (*entry.results, StepResult(record.line, Status.UNKNOWN, remark=record.remark))
            reach = (*entry.reach, *record.reach)
            return replace(entry, results=results, reach=reach, wanted=entry.wanted | record.sets)
        case StepEnded():
            last = (replace(last, status=record.status, detail=record.detail) for last in entry.results[-1:])
            return replace(entry, results=(*entry.results[:-1], *last))
        case Ended():
            return replace(entry, after=record.after)
        case Undone():
            return replace(entry, undone=True)
