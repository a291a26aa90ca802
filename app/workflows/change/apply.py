"""Carrying out a confirmed proposal, and rolling back one that fails or is stopped."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from nictune.app.files import journal
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import uninterrupted
from nictune.backends.transports.base import RollbackTimer, TimerState
from nictune.core.change.plan import Plan, Status, StepResult
from nictune.core.change.readback import awaits_reboot, misses
from nictune.core.change.undo import Action, Entry
from nictune.core.display.text import counted, listed
from nictune.core.errors import ConnectionLost, NictuneError
from nictune.core.host.settings import Risk, Values

from .execution import Announce, Doing, Execution, Report, Unreachable
from .lock import locked, origin, publish, take_over
from .moves import unmoved_words
from .proposals import Proposal, still_there
from .undo import changes_in_force, ids_of, reversal

GUARD_SECONDS = 30

Confirm = Callable[[], Awaitable[bool]]


class Outcome(Struct, frozen=True):
    entry_id: str
    ok: bool
    summary: str
    results: tuple[StepResult, ...]


@dataclass(frozen=True)
class ApplyControl:
    """It lets the user stop or confirm a plan while it runs."""

    guard_seconds: int = GUARD_SECONDS
    # Once it is set, an apply is rolled back, while an undo goes on.
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    # On the host itself: asks whether a guarded change may stay. Without it, the logins' peers are probed.
    confirm: Confirm | None = None
    announce: Announce = lambda doing: None


async def carry_out(
    session: Session,
    proposal: Proposal,
    report: Report = lambda result: None,
    control: ApplyControl | None = None,
) -> Outcome:
    """Exactly the proposal's commands run, for an apply or an undo. A cancellation counts as a stop."""
    control = control or ApplyControl()
    return await uninterrupted(_carry_out(session, proposal, report, control), control.stop.set)


async def _carry_out(session: Session, proposal: Proposal, report: Report, control: ApplyControl) -> Outcome:
    control.announce(Doing("taking the host's lock"))
    async with locked(session, _action(proposal)), session.turn:
        leases = await take_over(session, proposal.undoes)
        proposal = as_previewed(session, proposal)
        if not (proposal.plan.steps or proposal.undoes):
            return Outcome("", True, "The host already has these values.", ())
        if not proposal.undoes:
            await session.platform.refuse_losses(session.host, proposal.wanted)
        execution = Execution(session, report, announce=control.announce, stop=control.stop)
        confirm = None
        if proposal.plan.guarded:
            if not session.transport.remote:
                from nictune.backends.transports.logins import probe_of_logins  # psutil is slow to import

                confirm = control.confirm or await probe_of_logins(session.transport)
            control.announce(Doing("setting the timer on the host"))
            rescue = session.platform.rescue_script(session.host, proposal.plan)
            execution.guard = await armed_guard(session, rescue, control.guard_seconds)
        outcome = await run_proposal(execution, proposal, confirm, control.guard_seconds)
        needed = {entry.guard for entry in session.standing() if entry.experiment}
        for lease in (lease for lease in leases if lease.name not in needed):
            await Execution(session, guard=lease).release_guard()
        return outcome


async def armed_guard(session: Session, rescue: str, seconds: int) -> RollbackTimer:
    guard = session.transport.guard(f"guard-{secrets.token_hex(6)}")
    await guard.arm(rescue, seconds)
    session.transport.ledger.feed(guard.name)
    return guard


def _action(proposal: Proposal) -> Action:
    return Action.UNDO if proposal.undoes else Action.APPLY


def _changed_since_preview() -> NictuneError:
    cause = "The host has changed since the preview, so nothing was run."
    return NictuneError(cause, "Look at the new commands and try again.")


def _without_gone(session: Session, proposal: Proposal) -> Proposal:
    """A container's interface takes its own steps with it, and leaves the rest as they were previewed."""
    if not (gone := session.changes.gone_with_interface(proposal.wanted, session.host)):
        return proposal
    kept = {key: value for key, value in proposal.wanted.items() if key not in gone}
    steps = tuple(step for step in proposal.plan.steps if gone.isdisjoint(c.key for c in step.changes))
    undone = [entry for entry in session.standing() if entry.id in proposal.undoes]
    if undone and reversal(session, undone, force=True).wanted.keys() - kept.keys() - proposal.spared.keys():
        raise _changed_since_preview()  # it was only renamed
    wanted = kept if proposal.undoes else still_there(session, proposal.wanted)
    return replace(proposal, wanted=wanted, plan=replace(proposal.plan, steps=steps))


