"""The parser of /proc/interrupts. CPUs are told by their label, never by position."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, compress, groupby
from operator import and_, ne, not_
from typing import NamedTuple

from msgspec import Struct

from nictune.core.counters.interrupts import Counts, Patched

_HOST_WIDE = frozenset(("ERR", "MIS", "Err", "BAD"))  # one number, which only on one CPU looks like a row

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
    names: IrqNames = []  # the same list for as long as they last
    counts: Patched = Patched()

    @property
    def rows(self) -> tuple[IrqRow, ...]:
        return tuple(IrqRow(name[0], self.counts.row(row), name[1]) for row, name in enumerate(self.names))


def _irq_row(line: str, width: int) -> tuple[tuple[str, str] | None, Counts]:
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


class _Rearranged(Exception):
    """The lines no longer start where they did, or have other names."""


class _Line:
    """A line remembers its place and its text: all of it, or all but its busy cell."""

    __slots__ = ("_end", "_width", "after", "base", "before", "cell", "column", "name", "row", "start")

    def __init__(self, line: str, start: int, width: int) -> None:
        self.start, self._end, self._width = start, start + len(line), width
        self.before, self.after, self.column, self.row = line, "", 0, 0
        self.cell: slice | None = None
        self.name, self.base = _irq_row(line, width)

    def begins_as_before(self, text: str) -> bool:
        return text.startswith(self.before, self.start)

    def read_whole(self, text: str, old: Counts) -> None:
        line = text[self.start : self._end]
        if line.find("\n") != len(line) - 1 and (self._end < len(text) or "\n" in line):
            raise _Rearranged
        name, self.base = _irq_row(line, self._width)
        if name != self.name:
            raise _Rearranged
        self.before, self.cell = line, None
        if (moved := list(map(ne, old, self.base))).count(True) == 1:
            self._watch_cell(line, moved.index(True))

    def _watch_cell(self, line: str, column: int) -> None:
        colon = line.index(":") + 1
        cells = line[colon:].split(None, column + 1)
        stop = len(line.removesuffix("".join(cells[column + 1 :])).rstrip())
        start = len(line[:stop].removesuffix(cells[column]).rstrip(" "))
        # The first space is not part of the cell, or a digit more in the one before would pass for ours.
        start += start > colon and line[start] == " "
        self.before, self.after = line[:start], line[stop:]
        self.cell, self.column = slice(self.start + start, self.start + stop), column


class _Stretch(NamedTuple):
    """These lines have never changed, and are compared all at once."""

    lines: list[_Line]
    text: str

    @classmethod
    def of(cls, lines: list[_Line]) -> "_Stretch":
        return cls(lines, "".join([line.before for line in lines]))


class _Watched:
    """Each of these lines has a busy cell. They are many, so they are read field by field."""

    def __init__(self, lines: list[_Line]) -> None:
        self.lines, self._rows = lines, [line.row for line in lines]
        self._cells = [line.cell for line in lines if line.cell]
        self._befores = [line.before for line in lines], [line.start for line in lines]
        self._afters = [line.after for line in lines], [cell.stop for cell in self._cells]

    def read(self, text: str, counts: list[int]) -> list[_Line]:
        """`counts` gets the cells. The lines that have changed elsewhere are returned."""
        cells = [text[cell].lstrip(" ") for cell in self._cells]
        same = map(and_, map(text.startswith, *self._befores), map(text.startswith, *self._afters))
        fits = list(map(and_, same, map(str.isdecimal, cells)))
        for row, cell in compress(zip(self._rows, cells, strict=True), fits):
            counts[row] = int(cell)
        return [] if all(fits) else list(compress(self.lines, map(not_, fits)))


class InterruptsParser:
    """It parses one reading after another, in a tenth of the time that splitting each line takes.

    The kernel pads every count, so each row stays where it was. Most read as they did before, and in the
    others it is nearly always the same one cell that moved.
    """

    def __init__(self) -> None:
        self.latest = IrqTable(())
        self._header, self._size = "", -1
        self._still: list[_Stretch] = []
        self._watched = _Watched([])
        self._restless: list[_Line] = []  # these have changed in several cells

    def parse(self, text: str) -> IrqTable:
        if len(text) == self._size and text.startswith(self._header):
            with suppress(_Rearranged):
                self.latest = IrqTable(self.latest.cpus, self.latest.names, self._counts_in(text))
                return self.latest
        *whole, last = text.split("\n")
        self._header, *texts = *(line + "\n" for line in whole), last
        cpus, self._size = tuple(map(int, re.findall(r"CPU([0-9]{1,5})", self._header))), len(text)
        starts = accumulate(map(len, texts), initial=len(self._header))
        lines = [_Line(line, start, len(cpus)) for line, start in zip(texts, starts, strict=False)]
        rows = [line for line in lines if line.name]
        for row, line in enumerate(rows):
            line.row = row
        self._still, self._watched, self._restless = [_Stretch.of(lines)] if lines else [], _Watched([]), []
        counts = Patched([line.base for line in rows], [0] * len(rows), [line.base[0] for line in rows])
        self.latest = IrqTable(cpus, [line.name for line in rows if line.name], counts)
        return self.latest

    def _counts_in(self, text: str) -> Patched:
        old = self.latest.counts
        new = Patched(old.bases.copy(), old.columns.copy(), old.counts.copy())
        unsettled = [*self._watched.read(text, new.counts), *self._woken(text)]
        for line in (*unsettled, *[line for line in self._restless if not line.begins_as_before(text)]):
            line.read_whole(text, old.row(line.row) if line.name else ())
            if line.name:
                row, base, column = line.row, line.base, line.column
                new.bases[row], new.columns[row], new.counts[row] = base, column, base[column]
        if unsettled or any(line.cell for line in self._restless):
            lively = dict.fromkeys([*self._watched.lines, *self._restless, *unsettled])
            self._watched = _Watched([line for line in lively if line.cell])
            self._restless = [line for line in lively if not line.cell]
        return new

    def _woken(self, text: str) -> Iterator[_Line]:
        """These lines change for the first time, and leave their stretches."""
        stretches, self._still = self._still, []
        for stretch in stretches:
            if text.startswith(stretch.text, stretch.lines[0].start):
                self._still.append(stretch)
                continue
            for is_still, lines in groupby(stretch.lines, lambda line: line.begins_as_before(text)):
                if is_still:
                    self._still.append(_Stretch.of(list(lines)))
                else:
                    yield from lines
