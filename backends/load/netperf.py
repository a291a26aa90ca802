"""netperf's command lines and output.

Its streams are given more time than they need. SIGALRM, netperf's own timer, then ends them together.
"""

import secrets
import shlex
from collections.abc import Sequence

from msgspec import Struct

from nictune.core.measure.load_result import Latency, Window, worst_latency
from nictune.core.measure.load_spec import Leg, LoadSpec

from . import scripts
from .timeline import Timeline
from .tool import OutputParser, Reading, is_older

_FIELDS = "THROUGHPUT,ELAPSED_TIME,P50_LATENCY,P90_LATENCY,P99_LATENCY,LOCAL_SEND_CALLS,REMOTE_RECV_CALLS"
_NO_INTERIM = "Demo Mode not configured"
_HARMLESS = ("enable_enobufs", _NO_INTERIM, "--enable-demo", "catcher:")
_ASSUMED_START_SECONDS = 3
_MANY_STREAMS = 50
_SETUPS_A_SECOND, _MOST_PAUSE_SECONDS = 50, 30
_PORTS = 65_536
_ESTIMATED = "This netperf was built without interim results, so its rate is a sum of whole-life means."
_DILUTED = "The streams ran far longer than the window, and latency and loss cover all of that time."


class Netperf:
    package, client_program, server_program = "netperf", "netperf", "netserver"
    end_clients = "kill -s ALRM $(cat ours)"
    # In TCP_CRR and TCP_MAERTS the server's side waits for a timer of its own.
    end_servers = (
        "kill -s ALRM $(ps -A -o pid= -o ppid= | "
        "awk 'FILENAME == \"ours\" { ours[$1]; next } $2 in ours { print $1 }' ours -)"
    )

    def __init__(self, spec: LoadSpec) -> None:
        self._spec = spec
        self.client_version, self.server_version = "netperf -V" if spec.test == "UDP_RR" else "", ""
        self._passphrase = ["-Z", secrets.token_hex(16)]

    def server(self, port: int, address: str) -> list[str]:
        # With -N it writes no debug file, for which it would need root.
        return ["-D", "-N", "-p", str(port), "-L", address, *self._passphrase]

    def probe(self, leg: Leg) -> list[str]:
        return [*self._head(leg), "-t", "TCP_RR", "-l", "-1", "--", *self._data_address(leg)]

    def _data_address(self, leg: Leg) -> list[str]:
        """It binds the server's data sockets too. The client aims at the same address, which NAT forbids."""
        return ["-H", leg.address] if leg.listen == leg.address else []

    def _head(self, leg: Leg) -> list[str]:
        # A negative interval makes it look at the clock at every step, so that a slow stream reports too.
        interval = "-1" if self._spec.streams > _MANY_STREAMS else "-0.5"
        server = ["-H", leg.address, "-p", str(leg.port)]
        return ["netperf", *server, "-P", "0", "-D", interval, *self._passphrase]

    def command(self, leg: Leg, most_seconds: int) -> list[str]:
        test = self._spec.test
        if self._spec.transactional:
            # Without a time-out, UDP_RR waits for ever for the first datagram that is lost.
            timeout = ["-e", "1"] if test == "UDP_RR" else []
            timing, options = ["-j"], ["-r", f"{leg.size},{leg.reply}", *timeout]
        elif test == "UDP_STREAM":
            timing, options = ["-f", "m"], ["-m", str(leg.size), "-R", "1"]
        else:  # after the comma, -m sizes what the server sends
            test = "TCP_MAERTS" if leg.outward else "TCP_STREAM"
            timing, options = ["-f", "m"], ["-m", f",{leg.size}" if leg.outward else str(leg.size)]
        options += [*self._data_address(leg), "-o", _FIELDS]
        pause = ["-s", str(seconds)] if (seconds := _pause_seconds(self._spec)) else []
        return [*self._head(leg), "-t", test, "-l", str(most_seconds), *pause, *timing, "--", *options]

    def launch(self, leg: Leg, most_seconds: int) -> str:
        command = shlex.join(self.command(leg, most_seconds))
        return scripts.copies(leg.streams, command + self._data_ports(leg))

    def _data_ports(self, leg: Leg) -> str:
        """netserver binds a TCP data socket only if it is given a port. If that is taken, it picks one.

        The kernel can pick one UDP port for two streams, at either end. One of them then gets no replies.
        """
        legs = self._spec.legs()
        first = max(each.port for each in legs) + 1 + sum(each.streams for each in legs[: legs.index(leg)])
        own = first + self._spec.streams  # above the server's, as the host can be its own client
        if self._spec.test == "UDP_RR" and own + leg.streams <= _PORTS:
            return f" -P $(({own} + n)),$(({first} + n))"
        if self._spec.test.startswith("TCP") and self._data_address(leg) and first + leg.streams <= _PORTS:
            return f" -P ,$(({first} + n))"
        return ""

    def parser(self, legs: Sequence[Leg]) -> "NetperfParser":
        return NetperfParser(self._spec, sum(leg.streams for leg in legs))


