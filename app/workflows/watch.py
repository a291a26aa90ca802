"""Turning a host into frames, one for each tick."""

from collections.abc import Sequence

from ...core.counters import Counters
from ...core.errors import ConnectionLost, HostError
from ...core.frame import Frame
from ...core.host import NicKind
from ...core.rates import frame_between
from .rotation import Rotation
from .session import Session


class Watcher:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rotation = Rotation(session)
        self._lost = False
        self.counters: Counters | None = None

    async def tick(self, nics: Sequence[str] | None = None) -> Frame | None:
        """The frame since the last tick, if there is one. After ConnectionLost, the next tick reconnects.

        Packets per queue are read for `nics`, or else for every port that is up.
        """
        async with self._session.turn:
            try:
                if self._lost:
                    await self._session.reconnect()
                    self._lost = False
                before, self.counters = self.counters, await self._sample(nics)
            except ConnectionLost:
                self._lost, self.counters = True, None
                raise
        frame = frame_between(before, self.counters) if before else None
        if frame:
            self._rotation.notice(frame)
        return frame

    async def _sample(self, nics: Sequence[str] | None) -> Counters:
        session = self._session
        if nics is None:
            nics = [nic.name for nic in session.host.nics if nic.kind is NicKind.PORT and nic.up]
        sample = await session.platform.sample(session.host, nics, self._rotation.due(nics))
        if sample.reshaped:
            await session.survey()
            sample = await session.platform.sample(session.host, nics)
        session.host = sample.host
        return sample.counters


async def read_counters(session: Session) -> Counters:
    """The counts since boot."""
    watcher = Watcher(session)
    await watcher.tick()
    if watcher.counters is None:
        raise HostError("The counters could not be read.")
    return watcher.counters
