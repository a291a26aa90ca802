"""Changes that are made only to be measured. They go through the journal, so undo works after a crash."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from ...core.errors import HostError, InputError, NictuneError
from ...core.plan import Plan
from ...core.restore import Entry
from ...core.settings import Risk
from ...core.text import listed
from .apply import Outcome, carry_out
from .ending import uninterrupted
from .execution import Execution
from .session import Session
from .staging import Proposal
from .undo import propose_undo


class Refused(HostError):
    """The host did not take a change, and is as it was before it."""


def require_temporary(plan: Plan) -> None:
    for risk in (Risk.REBOOT, Risk.NO_UNDO):
        if keys := [change.key for step in plan.steps if risk in step.risks for change in step.changes]:
            cause = f"A change that {risk} cannot be tried: {listed(keys)}."
            raise InputError(cause, "Leave it out, or compare snapshots from before and after it.")


def require_ready(session: Session) -> None:
    """Refuse an experiment before its question is asked."""
    session.transport.require_writable()


def _why(outcome: Outcome) -> str:
    return next((result.detail for result in outcome.results if result.status.failed), "") or outcome.summary


class Lease:
    def __init__(self, session: Session, name: str = "") -> None:
        """A client goes by its `name` in the load: `nictune undo` takes that, and a report can mask it."""
        self.session, self.name = session, name or session.host.name
        self._entries: set[str] = set()

    def outstanding(self) -> list[Entry]:
        return [entry for entry in self.session.standing() if entry.id in self._entries]

    async def apply(self, proposal: Proposal) -> None:
        require_temporary(proposal.plan)
        if proposal.plan.steps:
            await uninterrupted(self._apply(proposal))

    async def _apply(self, proposal: Proposal) -> None:
        earlier = {entry.id for entry in self.session.entries()}
        try:
            outcome = await carry_out(self.session, proposal)
        finally:
            begun = (entry for entry in self.session.entries() if entry.id not in earlier)
            self._entries |= {e.id for e in begun if proposal.wanted.keys() <= e.wanted.keys()}
        if not outcome.ok:
            half_done = any(entry.id == outcome.entry_id for entry in self.session.standing())
            raise HostError(outcome.summary) if half_done else Refused(_why(outcome))

    async def restore(self) -> Plan:
        """Returns the commands that it took."""
        return await uninterrupted(self._restore())

    async def _restore(self) -> Plan:
        session = self.session
        if not (standing := self.outstanding()):
            return Plan()
        try:
            async with session.turn:  # a lost connection may be why we are here
                await Execution(session).persistently(session.survey)
            proposal = await propose_undo(session, standing, force=True)
            if not (outcome := await carry_out(session, proposal)).ok:
                raise HostError(_why(outcome))
        except NictuneError as error:
            cause = f"{self.name} is not restored: {error.cause}"
            raise HostError(
                cause, "Run `nictune undo` on it until the journal shows nothing in force."
            ) from None
        return proposal.plan


@asynccontextmanager
async def experiment(session: Session, kind: str, leases: Iterable[Lease] = ()) -> AsyncIterator[None]:
    """However the block ends, every host is restored, even if one of them cannot be."""
    try:
        yield
    finally:
        await uninterrupted(_restore_all(leases))


async def _restore_all(leases: Iterable[Lease]) -> None:
    failures = []
    for lease in leases:
        try:
            await lease.restore()
        except NictuneError as error:
            failures.append(error)
    if failures:
        raise HostError(" ".join(error.cause for error in failures), failures[0].remedy)
