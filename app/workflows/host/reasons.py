"""Asking the kernel why it drops packets. The trace is a setting on a lease, like an experiment's change."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from nictune.app.workflows.change.apply import run_proposal
from nictune.app.workflows.change.execution import Execution
from nictune.app.workflows.change.lease import LEASE_SECONDS, Lease, experiment, why_failed
from nictune.app.workflows.change.proposals import Proposal
from nictune.app.workflows.change.undo import ids_of
from nictune.app.workflows.shutdown import uninterrupted
from nictune.backends.platform import DropTracer
from nictune.core.change.plan import Plan
from nictune.core.errors import HostError, InputError
from nictune.core.host.keys import TRACE
from nictune.core.path.reasons import DropReasons, ReasonCounts, between

from .session import Session

_OFF = {TRACE: "off"}
_UNRECORDED = ("unrecorded",)  # stands for the entry of a trace that no journal or record knows
_ON_A_LEASE = f"If nictune falls silent for {LEASE_SECONDS} s, a timer on the host runs the last command."
_LEFT_OVER = "An earlier trace was left behind, and is removed first."


@dataclass(frozen=True)
class TraceProposal:
    plan: Plan  # for the preview: every command, from the first to the one that removes the trace
    start: Proposal
    tracer: DropTracer


@dataclass(frozen=True)
class Trace:
    _session: Session
    _tracer: DropTracer
    _first: ReasonCounts
    _began: float

    async def read(self) -> DropReasons:
        """The counts are those since the block of `tracing` began. They can be read again and again."""
        last, now = await _tally(self._session, self._tracer)
        return between(self._first, last, now - self._began, self._tracer.caveats)


def require_traceable(session: Session) -> None:
    """These refusals need no root, so they can come before a question for a password."""
    if not session.live:
        kind = "snapshot" if session.recording else "capture"
        raise InputError(f"A {kind} has no kernel to ask for its reasons.", "Ask the host itself.")
    if not session.platform.traces_drops:
        raise InputError(f"{session.platform.title} cannot be asked for its reasons for drops.")
    if session.host.simulated:
        raise InputError("A demo has no kernel to ask for its reasons.", "Ask a real host.")
    session.transport.require_writable()


async def propose_trace(session: Session) -> TraceProposal:
    """Nothing changes yet. It takes root, and raises PasswordNeeded if sudo has still to be given one."""
    require_traceable(session)
    await session.elevate()
    platform = session.platform
    async with session.turn:
        tracer = await platform.drop_tracer()
        host, _ = await platform.look_up(session.host, TRACE)
    if host.value(TRACE) is None:
        raise HostError("The kernel's tracing instances cannot be seen, even by root.")
    wanted = {TRACE: tracer.value}
    clear = platform.plan(host, _OFF)
    start = platform.plan(host.with_values(_OFF), wanted)
    end = platform.plan(host.with_values(wanted), _OFF)
    notes = (*tracer.caveats, *([_LEFT_OVER] if clear.steps else []), _ON_A_LEASE)
    whole = Plan((*clear.steps, *start.steps, *end.steps), notes)
    return TraceProposal(whole, Proposal(wanted, start), tracer)


@asynccontextmanager
async def tracing(session: Session, proposal: TraceProposal) -> AsyncIterator[Trace]:
    """The kernel counts while the block runs, and the host is locked. The caller must not hold `turn`."""
    lease = Lease(session)
    try:
        async with experiment(session, "trace", [lease]):
            await uninterrupted(_remove_leftover(session))
            await lease.apply(proposal.start)
            yield Trace(session, proposal.tracer, *await _tally(session, proposal.tracer))
    finally:
        await uninterrupted(_forget(session))


async def _tally(session: Session, tracer: DropTracer) -> tuple[ReasonCounts, float]:
    async with session.turn:
        return await tracer.tally(), session.clock.now()


async def _remove_leftover(session: Session) -> None:
    """A trace can outlast its timer. Its removal is an undo, so that nothing ever puts it back."""
    async with session.turn:
        await session.look_up(TRACE)
        plan = session.platform.plan(session.host, _OFF)
        left = ids_of([entry for entry in session.standing() if entry.is_trace])
        if plan.steps or left:
            outcome = await run_proposal(Execution(session), Proposal(_OFF, plan, left or _UNRECORDED))
            if not outcome.ok:
                raise HostError(f"An earlier trace cannot be removed. {why_failed(outcome)}")


async def _forget(session: Session) -> None:
    async with session.turn:
        session.forget(TRACE)
