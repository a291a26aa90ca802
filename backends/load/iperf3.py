"""iperf3's command lines and output. Its text is read, as only 3.17 and later can stream JSON."""

import re
import shlex
from collections.abc import Sequence

from nictune.core.measure.load_result import Window
from nictune.core.measure.load_spec import MAX_SECONDS, Leg, LoadSpec

from . import scripts
from .timeline import Timeline
from .tool import OutputParser, Reading, is_older

_REPORTING = ["--forceflush", "-f", "k", "-i", "0.5"]
_KILOBITS = {"K": 1, "M": 1000, "G": 1_000_000}
_NUMBER = r"([0-9]{1,12}(?:\.[0-9]{1,9})?)"
_INTERVAL = re.compile(
    rf"\[ *[0-9]+\] +{_NUMBER}-{_NUMBER} +sec +\S+ \S+ +{_NUMBER} (?P<unit>[KMG])bits/sec"
    rf"(?: +\S+ ms +(-?[0-9]{{1,12}})/ *{_NUMBER} \(.*\))?"
)
_THREADED = (3, 16)
_ONE_THREAD = (
    "iperf3 before 3.16 runs all its streams on one thread, so one CPU of {} may be the limit. "
    "A later one, or netperf, uses more."
)


class Iperf3:
    package = client_program = server_program = "iperf3"
    end_clients = end_servers = ""
    client_version = server_version = "iperf3 --version 2>&1"

    def __init__(self, spec: LoadSpec) -> None:
        self._spec = spec

    def server(self, port: int, address: str) -> list[str]:
        return ["-s", "-p", str(port), *_REPORTING, "-B", address]

    def probe(self, leg: Leg) -> list[str]:
        return ["iperf3", "-c", leg.address, "-p", str(leg.port), "-n", "1", "-l", "1", "-i", "0.1"]

    def command(self, leg: Leg, most_seconds: int) -> list[str]:
        spec = self._spec
        pace = max(1, round(spec.rate * leg.size * 8 / spec.streams)) if spec.rate else 0
        return [
            *("iperf3", "-c", leg.address, "-p", str(leg.port), *_REPORTING),
            *("-t", str(most_seconds if most_seconds <= MAX_SECONDS else 0)),
            *("-P", str(leg.streams), "-l", str(leg.size), "-b", str(pace)),
            *(["-u"] if spec.test == "UDP_STREAM" else []),
            *(["-R"] if leg.outward else []),
        ]

    def launch(self, leg: Leg, most_seconds: int) -> str:
        return scripts.labelled(leg.port, shlex.join(self.command(leg, most_seconds)))

    def parser(self, legs: Sequence[Leg]) -> "Iperf3Parser":
        return Iperf3Parser(legs)


class _Receiver:
    """A leg's data arrives at this end, whose clock starts with its test."""

    def __init__(self) -> None:
        self.megabits, self.lost, self.datagrams = Timeline(), Timeline(), Timeline()

    def hear(self, line: str, heard: float) -> None:
        if (found := _INTERVAL.match(line)) and not line.endswith(("sender", "receiver")):
            start, end = float(found[1]), float(found[2])
            self.megabits.add(start, end, float(found[3]) * _KILOBITS[found["unit"]] / 1000, heard)
            if found[5] and end > start:
                self.lost.add(start, end, float(found[5]) / (end - start), heard)
                self.datagrams.add(start, end, float(found[6]) / (end - start), heard)


class Iperf3Parser(OutputParser):
    def __init__(self, legs: Sequence[Leg]) -> None:
        self._legs = {leg.port: leg for leg in legs}
        self._receivers = {port: _Receiver() for port in self._legs}
        self._gone: set[int] = set()
        self._launched = False
        self.threads = sum(leg.streams for leg in legs)
        self._one_thread: set[str] = set()  # the ends at which streams share one

    def hear_probe(self, line: str) -> None:
        if self._shares_a_thread(line):
            self.threads = len(self._legs)
            self._one_thread.add("a client")

    def _shares_a_thread(self, line: str) -> bool:
        return is_older(line, "iperf", _THREADED) and any(leg.streams > 1 for leg in self._legs.values())

    def hear_client(self, line: str, heard: float) -> None:
        self._launched = True
        port, text = scripts.unlabelled(line)
        if port is None or port not in self._legs:
            return
        if text == scripts.FAILED:
            self._gone.add(port)
        elif text.startswith("iperf3:"):
            self.complaint = self.complaint or text
        elif self._legs[port].outward:
            self._receivers[port].hear(text, heard)

    def hear_server(self, port: int | None, line: str, heard: float) -> None:
        if port is None and self._shares_a_thread(line):
            self._one_thread.add("the host")
        if port is None or port not in self._legs or self._legs[port].outward:
            return
        if line.startswith("Accepted connection"):  # what came before was the probe
            self._receivers[port] = _Receiver()
        elif self._launched:
            self._receivers[port].hear(line, heard)

    def flowing(self, now: float) -> int:
        return sum(receiver.megabits.most_streams for receiver in self._receivers.values())

    def running(self, processes: int) -> int:
        return sum(leg.streams for port, leg in self._legs.items() if port not in self._gone)

    def reported(self) -> int:
        if (ended := self.ended) is None:
            return 0
        return sum(leg.streams for p, leg in self._legs.items() if self._receivers[p].megabits.reaches(ended))

    def reading(self, window: Window | None, whole_life: bool = True) -> Reading:
        receivers = self._receivers.values()
        rates = [rate for each in receivers if (rate := each.megabits.rate(window)) is not None]
        lost = sum(each.lost.rate(window) or 0 for each in receivers)
        sent = sum(each.datagrams.rate(window) or 0 for each in receivers)
        loss = round(max(0.0, 100 * lost / sent), 3) if sent else None
        caution = _ONE_THREAD.format(" or ".join(sorted(self._one_thread))) if self._one_thread else ""
        return Reading(sum(rates) if len(rates) == len(receivers) else None, loss=loss, caution=caution)
