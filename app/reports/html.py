"""A report as one HTML file that needs nothing else: no script, font or picture from elsewhere.

The pictures' geometry is worked out here. The template writes it as SVG, and escapes every text.
"""

import math
from collections.abc import Callable, Iterator
from importlib.resources import files
from itertools import groupby

from msgspec import Struct

from nictune.core.display.text import round_ceiling, round_si, si
from nictune.core.findings.observation import SATURATED

from .document import Document, Heat, Plot, Span
from .numbers import figure, number

_INKS = 8
_RAMP: tuple[str, ...] = ("#2c1a5c", "#69207f", "#a92f74", "#dd4f54", "#f8852e", "#fbbf3c", "#fcf3a0")
_LOAD_RAMP: tuple[str, ...] = ("#173a56", "#1c6391", "#3494c9", "#8fd0f2")
_HALF, _WHOLE = 500, 1040
_LETTER = 6.6


class Shape(Struct, frozen=True):
    tag: str
    attributes: dict[str, str | float]
    text: str = ""
    tip: str = ""


class Drawing(Struct, frozen=True):
    width: float
    height: float
    shapes: tuple[Shape, ...]

    @property
    def wide(self) -> bool:
        return self.width > _HALF


def html_text(document: Document) -> str:
    import jinja2  # only a report needs it

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(plot=_plot, heat=_heat, span=_span, legend=_inks)
    template = environment.from_string((files(__package__) / "report.html").read_text(encoding="utf-8"))
    return template.render(document=document, kind=lambda block: type(block).__name__)


def _inks(chart: Plot) -> dict[str, int]:
    return {series.name: series.ink % _INKS for series in chart.series if series.name}


def _shape(tag: str, look: str, text: str = "", tip: str = "", **attributes: str | float) -> Shape:
    rounded = {name: v if isinstance(v, str) else round(v, 1) for name, v in attributes.items()}
    return Shape(tag, {"class": look, **rounded}, text, tip)


def _label(x: float, y: float, text: str, look: str = "middle") -> Shape:
    return _shape("text", look, text, x=x, y=y)


def _rule(look: str, left: float, right: float, y: float) -> Shape:
    return _shape("line", look, x1=left, x2=right, y1=y, y2=y)


