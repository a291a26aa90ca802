"""The report of `entstat -d`. An EtherChannel's or a SEA's holds its members' reports too."""

import re
from collections.abc import Iterator

from msgspec import Struct

from nictune.core.change.command import Run
from nictune.core.counters.reading import DriverCounters, NicCounters, Traffic
from nictune.core.host.host import Direction, Queue

_HEADING = re.compile(r"^ETHERNET STATISTICS \((\w+)\) :", re.MULTILINE)
_LEVELS = re.compile(r"^Assigned Interrupt Source Numbers:.*\n((?:[ \t].*\n?|\n)*)", re.MULTILINE)
_LEVEL = re.compile(r"^\s+(?:Bus interrupt level \d+ *: *(\d+)|(\d+)[ \t]+(\S.*?))\s*$", re.MULTILINE)
_RING = re.compile(r"(Receive|Transmit) (?:Q(\d+) Statistics|statistics for [RT]XQ number: (\d+))")
_RING_PACKETS = re.compile(r"(?:Receive|Transmit) Q Packets|Number of (?:receive|transmit) packets")
_COUNTER = re.compile(r"\s*(\S.*?) *:\s+([1-9]\d*|0)(?=\s|$)")
_SPEED = re.compile(r"(?:Physical Port Speed|Media Speed Running): *(\d+) ?([GM])bps")
# Numbers that describe the adapter or its present state: a rate of them would mean nothing.
_NOT_COUNTED = re.compile(
    r"Max(?! Coll)|Cur|Average|average|Size|MTU|Version|Rate|Speed|Source Numbers|level|Length$|Priority|"
    r"ID(?! Packets)|Queue (packets|max packets) queued|"
    r"Enabled|Filters|Threshold|Usage|Number of adapters|Elapsed|Flags|Attributes"
)
_SIDE = re.compile(r"(Real|Virtual) Side Statistics")
_PER_THREAD = ("Queue full dropped packets", "Queue packets count")  # a SEA has these once for each thread
_HASH_MODES = {
    "source and destination": "src_dst_port",
    "source.* port": "src_port",
    "destination.* port": "dst_port",
    "destination IP": "default",
}

OTHER_HASH = "other"  # it is not the default, whose words are published
VIRTUAL, SEA = "vioent", "sea"  # as drivers
_ACTOR, _PARTNER = (rf"{end} State:(?:(?!State:)[\s\S])*?" for end in ("Actor", "Partner"))
# Each fault of a link is told by a line, and by the words in it that show the fault.
LINK_FAULTS = {
    "on-backup": (r"^Active channel:(.*)", ("backup",)),
    "not-aggregated": (r"Aggregation status:(.*)", ("Failed", "Negotiating")),
    "not-distributing": (rf"{_ACTOR}Distributing:(.*)", ("Disabled",)),
    "out-of-sync": (rf"{_ACTOR}Synchronization:(.*)", ("OUT_OF_SYNC",)),
    "partner-out-of-sync": (rf"{_PARTNER}Synchronization:(.*)", ("OUT_OF_SYNC",)),
    "in-limbo": (r"^Driver Flags:(.*(?:\n[ \t].*)*)", ("Limbo",)),
}
BUFFER_SIZES = ("tiny", "small", "medium", "large", "huge")
_BUFFER_ROWS = {
    "least": "Min Buffers",
    "most": "Max Buffers",
    "peak": "Max Allocated",
    "lowest": "Lowest Registered",
}
BUFFER_STATES = tuple(f"{row}-{size}" for row in _BUFFER_ROWS for size in BUFFER_SIZES)
_RECEIVE_COLUMN = 20  # a counter that starts beyond it, alone on its line, is the receive side's


class Level(Struct, frozen=True):
    number: int
    role: str  # empty where the driver does not say


class Report(Struct, frozen=True):
    device_type: str
    traffic: NicCounters | None
    driver: DriverCounters
    levels: tuple[Level, ...]
    speed: int | None  # Mbit/s
    link_down: bool
    states: dict[str, int] = {}  # by the names in LINK_FAULTS and BUFFER_STATES
    hash_mode: str | None = None  # of an EtherChannel

    @property
    def is_virtual(self) -> bool:
        return "l-lan" in self.device_type


def query(adapter: str) -> Run:
    return Run(("entstat", "-d", adapter), root=True)


def parse(text: str) -> dict[str, Report]:
    """The adapter that was asked for comes first."""
    _, *parts = _HEADING.split(text)
    return {name: _report(body) for name, body in zip(parts[::2], parts[1::2], strict=True)}


