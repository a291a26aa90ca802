"""What load to run. A field's annotation says how it is written, in a load file and in the form alike."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Final, Literal, get_args

from msgspec import Meta, Struct
from msgspec.structs import replace

from nictune.core.display.text import listed
from nictune.core.errors import InputError
from nictune.core.host.settings import Choices, Integers
from nictune.core.host.topology import Topology

from .benchmarks import BENCHMARKS
from .own_figures import Figure

NETPERF: Final = "netperf"
IPERF3: Final = "iperf3"
NO_TOOL: Final = "none"
COMMAND: Final = "command"
_Tool = Literal["netperf", "iperf3", "wrk", "redis-benchmark", "pgbench", "command", "none"]
_Test = Literal["TCP_RR", "UDP_RR", "TCP_CRR", "TCP_STREAM", "TCP_MAERTS", "UDP_STREAM"]
TESTS = get_args(_Test)
DEFAULT_PORT = 12866  # beside netserver's own, which a packaged service may hold
DEFAULT_WARMUP = 2
MAX_STREAMS = 1000  # per client and direction
MAX_CLIENTS = 64
MAX_SECONDS = 86_400
MAX_SIZE = 16 << 20
ETHERNET_MTU = 1500

_SPARE_SECONDS = 60
_SMALL_MESSAGE, _LARGE_MESSAGE = 200, 128 << 10
_UDP_HEADERS, _UDP6_HEADERS = 28, 48
_IPERF3_STREAMS = 128  # the most that one iperf3 runs
_IPERF3_SIZE = 1 << 20
_DATAGRAM_SIZES = {NETPERF: range(1, 65_508), IPERF3: range(16, 65_508)}
_NO_CPUS = Topology(())


def parse_seconds(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9}) ?(s|m|min|h)?", text.lower())
    seconds = int(found[1]) * {"m": 60, "min": 60, "h": 3600}.get(found[2], 1) if found else 0
    if not 1 <= seconds <= MAX_SECONDS:
        raise InputError(f"{text!r} is not a duration from 1 s to a day.", "Write it as 10, 10s or 5m.")
    return seconds


def _warmup(text: str) -> int:
    return 0 if re.fullmatch(r"0 ?s?", text) else parse_seconds(text)


def _size(text: str) -> int:
    return int(Integers(1, MAX_SIZE).check(text.lower().removesuffix("b"), _NO_CPUS))


def _port(text: str) -> int:
    return int(Integers(1024, 65_535).check(text.lower(), _NO_CPUS))


def _rate(text: str) -> int:
    """Unlike sizes, rates count in thousands."""
    found = re.fullmatch(r"([0-9]{1,10}(?:\.[0-9]{1,6})?) ?([km]?)(?:/s)?", text.lower())
    if not found or (rate := round(float(found[1]) * 1000 ** " km".index(found[2] or " "))) < 1:
        raise InputError(f"{text!r} is not a rate.", "Give messages a second, as in 5000, 700k or 1.6M.")
    return int(rate)


def _test(text: str) -> str:
    """iperf3 knows its tests as TCP and UDP."""
    return Choices(TESTS).check(f"{text}_STREAM" if text.upper() in ("TCP", "UDP") else text, _NO_CPUS)


def _address(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9:][A-Za-z0-9.:%_-]*", text):
        raise InputError(f"{text!r} is not an address.", "Give the one at which the clients reach the host.")
    return text


def _read_by(parse: Callable[[str], object]) -> Meta:
    return Meta(extra={"parse": parse})


_Size = Annotated[int, _read_by(_size)]
_Address = Annotated[str, _read_by(_address)]
_Rate = Annotated[int, _read_by(_rate)]
_Port = Annotated[int, Meta(ge=1024, le=65_535), _read_by(_port)]


def _always(tool: str, test: str) -> bool:
    return True


def _has_tool(tool: str, test: str) -> bool:
    return tool != NO_TOOL


def _has_streams(tool: str, test: str) -> bool:
    return tool in (NETPERF, IPERF3)


def is_command(tool: str, test: str = "") -> bool:
    return tool == COMMAND or tool in BENCHMARKS


def _has_replies(tool: str, test: str) -> bool:
    return tool == NETPERF and test.endswith("RR")


def _can_turn(tool: str, test: str) -> bool:
    return tool == IPERF3 or (tool == NETPERF and test in ("TCP_STREAM", "TCP_MAERTS"))


def _can_pace(tool: str, test: str) -> bool:
    return tool == IPERF3


def tests_of(tool: str) -> tuple[str, ...]:
    return tuple(test for test in TESTS if tool != IPERF3 or not test.endswith("RR"))


class Asked(Struct, frozen=True):
    """This marks a field that the user gives. The form has it in a row, and shows the remark under it."""

    row: int
    remark: str
    unit: str = ""
    applies: Callable[[str, str], bool] = _has_streams  # by the tool and the test
    lines: bool = False  # its text may have several


class Client(Struct, frozen=True, omit_defaults=True):
    """What is None is taken from the load."""

    host: str  # a target, as on the command line
    streams: Annotated[int, Meta(ge=1, le=MAX_STREAMS)] = 1
    size: _Size | None = None
    reply: _Size | None = None
    address: _Address | None = None
    port: _Port | None = None
    listen: _Address | None = None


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
    address: Annotated[_Address, Asked(4, "Where the clients reach this host.", applies=_has_tool)] = ""
    clients: Annotated[
        tuple[Client, ...],
        Asked(
            3,
            "An ssh host and its streams. It may have its own size=, reply=, address=, port= or listen=.",
            applies=_has_tool,
        ),
    ] = ()
    tool: Annotated[
        _Tool,
        Asked(1, "With none, snapshots and experiments measure the existing traffic.", applies=_always),
    ] = NETPERF
    test: Annotated[
        _Test,
        _read_by(_test),
        Asked(1, "RR tests trade small packets, and need netperf. STREAM tests move bulk."),
    ] = "TCP_RR"
    size: Annotated[
        _Size | None, Asked(2, "Each request, or each write. Left empty, it follows the test.", "bytes")
    ] = None
    seconds: Annotated[
        int,
        _read_by(parse_seconds),
        Asked(5, "The length of a snapshot, and of each run of an experiment.", "s", _always),
    ] = 10
    port: Annotated[_Port, Asked(4, "nictune starts its own server there, and stops it.")] = DEFAULT_PORT
    warmup: Annotated[
        int,
        _read_by(_warmup),
        Asked(5, "The wait between the start of the last stream and the measuring.", "s", _always),
    ] = DEFAULT_WARMUP
    direction: Annotated[
        Literal["receive", "send", "both"],
        Asked(1, "What the host does. both runs the streams once each way.", applies=_can_turn),
    ] = "receive"
    reply: Annotated[
        _Size | None, Asked(2, "Each response, if not the same as size.", "bytes", _has_replies)
    ] = None
    rate: Annotated[
        _Rate | None, Asked(2, "Messages a second of all streams together, as in 700k.", "msg/s", _can_pace)
    ] = None
    bind: Annotated[bool, Asked(5, "yes runs the servers on the node of their NIC.")] = False
    listen: Annotated[
        _Address | None,
        Asked(4, "Behind NAT, this host's own address. Left empty, it is the one that faces the clients."),
    ] = None
    ports: tuple[str, ...] = ()  # those that are measured, where no tool runs
    command: Annotated[
        str,
        Asked(
            6,
            "Each client runs it once, in sh. It may use $address, $streams and $seconds.",
            "",
            is_command,
            True,
        ),
    ] = ""
    figures: Annotated[
        tuple[Figure, ...],
        Asked(
            7,
            "A line for each, as in  p99: {match: 'p99 (\\S+)', unit: ms}  or with json: a.b",
            "",
            is_command,
            True,
        ),
    ] = ()
    failure: Annotated[
        str, Asked(8, "Output that matches this pattern makes the run invalid.", "", is_command)
    ] = ""
    timeout: Annotated[
        Annotated[int, _read_by(parse_seconds)] | None,
        Asked(5, "A command that runs for longer is ended, and its run is invalid.", "s", is_command),
    ] = None

    @property
    def is_command(self) -> bool:
        """A command ends by itself, and prints its own figures."""
        return is_command(self.tool)

    @property
    def time_limit(self) -> int:
        return self.timeout or 2 * self.seconds + _SPARE_SECONDS

    def variables(self, position: int) -> dict[str, str]:
        """The command of a client gets those of these that it names."""
        client = self.clients[position]
        known = {
            "address": client.address or self.address,
            "streams": client.streams,
            "seconds": self.seconds,
        }
        named = (name for name in known if re.search(rf"\$\{{?{name}\b|\$\(\(.*\b{name}\b", self.command))
        return {name: str(known[name]) for name in named}

    def command_lines(self) -> list[str]:
        """The user agrees to these before a command runs."""
        if not self.is_command:
            return []
        lines = []
        for position, client in enumerate(self.clients):
            values = " ".join(f"{name}={shlex.quote(v)}" for name, v in self.variables(position).items())
            lines.append(f"{client.host}, with {values}" if values else client.host)
        command = [f"    {line}" for line in self.command.split("\n")]
        return [f"This runs for at most {self.time_limit} s on {'; '.join(lines)}:", *command]

    @property
    def passive(self) -> bool:
        """A passive load only measures the existing traffic."""
        return self.tool == NO_TOOL

    @property
    def transactional(self) -> bool:
        return self.test.endswith("RR") and not self.is_command

    @property
    def unit(self) -> str:
        if self.is_command:
            return next((figure.unit for figure in self.figures if figure.name == "throughput"), "")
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
        if self.is_command:
            return self
        return replace(self, size=self.message_size(min(mtus, default=ETHERNET_MTU)))

    @property
    def streams(self) -> int:
        return sum(leg.streams for leg in self.legs())

    def streams_of(self, position: int) -> int:
        return sum(leg.streams for leg in self.legs() if leg.client == position)

    def legs(self) -> tuple[Leg, ...]:
        if self.passive:
            return ()
        sends = self.direction == "send" or self.test == "TCP_MAERTS"
        ways = (False, True) if self.direction == "both" else (sends,)
        # An iperf3 server takes one test at a time, so each leg needs a port of its own.
        most, step = (_IPERF3_STREAMS, 1) if self.tool == IPERF3 else (MAX_STREAMS, 0)
        taken = Counter[int | None]()  # by the port that a client asks for
        usual, legs = self.message_size(), []
        for position, client in enumerate(self.clients):
            size, address = client.size or usual, client.address or self.address
            reply, listen = client.reply or self.reply or size, client.listen or self.listen or address
            for outward in ways:
                for begun in range(0, client.streams, most):
                    port = (client.port or self.port) + step * taken[client.port]
                    taken[client.port] += 1
                    streams = min(most, client.streams - begun)
                    legs.append(Leg(position, streams, size, reply, address, port, outward, listen))
        return tuple(legs)

    def describe(self, timed: bool = True) -> str:
        """A load that runs until it is stopped is not `timed`."""
        if self.passive:
            where = f" on {listed(self.ports, len(self.ports))}" if self.ports else ""
            return f"{self.seconds} s of the existing traffic{where}"
        way = {"send": " from the host", "both": " both ways"}.get(self.direction, "")
        pace = f" at {self.rate}/s" if self.rate else ""
        clients = ", ".join(f"{client.host} x{client.streams}" for client in self.clients)
        if self.is_command:  # its text may hold a password, so no report has it
            hosts = ", ".join(client.host for client in self.clients)
            who = clients if "streams" in self.variables(0) else hosts
            length = f", {self.seconds} s" if timed and "seconds" in self.variables(0) else ""
            return f"{'a command' if self.tool == COMMAND else self.tool}{length}, from {who}"
        test, length = f"{self.tool} {self.test}{way}", f", {self.seconds} s" if timed else ""
        return f"{test}, {self.message_size()} B{pace}{length}, from {clients}"

    def checked(self) -> "LoadSpec":
        """Contradictory fields raise InputError."""
        for cause, remedy in (
            () if self.passive else self._command_objections() if self.is_command else self._objections()
        ):
            raise InputError(cause, remedy)
        return self

    def _command_objections(self) -> Iterator[tuple[str, str]]:
        if not self.command:
            yield "The load lacks `command`.", "Add the one that each client is to run."
        if not self.figures:
            yield (
                "The load lacks `figures`.",
                "Add one, as in `throughput: {match: 'rate: ([0-9.]+)', unit: req/s}`.",
            )
        if any(self.variables(position).get("address") == "" for position in range(len(self.clients))):
            yield "The load lacks `address`.", "Add it."
        if any(client.streams > 1 for client in self.clients) and "streams" not in self.variables(0):
            yield (
                "The command does not use $streams, so `streams` would do nothing.",
                "Use it, or leave them out.",
            )
        if any(client.size or client.reply or client.port for client in self.clients) or self.size:
            yield "A command has no `size`, `reply` or `port`.", "Write them into the command."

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
