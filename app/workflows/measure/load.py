"""Running a load, from the check of its clients to the end of its last stream."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager

from msgspec.structs import replace

from nictune.app.workflows.host.activity import OnProgress, Progress, RunPhase, ignore_progress
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import uninterrupted
from nictune.backends.load.base import LoadRun
from nictune.core.display.text import minutes_text
from nictune.core.errors import HostError
from nictune.core.measure.load_result import LoadState
from nictune.core.measure.load_spec import MAX_SECONDS, LoadSpec

_POLL_SECONDS = 0.25


class RunObserver:
    """A subclass can read the host at every stage of a run."""

    async def poll(self) -> None:
        """A reading may be taken now, if one is due."""

    async def during(self, work: Awaitable[None]) -> None:
        await work

    async def linger(self) -> None:
        """The window is over, and the load still runs."""


NO_OBSERVER = RunObserver()


async def check_load(session: Session, spec: LoadSpec) -> None:
    """A load that could not start raises its error now."""
    if not spec.passive:
        run = session.connection.load_run(spec, session.host)
        try:
            await run.check()
        finally:
            await uninterrupted(run.stop())


@asynccontextmanager
async def running_load(
    session: Session, spec: LoadSpec, progress: OnProgress = ignore_progress, by: RunObserver = NO_OBSERVER
) -> AsyncIterator[LoadRun]:
    """The block begins when every stream flows and is warm. However it ends, nothing is left running."""
    run, clock = session.connection.load_run(spec, session.host), session.clock
    try:
        progress(Progress(RunPhase.CHECKING))
        await by.during(run.start())
        while (result := run.result()).state is LoadState.STARTING:
            progress(Progress(RunPhase.STARTING, f"{result.alive}/{spec.streams} streams", run))
            await clock.sleep(_POLL_SECONDS)
            await by.poll()
        if result.state is LoadState.FAILED and not spec.is_command:
            raise HostError(f"The load did not start. {' '.join(result.problems)}")
        await warm_up(session, spec.warmup, run, progress, by)
        yield run
        progress(Progress(RunPhase.COLLECTING, load=run))
        await by.during(run.finish())
    finally:
        await uninterrupted(run.stop())


def lasting(spec: LoadSpec) -> LoadSpec:
    """Only nictune ends such a load, or its silence does. A day is the limit for one that is forgotten."""
    return replace(spec, seconds=MAX_SECONDS)


async def hold_load(session: Session, spec: LoadSpec, progress: OnProgress) -> None:
    """The load runs until the caller is cancelled. A lost stream ends it with an error."""
    clock = session.clock
    async with running_load(session, lasting(spec), progress) as run:
        began = clock.now()
        while (spent := clock.now() - began) < MAX_SECONDS:
            if problems := run.result().problems:
                raise HostError(f"The load has failed. {' '.join(problems)}")
            progress(Progress(RunPhase.RUNNING, minutes_text(spent), run))
            await clock.wait_until(began + int(spent + 1e-3) + 1)


def has_ended(run: LoadRun | None) -> bool:
    return run is not None and run.result().state is not LoadState.RUNNING


async def warm_up(
    session: Session, seconds: int, run: LoadRun | None, progress: OnProgress, by: RunObserver
) -> None:
    warm = session.clock.now() + seconds
    while (left := warm - session.clock.now()) > 1e-3 and not has_ended(run):
        progress(Progress(RunPhase.WARMING, load=run))
        await by.poll()
        await session.clock.sleep(min(1.0, left))
