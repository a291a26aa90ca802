"""The one path by which a host's counters are read. Subscribers say what they need."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import reduce
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.counter_table import Depth
from nictune.backends.coverage import live_ports
from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import nic_of
from nictune.core.counters.rates import frame_between
from nictune.core.counters.reading import Counters
from nictune.core.counters.since_boot import since_boot
from nictune.core.errors import ConnectionLost
from nictune.core.host.host import Host
from nictune.core.path.counts import counted_once
from nictune.core.path.tally import Tally

from .settings_poll import SettingsPoll

if TYPE_CHECKING:
    from .session import Session

FRESH_SECONDS = 0.25  # for which a reading stands in for a new one


class Needs(Struct, frozen=True):
    """This is read besides the interrupts, the CPUs' times and the path's cheap counts."""

    ports: frozenset[str] = frozenset()  # for their traffic, and for where their queues are
    drivers: frozenset[str] = frozenset()  # ports whose driver is asked too, which can cost a command each
    depth: Depth = Depth.ROUTINE

    @classmethod
    def of(cls, ports: Iterable[str], depth: Depth = Depth.ROUTINE) -> "Needs":
        return cls(names := frozenset(ports), names, depth)

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(self.ports | other.ports, self.drivers | other.drivers, max(self.depth, other.depth))


def joined(several: Iterable[Needs]) -> Needs:
    return reduce(Needs.__or__, several, Needs())


class Reading(Struct, frozen=True):
    counters: Counters
    host: Host  # as it was known then
    asked: float  # on the session's clock, like `answered`
    answered: float


def _fleeting(host: Host, frame: Frame) -> tuple[str, ...]:
    if frame.nics.keys() - host.own_names <= {"lo"}:
        return ()
    counting = (nic_of(s) for rates in frame.events.values() for s, rate in rates.items() if rate)
    return tuple(filter(host.is_container, dict.fromkeys(counting)))


class Subscription(AbstractContextManager["Subscription"]):
    """While it is open, every reading of the host covers its needs."""

    def __init__(
        self, monitor: "Monitor", needs: Callable[[], Needs], shortest: float, tally: Tally | None
    ) -> None:
        self._monitor, self.needs, self._shortest, self._tally = monitor, needs, shortest, tally
        self._lost = False
        self.last: Reading | None = None
        self.offered: Reading | None = None  # a later one, which another subscriber asked for

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._monitor.subscriptions.remove(self)

    def offer(self, reading: Reading) -> None:
        if self.last is None or reading.answered - self.last.answered >= self._shortest:
            self.offered = reading

    def take_head_start(self) -> None:
        (self.last, self.offered), self._monitor.head_start = self._monitor.head_start, (None, None)
        if self.last and self._tally:
            self._tally.see(self.last.counters, None)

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
        frame = monitor.frame(before, reading) if before else None
        frame = self._tally.see(reading.counters, frame) if self._tally else frame
        return frame and monitor.counted_once(frame)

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
        self.head_start: tuple[Reading | None, Reading | None] = None, None  # for the console's first frame
        self._poll = SettingsPoll(session)
        self._known_by_driver_only: set[str] = set()  # as AIX's adapters are
        self._frame: tuple[Reading | None, Reading | None, Frame | None] = None, None, None
        self._counted: tuple[Frame, Frame] | None = None

    def _of_live_ports(self) -> Needs:
        return Needs.of((nic.name for nic in live_ports(self.session.host)), Depth.THOROUGH)

    def subscribe(
        self, needs: Callable[[], Needs] | None = None, shortest: float = 0, tally: Tally | None = None
    ) -> Subscription:
        """The subscriber sets its own pace, and by default needs everything.

        One that needs less can bring a tally, which fills in what its readings postpone.
        """
        subscription = Subscription(self, needs or self._of_live_ports, shortest, tally)
        self.subscriptions.append(subscription)
        return subscription

    async def sample(self) -> Reading:
        """The caller must hold the session's `turn`."""
        session, served, asked = self.session, tuple(self.subscriptions), self.session.clock.now()
        needs = joined(subscription.needs() for subscription in served)
        drivers = needs.drivers | (needs.ports & self._known_by_driver_only)
        if session.transport.is_direct:
            drivers |= {nic.name for nic in live_ports(session.host)}
        counters = await session.sample(sorted(drivers), self._poll.due(sorted(needs.ports)), needs.depth)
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

    def counted_once(self, frame: Frame) -> Frame:
        if self._counted is None or self._counted[0] is not frame:
            events = counted_once(frame.events, self.session.platform.counter_table, frame.seconds)
            self._counted = frame, replace(frame, events=events, fleeting=_fleeting(self.session.host, frame))
        return self._counted[1]

    async def counters(self, needs: Callable[[], Needs] | None = None) -> Counters:
        """The host is read once."""
        with self.subscribe(needs):
            async with self.session.turn:
                return (await self.sample()).counters

    async def totals(self) -> Frame:
        """A capture has only these counts since boot to show."""
        needs = Needs.of((nic.name for nic in self.session.host.nics), Depth.TOTALS)
        return self.counted_once(since_boot(await self.counters(lambda: needs)))
