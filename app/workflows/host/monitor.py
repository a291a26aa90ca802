"""Turning a host into frames, one for each tick."""

from collections.abc import Collection, Sequence

from nictune.core.counters.frame import Frame
from nictune.core.counters.rates import frame_between
from nictune.core.counters.reading import Counters
from nictune.core.errors import ConnectionLost, HostError
from nictune.core.host.host import NicKind

from .session import Session
from .settings_poll import SettingsPoll


class Monitor:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._poll = SettingsPoll(session)
        self._lost = False
        self._never_spared: set[str] = set()
        self.counters: Counters | None = None

    async def tick(self, nics: Sequence[str] | None = None, spared: Collection[str] = ()) -> Frame | None:
        """A frame spans two ticks, so the first gives None. After ConnectionLost, the next reconnects.

        Packets per queue are read for `nics`, or else for every port that is up. That costs a command
        each, which those in `spared` go without, unless the host has no other count of their traffic.
        """
        async with self._session.turn:
            try:
                if self._lost:
                    await self._session.reconnect()
                    self._lost = False
                before, self.counters = self.counters, await self._sample(nics, spared)
            except ConnectionLost:
                self._lost, self.counters = True, None
                raise
        frame = frame_between(before, self.counters) if before else None
        if frame:
            self._poll.notice(frame)
        return frame

    async def _sample(self, nics: Sequence[str] | None, spared: Collection[str]) -> Counters:
        session = self._session
        if nics is None:
            nics = [nic.name for nic in session.host.nics if nic.kind is NicKind.PORT and nic.up]
        counted = [name for name in nics if name not in spared or name in self._never_spared]
        sample = await session.platform.sample(session.host, counted, self._poll.due(nics))
        if sample.reshaped:
            await session.survey()
            sample = await session.platform.sample(session.host, counted)
        self._never_spared.update(name for name in spared if name not in sample.counters.nics)
        changed, session.host = sample.host is not session.host, sample.host
        # Only then can another nictune's doings matter, so a quiet tick asks nothing more.
        if session.live and not session.locked_for and (changed or session.ledger.in_flux):
            await session.read_ledger()
        return sample.counters


async def read_counters(session: Session) -> Counters:
    monitor = Monitor(session)
    await monitor.tick()
    if monitor.counters is None:
        raise HostError("The counters could not be read.")
    return monitor.counters
