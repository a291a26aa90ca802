"""What came of a load."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from .load_spec import LoadSpec

SATURATED = 90  # percent of a client's CPU


class Window(Struct, frozen=True):
    """The times are on the session's clock."""

    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Latency(Struct, frozen=True):
    """Each is the worst stream's, in microseconds: percentiles of streams cannot be merged."""

    p50: float
    p90: float
    p99: float


def worst_latency(latencies: Iterable[Latency | None]) -> Latency | None:
    known = [(each.p50, each.p90, each.p99) for each in latencies if each]
    return Latency(*map(max, zip(*known, strict=True))) if known else None


class ClientResult(Struct, frozen=True, omit_defaults=True):
    host: str
    streams: int
    alive: int = 0  # running now or, once the load has finished, right to its end
    rate: float | None = None  # in the load's unit, as received
    latency: Latency | None = None
    loss: float | None = None  # percent of the datagrams sent
    retransmits: float | None = None  # TCP segments a second, of the whole client
    cpu: float | None = None  # percent busy, of as many of its busiest CPUs as it has streams
    problem: str = ""  # why the run cannot count
    caution: str = ""  # why a figure is less exact than usual
    figures: dict[str, float] = {}  # those that a command printed, by name
    sources: dict[str, str] = {}  # the text that each was read from


class LoadState(StrEnum):
    STARTING = "starting"
    RUNNING = "running"  # every stream flows
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"


class LoadResult(Struct, frozen=True):
    spec: LoadSpec
    state: LoadState
    clients: tuple[ClientResult, ...]

    @property
    def alive(self) -> int:
        return sum(client.alive for client in self.clients)

    @property
    def rate(self) -> float | None:
        """Every client must have reported, or a part would pass for the whole."""
        rates = [client.rate for client in self.clients if client.rate is not None]
        return sum(rates) if len(rates) == len(self.clients) else None

    @property
    def figures(self) -> dict[str, float]:
        """A figure of a command is known only if every client has printed it."""
        known = (each for each in self.spec.figures if all(each.name in c.figures for c in self.clients))
        return {each.name: each.combined([c.figures[each.name] for c in self.clients]) for each in known}

    @property
    def latency(self) -> Latency | None:
        return worst_latency(client.latency for client in self.clients)

    @property
    def round_trip(self) -> float | None:
        """Each stream always has one request under way, so the rate gives the mean, in µs."""
        rate = self.rate if self.spec.transactional else None
        return 1e6 * sum(client.streams for client in self.clients) / rate if rate else None

    @property
    def loss(self) -> float | None:
        """The percentage is of all that was sent, which a client that lost everything does not tell."""
        known = [(c.rate, c.loss) for c in self.clients if c.rate and c.loss is not None and c.loss < 100]
        if len(known) < len(self.clients):
            return 100.0 if all(client.loss == 100 for client in self.clients) else None
        sent = sum(rate / (1 - loss / 100) for rate, loss in known)
        return 100 * (1 - sum(rate for rate, _ in known) / sent)

    @property
    def retransmits(self) -> float | None:
        rates = [client.retransmits for client in self.clients if client.retransmits is not None]
        return sum(rates) if len(rates) == len(self.clients) else None

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(f"{client.host}: {client.problem}." for client in self.clients if client.problem)

    @property
    def cautions(self) -> tuple[str, ...]:
        busy = (client.host for client in self.clients if (client.cpu or 0) >= SATURATED)
        saturated = (f"{host} is saturated, so it may be the limit and not the host." for host in busy)
        return (*saturated, *dict.fromkeys(client.caution for client in self.clients if client.caution))
