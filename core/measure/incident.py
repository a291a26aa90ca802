"""What the report of a recording needs beside its frames."""

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.change.undo import Entry
from nictune.core.display.text import printable
from nictune.core.findings.finding import Finding
from nictune.core.host.evidence import Evidence


class Incident(Struct, frozen=True, omit_defaults=True):
    gathered: str = ""  # ISO 8601; empty if the host was never asked
    evidence: Evidence | None = None
    entries: tuple[Entry, ...] = ()  # of the journal, the oldest first, and as `brief` leaves them
    journal_gap: str = ""  # why more may be in force than `entries` show
    findings: tuple[Finding, ...] = ()  # those on show at the end; the report finds the others itself
    note: str = ""


def as_note(text: str) -> str:
    """It keeps its lines, and loses what cannot be printed or saved."""
    return "\n".join(map(printable, text.splitlines()))


def brief(entry: Entry) -> Entry:
    """Only what it changed is kept, and nothing that says who made it."""
    after = entry.before | entry.wanted if entry.after is None else entry.after
    before = {key: value for key, value in entry.before.items() if after.get(key) != value}
    changed = {key: after[key] for key in before if key in after}
    return replace(
        entry,
        user="",
        origin="",
        guard="",
        results=(),
        before=before,
        wanted={key: value for key, value in entry.wanted.items() if key in changed},
        after=None if entry.after is None else changed,
    )
