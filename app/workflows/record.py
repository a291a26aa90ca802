"""Running a load, and recording a snapshot with or without one."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import datetime

from msgspec.structs import replace

from ...backends.load.base import LoadRun
from ...core.errors import HostError, InputError
from ...core.frame import Frame
from ...core.load import LoadResult, LoadSpec, LoadState
from ...core.settings import differences
from ...core.snapshot import Snapshot
from ...core.text import printable
from .session import Session
from .watch import Watcher

DEFAULT_SECONDS = 10
_POLL_SECONDS = 0.25

Progress = Callable[[float], None]  # the seconds recorded so far


@asynccontextmanager
async def running_load(session: Session, spec: LoadSpec) -> AsyncIterator[LoadRun]:
    """However the block ends, no stream or server is left running."""
    run = session.connection.load_run(spec, session.host)
    try:
        await run.start()
        yield run
    finally:
        await run.stop()


async def wait_for_load(session: Session, run: LoadRun) -> LoadResult:
    while (result := run.result()).state is LoadState.RUNNING:
        await session.clock.sleep(_POLL_SECONDS)
    return result


async def record(
    session: Session,
    label: str,
    seconds: int,
    load: LoadSpec | LoadRun | None = None,
    progress: Progress = lambda seconds: None,
    interval: float = 1.0,
) -> Snapshot:
    """A LoadSpec is run for the length of the recording. A LoadRun is one that is running already."""
    if session.recording:
        raise InputError("This is a recording already.", "Give a host to record.")
    await session.refresh()
    at_start = session.host.values()
    if isinstance(load, LoadSpec):
        async with running_load(session, replace(load, seconds=seconds)) as run:
            frames = await _frames(session, seconds, interval, run, progress)
            result: LoadResult | None = await wait_for_load(session, run)
    else:
        frames = await _frames(session, seconds, interval, load, progress)
        result = load.result() if load else None
    await session.refresh()
    taken = datetime.now().astimezone().isoformat(timespec="seconds")
    changed = differences(at_start, session.host.values())
    return Snapshot(printable(label), taken, session.host, frames, result, changed)


async def _frames(
    session: Session, seconds: int, interval: float, run: LoadRun | None, progress: Progress
) -> tuple[Frame, ...]:
    watcher, clock = Watcher(session), session.clock
    frames: list[Frame] = []
    await watcher.tick()
    start = clock.now()
    for number in range(1, max(1, round(seconds / interval)) + 1):
        if frames and clock.now() >= start + seconds:
            break  # a slow host gives fewer frames, not a longer recording
        await clock.sleep(max(start + number * interval - clock.now(), interval / 4))
        load_ended = run is not None and run.result().state is not LoadState.RUNNING
        if load_ended and frames:
            break  # a frame that is partly idle would water down every mean
        if frame := await watcher.tick():
            frames.append(frame)
        progress(min(seconds, clock.now() - start))
    if not frames:
        raise HostError("No frame could be recorded.", "Record for longer.")
    return tuple(frames)