def as_previewed(session: Session, proposal: Proposal) -> Proposal:
    proposal = _without_gone(session, proposal)
    plan = session.platform.plan(session.host, proposal.wanted)
    overtaken = proposal.undoes and proposal.in_force != ids_of(changes_in_force(session))
    if overtaken or plan.lines != proposal.plan.lines:
        raise _changed_since_preview()
    # Releases involve other queues, which irqbalance may have moved since. Those that differ are left out.
    previewed = {each.line for each in proposal.plan.releases}
    releases = tuple(each for each in plan.releases if each.line in previewed)
    return replace(proposal, plan=replace(proposal.plan if proposal.undoes else plan, releases=releases))


async def run_proposal(
    execution: Execution, proposal: Proposal, confirm: Confirm | None = None, seconds: int = 0
) -> Outcome:
    """The caller must hold the session's `turn` and the host's lock."""
    session, plan, undoing = execution.session, proposal.plan, bool(proposal.undoes)
    timer = "The timer on the host restores the old values. " if execution.guard else ""
    try:
        entry = await _begin(session, execution, _action(proposal), proposal)
    except NictuneError:
        with suppress(ConnectionLost):
            await execution.release_guard()
        raise
    try:
        results = await execution.run(entry.id, plan, past_failures=undoing)
        failed = any(result.status.failed for result in results)
        if confirm and (undoing or not (failed or execution.stop.is_set())):
            await execution.await_confirmation(confirm, seconds)
        failed |= execution.stop.is_set() and not undoing
        if undoing or not failed:
            await execution.persistently(execution.release_guard)
        if undoing:
            return await _undone(session, execution, entry, proposal, results)
        await _end(session, execution, entry, plan)
        if not failed and not execution.rescue:
            return Outcome(entry.id, True, _summary(session, results, "Done"), results)
        cause, execution.rescue = _failure(execution.rescue, results) or "Stopped.", None
        return Outcome(entry.id, False, f"{cause} {await _roll_back(session, execution, entry.id)}", results)
    except Unreachable as error:
        remedy = f"{timer}Once you can connect, run `nictune undo --unfinished`."
        raise Unreachable(error.cause, remedy) from None


async def _undone(
    session: Session, execution: Execution, entry: Entry, proposal: Proposal, results: tuple[StepResult, ...]
) -> Outcome:
    missed, spared = await _end_undo(session, execution, entry, proposal), proposal.spared
    if not (missed or spared):
        return Outcome(entry.id, True, _undo_summary(session, proposal.wanted, results), results)
    sentences = [
        "The undo is not complete.",
        _failure(execution.rescue, results) if missed else "",
        f"Not restored: {_readings(session, missed)}. The undo can be run again." if missed else "",
        f"Left alone: {_readings(session, spared)}. `undo --force` restores that too." if spared else "",
    ]
    return Outcome(entry.id, False, " ".join(filter(None, sentences)), results)


def _undo_summary(session: Session, saved: Values, results: tuple[StepResult, ...]) -> str:
    """A value that took a reboot to come into force takes another to go."""
    host = session.host
    waiting = (key for key, old in saved.items() if awaits_reboot(host, key, old))
    kept = [f"{key} is {host.value(key) or 'unknown'}" for key in waiting]
    if not kept:
        return _summary(session, results, "Undone")
    return f"{_summary(session, results, 'Undone for the next boot')} Until then, {listed(kept, 3)}."


async def _end_undo(session: Session, execution: Execution, entry: Entry, proposal: Proposal) -> Values:
    """Only what reads back equal to its saved value is undone. The other saved values are returned."""
    if proposal.plan.steps:  # a later step may have upset an earlier one
        execution.announce(Doing("reading every value back"))
        await execution.persistently(session.survey)
    missed = misses(proposal.wanted, session.host, execution.missed)
    for target in (target for target in session.history() if target.id in entry.undoes):
        lasting = target if target.boot_id == session.host.boot_id else target.after_reboot()
        if remains := lasting and lasting.remains(session.host, missed, proposal.spared):
            session.journal.append(journal.Remains(replace(remains, boot_id=session.host.boot_id)))
        else:
            session.journal.append(journal.Undone(target.id))
    await _end(session, execution, entry, proposal.plan)
    return missed


