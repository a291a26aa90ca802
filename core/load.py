"""What load to run, and what came of it."""

from enum import StrEnum

from msgspec import Struct

TOOLS = ("netperf",)
TESTS = ("TCP_RR", "UDP_RR", "TCP_CRR", "TCP_STREAM", "TCP_MAERTS", "UDP_STREAM")
DEFAULT_PORT = 12866  # beside netserver's own, which a packaged service may hold
MAX_STREAMS = 1000  # per client
MAX_CLIENTS = 64
MAX_SECONDS = 86_400


class Client(Struct, frozen=True):
    host: str  # a target, as on the command line
    streams: int = 1


class LoadSpec(Struct, frozen=True):
    address: str  # where the clients reach the host
    clients: tuple[Client, ...]
    tool: str = "netperf"
    test: str = "TCP_RR"
    size: int = 200
    seconds: int = 10
    port: int = DEFAULT_PORT

    @property
    def transactional(self) -> bool:
        return self.test.endswith("RR")

    @property
    def unit(self) -> str:
        return "trans/s" if self.transactional else "Mbit/s"

    @property
    def streams(self) -> int:
        return sum(client.streams for client in self.clients)

    def describe(self) -> str:
        clients = ", ".join(f"{client.host} x{client.streams}" for client in self.clients)
        return f"{self.tool} {self.test}, {self.size} B, {self.seconds} s, from {clients}"


class ClientResult(Struct, frozen=True, omit_defaults=True):
    host: str
    streams: int
    finished: int = 0  # the streams that ran to their end and reported
    # Each stream's own mean, added up. Streams that start apart make this overstate the traffic.
    stream_sum: float | None = None
    worst_p99: float | None = None  # microseconds, of the slowest stream
    problem: str = ""


class LoadState(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"


class LoadResult(Struct, frozen=True):
    spec: LoadSpec
    state: LoadState
    clients: tuple[ClientResult, ...]

    @property
    def stream_sum(self) -> float | None:
        """Unknown unless every stream reported: a part would pass for the whole."""
        if any(client.finished < client.streams for client in self.clients):
            return None
        return sum(client.stream_sum or 0.0 for client in self.clients)

    @property
    def worst_p99(self) -> float | None:
        return max((client.worst_p99 for client in self.clients if client.worst_p99), default=None)

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(f"{client.host}: {client.problem}" for client in self.clients if client.problem)