def _pause_seconds(spec: LoadSpec) -> int:
    """Each stream waits so long after its setup.

    netserver accepts streams one by one, and netperf gives up after two minutes. On a small host, the
    traffic of the first streams would leave netserver too little time for the last.
    """
    return min(spec.streams // _SETUPS_A_SECOND, _MOST_PAUSE_SECONDS) if spec.streams > _MANY_STREAMS else 0


class _Summary(Struct, frozen=True):
    """The figures cover one stream's whole life."""

    rate: float
    seconds: float
    latency: Latency | None
    sent: float
    received: float


class NetperfParser(OutputParser):
    def __init__(self, spec: LoadSpec, streams: int) -> None:
        self._spec = spec
        self._streams = self.threads = streams
        self._timeline = Timeline()
        self._summaries: list[_Summary] = []
        self._no_interim = False  # this build prints no interim results
        self._launched: float | None = None
        self._assumed_start = _pause_seconds(spec) + _ASSUMED_START_SECONDS

    def hear_probe(self, line: str) -> None:
        self._no_interim |= _NO_INTERIM in line
        if self._spec.test == "UDP_RR" and is_older(line, "Netperf version", (2, 7)):
            self.lacking = "netperf 2.7 or later for UDP_RR: an older one stalls at the first lost datagram"

    def hear_client(self, line: str, heard: float) -> None:
        match [_measured(field) for field in line.split(",")]:
            case [float(rate), None, float(seconds), float(end)]:
                self._timeline.add(end - seconds, end, rate, heard)
            case [float(rate), float(seconds), p50, p90, p99, sent, received]:
                timed = self._spec.transactional and p50 is not None and p90 is not None and p99 is not None
                latency = Latency(p50 or 0, p90 or 0, p99 or 0) if timed else None
                if self.ended is not None:  # an earlier one is of a stream that was lost
                    self._summaries.append(_Summary(rate, seconds, latency, sent or 0, received or 0))
            case _ if line == scripts.READY:
                self._launched = heard
            case _ if not any(text in line for text in _HARMLESS):
                self.complaint = self.complaint or line.strip()

    def flowing(self, now: float) -> int:
        if self._no_interim and self._launched is not None:
            return self._streams if now > self._launched + self._assumed_start else 0
        return self._timeline.most_streams

    def running(self, processes: int) -> int:
        return processes

    def reported(self) -> int:
        return len(self._summaries)

    def reading(self, window: Window | None, whole_life: bool = True) -> Reading:
        summaries = self._summaries if whole_life else []
        sent = sum(summary.sent for summary in summaries) if self._spec.test == "UDP_STREAM" else 0
        arrived = min(1.0, sum(summary.received for summary in summaries) / sent) if sent else None
        if self._no_interim:
            rate = self._summed_rate(window) if whole_life else None
        elif (rate := self._timeline.rate(window)) and self._spec.test == "UDP_STREAM":
            # A sender's interim results are not what arrived.
            rate = None if arrived is None else rate * arrived
        latency = worst_latency(summary.latency for summary in summaries)
        lives = max((summary.seconds for summary in summaries), default=0.0)
        diluted = window and (latency or sent) and lives > 2 * (window.seconds + self._spec.warmup)
        caution = _ESTIMATED if self._no_interim else _DILUTED if diluted else ""
        return Reading(rate, latency, None if arrived is None else round(100 * (1 - arrived), 3), caution)

    def _summed_rate(self, window: Window | None) -> float | None:
        """The streams ended together, so their lengths tell whether all had begun before the window."""
        if window is None or self.ended is None or not self._summaries:
            return None
        began = self.ended - min(summary.seconds for summary in self._summaries)
        return sum(summary.rate for summary in self._summaries) if began <= window.start else None


def _measured(text: str) -> float | None:
    """netperf prints -1 for what it did not measure."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < 1e15 else None
