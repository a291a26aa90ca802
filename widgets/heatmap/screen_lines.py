"""What each line of the heatmap shows, for a given height."""

from enum import Enum, auto

from .layout import MapLevel


class Part(Enum):
    HEADER = auto()
    HOMES = auto()  # the NICs that sit on each node
    ROW = auto()
    SEAM = auto()  # half of the row above and half of the row below, which makes the tiles taller
    PADDING = auto()  # more of a row's colours, where there is room for taller tiles still
    WHY_EMPTY = auto()
    OTHERS = auto()
    BARS = auto()  # one line of the CPUs' load bars, numbered from the bottom
    SOFTIRQ = auto()
    BUSY = auto()
    STEAL = auto()
    FOOT = auto()  # closes the frames
    BLANK = auto()
    LEGEND = auto()
    DETAIL = auto()


ScreenLine = tuple[Part, int]


_HEADERS: dict[MapLevel, tuple[ScreenLine, ...]] = {
    MapLevel.CPU: tuple((Part.HEADER, scope) for scope in MapLevel),
    MapLevel.CORE: ((Part.HEADER, MapLevel.NODE), (Part.HEADER, MapLevel.CORE)),
    MapLevel.NODE: ((Part.HEADER, MapLevel.NODE), (Part.HOMES, MapLevel.NODE)),
}
_LOADS = ((Part.SOFTIRQ, 0), (Part.BUSY, 0), (Part.STEAL, 0))
_ROOMY = 16  # rows from which the detail gets a line of its own even if rows must scroll for it
_TALLEST_BARS = 10
_KEPT = 7  # lines that rows do not grow into, for the bars, the frames' foot and the detail


def _fixed_lines(zoom: MapLevel, steal: bool) -> int:
    """Besides the header, there are `other`, the loads and the legend."""
    return len(_HEADERS[zoom]) + 4 + steal


def rows_that_fit(height: int, zoom: MapLevel, steal: bool) -> int:
    room = max(1, height - _fixed_lines(zoom, steal))
    return room - (room > _ROOMY)


def row_height(rows: int, room: int, held: int = 1) -> int:
    """A height that is `held` stays for as long as it fits: the bars give way first."""
    for lines in (5, 3, 2):
        if lines * rows + (lines == 2) + (0 if lines <= held else _KEPT) <= room:
            return lines
    return 1


def _body(rows: int, room: int, first_row: int, tall: int) -> list[ScreenLine]:
    """A seam's number is that of the row below it."""
    if not rows:
        return [(Part.BLANK, 0), (Part.WHY_EMPTY, 0), (Part.BLANK, 0)]
    if tall == 2:
        return [*((part, row) for row in range(rows) for part in (Part.SEAM, Part.ROW)), (Part.SEAM, rows)]
    padding = [Part.PADDING] * (tall // 2)
    shown = range(first_row, min(rows, first_row + room))
    return [(part, row) for row in shown for part in (*padding, Part.ROW, *padding)]


def fit_lines(
    rows: int, height: int, first_row: int, zoom: MapLevel, steal: bool, tall: int = 1
) -> tuple[ScreenLine, ...]:
    """Each row is `tall` lines high, and the load bars grow into what is left."""
    free = height - _fixed_lines(zoom, steal)
    body = _body(rows, rows_that_fit(height, zoom, steal), first_row, tall)
    spare = max(0, free - len(body))
    extras = ((Part.DETAIL, Part.FOOT) if free > _ROOMY else (Part.FOOT, Part.DETAIL))[:spare]
    bars = min(_TALLEST_BARS, spare - 2) if spare > 3 else 0
    return (
        *_HEADERS[zoom],
        *body,
        (Part.OTHERS, 0),
        *((Part.BARS, line) for line in reversed(range(bars))),
        *_LOADS[: 2 + steal],
        *((part, 0) for part in (Part.FOOT, Part.LEGEND, Part.DETAIL) if part in (Part.LEGEND, *extras)),
    )


def height_for(rows: int, zoom: MapLevel, steal: bool) -> int:
    return _fixed_lines(zoom, steal) + (rows or 3) + 1 + (rows >= _ROOMY)