def _report(text: str) -> Report:
    generic, _, specific = text.partition("General Statistics:")
    sides = dict(_two_columns(generic))
    named, rings = _driver_counters(specific)
    device = re.search(r"^Device Type: *(?:\n(?!Hardware Address|Elapsed))?(.*)", text, re.MULTILINE)
    dropped = {ring: named.get(f"rx{ring} Receive Q Dropped Packets") for ring in range(len(rings["rx"]))}
    drops = {ring: count for ring, count in dropped.items() if count is not None}
    speed = _SPEED.search(text)
    device_type = device[1].strip() if device else ""
    if "l-lan" in device_type and not rings["rx"] and "rx Packets" in sides:
        rings["rx"] = [sides["rx Packets"]]  # its one queue
    return Report(
        device_type=device_type,
        traffic=_traffic(sides),
        driver=DriverCounters(
            sides | named, dict(enumerate(rings["rx"])), dict(enumerate(rings["tx"])), drops
        ),
        levels=parse_levels(text),
        speed=int(speed[1]) * (1000 if speed[2] == "G" else 1) if speed else None,
        link_down=bool(re.search(r"Link Status *: *Down", text)),
        states=dict(_link_faults(specific)) | dict(_buffers(specific)),
        hash_mode=_hash_mode(specific),
    )


def _link_faults(text: str) -> Iterator[tuple[str, int]]:
    for name, (line, faulty) in LINK_FAULTS.items():
        if found := re.search(line, text, re.MULTILINE):
            yield name, int(any(word in faulty for word in found[1].split()))


def _buffers(text: str) -> Iterator[tuple[str, int]]:
    table = text.partition("Receive Buffers")[2]
    if heading := re.search(r"Buffer Type(.*)", table):
        for row, label in _BUFFER_ROWS.items():
            found = re.search(rf"{label}([ \t0-9]+)", table)
            for size, count in zip(heading[1].split(), found[1].split() if found else (), strict=False):
                yield f"{row}-{size.lower()}", int(count)


def _hash_mode(text: str) -> str | None:
    found = re.search(r"^Hash mode: *(.*)", text, re.MULTILINE)
    modes = (mode for words, mode in _HASH_MODES.items() if found and re.match(words, found[1], re.I))
    return next(modes, OTHER_HASH) if found else None


def _two_columns(text: str) -> Iterator[tuple[str, int]]:
    """Transmit stands on the left and receive on the right, often under the same label."""
    for line in text.partition("Transmit Statistics:")[2].splitlines():
        for position, found in enumerate(_COUNTER.finditer(line)):
            side = "rx" if position or found.start(1) > _RECEIVE_COLUMN else "tx"
            if not _NOT_COUNTED.search(found[1]):
                yield f"{side} {found[1]}", int(found[2])


def _traffic(sides: dict[str, int]) -> NicCounters | None:
    if not all(f"{side} {name}" in sides for side in ("rx", "tx") for name in ("Packets", "Bytes")):
        return None

    def way(side: str, *losses: str) -> Traffic:
        # The counters of loss overlap in unknown ways, so the largest stands for them.
        drops = max(sides.get(f"{side} {name}", 0) for name in ("Packets Dropped", *losses))
        return Traffic(sides[f"{side} Packets"], sides[f"{side} Bytes"], drops)

    return NicCounters(
        way("rx", "No Resource Errors", "DMA Overrun"), way("tx", "S/W Transmit Queue Overflow")
    )


def _driver_counters(text: str) -> tuple[dict[str, int], dict[str, list[int]]]:
    """Some drivers number their queues from 1, so a queue is known by its position."""
    named: dict[str, int] = {}
    rings: dict[str, list[int]] = {"rx": [], "tx": []}
    way = prefix = ""
    for line in text.splitlines():
        if heading := _RING.match(line):
            way = "rx" if heading[1] == "Receive" else "tx"
            prefix = f"{way}{len(rings[way])} "
            continue
        if line[:1].strip():
            way, prefix = "", f"{side[1]} Side " if (side := _SIDE.match(line)) else ""
        if (found := _COUNTER.fullmatch(line.rstrip())) and not _NOT_COUNTED.search(found[1]):
            name = prefix + " ".join(found[1].split())
            if name in _PER_THREAD or name not in named:
                named[name] = named.get(name, 0) + int(found[2])
            if way and _RING_PACKETS.fullmatch(found[1]):
                rings[way].append(int(found[2]))
    return named, rings


def parse_levels(text: str) -> tuple[Level, ...]:
    block = _LEVELS.search(text)
    rows = _LEVEL.findall(block[1]) if block else []
    return tuple(Level(int(plain or number), role) for plain, number, role in rows)


def queues_of(adapter: str, levels: tuple[Level, ...]) -> tuple[Queue, ...]:
    """The k-th level with a role is taken to serve the k-th queue. `level_of` in script.sh does the same."""
    queues, seen = [], dict.fromkeys(Direction, 0)
    for level in levels:
        ways = [way for way in (Direction.RX, Direction.TX) if way.upper() in level.role]
        if not ways and level.role:
            continue  # management, or unused
        ways = ways or [Direction.UNLABELLED]
        direction = Direction.BOTH if len(ways) == 2 else ways[0]
        queues.append(Queue(adapter, direction, seen[ways[0]], level.number, level.role))
        for way in ways:
            seen[way] += 1
    return tuple(queues)
