"""A trial: runs with the old and the new settings in pairs of random order. The host ends as it began."""

import math
from collections.abc import Callable
from random import Random

from msgspec.structs import replace

from nictune.app.workflows.change.lease import Lease, experiment, require_ready, require_temporary
from nictune.app.workflows.change.proposals import Proposal, still_there
from nictune.app.workflows.host.activity import OnProgress, Progress, RunPhase, ignore_progress, within
from nictune.app.workflows.host.session import Session
from nictune.backends.demos import own_seed
from nictune.core.display.text import listed, printable
from nictune.core.errors import InputError, NictuneError
from nictune.core.host.settings import Change
from nictune.core.measure.effect import DEFAULT_PAIRS, Arm, draw_order
from nictune.core.measure.figures import goal_for
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Commands
from nictune.core.measure.trial import MAX_PAIRS, Trial, TrialRun

from .countdown import Countdown
from .harm_watch import Harmed, HarmWatch, resets_of
from .load import check_load
from .recorder import OutOfTime, now


def plan_trial(
    session: Session,
    proposal: Proposal,
    load: LoadSpec,
    goal: str | None = None,
    pairs: int = DEFAULT_PAIRS,
    label: str = "",
) -> Trial:
    """All that decides the verdict is fixed here, before anything is measured."""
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
    name = printable(
        label or proposal.title or listed([f"{change.key}={change.new}" for change in changes], 2)
    )
    key = goal_for(load, goal).key
    trial = Trial(name, now(), host.name, host.simulated, load, key, pairs, changes, Commands(plan.lines))
    return replace(trial, order=order_for(session, pairs))


def order_for(session: Session, pairs: int) -> tuple[Arm, ...]:
    return draw_order(pairs, _dice(own_seed(session.transport)))


def _dice(seed: int | None) -> Random:
    return Random(seed)


def trial_resets(trial: Trial, proposal: Proposal) -> int:
    return trial.switches * len(resets_of(proposal.plan))


class _Runner:
    def __init__(
        self, session: Session, proposal: Proposal, trial: Trial, progress: OnProgress, watch: HarmWatch
    ) -> None:
        self.lease, self.trial = Lease(session), trial
        self._session, self._wanted, self._progress = session, proposal.wanted, progress
        self._watch, self._applied = watch, False
        self.countdown = Countdown(session.clock, 2 * trial.pairs, trial.load)

    def _tell(self, update: Progress) -> None:
        done = len(self.trial.runs)
        part = f"run {done + 1}/{2 * self.trial.pairs} ({self.trial.order[done]})"
        self._progress(self.countdown.timed(update.within(part)))

    def tell_beforehand(self, update: Progress) -> None:
        self.countdown.begin()
        self._progress(self.countdown.timed(update))

    def note_start(self) -> None:
        """The old values are those read under the lock: another's experiment may have ended just before."""
        host = self._session.host
        changes = (replace(change, old=host.value(change.key)) for change in self.trial.changes)
        self.trial = replace(self.trial, changes=tuple(changes))

    async def prepare(self, deadline: float) -> None:
        """Nothing is changed before the load is known to work, and the traffic's baseline is known."""
        if self.trial.order[0] is Arm.OLD:
            return
        if self._watch.needs_plain_run:
            await self._watch.plain_run("", within("baseline", self.tell_beforehand), deadline)
        else:
            self.tell_beforehand(Progress(RunPhase.CHECKING))
            await check_load(self._session, self.trial.load)

    async def measure(self, arm: Arm, deadline: float) -> None:
        if self._applied != (arm is Arm.NEW):
            self._tell(Progress(RunPhase.CHANGING))
            await (self.restore() if self._applied else self._apply())
        watch, load = self._watch, self.trial.load
        if arm is Arm.OLD:
            snapshot = await watch.plain_run(arm, self._tell, deadline)
        else:
            snapshot = await watch.changed_run(arm, load, self.restore, self._apply, self._tell, deadline)
        self.trial = replace(self.trial, runs=(*self.trial.runs, TrialRun(arm, snapshot.figures(), snapshot)))
        self.countdown.ran()

    async def _apply(self) -> None:
        session = self._session
        await session.refresh()
        wanted = still_there(session, self._wanted)
        plan = session.platform.plan(session.host, wanted)
        await self.lease.apply(Proposal(wanted, plan))
        read = (
            replace(change, new=session.host.value(change.key) or change.new) for change in self.trial.changes
        )
        self.trial, self._applied = replace(self.trial, changes=tuple(read)), True
        self._watch.expect(resets_of(plan))

    async def restore(self) -> None:
        plan, self._applied = await self.lease.restore(), False
        if plan.lines:
            self.trial = replace(self.trial, commands=replace(self.trial.commands, undo=plan.lines))
        self._watch.expect(resets_of(plan))


def _ended_by(error: NictuneError, trial: Trial) -> Trial:
    if isinstance(error, OutOfTime) and (pairs := len(trial.runs) // 2) >= 2:
        return replace(trial, pairs=pairs, runs=trial.runs[: 2 * pairs], order=trial.order[: 2 * pairs])
    return replace(trial, failure=printable(str(error)), stopped=isinstance(error, Harmed) and error.blamed)


async def run_trial(
    session: Session,
    proposal: Proposal,
    trial: Trial,
    keep: Callable[[Trial], None] = lambda trial: None,
    progress: OnProgress = ignore_progress,
    deadline: float = math.inf,
    watch: HarmWatch | None = None,
) -> Trial:
    """`keep` gets the trial after each run, so that a stop loses none. The first invalid run ends it.

    At `deadline` it makes do with its whole pairs. The clock is blind to the figures, so that is no bias.
    A search brings the `watch` that knows its baseline already.
    """
    own = watch or HarmWatch(session, trial.load)
    runner = _Runner(session, proposal, trial, progress, own)
    async with experiment(session, "trial", [runner.lease]):
        runner.note_start()
        if not (watch or trial.tolerate_loss):
            await own.look(runner.tell_beforehand)
        await runner.prepare(deadline)
        runner.countdown.begin()
        try:
            for arm in trial.order:
                await runner.measure(arm, deadline)
                keep(runner.trial)
                if runner.trial.flaws:
                    break
        except NictuneError as error:
            if not runner.trial.runs and trial.order[0] is Arm.OLD:
                raise
            runner.trial = _ended_by(error, runner.trial)
            keep(runner.trial)
        progress(Progress(RunPhase.RESTORING, "the host"))
        await runner.restore()
    keep(runner.trial)
    return runner.trial
