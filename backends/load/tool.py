"""What differs from one load tool to another."""

import re
from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from nictune.core.measure.load_result import Latency, Window
from nictune.core.measure.load_spec import Leg


class Reading(Struct, frozen=True):
    rate: float | None
    latency: Latency | None = None
    loss: float | None = None
    caution: str = ""


class OutputParser(Protocol):
    """It follows what a tool prints about one client's streams."""

    complaint: str = ""  # the first line that looked like an error
    lacking: str = ""  # the version that the load needs, if the probe has shown an older one
    threads: int  # how many of the client's CPUs the streams can fill
    ended: float | None = None  # when the streams were told to end

    def hear_probe(self, line: str) -> None: ...

    def hear_client(self, line: str, heard: float) -> None: ...

    def hear_server(self, port: int | None, line: str, heard: float) -> None:
        return  # not every server reports

    def flowing(self, now: float) -> int:
        """Count the streams that have begun to move data."""

    def running(self, processes: int) -> int:
        """Count the streams that are left, given the client's live processes."""

    def end(self, now: float) -> None:
        self.ended = now

    def reported(self) -> int:
        """Count the streams that lasted to the end and have reported in full."""

    def reading(self, window: Window | None, whole_life: bool = True) -> Reading: ...


class Tool(Protocol):
    package: str
    client_program: str
    server_program: str
    end_clients: str  # lines of sh that make the streams report, if they need telling
    end_servers: str
    client_version: str  # lines of sh that print the version, where it matters
    server_version: str

    def server(self, port: int, address: str) -> list[str]:
        """The arguments leave out the program's name."""

    def probe(self, leg: Leg) -> list[str]: ...

    def launch(self, leg: Leg, most_seconds: int) -> str: ...

    def parser(self, legs: Sequence[Leg]) -> OutputParser: ...


def is_older(line: str, title: str, version: tuple[int, int]) -> bool:
    found = re.match(rf"{title} ([0-9]{{1,4}})\.([0-9]{{1,4}})", line)
    return found is not None and (int(found[1]), int(found[2])) < version
