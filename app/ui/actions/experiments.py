"""The conversations that start a trial, a sweep or a tuning, which then runs behind the map."""

import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

from msgspec.structs import replace
from rich.text import Text
from textual.screen import Screen

from nictune.app.files.growing import GrowingFile
from nictune.app.files.snapshots import Results, kind_name, new_path
from nictune.app.invocation import command_for
from nictune.app.publish import publish_beside
from nictune.app.reports.search import headline
from nictune.app.reports.trial import consent_lines
from nictune.app.ui.dialogs.base import Menu, Question
from nictune.app.ui.dialogs.search import TuneDialog
from nictune.app.ui.dialogs.sweep import SweepDialog
from nictune.app.ui.jobs import attempt, tell
from nictune.app.ui.panes.results.trial import verdict_line
from nictune.app.ui.view import HostView
from nictune.app.workflows.change.lease import Lease
from nictune.app.workflows.change.proposals import Staged, add, propose
from nictune.app.workflows.host.activity import EXPERIMENTS, Progress, RunPhase, Task
from nictune.app.workflows.measure.existing_traffic import settled
from nictune.app.workflows.measure.search import (
    DEFAULT_MINUTES,
    MAX_MINUTES,
    least_minutes,
    plan_tuning,
    run_tuning,
    space_of,
)
from nictune.app.workflows.measure.sweep import keys_of, preview_sweep, run_sweep
from nictune.app.workflows.measure.sweep_targets import open_targets
from nictune.app.workflows.measure.trial import order_for, plan_trial, run_trial, trial_resets
from nictune.app.workflows.shutdown import on_stop_signals
from nictune.backends.demos import own_goal
from nictune.core.display.text import listed, minutes_text
from nictune.core.errors import InputError
from nictune.core.measure.effect import Verdict
from nictune.core.measure.figures import goals
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.sweep import Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning
from nictune.widgets.palette import palette_of
from nictune.widgets.preview import plan_lines

from .apply import ApplyActions
from .load import current_load

Planned = TypeVar("Planned", Trial, Sweep)

_PAIRS = {3: "quick; finds only large effects", 6: "the default", 12: "finer", 24: "for small effects"}


