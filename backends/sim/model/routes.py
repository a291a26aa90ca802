"""The ways that traffic takes through a host: which rings, which CPUs, and what it costs each."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.sim import features
from nictune.backends.sim.scenario import NicSpec, Scenario
from nictune.backends.sim.state import Port, State

from .bonds import departures
from .packets import MICROSECOND, Footprint, footprint
from .queues import packets_per_poll
from .sources import Source
from .unbound import on_aix, sending_card


class DataPath(Struct, frozen=True, eq=False):
    source: Source
    weight: float  # of the source's flows that come this way
    footprint: Footprint
    card: NicSpec
    ring: int
    irq_cpu: int
    stack_cpu: int  # another one under RPS
    out_card: NicSpec
    out_ring: int
    work: dict[int, float]  # seconds per exchange, by CPU, in the order in which they get it


def find_routes(scenario: Scenario, state: State, sources: Iterable[Source]) -> list[DataPath]:
    return [
        route
        for source in sources
        for out, part in _ways_out(scenario, state, source).items()
        for route in _routes(scenario, state, source, out, part)
    ]


def _ways_out(scenario: Scenario, state: State, source: Source) -> dict[str, float]:
    """Each card sends this share of the source's flows."""
    nic, flows = source.exchange.forward or source.nic, source.flows
    if bond := scenario.bond(nic):
        return departures(bond, state.bonds[bond.name], flows.by_peer, flows.by_ports)
    return {sending_card(scenario, state, nic): 1.0}


def _routes(scenario: Scenario, state: State, source: Source, out: str, part: float) -> Iterator[DataPath]:
    cards, costs = {card.name: card for card in scenario.nics}, scenario.costs
    card, out_card = cards[source.nic], cards[out]
    port, out_port = state.ports[card.name], state.ports[out_card.name]
    offloads = features.active(card, port.features)
    plain = footprint(source, port.mtu, offloads, packets_per_poll(card, port), costs)
    if scenario.bond(out) and out_card.node != card.node:
        plain = _across_nodes(plain, 1 + costs.remote)
    for ring, weight in sorted(source.flows.by_ring(port, source.exchange.protocol).items()):
        channel = port.channels[ring]
        each = on_aix(plain, source.exchange, state, port, channel, costs)
        steering = each.rx.count * costs.steering * MICROSECOND if channel.rps else 0.0
        # A single flow cannot be split, however many CPUs the mask names.
        most = len(channel.rps) if source.background else int(weight)
        stack_cpus = _rotated(sorted(channel.rps), ring)[:most] or [channel.cpu]
        for cpu in stack_cpus:
            out_ring = _out_ring(out_port, cpu, ring)
            work = _work(
                scenario,
                (channel.cpu, card, each.receive + steering),
                (cpu, card, each.stack),
                (out_port.channels[out_ring].cpu, out_card, each.transmit),
            )
            share = part * weight / len(stack_cpus)
            yield DataPath(source, share, each, card, ring, channel.cpu, cpu, out_card, out_ring, work)


def _across_nodes(each: Footprint, factor: float) -> Footprint:
    """A flow that comes in on one node and leaves on another has its socket pulled back and forth."""
    return replace(
        each,
        stack=each.stack * factor,
        transmit=each.transmit * factor,
        application=each.application * factor,
    )


def _rotated(cpus: list[int], by: int) -> list[int]:
    return [cpus[(by + step) % len(cpus)] for step in range(len(cpus))]


def _out_ring(port: Port, sender: int, in_ring: int) -> int:
    """XPS chooses by the sending CPU. Otherwise a flow leaves by the ring of the number it came in on."""
    preferred = [ring for ring, channel in enumerate(port.channels) if sender in channel.xps]
    return preferred[in_ring % len(preferred)] if preferred else in_ring % len(port.channels)


def _work(scenario: Scenario, *stages: tuple[int, NicSpec, float]) -> dict[int, float]:
    work: dict[int, float] = {}
    for cpu, card, seconds in stages:
        remote = scenario.costs.remote if scenario.processors.node_of(cpu) != card.node else 0
        if seconds:
            work[cpu] = work.get(cpu, 0.0) + seconds * (1 + remote)
    return work
