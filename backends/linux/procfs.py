"""Parsers for the counters in /proc. CPUs are always told by their label, never by position."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from operator import ne

from msgspec import Struct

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
    """Its rows are kept by column, since a tick renews only their counts."""

    cpus: tuple[int, ...]
    row_names: IrqNames = []  # the same list for as long as they last
    counts: list[Counts] = []

    def names(self) -> IrqNames:
        return self.row_names

    @property
    def rows(self) -> tuple[IrqRow, ...]:
        pairs = zip(self.row_names, self.counts, strict=True)
        return tuple(IrqRow(label, counts, description) for (label, description), counts in pairs)


def _irq_row(line: str, width: int) -> tuple[tuple[str, str] | None, tuple[int, ...]]:
    """The counts come after the row's name. A line that is not per CPU has neither."""
    label, _, rest = line.partition(":")
    label, fields = label.strip(), rest.split(None, width)
    if not 0 < width <= len(fields) or label in _HOST_WIDE:
        return None, ()
    try:
        counts = tuple(map(int, fields[:width]))
    except ValueError:
        return None, ()
    return (label, fields[width].strip() if len(fields) > width else ""), counts


class InterruptsParser:
    """It parses one reading after another, in a tenth of the time that splitting each line takes.

    The kernel pads every count, so each row stays where it was. Most read as they did before, and in the
    others it is nearly always the same one cell that moved.
    """

    def __init__(self) -> None:
        self.latest = IrqTable(())
        self._header, self._size = "", -1
        self._rows: list[_Line] = []
        self._others: list[_Line] = []

    def parse(self, text: str) -> IrqTable:
        if len(text) == self._size and text.startswith(self._header):
            with suppress(_Rearranged):
                for line in self._others:
                    if not text.startswith(line.before, line.start):
                        line.read_whole(text)
                self.latest = IrqTable(self.latest.cpus, self.latest.row_names, self._counts_in(text))
                return self.latest
        *whole, last = text.split("\n")
        self._header, *texts = *(line + "\n" for line in whole), last
        cpus, self._size = tuple(map(int, re.findall(r"CPU([0-9]{1,5})", self._header))), len(text)
        starts = accumulate(map(len, texts), initial=len(self._header))
        lines = [_Line(line, start, len(cpus)) for line, start in zip(texts, starts, strict=False)]
        self._rows, self._others = [line for line in lines if line.name], [x for x in lines if not x.name]
        names = [line.name for line in lines if line.name]
        self.latest = IrqTable(cpus, names, [line.base for line in self._rows])
        return self.latest

    def _counts_in(self, text: str) -> list[Counts]:
        counts: list[Counts] = []
        for line in self._rows:
            if not text.startswith(line.before, line.start):
                counts.append(line.read_whole(text, self.latest.counts[len(counts)]))
            elif (cell := line.cell) is None:
                counts.append(line.base)
            elif (count := text[cell].lstrip(" ")).isdecimal() and text.startswith(line.after, cell.stop):
                counts.append(Patched(line.base, line.column, int(count)))
            else:
                counts.append(line.read_whole(text, self.latest.counts[len(counts)]))
        return counts


class _Rearranged(Exception):
    """The lines no longer start where they did, or have other names."""


class _Line:
    """A line remembers its place and its text: all of it, or all but its busy cell."""

    __slots__ = ("_end", "_width", "after", "base", "before", "cell", "column", "name", "start")

    def __init__(self, line: str, start: int, width: int) -> None:
        self.start, self._end, self._width = start, start + len(line), width
        self.before, self.after, self.column = line, "", 0
        self.cell: slice | None = None
        self.name, self.base = _irq_row(line, width)

    def read_whole(self, text: str, old: Counts = ()) -> Counts:
        line = text[self.start : self._end]
        if line.find("\n") != len(line) - 1 and (self._end < len(text) or "\n" in line):
            raise _Rearranged
        name, self.base = _irq_row(line, self._width)
        if name != self.name:
            raise _Rearranged
        self.before, self.cell = line, None
        if (moved := list(map(ne, old, self.base))).count(True) != 1:
            return self.base
        self._watch_cell(line, moved.index(True))
        return Patched(self.base, self.column, self.base[self.column])

    def _watch_cell(self, line: str, column: int) -> None:
        colon = line.index(":") + 1
        cells = line[colon:].split(None, column + 1)
        stop = len(line.removesuffix("".join(cells[column + 1 :])).rstrip())
        start = len(line[:stop].removesuffix(cells[column]).rstrip(" "))
        # The first space is not part of the cell, or a digit more in the one before would pass for ours.
        start += start > colon and line[start] == " "
        self.before, self.after = line[:start], line[stop:]
        self.cell, self.column = slice(self.start + start, self.start + stop), column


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
