"""What load to run."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.display.text import listed
from nictune.core.errors import InputError

NETPERF, IPERF3, NO_TOOL = "netperf", "iperf3", "none"
TOOLS = (NETPERF, IPERF3, NO_TOOL)
TESTS = ("TCP_RR", "UDP_RR", "TCP_CRR", "TCP_STREAM", "TCP_MAERTS", "UDP_STREAM")
DIRECTIONS = ("receive", "send", "both")  # what the host does
DEFAULT_PORT = 12866  # beside netserver's own, which a packaged service may hold
DEFAULT_WARMUP = 2
MAX_STREAMS = 1000  # per client and direction
MAX_CLIENTS = 64
MAX_SECONDS = 86_400
MAX_SIZE = 16 << 20
ETHERNET_MTU = 1500

_SMALL_MESSAGE, _LARGE_MESSAGE = 200, 128 << 10
_UDP_HEADERS, _UDP6_HEADERS = 28, 48
_IPERF3_STREAMS = 128  # the most that one iperf3 runs
_IPERF3_SIZE = 1 << 20
_DATAGRAM_SIZES = {NETPERF: range(1, 65_508), IPERF3: range(16, 65_508)}


class Client(Struct, frozen=True, omit_defaults=True):
    """What is None is taken from the load."""

    host: str  # a target, as on the command line
    streams: int = 1
    size: int | None = None
    reply: int | None = None
    address: str | None = None
    port: int | None = None
    listen: str | None = None


class Leg(Struct, frozen=True):
    """A leg holds identical streams of one client."""

    client: int  # its position in the load
    streams: int
    size: int
    reply: int
    address: str
    port: int
    outward: bool  # the host sends
    listen: str  # the server's address


class LoadSpec(Struct, frozen=True):
    address: str = ""  # where the clients reach the host
    clients: tuple[Client, ...] = ()
    tool: str = NETPERF
    test: str = "TCP_RR"
    size: int | None = None  # if not the usual one for the test
    seconds: int = 10  # of the measured window
    port: int = DEFAULT_PORT
    warmup: int = DEFAULT_WARMUP
    direction: str = "receive"
    reply: int | None = None  # bytes in a response, if not `size`
    rate: int | None = None  # messages a second, of all streams together
    bind: bool = False  # servers run on the node of their NIC
    listen: str | None = None  # the host's own address, if NAT makes that another than `address`
    ports: tuple[str, ...] = ()  # those that are measured, where no tool runs

    @property
    def passive(self) -> bool:
        """A passive load only measures the existing traffic."""
        return self.tool == NO_TOOL

    @property
    def transactional(self) -> bool:
        return self.test.endswith("RR")

    @property
    def unit(self) -> str:
        return "trans/s" if self.transactional else "Mbit/s"

    @property
    def fills_packets(self) -> bool:
        """The size is yet to follow from an MTU."""
        return self.size is None and self.test == "UDP_STREAM" and not self.rate

    def message_size(self, mtu: int = ETHERNET_MTU) -> int:
        """Streams get messages that measure the network, and not the client's system calls.

        A rate counts messages, so large ones would multiply the bytes that it stands for.
        """
        if self.fills_packets:
            ipv6 = any(":" in (client.address or self.address) for client in self.clients)
            return min(mtu - (_UDP6_HEADERS if ipv6 else _UDP_HEADERS), _DATAGRAM_SIZES[NETPERF][-1])
        return self.size or (_SMALL_MESSAGE if self.transactional or self.rate else _LARGE_MESSAGE)

    def sized(self, mtus: Iterable[int]) -> "LoadSpec":
        """A result records the size written out. A datagram fits the smallest of the MTUs."""
        return replace(self, size=self.message_size(min(mtus, default=ETHERNET_MTU)))

    @property
    def streams(self) -> int:
        return sum(leg.streams for leg in self.legs())

    def streams_of(self, position: int) -> int:
        return sum(leg.streams for leg in self.legs() if leg.client == position)

    def legs(self) -> tuple[Leg, ...]:
        return () if self.passive else tuple(self._legs())

    def _legs(self) -> Iterator[Leg]:
        sends = self.direction == "send" or self.test == "TCP_MAERTS"
        ways = (False, True) if self.direction == "both" else (sends,)
        # An iperf3 server takes one test at a time, so each leg needs a port of its own.
        most, step = (_IPERF3_STREAMS, 1) if self.tool == IPERF3 else (MAX_STREAMS, 0)
        taken = Counter[int | None]()  # by the port that a client asks for
        usual = self.message_size()
        for position, client in enumerate(self.clients):
            size, address = client.size or usual, client.address or self.address
            reply, listen = client.reply or self.reply or size, client.listen or self.listen or address
            for outward in ways:
                for begun in range(0, client.streams, most):
                    port = (client.port or self.port) + step * taken[client.port]
                    taken[client.port] += 1
                    streams = min(most, client.streams - begun)
                    yield Leg(position, streams, size, reply, address, port, outward, listen)

    def describe(self) -> str:
        if self.passive:
            where = f"on {listed(self.ports, len(self.ports))}" if self.ports else "that is there"
            return f"no load: {self.seconds} s of the traffic {where}"
        way = {"send": " from the host", "both": " both ways"}.get(self.direction, "")
        pace = f" at {self.rate}/s" if self.rate else ""
        clients = ", ".join(f"{client.host} x{client.streams}" for client in self.clients)
        return (
            f"{self.tool} {self.test}{way}, {self.message_size()} B{pace}, {self.seconds} s, from {clients}"
        )

    def checked(self) -> "LoadSpec":
        """Contradictory fields raise InputError."""
        for cause, remedy in () if self.passive else self._objections():
            raise InputError(cause, remedy)
        return self

    def _objections(self) -> Iterator[tuple[str, str]]:
        legs, netperf = self.legs(), self.tool == NETPERF
        if not legs or not all(leg.address for leg in legs):
            yield "A load needs clients and an address.", "To run none, give `tool: none`."
        if self.transactional and not netperf:
            yield f"iperf3 has no {self.test} test.", "Use netperf, or TCP_STREAM or UDP_STREAM."
        if self.transactional and self.direction != "receive":
            yield f"{self.test} goes both ways as it is.", "Leave out `direction`."
        if netperf and self.rate:
            yield "netperf cannot pace its streams.", "Leave out `rate`, or use iperf3."
        if netperf and self.test == "UDP_STREAM" and self.direction != "receive":
            yield "netperf's UDP_STREAM only goes to the host.", "Use iperf3."
        sizes = _DATAGRAM_SIZES[self.tool]
        if self.test.startswith("UDP") and any(n not in sizes for leg in legs for n in (leg.size, leg.reply)):
            yield f"A UDP message of {self.tool} holds {sizes[0]} to {sizes[-1]} bytes.", "Change `size`."
        if not netperf and any(leg.size > _IPERF3_SIZE for leg in legs):
            yield f"A message of iperf3 holds at most {_IPERF3_SIZE} bytes.", "Change `size`, or use netperf."
        ports = [leg.port for leg in legs]
        if not netperf and (len(set(ports)) < len(ports) or max(ports) > 65_535):
            cause = "iperf3 needs a port for each client and direction, counted up from `port`."
            yield cause, "Give ports that leave room for that."
