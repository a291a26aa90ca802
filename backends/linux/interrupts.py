"""The parser of /proc/interrupts. CPUs are told by their label, never by position."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from operator import ne

from msgspec import Struct

from nictune.core.counters.interrupts import Counts, Patched

_HOST_WIDE = frozenset(("ERR", "MIS", "Err", "BAD"))  # one number, which only on one CPU looks like a row
_BLOCK_LINES = 64  # a line that changes in a new way costs this many a closer look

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

    __slots__ = (
        "_end",
        "_width",
        "after",
        "base",
        "before",
        "cell",
        "column",
        "name",
        "restless",
        "row",
        "start",
    )

    def __init__(self, line: str, start: int, width: int) -> None:
        self.start, self._end, self._width = start, start + len(line), width
        self.before, self.after, self.column, self.row = line, "", 0, 0
        self.cell: slice | None = None
        self.restless = False  # it has changed in several cells
        self.name, self.base = _irq_row(line, width)

    def read_cell(self, text: str, counts: list[int]) -> bool:
        """False means that it has changed elsewhere."""
        if not text.startswith(self.before, self.start):
            return False
        if self.cell:
            digits = text[self.cell].lstrip(" ")
            if not (digits.isdecimal() and text.startswith(self.after, self.cell.stop)):
                return False
            counts[self.row] = int(digits)
        return True

    def read_whole(self, text: str, old: Counts) -> None:
        line = text[self.start : self._end]
        if line.find("\n") != len(line) - 1 and (self._end < len(text) or "\n" in line):
            raise _Rearranged
        name, self.base = _irq_row(line, self._width)
        if name != self.name:
            raise _Rearranged
        self.before, self.after, self.cell = line, "", None
        if (moved := list(map(ne, old, self.base))).count(True) == 1:
            self._watch_cell(line, moved.index(True))
        self.restless = not self.cell

    def _watch_cell(self, line: str, column: int) -> None:
        colon = line.index(":") + 1
        cells = line[colon:].split(None, column + 1)
        stop = len(line.removesuffix("".join(cells[column + 1 :])).rstrip())
        start = len(line[:stop].removesuffix(cells[column]).rstrip(" "))
        # The first space is not part of the cell, or a digit more in the one before would pass for ours.
        start += start > colon and line[start] == " "
        self.before, self.after = line[:start], line[stop:]
        self.cell, self.column = slice(self.start + start, self.start + stop), column


class _Block:
    """These lines follow each other. All the text from one busy cell to the next is compared at once."""

    def __init__(self, lines: list[_Line]) -> None:
        self.lines, self._restless = lines, [line for line in lines if line.restless]
        self._rows = [line.row for line in lines if line.cell]
        self._cells = [line.cell for line in lines if line.cell]
        self._still = dict(_still_texts(lines))

    def read(self, text: str, counts: list[int]) -> list[_Line]:
        """`counts` gets the busy cells. The lines that have changed elsewhere are returned."""
        doubtful = self._restless if self._read_at_once(text, counts) else self.lines
        return [line for line in doubtful if not line.read_cell(text, counts)]

    def _read_at_once(self, text: str, counts: list[int]) -> bool:
        cells = [text[cell] for cell in self._cells]
        if "\n" in "".join(cells) or not all(map(text.startswith, self._still.values(), self._still)):
            return False
        try:
            for row, cell in zip(self._rows, cells, strict=True):
                counts[row] = int(cell)
        except ValueError:
            return False
        return True


def _still_texts(lines: list[_Line]) -> Iterator[tuple[int, str]]:
    """Each comes after its start, and reaches up to a busy cell or a restless line."""
    start, parts = lines[0].start, []
    for line in lines:
        if not line.restless:
            parts.append(line.before)
        if line.restless or line.cell:
            yield start, "".join(parts)
            start, parts = line.cell.stop if line.cell else line.start + len(line.before), [line.after]
    yield start, "".join(parts)


class InterruptsParser:
    """It parses one reading after another, in a tenth of the time that splitting each line takes.

    The kernel pads every count, so each row stays where it was. Most read as they did before, and in the
    others it is nearly always the same one cell that moved.
    """

    def __init__(self) -> None:
        self.latest = IrqTable(())
        self._header, self._size = "", -1
        self._blocks: list[_Block] = []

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
        self._blocks = [_Block(lines[at : at + _BLOCK_LINES]) for at in range(0, len(lines), _BLOCK_LINES)]
        counts = Patched([line.base for line in rows], [0] * len(rows), [line.base[0] for line in rows])
        self.latest = IrqTable(cpus, [line.name for line in rows if line.name], counts)
        return self.latest

    def _counts_in(self, text: str) -> Patched:
        old, changed = self.latest.counts, list[_Line]()
        counts = list(old.counts)
        for number, block in enumerate(self._blocks):
            lines = block.read(text, counts)
            were_restless = all(line.restless for line in lines)
            for line in lines:
                line.read_whole(text, old.row(line.row) if line.name else ())
            if not (were_restless and all(line.restless for line in lines)):
                self._blocks[number] = _Block(block.lines)
            changed += lines
        return _with_rows(old, counts, [line for line in changed if line.name])


def _with_rows(old: Patched, counts: list[int], lines: list[_Line]) -> Patched:
    """These lines have been read whole."""
    whole = {**old.whole, **{line.row: line.base for line in lines}}
    if not (settled := [line for line in lines if line.cell]):
        return Patched(old.bases, old.columns, counts, whole)
    bases, columns = list(old.bases), list(old.columns)
    for line in settled:
        bases[line.row], columns[line.row] = whole.pop(line.row), line.column
        counts[line.row] = line.base[line.column]
    return Patched(bases, columns, counts, whole)
