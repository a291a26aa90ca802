"""Where the view's frames come from: a live host, or a recording. The screen never waits for either."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress

from nictune.app.workflows.change.undo import recall
from nictune.app.workflows.host.drift import find_drift
from nictune.app.workflows.host.monitor import Monitor, read_counters
from nictune.core.errors import NictuneError
from nictune.core.measure.snapshot import Snapshot

from .view import HISTORY, HostView

_FIRST_FRAME_SECONDS = 0.25
_LATE_SECONDS = 3  # a dead link takes several times longer to be reported
_RETRY_SECONDS = 2


class LiveFeed:
    def __init__(self, view: HostView, spared: Callable[[], Collection[str]] = tuple) -> None:
        """`spared` names the NICs whose counters by queue nobody is looking at."""
        self._view, self._spared = view, spared
        self._watcher = Monitor(view.session)
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """A change of view cuts a long interval short."""
        if self._view.interval > 1:
            self._woken.set()

    async def run(self) -> None:
        view, loop = self._view, asyncio.get_running_loop()
        if view.session.capture:
            return await self._show_totals()
        with suppress(NictuneError):
            await recall(view.session, view.session.standing())
        while True:
            async with view.session.turn:  # a plan in progress is no sign of a silent host
                started = loop.time()
            alarm = loop.call_later(_LATE_SECONDS, self._mark_late)
            try:
                pause = await self._tick()
            finally:
                alarm.cancel()
            view.changed()
            self._woken.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), max(started + pause - loop.time(), pause / 4))

    async def _show_totals(self) -> None:
        self._view.counters = await read_counters(self._view.session)
        self._view.frames.append(await self._view.session.totals())
        self._view.changed()

    def _mark_late(self) -> None:
        self._view.stale = self._view.stale or "The host is slow to answer."
        self._view.changed()

    async def _tick(self) -> float:
        """The next tick is due after the seconds returned."""
        view = self._view
        shown, spared = [port.name for port in view.ports], set(self._spared())
        guests = view.port_poll.begin_tick([name for name in shown if name not in spared], bool(view.pulse))
        try:
            frame = await self._watcher.tick(list(dict.fromkeys([*shown, *guests])), spared - set(guests))
            drift, view.caution = find_drift(view.session), view.session.caution()
        except NictuneError as error:
            view.stale = f"{error.cause} Reconnecting; staged work is kept."
            return _RETRY_SECONDS
        view.stale, view.counters = "", self._watcher.counters
        view.drift = [found for found in drift if (found.key, found.now) not in view.accepted_drift]
        if frame is None:
            return _FIRST_FRAME_SECONDS
        view.port_poll.end_tick(frame)
        view.frames.append(frame)
        return view.interval


class ReplayFeed:
    def __init__(self, view: HostView, snapshot: Snapshot) -> None:
        self._view, self._frames = view, snapshot.frames
        self.position = -1
        self.step(1)

    def wake(self) -> None:
        pass

    def step(self, by: int) -> None:
        view = self._view
        self.position = (self.position + by) % len(self._frames)
        view.frames.clear()
        view.frames.extend(self._frames[max(0, self.position + 1 - HISTORY) : self.position + 1])
        view.frozen = None if view.frozen is None else tuple(view.frames)
        view.activity["replay"] = f"frame {self.position + 1}/{len(self._frames)}"

    async def run(self) -> None:
        while True:
            await asyncio.sleep(self._view.interval)
            if self._view.frozen is None:
                self.step(1)
                self._view.changed()