def _linear(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * ((value - low) / (high - low) if high > low else 0.5)


def _round_ticks(peak: float, most: int) -> list[float]:
    """The ticks run from zero to the first round number at or above `peak`."""
    rough = max(peak, 1e-9) / most if peak > 0 else 1
    magnitude = 10.0 ** math.floor(math.log10(rough))
    step = next(size * magnitude for size in (1, 2, 2.5, 5, 10) if size * magnitude >= rough)
    return [step * n for n in range(max(1, math.ceil(peak / step - 1e-9)) + 1)]


def _tick_text(value: float) -> str:
    return round_si(value) if value >= 1000 else f"{value:.4g}"


def _plot(chart: Plot) -> Drawing:
    """The scale always starts at zero, so that a small difference looks small."""
    width, height = (_WHOLE, 250) if chart.wide else (_HALF, 210)
    points = [point for series in chart.series for point in series.points]
    levels = _round_ticks(max((y for _, y in points), default=0), 4)
    ticks = chart.ticks
    if chart.span:
        x = _linear(*chart.span, 50, width - 12)
    elif ticks:
        x = _linear(ticks[0][0] - 0.4, ticks[-1][0] + 0.4, 50, width - 12)
    else:
        last = max((x for x, _ in points), default=1) * 1.02
        ticks = tuple((t, _tick_text(t)) for t in _round_ticks(last, 7) if t <= last)
        x = _linear(0, last, 50, width - 12)
    y, shapes = _linear(0, levels[-1], height - 40, 10), []
    for level in levels:
        shapes.append(_rule("rule" if level else "axis", 50, width - 12, y(level)))
        shapes.append(_label(43, y(level) + 4, _tick_text(level), "end"))
    room = (max((len(text) for _, text in ticks), default=1) + 2) * _LETTER
    every = max(1, math.ceil(room * len(ticks) / width))
    shapes += [_label(x(at), height - 23, text) for at, text in ticks[::every]]
    shapes.append(_label((width + 38) / 2, height - 4, chart.x_title))
    for row, mark in enumerate(chart.marks):
        at, is_late = x(mark.at), x(mark.at) > width - 80
        shapes.append(_shape("line", "mark", x1=at, x2=at, y1=0, y2=height - 40))
        shapes.append(_label(at + (-5 if is_late else 5), 7 + 14 * row, mark.label, "end" if is_late else ""))
    for series in chart.series:
        ink, radius = f"ink{series.ink % _INKS}", 4 if series.joined else 6
        if series.joined:
            path = " ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in series.points)
            shapes.append(_shape("polyline", f"line {ink}", points=path))
        for a, b in series.points if series.dotted else ():
            tip = f"{series.name} {figure(b, chart.unit)}".strip()
            shapes.append(_shape("circle", f"dot {ink}", tip=tip, cx=x(a), cy=y(b), r=radius))
    return Drawing(width, height, tuple(shapes))


def _colour(ramp: tuple[str, ...], share: float) -> str:
    position = max(0.0, min(1.0, share)) * (len(ramp) - 1)
    index = min(int(position), len(ramp) - 2)
    ends = zip(*(bytes.fromhex(colour[1:]) for colour in ramp[index : index + 2]), strict=True)
    return "#" + bytes(round(a + (b - a) * (position - index)) for a, b in ends).hex()


def _heat(chart: Heat) -> Drawing:
    left = 10 + _LETTER * max(6, *map(len, chart.rows), len(chart.row_title))
    width = _HALF if chart.busy and len(chart.columns) <= 16 else _WHOLE
    step, rise = (width - left) / max(1, len(chart.columns)), 22 if chart.busy else 34
    shapes = [*_column_heads(chart, left, step), _label(left - 8, 34, chart.row_title, "end")]
    rows = zip(chart.rows, chart.cells, strict=True)
    lines = [(name, cells, chart.full, _RAMP, chart.unit) for name, cells in rows]
    lines += [("busy %", chart.busy, 100.0, _LOAD_RAMP, "%")] if chart.busy else []
    top, empty = 42.0, list[str]()
    for name, cells, full, ramp, unit in lines:
        top += 6 if ramp is _LOAD_RAMP else 0
        shapes.append(_label(left - 8, top + rise / 2 + 3, name, "end"))
        for index, (column, value) in enumerate(zip(chart.columns, cells, strict=True)):
            box = {"x": left + index * step, "y": top, "width": step - min(2, step / 8), "height": rise - 2}
            shapes += _cell(box, value, full, ramp, unit, f"{name}, {column}")
            empty += [] if value else ["M{x:.1f} {y:.0f}h{width:.1f}v{height}h-{width:.1f}z".format(**box)]
        top += rise
    for index in (index for index, busy in enumerate(chart.busy) if busy and busy >= SATURATED):
        outline = {"x": left + index * step - 1, "y": 41, "width": step, "height": top - 42}
        shapes.append(_shape("rect", "full", "", "", rx=4, **outline))
    shapes.insert(
        0, _shape("path", "empty", d="".join(empty))
    )  # one element for each would be most of the file
    return Drawing(width, top + 30, (*shapes, *_legend(chart, width, top + 12)))


def _column_heads(chart: Heat, left: float, step: float) -> Iterator[Shape]:
    every = math.ceil((max(map(len, chart.columns), default=1) + 1) * _LETTER / step)
    for index, name in list(enumerate(chart.columns))[::every]:
        yield _label(left + (index + 0.5) * step - 1, 34, name)
    start = left
    for name, members in groupby(chart.groups):
        end = start + step * len(list(members))
        fits = len(name) * _LETTER <= end - start
        yield _label((start + end) / 2, 11, name if fits else name.replace("node ", "n"))
        yield _rule("axis", start + 2, end - 4, 18)
        start = end


def _cell(
    box: dict[str, float], value: float | None, full: float, ramp: tuple[str, ...], unit: str, name: str
) -> Iterator[Shape]:
    if value:
        tip = f"{name}: {figure(value, unit)}"
        yield _shape("rect", "", "", tip, fill=_colour(ramp, value / full), rx=3, **box)
    if value != 0 and box["width"] >= 24:
        roomy = box["width"] > 90 and len(unit) < 8
        text = "–" if value is None else figure(value, unit) if roomy else _short(value, box["width"])
        look = "middle" if value is None else "cell dark" if value / full > 0.6 else "cell"
        yield _label(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 + 3.5, text, look)


def _short(value: float, width: float) -> str:
    return number(value) if width > 50 else si(value, 4)


def _legend(chart: Heat, width: float, top: float) -> Iterator[Shape]:
    end = f"{_tick_text(chart.full)} {chart.unit}"
    start = width - 130 - len(end) * _LETTER
    yield _label(start - 6, top + 8, "0", "end")
    for n in range(30):
        yield _shape("rect", "", x=start + 4 * n, y=top, width=4.5, height=8, fill=_colour(_RAMP, n / 29))
    yield _label(start + 127, top + 8, end, "")


def _span(chart: Span) -> Drawing:
    low, estimate, high = chart.values
    reach = round_ceiling(max(abs(low), abs(high)), floor=1e-9)
    x = _linear(-reach, reach, 110, _WHOLE - 110)
    shapes = (
        _rule("rule", 0, _WHOLE, 40),
        _shape("line", "axis", x1=x(0), x2=x(0), y1=24, y2=56),
        _label(x(0), 70, "no effect"),
        _rule("span", x(low), x(high), 40),
        _shape("circle", "estimate", cx=x(estimate), cy=40, r=6),
        _label(x(estimate), 18, chart.labels[1], "middle strong"),
        _label(x(low) - 14, 44, chart.labels[0], "end bound"),
        _label(x(high) + 14, 44, chart.labels[2], "bound"),
    )
    return Drawing(_WHOLE, 76, shapes)
