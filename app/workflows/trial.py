"""A trial: runs with the old and the new settings in ABBA order. The host ends as it began."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from ...core.errors import InputError, NictuneError
from ...core.figures import goal_for
from ...core.load import LoadSpec
from ...core.settings import Change
from ...core.snapshot import Commands
from ...core.statistics import DEFAULT_PAIRS, Arm, abba
from ...core.text import listed, printable
from ...core.trial import MAX_PAIRS, Run, Trial
from .lease import Lease, experiment, require_ready, require_temporary
from .record import OutOfTime, Progress, Pulse, now, record, unheard
from .session import Session
from .staging import Proposal


def plan_trial(
    session: Session,
    proposal: Proposal,
    load: LoadSpec,
    goal: str | None = None,
    pairs: int = DEFAULT_PAIRS,
    label: str = "",
) -> Trial:
    """A trial without runs. All that decides the verdict is fixed here, before anything is measured."""
    require_ready(session)
    plan, host = proposal.plan, session.host
    if not plan.steps:
        raise InputError("There is nothing to try: the host already has these values.")
    if not 2 <= pairs <= MAX_PAIRS:
        raise InputError(f"A trial needs 2 to {MAX_PAIRS} pairs of runs.")
    require_temporary(plan)
    changes = tuple(
        Change(k, host.value(k), new) for k, new in proposal.wanted.items() if host.value(k) != new
    )
    name = printable(label or listed([f"{change.key}={change.new}" for change in changes], 2))
    key = goal_for(load, goal).key
    return Trial(name, now(), host.name, host.simulated, load, key, pairs, changes, Commands(plan.lines))


class _Runner:
    def __init__(self, session: Session, proposal: Proposal, trial: Trial, progress: Progress) -> None:
        self.lease, self.trial = Lease(session), trial
        self._session, self._wanted, self._progress = session, proposal.wanted, progress
        self._arm = Arm.OLD

    def _tell(self, pulse: Pulse) -> None:
        run = f"run {len(self.trial.runs) + 1}/{2 * self.trial.pairs} ({self._arm})"
        self._progress(Pulse(f"{run}: {pulse.doing}", pulse.load))

    def note_start(self) -> None:
        """The old values are those read under the lock: another's experiment may have ended just before."""
        host = self._session.host
        changes = (replace(change, old=host.value(change.key)) for change in self.trial.changes)
        self.trial = replace(self.trial, changes=tuple(changes))

    async def measure(self, arm: Arm, deadline: float) -> None:
        if arm is not self._arm:
            self._arm = arm
            self._tell(Pulse("changing the host"))
            await (self._apply() if arm is Arm.NEW else self.restore())
        load = self.trial.load
        snapshot = await record(self._session, arm, load.seconds, load, self._tell, deadline=deadline)
        self.trial = replace(self.trial, runs=(*self.trial.runs, Run(arm, snapshot.figures(), snapshot)))

    async def _apply(self) -> None:
        session = self._session
        await session.refresh()
        await self.lease.apply(Proposal(self._wanted, session.platform.plan(session.host, self._wanted)))
        read = (
            replace(change, new=session.host.value(change.key) or change.new) for change in self.trial.changes
        )
        self.trial = replace(self.trial, changes=tuple(read))

    async def restore(self) -> None:
        if lines := (await self.lease.restore()).lines:
            self.trial = replace(self.trial, commands=replace(self.trial.commands, undo=lines))


def _ended_by(error: NictuneError, trial: Trial) -> Trial:
    if isinstance(error, OutOfTime) and (pairs := len(trial.runs) // 2) >= 2:
        return replace(trial, pairs=pairs, runs=trial.runs[: 2 * pairs])
    return replace(trial, failure=printable(str(error)))


async def run_trial(
    session: Session,
    proposal: Proposal,
    trial: Trial,
    keep: Callable[[Trial], None] = lambda trial: None,
    progress: Progress = unheard,
    deadline: float = math.inf,
) -> Trial:
    """`keep` gets the trial after each run, so that a stop loses none. The first invalid run ends it.

    At `deadline` it makes do with its whole pairs. The clock is blind to the figures, so that is no bias.
    """
    runner = _Runner(session, proposal, trial, progress)
    async with experiment(session, "trial", [runner.lease]):
        runner.note_start()
        try:
            for arm in abba(trial.pairs):
                await runner.measure(arm, deadline)
                keep(runner.trial)
                if runner.trial.flaws:
                    break
        except NictuneError as error:
            if not runner.trial.runs:
                raise
            runner.trial = _ended_by(error, runner.trial)
            keep(runner.trial)
        progress(Pulse("restoring the host"))
        await runner.restore()
    keep(runner.trial)
    return runner.trial
