"""The one path by which a host's counters are read. Subscribers say what they need."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import reduce
from typing import TYPE_CHECKING

from msgspec import Struct

from nictune.backends.coverage import live_ports
from nictune.core.counters.frame import Frame
from nictune.core.counters.rates import frame_between
from nictune.core.counters.reading import Counters
from nictune.core.counters.since_boot import since_boot
from nictune.core.errors import ConnectionLost
from nictune.core.host.host import Host, Nic

from .settings_poll import SettingsPoll

if TYPE_CHECKING:
    from .session import Session

FRESH_SECONDS = 0.25  # for which a reading stands in for a new one


class Needs(Struct, frozen=True):
    """What must be read besides the interrupts and the CPUs' times, which always are."""

    ports: frozenset[str] = frozenset()  # for their traffic, and for where their queues are
    drivers: frozenset[str] = frozenset()  # ports whose driver is asked too, which costs a command each
    counters: frozenset[str] = frozenset()  # keys in the platform's table

    @classmethod
    def of(cls, ports: Iterable[str], counters: Iterable[str] = ()) -> "Needs":
        return cls(names := frozenset(ports), names, frozenset(counters))

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(self.ports | other.ports, self.drivers | other.drivers, self.counters | other.counters)


def joined(several: Iterable[Needs]) -> Needs:
    return reduce(Needs.__or__, several, Needs())


class Reading(Struct, frozen=True):
    counters: Counters
    host: Host  # as it was known then
    asked: float  # on the session's clock, like `answered`
    answered: float


class Subscription(AbstractContextManager["Subscription"]):
    """While it is open, every reading of the host covers its needs."""

    def __init__(self, monitor: "Monitor", needs: Callable[[], Needs], shortest: float) -> None:
        self._monitor, self.needs, self._shortest = monitor, needs, shortest
        self._lost = False
        self.last: Reading | None = None
        self.offered: Reading | None = None  # a later one, which another subscriber asked for

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._monitor.subscriptions.remove(self)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Meanwhile, the readings of others need not cover its needs."""
        self.close()
        try:
            yield
        finally:
            self._monitor.subscriptions.append(self)

    def offer(self, reading: Reading) -> None:
        if self.last is None or reading.answered - self.last.answered >= self._shortest:
            self.offered = reading

    async def read(self, fresh: float = FRESH_SECONDS) -> Frame | None:
        """A frame reaches back to the last call, so the first gives None.

        The host is asked only if no reading of the last `fresh` seconds is on offer. After ConnectionLost,
        the next call reconnects.
        """
        monitor, session = self._monitor, self._monitor.session
        async with session.turn:
            try:
                if self._lost:
                    await session.reconnect()
                    self._lost, self.offered = False, None
                reading = self._shared(fresh) or await monitor.sample()
            except ConnectionLost:
                self._lost, self.last = True, None
                raise
        before, self.last, self.offered = self.last, reading, None
        return monitor.frame(before, reading) if before else None

    def _shared(self, fresh: float) -> Reading | None:
        """A reading from before a change must not pass for one from after it."""
        reading, session = self.offered, self._monitor.session
        if reading and reading.host == session.host and session.clock.now() - reading.answered <= fresh:
            return reading
        return None


class Monitor:
    def __init__(self, session: "Session") -> None:
        self.session = session
        self.subscriptions: list[Subscription] = []
        self.latest: Reading | None = None
        self._poll = SettingsPoll(session)
        self._known_by_driver_only: set[str] = set()  # as AIX's adapters are
        self._frame: tuple[Reading | None, Reading | None, Frame | None] = None, None, None

    def everything_of(self, nics: Iterable[Nic]) -> Needs:
        return Needs.of(
            (nic.name for nic in nics), (entry.key for entry in self.session.platform.counter_table)
        )

    def _of_live_ports(self) -> Needs:
        return self.everything_of(live_ports(self.session.host))

    def subscribe(self, needs: Callable[[], Needs] | None = None, shortest: float = 0) -> Subscription:
        """The subscriber sets its own pace, and by default needs everything."""
        subscription = Subscription(self, needs or self._of_live_ports, shortest)
        self.subscriptions.append(subscription)
        return subscription

    async def sample(self) -> Reading:
        """The caller must hold the session's `turn`."""
        session, served, asked = self.session, tuple(self.subscriptions), self.session.clock.now()
        needs = joined(subscription.needs() for subscription in served)
        drivers = needs.drivers | (needs.ports & self._known_by_driver_only)
        counters = await session.sample(sorted(drivers), self._poll.due(sorted(needs.ports)), needs.counters)
        self._known_by_driver_only |= needs.ports - drivers - counters.nics.keys()
        self.latest = Reading(counters, session.host, asked, session.clock.now())
        for subscription in served:
            subscription.offer(self.latest)
        return self.latest

    def frame(self, before: Reading, after: Reading) -> Frame | None:
        """Subscribers that are in step share the frame, as well as its readings."""
        if self._frame[0] is not before or self._frame[1] is not after:
            self._frame = before, after, frame_between(before.counters, after.counters)
            if self._frame[2]:
                self._poll.notice(self._frame[2])
        return self._frame[2]

    async def counters(self, needs: Callable[[], Needs] | None = None) -> Counters:
        """The host is read once."""
        with self.subscribe(needs):
            async with self.session.turn:
                return (await self.sample()).counters

    async def totals(self) -> Frame:
        """A capture has only these counts since boot to show."""
        return since_boot(await self.counters(lambda: self.everything_of(self.session.host.nics)))
