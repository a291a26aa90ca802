"""What others change. Drift is a setting that no longer has the value that we gave it."""

from msgspec import Struct

from nictune.core.change.undo import Action, Entry, expected_values, restoration
from nictune.core.display.text import counted
from nictune.core.host.host import Host
from nictune.core.host.settings import Values

from .session import Session

_QUIET_SECONDS = 60  # some drivers keep changing a value by themselves


class Drift(Struct, frozen=True):
    key: str
    ours: str
    now: str
    cause: str

    def describe(self) -> str:
        return f"{self.key} is {self.now}, not the {self.ours} we set. Likely cause: {self.cause}."


def applied_values(session: Session) -> Values:
    """Whatever was applied since boot and not undone counts, even by an experiment."""
    return expected_values(_applies(session), session.host)


def kept_values(session: Session) -> Values:
    """Values that were applied only to be measured are left out."""
    return expected_values([entry for entry in _applies(session) if not entry.experiment], session.host)


def host_at_rest(session: Session) -> Host:
    """An experiment's change counts as taken back already."""
    tried = [entry for entry in session.standing() if entry.experiment]
    if not tried:
        return session.host
    values = restoration(tried[::-1], session.host).values
    return session.platform.foresee(session.host, values).with_values(values)


def _applies(session: Session) -> list[Entry]:
    return [e for e in session.entries() if e.action is Action.APPLY and not (e.undone or e.is_trace)]


def _cause(session: Session, key: str, ours: str, now: str) -> str:
    rivals = session.site.rivals({key: ours})
    named = (writer.name for writer, theirs in rivals.items() if theirs[key] in (now, ""))
    return next(named, "") or session.platform.drift_cause(session.host, key)


def find_drift(session: Session) -> list[Drift]:
    host = session.host
    found = [
        Drift(key, ours, now, _cause(session, key, ours, now))
        for key, ours in applied_values(session).items()
        if (now := host.value(key)) is not None and now != ours
    ]
    # In the middle of another's plan, values are bound to differ.
    return [] if session.ledger.holder else found


class OutsideNews:
    """It tells of the changes that neither this session nor irqbalance made, and that are not drift."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen_at: dict[str, float] = {}

    def take(self) -> str:
        session = self._session
        if not (changes := session.changes.take_news()):
            return ""
        now, expected = session.clock.now(), session.host.balanced_pins | applied_values(session).keys()
        lately = {key for key, at in self._seen_at.items() if now - at < _QUIET_SECONDS}
        self._seen_at |= {change.key: now for change in changes}
        news = [change for change in changes if change.key not in expected and change.key not in lately]
        if not news:
            return ""
        first, more = news[0], f", and {counted(len(news) - 1, 'other setting')}" if len(news) > 1 else ""
        return f"Changed from outside: {first.key} from {first.old} to {first.new}{more}."
