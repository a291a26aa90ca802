"""A sweep: set, read back, measure, for each point. Every host ends as it began."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from nictune.app.workflows.change.lease import Refused, experiment, require_ready
from nictune.app.workflows.host.activity import OnProgress, Progress, RunPhase, ignore_progress, within
from nictune.app.workflows.host.session import Session
from nictune.backends.tunables.spelling import Ambiguous
from nictune.core.display.text import printable
from nictune.core.errors import ConnectionLost, HostError, InputError, NictuneError
from nictune.core.host.settings import Values, differences
from nictune.core.measure import validity
from nictune.core.measure.figures import Figures, goal_for
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.sweep import MAX_POINTS, MAX_REPEATS, Axis, Place, Point, Sweep

from .countdown import Countdown
from .harm_watch import Harmed, HarmWatch
from .load import check_load
from .recorder import now
from .sweep_targets import SweepTargets


def plan_sweep(
    session: Session,
    load: LoadSpec,
    axes: Sequence[Axis],
    held: Values,
    goal: str | None = None,
    repeats: int = 1,
    label: str = "",
) -> Sweep:
    require_ready(session)
    varied = [axis.key for axis in axes]
    if not 1 <= len(axes) <= 2:
        raise InputError("A sweep varies one or two things.", "Give each as KEY=VALUE,VALUE,...")
    if len({*varied, *held}) < len(varied) + len(held):
        raise InputError("A key is given twice.", "Vary it or hold it, once.")
    if not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"A point is measured 1 to {MAX_REPEATS} times.")
    host, name, key = session.host, printable(label or " by ".join(varied)), goal_for(load, goal).key
    sweep = Sweep(name, now(), host.name, host.simulated, load, key, tuple(axes), held, repeats)
    if sweep.size > MAX_POINTS:
        raise InputError(f"That makes {sweep.size} points.", f"The limit is {MAX_POINTS}.")
    return sweep


def keys_of(sweep: Sweep) -> list[str]:
    return [*sweep.held, *(axis.key for axis in sweep.axes)]


def _values_at(sweep: Sweep, place: Place) -> Values:
    return sweep.held | {axis.key: value for axis, value in zip(sweep.axes, place, strict=True)}


async def preview_sweep(targets: SweepTargets, sweep: Sweep) -> tuple[list[str], int]:
    """Nothing is changed. Each different command is listed once, with the most link resets in all.

    A bad value is only skipped. But one with two meanings is an error, and so is a key that fits no point.
    """
    await targets.read_start(keys_of(sweep))
    lines, errors, resets = dict[str, None](), [], 0
    for place in sweep.places():
        try:
            commands, resetting = await targets.check(_values_at(sweep, place))
        except Ambiguous:
            raise
        except InputError as error:
            errors.append(error)
        else:
            lines |= dict.fromkeys(commands)
            resets += 2 * resetting
    if len(errors) == sweep.size:
        raise errors[0]
    skipped = dict.fromkeys(f"# Will be skipped: {error.cause}" for error in errors)
    return [printable(line) for line in (*lines, *skipped)], resets


async def run_sweep(
    session: Session,
    targets: SweepTargets,
    sweep: Sweep,
    keep: Callable[[Sweep], None] = lambda sweep: None,
    progress: OnProgress = ignore_progress,
) -> Sweep:
    """`keep` gets the sweep after each point, so that a stop loses none."""
    countdown = Countdown(session.clock, sweep.run_count, sweep.load)

    def timed(update: Progress) -> None:
        progress(countdown.timed(update))

    def tell(update: Progress) -> None:
        timed(update.within(f"point {len(sweep.points) + 1}/{sweep.size}"))

    timed(Progress(RunPhase.CHECKING))
    await check_load(session, sweep.load)
    async with experiment(session, "sweep", targets.leases.values()):
        if not sweep.tolerate_loss:
            await targets.harm_watch.look(timed)
        countdown.begin()
        sweep = replace(sweep, start=await _start(targets.harm_watch, timed))
        countdown.ran()
        try:
            for place in sweep.places():
                point = await _measure(session, targets, sweep, place, tell)
                countdown.ran(len(point.runs), skipped=sweep.repeats - len(point.runs))
                keep(sweep := replace(sweep, points=(*sweep.points, point)).evened())
                targets.harm_watch.require_recovery()
        except NictuneError as error:
            if not sweep.points:
                raise
            keep(sweep := replace(sweep, failure=printable(str(error))))
        progress(Progress(RunPhase.RESTORING, "every host"))
    return sweep


async def _start(watch: HarmWatch, progress: OnProgress) -> Figures:
    """Harm and costs are judged against this run. It may fail, and a point may still work."""
    try:
        snapshot = await watch.plain_run("", within("baseline", progress))
    except ConnectionLost:
        raise
    except HostError:
        return {}
    return {} if snapshot.invalid else snapshot.figures()


async def _measure(
    session: Session, targets: SweepTargets, sweep: Sweep, place: Place, progress: OnProgress
) -> Point:
    values = _values_at(sweep, place)
    progress(Progress(RunPhase.CHANGING, f"to {', '.join(place)}"))
    try:
        await targets.switch_to(values)
    except (InputError, Refused) as refusal:
        return Point(place, refused=printable(str(refusal)))

    on_clients, load = await targets.read_clients(), targets.load_for(values)
    point = Point(place, tuple([await targets.read(axis.key, values) for axis in sweep.axes]))
    point = replace(point, commands=targets.commands())
    while len(point.runs) < sweep.repeats and not point.invalid:
        run = targets.harm_watch.changed_run(
            "", load, targets.restore, lambda: targets.switch_to(values), progress
        )
        point = await _with_run(point, run)
    if point.stopped:
        return point
    drifted = validity.drift(differences(on_clients, await targets.read_clients()), session.host)
    return replace(point, invalid=(*point.invalid, *drifted))


async def _with_run(point: Point, run: Awaitable[Snapshot]) -> Point:
    try:
        snapshot = await run
    except Harmed as harm:
        return replace(point, invalid=(printable(str(harm)),), stopped=True)
    except ConnectionLost:
        raise
    except HostError as error:  # this point's own settings may be what keeps the load from starting
        return replace(point, invalid=(printable(str(error)),))
    cautions = tuple(dict.fromkeys((*point.cautions, *snapshot.cautions)))
    return replace(point, runs=(*point.runs, snapshot.figures()), invalid=snapshot.invalid, cautions=cautions)
