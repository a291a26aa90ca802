"""Running a load, and recording a snapshot with or without one."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from nictune.app.workflows.host.drift import applied_values
from nictune.app.workflows.host.monitor import Monitor
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import uninterrupted
from nictune.backends.load.base import LoadRun
from nictune.core.counters.frame import Frame
from nictune.core.counters.reading import Counters
from nictune.core.display.text import printable
from nictune.core.errors import HostError, InputError, NictuneError
from nictune.core.host.settings import Change, differences
from nictune.core.measure import validity
from nictune.core.measure.figures import loaded_ports
from nictune.core.measure.load_result import LoadResult, LoadState, Window
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot

DEFAULT_SECONDS = 10
_POLL_SECONDS = 0.25


class Progress(Struct, frozen=True):
    doing: str
    load: LoadResult | None = None
    spent: float | None = None  # seconds of its budget, if it has one


OnProgress = Callable[[Progress], None]


class OutOfTime(NictuneError):
    def __init__(self) -> None:
        super().__init__("The time ran out.", "Give more minutes.")


class RunObserver:
    """A subclass can read the host at every stage of a run."""

    async def see(self, counters: Counters | None) -> None:
        """The recording shares a reading that it has made anyway."""

    async def poll(self) -> None:
        """A reading may be taken now, if one is due."""

    async def during(self, work: Awaitable[None]) -> None:
        await work

    async def linger(self) -> None:
        """The window is over, and the load still runs."""


NO_OBSERVER = RunObserver()


def ignore_progress(update: Progress) -> None:
    pass


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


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
        progress(Progress("checking the clients"))
        await by.during(run.start())
        while (result := run.result()).state is LoadState.STARTING:
            progress(Progress(f"starting {result.alive}/{spec.streams} streams", result))
            await clock.sleep(_POLL_SECONDS)
            await by.poll()
        if result.state is LoadState.FAILED:
            raise HostError(f"The load did not start. {' '.join(result.problems)}")
        await _warm_up(session, spec.warmup, run, progress, by)
        yield run
        progress(Progress("collecting results", run.result()))
        await by.during(run.finish())
    finally:
        await uninterrupted(run.stop())


async def _warm_up(
    session: Session, seconds: int, run: LoadRun | None, progress: OnProgress, by: RunObserver
) -> None:
    warm = session.clock.now() + seconds
    while (left := warm - session.clock.now()) > 1e-3:
        progress(Progress("warming up", run.result() if run else None))
        await by.poll()
        await session.clock.sleep(min(1.0, left))


class Recorder:
    """It must be made right after a survey. Its window runs from the first tick to the last."""

    def __init__(self, session: Session, by: RunObserver = NO_OBSERVER) -> None:
        self._by, self._unrest = by, session.unrest()
        self._session, self._monitor, self._at_start = session, Monitor(session), session.host
        self._changes: dict[str, Change] = {}
        self._offset = math.inf  # our clock less the host's: the answer that came fastest tells it best
        self.frames: list[Frame] = []

    async def tick(self) -> None:
        if frame := await self._monitor.tick():
            self.frames.append(frame)
        if counters := self._monitor.counters:
            self._offset = min(self._offset, self._session.clock.now() - counters.at)
        self._note_changes()
        await self._by.see(counters)

    def _note_changes(self) -> None:
        """A value that comes back before the end has still spoilt the run."""
        before, now = self._at_start.values(), self._session.host.values()
        looked_up = self._session.platform.tunables.keys_on_request(self._session.host) - before.keys()
        self._changes |= {c.key: c for c in differences(before, now) if c.key not in looked_up}

    async def conclude(
        self, label: str, run: LoadRun | None, whole_life: bool = True, measured: tuple[str, ...] = ()
    ) -> Snapshot:
        """Without `whole_life`, the streams are not this recording's own. `measured` replaces their ports."""
        session, frames = self._session, tuple(self.frames)
        if not frames:
            raise HostError("No frame could be recorded.", "Record for longer.")
        window = Window(frames[0].at - frames[0].seconds + self._offset, frames[-1].at + self._offset)
        load = run.result(window, whole_life) if run else None
        await session.refresh()
        self._note_changes()
        host, changes = session.host, tuple(self._changes.values())
        ports = measured or loaded_ports(self._at_start, load.spec if load else None)
        invalid = (
            *validity.flaps(self._at_start, host, ports),
            *validity.drift(changes, self._at_start, applied_values(session)),
            *(validity.interruptions(load, frames, ports) if load else ()),
        )
        if not invalid and (unrest := self._unrest or session.unrest()):
            invalid = (unrest,)
        return Snapshot(printable(label), now(), host, frames, load, changes, invalid, measured)


async def record(
    session: Session,
    label: str,
    seconds: int,
    load: LoadSpec | LoadRun | None = None,
    progress: OnProgress = ignore_progress,
    interval: float = 1.0,
    deadline: float = math.inf,
    by: RunObserver = NO_OBSERVER,
) -> Snapshot:
    """A LoadSpec is run for the length of the recording. A LoadRun is one that is running already;
    if it has ended by now, the recording is of the host without it.

    A recording that reaches `deadline`, on the session's clock, is given up.
    """
    if not session.live:
        raise InputError("This is a recording already.", "Give a host to record.")
    progress = _until(deadline, session, progress)
    await by.poll()  # a survey can take seconds, which then make a frame of their own
    await session.refresh()
    recorder = Recorder(session, by)
    if isinstance(load, LoadSpec) and not load.passive:
        async with running_load(session, replace(load, seconds=seconds), progress, by) as run:
            await _watch(session, recorder, seconds, interval, run, progress)
            await by.linger()
        return await recorder.conclude(label, run)
    if isinstance(load, LoadSpec):
        await _warm_up(session, load.warmup, None, progress, by)
    elif load and _flows(load):
        await _watch(session, recorder, seconds, interval, load, progress)
        if _flows(load) or len(recorder.frames) > 1:  # the load may have ended within a lone frame
            return await recorder.conclude(label, load, whole_life=False)
        recorder = Recorder(session, by)
    await _watch(session, recorder, seconds, interval, None, progress)
    await by.linger()
    return await recorder.conclude(label, None, measured=load.ports if isinstance(load, LoadSpec) else ())


def _flows(run: LoadRun) -> bool:
    return run.result().state is LoadState.RUNNING


def _until(deadline: float, session: Session, progress: OnProgress) -> OnProgress:
    """Every wait of a recording follows a progress report, so it can stop there in good order."""

    def checked(update: Progress) -> None:
        if session.clock.now() > deadline:
            raise OutOfTime
        progress(update)

    return checked


async def _watch(
    session: Session,
    recorder: Recorder,
    seconds: int,
    interval: float,
    run: LoadRun | None,
    progress: OnProgress,
) -> None:
    clock = session.clock
    await recorder.tick()
    start = clock.now()
    for number in range(1, max(1, round(seconds / interval)) + 1):
        if recorder.frames and clock.now() >= start + seconds:
            break  # a slow host gives fewer frames, not a longer recording
        progress(Progress(f"recording {clock.now() - start:.0f}/{seconds} s", run.result() if run else None))
        await clock.sleep(max(start + number * interval - clock.now(), interval / 4))
        if recorder.frames and run and not _flows(run):
            break  # a frame that is partly idle would water down every mean
        await recorder.tick()
