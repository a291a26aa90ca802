"""Proposing an undo from the journal. It is carried out like any other proposal."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...core.errors import NictuneError
from ...core.restore import Entry, restoration
from ...core.text import counted, listed
from .session import Session
from .staging import Proposal, look_up


class NothingToUndo(NictuneError):
    pass


async def propose_undo(session: Session, entries: Sequence[Entry], force: bool = False) -> Proposal:
    """`entries` are oldest first, as the session lists them."""
    if not entries:
        raise NothingToUndo(_why_nothing(session))
    await recall(session, entries)
    await session.refresh()
    return reversal(session, entries, force)


async def recall(session: Session, entries: Sequence[Entry]) -> None:
    """Read the settings that earlier sessions looked up, such as processes and sysctls."""
    keys = {key for entry in entries for key in entry.wanted} - session.host.settings.keys()
    for key in sorted(keys):
        if key not in session.host.settings:
            await look_up(session, key)


def reversal(session: Session, entries: Sequence[Entry], force: bool) -> Proposal:
    host, platform = session.host, session.platform
    target = restoration(entries[::-1], host, force)
    future = platform.foresee(host, target.values)
    present = (
        (future.settings[key], value) for key, value in target.values.items() if key in future.settings
    )
    wanted = {setting.key: value for setting, value in present if setting.editable or setting.value == value}
    fate = "it is restored all the same" if force else "it is left alone"
    notes = [f"{conflict.describe()}; {fate}." for conflict in target.conflicts]
    asked = {key for entry in entries for key in entry.wanted}
    if gone := [key for key in target.values if key in asked and key not in wanted]:
        notes.append(f"No longer there to restore: {listed(gone)}.")
    plan = platform.plan(host, wanted)
    return Proposal(wanted, replace(plan, notes=tuple(notes)), tuple(entry.id for entry in entries))


def _why_nothing(session: Session) -> str:
    history = [] if session.recording else session.journal.entries()
    last_boot = [entry for entry in history if entry.boot_id == history[-1].boot_id and entry.standing]
    if last_boot and last_boot[0].boot_id != session.host.boot_id:
        lost = counted(len(last_boot), "change")
        return f"Nothing to undo: {session.host.name} has rebooted, which already reset {lost}."
    return f"Nothing to undo on {session.host.name}."
