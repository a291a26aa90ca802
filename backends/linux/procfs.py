"""Parsers for the counters in /proc. CPUs are always told by their label, never by position."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from operator import attrgetter, ne

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.counters.reading import Counts, CpuCounters, NicCounters, Patched, Traffic

_HOST_WIDE = frozenset(("ERR", "MIS", "Err", "BAD"))  # one number, which only on one CPU looks like a row
# Guest time, in the columns after the eighth, is already counted in user time.
_CPU_TIMES = re.compile(r"\ncpu([0-9]{1,5})" + 7 * r" +([0-9]{1,20})" + r"(?: +([0-9]{1,20}))?")

IrqNames = list[tuple[str, str]]  # the label and the description of each row


class IrqRow(Struct, frozen=True, gc=False):
    label: str  # an IRQ number, or a name such as LOC
    counts: Counts
    description: str  # the chip, the trigger and the handlers

    @property
    def action(self) -> str:
        """The last handler names the row. Two spaces set the names off, since a name can hold one."""
        return self.description.rpartition("  ")[2].strip()


class IrqTable(Struct, frozen=True):
    cpus: tuple[int, ...]
    rows: tuple[IrqRow, ...]

    def names(self) -> IrqNames:
        return list(map(attrgetter("label", "description"), self.rows))


def _irq_row(line: str, width: int) -> IrqRow | None:
    """A row that is not per CPU gives None."""
    label, _, rest = line.partition(":")
    label, fields = label.strip(), rest.split(None, width)
    if len(fields) < width or label in _HOST_WIDE:
        return None
    try:
        counts = tuple(map(int, fields[:width]))
    except ValueError:
        return None
    return IrqRow(label, counts, fields[width].strip() if len(fields) > width else "") if counts else None


class InterruptsParser:
    """It parses one reading after another, in a tenth of the time that splitting each line takes.

    The kernel pads every count, so each row stays where it was. Most read as they did before, and in the
    others it is nearly always the same one cell that moved.
    """

    def __init__(self) -> None:
        self.latest = IrqTable((), ())
        self._header, self._size = "", -1
        self._lines: list[_Line] = []

    def parse(self, text: str) -> IrqTable:
        if len(text) == self._size and text.startswith(self._header):
            with suppress(_Shifted):
                rows = [
                    line.row if line.is_idle and text.startswith(line.before, line.start) else line.read(text)
                    for line in self._lines
                ]
                self.latest = IrqTable(self.latest.cpus, tuple(filter(None, rows)))
                return self.latest
        *whole, last = text.split("\n")
        self._header, *lines = *(line + "\n" for line in whole), last
        cpus, self._size = tuple(map(int, re.findall(r"CPU([0-9]{1,5})", self._header))), len(text)
        starts = accumulate(map(len, lines), initial=len(self._header))
        self._lines = [_Line(line, start, len(cpus)) for line, start in zip(lines, starts, strict=False)]
        self.latest = IrqTable(cpus, tuple(line.row for line in self._lines if line.row))
        return self.latest


class _Shifted(Exception):
    """The lines no longer start where they did."""


class _Line:
    """A line remembers its place and its text: all of it, or all but its busy cell."""

    __slots__ = ("_after", "_base", "_cell", "_column", "_end", "_width", "before", "is_idle", "row", "start")

    def __init__(self, line: str, start: int, width: int) -> None:
        self.start, self._end, self._width = start, start + len(line), width
        self.before, self._after, self._cell = line, "", slice(0)
        self._base: tuple[int, ...] = ()
        self._column, self.is_idle = 0, True
        self.row = _irq_row(line, width)

    def read(self, text: str) -> IrqRow | None:
        row, cell = self.row, self._cell
        if row and not self.is_idle and text.startswith(self.before, self.start):
            count = text[cell].lstrip(" ")
            if count.isdecimal() and text.startswith(self._after, cell.stop):
                self.row = IrqRow(row.label, Patched(self._base, self._column, int(count)), row.description)
                return self.row
        return self._read_whole(text)

    def _read_whole(self, text: str) -> IrqRow | None:
        line = text[self.start : self._end]
        if line.find("\n") != len(line) - 1 and (self._end < len(text) or "\n" in line):
            raise _Shifted
        old, self.row = self.row, _irq_row(line, self._width)
        self.before, self.is_idle = line, True
        if old and self.row and (moved := list(map(ne, old.counts, self.row.counts))).count(True) == 1:
            self._watch_cell(line, self.row, moved.index(True))
        return self.row

    def _watch_cell(self, line: str, row: IrqRow, column: int) -> None:
        colon = line.index(":") + 1
        cells = line[colon:].split(None, column + 1)
        stop = len(line.removesuffix("".join(cells[column + 1 :])).rstrip())
        start = len(line[:stop].removesuffix(cells[column]).rstrip(" "))
        # The first space is not part of the cell, or a digit more in the one before would pass for ours.
        start += start > colon and line[start] == " "
        self.before, self._after = line[:start], line[stop:]
        self._cell = slice(self.start + start, self.start + stop)
        self._base, self._column, self.is_idle = tuple(row.counts), column, False
        self.row = replace(row, counts=Patched(self._base, column, self._base[column]))


@lru_cache(maxsize=1)  # several counts come from the same text
def net_dev_rows(text: str) -> Mapping[str, list[int]]:
    rows = {}
    for line in text.split("\n"):
        name, _, rest = line.rpartition(":")
        if name and len(fields := rest.split()) >= 12 and all(map(str.isdecimal, fields)):
            rows[name.strip()] = list(map(int, fields))
    return rows


def parse_net_dev(text: str) -> dict[str, NicCounters]:
    rows = net_dev_rows(text).items()
    return {name: NicCounters(Traffic(n[1], n[0], n[3]), Traffic(n[9], n[8], n[11])) for name, n in rows}


def parse_overruns(net_dev: str, nic: str) -> int | None:
    """The `frame` column holds rx_over_errors."""
    row = net_dev_rows(net_dev).get(nic)
    return row[5] if row else None


def parse_cpus(stat: str) -> dict[int, CpuCounters]:
    cpus = {}
    for cpu, user, nice, system, idle, iowait, irq, softirq, steal in _CPU_TIMES.findall("\n" + stat):
        soft, stolen = int(softirq), int(steal or 0)
        busy = int(user) + int(nice) + int(system) + int(irq) + soft
        cpus[int(cpu)] = CpuCounters(busy + int(idle) + int(iowait) + stolen, busy, soft, stolen)
    return cpus
