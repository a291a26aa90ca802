"""Recording a snapshot, with or without a load."""

import math
from datetime import datetime

from msgspec.structs import replace

from nictune.app.workflows.change.moves import still_stuck, unmoved_words
from nictune.app.workflows.host.activity import OnProgress, Progress, RunPhase, TimeLeft, ignore_progress
from nictune.app.workflows.host.drift import applied_values
from nictune.app.workflows.host.monitor import Subscription
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import end_if_stopped
from nictune.backends.load.base import LoadRun
from nictune.core.counters.frame import Frame
from nictune.core.display.text import printable
from nictune.core.errors import HostError, InputError, NictuneError
from nictune.core.host.settings import Change, differences
from nictune.core.measure import validity
from nictune.core.measure.figures import loaded_ports
from nictune.core.measure.load_result import LoadState, Window
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot

from .load import NO_OBSERVER, RunObserver, running_load, warm_up

DEFAULT_SECONDS = 10


class OutOfTime(NictuneError):
    def __init__(self) -> None:
        super().__init__("The time ran out.", "Give more minutes.")


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


class Recorder:
    """It must be made right after a survey. Its window runs from the first tick to the last."""

    def __init__(self, session: Session, progress: OnProgress, by: RunObserver) -> None:
        self._session, self._progress, self._by = session, progress, by
        self._at_start, self._unrest = session.host, session.unrest()
        self._unmoved = list(session.unmoved.values())
        self._changes: dict[str, Change] = {}
        self._offset = math.inf  # our clock less the host's: the answer that came fastest tells it best
        self.frames: list[Frame] = []

    async def watch(self, seconds: int, interval: float, run: LoadRun | None) -> None:
        with self._session.monitor.subscribe() as subscription:
            await self._tick(subscription)
            await self._follow(subscription, seconds, interval, run)

    async def _follow(
        self, subscription: Subscription, seconds: int, interval: float, run: LoadRun | None
    ) -> None:
        clock = self._session.clock
        start = clock.now()
        for number in range(1, max(1, round(seconds / interval)) + 1):
            if self.frames and clock.now() >= start + seconds:
                break  # a slow host gives fewer frames, not a longer recording
            self._tell(clock.now() - start, seconds, run)
            await clock.sleep(max(start + number * interval - clock.now(), interval / 4))
            if self.frames and _has_ended(run):
                break  # a frame that is partly idle would water down every mean
            await self._tick(subscription)

    def _tell(self, spent: float, seconds: int, run: LoadRun | None) -> None:
        left = TimeLeft(seconds - spent, spent)
        self._progress(Progress(RunPhase.RECORDING, f"{spent:.0f}/{seconds} s", run, left=left))

    async def _tick(self, subscription: Subscription) -> None:
        if frame := await subscription.read():
            self.frames.append(frame)
        if reading := subscription.last:
            self._offset = min(self._offset, reading.answered - reading.counters.at)
        self._note_changes()
        await self._by.poll()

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
        if load and not whole_life:  # a load's length is that of its window
            load = replace(load, spec=replace(load.spec, seconds=max(1, round(window.seconds))))
        await session.refresh()
        self._note_changes()
        host, changes = session.host, tuple(self._changes.values())
        ports = measured or loaded_ports(self._at_start, load.spec if load else None)
        invalid = (
            *validity.flaps(self._at_start, host, ports),
            *validity.drift(changes, self._at_start, applied_values(session)),
            *(validity.interruptions(load, frames, ports) if load else ()),
        )
        if self._unmoved:
            invalid += (f"A change has not taken effect: {unmoved_words(self._unmoved)}",)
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
    end_if_stopped()
    tell = _with_time_left(session, seconds + (load.warmup if isinstance(load, LoadSpec) else 0), progress)
    progress = _until(deadline, session, tell)

    async def conclude(run: LoadRun | None, own: bool = True, measured: tuple[str, ...] = ()) -> Snapshot:
        tell(Progress(RunPhase.READING, "again", run))
        return await recorder.conclude(label, run, own, measured)

    tell(Progress(RunPhase.READING))
    await by.poll()  # a survey can take seconds, which then make a frame of their own
    await session.refresh()
    async with session.turn:
        await still_stuck(session)
    recorder = Recorder(session, progress, by)
    if isinstance(load, LoadSpec) and not load.passive:
        async with running_load(session, replace(load, seconds=seconds), progress, by) as run:
            await recorder.watch(seconds, interval, run)
            await by.linger()
        return await conclude(run)
    if isinstance(load, LoadSpec):
        await warm_up(session, load.warmup, None, progress, by)
    elif load and not _has_ended(load):
        await recorder.watch(seconds, interval, load)
        if len(recorder.frames) > 1 or not _has_ended(load):  # it may have ended within a lone frame
            return await conclude(load, own=False)
        recorder = Recorder(session, progress, by)
    await recorder.watch(seconds, interval, None)
    await by.linger()
    return await conclude(None, measured=load.ports if isinstance(load, LoadSpec) else ())


def _has_ended(run: LoadRun | None) -> bool:
    return run is not None and run.result().state is not LoadState.RUNNING


def _with_time_left(session: Session, seconds: int, progress: OnProgress) -> OnProgress:
    """Only the warm-up and the window have a known length, so there is no time left to tell after them."""
    warming_since, recorded = math.inf, False

    def timed(update: Progress) -> None:
        nonlocal warming_since, recorded
        recorded |= update.phase is RunPhase.RECORDING
        if update.phase is RunPhase.WARMING:
            warming_since = min(warming_since, session.clock.now())
        left = TimeLeft(seconds - max(0.0, session.clock.now() - warming_since), 0, "at least")
        progress(update if recorded else replace(update, left=left))

    return timed


def _until(deadline: float, session: Session, progress: OnProgress) -> OnProgress:
    """Every wait of a recording follows a progress report, so it can stop there in good order."""

    def checked(update: Progress) -> None:
        if session.clock.now() > deadline:
            raise OutOfTime
        progress(update)

    return checked
