"""How the CPUs cope with given rates of traffic."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec import Struct

from nictune.backends.sim.scenario import NicSpec, Scenario, cpu_lookup
from nictune.backends.sim.state import State

from . import queues
from .noise import Noise
from .packets import MICROSECOND
from .routes import DataPath

HOUSEKEEPING = 0.008  # of every CPU: timers, daemons

# Siblings slow each other, and one CPU's drops relieve the next, so the answer is approached in rounds.
_ROUNDS = 4

Offered = Mapping[DataPath, float]  # exchanges a second
Queue = tuple[str, int]
ByQueue = Mapping[Queue, float]
Kept = Mapping[DataPath, tuple[float, float]]  # the shares that the ring, then the RPS backlog, have room for


class Passage(Struct, frozen=True):
    """These shares of a route's exchanges get past each stage."""

    buffered: float
    received: float
    processed: float
    sent: float


class Balance(Struct, frozen=True):
    """Lists are by CPU, and times are shares of a second."""

    slowdown: list[float]
    softirq: list[float]
    hardirq: list[float]
    application: list[float]
    gaps: dict[Queue, float]
    interrupts: dict[Queue, float]
    passages: dict[DataPath, Passage]

    def busy(self, cpu: int) -> float:
        return min(1.0, HOUSEKEEPING + self.softirq[cpu] + self.hardirq[cpu] + self.application[cpu])


def find_balance(scenario: Scenario, state: State, offered: Offered, noise: Noise) -> Balance:
    cpus = scenario.processors.cpus
    packets = _queue_packets(offered)
    gaps = _gaps(scenario, state, offered, packets)
    kept = _kept_by_buffers(scenario, state, offered, gaps)
    slowdown, served = [noise.drag] * len(cpus), [1.0] * len(cpus)
    for rounds_left in reversed(range(_ROUNDS if offered else 1)):
        demand = _demand(offered, kept, served, slowdown)
        interrupts, hardirq = _interrupts(scenario, state, packets, gaps, demand)
        softirq = [min(demand[cpu], 1 - HOUSEKEEPING - hardirq[cpu]) for cpu in cpus]
        served = [softirq[cpu] / demand[cpu] if demand[cpu] else 1.0 for cpu in cpus]
        passages = {route: _passage(route, *kept[route], served) for route in offered}
        free = [max(0.0, 1 - HOUSEKEEPING - softirq[cpu] - hardirq[cpu]) for cpu in cpus]
        processed = {route: rate * passages[route].processed for route, rate in offered.items()}
        wanted = _application(scenario, state, processed, free, noise)
        application = [min(free[cpu], wanted[cpu] * slowdown[cpu]) for cpu in cpus]
        balance = Balance(slowdown, softirq, hardirq, application, gaps, interrupts, passages)
        if rounds_left:
            slowdown = _slowdown(scenario, balance, noise.drag)
    return balance


def _queue_packets(offered: Offered) -> defaultdict[Queue, float]:
    packets = defaultdict[Queue, float](float)
    for route, rate in offered.items():
        packets[route.card.name, route.ring] += rate * route.footprint.rx.count
        packets[route.out_card.name, route.out_ring] += rate * route.footprint.tx.count
    return packets


def _gaps(scenario: Scenario, state: State, offered: Offered, packets: ByQueue) -> dict[Queue, float]:
    bulk = _queue_packets({route: rate for route, rate in offered.items() if route.footprint.bulk})

    def gap(card: NicSpec, queue: Queue) -> float:
        share = bulk[queue] and bulk[queue] / packets[queue]
        return queues.interrupt_gap(card, state.ports[card.name], packets[queue], share)

    return {
        (card.name, ring): gap(card, (card.name, ring))
        for card in scenario.nics
        for ring in range(len(state.ports[card.name].channels))
    }


def _kept_by_buffers(scenario: Scenario, state: State, offered: Offered, gaps: ByQueue) -> Kept:
    in_ring, in_backlog = defaultdict[Queue, float](float), defaultdict[int, float](float)
    # Senders that wait for an answer cannot flood a buffer.
    paced = [route for route in offered if route.source.rate is not None]
    for route in paced:
        packets = offered[route] * route.footprint.rx.count
        in_ring[route.card.name, route.ring] += packets
        if route.stack_cpu != route.irq_cpu:
            in_backlog[route.stack_cpu] += packets
    (backlog,) = state.sysctl("net.core.netdev_max_backlog")

    def kept(route: DataPath) -> tuple[float, float]:
        queue, ring = (route.card.name, route.ring), state.ports[route.card.name].rx_ring
        steered = in_backlog[route.stack_cpu] if route.stack_cpu != route.irq_cpu else 0.0
        return (
            1 - queues.overflow(in_ring[queue], ring, gaps[queue], scenario.costs),
            1 - queues.overflow(steered, max(0, backlog), 0.0, scenario.costs),
        )

    return {route: kept(route) for route in offered}