def _readings(session: Session, saved: Values) -> str:
    value = session.host.value
    return listed([f"{key} is {value(key) or 'unknown'} and was {old}" for key, old in saved.items()], 3)


async def _roll_back(session: Session, execution: Execution, entry_id: str) -> str:
    execution.announce(Doing("reading what must be taken back", begins_rollback=True))
    await execution.persistently(session.survey)
    proposal = reversal(session, [entry for entry in session.entries() if entry.id == entry_id], force=True)
    entry = await _begin(session, execution, Action.ROLLBACK, proposal)
    execution.missed.clear()
    results = await execution.run(entry.id, proposal.plan, past_failures=True, verb="taking back")
    await execution.persistently(execution.release_guard)
    if missed := await _end_undo(session, execution, entry, proposal):
        return f"The rollback failed too: {_readings(session, missed)}. Undo tries again."
    if ran := sum(result.status is not Status.UNCHANGED for result in results):
        return f"Rolled back in {counted(ran, 'step')}: the host is as before."
    return "The host is as before."


def _failure(rescue: TimerState | None, results: tuple[StepResult, ...]) -> str:
    if rescue is TimerState.UNDO_FAILED:
        return "The change was not confirmed in time, and the timer on the host restored only some values."
    if rescue:
        return "The change was not confirmed in time, so the timer on the host restored the old values."
    for number, result in enumerate(results, 1):
        if result.status.failed:
            return f"Step {number} of {len(results)} failed ({result.status})."
    return ""


def _summary(session: Session, results: tuple[StepResult, ...], verb: str) -> str:
    statuses, keys = [result.status for result in results], {result.key for result in results}
    counts = ", ".join(f"{statuses.count(status)} {status}" for status in Status if status in statuses)
    summary = f"{verb}: {counts or 'the host was already as before'}."
    if stuck := [each for each in session.unmoved.values() if each.queue.cpus_key in keys]:
        remedy = "A pause in the traffic would free it, and so would a reset of the link."
        return f"{summary} The work has not moved: {unmoved_words(stuck)} {remedy}"
    return summary


def _in_scope(values: Values, wanted: Values, plan: Plan) -> Values:
    """A driver that restarts may reset anything on its NIC, so all of that is in the plan's scope."""
    upset = tuple(f"{s.nic}/" for s in plan.steps if s.nic and (s.disturbs or Risk.RESETS_LINK in s.risks))
    named = wanted.keys() | {change.key for change in plan.changes}
    disturbing = [step for step in plan.steps if step.disturbs]
    return {
        key: value
        for key, value in values.items()
        if key in named or key.startswith(upset) or any(step.touches(key) for step in disturbing)
    }


async def _begin(session: Session, execution: Execution, action: Action, proposal: Proposal) -> Entry:
    host, plan = session.host, proposal.plan
    entry = Entry(
        secrets.token_hex(6),
        action,
        time=datetime.now().astimezone().isoformat(timespec="seconds"),
        user=session.transport.user,
        boot_id=host.boot_id,
        identities=host.identities(),
        before=_in_scope(host.restorable(), proposal.wanted, plan),
        wanted=proposal.wanted,
        guard=execution.guard.name if execution.guard else "",
        undoes=proposal.undoes,
        origin=origin(),
        experiment="" if session.locked_for in (Action.APPLY, Action.UNDO) else session.locked_for,
    )
    session.journal.append(journal.Began(entry, journal.VERSION))
    session.begun.add(entry.id)
    await execution.persistently(lambda: publish(session, replace(entry, reach=plan.reach)))
    return entry


async def _end(session: Session, execution: Execution, entry: Entry, plan: Plan) -> None:
    after = _in_scope(session.host.values(), entry.wanted, plan)
    session.journal.append(journal.Ended(entry.id, after))
    with suppress(Unreachable):  # the outcome stands, and the host's record errs on the safe side
        await execution.persistently(lambda: publish(session))
