"""A lesson is first played on the demo's twin, by its own answers. That gives each step a known start."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from nictune.app.files.journal import Journal, Undone
from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.apply import ApplyControl, carry_out
from nictune.app.workflows.change.lock import locked
from nictune.app.workflows.host.session import Session
from nictune.backends import demos, scenarios
from nictune.core.change.readback import awaits_reboot
from nictune.core.change.undo import Action
from nictune.core.errors import InputError
from nictune.core.host.host import Host, NicKind
from nictune.core.host.settings import Values
from nictune.core.lessons.lesson import Lesson, LessonStep
from nictune.core.measure.load_spec import LoadSpec

_LEAST_NOISE = 0.005  # counters are whole numbers even where there is no other


class Checkpoint(Struct, frozen=True):
    """The host and its load are like this between two steps."""

    settings: bytes  # the simulator's own
    values: Values
    load: LoadSpec | None = None


class Solution(Struct, frozen=True):
    staged: proposals.Staged
    wanted: Values  # with all that it implies


class Rehearsal(Struct, frozen=True):
    lesson: Lesson
    checkpoints: tuple[Checkpoint, ...]  # one before each step, and one after the last
    solutions: tuple[Solution, ...]
    noise: float  # the share by which a reading can move by itself


@asynccontextmanager
async def twin_of(session: Session) -> AsyncIterator[Session]:
    connection = await session.connection.to_twin()
    twin = Session(connection, await connection.platform.survey())
    with TemporaryDirectory(prefix="nictune-") as folder:
        twin.journal = Journal(Path(folder) / "journal")
        yield twin


def checkpoint_of(session: Session, load: LoadSpec | None = None) -> Checkpoint:
    return Checkpoint(demos.demo_settings(session.transport), session.host.restorable(), load)


async def rehearse(session: Session, lesson: Lesson) -> Rehearsal:
    """A step that cannot be finished raises an error with its line."""
    scenario = demos.own_scenario(session.transport)
    assert scenario
    async with twin_of(session) as twin:
        ports = tuple(nic.name for nic in twin.host.nics if nic.kind is NicKind.PORT)
        lesson = replace(lesson, ports=lesson.ports or ports)
        with _blaming(f"{lesson.places[0]}the setup"):
            await _apply(twin, await _staged(twin, lesson.setup))
        checkpoints, solutions = [checkpoint_of(twin)], []
        for step, place in zip(lesson.steps, lesson.places[1:], strict=True):
            load = checkpoints[-1].load
            with _blaming(f"{place}the step {step.title!r}"):
                if not step.goal.missing(twin.host, load):
                    raise InputError("its goal is met before it begins.", "Ask for what is not so yet.")
                if scenario.load and step.goal.lacks_load(load):
                    load = replace(scenario.load, warmup=0, bind=step.goal.load == "bound")
                solutions.append(await _solve(twin, lesson, step, load))
            checkpoints.append(checkpoint_of(twin, load))
    noise = max(_LEAST_NOISE, 2 * scenario.swell + scenario.noise)
    return Rehearsal(lesson, tuple(checkpoints), tuple(solutions), noise)


@contextmanager
def _blaming(part: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{part}: {error.cause}", error.remedy) from None


async def _staged(twin: Session, settings: Values) -> proposals.Staged:
    return await proposals.assign_all(twin, proposals.Staged(), list(settings.items()))


async def _solve(twin: Session, lesson: Lesson, step: LessonStep, load: LoadSpec | None) -> Solution:
    _check_readings(twin.host, step)
    staged = await _staged(twin, step.answer.settings)
    if step.answer.preset:
        staged = proposals.preset(twin, staged, step.answer.preset, lesson.ports)
    wanted = await _apply(twin, staged)
    if missing := step.goal.missing(twin.host, load):
        raise InputError(f"after its answer, {missing}.", "Give an `answer` that reaches the `goal`.")
    return Solution(staged, wanted)


async def _apply(twin: Session, staged: proposals.Staged) -> Values:
    """The host comes to rest: it reboots if it must, and whatever moves pins has had its turn."""
    if not staged.wanted:
        return {}
    proposal = proposals.propose(twin, staged)
    outcome = await carry_out(twin, proposal, control=ApplyControl(confirm=_keep))
    if not outcome.ok:
        raise InputError(f"the host refuses it. {outcome.summary}")
    if needs_reboot(twin.host, staged.wanted):
        demos.reboot_running_demo(twin.transport)
        await twin.refresh()
    if twin.host.is_balanced:
        await twin.clock.sleep(scenarios.BALANCE_SECONDS + 1)
        await twin.refresh()
    return proposal.wanted


def _check_readings(host: Host, step: LessonStep) -> None:
    for reading in step.watch.values():
        if reading.cpu is not None and reading.cpu not in host.topology.ids:
            raise InputError(f"it watches CPU {reading.cpu}, which the host lacks.")
        if reading.queue and all(queue.id != reading.queue for queue in host.queues):
            raise InputError(f"it watches {reading.queue!r}, which is no queue.", "Write it as eth0/q3.")


async def _keep() -> bool:
    return True


def needs_reboot(host: Host, wanted: Values) -> bool:
    return any(awaits_reboot(host, key, value) for key, value in wanted.items())


async def put_back(session: Session, checkpoint: Checkpoint) -> None:
    """To nictune this is a reboot, after which nothing is left to undo. It works only on a demo."""
    session.transport.require_writable()
    async with locked(session, Action.UNDO), session.turn:
        demos.boot_demo_with(session.transport, checkpoint.settings)
        await session.survey()
        for entry in session.standing():  # next-boot values would outlast a real one
            session.journal.append(Undone(entry.id))
