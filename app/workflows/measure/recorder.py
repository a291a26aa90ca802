"""Recording a snapshot, with or without a load."""

import asyncio
import math
from datetime import datetime

from msgspec.structs import replace

from nictune.app.workflows.change.moves import still_stuck, unmoved_words
from nictune.app.workflows.host.activity import OnProgress, Progress, RunPhase, TimeLeft, ignore_progress
from nictune.app.workflows.host.drift import applied_values
from nictune.app.workflows.host.monitor import Subscription
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import end_if_stopped
from nictune.backends.clock import FastClock
from nictune.backends.load.base import LoadRun
from nictune.core.display.text import minutes_text, printable
from nictune.core.errors import HostError, InputError, NictuneError
from nictune.core.host.host import Host, changes_between
from nictune.core.host.settings import Change
from nictune.core.measure import validity
from nictune.core.measure.figures import loaded_ports
from nictune.core.measure.load_result import LoadResult, Window
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot

from .existing_traffic import ExistingTraffic
from .load import NO_OBSERVER, RunObserver, has_ended, running_load, warm_up
from .tape import FileTape, Tape

DEFAULT_SECONDS = 10
_RETRY_SECONDS = 2
_GLANCE_SECONDS = 0.1
_HURRIED_SECONDS = (
    600  # of a demo's time. A longer wait for a trigger goes at the real pace, and spares the CPU.
)
_NO_RESULTS = "It ended before its load had given any results."


class OutOfTime(NictuneError):
    def __init__(self) -> None:
        super().__init__("The time ran out.", "Give more minutes.")


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


class Recorder:
    """It must be made right after a survey. Its window runs from the first tick to the last."""

    def __init__(self, session: Session, progress: OnProgress, by: RunObserver, tape: Tape) -> None:
        self._session, self._progress, self._by, self._tape = session, progress, by, tape
        self._offset = math.inf  # our clock less the host's: the answer that came fastest tells it best
        self._is_cut_off = False
        self._begin_with(session.host)

    def _begin_with(self, host: Host) -> None:
        self._at_start = self._compared = host
        self._unrest, self._unmoved = self._session.unrest(), list(self._session.unmoved.values())
        self._changes: dict[str, Change] = {}

    async def watch(self, seconds: int, interval: float, run: LoadRun | None) -> None:
        with self._session.monitor.subscribe() as subscription:
            await self._tick(subscription)
            if self._tape.waits_for:
                await self._await_trigger(subscription, interval)
            if run and run.result().spec.is_command:
                await self._follow_to_its_end(subscription, interval, run)
            else:
                await self._follow(subscription, seconds, interval, run)

    async def _follow_to_its_end(self, subscription: Subscription, interval: float, run: LoadRun) -> None:
        """A frame in which a client has ended is partly idle, so it is taken only if there is no other."""
        clock, tape = self._session.clock, self._tape
        start = due = clock.now()
        while True:
            self._progress(Progress(RunPhase.RECORDING, f"{clock.now() - start:.0f} s", run))
            due = max(due + interval, clock.now() + self._least_pause(interval))
            while (left := due - clock.now()) > 0 and not has_ended(run):
                await clock.sleep(min(left, _GLANCE_SECONDS))
            if has_ended(run) and (tape.count or self._is_cut_off):
                return
            await self._tick(subscription)

    async def _await_trigger(self, subscription: Subscription, interval: float) -> None:
        session, clock = self._session, self._session.clock
        start = due = clock.now()
        while awaited := self._tape.waits_for:
            waited = clock.now() - start
            self._progress(Progress(RunPhase.LOOKING, f"for {awaited}, {minutes_text(waited)} so far"))
            due = max(due + interval, clock.now() + self._least_pause(interval))
            await clock.sleep(due - clock.now())
            if waited > _HURRIED_SECONDS and isinstance(clock, FastClock):
                await asyncio.sleep(interval)
            await self._tick(subscription)
        self._begin_with(self._tape.first_host or session.host)

    async def _follow(
        self, subscription: Subscription, seconds: int, interval: float, run: LoadRun | None
    ) -> None:
        clock, tape = self._session.clock, self._tape
        start, number = clock.now(), 1
        while number <= max(1, round(seconds / interval)):
            if tape.count and clock.now() >= start + seconds:
                break  # a slow host gives fewer frames, not a longer recording
            self._tell(clock.now() - start, seconds, run)
            await clock.sleep(max(start + number * interval - clock.now(), self._least_pause(interval)))
            if tape.count and has_ended(run):
                break  # a frame that is partly idle would water down every mean
            was_cut_off = self._is_cut_off
            await self._tick(subscription)
            # The frames of a gap are not made up for by shorter ones.
            number = max(number, round((clock.now() - start) / interval) if was_cut_off else 0) + 1

    def _least_pause(self, interval: float) -> float:
        return _RETRY_SECONDS if self._is_cut_off else interval / 4

    def _tell(self, spent: float, seconds: int, run: LoadRun | None) -> None:
        left = TimeLeft(seconds - spent, spent)
        self._progress(Progress(RunPhase.RECORDING, f"{spent:.0f}/{seconds} s", run, left=left))

    async def _tick(self, subscription: Subscription) -> None:
        try:
            frame, self._is_cut_off = await subscription.read(), False
        except NictuneError as error:
            self._tape.miss(error)
            self._is_cut_off = True
            return
        if frame:
            self._tape.add(frame)
        if reading := subscription.last:
            self._offset = min(self._offset, reading.answered - reading.counters.at)
        self._note_changes()
        await self._by.poll()

    def _note_changes(self) -> None:
        """A value that comes back before the end has still spoilt the run."""
        if self._compared is (host := self._session.host):
            return
        before, self._compared = self._at_start.values(), host
        looked_up = self._session.platform.tunables.keys_on_request(host) - before.keys()
        self._changes |= {c.key: c for c in changes_between(self._at_start, host) if c.key not in looked_up}

    async def conclude(
        self, label: str, run: LoadRun | None, whole_life: bool = True, measured: tuple[str, ...] = ()
    ) -> Snapshot:
        """Without `whole_life`, the streams are not this recording's own. `measured` replaces their ports."""
        if not self._tape.count:
            remedy = "The host does not answer." if self._is_cut_off else "Record for longer."
            raise HostError("No frame could be recorded.", remedy)
        load = self.result_of(run, whole_life)
        try:
            if not self._is_cut_off:
                await self._session.refresh()
        except NictuneError as error:
            self._tape.miss(error)
        return self.judged(label, load, measured)

    def result_of(self, run: LoadRun | None, whole_life: bool) -> LoadResult | None:
        if run is None or not (frames := self._tape.frames):
            return None
        window = Window(frames[0].at - frames[0].seconds + self._offset, frames[-1].at + self._offset)
        load = run.result(window, whole_life)
        if whole_life:
            return load
        return replace(load, spec=replace(load.spec, seconds=max(1, round(window.seconds))))

    def judged(self, label: str, load: LoadResult | None, measured: tuple[str, ...] = ()) -> Snapshot:
        """It goes by what is known of the host, and asks nothing."""
        self._note_changes()
        session, frames = self._session, self._tape.frames
        host, changes = session.host, tuple(self._changes.values())
        ports = measured or loaded_ports(self._at_start, load.spec if load else None)
        invalid = (
            *validity.flaps(self._at_start, host, ports),
            *validity.drift(changes, self._at_start, applied_values(session)),
            *(validity.interruptions(load, frames, ports) if load else ()),
            *self._tape.flaws,
        )
        if self._unmoved:
            invalid += (f"A change has not taken effect: {unmoved_words(self._unmoved)}",)
        if not invalid and (unrest := self._unrest or session.unrest()):
            invalid = (unrest,)
        return Snapshot(printable(label), now(), host, frames, load, changes, invalid, measured)

    def cut_off(self, label: str, load: LoadSpec | LoadRun | None) -> Snapshot:
        """This is what was recorded up to a stop or an error."""
        if not isinstance(load, LoadSpec):
            return self.judged(label, self.result_of(load, whole_life=False))
        so_far = self.judged(label, None, load.ports if load.passive else ())
        return so_far if load.passive else replace(so_far, invalid=(_NO_RESULTS, *so_far.invalid))


