"""The text of an event's `format` and `hist` files."""

import re
from collections import Counter

from msgspec import Struct

from nictune.core.display.text import printable
from nictune.core.errors import HostError

_FIELD = re.compile(r"^\s*field:[^;\n]*\breason;", re.MULTILINE)
_NAME = re.compile(r'\{ *(0x[0-9a-f]{1,16}|[0-9]{1,20}) *, *"(\w+)" *\}')
_ROW = re.compile(
    r"\{ (?:reason: +([0-9]{1,20}), )?location: \[[0-9a-f]+\] ([^}]*)\} hitcount: +([0-9]{1,20})"
)
_TOTALS = re.compile(r"\s+Hits: [0-9]+\s+Entries: ([0-9]{1,20})\s+Dropped: ([0-9]{1,20})\n")

Place = tuple[int | None, str]  # a reason's number, if the kernel gives one, and a function


class Histogram(Struct, frozen=True):
    counts: dict[Place, int]
    overflow: int


def reason_names(event_format: str) -> dict[int, str] | None:
    """The numbers differ between kernels. None means that the event has no reason, as before Linux 5.17."""
    if not _FIELD.search(event_format):
        return None
    table = event_format.partition("__print_symbolic(REC->reason,")[2].partition(")")[0]
    return {int(number, 16 if "x" in number else 10): name for number, name in _NAME.findall(table)}


def parse_histogram(text: str, trigger: str) -> Histogram:
    """A histogram that cannot be read whole is an error, since a part would pass for fewer drops."""
    body, _, rest = text.partition(f"# trigger info: {trigger}:")[2].partition("\nTotals:")
    state, *lines = body.split("\n")
    rows = [_ROW.fullmatch(line.rstrip()) for line in lines if line.strip() and not line.startswith("#")]
    totals = _TOTALS.match(rest)
    if not totals or not all(rows) or len(rows) != int(totals[1]):
        raise HostError(
            "The kernel's histogram of drops is cut short, or in a form that nictune cannot read."
        )
    if "[paused]" in state:
        raise HostError("Something else has paused the kernel's histogram of drops.", "Ask again.")
    counts: Counter[Place] = Counter()
    for number, symbol, count in (row.groups() for row in rows if row):
        counts[int(number) if number else None, _function(symbol)] += int(count)
    return Histogram(dict(counts), int(totals[2]))


def _function(symbol: str) -> str:
    """The module and a compiler's suffix are left out. So is a bare address, which is the host's secret."""
    name = re.split(r"[. ]", symbol, maxsplit=1)[0]
    return "" if name.startswith("0x") else printable(name)
