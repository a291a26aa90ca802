"""Each CPU's load as an upright bar: its packet work at the bottom, and its other work on top."""

from functools import cached_property, lru_cache
from itertools import chain, pairwise, repeat

from rich.segment import Segment
from rich.style import Style

from nictune.widgets.charts import EIGHTHS
from nictune.widgets.palette import Palette

from .layout import Columns, MapLevel
from .picture import MapPicture
from .screen_lines import Part

_Bar = tuple[tuple[Segment, ...], ...]  # its lines, from the bottom
_ZEROS = repeat(0.0)


class LoadBars:
    def __init__(self, picture: MapPicture) -> None:
        self._picture = picture
        self._height = sum(part is Part.BARS for part, _ in picture.lines)

    def line(self, number: int) -> list[Segment]:
        picture, top = self._picture, ""
        if number == self._height - 1:
            top = "100%".rjust(picture.columns.label - 3)
        return [picture.label(top), *chain.from_iterable(self._lines[number]), *self._key(number)]

    def _key(self, number: int) -> list[Segment]:
        picture, palette = self._picture, self._picture.palette
        if number > 1 or picture.columns.packets + picture.columns.notes < 13:
            return []
        name = "other work" if number else picture.grid.packet_time
        sample = _slab(palette, 1, 0, 0 if number else 8, 8, "primary", "background")
        return [Segment(" ", palette.style()), *sample, Segment(f" {name}", palette.style("muted"))]

    @cached_property
    def _lines(self) -> list[_Bar]:
        """The bars and the frames stand side by side, and are then cut into lines."""
        picture, columns, height = self._picture, self._picture.columns, self._height
        whole, (opening, gaps) = columns.zoom is not MapLevel.NODE, picture.frames()
        width, margin = (columns.cell, (columns.cell - 1) // 4) if whole else (1, 0)
        upright = [(tuple(opening),) * height]
        for column, (paper, shares) in zip(
            picture.visible, _shares(columns, picture.first_column), strict=True
        ):
            for cpus in shares:
                upright.append(_bar(picture.palette, height, width, margin, *self._load(cpus), paper))
            if column in gaps:
                upright.append((tuple(gaps[column]),) * height)
        return list(zip(*upright, strict=True))

    def _load(self, cpus: tuple[int, ...]) -> tuple[int, int, str]:
        """The tops of both parts are in eighths of a line. The busiest CPU counts, as in the figures."""
        grid, per_percent = self._picture.grid, 8 * self._height / 100
        if not grid.full.isdisjoint(cpus):
            return 8 * self._height, 8 * self._height, "error"
        packets = round(max(map(grid.softirq.get, cpus, _ZEROS)) * per_percent)
        busy = round(max(map(grid.busy.get, cpus, _ZEROS)) * per_percent)
        return packets, max(packets, busy), "primary"


@lru_cache(maxsize=8)
def _shares(columns: Columns, first: int) -> list[tuple[str, list[tuple[int, ...]]]]:
    """Each column comes with its paper, and the CPUs of each of its bars. A node has room for several."""
    count, shares = columns.cell if columns.zoom is MapLevel.NODE else 1, []
    for column in columns.visible(first):
        cpus = tuple(cpu.id for cpu in columns.groups[column])
        edges = [len(cpus) * bar // count for bar in range(count + 1)]
        shares.append((columns.paper(column), [cpus[a : max(b, a + 1)] for a, b in pairwise(edges)]))
    return shares


@lru_cache(maxsize=1024)
def _bar(
    palette: Palette, height: int, width: int, margin: int, packets: int, busy: int, ink: str, paper: str
) -> _Bar:
    slabs = ((min(8, max(0, top - 8 * line)) for top in (packets, busy)) for line in range(height))
    return tuple(_slab(palette, width, margin, low, high, ink, paper) for low, high in slabs)


@lru_cache(maxsize=512)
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
