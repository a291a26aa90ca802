"""What the cells say. They do not depend on the pointer, so a drag redraws from the same ones."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style

from nictune.core.counters.frame import of_given
from nictune.core.display.text import UNKNOWN, si
from nictune.core.map.grid import Row
from nictune.widgets.charts import history
from nictune.widgets.palette import LEVELS, Palette

from .layout import Columns
from .picture import Cell, MapPicture, placed

_ESTIMATE = Style(italic=True, bold=False)
_SHADES = "░▒▓█"


def short_number(value: float, width: int) -> str:
    """Three characters cannot hold 840k, so that becomes .8M."""
    text = si(value, max(width, 4))
    if len(text) <= width:
        return text
    if "." in text:
        return f"{float(text[:-1]):.0f}{text[-1]}"
    tenths, suffix = round(int(text[:-1]) / 100), "kMGTPE"["kMGTPE".index(text[-1]) + 1]
    return f".{tenths}{suffix}" if tenths < 10 else f"1{suffix}"


@lru_cache(maxsize=512)
def in_paper_colour(look: Style, paper: Style | None = None) -> Style:
    """The ink is the background of `look`, on the background of `paper` or on itself."""
    return Style(color=look.bgcolor, bgcolor=(paper or look).bgcolor)


def _tile(share: float, look: Style, width: int) -> Segment:
    """The shading is in the tile's own colour, so it shows only where colour is lost."""
    return Segment(_SHADES[min(3, int(share * 4))] * width, in_paper_colour(look))


@lru_cache(maxsize=8)
def _heat_tiles(palette: Palette, width: int) -> tuple[Segment, ...]:
    shares = (level / (LEVELS - 1) for level in range(LEVELS))
    return tuple(_tile(share, palette.heat(share), width) for share in shares)


@lru_cache(maxsize=1024)
def _load(palette: Palette, width: int, numbered: bool, percent: int | None, heat: int) -> Segment:
    if percent is None:
        return Segment(placed(UNKNOWN if width > 3 else "?", width), palette.style("faint", "surface"))
    look = palette.load(heat)
    if numbered or percent < 5:
        return Segment(placed(str(percent) if numbered else "", width), look)
    return _tile(percent / 100, look, width)


@lru_cache(maxsize=16)
def _filled(columns: Columns, first: int, palette: Palette, mark: str, ink: str) -> tuple[Segment, ...]:
    text = placed(mark, columns.cell)
    return tuple(Segment(text, palette.style(ink, columns.paper(c))) for c in columns.visible(first))


class Cells:
    """Each method gives one segment for each visible column."""

    def __init__(self, picture: MapPicture) -> None:
        self._picture, self._columns, self._palette = picture, picture.columns, picture.palette
        self._rows: dict[int, list[Segment]] = {}
        self._sums: dict[int, dict[int, float]] = {}

    def sums(self, number: int) -> dict[int, float]:
        if number not in self._sums:
            self._sums[number] = self._columns.sums(self._picture.rows[number].cells or {})
        return self._sums[number]

    def of_row(self, number: int) -> list[Segment]:
        if number not in self._rows:
            self._rows[number] = self._draw(self._picture.rows[number], self.sums(number))
        return self._rows[number]

    def _filled(self, mark: str, ink: str) -> tuple[Segment, ...]:
        return _filled(self._columns, self._picture.first_column, self._palette, mark, ink)

    def _draw(self, row: Row, sums: dict[int, float]) -> list[Segment]:
        picture, columns = self._picture, self._columns
        visible, first, full = picture.visible, picture.first_column, picture.scale.of(row)
        cells = list(self._filled("·" if columns.numbered else "", "faint"))
        allowed = self._filled("?" if row.cells is None else allowed_mark(picture), "muted")
        for column in columns.holding(row.allowed):
            if column in visible:
                cells[column - first] = allowed[column - first]
        tiles = None if columns.numbered or row.estimated else _heat_tiles(self._palette, columns.cell)
        for column, rate in sums.items():
            if rate and column in visible:
                share = min(1.0, rate / full)
                cell = tiles[round(share * (LEVELS - 1))] if tiles else self._heat(row, rate, share)
                cells[column - first] = cell
        for column in columns.holding(row.arrivals):
            if column in visible:
                cells[column - first] = picture.segment(self._arrival(row, sums.get(column)))
        return cells

    def _arrival(self, row: Row, rate: float | None) -> Cell:
        """A move within one core or node shares its cell with the present rate."""
        width, look = self._columns.cell, self._palette.tinted("accent", 0.25)
        if not self._columns.numbered:
            return "+", self._palette.style("background", "accent", True)
        if rate and width >= 8 and not row.estimated:
            return f"{short_number(rate, min(5, width - 4))} [+]", look
        return "[+]", look

    def _heat(self, row: Row, rate: float, share: float) -> Segment:
        width, look = self._columns.cell, self._palette.heat(share)
        if row.estimated:
            figure = short_number(rate, min(4, width - 2)) if width > 4 else ""
            return self._picture.segment((f"≈{figure}", look + _ESTIMATE))
        return self._picture.segment((short_number(rate, width if width <= 4 else min(5, width - 1)), look))

    def others(self) -> list[Segment]:
        picture, width, style = self._picture, self._columns.cell, self._palette.style
        if picture.grid.others is None:
            return [picture.segment(("?", style("faint")))] * len(picture.visible)
        sums = self._columns.sums(picture.grid.others)
        rates = [sums.get(column) or None for column in picture.visible]
        if not self._columns.numbered or width < 4:  # here all cells are filled, and numbers would touch
            (bars,) = history(rates, 1)
            drawn = {bar: Segment(bar * width, style("faint")) for bar in set(bars)}
            return [drawn[bar] for bar in bars]
        room, muted = min(4, width - 1), style("muted")
        return [picture.segment((short_number(rate, room) if rate else "·", muted)) for rate in rates]

    def loads(self, percents: dict[int, float], steal: dict[int, float]) -> list[Segment]:
        """The colour goes by the time that a CPU was given, so that a full one is red despite steal."""
        columns = self._columns
        highest = heats = columns.highest(percents)
        if steal:
            heats = columns.highest({cpu: of_given(load, steal.get(cpu)) for cpu, load in percents.items()})
        visible = self._picture.visible
        shown = ((round(highest[c]), round(heats[c])) if c in highest else (None, 0) for c in visible)
        return [_load(self._palette, columns.cell, columns.numbered, *cell) for cell in shown]


def allowed_mark(picture: MapPicture) -> str:
    return "○" if picture.columns.numbered else "·"
