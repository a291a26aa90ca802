"""Packets per second, received and sent, against what the link could carry."""

from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct
from rich.segment import Segment
from textual.strip import Strip
from textual.widget import Widget

from nictune.core.counters.frame import Flow, NicRates
from nictune.core.display.text import bit_rate, si

from .charts import bar, history
from .palette import Palette, palette_of

_WIRE_OVERHEAD = 24  # bytes of preamble, checksum and gap that interface counters leave out
_SMALLEST_FRAME = 60


class GaugeScale(Struct, frozen=True):
    full: float  # packets per second
    basis: str  # what `full` stands for


def gauge_scale(history: Sequence[Flow | None], megabits: int | None) -> GaugeScale:
    """Full scale is line rate at the current mean packet size, or else the peak."""
    flow = history[-1] if history else None
    if megabits and flow and flow.packets:
        size = max(_SMALLEST_FRAME, flow.bytes / flow.packets)
        line_rate = megabits * 1e6 / 8 / (size + _WIRE_OVERHEAD)
        # A virtual NIC can outrun the speed that it claims.
        if flow.packets <= line_rate * 1.05:
            return GaugeScale(line_rate, f"line rate at {size:.0f} B")
    return GaugeScale(max((flow.packets for flow in history if flow), default=0.0), "peak")


def _drops(flow: Flow | None, unit: str = "") -> str:
    """Where a counter of loss was not read, the rest gives a lower bound, and never a zero."""
    if flow is None or (flow.partial and not flow.drops):
        return si(None)
    return f"{'>' if flow.partial else ''}{si(flow.drops, 4)}{unit}"


class _Gauge(Struct, frozen=True):
    name: str
    ink: str
    flows: Sequence[Flow | None]
    megabits: int | None
    palette: Palette

    @property
    def _now(self) -> Flow | None:
        return self.flows[-1] if self.flows else None

    def _name(self) -> Segment:
        return Segment(f" {self.name} ", self.palette.style(self.ink, bold=True))

    def _rate(self) -> list[Segment]:
        rate = si(self._now.packets if self._now else None)
        return [Segment(f"{rate:>5}", self.palette.style(bold=True)), self._muted(" pps")]

    def _bits_and_drops(self) -> list[Segment]:
        drops, size = (self._now.drops, self._now.bytes) if self._now else (None, None)
        look = self.palette.style("error", bold=True) if drops else self.palette.style("muted")
        bits = Segment(f"{bit_rate(size):>11}", self.palette.style())
        return [bits, Segment(f"  NIC drops {_drops(self._now, '/s')}".ljust(19), look)]

    def _muted(self, text: str) -> Segment:
        return Segment(text, self.palette.style("muted"))

    def _bar(self, width: int) -> list[Segment]:
        full = gauge_scale(self.flows, self.megabits).full
        share = self._now.packets / full if self._now and full else 0.0
        filled, rest = bar(share, max(1, width))
        return [Segment(filled, self.palette.style(self.ink)), Segment(rest, self.palette.style("faint"))]

    def _scale(self, brief: bool) -> str:
        scale = gauge_scale(self.flows, self.megabits)
        if self._now is None:
            return ""
        if not scale.full:
            return " no traffic yet"
        return f" of {si(scale.full)} {scale.basis.partition(' at ')[0] if brief else scale.basis}"

    def _history(self, width: int, height: int) -> list[list[Segment]]:
        """The newest value is on the right, and the error colour marks drops."""
        if width <= 0:
            return [[] for _ in range(height)]
        flows = [*[None] * width, *self.flows][-width:]
        spans, start = [], 0
        for lossy, run in groupby([bool(flow and flow.drops) for flow in flows]):
            stop = start + len(list(run))
            spans.append((slice(start, stop), self.palette.dimmed("error" if lossy else self.ink)))
            start = stop
        lines = history([flow.packets if flow else None for flow in flows], height)
        return [[Segment(line[span], look) for span, look in spans] for line in lines]

    def totals(self) -> list[Segment]:
        """A total has no scale and no history."""
        if (flow := self._now) is None:
            return [self._name(), self._muted("not in the capture")]
        drops = self.palette.style("error", bold=True) if flow.drops else self.palette.style("muted")
        return [
            self._name(),
            Segment(f"{si(flow.packets):>5}", self.palette.style(bold=True)),
            self._muted(f" packets  {si(flow.bytes):>5} bytes  "),
            Segment(f"{_drops(flow):>5} NIC drops", drops),
            self._muted("  since boot"),
        ]

    def one_line(self, width: int) -> list[Segment]:
        brief = width < 110
        scale = self._muted(self._scale(brief).ljust(19 if brief else 29))
        middle = [Segment(" ", self.palette.style()), *self._rate(), scale, *self._bits_and_drops()]
        spare = width - 5 - sum(segment.cell_length for segment in middle)
        return [self._name(), *self._bar(spare // 2), *middle, *self._history(spare - spare // 2, 1)[0]]

    def half_line(self, width: int) -> list[Segment]:
        """Both ways share one line."""
        start = [self._name(), *self._rate(), self._bits_and_drops()[1]]
        return [*start, *self._history(width - sum(segment.cell_length for segment in start), 1)[0]]

    def card(self, width: int, height: int) -> list[list[Segment]]:
        scale = self._scale(brief=False).ljust(30)
        indent = self._muted("    ")
        return [
            [self._name(), *self._rate(), *self._bits_and_drops()],
            [indent, *self._bar(width - 5 - len(scale)), self._muted(scale)],
            *([indent, *line] for line in self._history(width - 6, height - 2)),
        ]


class Gauges(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self.rates: Sequence[NicRates | None] = ()
        self._megabits: int | None = None
        self._since_boot = False
        self._drawn: tuple[object, list[Strip]] = None, []

    def show(self, rates: Sequence[NicRates | None], megabits: int | None, since_boot: bool = False) -> None:
        """`rates` holds the history, newest last, or else the totals since boot."""
        if (rates, megabits, since_boot) != (self.rates, self._megabits, self._since_boot):
            self.rates, self._megabits, self._since_boot = rates, megabits, since_boot
            self._drawn = None, []
            self.set_class(since_boot, "-totals")
            self.refresh()

    def render_line(self, y: int) -> Strip:
        palette, width = palette_of(self), self.size.width
        if self._drawn[0] != (palette, self.size):
            self._drawn = (palette, self.size), self._lines(palette, *self.size)
        line = self._drawn[1][y] if y < len(self._drawn[1]) else Strip([])
        return line.adjust_cell_length(width, palette.style())

    def _lines(self, palette: Palette, width: int, height: int) -> list[Strip]:
        gauges = (
            _Gauge("rx", "primary", [r.rx if r else None for r in self.rates], self._megabits, palette),
            _Gauge("tx", "secondary", [r.tx if r else None for r in self.rates], self._megabits, palette),
        )
        if self._since_boot:
            return [Strip(gauge.totals()) for gauge in gauges]
        if height == 1:
            return [Strip([segment for gauge in gauges for segment in gauge.half_line(width // 2)])]
        if height <= 2 or width < 96:
            return [Strip(gauge.one_line(width)) for gauge in gauges]
        halves = zip(*(gauge.card(width // 2, height) for gauge in gauges), strict=True)
        return [
            Strip.join(Strip(half).adjust_cell_length(width // 2, palette.style()) for half in line)
            for line in halves
        ]
