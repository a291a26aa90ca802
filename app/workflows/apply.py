"""Carrying out a confirmed proposal, and rolling back one that fails."""

import secrets
from datetime import datetime

from msgspec import Struct

from ...backends.transports.base import GuardState
from ...core.errors import NictuneError
from ...core.plan import Plan, Status, StepResult
from ...core.restore import Action, Entry
from ...core.settings import Risk, Values
from ...core.text import counted
from ..files import journal
from .execution import Execution, Report, Unreachable
from .session import Session
from .staging import Proposal
from .undo import reversal

GUARD_SECONDS = 30


class Outcome(Struct, frozen=True):
    entry_id: str
    ok: bool
    summary: str
    results: tuple[StepResult, ...]


async def carry_out(
    session: Session,
    proposal: Proposal,
    report: Report = lambda result: None,
    guard_seconds: int = GUARD_SECONDS,
) -> Outcome:
    """Run exactly the proposal's commands. It may be an apply or an undo."""
    session.transport.require_root()
    with session.journal.exclusive():
        async with session.turn:
            await session.transport.finish_job()
            await _settle_old_timers(session, proposal)
            await session.survey()
            plan = session.platform.plan(session.host, proposal.wanted)
            if plan.lines != proposal.plan.lines:
                cause = "The host has changed since the preview, so nothing was run."
                raise NictuneError(cause, "Look at the new commands and try again.")
            execution = Execution(session, report)
            action = Action.UNDO if proposal.undoes else Action.APPLY
            entry = _begin(session, action, Proposal(proposal.wanted, plan, proposal.undoes))
            try:
                if entry.guard:
                    guard = session.transport.guard(entry.guard)
                    await guard.arm(session.platform.rescue_script(session.host, plan), guard_seconds)
                    execution.guard = guard
                return await _see_through(session, execution, entry, plan)
            except Unreachable as error:
                timer = "The timer on the host restores the old values. " if entry.guard else ""
                raise Unreachable(error.cause, f"{timer}Once you can connect, run undo.") from None


async def _see_through(session: Session, execution: Execution, entry: Entry, plan: Plan) -> Outcome:
    undoing = entry.action is Action.UNDO
    results = await execution.run(entry.id, plan, past_failures=undoing)
    failed = any(result.status.failed for result in results)
    if undoing or not failed:
        await execution.persistently(execution.release_guard)
    ok = not failed and not execution.rescue
    _end(session, entry, plan, undone=ok)
    if ok:
        return Outcome(entry.id, True, _tally(results, "Undone" if undoing else "Done"), results)
    cause = _failure(execution.rescue, results)
    if undoing:
        return Outcome(entry.id, False, f"{cause} The undo is not complete; it can be run again.", results)
    execution.rescue = None
    return Outcome(entry.id, False, f"{cause} {await _roll_back(session, execution, entry.id)}", results)


async def _roll_back(session: Session, execution: Execution, entry_id: str) -> str:
    await execution.persistently(session.survey)
    proposal = reversal(session, [entry for entry in session.entries() if entry.id == entry_id], force=True)
    entry = _begin(session, Action.ROLLBACK, proposal)
    results = await execution.run(entry.id, proposal.plan, past_failures=True)
    await execution.persistently(execution.release_guard)
    restored = not any(result.status.failed or result.status is Status.NOT_RUN for result in results)
    _end(session, entry, proposal.plan, undone=restored)
    if not restored:
        return "The rollback failed too: the journal shows what is left, and undo tries again."
    ran = sum(result.status is not Status.UNCHANGED for result in results)
    return (
        f"Rolled back in {counted(ran, 'step')}: the host is as before." if ran else "The host is as before."
    )


def _failure(rescue: GuardState | None, results: tuple[StepResult, ...]) -> str:
    if rescue is GuardState.UNDO_FAILED:
        return "The change was not confirmed in time, and the timer on the host restored only some values."
    if rescue:
        return "The change was not confirmed in time, so the timer on the host restored the old values."
    number, result = next((n, result) for n, result in enumerate(results, 1) if result.status.failed)
    return f"Step {number} of {len(results)} failed ({result.status})."


def _tally(results: tuple[StepResult, ...], verb: str) -> str:
    statuses = [result.status for result in results]
    counts = ", ".join(f"{statuses.count(status)} {status}" for status in Status if status in statuses)
    return f"{verb}: {counts or 'the host was already as before'}."


def _in_scope(values: Values, wanted: Values, plan: Plan) -> Values:
    """The values that a plan can affect. A driver that restarts may reset anything on its NIC."""
    upset = tuple(f"{s.nic}/" for s in plan.steps if s.nic and (s.disturbs or Risk.RESETS_LINK in s.risks))
    named = wanted.keys() | {change.key for change in plan.changes}
    disturbing = [step for step in plan.steps if step.disturbs]
    return {
        key: value
        for key, value in values.items()
        if key in named or key.startswith(upset) or any(step.touches(key) for step in disturbing)
    }


def _begin(session: Session, action: Action, proposal: Proposal) -> Entry:
    host, entry_id = session.host, secrets.token_hex(6)
    # A rollback runs under its plan's timer.
    guarded = proposal.plan.guarded and action is not Action.ROLLBACK
    entry = Entry(
        entry_id,
        action,
        time=datetime.now().astimezone().isoformat(timespec="seconds"),
        user=session.transport.user,
        boot_id=host.boot_id,
        identities=host.identities(),
        before=_in_scope(host.restorable(), proposal.wanted, proposal.plan),
        wanted=proposal.wanted,
        guard=f"nictune-guard-{entry_id}" if guarded else "",
        undoes=proposal.undoes,
    )
    session.journal.append(journal.Began(entry, journal.VERSION))
    return entry


def _end(session: Session, entry: Entry, plan: Plan, undone: bool) -> None:
    after = _in_scope(session.host.values(), entry.wanted, plan)
    session.journal.append(journal.Ended(entry.id, after))
    for entry_id in entry.undoes if undone else ():
        session.journal.append(journal.Undone(entry_id))


async def _settle_old_timers(session: Session, proposal: Proposal) -> None:
    """A timer left by a crashed run would later overwrite whatever is done now."""
    for entry in session.entries():
        if entry.guard and entry.cut_short and not entry.undone:
            execution = Execution(session)
            execution.guard = session.transport.guard(entry.guard)
            state = await execution.guard.state()
            if state is GuardState.PENDING and entry.standing and entry.id not in proposal.undoes:
                cause = "An earlier change was cut short, and its rollback timer is still running."
                raise NictuneError(cause, "Undo that change, or wait a minute.")
            if state is not GuardState.GONE:
                await execution.release_guard()
