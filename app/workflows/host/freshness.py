"""The settings that somebody is looking at are kept fresh. The rest are read on request, and grow old."""

from collections.abc import Callable, Iterable, Iterator

from nictune.core.errors import NictuneError

from .activity import EXPERIMENTS, Task
from .session import Session

FRESH_SECONDS = 3.0  # between two readings, unless the ticks are slower
_FIXED_TIMES = 5  # what nobody can set is read this many times less often
_EARLY = 0.8  # a tick may come a little before the period is over


class Freshness:
    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def age_of_all(self) -> float:
        return self._session.clock.now() - self._session.surveyed_at

    @property
    def _may_read(self) -> bool:
        """Each reading starts commands on the host, which a measurement would count."""
        session = self._session
        measures = session.activity.is_running(Task.RECORDING, *EXPERIMENTS)
        return session.live and not (measures or session.refreshes)

    def period(self, interval: float) -> float:
        return max(FRESH_SECONDS, interval)

    def _older(self, keys: Iterable[str], seconds: float) -> Iterator[str]:
        session = self._session
        for key in keys:
            setting = session.host.settings.get(key)
            if setting and session.age_of(key) >= seconds * (1 if setting.editable else _FIXED_TIMES):
                yield key

    def due(self, keys: Iterable[str], interval: float) -> list[str]:
        return list(self._older(keys, _EARLY * self.period(interval))) if self._may_read else []

    def overdue(self, keys: Iterable[str], interval: float) -> float:
        """The age of the oldest of these, if it has missed a reading. Otherwise 0."""
        return max(map(self._session.age_of, self._older(keys, 2 * self.period(interval))), default=0)

    async def read(self, keys: Iterable[str], interval: float) -> bool:
        """A failure is left to the ticks, which report it and reconnect. The values then show their age."""
        if not (due := self.due(keys, interval)):
            return False
        try:
            await self._session.keep_fresh(due)
        except NictuneError:
            return False
        return True

    async def read_all(self, began: Callable[[], None]) -> None:
        if self._may_read and self.age_of_all >= _EARLY * FRESH_SECONDS:
            await self._session.refresh(began)
