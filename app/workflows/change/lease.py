"""Changes that are made only to be measured.

They are on a lease: a timer on the host takes them back if we fall silent. That timer runs for the whole
experiment, and not only while a change is in force, so that its own cost favours neither side.
"""

from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import end_if_stopped, uninterrupted
from nictune.backends.transports.base import Access, Busy, RollbackTimer, TimerState
from nictune.core.change.plan import Plan
from nictune.core.change.undo import Entry
from nictune.core.display.text import listed
from nictune.core.errors import ConnectionLost, HostError, InputError, NictuneError
from nictune.core.host.settings import Risk

from .apply import Outcome, armed_guard, as_previewed, run_proposal
from .execution import Execution, Unreachable
from .lock import close_finished, locked, still_in_force, take_over
from .proposals import Proposal
from .undo import changes_in_force, reversal

LEASE_SECONDS = 30


class Refused(HostError):
    """The host did not take a change, and is as it was before it."""


def require_temporary(plan: Plan) -> None:
    for risk in (Risk.REBOOT, Risk.NO_UNDO):
        if keys := [change.key for step in plan.steps if risk in step.risks for change in step.changes]:
            cause = f"A change that {risk} cannot be tried: {listed(keys)}."
            raise InputError(cause, "Leave it out, or compare snapshots from before and after it.")


def require_ready(session: Session) -> None:
    """An experiment must not start from the state that another has made."""
    session.transport.require_writable()
    if session.ledger.holder:
        raise Busy(session.ledger.holder)
    if leftover := next((entry for entry in changes_in_force(session) if entry.experiment), None):
        raise still_in_force(leftover, "Nothing is measured on top of it.")


def why_failed(outcome: Outcome) -> str:
    return next((result.detail for result in outcome.results if result.status.failed), "") or outcome.summary


class Lease:
    """Each host in an `experiment` has one."""

    def __init__(self, session: Session, name: str = "") -> None:
        """A client goes by its `name` in the load: `nictune undo` takes that, and a report can mask it."""
        self.session, self.name = session, name or session.host.name
        self._timer: RollbackTimer | None = None
        self._changed = False  # since the host was last known to be as at the start
        self._given_up: HostError | None = None

    def outstanding(self) -> list[Entry]:
        session = self.session
        return [entry for entry in session.standing() if entry.experiment and entry.id in session.begun]

    async def arm(self) -> RollbackTimer:
        if self._timer is None or await self._timer.state() is not TimerState.PENDING:
            await self._disarm()
            self._timer = await armed_guard(self.session, "", LEASE_SECONDS)
        return self._timer

    async def _disarm(self) -> None:
        async with self.session.turn:
            await Execution(self.session, guard=self._timer).release_guard()
        self._timer = None

    async def apply(self, proposal: Proposal) -> None:
        end_if_stopped()
        require_temporary(proposal.plan)
        if proposal.plan.steps:
            async with self.session.turn:
                await self.session.platform.refuse_losses(self.session.host, proposal.wanted)
            await uninterrupted(self._apply(proposal))

    async def _apply(self, proposal: Proposal) -> None:
        assert not self._changed, "the timer's script leads back only from one change"
        session, timer = self.session, await self.arm()
        self._changed = True
        try:
            async with session.turn:
                await session.transport.finish_job()
                await session.survey()
                proposal = as_previewed(session, proposal)
                await timer.rewrite(session.platform.rescue_script(session.host, proposal.plan))
                outcome = await run_proposal(Execution(session, guard=timer, leased=True), proposal)
        except Unreachable as error:
            raise self._give_up(error) from None
        if not outcome.ok and self.outstanding():
            raise HostError(outcome.summary)
        if not outcome.ok:
            await self._clear_timer()
            raise Refused(why_failed(outcome))

    async def restore(self) -> Plan:
        """It returns the plan that it ran. A lease that ran out raises, as what was measured cannot count."""
        plan = await uninterrupted(self._restore())
        if plan is None:
            raise HostError(f"{self.name} heard nothing from nictune for too long, and has restored itself.")
        return plan

    async def _restore(self) -> Plan | None:
        if self._given_up:
            raise self._given_up
        if not self._changed:
            return Plan()
        try:
            lapsed = await self._has_lapsed()
            plan = await self._undo()
            await self._clear_timer()
        except Unreachable as error:
            raise self._give_up(error) from None
        except NictuneError as error:
            retry = f"Its timer tries again {LEASE_SECONDS} s from now."
            remedy = f"{retry} `nictune undo --unfinished` does so too."
            raise HostError(f"{self.name} is not restored: {error.cause}", remedy) from None
        return None if lapsed else plan

    def _give_up(self, error: Unreachable) -> HostError:
        remedy = (
            f"It restores itself after {LEASE_SECONDS} s of silence. Once you can connect,"
            " `nictune undo --unfinished` makes sure."
        )
        self._given_up = HostError(f"{self.name} is out of reach. {error.cause}", remedy)
        return self._given_up

    async def _has_lapsed(self) -> bool:
        """It connects anew if it must, since a lost connection may be why we are here."""
        session, timer = self.session, self._timer
        assert timer
        async with session.turn:
            execution = Execution(session)
            if await execution.persistently(timer.state) is TimerState.PENDING:
                return False
            await execution.persistently(Execution(session, guard=timer).stop_guard)
            await close_finished(session)
        return True

    async def _undo(self) -> Plan:
        """It may be wanted in a hurry, and nobody sees a preview, so the host is read only once before it."""
        if not (standing := self.outstanding()):
            return Plan()
        async with self.session.turn:
            await self.session.transport.finish_job()
            await self.session.survey()
            proposal = reversal(self.session, standing, force=True)
            outcome = await run_proposal(Execution(self.session), proposal)
        if not outcome.ok:
            raise HostError(" ".join(dict.fromkeys([outcome.summary, why_failed(outcome)])))
        return proposal.plan

    async def _clear_timer(self) -> None:
        """A script that stayed would write the old values over whatever came later."""
        self._changed = False
        if self._timer:
            with suppress(HostError):  # it has fired, or is about to
                await self._timer.rewrite("")

    async def end(self) -> None:
        """The timer of a host that cannot be restored is left to fire."""
        await self._restore()
        with suppress(ConnectionLost):
            await self._disarm()


@asynccontextmanager
async def experiment(session: Session, kind: str, leases: Collection[Lease] = ()) -> AsyncIterator[None]:
    """It holds every host's lock. However the block ends, each host is restored, even if one cannot be."""
    # A host that is only measured need not give us root. If it does, nobody changes it meanwhile.
    measured = [session] if session.transport.access in (Access.ROOT, Access.SUDO) else []
    async with AsyncExitStack() as locks:
        for each in dict.fromkeys([*measured, *(lease.session for lease in leases)]):
            if each.locked_for != "search":  # a search holds the lock for its trial too
                await locks.enter_async_context(locked(each, kind))
                async with each.turn:
                    await take_over(each)
                require_ready(each)
        try:
            for lease in leases:
                await uninterrupted(lease.arm())
            yield
        finally:
            await uninterrupted(_end_all(leases))


async def _end_all(leases: Collection[Lease]) -> None:
    failures = []
    for lease in leases:
        try:
            await lease.end()
        except NictuneError as error:
            failures.append(error)
    if failures:
        raise HostError(" ".join(error.cause for error in failures), failures[0].remedy)
