"""Turning a host into frames, one for each tick."""

from collections.abc import Sequence

from ...core.counters import Counters
from ...core.errors import ConnectionLost, HostError
from ...core.frame import Frame
from ...core.host import NicKind
from ...core.rates import frame_between
from .drift import applied_values
from .session import Session

SETTINGS_SECONDS = 2  # between two readings of the settings that may drift
_FOLLOWED = ("/cpus", "/rps", "/xps")


class Watcher:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._settings_due = 0.0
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
        return frame_between(before, self.counters) if before else None

    async def _sample(self, nics: Sequence[str] | None) -> Counters:
        session = self._session
        if nics is None:
            nics = [nic.name for nic in session.host.nics if nic.kind is NicKind.PORT and nic.up]
        sample = await session.platform.sample(session.host, nics, self._due_keys(nics))
        if sample.reshaped:
            await session.survey()
            sample = await session.platform.sample(session.host, nics)
        session.host = sample.host
        return sample.counters

    def _due_keys(self, nics: Sequence[str]) -> list[str]:
        session = self._session
        if session.clock.now() < self._settings_due:
            return []
        self._settings_due = session.clock.now() + SETTINGS_SECONDS - 0.1
        on_the_map = tuple(f"{nic}/" for nic in nics)
        shown = (
            key for key in session.host.settings if key.startswith(on_the_map) and key.endswith(_FOLLOWED)
        )
        processes = (key for key in session.host.settings if key.startswith("process/"))
        return [*shown, *processes, "irqbalance", *applied_values(session)]


async def read_counters(session: Session) -> Counters:
    """The counts since boot."""
    watcher = Watcher(session)
    await watcher.tick()
    if watcher.counters is None:
        raise HostError("The counters could not be read.")
    return watcher.counters