def _demand(offered: Offered, kept: Kept, served: list[float], slowdown: list[float]) -> list[float]:
    demand = [0.0] * len(served)
    for route, rate in offered.items():
        reaching = rate * kept[route][0]
        for cpu, seconds in route.work.items():
            demand[cpu] += reaching * seconds * slowdown[cpu]
            reaching *= served[cpu]
    return demand


def _interrupts(
    scenario: Scenario, state: State, packets: ByQueue, gaps: ByQueue, demand: list[float]
) -> tuple[dict[Queue, float], list[float]]:
    """The pair holds each queue's rate and each CPU's time in interrupts."""
    cost = scenario.costs.interrupt * MICROSECOND
    cpu_of = {(nic, ring): state.ports[nic].channels[ring].cpu for nic, ring in gaps}
    rates = {q: queues.interrupt_rate(packets[q], gaps[q], demand[cpu]) for q, cpu in cpu_of.items()}
    wanted = [0.0] * len(demand)
    for queue, rate in rates.items():
        wanted[cpu_of[queue]] += rate * cost
    # Interrupts yield to polling before packets are lost to them, all but a trickle.
    time = [
        min(want, max(HOUSEKEEPING, 1 - HOUSEKEEPING - load))
        for want, load in zip(wanted, demand, strict=True)
    ]
    return {q: rate and rate * time[cpu_of[q]] / wanted[cpu_of[q]] for q, rate in rates.items()}, time


def _passage(route: DataPath, ring: float, backlog: float, served: list[float]) -> Passage:
    received = ring * served[route.irq_cpu]
    processed = received * backlog * (served[route.stack_cpu] if route.stack_cpu != route.irq_cpu else 1)
    sent = processed
    for cpu in route.work.keys() - {route.irq_cpu, route.stack_cpu}:
        sent *= served[cpu]
    return Passage(ring, received, processed, sent)


def _application(
    scenario: Scenario, state: State, processed: Offered, free: list[float], noise: Noise
) -> list[float]:
    """User space wants this much of each CPU. The scheduler prefers those with room, near the data."""
    processors, costs = scenario.processors, scenario.costs
    everywhere, nodes = frozenset(processors.cpus), cpu_lookup(processors).nodes
    workers = Counter(state.bound_threads.get(tid, everywhere) for tid in scenario.application.threads[1:])
    work = defaultdict[tuple[frozenset[int], int], float](float)  # by the CPUs allowed, and the data's node
    for route, rate in processed.items():
        seconds = rate * route.footprint.application
        server = frozenset(processors.on_node(route.card.node)) if route.source.bound else everywhere
        masks = workers if route.source.background else Counter([server])
        for mask, count in masks.items() if seconds else ():
            work[mask, nodes[route.stack_cpu]] += seconds * count / masks.total()
    remote = 1 + (costs.remote if costs.remote_copy is None else costs.remote_copy)
    weights = [(room**2 + 1e-6) * own for room, own in zip(free, noise.appeal, strict=True)]
    wanted = [0.0] * len(free)
    for (mask, home), seconds in work.items():
        pull = {cpu: weights[cpu] * (1 if nodes[cpu] == home else costs.wander) for cpu in mask}
        each = seconds / sum(pull.values())
        for cpu, share in pull.items():
            wanted[cpu] += each * share * (1 if nodes[cpu] == home else remote)
    return wanted


def _slowdown(scenario: Scenario, balance: Balance, drag: float) -> list[float]:
    processors = scenario.processors
    busy = [balance.busy(cpu) for cpu in processors.cpus]
    cores = [0.0] * processors.cores
    for core, own in zip(cpu_lookup(processors).cores, busy, strict=True):
        cores[core] += own
    beside = (cores[core] - own for core, own in zip(cpu_lookup(processors).cores, busy, strict=True))
    return [drag * (1 + scenario.costs.sibling * others) for others in beside]
