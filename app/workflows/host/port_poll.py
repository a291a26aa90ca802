"""Reading the ports that are not on the map, one at a time, so that findings cover the whole host."""

import math
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.coverage import live_ports
from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.counters.window import JITTER
from nictune.core.findings.workload import BUSY_RATE

from .session import Session

VISIT_SECONDS = 2  # some drivers refresh their counters only once a second
LONGEST_VISIT = 6  # for a driver that has given no rates by then
DROPPING_PAUSE, BUSY_PAUSE, IDLE_PAUSE = 2, 10, 60  # seconds between two visits to a port


class _Visit(Struct, frozen=True):
    """It holds the latest frames for which a port's driver was asked."""

    port: str
    frames: tuple[Frame, ...] = ()

    def with_frame(self, frame: Frame) -> "_Visit":
        frames = (*self.frames, frame)
        while _Visit(self.port, frames[1:]).is_whole:
            frames = frames[1:]
        return _Visit(self.port, frames)

    @property
    def is_whole(self) -> bool:
        answered = any(self.port in frame.counters for frame in self.frames)
        seconds = sum(frame.seconds for frame in self.frames)
        return seconds >= (VISIT_SECONDS if answered else LONGEST_VISIT) - JITTER


class PortPoll:
    """A driver's counters cost a command on the host, so a tick reads them for at most one more port."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.forget()

    def forget(self) -> None:
        """Rates from before a change say nothing of the host after it."""
        self._visits: dict[str, _Visit] = {}
        self._under_way: dict[str, _Visit] = {}
        self._asked: set[str] = set()
        self._asked_twice: set[str] = set()  # a rate takes two readings in a row
        self._extra: str | None = None
        self._latest: Frame | None = None

    def begin_tick(self, shown: Collection[str], measuring: bool = False) -> list[str]:
        """One port besides those `shown` is returned, if it is due and no experiment is measuring."""
        ports = [] if measuring else live_ports(self._session.host)
        others = [nic.name for nic in ports if nic.name not in shown]
        if self._extra not in others:
            now = self._latest.at if self._latest else -math.inf
            self._extra = min((n for n in others if self._due(n) <= now), key=self._urgency, default=None)
        extras = [self._extra] if self._extra else []
        asked = {*shown, *extras}
        self._asked, self._asked_twice = asked, asked & self._asked
        return extras

    def end_tick(self, frame: Frame) -> None:
        self._latest = frame
        begun = (self._under_way.get(name) or _Visit(name) for name in self._asked_twice)
        self._under_way = {visit.port: visit.with_frame(frame) for visit in begun}
        self._visits |= {name: visit for name, visit in self._under_way.items() if visit.is_whole}
        if self._extra in self._under_way and self._under_way[self._extra].is_whole:
            del self._under_way[self._extra]
            self._extra = None

    def _due(self, port: str) -> float:
        if port not in self._visits:
            return -math.inf
        last = self._visits[port].frames[-1]
        return last.at + min(_pause(last, port), _pause(self._latest, port))

    def _urgency(self, port: str) -> tuple[float, int]:
        return self._due(port), _pause(self._latest, port)

    def waiting(self, counts: Frame) -> tuple[str, ...]:
        """A port waits until it has had a visit or its driver's counters are in `counts`."""
        names = (nic.name for nic in live_ports(self._session.host))
        return tuple(name for name in names if name not in self._visits and name not in counts.counters)

    def completed(self, counts: Frame) -> Frame:
        """Each port that the frame did not read gets the rates of its last visit."""
        for port, visit in self._visits.items():
            if port not in counts.counters:
                seen = mean_frame([_of_port(frame, port) for frame in visit.frames])
                counts = replace(
                    counts,
                    packets={**counts.packets, **seen.packets},
                    nics=counts.nics | seen.nics,
                    counters=counts.counters | seen.counters,
                )
        return counts


def _pause(frame: Frame | None, port: str) -> int:
    if not (rates := frame and frame.nics.get(port)):
        return BUSY_PAUSE  # on AIX, nothing is known of an adapter that is not read
    if any((flow.drops or 0) >= 1 for flow in (rates.rx, rates.tx)):
        return DROPPING_PAUSE
    return BUSY_PAUSE if rates.rx.packets + rates.tx.packets >= BUSY_RATE else IDLE_PAUSE


def _of_port(frame: Frame, port: str) -> Frame:
    return replace(
        frame,
        interrupts={},
        other_interrupts=None,
        cpus={},
        packets={ring: rate for ring, rate in frame.packets.items() if ring.startswith(f"{port}/")},
        nics={name: rates for name, rates in frame.nics.items() if name == port},
        counters={name: rates for name, rates in frame.counters.items() if name == port},
        events={},
    )
