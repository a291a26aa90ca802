"""A subscription at a steady interval, for those who only follow: the map, the findings and a lesson."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from nictune.backends.coverage import live_ports
from nictune.core.counters.frame import Frame
from nictune.core.errors import NictuneError
from nictune.core.path.tally import Tally

from .monitor import FRESH_SECONDS, Needs, Reading, Subscription, joined
from .pace import INTERVALS, Pace
from .session import Session

_FIRST_FRAME_SECONDS = 0.25
LATE_SECONDS = 3  # a dead link takes several times longer to be reported
_RETRY_SECONDS = 2
_FEW_PORTS = 4  # each can cost a command, for which the first picture would wait
TICKS_TO_AN_ACCOUNT = 3
_RECORDING_SECONDS = 1.0  # between the readings of those who set their own pace


@asynccontextmanager
async def head_start(session: Session | None) -> AsyncIterator[None]:
    """The host is read before and after the console loads, so that its first picture has rates."""
    first = await _early_reading(session) if session else None
    yield
    if session and first:
        await session.clock.sleep(max(0, first.asked + _FIRST_FRAME_SECONDS - session.clock.now()))
        session.monitor.head_start = first, await _early_reading(session)


async def _early_reading(session: Session) -> Reading | None:
    ports = [nic.name for nic in live_ports(session.host)]
    if session.live and session.platform.reads_quickly and len(ports) <= _FEW_PORTS:
        with suppress(NictuneError):  # the first tick will meet it too, and say so
            await session.monitor.counters(lambda: Needs.of(ports))
            return session.monitor.latest
    return None


class Ticker:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._listeners: list[tuple[Callable[[Frame], None], Callable[[], Needs]]] = []
        self._woken = asyncio.Event()
        self.tally = Tally()
        self.pace = Pace()
        self._unaccounted = 0  # ticks
        self.stale = ""  # why no frames are coming

    def listen(self, on_frame: Callable[[Frame], None], needs: Callable[[], Needs] = Needs) -> None:
        self._listeners.append((on_frame, needs))

    @property
    def interval(self) -> float:
        return self.pace.interval

    def step_interval(self, by: int) -> None:
        self.wake()
        self.pace.choose(INTERVALS[max(0, min(len(INTERVALS) - 1, INTERVALS.index(self.interval) + by))])

    def wake(self) -> None:
        """A change of needs cuts a long interval short."""
        if self.interval > 1:
            self._woken.set()

    async def run(self, changed: Callable[[], None]) -> None:
        """`changed` is called after every tick, and when the host is late. Errors never end the ticks."""
        session, loop = self._session, asyncio.get_running_loop()

        def mark_late() -> None:
            self.stale = self.stale or "The host is slow to answer."
            changed()

        with session.monitor.subscribe(self._needs, tally=self.tally) as subscription:
            subscription.take_head_start()
            while True:
                async with session.turn:  # a plan in progress is no sign of a silent host
                    alarm = loop.call_later(LATE_SECONDS, mark_late)
                try:
                    pause = await self._tick(subscription)
                finally:
                    alarm.cancel()
                changed()
                await self._rest(subscription, pause)

    def _needs(self) -> Needs:
        return joined(needs() for _, needs in self._listeners)

    async def _tick(self, subscription: Subscription) -> float:
        """The next tick is due after the seconds returned."""
        try:
            frame = await subscription.read()
        except NictuneError as error:
            self.stale = f"{error.cause} Reconnecting; staged work is kept."
            return _RETRY_SECONDS
        self.stale = ""
        if frame is None:
            return _FIRST_FRAME_SECONDS
        for on_frame, _ in self._listeners:
            on_frame(frame)
        self._account()
        return self.interval

    def _account(self) -> None:
        """No interval would lessen what a recording or an experiment spends."""
        if spending := self._session.transport.spending:
            if (seconds := spending.take()) is not None and not self._session.activity.progress:
                self.pace.see(seconds, TICKS_TO_AN_ACCOUNT)
            spending.due |= self._unaccounted == 0
            self._unaccounted = (self._unaccounted + 1) % TICKS_TO_AN_ACCOUNT

    async def _rest(self, subscription: Subscription, pause: float) -> None:
        """While somebody else reads the host, the ticks fall in step, so that both share each reading."""
        clock = self._session.clock
        self._woken.clear()
        began = subscription.last.asked if subscription.last and not self.stale else clock.now()
        await self._wait(max(began + pause, clock.now() + pause / 4))
        if (other := subscription.offered) and clock.now() - other.answered > FRESH_SECONDS:
            await self._wait(other.asked + min(pause, _RECORDING_SECONDS))

    async def _wait(self, moment: float) -> None:
        if self.interval <= 1:  # nothing cuts it short, so it needs no tasks
            await self._session.clock.wait_until(moment)
            return
        waits = [
            asyncio.ensure_future(w) for w in (self._session.clock.wait_until(moment), self._woken.wait())
        ]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
