"""/proc/interrupts as people send it, put back as the kernel wrote it. No row is ever passed over."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from nictune.core.display.text import counted
from nictune.core.errors import InputError

from .paste import GAP, PROMPT

_BY_GREP = r"(?:\S{0,200}interrupts[\w.-]{0,20}:)?(?:[0-9]{1,6}:(?= *+(?:CPU0|[\w/]{1,7}:)))?"  # -H and -n
_HEADER = re.compile(rf"{_BY_GREP}((?: *+CPU[0-9]{{1,5}}\b)++) *")
_ROW = re.compile(
    rf"{_BY_GREP} *+(?P<label>[0-9]{{1,9}}(?=: +[0-9])|[A-Z][A-Z0-9/_]{{1,7}}(?=:(?:[ 0-9]|$))|Err):"
    r"(?P<counts>(?: *+[0-9]{1,20}+(?!\S))*+) *+(?P<description>.*)"
)
_SOFTIRQ = re.compile("HI|TIMER|NET_[RT]X|BLOCK|BLOCK_IOPOLL|IRQ_POLL|TASKLET|SCHED|HRTIMER|RCU")
_TRIGGER = r"[- ](?i:edge|level|fasteoi|event|virq|ipi)\b"
_ROW_WITHIN = re.compile(rf"(?<!\S)[0-9]{{1,9}}:(?: +[0-9]++ |$)|^[0-9]++ .*{_TRIGGER}")
_SIGN = re.compile(
    rf"(?m)CPU[0-9]+ *$|CPU0 +CPU|[0-9] +\S{{1,40}}(?: +\S{{1,20}})?{_TRIGGER}|[0-9]:(?: +[0-9]++){{2}}"
)
_MOST_CPUS = 8192  # as in Linux
_REMEDY = "Ask for the file as an attachment, or mend those lines."


@dataclass(frozen=True, slots=True)
class _Row:
    line: int
    label: str
    counts: str
    description: str

    @property
    def width(self) -> int:
        return len(self.counts.split())

    @property
    def key(self) -> str:
        """A name can occur twice, as LOC does on ppc64."""
        return self.label if self.label.isdecimal() else f"{self.label} {self.description}"

    @property
    def is_per_cpu(self) -> bool:
        """ERR and MIS are one number, and the FIQ of some ARM boards is none."""
        return self.label.isdecimal() or self.width > 1 or bool(self.width and self.description)


def restored(text: str, source: object) -> tuple[str, list[str]] | None:
    """The list says what had to be assumed. None means that the text holds no such table."""
    if not _SIGN.search(text):
        return None
    lines = [(n, line.rstrip()) for n, line in enumerate(text.expandtabs().split("\n"), 1) if line.strip()]
    headers, rows = _parts(lines)
    numbered = [row for row in rows if row.label.isdecimal()]
    is_table = numbered or (headers and (rows or len(lines) == 1))
    if not (is_table or re.search(r"CPU[0-9]++ ++[0-9]++: +[0-9]", text)):
        return None
    widths = Counter(row.width for row in numbered).most_common(1) or [(0, 0)]
    cpus = headers[0] if headers else [f"CPU{n}" for n in range(widths[0][0])]
    if len(cpus) > _MOST_CPUS:
        raise InputError(f"{source} has {len(cpus):,} columns.", f"The limit is {_MOST_CPUS:,} CPUs.")
    _require_readable(lines, rows, len(cpus), source)
    latest = {row.key: row for row in rows}
    if any(header != cpus for header in headers) or any(
        latest[row.key].description.split() != row.description.split() for row in rows
    ):
        raise InputError(
            f"{source} holds tables of different hosts or boots.", "Give each a file of its own."
        )
    notes = []
    if not headers:
        notes.append(f"The header is missing, so the columns are taken for CPUs 0 to {len(cpus) - 1}.")
    if any(latest[row.key].counts != row.counts for row in rows):
        notes.append("Of several readings, the last is shown. For `compare`, give each a file of its own.")
    squeezed = not any("  " in row.description for row in numbered)
    table = (f"{row.label}: {row.counts}  {_spaced(row, squeezed)}" for row in latest.values())
    return "\n".join([" ".join(cpus), *table]), notes


def _parts(lines: list[tuple[int, str]]) -> tuple[list[list[str]], list[_Row]]:
    """/proc/softirqs looks much the same, and is left out together with its header."""
    headers: list[list[str]] = []
    rows, header = [], None
    for number, line in lines:
        if found := _HEADER.fullmatch(line):
            header = found[1].split()
        elif found := _ROW.fullmatch(line):
            row = _Row(number, *found.groups())
            if row.is_per_cpu and not _SOFTIRQ.fullmatch(row.label):
                rows.append(row)
                headers += [header] if header else []
            header = None
    return headers or ([header] if header and not rows else []), rows


def _require_readable(lines: list[tuple[int, str]], rows: list[_Row], width: int, source: object) -> None:
    misfits = {row.line for row in rows if row.width != width or _is_misshapen(row)}
    if bad := misfits.union(_split_rows(lines, rows)):
        total = len(bad.union(row.line for row in rows))
        cause = f"{len(bad)} of the {counted(total, 'row')} of /proc/interrupts in {source} cannot be read"
        raise InputError(f"{cause}, the first at line {min(bad)}. Lines seem to be wrapped or cut.", _REMEDY)


def _is_misshapen(row: _Row) -> bool:
    """It lacks its chip, or has swallowed the next row."""
    return (row.label.isdecimal() and not row.description) or bool(_ROW_WITHIN.search(f" {row.description}"))


def _split_rows(lines: list[tuple[int, str]], rows: list[_Row]) -> Iterator[int]:
    """A line straight after a row may be the rest of its name. Elsewhere, one may have lost its start."""
    steps = Counter(later - earlier for (earlier, _), (later, _) in pairwise(lines))
    step = max(steps, key=steps.__getitem__, default=1)  # some mail programs double each line end
    labels = {row.line: row.label for row in rows}
    above, owner = 0, None  # the last row, for as long as no empty line or prompt has ended it
    for number, line in lines:
        owner = owner if number - above <= step else None
        if number in labels:
            owner = number
        elif _ROW.fullmatch(line) or _HEADER.fullmatch(line) or GAP.fullmatch(line):
            owner = None
        elif _ROW_WITHIN.search(line.strip()):
            yield owner or number
        elif PROMPT.search(line):
            owner = None
        elif owner and labels[owner].isdecimal():
            yield owner
        above = number


def _spaced(row: _Row, squeezed: bool) -> str:
    """Two spaces set the handlers' names off, and a web page turns them into one."""
    if not (squeezed and row.label.isdecimal()):
        return row.description
    if found := re.search(rf"{_TRIGGER}\S*", row.description):
        return f"{row.description[: found.end()]} {row.description[found.end() :]}".rstrip()
    return "  ".join(row.description.rsplit(" ", 1))
