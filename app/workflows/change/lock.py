"""Having a host to ourselves: its lock, what the last holder left behind, and the record for the next."""

import socket
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from datetime import datetime

from msgspec.structs import replace

from nictune.app.files.journal import Undone
from nictune.app.files.ledger import HostRecord
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import uninterrupted
from nictune.backends.transports.base import Busy, LedgerUnwritable, RollbackTimer, TimerState
from nictune.core.change.undo import Action, Entry
from nictune.core.errors import NictuneError

from .execution import Execution
from .moves import RELEASE_TIMER


def origin() -> str:
    import psutil  # slow to import, and only changes need it

    return f"{psutil.Process().username()}@{socket.gethostname()}"


@asynccontextmanager
async def locked(session: Session, purpose: str) -> AsyncIterator[None]:
    """An undo goes on where the lock cannot be written, since refusing it would leave the host changed."""
    session.transport.require_root()
    if session.locked_for:
        raise Busy(f"this console's {session.locked_for}")
    ledger, session.locked_for = session.transport.ledger, purpose
    since = datetime.now().astimezone()
    try:
        try:
            await uninterrupted(ledger.lock(f"{purpose} by {origin()}, since {since:%H:%M:%S %Z}"))
        except LedgerUnwritable:
            if purpose != Action.UNDO:
                raise
        yield
        _trim_journal(session)
    finally:
        session.locked_for = ""
        await uninterrupted(ledger.unlock())


def _trim_journal(session: Session) -> None:
    """An entry that the host still names must stay: the journal may be all that knows it to be undone."""
    if not session.record_problem:
        record, ledger = session.record, session.ledger
        ids = (entry.id for entry in record.entries)
        session.journal.trim({*ids, *record.undone, *ledger.timers, *ledger.restored})


async def take_over(session: Session, undoes: Collection[str] = ()) -> list[RollbackTimer]:
    """The last holder's timer would overwrite what comes now, so it is stopped and the host is read afresh.

    The caller must hold the lock and `turn`. The leases of entries in `undoes` stay until those are undone,
    and are returned.
    """
    await session.transport.finish_job()
    await session.survey()
    if session.problem and not undoes:
        raise session.problem
    leases, spent = [], []
    for name in session.ledger.timers:
        guard = session.transport.guard(name)
        entry = next((entry for entry in session.standing() if entry.guard == name), None)
        if name.startswith(RELEASE_TIMER):
            await guard.expire()  # its pins are made, and nobody is left to take the release back
        elif entry and await guard.state() is TimerState.PENDING:
            if entry.id not in undoes:
                if not entry.is_trace:
                    raise still_in_force(entry, "Its timer on the host takes it back within a minute.")
                await guard.expire()  # nobody is left to read it, so nobody need wait for it
            elif entry.experiment:
                session.transport.ledger.feed(name)
                leases.append(guard)
                continue
        await Execution(session, guard=guard).stop_guard()
        spent.append(guard)
    if spent or session.record.undone:
        await close_finished(session)
    for guard in spent:  # only now, since a timer's folder is what tells that it has restored the host
        await guard.discard()
    return leases


def still_in_force(entry: Entry, fate: str) -> NictuneError:
    return NictuneError(entry.left_behind(), f"{fate} `nictune undo --unfinished` does so now.")


async def close_finished(session: Session) -> None:
    """The journal learns of what a timer, or somebody else, has taken back."""
    for entry in session.entries():
        if entry.undone and entry.id not in session.journal.undone:
            session.journal.append(Undone(entry.id))
    await publish(session)


async def publish(session: Session, begun: Entry | None = None) -> None:
    """The host's record learns what is in force. `begun` is about to run, and lists all that it can reach."""
    if session.record_problem:
        return  # it may hold other people's changes, so it is never written over
    standing = {entry.id for entry in session.standing()}
    entries = [entry for entry in session.history() if entry.id in standing]
    if begun and begun.undoes:
        entries = [
            replace(e, unsettled=(*e.unsettled, *begun.reach)) if e.id in begun.undoes else e for e in entries
        ]
    elif begun:
        entries.append(begun)
    own = {entry.id for entry in session.journal.entries()}
    gone = (entry.id for entry in session.record.entries if entry.id in session.journal.undone)
    record = HostRecord(entries=tuple(entries), undone=tuple(sorted({*session.record.undone, *gone} - own)))
    if record != session.record:
        try:
            await session.transport.ledger.write(record.text(), record.private)
        except LedgerUnwritable:
            if begun and not begun.undoes:  # otherwise the host keeps a record that errs on the safe side
                raise
        else:
            session.record = record
