"""A load run whose clients are flows in the model."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from random import Random

from msgspec import Struct

from nictune.core.errors import InputError
from nictune.core.measure.load_result import ClientResult, Latency, LoadResult, LoadState, Window
from nictune.core.measure.load_spec import Leg, LoadSpec

from .machine import Machine
from .model.bonds import receiving
from .model.moment import Moment
from .model.noise import run_variation
from .model.packets import MICROSECOND
from .model.queues import interrupt_gap
from .model.sources import Exchange, Flows, Peer, Source, client_flows, joined

_STREAM_PIECE = 16_384  # bytes of a TCP stream that count as one exchange
_DATAGRAMS_PER_SECOND = 250_000  # what one sender manages
_SENDER_BYTES_PER_SECOND = 1.25e9

LegKind = tuple[str, Exchange, Peer]  # the string names the NIC
Legs = list[tuple[Leg, Flows]]
Clients = Callable[[str], Machine]  # by host name


def _exchange(spec: LoadSpec, leg: Leg) -> Exchange:
    protocol = spec.test[:3].lower()
    if spec.transactional:
        return Exchange(protocol, leg.size, leg.reply, connects=spec.test == "TCP_CRR")
    piece = _STREAM_PIECE if protocol == "tcp" else leg.size
    return Exchange(protocol, 0 if leg.outward else piece, piece if leg.outward else 0, message=leg.size)


def _pace(spec: LoadSpec, exchange: Exchange) -> float | None:
    """A stream makes this many exchanges a second, or None if it waits for answers. UDP never waits."""
    if exchange.message is None:
        return None
    if spec.rate:
        return spec.rate / spec.streams * exchange.message / (exchange.received + exchange.sent)
    flood = min(_DATAGRAMS_PER_SECOND, _SENDER_BYTES_PER_SECOND / exchange.message)
    return flood if exchange.protocol == "udp" else None


def _nic_at(machine: Machine, address: str) -> str:
    addresses = machine.scenario.addresses
    if nic := next((nic for nic, own in addresses.items() if own == address), None):
        return nic
    known = ", ".join(f"{own} ({nic})" for nic, own in addresses.items())
    raise InputError(f"{machine.scenario.hostname} has no address {address!r}.", f"It has: {known}.")


def _peer(client: Machine) -> Peer:
    (card,) = client.scenario.nics
    (scaling,) = client.state.sysctl("net.ipv4.tcp_window_scaling")
    gap, bulk_gap = (interrupt_gap(card, client.port(card), packets=0, bulk=bulk) for bulk in (0, 1))
    return Peer(gap, bulk_gap, bool(scaling))


class _Sample(Struct, frozen=True):
    """`start` and `end` are uptimes."""

    start: float
    end: float
    rate: float  # in the load's unit
    offered: float
    mean: float  # seconds for an exchange, on the leg's slowest ring
    p99: float


class _LegGroup:
    """Legs that the model cannot tell apart form one source, since each source costs time."""

    def __init__(self, spec: LoadSpec, machine: Machine, kind: LegKind, legs: Legs) -> None:
        nic, exchange, peer = kind
        luck = run_variation(machine.scenario, machine.runs)
        self._machine, self._legs = machine, legs
        self._scale = 1 if spec.transactional else (exchange.received + exchange.sent) * 8 / 1e6
        flows, pace = joined(flows for _, flows in legs), _pace(spec, exchange)
        self.source = Source(nic, exchange, flows, pace, bound=spec.bind, luck=luck, peer=peer)
        self.samples: list[tuple[Leg, list[_Sample]]] = [(leg, []) for leg, _ in legs]

    def absorb(self, moment: Moment, seconds: float) -> None:
        """The streams on a ring share what it delivers."""
        rates, p99s = defaultdict[int, float](float), defaultdict[int, float](float)
        for route, pace in moment.delivered.items():
            if route.source is self.source:
                rates[route.ring] += pace.rate
                p99s[route.ring] = max(p99s[route.ring], pace.p99)
        port, protocol = self._machine.state.ports[self.source.nic], self.source.exchange.protocol
        everyone, now = self.source.flows.by_ring(port, protocol), self._machine.uptime
        for (leg, flows), (_, samples) in zip(self._legs, self.samples, strict=True):
            own = flows.by_ring(port, protocol)
            rate = sum(rates[ring] * own[ring] / everyone[ring] for ring in own) * self._scale
            offered = (self.source.rate or 0) * leg.streams * self._scale
            mean = max((everyone[ring] / rates[ring] for ring in own if rates[ring]), default=0.0)
            samples.append(_Sample(now, now + seconds, rate, offered, mean, max(p99s[ring] for ring in own)))


def _mean(samples: Sequence[_Sample], span: Window, figure: Callable[[_Sample], float]) -> float | None:
    samples = samples[bisect_right(samples, span.start, key=lambda sample: sample.end) :]
    shares = [(sample, min(sample.end, span.end) - max(sample.start, span.start)) for sample in samples]
    shares = [(sample, seconds) for sample, seconds in shares if seconds > 0]
    total = sum(seconds for _, seconds in shares)
    return sum(figure(sample) * seconds for sample, seconds in shares) / total if total else None


def _latency(mean: float, p99: float) -> Latency:
    """The model has a mean and a 99th percentile. A fixed delay and an exponential wait fit the two."""
    wait = min(mean, max(0.0, p99 - mean) / (math.log(100) - 1))
    p50, p90 = (min(p99, mean + wait * (math.log(odds) - 1)) for odds in (2, 10))
    return Latency(*(round(seconds / MICROSECOND) for seconds in (p50, p90, p99)))


class SimLoad:
    def __init__(
        self, spec: LoadSpec, machine: Machine, synchronise: Callable[[], None], client: Clients
    ) -> None:
        self._spec, self._machine, self._synchronise = spec, machine, synchronise
        kinds = defaultdict[LegKind, Legs](list)
        streams = {card.name: 0 for card in machine.scenario.nics}
        for number, leg in enumerate(spec.checked().legs()):
            nic, peer = _nic_at(machine, leg.address), _peer(client(spec.clients[leg.client].host))
            if (bond := machine.scenario.bond(nic)) or machine.scenario.channel:
                # The switch shares the clients among the members.
                nic = min(receiving(bond) if bond else streams, key=streams.__getitem__)
                streams[nic] += leg.streams
            flows = client_flows(Random(f"{machine.scenario.seed} client {number}"), leg.streams, leg.client)
            kinds[nic, _exchange(spec, leg), peer].append((leg, flows))
        self._groups = [_LegGroup(spec, machine, kind, legs) for kind, legs in kinds.items()]
        self._state = LoadState.STARTING
        self._booted = 0.0  # on the session's clock

    async def check(self) -> None:
        """Simulated clients are always ready."""

    async def start(self) -> None:
        self._synchronise()
        if self._state is LoadState.STARTING:
            self._state, self._booted = LoadState.RUNNING, self._machine.clock.now() - self._machine.uptime
            self._machine.runs += 1
            for group in self._groups:
                self._machine.add_load(group)

    def result(self, window: Window | None = None, whole_life: bool = True) -> LoadResult:
        if self._state is LoadState.RUNNING:
            self._synchronise()
        if window:
            span = Window(window.start - self._booted, window.end - self._booted)
        else:
            span = Window(self._machine.uptime - 1, self._machine.uptime)
        clients = (self._report(position, span, whole_life) for position in range(len(self._spec.clients)))
        return LoadResult(self._spec, self._state, tuple(clients))

    def _report(self, position: int, span: Window, whole_life: bool) -> ClientResult:
        spec, streams = self._spec, self._spec.streams_of(position)
        legs = [samples for group in self._groups for leg, samples in group.samples if leg.client == position]

        def total(figure: Callable[[_Sample], float]) -> float | None:
            means = [mean for samples in legs if (mean := _mean(samples, span, figure)) is not None]
            return sum(means) if means else None

        rate, offered, p99 = total(lambda s: s.rate), total(lambda s: s.offered), total(lambda s: s.p99)
        timed = whole_life and spec.transactional and self._state is LoadState.FINISHED  # as with netperf
        lossy = spec.test == "UDP_STREAM" and rate is not None
        return ClientResult(
            spec.clients[position].host,
            streams,
            alive=0 if self._state is LoadState.STARTING else streams,
            rate=None if rate is None else round(rate, 3),
            latency=_latency(total(lambda s: s.mean) or 0, p99) if timed and p99 else None,
            loss=round(max(0.0, 100 * (1 - (rate or 0) / offered)), 3) if lossy and offered else None,
        )

    async def finish(self) -> None:
        self._end(LoadState.FINISHED)

    async def stop(self) -> None:
        self._end(LoadState.STOPPED)

    def _end(self, state: LoadState) -> None:
        if self._state in (LoadState.STARTING, LoadState.RUNNING):
            self._synchronise()
            self._state = state
            for group in self._groups:
                self._machine.remove_load(group)
