"""One second of a host: the traffic that is offered, and the rates at which every meter then runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.sim.faults import Point
from nictune.backends.sim.scenario import Scenario
from nictune.backends.sim.state import State

from .balance import HOUSEKEEPING, Balance, Offered, find_balance
from .closed_loop import Pace, find_paces
from .meters import Meter, Readings
from .noise import Noise, no_noise, noise_at
from .packets import MICROSECOND
from .routes import DataPath
from .tolls import Toll, find_tolls
from .unbound import spread_unbound

_SQUEEZED_FROM = 0.85  # of a CPU
_USER_SHARE = 0.62  # of the application's time; the rest is system calls
_HZ = 250


class Moment(Struct, frozen=True):
    rates: Readings
    delivered: dict[DataPath, Pace]


class Solver:
    """It holds only while the settings and the sources of traffic stay as they are."""

    def __init__(self, scenario: Scenario, state: State, routes: Sequence[DataPath]) -> None:
        self._scenario, self._state, self._routes = scenario, state, routes
        self._waiting = [route for route in routes if route.source.rate is None]
        self._tolls = find_tolls(scenario, state, routes)
        # A first guess at how busy the siblings are, and the adaptive gaps, from which each second starts.
        self._usual = self._solve(no_noise(scenario), None)[2] if self._waiting else None

    def moment(self, second: int) -> Moment:
        scenario, state, noise = self._scenario, self._state, noise_at(self._scenario, second)
        offered, paces, balance = self._solve(noise, self._usual)
        rates: Readings = defaultdict(float)
        _count_packets(rates, offered, balance, self._tolls)
        _count_interrupts(rates, scenario, state, balance, noise.random)
        _count_cpus(rates, state, balance)
        spread_unbound(rates, scenario, state, noise.random)
        delivered = {
            route: Pace(
                rate * balance.passages[route].sent * self._tolls[route].network,
                paces[route].p99 if route in paces else 0.0,
            )
            for route, rate in offered.items()
        }
        return Moment(rates, delivered)

    def _solve(self, noise: Noise, usual: Balance | None) -> tuple[Offered, dict[DataPath, Pace], Balance]:
        scenario, state, paced = self._scenario, self._state, _paced(self._routes, noise)
        base = find_balance(scenario, state, paced, noise)
        if not self._waiting:
            return paced, {}, base
        guess = replace(usual, slowdown=[noise.drag * slow for slow in usual.slowdown]) if usual else base
        paces = find_paces(scenario, state, self._waiting, paced, base, guess, noise.lag, self._tolls)
        offered = paced | {route: pace.rate for route, pace in paces.items()}
        return offered, paces, find_balance(scenario, state, offered, noise)


def _paced(routes: Sequence[DataPath], noise: Noise) -> dict[DataPath, float]:
    rates, wire = dict[DataPath, float](), defaultdict[str, float](float)
    for route in routes:
        if route.source.rate is not None:
            rates[route] = route.source.rate * route.weight * noise.traffic[route.card.name][route.ring]
            wire[route.card.name] += rates[route] * route.footprint.rx.wire_seconds(route.card.speed)
    # What the link cannot carry is lost in the switch, unseen by the host.
    return {route: rate / max(1.0, wire[route.card.name]) for route, rate in rates.items()}


def _count_packets(
    rates: Readings, offered: Offered, balance: Balance, tolls: Mapping[DataPath, Toll]
) -> None:
    for route, coming in offered.items():
        passage, rx, tx = balance.passages[route], route.footprint.rx, route.footprint.tx
        nic, out, toll = route.card.name, route.out_card.name, tolls[route]
        rate, leaving = coming * toll.card, coming * toll.sending
        received, sent = rate * passage.received, leaving * passage.sent
        rates[Meter.RX_PACKETS, nic] += received * rx.count
        rates[Meter.RX_BYTES, nic] += received * rx.bytes
        rates[Meter.RX_MISSED, nic] += (rate - received) * rx.count
        rates[Meter.RX_BURST_MISSED, nic] += rate * (1 - passage.buffered) * rx.count
        rates[Meter.RING_RX_PACKETS, nic, route.ring] += received * rx.count
        rates[Meter.RING_RX_BYTES, nic, route.ring] += received * rx.bytes
        rates[Meter.PROCESSED, route.stack_cpu] += rate * passage.processed * rx.count
        overflowed = rate * (passage.received - passage.processed) * rx.count
        rates[Meter.BACKLOG_DROPS, route.stack_cpu] += overflowed
        rates[Meter.RX_DROPPED, nic] += overflowed
        rates[Meter.TX_PACKETS, out] += sent * tx.count
        rates[Meter.TX_BYTES, out] += sent * tx.bytes
        rates[Meter.TX_DROPPED, out] += leaving * (passage.processed - passage.sent) * tx.count
        rates[Meter.RING_TX_PACKETS, out, route.out_ring] += sent * tx.count
        rates[Meter.RING_TX_BYTES, out, route.out_ring] += sent * tx.bytes
        _count_protocols(rates, route, coming * passage.processed, toll)
        for charge in toll.charges:
            reaching = coming if charge.point is Point.CARD else coming * passage.processed
            rates[charge.key] += reaching * charge.packets
        if route.stack_cpu != route.irq_cpu:  # each poll wakes the CPUs that it has packets for
            calls = min(received * rx.count, balance.interrupts[nic, route.ring])
            rates[Meter.STEERING_CALLS, route.stack_cpu] += calls


def _count_protocols(rates: Readings, route: DataPath, processed: float, toll: Toll) -> None:
    kind, inward, outward = route.source.exchange.kind, route.footprint.rx.count, route.footprint.tx.count
    if kind == "udp":
        if inward > 1:
            rates[Meter.REASSEMBLED,] += processed * toll.ip
            rates[Meter.FURTHER_FRAGMENTS,] += processed * toll.ip * (inward - 1)
        inward, outward = min(1, inward), min(1, outward)
    rates[Meter.DELIVERED, kind] += processed * toll.socket * inward
    rates[Meter.SENT, kind] += processed * toll.sending * outward


def _count_interrupts(
    rates: Readings, scenario: Scenario, state: State, balance: Balance, random: Random
) -> None:
    for (nic, ring), rate in balance.interrupts.items():
        rates[Meter.QUEUE_INTERRUPTS, nic, ring, state.ports[nic].channels[ring].cpu] = rate
    for cpu in scenario.disk.cpus:
        share = random.uniform(0.6, 1.4) / len(scenario.disk.cpus)
        rates[Meter.DISK_INTERRUPTS, cpu] = scenario.disk.interrupts * share
    for cpu in scenario.processors.cpus:
        rates[Meter.TIMER_TICKS, cpu] = _HZ * min(1.0, 0.2 + 3 * balance.busy(cpu))  # idle CPUs skip ticks
        rates[Meter.RESCHEDULES, cpu] = 4 + 3000 * balance.application[cpu]


def _count_cpus(rates: Readings, state: State, balance: Balance) -> None:
    (budget,), (usecs,) = state.sysctl("net.core.netdev_budget"), state.sysctl("net.core.netdev_budget_usecs")
    for cpu, softirq in enumerate(balance.softirq):
        tasks = balance.application[cpu] + HOUSEKEEPING
        rates[Meter.USER, cpu] = tasks * _USER_SHARE
        rates[Meter.SYSTEM, cpu] = tasks * (1 - _USER_SHARE)
        rates[Meter.HARDIRQ, cpu] = balance.hardirq[cpu]
        rates[Meter.SOFTIRQ, cpu] = softirq
        rates[Meter.IDLE, cpu] = 1 - balance.busy(cpu)
        runs = max(rates[Meter.PROCESSED, cpu] / max(1, budget), softirq / (max(1, usecs) * MICROSECOND))
        rates[Meter.SQUEEZES, cpu] = runs * max(0.0, softirq - _SQUEEZED_FROM) / (1 - _SQUEEZED_FROM)
