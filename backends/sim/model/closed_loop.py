"""The pace of senders that wait for their answers, by approximate mean value analysis (Schweitzer).

Each CPU, each direction of a link and user space as a whole is a station at which exchanges queue.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from nictune.backends.sim.scenario import Scenario
from nictune.backends.sim.state import State

from .balance import HOUSEKEEPING, Balance, Offered
from .packets import MICROSECOND
from .routes import DataPath
from .tolls import Toll

_ITERATIONS = 20
_LEAST_ROOM = 0.03  # what a newcomer gets of a station that is already full
_USABLE = 0.98  # of a CPU's spare time
_RECOVERY_SECONDS = 0.01  # to notice a lost packet and send it again
_MOST_IN_FLIGHT, _UNSCALED_WINDOW = 1 << 20, 65_535
_TAIL = 3.0  # the 99th percentile of a wait, in means

Station = int | str | tuple[str, str]
ByRoute = Mapping[DataPath, float]
Times = Mapping[DataPath, Mapping[Station, float]]  # that one exchange spends at each station
_USER_SPACE = "user space"


class Pace(Struct, frozen=True):
    rate: float  # exchanges a second
    p99: float  # seconds


def find_paces(
    scenario: Scenario,
    state: State,
    routes: Sequence[DataPath],
    paced: Offered,
    base: Balance,
    now: Balance,
    lag: float,
    tolls: Mapping[DataPath, Toll],
) -> dict[DataPath, Pace]:
    """`base` is the host with only the `paced` traffic; `now` is the best guess at it with all."""
    room = _room(paced, base, now)
    demands = {r: {s: time / room[s] for s, time in _demands(r, now).items()} for r in routes}
    windows = {route: _window(state, route) for route in routes}
    pending = {route: route.weight * windows[route] for route in routes}
    losses = {(route.card.name, route.ring): 1 - passage.sent for route, passage in base.passages.items()}
    loss = {route: losses.get((route.card.name, route.ring), 0.0) for route in routes}
    loss = {route: share + (1 - share) * (1 - tolls[route].network) for route, share in loss.items()}
    delays = {route: lag * _delay(scenario, route, now, windows[route]) for route in routes}
    pauses = {route: delays[route] + loss[route] * _RECOVERY_SECONDS for route in routes}
    rates = _within_capacity(_throughputs(demands, pending, pauses), demands)

    def p99(route: DataPath) -> float:
        waiting = max(0.0, pending[route] / rates[route] - pauses[route])
        return delays[route] + _TAIL * waiting + _RECOVERY_SECONDS * min(1.0, loss[route] * 100)

    return {route: Pace(rates[route], p99(route)) for route in routes}


def _demands(route: DataPath, now: Balance) -> dict[Station, float]:
    demands: dict[Station, float] = {cpu: time * now.slowdown[cpu] for cpu, time in route.work.items()}
    demands[route.card.name, "rx"] = route.footprint.rx.wire_seconds(route.card.speed)
    demands[route.out_card.name, "tx"] = route.footprint.tx.wire_seconds(route.out_card.speed)
    demands[_USER_SPACE] = route.footprint.application
    return demands


def _room(paced: Offered, base: Balance, now: Balance) -> Mapping[Station, float]:
    """The paced traffic leaves this share of each station."""
    room = defaultdict[Station, float](lambda: 1.0)
    for route, rate in paced.items():
        for station, time in _demands(route, now).items():
            room[station] -= rate * time * (1 if isinstance(station, int) else base.passages[route].sent)
    cpus = range(len(base.softirq))
    for cpu in cpus:
        room[cpu] = (room[cpu] - HOUSEKEEPING - base.hardirq[cpu]) * _USABLE
    room[_USER_SPACE] = sum((1 - base.busy(cpu)) / now.slowdown[cpu] for cpu in cpus)
    return defaultdict(lambda: 1.0, {station: max(_LEAST_ROOM, left) for station, left in room.items()})


def _window(state: State, route: DataPath) -> float:
    """One flow keeps this many exchanges in flight."""
    exchange = route.source.exchange
    if not exchange.message:
        return 1.0
    buffer = state.sysctl("net.ipv4.tcp_rmem" if exchange.received else "net.ipv4.tcp_wmem")[-1]
    (scaling,) = state.sysctl("net.ipv4.tcp_window_scaling")
    scaled = scaling and route.source.peer.scales_window
    window = min(buffer // 2, _MOST_IN_FLIGHT if scaled else _UNSCALED_WINDOW)
    return max(1.0, window / (exchange.received + exchange.sent))


def _delay(scenario: Scenario, route: DataPath, now: Balance, window: float) -> float:
    """Queueing is left out. A flow's own thread works through its window in turn."""
    gap, peer = now.gaps[route.card.name, route.ring], route.source.peer
    # A lone request waits half a gap on average. The end of a window waits out a whole one.
    held = gap + peer.bulk_gap if route.footprint.bulk else (gap + peer.gap) / 2
    trip = scenario.costs.round_trip * route.source.luck * MICROSECOND + held
    return trip * (3 if route.source.exchange.connects else 1) + window * route.footprint.application


def _throughputs(demands: Times, pending: ByRoute, pauses: ByRoute) -> dict[DataPath, float]:
    """A stream's exchange passes a station packet by packet, so it is counted as that many small ones."""
    pieces = {r: _pieces(r) for r in demands}
    small = {r: {s: time / pieces[r] for s, time in own.items()} for r, own in demands.items()}
    rates = _mean_values(small, {r: count * pieces[r] for r, count in pending.items()}, pauses)
    return {r: rate / pieces[r] for r, rate in rates.items()}


def _pieces(route: DataPath) -> float:
    packets = max(route.footprint.rx.count, route.footprint.tx.count)
    return max(1.0, packets) if route.source.exchange.message else 1.0


def _mean_values(demands: Times, pending: ByRoute, pauses: ByRoute) -> dict[DataPath, float]:
    stays, rates = dict(demands), dict[DataPath, float]()
    for _ in range(_ITERATIONS):
        rates = {r: pending[r] / (pauses[r] + sum(stay.values())) for r, stay in stays.items()}
        present = _by_station(rates, stays)
        # Nobody waits for itself.
        stays = {
            r: {s: time * (1 + present[s] - rates[r] * stays[r][s] / pending[r]) for s, time in own.items()}
            for r, own in demands.items()
        }
    return rates


def _within_capacity(rates: ByRoute, demands: Times) -> dict[DataPath, float]:
    """The iteration is cut short, and may leave a station a little over full."""
    used = _by_station(rates, demands)
    return {route: rate / max(1.0, *(used[s] for s in demands[route])) for route, rate in rates.items()}


def _by_station(rates: ByRoute, times: Times) -> Mapping[Station, float]:
    total = defaultdict[Station, float](float)
    for route, rate in rates.items():
        for station, time in times[route].items():
            total[station] += rate * time
    return total
