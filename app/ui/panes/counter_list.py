"""Every counter that a frame holds, grouped by what it is doing."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from msgspec.structs import replace

from nictune.app.ui.view import HostView
from nictune.core.counters.frame import Frame
from nictune.core.counters.keys import HOST, Rates, by_nic, merged
from nictune.core.counters.reading import Counters
from nictune.core.counters.since_boot import since_boot
from nictune.core.path.counts import counted_once
from nictune.core.path.stages import CountKind

GAUGE, DRIVER = "gauge", "driver"  # the other sources are the stages of the path
DROPS = "drops"  # a kind: such a count may overlap others, as one of the path's `loss` never does
ALL_PORTS = "all ports"
LATELY_SECONDS = 60  # for which a counter keeps its place after it has stopped
_OF_GAUGES = {f"{way} {what}": (way, what) for what in ("drops", "packets") for way in ("rx", "tx")}


class State(Enum):
    LOSING = "Losing packets"
    MOVING = "Moving"
    LEVEL = "Levels"
    STILL = "Counted earlier"
    UNKNOWN = "Unknown"
    ZERO = "At zero"
    CONTAINERS = "Container interfaces"  # those of their counters that do not move


class Counter(NamedTuple):
    nic: str  # empty for the whole host
    source: str
    name: str
    kind: str
    entry: str = ""  # its key in the platform's table
    level: bool = False
    of_container: bool = False

    @property
    def id(self) -> str:
        return f"{self.source}/{self.nic}/{self.entry or self.name}"

    @property
    def loses(self) -> bool:
        return self.kind in (DROPS, CountKind.LOSS)


def _count_of(counter: Counter, table: Rates) -> float | None:
    counts = table.get(counter.entry, {})
    return counts.get(counter.nic) if counter.nic else by_nic(counts).get(HOST)


class CounterList:
    def __init__(self, view: HostView) -> None:
        self._view = view
        self.counters: dict[str, Counter] = {}  # by id: the gauges', the path's, and then the drivers'
        self._shape: object = None
        self._moved_at: dict[str, float] = {}
        self._reading: Counters | None = None
        self._events: Rates = {}  # since boot, as the host counts them
        self._totals: Rates = {}  # the same, with each packet counted once

    def take(self, frame: Frame) -> dict[State, list[str]]:
        """Within a group the order never depends on a rate, so that no line moves while it is read."""
        self._list(frame)
        if reading := self._view.session.monitor.latest:
            self._reading, self._events = reading.counters, self._with_earlier(reading.counters)
            self._totals = counted_once(self._events, self._view.session.platform.counter_table)
        groups: dict[State, list[str]] = {state: [] for state in State}
        for key, counter in self.counters.items():
            groups[self._state(key, counter, frame)].append(key)
        groups[State.STILL].sort(key=lambda key: not self.counters[key].loses)
        return groups

    def _with_earlier(self, reading: Counters) -> Rates:
        """A reading postpones some counts. Those of containers that have gone are let go."""
        is_container, events = self._view.host.is_container, merged(self._events, reading.events)
        earlier = self._reading.nics if self._reading else {}
        if not (gone := set(filter(is_container, earlier.keys() - reading.nics.keys()))):
            return events
        return {key: {s: n for s, n in counts.items() if s not in gone} for key, counts in events.items()}

    def _moved_lately(self, key: str, frame: Frame) -> bool:
        return key in self._moved_at and 0 <= frame.at - self._moved_at[key] <= LATELY_SECONDS

    def _state(self, key: str, counter: Counter, frame: Frame) -> State:
        if counter.level:
            return State.LEVEL
        if rate := self.rate(counter, frame):
            self._moved_at[key] = frame.at
        if self._moved_lately(key, frame):
            return State.LOSING if counter.loses else State.MOVING
        if counter.of_container:
            return State.CONTAINERS
        return State.STILL if self.total(counter, frame) else State.UNKNOWN if rate is None else State.ZERO

    def rate(self, counter: Counter, frame: Frame) -> float | None:
        if counter.source == DRIVER:
            return frame.counters.get(counter.nic, {}).get(counter.name)
        if counter.source == GAUGE:
            return self._of_gauge(counter, frame)
        return None if counter.level else _count_of(counter, frame.events)

    def total(self, counter: Counter, frame: Frame) -> float | None:
        """A level's is its height."""
        if counter.level:
            return _count_of(counter, frame.levels)
        if frame.since_boot:
            return self.rate(counter, frame)
        if (reading := self._reading) is None:
            return None
        if counter.source == DRIVER:
            driver = reading.drivers.get(counter.nic)
            return driver.named.get(counter.name) if driver else None
        if counter.source == GAUGE:
            return self._of_gauge(
                counter, since_boot(replace(reading, queues={}, others={}, drivers={}, cpus={}))
            )
        return _count_of(counter, self._totals)

    def _of_gauge(self, counter: Counter, frame: Frame) -> float | None:
        """Where a counter of loss was not read, the drops are unknown."""
        ports = [port.name for port in self._view.ports] if counter.nic == ALL_PORTS else [counter.nic]
        if (traffic := frame.traffic(ports)) is None:
            return None
        way, what = _OF_GAUGES[counter.name]
        flow = traffic.rx if way == "rx" else traffic.tx
        return flow.packets if what == "packets" else None if flow.partial and not flow.drops else flow.drops

    def _list(self, frame: Frame) -> None:
        """A driver has thousands, so they are listed again only when others have come."""
        ports = [port.name for port in self._view.ports]
        subjects = [(key, *counts) for table in (frame.events, frame.levels) for key, counts in table.items()]
        shape = ports, [frame.counters.get(port, {}).keys() for port in ports], subjects
        if shape != self._shape:
            self._shape = shape
            found = (*self._of_gauges(ports), *self._of_path(frame), *self._of_drivers(frame))
            listed = {counter.id: counter for counter in found}
            self.counters = listed | self._of_gone(listed, frame)
            self._moved_at = {key: at for key, at in self._moved_at.items() if self._moved_lately(key, frame)}

    def _of_gone(self, listed: Mapping[str, Counter], frame: Frame) -> dict[str, Counter]:
        """A container that has lost packets keeps its line for a while after it has gone."""
        gone = ((key, self.counters.get(key)) for key in self._moved_at if key not in listed)
        return {
            key: each for key, each in gone if each and each.of_container and self._moved_lately(key, frame)
        }

    def _of_gauges(self, ports: Sequence[str]) -> Iterator[Counter]:
        for name, (_, what) in _OF_GAUGES.items():
            yield Counter(
                ports[0] if len(ports) == 1 else ALL_PORTS, GAUGE, name, DROPS if what == DROPS else ""
            )

    def _of_path(self, frame: Frame) -> Iterator[Counter]:
        """As on the Path tab, every NIC counts, whether or not it is on show."""
        is_container = self._view.host.is_container
        for entry in self._view.session.platform.counter_table:
            if entry.kind is not CountKind.BASIS:
                nics = by_nic((frame.levels if entry.level else frame.events).get(entry.key, {}))
                for nic in sorted(nics, key=lambda nic: nic != HOST):
                    yield Counter(
                        nic, entry.stage, entry.words, entry.kind, entry.key, entry.level, is_container(nic)
                    )

    def _of_drivers(self, frame: Frame) -> Iterator[Counter]:
        counts_drops = self._view.session.platform.counts_drops
        for port in self._view.ports:
            for name in frame.counters.get(port.name, {}):
                yield Counter(port.name, DRIVER, name, DROPS if counts_drops(port, name) else "")
