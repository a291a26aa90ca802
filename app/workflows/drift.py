"""Drift: a setting that no longer has the value that we gave it."""

from msgspec import Struct

from ...core.restore import Action, expected_values
from ...core.settings import Values
from .session import Session


class Drift(Struct, frozen=True):
    key: str
    ours: str
    now: str
    cause: str

    def describe(self) -> str:
        return f"{self.key} is {self.now}, not the {self.ours} we set. Likely cause: {self.cause}."


def applied_values(session: Session) -> Values:
    """Everything that was applied since the host booted, and not undone."""
    entries = [entry for entry in session.entries() if entry.action is Action.APPLY and not entry.undone]
    return expected_values(entries, session.host)


def kept_values(session: Session) -> Values:
    """What was applied on purpose, and not only to be measured."""
    return applied_values(session)


def find_drift(session: Session) -> list[Drift]:
    host = session.host
    found = [
        Drift(key, ours, now, session.platform.drift_cause(host, key))
        for key, ours in applied_values(session).items()
        if (now := host.value(key)) is not None and now != ours
    ]
    # In the middle of a plan, ours or another console's, values are bound to differ.
    return [] if found and session.journal.in_use() else found
