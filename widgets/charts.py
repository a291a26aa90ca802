"""Small charts as lines of text: bars, a history, a curve, a coloured grid, and an interval against zero."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from rich.cells import cell_len
from rich.text import Text

from nictune.core.display.text import printable, round_ceiling, round_si

from .palette import Palette

_BRAILLE = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))  # by column, then row
_MARGIN = 7
EIGHTHS = " ▁▂▃▄▅▆▇█"
_HEADROOM = 1.35  # steady traffic should not fill the graph to the brim


def bar(share: float, width: int) -> tuple[str, str]:
    """The pair holds the filled part and the rest. Anything above zero shows."""
    halves = max(1 if share > 0 else 0, round(min(share, 1.0) * width * 2))
    filled = "━" * (halves // 2) + "╸" * (halves % 2)
    return filled, "─" * (width - len(filled))


def history(values: Sequence[float | None], height: int, top: float = 0) -> list[str]:
    """Each value is a column that rises from zero, or a gap if unknown. The top line comes first."""
    top = top or _HEADROOM * max((value for value in values if value), default=1.0)
    columns = [_column(0 if v is None else max(1, round(v / top * height * 8)), height) for v in values]
    joined = "".join(columns)
    return [joined[line::height] for line in range(height)]


@lru_cache(maxsize=512)
def _column(eighths: int, height: int) -> str:
    return "".join(EIGHTHS[max(0, min(8, eighths - floor))] for floor in range((height - 1) * 8, -1, -8))


def curve(
    labels: Sequence[str], values: Sequence[float | None], size: tuple[int, int], palette: Palette
) -> list[Text]:
    """The scale starts at zero, and points are evenly spaced. None leaves a gap."""
    width, height = max(8, size[0] - _MARGIN), max(2, size[1] - 2)
    full = round_ceiling(max(filter(None, values), default=1.0), floor=1e-3)
    columns = [int((index + 0.5) * width / len(labels)) for index in range(len(labels))]
    points = [
        (2 * column, round((1 - value / full) * (4 * height - 1)))
        for column, value in zip(columns, values, strict=True)
        if value is not None
    ]
    cells = _joined(points) | {(x // 2, y // 4): "●" for x, y in points}
    marks = {0: round_si(full) if full >= 10 else f"{full:g}", height - 1: "0"}
    muted, lines = palette.ink("muted"), []
    for row in range(height):
        line = Text.assemble((f"{marks.get(row, ''):>{_MARGIN - 2}} {'┤' if row in marks else '│'}", muted))
        line.append("".join(cells.get((x, row), " ") for x in range(width)), palette.ink("primary"))
        lines.append(line)
    rule = "".join("┬" if x in columns else "─" for x in range(width))
    axis = ("└".rjust(_MARGIN) + rule, " " * _MARGIN + _spread(labels, columns))
    return [*lines, *(Text.assemble((text, muted)) for text in axis)]


def _joined(points: Sequence[tuple[int, int]]) -> dict[tuple[int, int], str]:
    dots: dict[tuple[int, int], int] = {}
    for (x0, y0), (x1, y1) in pairwise(points):
        steps = max(abs(x1 - x0), abs(y1 - y0), 1)
        for step in range(steps + 1):
            x, y = round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)
            dots[x // 2, y // 4] = dots.get((x // 2, y // 4), 0) | _BRAILLE[x % 2][y % 4]
    return {cell: chr(0x2800 + bits) for cell, bits in dots.items()}


def _spread(labels: Sequence[str], columns: Sequence[int]) -> str:
    """A label that would run into the one before is left out."""
    line = ""
    for label, column in zip(map(printable, labels), columns, strict=True):
        if (gap := max(0, column - cell_len(label) // 2) - cell_len(line)) > 0 or not line:
            line += " " * gap + label
    return line


def coloured_grid(
    texts: Sequence[Sequence[str]], values: Sequence[Sequence[float | None]], palette: Palette
) -> list[Text]:
    """`texts` has a row and a column of headings more than `values`."""
    peak = max((value for row in values for value in row if value), default=1.0)
    heading, *body = ([printable(text) for text in row] for row in texts)
    first = max(len(row[0]) for row in (heading, *body))
    width = max((len(text) for row in (heading, *body) for text in row[1:]), default=0) + 2
    muted = palette.ink("muted")
    lines = [Text.assemble((" " * (first + 1) + "".join(text.center(width) for text in heading[1:]), muted))]
    for (name, *cells), row in zip(body, values, strict=True):
        looks = (muted if value is None else palette.heat(value / peak) for value in row)
        painted = ((text.center(width), look) for text, look in zip(cells, looks, strict=True))
        lines.append(Text.assemble((f"{name:>{first}} ", muted), *painted))
    return lines


def interval_bar(low: float, estimate: float, high: float, width: int, ink: str, palette: Palette) -> Text:
    """Zero is in the middle."""
    half, reach = max(4, width // 2 - 1), max(abs(low), abs(high)) * 1.1 or 1.0
    start, centre, end = (half + round(value / reach * half) for value in (low, estimate, high))
    line = Text()
    for x in range(2 * half + 1):
        inside = start <= x <= end
        mark = "●" if x == centre else "0" if x == half else "━" if inside else "─"
        line.append(mark, palette.ink(ink if inside else "muted" if x == half else "faint"))
    return line
