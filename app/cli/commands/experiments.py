"""The commands that change a host only to measure it: trial, sweep and tune."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
from msgspec.structs import replace

from nictune.app.cli.change_options import Changes, split_assignment, takes_changes
from nictune.app.cli.connecting import command_for_this_target, connected
from nictune.app.cli.options import FILE, JSON, MASK, OUTPUT, Decorator, gathered
from nictune.app.cli.prompts import YES, become_root, confirm
from nictune.app.cli.result_saver import ResultSaver
from nictune.app.files.loads import read_load
from nictune.app.files.snapshots import Results
from nictune.app.publish import is_profile
from nictune.app.renderings import EXPERIMENTS
from nictune.app.reports.search import scope_lines
from nictune.app.reports.trial import consent_lines
from nictune.app.workflows.change.proposals import look_up, propose
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.measure import search
from nictune.app.workflows.measure.existing_traffic import settled
from nictune.app.workflows.measure.search import DEFAULT_MINUTES
from nictune.app.workflows.measure.sweep import keys_of, plan_sweep, preview_sweep, run_sweep
from nictune.app.workflows.measure.sweep_targets import open_targets
from nictune.app.workflows.measure.trial import plan_trial, run_trial, trial_resets
from nictune.backends.demos import own_goal, own_load
from nictune.core.change.plan import Policy
from nictune.core.display.text import counted, listed
from nictune.core.errors import InputError, NictuneError, did_you_mean
from nictune.core.host.keys import process_key
from nictune.core.measure import figures
from nictune.core.measure.effect import DEFAULT_PAIRS, Verdict
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.sweep import MAX_REPEATS, parse_axis
from nictune.core.measure.trial import MAX_PAIRS
from nictune.core.search import result as tuning
from nictune.core.search.budget import FEWEST_RUNS
from nictune.core.search.factors import Kind

_FORMATS = ".html, .md, .csv or .json"


@dataclass(frozen=True)
class ExperimentOptions:
    load_file: Path | None
    goal: str | None
    label: str
    outputs: tuple[Path, ...]
    tolerate_loss: bool
    as_json: bool
    yes: bool

    async def load_and_goal(self, session: Session) -> tuple[LoadSpec, str | None]:
        if self.load_file:
            return await settled(session, read_load(self.load_file)), self.goal
        if (load := own_load(session.transport)) is None:
            raise InputError("No load was given, and this host brings none of its own.", "Add --load FILE.")
        return await settled(session, load), self.goal or own_goal(session.transport)

    def ask(self, question: str, resets: int) -> None:
        if not self.yes:
            confirm(f"{question}, with up to {counted(resets, 'link reset')}?" if resets else f"{question}?")

    def print(self, results: Results, **more_json: object) -> None:
        forms = EXPERIMENTS[type(results)]
        if self.as_json:
            click.echo(json.dumps(forms.json(results) | more_json, indent=2))
        else:
            click.echo(forms.text(results))


def _takes_options(goals: Sequence[str] = figures.GOALS, formats: str = _FORMATS) -> Decorator:
    return gathered(
        "options",
        ExperimentOptions,
        click.option(
            "--load", "load_file", type=FILE, metavar="FILE", help="The load to run. A demo has its own."
        ),
        click.option(
            "--goal",
            metavar="FIGURE",
            shell_complete=lambda context, option, begun: [goal for goal in goals if goal.startswith(begun)],
            help=f"{', '.join(goals)}, or a command's own.  [default: the load's first, or else pps]",
        ),
        click.option("--label", default="", help="A name for the results."),
        click.option("-o", "--output", "outputs", type=OUTPUT, multiple=True, metavar="FILE", help=formats),
        click.option("--tolerate-loss", is_flag=True, help="Go on even if a change harms other traffic."),
        MASK,
        JSON,
        YES,
    )


@click.command()
@connected
@takes_changes
@click.option("--pairs", type=click.IntRange(2, MAX_PAIRS), default=DEFAULT_PAIRS, show_default=True)
@_takes_options()
async def trial(session: Session, changes: Changes, pairs: int, options: ExperimentOptions) -> None:
    """Test changes against the present settings, and give a verdict. The host ends as it began."""
    load, goal = await options.load_and_goal(session)
    staged = await changes.stage(session, load)
    await become_root(session)
    await session.read_site()
    proposal = propose(session, staged)
    planned = plan_trial(session, proposal, load, goal, pairs, options.label)
    planned = replace(planned, tolerate_loss=options.tolerate_loss)
    saver = ResultSaver(planned, options.outputs)
    click.echo(proposal.plan.text(), err=True)
    resets = trial_resets(planned, proposal)
    saver.status.comment(f"{2 * pairs} runs of {load.describe()}. Goal: {planned.measure.name}.")
    saver.status.comment(*load.command_lines(), *consent_lines(resets, planned.tolerate_loss))
    options.ask(f"Apply and undo these on {session.host.name}, by turns", resets)
    with saver.working():
        done = await run_trial(session, proposal, planned, saver.keep, saver.status.show)
    options.print(done)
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
@_takes_options()
async def sweep(
    session: Session, axes: tuple[str, ...], held: tuple[str, ...], repeats: int, options: ExperimentOptions
) -> None:
    """Measure each value of one thing, or each pair of values of two. Every host ends as it began."""
    load, goal = await options.load_and_goal(session)
    fixed = dict(map(split_assignment, held))
    planned = plan_sweep(session, load, list(map(parse_axis, axes)), fixed, goal, repeats, options.label)
    planned = replace(planned, tolerate_loss=options.tolerate_loss)
    saver = ResultSaver(planned, options.outputs)
    async with open_targets(session, load, keys_of(planned), Policy()) as targets:
        for lease in targets.leases.values():
            await become_root(lease.session)
        size = f"{counted(planned.size, 'point')} of {load.describe()}. Goal: {planned.measure.name}."
        commands, resets = await preview_sweep(targets, planned)
        for line in commands:
            saver.status.say(line)
        saver.status.comment(size, *load.command_lines(), *consent_lines(resets, planned.tolerate_loss))
        options.ask("Run these, and undo each before the next", resets)
        with saver.working():
            done = await run_sweep(session, targets, planned, saver.keep, saver.status.show)
    options.print(done)
    if done.failure:
        raise NictuneError("The sweep ended early.", done.failure)
    if not done.best:
        raise NictuneError("No point was measured.")


def _kinds(text: str) -> list[Kind]:
    names, known = [name.strip() for name in text.split(",")], [kind.value for kind in Kind]
    for name in (name for name in names if name not in known):
        remedy = f"{did_you_mean(name, known)} Choose from: {', '.join(known)}."
        raise InputError(f"There is no kind of setting named {name!r}.", remedy.strip())
    return list(map(Kind, names))


@click.command()
@connected
@click.option(
    "--minutes", type=float, default=DEFAULT_MINUTES, show_default=True, help="For the search and its trial."
)
@click.option("--runs", type=click.IntRange(FEWEST_RUNS), metavar="N", help="At most this many runs in all.")
@click.option(
    "--kinds",
    default=",".join(Kind),
    metavar="KIND,...",
    help=f"What it may touch.  [default: {', '.join(Kind)}]",
)
@click.option("--allow-resets", is_flag=True, help="Also try changes that reset the link. --yes does not.")
@click.option("--allow-restricted", is_flag=True, help="Also try AIX's restricted tunables. --yes does not.")
@click.option("--nic", "nics", multiple=True, metavar="NIC", help="[default: the ports that carry the load]")
@click.option("--process", "processes", multiple=True, metavar="PID|NAME", help="It may bind this process.")
@_takes_options(tuning.GOALS, "A report (.html, .md, .csv, .json) or the profile (.yaml).")
async def tune(
    session: Session,
    minutes: float,
    runs: int | None,
    kinds: str,
    allow_resets: bool,
    allow_restricted: bool,
    nics: tuple[str, ...],
    processes: tuple[str, ...],
    options: ExperimentOptions,
) -> None:
    """Search for better settings, and confirm the best in a fresh trial. The host ends as it began."""
    load, goal = await options.load_and_goal(session)
    await session.open_interfaces(nics)
    planned = search.plan_tuning(session, load, goal, minutes, _kinds(kinds), nics, options.label, runs)
    planned = search.with_consent(planned, allow_resets, allow_restricted)
    planned = replace(planned, tolerate_loss=options.tolerate_loss)
    saver = ResultSaver(planned, options.outputs)
    await become_root(session)
    for process in processes:
        await look_up(session, process_key(process))
    space = search.space_of(session, planned)
    ports, resets = listed(planned.scope.ports), search.most_resets(planned, space)
    saver.status.comment(*scope_lines(planned, space, resets))
    if space.needs_resets:
        saver.status.comment("To try what resets the link, add --allow-resets.")
    if space.has_restricted and not allow_restricted:
        saver.status.comment("To try restricted tunables, add --allow-restricted.")
    options.ask(f"Change {ports} on {session.host.name}, and undo each change", resets)
    with saver.working():
        done = await search.run_tuning(session, planned, saver.keep, saver.status.show)
    profile = next((str(path) for path in saver.written if is_profile(path)), None)
    options.print(done, profile=profile, files=list(map(str, saver.written)))
    if profile:
        line = shlex.join([*command_for_this_target("apply"), "--profile", profile])
        saver.status.say(f"To use these settings: {line}")
    if done.verdict is Verdict.INVALID:
        raise NictuneError("The search has no result.", done.invalid[0])
