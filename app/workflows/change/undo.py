"""Proposing an undo from the journal. It is carried out like any other proposal."""

from collections.abc import Collection, Sequence
from itertools import dropwhile

from msgspec.structs import replace

from nictune.app.workflows.host.session import Session
from nictune.core.change.undo import Entry, Remnant, expected_values, restoration
from nictune.core.display.text import counted, listed
from nictune.core.errors import NictuneError
from nictune.core.host.settings import Values

from .proposals import Proposal


class NothingToUndo(NictuneError):
    pass


async def propose_undo(session: Session, entries: Sequence[Entry], force: bool = False) -> Proposal:
    """`entries` are oldest first, as the session lists them."""
    if not entries:
        raise session.problem or NothingToUndo(_why_nothing(session))
    await recall(session, entries)
    await session.refresh()
    return reversal(session, entries, force)


def changes_in_force(session: Session) -> list[Entry]:
    """A trace is left out: it tunes nothing, and goes by itself."""
    return [entry for entry in session.standing() if not entry.is_trace]


def last_change(session: Session, force: bool = False) -> list[Entry]:
    """A plain undo takes this back. A value that an undo has already left alone does not bar the way."""
    standing = changes_in_force(session) or session.standing()
    untried = [entry for entry in standing if force or entry.remnant is not Remnant.LEFT_ALONE]
    return (untried or standing)[-1:]


async def recall(session: Session, entries: Sequence[Entry]) -> None:
    """Earlier sessions may have looked up processes and sysctls that this one has not read."""
    async with session.turn:
        await session.recall(entries)


def reversal(session: Session, entries: Sequence[Entry], force: bool) -> Proposal:
    host, platform = session.host, session.platform
    target = restoration(entries[::-1], host, force)
    spared = {}
    if not force:
        saved = restoration(entries[::-1], host, force=True).values
        target = replace(target, values=target.values | _set_since(session, entries, target.values))
        moving = host.balanced_pins
        spared = {key: old for key, old in saved.items() if target.values[key] != old and key not in moving}
    future = platform.foresee(host, target.values)
    present = (
        (future.settings[key], value) for key, value in target.values.items() if key in future.settings
    )
    wanted = {setting.key: value for setting, value in present if setting.editable or setting.value == value}
    fate = "it is restored all the same" if force else "it is left alone"
    notes = [f"This takes back {listed([entry.describe() for entry in entries[::-1]], 3)}."]
    notes += [f"{conflict.describe()}; {fate}." for conflict in target.conflicts]
    asked = {key for entry in entries for key in entry.wanted}
    if gone := [key for key in target.values if key in asked and key not in wanted]:
        notes.append(f"No longer there to restore: {listed(gone)}.")
    plan = platform.plan(host, wanted)
    # No timer may ever put back what was only to be measured.
    guarded = plan.guarded and not all(entry.experiment for entry in entries)
    plan = replace(plan, notes=tuple(notes), guarded=guarded)
    return Proposal(wanted, plan, ids_of(entries), ids_of(changes_in_force(session)), spared)


def ids_of(entries: Sequence[Entry]) -> tuple[str, ...]:
    return tuple(entry.id for entry in entries)


def _set_since(session: Session, entries: Sequence[Entry], keys: Collection[str]) -> Values:
    """A key that a later change has set keeps its present value, since that change stays."""
    undone = {entry.id for entry in entries}
    since = dropwhile(lambda entry: entry.id not in undone, session.standing())
    later = expected_values([entry for entry in since if entry.id not in undone], session.host)
    return {key: now for key in later if key in keys and (now := session.host.value(key)) is not None}


def _why_nothing(session: Session) -> str:
    history = [] if session.recording else session.journal.entries()
    last_boot = [entry for entry in history if entry.boot_id == history[-1].boot_id and entry.standing]
    if last_boot and last_boot[0].boot_id != session.host.boot_id:
        lost = counted(len(last_boot), "change")
        return f"Nothing to undo: {session.host.name} has rebooted, which already reset {lost}."
    return f"Nothing to undo on {session.host.name}."
