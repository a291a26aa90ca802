"""Watching traffic that is not our load during an experiment, and taking back a change that harms it."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Self

from nictune.app.workflows.host.activity import OnProgress, Progress, RunPhase
from nictune.app.workflows.host.monitor import FRESH_SECONDS
from nictune.app.workflows.host.session import Session
from nictune.core.change.plan import Plan
from nictune.core.counters.frame import Frame
from nictune.core.errors import NictuneError
from nictune.core.host.settings import Risk
from nictune.core.measure.figures import loaded_ports
from nictune.core.measure.harm import LONGEST_SPAN, SPAN, Baseline, Harm, confirmed
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.other_traffic import OtherTraffic
from nictune.core.measure.snapshot import Snapshot

from .existing_traffic import LULL_SECONDS, ExistingTraffic
from .load import NO_OBSERVER, RunObserver
from .recorder import record

QUIET_FRAMES = 5
RETURN_SECONDS = 10  # for traffic to come back, after a link reset or once a change is taken back
_FRAME_SECONDS = 1.0
_SHORTEST_FRAME = 0.5  # a shorter one holds too few packets to judge

Change = Callable[[], Awaitable[None]]


def resets_of(plan: Plan) -> list[str]:
    """A NIC is listed once for each step that resets its link."""
    return [step.nic or "" for step in plan.steps if Risk.RESETS_LINK in step.risks]


class Harmed(NictuneError):
    """A change has been taken back for what it did to the traffic."""

    def __init__(self, harm: Harm, lasting: bool, blamed: bool) -> None:
        self.blamed = blamed  # or else the traffic may as well have ended by itself
        then = (
            f"The change was taken back, but that had not cured it after {RETURN_SECONDS} s: check the host."
            if lasting
            else "The change was taken back at once."
        )
        super().__init__(f"{harm.text} {then}")


class _HarmSeen(Exception):
    def __init__(self, harm: Harm) -> None:
        self.harm = harm


class _Reader(RunObserver):
    """It keeps the frames of a run, from before its load starts until that has ended."""

    def __init__(self, session: Session) -> None:
        self._session, self._subscription = session, session.monitor.subscribe(shortest=_SHORTEST_FRAME)
        self.frames: list[Frame] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._subscription.close()

    async def _judge(self, frame: Frame) -> None:
        pass

    async def _read(self, fresh: float = FRESH_SECONDS) -> Frame | None:
        if frame := await self._subscription.read(fresh):
            self.frames.append(frame)
            await self._judge(frame)
        return frame

    async def poll(self) -> None:
        last, now = self._subscription.last, self._session.clock.now()
        if self._subscription.offered or last is None or now - last.answered >= 0.9 * _FRAME_SECONDS:
            await self._read(fresh=_FRAME_SECONDS)

    async def next_frame(self) -> Frame | None:
        if self._subscription.last is None:
            await self._read()
        await self._session.clock.sleep(_FRAME_SECONDS)
        return await self._read()

    async def wait_out(self, baseline: Baseline, counts: Callable[[Harm], bool], frames: int) -> Harm | None:
        """The first frame free of such harm ends the wait with None. Harm that lasts is returned."""
        harm = None
        for _ in range(frames):
            if (frame := await self.next_frame()) and baseline.is_covered_by(frame):
                harm = next(filter(counts, baseline.harms(frame)), None)
                if harm is None:
                    break
        return harm

    async def during(self, work: Awaitable[None]) -> None:
        await self.poll()
        task = asyncio.ensure_future(work)
        try:
            # In real time: sleeping on a demo's clock would move it on.
            while not (await asyncio.wait([task], timeout=_FRAME_SECONDS / 4))[0]:
                await self.poll()
        except BaseException:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            raise
        task.result()


class _Detector(_Reader):
    """It takes the change back itself, so that the undo does not wait for the load to wind down."""

    def __init__(self, session: Session, baseline: Baseline, take_back: Change, after_reset: bool) -> None:
        super().__init__(session)
        self._baseline, self._take_back = baseline, take_back
        self._recent: list[list[Harm]] = []
        self._resetting_until = -math.inf
        self._link_up_by = session.clock.now() + RETURN_SECONDS if after_reset else -math.inf

    def _is_excused(self, harm: Harm) -> bool:
        now = self._session.clock.now()
        if now < self._resetting_until:
            return harm.silence or bool(harm.stage)
        return now < self._link_up_by and harm.follows_a_reset

    async def _judge(self, frame: Frame) -> None:
        harms = [harm for harm in self._baseline.harms(frame) if not self._is_excused(harm)]
        self._recent = [*self._recent[-LONGEST_SPAN:], harms]
        if harm := confirmed(self._recent):
            with suppress(NictuneError):  # `changed_run` tries again once the load has ended
                await self._take_back()
            raise _HarmSeen(harm)

    async def await_traffic(self) -> None:
        """After a link reset, silence is no harm until the traffic has had its time to return."""
        self._resetting_until = self._session.clock.now() + RETURN_SECONDS
        await self.wait_out(self._baseline, lambda harm: harm.silence, RETURN_SECONDS + SPAN)
        self._resetting_until = -math.inf

    async def linger(self) -> None:
        """A run may be shorter than a span, so suspected harm is followed past its end."""
        for past in range(1, LONGEST_SPAN):
            if self._recent and any(past < SPAN or harm.by_owners for harm in self._recent[-1]):
                await self.next_frame()


class HarmWatch:
    """Every run of an experiment goes through it. Until `look` has run, it only records."""

    def __init__(self, session: Session, load: LoadSpec) -> None:
        self._session, self._load = session, load
        self._baseline: Baseline | None = None
        self._knows_load = load.passive
        self._resets: set[str] = set()
        self._unrecovered = ""  # where the traffic has not recovered
        self._traffic = ExistingTraffic(session, load) if load.passive else None

    def expect(self, resets: Collection[str]) -> None:
        """The links of these NICs are reset, so the next run first waits for the traffic."""
        self._resets.update(resets)

    def _take_resets(self) -> set[str]:
        resets, self._resets = self._resets, set()
        return resets

    async def look(self, progress: OnProgress) -> None:
        """It learns which ports carry traffic of their own. No change and no load may be in force."""
        host = self._session.host
        with _Reader(self._session) as reader:
            for _ in range(QUIET_FRAMES):
                progress(Progress(RunPhase.LOOKING, "that is there"))
                await reader.next_frame()
        loaded = () if self._load.passive else loaded_ports(host, self._load)
        others = OtherTraffic.of(self._session.platform.counter_table, host, self._load, loaded)
        self._baseline = Baseline.of(reader.frames, loaded_ports(host, None), loaded, others)
        if self._traffic:
            self._traffic.learn(reader.frames)

    @property
    def needs_plain_run(self) -> bool:
        """Without one, loss that our load causes by itself would be blamed on a change."""
        # A command's server is the user's own, so what its sockets lose looks like other traffic's loss.
        return (
            bool(self._baseline and (self._baseline.live or self._load.is_command)) and not self._knows_load
        )

    def require_recovery(self) -> None:
        """No further change may be tried on traffic that has not recovered from the last."""
        if self._unrecovered:
            raise NictuneError(f"The traffic on {self._unrecovered} did not recover.", "Check the host.")

    async def plain_run(self, label: str, progress: OnProgress, deadline: float = math.inf) -> Snapshot:
        """The host has its own settings during this run."""
        session, resets = self._session, self._take_resets()
        if resets and self._baseline and self._baseline.least:
            progress(Progress(RunPhase.WAITING, "to return"))
            with _Reader(session) as reader:
                harm = await reader.wait_out(self._baseline, lambda h: h.silence, RETURN_SECONDS)
            if harm:
                await self._require_lull(self._baseline, harm, resets, lasting=True, blamed=False)
        with _Reader(session) as reader:
            by = reader if self._baseline else NO_OBSERVER
            snapshot = await self._record(label, self._load, progress, deadline, by)
        if self._traffic and self._traffic.died:
            self._unrecovered = self._traffic.where
        if self._baseline and not snapshot.invalid:
            self._baseline, self._knows_load = self._baseline.widened(reader.frames), True
        return snapshot

    async def _record(
        self, label: str, load: LoadSpec, progress: OnProgress, deadline: float, by: RunObserver
    ) -> Snapshot:
        run = await record(self._session, label, load.seconds, load, progress, deadline=deadline, by=by)
        return await self._traffic.judged(run, progress, by) if self._traffic else run

    async def changed_run(
        self,
        label: str,
        load: LoadSpec,
        take_back: Change,
        again: Change,
        progress: OnProgress,
        deadline: float = math.inf,
    ) -> Snapshot:
        """The change must be in force. On harm, `take_back` runs and Harmed is raised.

        After a false alarm, `again` puts the change back in force.
        """
        session = self._session
        while True:  # each further round has one port or place fewer that counts
            resets = self._take_resets()
            if (baseline := self._baseline) is None:
                return await self._record(label, load, progress, deadline, NO_OBSERVER)
            try:
                with _Detector(session, baseline, take_back, bool(resets)) as detector:
                    if resets and baseline.least:
                        progress(Progress(RunPhase.WAITING, "to return"))
                        await detector.await_traffic()
                    return await self._record(label, load, progress, deadline, detector)
            except _HarmSeen as seen:
                harm = seen.harm
            try:
                await take_back()
            except NictuneError as error:
                raise NictuneError(f"{harm.text} {error.cause}", error.remedy) from None
            progress(Progress(RunPhase.WAITING, "to recover, after a stop for loss"))
            lasting = await self._lasts(baseline, harm)
            # A silence that the undo does not cure, and that no reset explains, proves nothing of the change.
            blamed = bool(resets) or not (harm.silence and lasting)
            await self._require_lull(baseline, harm, resets, lasting, blamed)
            await again()

    async def _lasts(self, baseline: Baseline, harm: Harm) -> bool:
        def is_alike(other: Harm) -> bool:
            return other.subject == harm.subject

        # A lost connection must not hide why the run ended.
        with suppress(NictuneError), _Reader(self._session) as reader:
            return await reader.wait_out(baseline, is_alike, RETURN_SECONDS) is not None
        return True

    async def _require_lull(
        self, baseline: Baseline, harm: Harm, resets: Collection[str], lasting: bool, blamed: bool
    ) -> None:
        """Harmed is raised unless the silence, or the loss at a stage, also comes without any change."""
        if lasting:
            lull = harm.silence and harm.subject not in self._exposed_ports(baseline, resets)
        else:
            lull = (harm.silence or bool(harm.stage)) and await self._comes_again(baseline, harm)
        if not lull:
            self._unrecovered = harm.subject if lasting else ""
            raise Harmed(harm, lasting, blamed)
        if self._traffic and harm.silence and not lasting:
            self._traffic.expect_lulls()
        self._baseline = baseline.excusing(harm)

    def _exposed_ports(self, baseline: Baseline, resets: Collection[str]) -> set[str | None]:
        """Lasting silence on a port that is measured or was reset may well be our doing."""
        host = self._session.host
        reset = (port.name for nic in resets if host.find_nic(nic) for port in host.ports(nic))
        return {*reset, *((baseline.main_port,) if self._load.passive else baseline.loaded)}

    async def _comes_again(self, baseline: Baseline, harm: Harm) -> bool:
        with _Reader(self._session) as reader:
            for _ in range(LULL_SECONDS):
                frame = await reader.next_frame()
                if frame and any(map(harm.is_like, baseline.harms(frame))):
                    return True
        return False
