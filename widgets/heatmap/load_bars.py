"""Each CPU's load as an upright bar: its packet work at the bottom, and its other work on top."""

from functools import cached_property, lru_cache
from itertools import pairwise

from rich.segment import Segment
from rich.style import Style

from nictune.widgets.charts import EIGHTHS
from nictune.widgets.palette import Palette

from .layout import MapLevel, Part
from .picture import MapPicture

_Bar = tuple[int, int, int, str]  # its width, the tops of both parts in eighths of a line, and its ink


class LoadBars:
    def __init__(self, picture: MapPicture) -> None:
        self._picture = picture
        self._height = sum(part is Part.BARS for part, _ in picture.lines)

    def line(self, number: int) -> list[Segment]:
        picture, floor = self._picture, 8 * number
        columns, palette, (opening, gaps) = picture.columns, picture.palette, picture.frames()
        line = [
            picture.label("100%".rjust(columns.label - 3) if number == self._height - 1 else ""),
            *opening,
        ]
        for column, bars in zip(picture.visible, self._bars, strict=True):
            for width, packets, busy, ink in bars:
                slab = _within(packets - floor), _within(busy - floor)
                line += _slab(palette, width, self._margin, *slab, ink, columns.paper(column))
            line += gaps.get(column, ())
        return line + self._key(number)

    def _key(self, number: int) -> list[Segment]:
        picture, palette = self._picture, self._picture.palette
        if number > 1 or picture.columns.packets + picture.columns.notes < 13:
            return []
        name = "other work" if number else picture.grid.packet_time
        sample = _slab(palette, 1, 0, 0 if number else 8, 8, "primary", "background")
        return [Segment(" ", palette.style()), *sample, Segment(f" {name}", palette.style("muted"))]

    @cached_property
    def _margin(self) -> int:
        columns = self._picture.columns
        return 0 if columns.zoom is MapLevel.NODE else (columns.cell - 1) // 4

    @cached_property
    def _bars(self) -> list[list[_Bar]]:
        """A node has room for several bars, each for some of its CPUs."""
        columns, bars = self._picture.columns, []
        for column in self._picture.visible:
            cpus = [cpu.id for cpu in columns.groups[column]]
            if columns.zoom is not MapLevel.NODE:
                bars.append([self._bar(cpus, columns.cell)])
                continue
            edges = [len(cpus) * x // columns.cell for x in range(columns.cell + 1)]
            bars.append([self._bar(cpus[a : max(b, a + 1)], 1) for a, b in pairwise(edges)])
        return bars

    def _bar(self, cpus: list[int], width: int) -> _Bar:
        """The busiest CPU counts, as in the figures below."""
        grid, per_percent = self._picture.grid, 8 * self._height / 100
        packets = round(max([grid.softirq.get(cpu, 0.0) for cpu in cpus]) * per_percent)
        busy = round(max([grid.busy.get(cpu, 0.0) for cpu in cpus]) * per_percent)
        return width, packets, max(packets, busy), "primary" if grid.full.isdisjoint(cpus) else "error"


def _within(eighths: int) -> int:
    return 0 if eighths < 0 else 8 if eighths > 8 else eighths


@lru_cache(maxsize=2048)
def _slab(
    palette: Palette, width: int, margin: int, packets: int, busy: int, ink: str, paper: str
) -> tuple[Segment, ...]:
    """One character can show only two colours, so the thinner of three layers gives way."""
    blank, full = palette.style("muted", paper), ink == "error"
    if not busy:
        return (Segment(" " * width, blank),)
    strong = (palette.style(ink) if full else palette.dimmed(ink, 0.62)).color
    weak = (palette.style(ink) if full else palette.dimmed("muted", 0.28)).color
    if palette.plain:
        mark, look = EIGHTHS[busy] if full else "▒" if packets >= 4 else "░" if busy >= 4 else " ", blank
    elif packets == 8 or (busy == 8 and not packets):
        mark, look = " ", Style(color=blank.color, bgcolor=strong if packets else weak)
    elif packets and busy - packets >= 8 - busy:
        mark, look = EIGHTHS[packets], Style(color=strong, bgcolor=weak)
    else:
        mark, look = EIGHTHS[packets or busy], Style(color=strong if packets else weak, bgcolor=blank.bgcolor)
    if not (margin := 0 if full else margin):
        return (Segment(mark * width, _shared(look)),)
    side = Segment(" " * margin, blank)
    return side, Segment(mark * (width - 2 * margin), _shared(look)), side


@lru_cache(maxsize=256)
def _shared(look: Style) -> Style:
    """Equal styles become one object, so that neighbours are merged."""
    return look
