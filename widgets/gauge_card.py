"""Drawing a gauge: as a framed card with a large figure and a graph, or in a line or two."""

from collections.abc import Sequence

from msgspec import Struct
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from nictune.core.display.text import UNKNOWN, round_ceiling, round_si

from . import numerals
from .charts import bar, history
from .palette import Palette

_FIGURE, _AXIS = 17, 6  # the widths of the large figure, and of the graph's scale
_NARROWEST_GRAPH = 10
_TICKS = 15  # characters from one time on the axis to the next
_PER_COLUMN = 2  # values in a column of the graph, which shows the higher
_HEADROOM = 1.1
_MARK = "│"


class Gauge(Struct, frozen=True):
    name: str
    ink: str
    figure: str
    unit: str
    history: Sequence[float | None]  # the newest is last
    aside: str = ""
    notes: tuple[str, ...] = ()  # wordings of one fact, the longest first
    share: float | None = None  # of what is possible
    history_ink: str = ""  # if it is not `ink`
    loud: bool = False  # the figure is trouble


class Timeline(Struct, frozen=True):
    seconds: Sequence[float]  # that each value of a history covers
    marks: Sequence[int]
    end: str = "now"  # what its last value is called

    def columns(self, width: int, per_column: int) -> set[int]:
        """The marks are in these columns of a graph that ends now."""
        places = (width - 1 - (len(self.seconds) - 1 - mark) // per_column for mark in self.marks)
        return {place for place in places if 0 <= place < width}

    def age(self, values: int) -> str:
        """Where there is no history yet, the present pace is assumed."""
        known = self.seconds[-values:]
        seconds = sum(known) + (values - len(known)) * (known[-1] if len(known) > 1 else 1)
        if seconds >= 150:
            return f"-{round(seconds / 30) / 2:g} min"
        return f"-{round(seconds / 5) * 5 if seconds >= 20 else round(seconds)} s"


def _heading(gauge: Gauge, palette: Palette, width: int = 0) -> list[Segment]:
    look = palette.style(gauge.ink if gauge.loud else "foreground", bold=True)
    return [
        Segment(f" {gauge.name} ", palette.style(gauge.ink, bold=True)),
        Segment(gauge.figure, look),
        Segment(
            f"{gauge.unit} ".ljust(width - len(gauge.figure)), look if gauge.loud else palette.style("muted")
        ),
    ]


def _first_that_fits(wordings: Sequence[str], room: int) -> str:
    return next((f" {words} " for words in wordings if words and cell_len(words) + 2 <= room), "")


def _marked(line: str, marks: set[int], look: Style, palette: Palette, mark: str = _MARK) -> list[Segment]:
    segments, start = [], 0
    for column in sorted(marks):
        segments += [Segment(line[start:column], look), Segment(mark, palette.style("accent", bold=True))]
        start = column + 1
    return [*segments, Segment(line[start:], look)]


def _history_look(gauge: Gauge, palette: Palette, depth: float = 0) -> Style:
    """A graph fades towards its foot, so that steady traffic is no slab."""
    return palette.dimmed(gauge.history_ink or gauge.ink, round(0.7 - 0.4 * depth, 2))


def in_line(
    gauges: Sequence[Gauge], timeline: Timeline, width: int, height: int, palette: Palette
) -> list[list[Segment]]:
    """The line ends with the fuller direction's use of its link. The histories go below it if they can."""
    fullest = max(gauges[:2], key=lambda gauge: gauge.share or 0)
    end = 24 if width >= 78 else 0
    each = (width - end) // len(gauges)
    end = end and width - each * len(gauges)
    lines: list[list[Segment]] = [[] for _ in range(max(1, height))]
    for gauge in gauges:
        heading = _heading(gauge, palette, len(gauge.unit) + 6)
        rest, muted = max(0, each - Segment.get_line_length(heading)), palette.style("muted")
        if height <= 1:
            gap = min(rest, gauge is gauges[-1])  # before the words at the end
            lines[0] += [
                *heading,
                *_spark(gauge, timeline, rest - gap, 1, palette)[0],
                Segment(" " * gap, muted),
            ]
            continue
        lines[0] += [*heading, Segment(_first_that_fits([gauge.aside], rest).ljust(rest), muted)]
        for line, spark in zip(
            lines[1:], _spark(gauge, timeline, each - 1, height - 1, palette), strict=True
        ):
            line += [Segment(" ", muted), *spark]
    wordings = [*fullest.notes, *(note.partition(" ")[2] for note in fullest.notes[-1:] if fullest.share)]
    lines[0].append(Segment(_first_that_fits(wordings, end + 1)[1:].rjust(end), palette.style("muted")))
    return lines


def _spark(
    gauge: Gauge, timeline: Timeline, width: int, height: int, palette: Palette
) -> list[list[Segment]]:
    """It has no axis, so a faint line shows where the history will grow."""
    values = [value or None for value in gauge.history[-width:]] if width > 0 else []
    marks, look, unfilled = (
        timeline.columns(len(values), 1),
        _history_look(gauge, palette),
        width - len(values),
    )
    return [
        [
            Segment((" " if y else "▁") * unfilled, palette.style("faint")),
            *_marked(line, marks, look, palette),
        ]
        for y, line in enumerate(history(values, height), 1 - height)
    ]


def card(gauge: Gauge, timeline: Timeline, width: int, height: int, palette: Palette) -> list[list[Segment]]:
    """Every line is `width` wide. A card of four lines has no bottom, and says its note on top."""
    frame = palette.dimmed("error", 0.7) if gauge.loud else palette.style("faint")
    inner, left = (
        min(height - 1, max(3, height - 2)),
        _FIGURE if width - _FIGURE - _AXIS - 2 >= _NARROWEST_GRAPH else 0,
    )
    span = width - 2 - left - _AXIS
    marks = timeline.columns(span, _PER_COLUMN)
    figure = _figure(gauge, inner, palette) if left else [[] for _ in range(inner)]
    graph = _graph(gauge, span, inner, marks, palette)
    side = Segment("│", frame)
    lines = [[side, *a, *b, side] for a, b in zip(figure, graph, strict=True)]
    if inner == height - 1:
        return [_top(gauge, (*gauge.notes, gauge.aside), width, frame, palette), *lines]
    return [
        _top(gauge, (gauge.aside,), width, frame, palette),
        *lines,
        _bottom(gauge, timeline, width, span, frame, palette),
    ]


def _top(gauge: Gauge, asides: Sequence[str], width: int, frame: Style, palette: Palette) -> list[Segment]:
    heading = _heading(gauge, palette)
    room = width - 2 - Segment.get_line_length(heading)
    aside = _first_that_fits(asides, room)
    rule = "─" * (room - cell_len(aside))
    return [
        Segment("╭", frame),
        *heading,
        Segment(rule, frame),
        Segment(aside, palette.style("muted")),
        Segment("╮", frame),
    ]


def _bottom(
    gauge: Gauge, timeline: Timeline, width: int, span: int, frame: Style, palette: Palette
) -> list[Segment]:
    """It is the graph's axis of time, as far as the note leaves room."""
    muted, inside = palette.style("muted"), width - 2
    note = _first_that_fits(gauge.notes, inside - 22) or _first_that_fits(gauge.notes[-1:], inside)
    line, x = [Segment("╰", frame), Segment(note, muted)], cell_len(note)
    step = _TICKS if span >= 2 * _TICKS else _NARROWEST_GRAPH
    for back in range(span // step * step, -1, -step):
        label = f"┴{timeline.age(_PER_COLUMN * back)} " if back else f" {timeline.end}"
        if (start := inside - (back or len(label))) >= x:
            line += [Segment("─" * (start - x) + label[0].strip(), frame), Segment(label.lstrip("┴"), muted)]
            x = start + len(label)
    return [*line, Segment("─" * (inside - x) + "╯", frame)]


def _figure(gauge: Gauge, height: int, palette: Palette) -> list[list[Segment]]:
    """Under the numerals, a bar shows how full the link is."""
    text = "?" if gauge.figure == UNKNOWN else gauge.figure
    text = text if len(numerals.large(text)[0]) < _FIGURE else text.lstrip(">")  # the heading has the sign
    look = palette.style(gauge.ink, bold=True) if gauge.loud else palette.dimmed(gauge.ink, 0.8)
    blank = [Segment(" " * _FIGURE, palette.style())]
    lines = [[Segment(f" {line}".ljust(_FIGURE)[:_FIGURE], look)] for line in numerals.large(text)]
    if height > numerals.HEIGHT and gauge.share is not None:
        filled, rest = bar(gauge.share, _FIGURE - 2)
        lines.append(
            [Segment(f" {filled}", palette.style(gauge.ink)), Segment(f"{rest} ", palette.style("faint"))]
        )
    above = [blank] * ((height - numerals.HEIGHT) // 2)
    return [*above, *lines, *[blank] * height][:height]


def _graph(gauge: Gauge, span: int, height: int, marks: set[int], palette: Palette) -> list[list[Segment]]:
    recent = gauge.history[-_PER_COLUMN * span :]
    known = [0] * (_PER_COLUMN * span - len(recent)) + [value or 0 for value in recent]
    values = [value or None for value in map(max, *(known[at::_PER_COLUMN] for at in range(_PER_COLUMN)))]
    top = round_ceiling(_HEADROOM * max(filter(None, values), default=0))
    labels = {0: round_si(top) if any(values) else "", height - 1: "0"}
    muted, faint = palette.style("muted"), palette.style("faint")
    return [
        [
            Segment(labels.get(y, "").rjust(_AXIS - 1), muted),
            Segment("┤" if y in labels else "│", faint),
            *_marked(
                line, marks, _history_look(gauge, palette, y / (height - 1)), palette, _MARK if y else "▼"
            ),
        ]
        for y, line in enumerate(history(values, height, top))
    ]
