"""Parsers for the counters in /proc. CPUs are always told by their label, never by position."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ...core.counters import CpuCounters, NicCounters, Traffic


class IrqRow(Struct, frozen=True):
    label: str  # an IRQ number, or a name such as LOC
    counts: tuple[int, ...]
    description: str  # the chip, the trigger and the handlers

    @property
    def action(self) -> str:
        """The last handler's name. Two spaces set the names off, since a name can hold one."""
        return self.description.rpartition("  ")[2].strip()


class IrqTable(Struct, frozen=True):
    cpus: tuple[int, ...]
    rows: tuple[IrqRow, ...]


class InterruptsParser:
    """Most rows do not change between two readings, so a row that reads the same is not parsed again."""

    def __init__(self) -> None:
        self.latest = IrqTable((), ())
        self._known: dict[str, IrqRow | None] = {}

    def parse(self, text: str) -> IrqTable:
        header, *lines = text.split("\n")
        cpus = tuple(map(int, re.findall(r"CPU([0-9]+)", header)))
        known = self._known if cpus == self.latest.cpus else {}
        rows = [known[line] if line in known else _irq_row(line, len(cpus)) for line in lines]
        self._known = dict(zip(lines, rows, strict=True))
        self.latest = IrqTable(cpus, tuple(filter(None, rows)))
        return self.latest


def _irq_row(line: str, width: int) -> IrqRow | None:
    """None for rows that are not per CPU, such as ERR."""
    label, _, rest = line.partition(":")
    fields = rest.split(None, width)
    try:
        counts = tuple(map(int, fields[:width]))
    except ValueError:
        return None
    if not counts or len(counts) < width:
        return None
    return IrqRow(label.strip(), counts, fields[width].strip() if len(fields) > width else "")


def parse_net_dev(text: str) -> dict[str, NicCounters]:
    nics = {}
    for line in text.split("\n"):
        name, _, rest = line.rpartition(":")
        if name and len(fields := rest.split()) >= 12 and all(map(str.isdecimal, fields)):
            n = list(map(int, fields))
            nics[name.strip()] = NicCounters(Traffic(n[1], n[0], n[3]), Traffic(n[9], n[8], n[11]))
    return nics


def parse_cpus(stat: str, softnet: str) -> dict[int, CpuCounters]:
    times = dict(_cpu_times(stat))
    backlog = dict(_softnet(softnet, sorted(times)))
    return {cpu: CpuCounters(*ticks, *backlog.get(cpu, (None, None))) for cpu, ticks in times.items()}


def _cpu_times(stat: str) -> Iterator[tuple[int, tuple[int, int, int]]]:
    for cpu, numbers in re.findall(r"^cpu([0-9]+)((?: +[0-9]+){7,})", stat, re.MULTILINE):
        # Guest time, in the columns after steal, is already counted in user time.
        ticks = [int(number) for number in numbers.split()[:8]]
        idle, iowait, softirq = ticks[3], ticks[4], ticks[6]
        yield int(cpu), (sum(ticks), sum(ticks) - idle - iowait, softirq)


def _softnet(text: str, online: Sequence[int]) -> Iterator[tuple[int, tuple[int, int]]]:
    rows = [line.split() for line in text.split("\n") if re.fullmatch(r"(?:[0-9a-f]{8} ?){3,}", line.strip())]
    for position, row in enumerate(rows):
        drops_and_squeezes = int(row[1], 16), int(row[2], 16)
        if len(row) >= 13:
            yield int(row[12], 16), drops_and_squeezes
        elif len(rows) == len(online):  # older kernels do not say which CPU a row is for
            yield online[position], drops_and_squeezes


def parse_retransmits(snmp: str) -> int | None:
    """/proc/net/snmp has a line of names and a line of counts for each protocol."""
    rows = [line.split() for line in snmp.splitlines() if line.startswith("Tcp:")]
    count = dict(zip(*rows, strict=False)).get("RetransSegs", "") if len(rows) == 2 else ""
    return int(count) if count.isdecimal() else None
