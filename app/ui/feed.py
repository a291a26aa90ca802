"""Where the view's frames come from: a live host, or a recording. The screen never waits for either."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress

from ...core.errors import NictuneError
from ...core.snapshot import Snapshot
from ..workflows.drift import find_drift
from ..workflows.undo import recall
from ..workflows.watch import Watcher, read_counters
from .desk import HISTORY, Desk

_FIRST_FRAME_SECONDS = 0.25
_LATE_SECONDS = 3  # a dead link takes several times longer to be reported
_RETRY_SECONDS = 2


class LiveFeed:
    def __init__(self, desk: Desk, spared: Callable[[], Collection[str]] = tuple) -> None:
        """`spared` names the NICs whose counters by queue nobody is looking at."""
        self._desk, self._spared = desk, spared
        self._watcher = Watcher(desk.session)
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """A change of view cuts a long interval short."""
        if self._desk.interval > 1:
            self._woken.set()

    async def run(self) -> None:
        desk, loop = self._desk, asyncio.get_running_loop()
        if desk.session.capture:
            return await self._show_totals()
        with suppress(NictuneError):
            await recall(desk.session, desk.session.standing())
        while True:
            async with desk.session.turn:  # a plan in progress is no sign of a silent host
                started = loop.time()
            alarm = loop.call_later(_LATE_SECONDS, self._mark_late)
            try:
                pause = await self._tick()
            finally:
                alarm.cancel()
            desk.changed()
            self._woken.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), max(started + pause - loop.time(), pause / 4))

    async def _show_totals(self) -> None:
        self._desk.counters = await read_counters(self._desk.session)
        self._desk.frames.append(await self._desk.session.totals())
        self._desk.changed()

    def _mark_late(self) -> None:
        self._desk.stale = self._desk.stale or "The host is slow to answer."
        self._desk.changed()

    async def _tick(self) -> float:
        """The next tick is due after the seconds returned."""
        desk = self._desk
        shown, spared = [port.name for port in desk.ports], set(self._spared())
        guests = desk.visits.begin_tick([name for name in shown if name not in spared], bool(desk.pulse))
        try:
            frame = await self._watcher.tick(list(dict.fromkeys([*shown, *guests])), spared - set(guests))
            drift, desk.caution = find_drift(desk.session), desk.session.caution()
        except NictuneError as error:
            desk.stale = f"{error.cause} Reconnecting; staged work is kept."
            return _RETRY_SECONDS
        desk.stale, desk.counters = "", self._watcher.counters
        desk.drift = [found for found in drift if (found.key, found.now) not in desk.accepted_drift]
        if frame is None:
            return _FIRST_FRAME_SECONDS
        desk.visits.end_tick(frame)
        desk.frames.append(frame)
        return desk.interval


class ReplayFeed:
    def __init__(self, desk: Desk, snapshot: Snapshot) -> None:
        self._desk, self._frames = desk, snapshot.frames
        self.position = -1
        self.step(1)

    def wake(self) -> None:
        pass

    def step(self, by: int) -> None:
        desk = self._desk
        self.position = (self.position + by) % len(self._frames)
        desk.frames.clear()
        desk.frames.extend(self._frames[max(0, self.position + 1 - HISTORY) : self.position + 1])
        desk.frozen = None if desk.frozen is None else tuple(desk.frames)
        desk.activity["replay"] = f"frame {self.position + 1}/{len(self._frames)}"

    async def run(self) -> None:
        while True:
            await asyncio.sleep(self._desk.interval)
            if self._desk.frozen is None:
                self.step(1)
                self._desk.changed()
