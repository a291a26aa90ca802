"""The commands that change a host only to measure it: trial and sweep."""

import asyncio
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ...core.errors import NictuneError
from ...core.figures import GOALS
from ...core.plan import Policy
from ...core.statistics import DEFAULT_PAIRS, Verdict
from ...core.sweep import MAX_REPEATS, Sweep, parse_axis
from ...core.text import counted
from ...core.trial import MAX_PAIRS, Trial
from ..files.loads import read_load
from ..files.snapshots import new_path, save
from ..publishing import check_output, publish
from ..reports import sweep as sweeps
from ..reports.numbers import figure
from ..reports.trial import trial_json, trial_text
from ..workflows.ending import on_stop_signals
from ..workflows.knobs import open_knobs
from ..workflows.session import Session
from ..workflows.staging import propose
from ..workflows.sweep import keys_of, plan_sweep, preview_sweep, run_sweep
from ..workflows.trial import plan_trial, run_trial
from .asking import YES, become_root, confirm
from .looking import JSON, MASK
from .options import FILE, Changes, connected, split_assignment, takes_changes
from .progress import Meter


def _measuring(command: Callable[..., Any]) -> Callable[..., Any]:
    options = (
        click.option(
            "--load", "load_file", type=FILE, required=True, metavar="FILE", help="The load to run."
        ),
        click.option("--goal", type=click.Choice(GOALS), help="[default: throughput, or pps without a load]"),
        click.option("--label", default="", help="A name for the results."),
        click.option(
            "-o",
            "--output",
            "outputs",
            type=FILE,
            multiple=True,
            metavar="FILE",
            help=".html, .md, .csv or .json",
        ),
        MASK,
        JSON,
        YES,
    )
    for option in reversed(options):
        command = option(command)
    return command


class _Keeper:
    """Saves the results as they come, and writes the files asked for however the work ends."""

    def __init__(self, empty: Trial | Sweep, outputs: Sequence[Path], masked: bool) -> None:
        for output in outputs:
            check_output(output, masked)
        self.meter, self._path, self._outputs, self._masked = Meter(), new_path(empty), outputs, masked
        self._kept: Trial | Sweep | None = None
        self._told = 0

    def keep(self, results: Trial | Sweep) -> None:
        self._kept = results
        save(self._path, results)
        for line in (lines := _steps(results))[self._told :]:
            self.meter.say(line)
        self._told = len(lines)

    @contextmanager
    def working(self) -> Iterator[None]:
        task = asyncio.current_task()
        assert task
        try:
            with on_stop_signals(lambda number: task.cancel()), self.meter:
                yield
        except asyncio.CancelledError:
            raise NictuneError("Stopped. Every host is as it was.") from None
        finally:
            if self._kept:
                for output in self._outputs:
                    publish(output, [self._kept], self._masked)
                self.meter.say(f"Saved {', '.join(map(str, (*self._outputs, self._path)))}")


def _steps(results: Trial | Sweep) -> list[str]:
    if isinstance(results, Sweep):
        found = (
            f"{results.name_of(p.read or p.asked)}: {sweeps.cell(results, p.asked)}" for p in results.points
        )
        return [f"point {number}/{results.size}  {text}" for number, text in enumerate(found, 1)]
    found = (
        f"{run.arm}  {figure(run.figures.get(results.goal), results.measure.unit)}" for run in results.runs
    )
    return [f"run {number}/{2 * results.pairs}  {text}" for number, text in enumerate(found, 1)]


@click.command()
@connected
@takes_changes
@click.option("--pairs", type=click.IntRange(2, MAX_PAIRS), default=DEFAULT_PAIRS, show_default=True)
@_measuring
async def trial(
    session: Session,
    changes: Changes,
    pairs: int,
    load_file: Path,
    goal: str | None,
    label: str,
    outputs: tuple[Path, ...],
    mask: bool,
    as_json: bool,
    yes: bool,
) -> None:
    """Test changes against the present settings, and give a verdict. The host ends as it began."""
    load, staged = read_load(load_file), await changes.stage(session)
    await become_root(session)
    proposal = propose(session, staged)
    planned = plan_trial(session, proposal, load, goal, pairs, label)
    keeper = _Keeper(planned, outputs, mask)
    click.echo(proposal.plan.text(), err=True)
    keeper.meter.say(f"# {2 * pairs} runs of {load.describe()}. Goal: {planned.measure.name}.")
    if not yes:
        confirm(f"Apply and undo these on {session.host.name}, by turns?")
    with keeper.working():
        done = await run_trial(session, proposal, planned, keeper.keep, keeper.meter.show)
    click.echo(json.dumps(trial_json(done), indent=2) if as_json else trial_text(done))
    if done.verdict is Verdict.INVALID:
        raise NictuneError("The trial is invalid.", done.invalid[0])


@click.command()
@connected
@click.option(
    "--vary",
    "axes",
    multiple=True,
    required=True,
    metavar="KEY=V1,V2,...",
    help="Once for a curve, twice for a grid. KEY is a setting, CLIENT:SETTING, size or streams.",
)
@click.option("--set", "held", multiple=True, metavar="KEY=VALUE", help="Hold this for the whole sweep.")
@click.option(
    "--repeats", type=click.IntRange(1, MAX_REPEATS), default=1, help="Runs at each point.  [default: 1]"
)
@_measuring
async def sweep(
    session: Session,
    axes: tuple[str, ...],
    held: tuple[str, ...],
    repeats: int,
    load_file: Path,
    goal: str | None,
    label: str,
    outputs: tuple[Path, ...],
    mask: bool,
    as_json: bool,
    yes: bool,
) -> None:
    """Measure each value of one thing, or each pair of values of two. Every host ends as it began."""
    load, fixed = read_load(load_file), dict(map(split_assignment, held))
    planned = plan_sweep(session, load, list(map(parse_axis, axes)), fixed, goal, repeats, label)
    keeper = _Keeper(planned, outputs, mask)
    async with open_knobs(session, load, keys_of(planned), Policy()) as knobs:
        for loan in knobs.loans.values():
            await become_root(loan.session)
        size = f"# {counted(planned.size, 'point')} of {load.describe()}. Goal: {planned.measure.name}."
        for line in (*await preview_sweep(knobs, planned), size):
            keeper.meter.say(line)
        if not yes:
            confirm("Run these, and undo each before the next?")
        with keeper.working():
            done = await run_sweep(session, knobs, planned, keeper.keep, keeper.meter.show)
    click.echo(json.dumps(sweeps.sweep_json(done), indent=2) if as_json else sweeps.sweep_text(done))
    if done.failure or not done.best:
        raise NictuneError(
            "The sweep ended early." if done.failure else "No point was measured.", done.failure
        )


COMMANDS = (trial, sweep)