async def record(
    session: Session,
    label: str,
    seconds: int,
    load: LoadSpec | LoadRun | None = None,
    progress: OnProgress = ignore_progress,
    interval: float = 1.0,
    deadline: float = math.inf,
    by: RunObserver = NO_OBSERVER,
    tape: Tape | None = None,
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
    tape = tape or Tape()
    recorder = Recorder(session, progress, by, tape)
    try:
        if isinstance(load, LoadSpec) and not load.passive:
            async with running_load(session, replace(load, seconds=seconds), progress, by) as run:
                await recorder.watch(seconds, interval, run)
                await by.linger()
            return await conclude(run)
        if isinstance(load, LoadSpec):
            await warm_up(session, load.warmup, None, progress, by)
        elif load and not has_ended(load):
            await recorder.watch(seconds, interval, load)
            if tape.count > 1 or not has_ended(load):  # it may have ended within a lone frame
                return await conclude(load, own=False)
            tape.rewind()
            recorder = Recorder(session, progress, by, tape)
        load = load if isinstance(load, LoadSpec) else None
        await recorder.watch(seconds, interval, None)
        await by.linger()
        return await conclude(None, measured=load.ports if load else ())
    except (asyncio.CancelledError, NictuneError):
        if isinstance(tape, FileTape) and tape.count:
            tape.ending = recorder.cut_off(label, load)
        raise


async def record_to(
    tape: FileTape,
    seconds: int,
    load: LoadSpec | LoadRun | None = None,
    progress: OnProgress = ignore_progress,
) -> Snapshot:
    """However the recording ends, its file has the frames so far. A host that falls silent leaves a gap."""
    session = tape.session
    if session.live:
        progress(Progress(RunPhase.READING))
        await tape.gather_evidence()  # a recording that is killed has only this
    try:
        tape.ending = await record(session, tape.opening.label, seconds, load, progress, tape=tape)
        if isinstance(load, LoadSpec) and load.passive:
            tape.ending = await ExistingTraffic(session, load).judged(tape.ending, progress)
    except BaseException:
        await tape.close(hurried=True)
        raise
    await tape.close(hurried=False)
    assert tape.saved
    return tape.saved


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
