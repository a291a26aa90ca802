"""Packets received, sent and lost: each as a figure, and as a history beside it."""

from collections.abc import Sequence

from msgspec import Struct
from rich.segment import Segment
from textual.strip import Strip

from nictune.core.counters.frame import Flow, NicRates
from nictune.core.display.text import bit_rate, percent, printable, si
from nictune.core.map.traffic import LinkUse, Sample

from .gauge_card import Gauge, Timeline, card, in_line
from .lines import PaintedLines, strip_of
from .palette import Palette, palette_of


class Traffic(Struct, frozen=True):
    samples: Sequence[Sample] = ()  # the newest is last
    marks: Sequence[int] = ()  # the samples during which the host was changed
    rx_use: LinkUse | None = None
    tx_use: LinkUse | None = None
    since_boot: bool = False  # the one sample holds totals
    is_present: bool = True


def _drops(flows: Sequence[Flow], unit: str = "") -> str:
    """Where a counter of loss was not read, the rest gives a lower bound, and never a zero."""
    drops, partial = sum(flow.drops for flow in flows), any(flow.partial for flow in flows)
    return si(None) if not flows or (partial and not drops) else f"{'>' * partial}{si(drops, 4)}{unit}"


def packet_gauge(name: str, ink: str, flows: Sequence[Flow | None], use: LinkUse | None) -> Gauge:
    now, rates = flows[-1] if flows else None, [flow.packets if flow else None for flow in flows]
    if now is None:
        return Gauge(name, ink, si(None), " pps", rates)
    notes: tuple[str, ...] = ("link speed unknown",)
    if use:
        share = "<1%" if 0 < use.share < 0.01 else "0%" if not use.share else percent(round(use.share, 2))
        brief = f"{printable(use.port)} {share} of line rate".lstrip()
        notes = (*([f"{brief} at {use.size:.0f} B"] if use.share else []), brief)
    return Gauge(
        name, ink, si(now.packets), " pps", rates, bit_rate(now.bytes), notes, use.share if use else None
    )


def loss_gauge(samples: Sequence[Sample]) -> Gauge:
    """It covers the whole host, so that it never says 0 while packets are lost beyond the NIC."""
    rates = [sample.loss.known for sample in samples]
    if not samples:
        return Gauge("lost", "muted", si(None), "", rates)
    loss, traffic = samples[-1].loss, samples[-1].traffic
    at_nic = f"NIC drops {_drops((traffic.rx, traffic.tx) if traffic else (), '/s')}"
    past = "error" if any(each.loss.rate and not each.loss.by_policy for each in samples) else "warning"
    if loss.known is None:
        return Gauge("lost", "muted", si(None), "", rates, at_nic, ("not all is counted",), history_ink=past)
    name, ink = ("dropped", "warning") if loss.by_policy else ("lost", "error" if loss.rate else "success")
    where = (
        "by a rule or program" if loss.by_policy else "on the whole host" if loss.checked else "at the NIC"
    )
    figure = ">" * loss.partial + si(loss.rate)
    return Gauge(name, ink, figure, "/s", rates, at_nic, (where,), history_ink=past, loud=bool(loss.rate))


def _totals(name: str, ink: str, flow: Flow | None, palette: Palette) -> list[Segment]:
    """A total has no scale and no history."""
    named, muted = Segment(f" {name} ", palette.style(ink, bold=True)), palette.style("muted")
    if flow is None:
        return [named, Segment("not in the capture", muted)]
    return [
        named,
        Segment(f"{si(flow.packets):>5}", palette.style(bold=True)),
        Segment(f" packets  {si(flow.bytes):>5} bytes  ", muted),
        Segment(f"{_drops([flow]):>5} NIC drops", palette.style("error", bold=True) if flow.drops else muted),
        Segment("  since boot", muted),
    ]


class Gauges(PaintedLines):
    def __init__(self) -> None:
        super().__init__()
        self.traffic = Traffic()
        self._drawn: tuple[object, list[Strip]] = None, []

    def show(self, traffic: Traffic) -> None:
        if traffic != self.traffic:
            self.traffic, self._drawn = traffic, (None, [])
            self.set_class(traffic.since_boot, "-totals")
            self.repaint_changes()

    def paint(self, lines: range) -> list[Strip]:
        palette, size = palette_of(self), self.size
        if self._drawn[0] != (palette, size):
            drawn = self._lines(palette) if size.area else []
            self._drawn = (palette, size), [strip_of(line, size.width, palette.style()) for line in drawn]
        strips = self._drawn[1]
        return [strips[y] if y < len(strips) else Strip.blank(size.width, palette.style()) for y in lines]

    def _lines(self, palette: Palette) -> list[list[Segment]]:
        traffic, (width, height) = self.traffic, self.size
        rates: list[NicRates | None] = [sample.traffic for sample in traffic.samples[-width:]]
        rx, tx = [r.rx if r else None for r in rates], [r.tx if r else None for r in rates]
        if traffic.since_boot:
            return [_totals("rx", "primary", rx[-1], palette), _totals("tx", "secondary", tx[-1], palette)]
        gauges = (
            packet_gauge("rx", "primary", rx, traffic.rx_use),
            packet_gauge("tx", "secondary", tx, traffic.tx_use),
            loss_gauge(traffic.samples),
        )
        timeline = Timeline(
            [sample.seconds for sample in traffic.samples],
            traffic.marks,
            "now" if traffic.is_present else "then",
        )
        if height < 4 or width < 78:
            return in_line(gauges, timeline, width, height, palette)
        each = (width - 2) // 3
        widths = each, each, width - 2 - 2 * each
        cards = [
            card(gauge, timeline, its, height, palette) for gauge, its in zip(gauges, widths, strict=True)
        ]
        return [[Segment(" ", palette.style()), *a, *b, *c] for a, b, c in zip(*cards, strict=True)]
