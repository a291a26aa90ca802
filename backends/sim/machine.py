"""A running demo host: its settings, and counters that catch up with the clock when someone looks."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

from nictune.backends.clock import Clock

from .drivers import driver_of, queue_irq
from .faults import FAULTS, room
from .model.flaps import Flaps
from .model.meters import BY_CARD, PER_CHANNEL, Meter, Readings
from .model.moment import Moment, Solver
from .model.routes import find_routes
from .model.sources import Source, background_sources
from .scenario import Fault, NicSpec, Scenario
from .state import Channel, Port, State

BALANCE_SECONDS = 10
LINK_RESET_SECONDS = 1.5

_FIRST_UPTIME = 5400.0
_MOST_STEPS = 60  # a long gap is caught up in larger steps


class Load(Protocol):
    source: Source

    def absorb(self, moment: Moment, seconds: float) -> None: ...


class Machine:
    def __init__(self, scenario: Scenario, state: State, clock: Clock) -> None:
        self.scenario, self.state = scenario, state
        self.uptime = _FIRST_UPTIME
        self.clock, self._booted = clock, clock.now() - _FIRST_UPTIME
        self._background = background_sources(scenario)
        self._loads: list[Load] = []
        self.runs = 0  # of loads
        self.link_resets = Counter[str]()
        self._links_return: dict[str, float] = {}
        self._flaps = {
            str(fault.nic): Flaps(fault.every, self.uptime) for fault in scenario.faults if fault.every
        }
        self._flapped: set[str] = set()  # the links that were down when the routes were found
        self._opened_with: dict[Fault, int] = {}  # the room that each fault's socket has
        self._next_balance = self.uptime + BALANCE_SECONDS
        self._moment_at: Callable[[int], Moment] | None = None  # by the second
        self.totals: Readings = defaultdict(float)
        self._slow = {card.name for card in scenario.nics if driver_of(card).slow_counters}
        self._withheld: Readings = defaultdict(float)  # what those cards have counted since
        self.latest: Readings = defaultdict(float)  # the rates of the moment that has just passed
        self._run(self.uptime)  # as if it had been like this since boot
        self._hand_over()

    def count(self, *key: Meter | Fault | str | int) -> int:
        return int(self.totals.get(key, 0.0))

    def lost(self, stage: str, nic: str) -> int:
        fault = self.scenario.fault(stage, nic)
        return sum(self.count(Meter.LOST, fault, kind) for kind in FAULTS[stage].raises) if fault else 0

    def seconds(self, meter: Meter, cpu: int) -> float:
        return self.totals.get((meter, cpu), 0.0)

    def port(self, card: NicSpec) -> Port:
        return self.state.ports[card.name]

    def has_link(self, nic: str) -> bool:
        flapped = nic in self._flaps and self._flaps[nic].is_down(self.uptime)
        return not flapped and self._links_return.get(nic, 0.0) <= self.uptime

    def carrier_changes(self, nic: str) -> int:
        flaps = self._flaps.get(nic)
        return 2 * self.link_resets[nic] + (flaps.changes(self.uptime) if flaps else 0)

    def catch_up(self) -> None:
        # In the steps of /proc/uptime, so that a rate is not blurred by its rounding.
        now = round(self.clock.now() - self._booted, 2)
        stride = max(1, math.ceil((now - self.uptime) / _MOST_STEPS))
        while self.uptime < now:
            event = self._next_event()
            whole = math.floor(self.uptime) + stride
            if self._slow and self.uptime < math.floor(now):
                whole = min(whole, math.floor(now))  # a stride must not pass the last handover
            until = min(now, whole, event, *self._next_flaps(now))
            self._run(until - self.uptime)
            self.uptime = until
            if until == math.floor(until):
                self._hand_over()
            if until == event:
                self._handle_events()

    def _next_flaps(self, now: float) -> list[float]:
        """In a long gap only the last flaps end a step, so that catching up takes bounded time."""
        return [flaps.next_change(max(self.uptime, now - _MOST_STEPS)) for flaps in self._flaps.values()]

    def _hand_over(self) -> None:
        while self._withheld:
            key, count = self._withheld.popitem()
            self.totals[key] += count

    def _next_event(self) -> float:
        times = list(self._links_return.values())
        if self._misplaced():
            times.append(self._balance_due())
        return min((time for time in times if time > self.uptime), default=math.inf)

    def _balance_due(self) -> float:
        if self._next_balance <= self.uptime:
            rounds = (self.uptime - self._next_balance) // BALANCE_SECONDS + 1
            self._next_balance += rounds * BALANCE_SECONDS
        return self._next_balance

    def _handle_events(self) -> None:
        if self.uptime == self._next_balance:
            for channel, cpu in self._misplaced():
                channel.pin(cpu)
        self.reroute()

    def _misplaced(self) -> list[tuple[Channel, int]]:
        """irqbalance will move each of these vectors to its CPU at the next round."""
        moves = []
        for card in self.scenario.nics if self.state.irqbalance else ():
            places = card.balanced or card.cpus
            for ring, channel in enumerate(self.port(card).channels):
                cpu = places[ring % len(places)]
                if channel.affinity != {cpu} and queue_irq(card, ring) not in self.state.banned_irqs:
                    moves.append((channel, cpu))
        return moves

    def _run(self, seconds: float) -> None:
        flapped = {nic for nic, flaps in self._flaps.items() if flaps.is_down(self.uptime)}
        if self._moment_at is None or flapped != self._flapped:
            self._flapped = flapped
            self._reopen_sockets()
            routes = find_routes(self.scenario, self.state, self._sources())
            self._moment_at = lru_cache(maxsize=1)(Solver(self.scenario, self.state, routes).moment)
        moment = self._moment_at(0 if self.scenario.exact else int(self.uptime - _FIRST_UPTIME))
        self.latest = moment.rates
        for key, rate in moment.rates.items():
            slow = self._slow and key[0] in BY_CARD and key[1] in self._slow
            (self._withheld if slow else self.totals)[key] += rate * seconds
        for load in self._loads:
            load.absorb(moment, seconds)

    def _reopen_sockets(self) -> None:
        """The application takes up a new limit at once, and a new socket has dropped nothing."""
        for fault in self.scenario.faults:
            if fault.port and self._opened_with.get(fault) != (given := room(fault, self.state)):
                self._opened_with[fault] = given
                self.totals.pop((Meter.SOCKET_DROPS, fault), None)

    def _sources(self) -> list[Source]:
        loads = [load.source for load in self._loads]
        loaded = {source.nic for source in loads}
        sources = [*(s for s in self._background if not (s.gives_way and s.nic in loaded)), *loads]
        return [s for s in sources if self.has_link(s.nic) and self.has_link(s.exchange.forward or s.nic)]

    def reroute(self) -> None:
        """It must be called when the settings have changed."""
        self._moment_at = None

    def adopt(self, state: State) -> None:
        """Take over the settings that another process has left."""
        if state.boot_id != self.state.boot_id:
            self.totals.clear()
            self._withheld.clear()
        for name, port in state.ports.items():
            if len(port.channels) != len(self.state.ports[name].channels):
                self._forget_channels(name)
        self.state = state
        self.reroute()

    def add_load(self, load: Load) -> None:
        self._loads.append(load)
        self.reroute()

    def remove_load(self, load: Load) -> None:
        self._loads = [other for other in self._loads if other is not load]
        self.reroute()

    def reset_link(self, card: NicSpec) -> None:
        self.link_resets[card.name] += 1
        self._links_return[card.name] = round(self.uptime + LINK_RESET_SECONDS, 2)
        self.reroute()

    def reopen(self, card: NicSpec) -> None:
        """The driver closes its device, frees its IRQs and opens it again."""
        if driver_of(card).pins_on_open:
            local = self.scenario.processors.on_node(card.node)
            for ring, channel in enumerate(self.port(card).channels):
                channel.pin(local[ring % len(local)])
        self.reset_link(card)

    def switch_irqbalance(self, running: bool) -> None:
        self.state.irqbalance, self.state.banned_irqs = running, frozenset()
        self._next_balance = self.uptime + BALANCE_SECONDS

    def set_affinity(self, card: NicSpec, channel: Channel, cpus: frozenset[int]) -> None:
        """A vector is delivered to one CPU: where it is, if it may stay, or else the least crowded."""
        channel.affinity = cpus
        if channel.cpu not in cpus:
            channel.cpu = self._least_crowded(card, cpus)

    def set_channels(self, card: NicSpec, count: int) -> None:
        """The driver releases its vectors and asks for new ones. Receive rings that stay keep their RPS."""
        port, everywhere = self.port(card), frozenset(self.scenario.processors.cpus)
        old, port.channels = port.channels, []
        for ring in range(count):
            channel = Channel(everywhere, self._least_crowded(card, everywhere))
            if ring < len(old):
                channel.rps, channel.rps_flows = old[ring].rps, old[ring].rps_flows
            port.channels.append(channel)
        self._forget_channels(card.name)
        self.reset_link(card)

    def _least_crowded(self, card: NicSpec, cpus: frozenset[int]) -> int:
        vectors = Counter(channel.cpu for port in self.state.ports.values() for channel in port.channels)
        vectors.update(self.scenario.disk.cpus)
        node_of = self.scenario.processors.node_of
        return min(cpus, key=lambda cpu: (node_of(cpu) != card.node, vectors[cpu], cpu))

    def _forget_channels(self, nic: str) -> None:
        self._hand_over()
        for key in [key for key in self.totals if key[0] in PER_CHANNEL and key[1] == nic]:
            del self.totals[key]
