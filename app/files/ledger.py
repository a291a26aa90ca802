"""The record on a host of the changes that are in force there, whoever made them and from wherever."""

import re
from collections.abc import Collection, Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from nictune.core.change.undo import Entry
from nictune.core.errors import InputError, check_version

VERSION = 1
_SECRET = re.compile(r"sysctl/.*(key|secret)")  # the kernel shows these only to root


class HostRecord(Struct, frozen=True):
    version: int = VERSION
    entries: tuple[Entry, ...] = ()  # oldest first
    undone: tuple[str, ...] = ()  # the ids of entries that were taken back from elsewhere than their origin

    @property
    def private(self) -> bool:
        return any(_SECRET.match(key) for entry in self.entries for key in entry.before)

    def text(self) -> str | None:
        """A host on which nothing is in force keeps no record."""
        return msgspec.json.encode(self).decode() + "\n" if self.entries or self.undone else None

    def merged(
        self, journal: Sequence[Entry], undone_here: Collection[str], remnants: Mapping[str, Entry]
    ) -> list[Entry]:
        """Our entries join the host's in the host's order, since clocks differ."""
        own = {**remnants, **{entry.id: entry for entry in journal}}
        shared = {entry.id: _joined(own.get(entry.id, entry), entry) for entry in self.entries}
        waiting, entries = dict(shared), []
        for entry in journal:
            if entry.id not in shared:
                entries.append(entry)
            while entry.id in waiting:
                entries.append(waiting.pop(next(iter(waiting))))
        undone = {*self.undone, *undone_here}
        entries += waiting.values()
        return [replace(e, undone=True) if e.id in undone and not e.undone else e for e in entries]


def _joined(ours: Entry, theirs: Entry) -> Entry:
    """Our journal knows each step of our own entry, but not of an undo that somebody else began."""
    if ours.undos != theirs.undos:
        return max(ours, theirs, key=lambda entry: entry.undos)
    return replace(ours, unsettled=tuple(dict.fromkeys(ours.unsettled + theirs.unsettled)))


class _Versioned(Struct):
    version: int


def parse_record(text: str, source: str) -> HostRecord:
    try:
        check_version(source, msgspec.json.decode(text, type=_Versioned).version, VERSION)
        return msgspec.json.decode(text, type=HostRecord)
    except msgspec.DecodeError as error:
        remedy = "Mend it, or remove it and lose its undo."
        raise InputError(f"{source} is damaged: {error}.", remedy) from None