class Experiments:
    def __init__(
        self, screen: Screen[None], view: HostView, apply: ApplyActions, show: Callable[[], Awaitable[None]]
    ) -> None:
        self._screen, self._view, self._apply, self._show = screen, view, apply, show
        self._session = view.session
        self._report: Callable[[Progress | None], None] = lambda progress: None
        self._last_sweep: Sweep | None = None
        self._client_leases: list[Lease] = []

    async def may_leave(self) -> bool:
        """The console cannot undo on a client, and a message about one would vanish with it."""
        if not (names := sorted({lease.name for lease in self._client_leases if lease.outstanding()})):
            return True
        ssh_config = self._session.connection.options.ssh_config
        lines = [
            f"A sweep's change may still be in force on {listed(names)}. To make sure that it is gone:",
            "",
            *(shlex.join([*command_for("undo", name, ssh_config), "--unfinished"]) for name in names),
        ]
        return await Question("Leave all the same?", lines, {"l": "Leave", "n": "Stay"}).ask() == "l"

    def _on_signal(self, number: int) -> None:
        self._screen.run_worker(self._stop_and_exit(number), group="stop")

    async def _stop_and_exit(self, number: int) -> None:
        """Drawing on a terminal that has hung up blocks for ever, so nothing more is drawn."""
        with self._screen.app.batch_update():
            await self._view.activity.stop(*EXPERIMENTS)
        self._screen.app.exit(return_code=128 + number)

    async def start_or_stop(self, task: Task) -> None:
        """The key of any experiment stops the one that runs."""
        view = self._view
        if view.activity.is_running(*EXPERIMENTS):
            await view.activity.stop(*EXPERIMENTS)
            return
        load = current_load(view)
        self._session.transport.require_writable()
        with view.activity.doing(task, view.changed) as self._report:
            converse = {Task.TRIAL: self._trial, Task.SWEEP: self._sweep, Task.SEARCH: self._tune}[task]
            self._report(Progress(RunPhase.PREPARING))
            load = await settled(self._session, load)
            self._report(None)
            await converse(load)

    async def _trial(self, load: LoadSpec) -> None:
        session, staged = self._session, self._view.staged
        if not staged.wanted:
            raise InputError(
                "Nothing is staged to try.", "Drag a queue, choose a preset or edit a tunable first."
            )
        if not await self._apply.become_root(session):
            return
        proposal = propose(session, staged)
        lines = plan_lines(proposal.plan, palette_of(self._screen))
        planned = plan_trial(session, proposal, load)
        if confirmed := await self._confirm(planned, lines, lambda trial: trial_resets(trial, proposal)):
            async with self._running(confirmed) as keep:
                done = await run_trial(session, proposal, confirmed, keep, self._report)
            await self._decide(done, staged)

    async def _decide(self, trial: Trial, staged: Staged) -> None:
        view = self._view
        lines = verdict_line(trial, palette_of(self._screen)), "", "The host is as it was before the trial."
        title = "Keep the change?" if trial.verdict is Verdict.BETTER else "Keep the change all the same?"
        answers = {"k": "Keep", "d": "Discard", "n": "Leave it staged"}
        answer = await Question(title, lines, answers).ask()
        if answer == "k":
            await self._apply.apply_proposal(propose(self._session, staged))
        elif answer == "d":
            view.stage(view.staged.without(staged.wanted))

    async def _sweep(self, load: LoadSpec) -> None:
        session = self._session
        if (planned := await SweepDialog(self._view, load, self._last_sweep).ask()) is None:
            return
        self._last_sweep = planned
        self._report(Progress(RunPhase.PREPARING))
        async with open_targets(session, load, keys_of(planned), self._view.staged.policy) as targets:
            for lease in targets.leases.values():
                if not await self._apply.become_root(lease.session):
                    return
            commands, resets = await preview_sweep(targets, planned)
            self._report(None)
            if confirmed := await self._confirm(planned, list(map(Text, commands)), lambda sweep: resets):
                self._client_leases += [
                    each for each in targets.leases.values() if each.session is not session
                ]
                async with self._running(confirmed) as keep:
                    await run_sweep(session, targets, confirmed, keep, self._report)
                tell("The sweep has ended, and every host is as it was.")

    async def _tune(self, load: LoadSpec) -> None:
        session, view = self._session, self._view
        if not await self._apply.become_root(session):
            return
        goal = own_goal(session.transport)
        minutes = min(MAX_MINUTES, max(DEFAULT_MINUTES, 2 * least_minutes(load)))
        planned = plan_tuning(session, load, goal if goal in goals(load) else None, minutes)
        question = TuneDialog(planned, lambda tuning: space_of(session, tuning))
        if (confirmed := await question.ask()) is None:
            return
        async with self._running(confirmed) as keep:
            done = await run_tuning(session, confirmed, keep, self._report)
        if done.settings:
            mixed = sorted(view.staged.wanted.keys() - done.settings.keys())
            note = f"{listed(mixed, 2)}: staged earlier, and not part of what was measured."
            view.stage(add(session, view.staged, done.settings, [note] if mixed else []))
        then = "Its winner is staged." if done.settings else f"{headline(done).capitalize()}."
        tell(f"The search has ended, and the host is as it was. {then}")

    async def _confirm(
        self, planned: Planned, commands: Sequence[Text], resets: Callable[[Planned], int]
    ) -> Planned | None:
        """The goal, the pairs and the tolerance of loss can be changed here, and never afterwards."""
        while (answer := await self._question(planned, commands, resets(planned)).ask()) in ("g", "p", "t"):
            if answer == "t":
                planned = replace(planned, tolerate_loss=not planned.tolerate_loss)
            elif answer == "g":
                options = {key: (key, measure.name) for key, measure in goals(planned.load).items()}
                planned = replace(
                    planned, goal=await Menu("Judge by", options, planned.goal).ask() or planned.goal
                )
            elif isinstance(planned, Trial):
                counts = {str(pairs): (str(pairs), about) for pairs, about in _PAIRS.items()}
                chosen = await Menu("Pairs of runs", counts, str(planned.pairs)).ask()
                pairs = int(chosen or planned.pairs)
                planned = replace(planned, pairs=pairs, order=order_for(self._session, pairs))
        if answer == "n":  # it has the focus, so enter gives it too
            tell(f"The {kind_name(planned)} was cancelled. Nothing was changed.")
        return planned if answer == "y" else None

    def _question(self, planned: Trial | Sweep, commands: Sequence[Text], resets: int) -> Question:
        load, is_trial = planned.load, isinstance(planned, Trial)
        runs = 2 * planned.pairs if isinstance(planned, Trial) else planned.run_count
        least = minutes_text(runs * (load.seconds + load.warmup))
        facts = (
            f"Load  {load.describe()}",
            *load.command_lines(),
            f"Goal  {planned.measure.name}",
            f"Runs  {runs}, at least {least}. Every host ends as it began.",
            *consent_lines(resets, planned.tolerate_loss),
            "",
        )
        named = self._view.staged.title or "the staged changes"
        title = f"{f'Try {named}' if is_trial else 'Sweep'} on {planned.host}?"
        pairs = {"p": "Pairs"} if is_trial else {}
        loss = "Stop on loss" if planned.tolerate_loss else "Tolerate loss"
        answers = {"y": "Start", "g": "Goal", **pairs, "t": loss, "n": "Cancel"}
        return Question(title, [*facts, *commands], answers)

    @asynccontextmanager
    async def _running(self, planned: Results) -> AsyncIterator[Callable[[Results], None]]:
        view, file = self._view, GrowingFile(new_path(planned))

        def keep(results: Results) -> None:
            view.show_results(results)
            file.save(results)

        view.show_results(planned)
        self._report(Progress(RunPhase.STARTING))
        try:
            await self._show()
            with on_stop_signals(self._on_signal):
                yield keep
        finally:
            self._report(None)
            view.check_drift()
            if isinstance(view.results, Tuning) and view.results.probes:
                with attempt():  # its error must not take the place of the search's
                    publish_beside(file.path, view.results)
