"""A load run whose clients are flows in the model."""

from collections import defaultdict
from collections.abc import Callable
from random import Random

from ...core.errors import InputError
from ...core.load import TESTS, ClientResult, LoadResult, LoadSpec, LoadState
from .machine import Machine
from .model.moment import Moment
from .model.packets import MICROSECOND
from .model.sources import Exchange, Source, client_flows, joined

_STREAM_PIECE = 16_384  # bytes of a TCP stream that count as one exchange
_DATAGRAMS_PER_SECOND = 250_000  # what one sender manages
_SENDER_BYTES_PER_SECOND = 1.25e9


def _exchange(spec: LoadSpec) -> Exchange:
    protocol = spec.test[:3].lower()
    if spec.transactional:
        return Exchange(protocol, spec.size, spec.size, connects=spec.test == "TCP_CRR")
    if spec.test == "TCP_MAERTS":
        return Exchange(protocol, 0, _STREAM_PIECE, message=spec.size)
    return Exchange(protocol, _STREAM_PIECE if protocol == "tcp" else spec.size, 0, message=spec.size)


def _nic_at(machine: Machine, address: str) -> str:
    cards = machine.scenario.nics
    if card := next((card for card in cards if card.address == address), None):
        return card.name
    known = ", ".join(f"{card.address} ({card.name})" for card in cards)
    raise InputError(f"{machine.scenario.hostname} has no address {address!r}.", f"It has: {known}.")


class SimLoad:
    def __init__(self, spec: LoadSpec, machine: Machine, synchronise: Callable[[], None]) -> None:
        if spec.test not in TESTS:
            raise InputError(f"{spec.test!r} is not a load test.", f"Choose from: {', '.join(TESTS)}.")
        if min(spec.size, spec.seconds, len(spec.clients), *(client.streams for client in spec.clients)) < 1:
            raise InputError("A load's size, seconds, clients and streams must each be at least 1.")
        self._spec, self._machine, self._synchronise = spec, machine, synchronise
        self._flows = [
            client_flows(Random(f"{machine.scenario.seed} client {position}"), client.streams)
            for position, client in enumerate(spec.clients)
        ]
        # Nothing tells a UDP sender to slow down.
        flood = min(_DATAGRAMS_PER_SECOND, _SENDER_BYTES_PER_SECOND / spec.size)
        rate = flood if spec.test == "UDP_STREAM" else None
        self.source = Source(_nic_at(machine, spec.address), _exchange(spec), joined(self._flows), rate)
        self.ends = float("inf")
        self._started = self._stopped = False
        self._exchanges = [0.0] * len(spec.clients)
        self._p99_seconds = [0.0] * len(spec.clients)  # each moment's worst, times its length

    async def start(self) -> None:
        self._synchronise()
        if not self._started and not self._stopped:
            self._started, self.ends = True, round(self._machine.uptime + self._spec.seconds, 2)
            self._machine.admit(self)

    def absorb(self, moment: Moment, seconds: float) -> None:
        """The streams on a ring share what it delivers."""
        rates, p99s = defaultdict[int, float](float), defaultdict[int, float](float)
        for route, pace in moment.delivered.items():
            if route.source is self.source:
                rates[route.ring] += pace.rate
                p99s[route.ring] = max(p99s[route.ring], pace.p99)
        port, protocol = self._machine.state.ports[self.source.nic], self.source.exchange.protocol
        everyone = self.source.flows.by_ring(port, protocol)
        for position, flows in enumerate(self._flows):
            own = flows.by_ring(port, protocol)
            self._exchanges[position] += seconds * sum(rates[r] * own[r] / everyone[r] for r in own)
            self._p99_seconds[position] += seconds * max(p99s[ring] for ring in own)

    def result(self) -> LoadResult:
        if not self._stopped:
            self._synchronise()
        if not self._stopped and self._machine.uptime >= self.ends:
            reports = tuple(map(self._report, range(len(self._spec.clients))))
            return LoadResult(self._spec, LoadState.FINISHED, reports)
        silent = tuple(ClientResult(client.host, client.streams) for client in self._spec.clients)
        return LoadResult(self._spec, LoadState.STOPPED if self._stopped else LoadState.RUNNING, silent)

    def _report(self, position: int) -> ClientResult:
        spec, client, exchange = self._spec, self._spec.clients[position], self.source.exchange
        per_exchange = 1 if spec.transactional else (exchange.received + exchange.sent) * 8 / 1e6
        rate = self._exchanges[position] / spec.seconds * per_exchange
        p99 = round(self._p99_seconds[position] / spec.seconds / MICROSECOND) if spec.transactional else None
        return ClientResult(client.host, client.streams, client.streams, round(rate, 2), p99)

    async def stop(self) -> None:
        if self.result().state is LoadState.RUNNING:
            self._stopped = True
            self._machine.dismiss(self)
