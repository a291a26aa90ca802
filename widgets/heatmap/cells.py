"""What the cells say. They do not depend on the pointer, so a drag redraws from the same ones."""

from bisect import bisect
from collections.abc import Sequence
from functools import cached_property, lru_cache

from rich.segment import Segment
from rich.style import Style

from nictune.core.counters.frame import of_given
from nictune.core.display.text import UNKNOWN, si
from nictune.core.map.rows import Row
from nictune.widgets.charts import history
from nictune.widgets.palette import LEVELS, Palette

from .layout import Columns, MapLevel
from .picture import Cell, MapPicture, placed, rate_at, warmth

_ESTIMATE = Style(italic=True, bold=False)
_FAINTEST_TILE = 0.2  # a tile has no figure, so only its colour shows that it is there
_SHADES = "░░▒▓"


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


@lru_cache(maxsize=1024)
def words_in(palette: Palette, text: str, ink: str, bold: bool = False) -> Segment:
    """It is for what seldom changes: to find a segment takes a third as long as to make it."""
    return Segment(text, palette.style(ink, bold=True) if bold else palette.style(ink))


def tile(palette: Palette, share: float, look: Style, width: int) -> Segment:
    """Without colour it is shaded, and never solid: that is for trouble."""
    if palette.plain and look is not palette.alarm:
        return Segment(_SHADES[min(3, int(share * 4))] * width, palette.style())
    return Segment(" " * width, look)


@lru_cache(maxsize=8)
def _heat_tiles(palette: Palette, width: int) -> tuple[Segment, ...]:
    shares = (max(_FAINTEST_TILE, level / (LEVELS - 1)) for level in range(LEVELS))
    return tuple(tile(palette, share, palette.heat(share), width) for share in shares)


@lru_cache(maxsize=8)
def _tile_edges(top: float) -> list[float]:
    """From each of these rates, the next tile is the nearest in `warmth`."""
    return [rate_at((level + 0.5) / (LEVELS - 1), top) for level in range(LEVELS - 1)]


@lru_cache(maxsize=1024)
def _load(palette: Palette, width: int, numbered: bool, percent: int | None, heat: int) -> Segment:
    if percent is None:
        return Segment(placed(UNKNOWN if width > 3 else "?", width), palette.style("faint"))
    look = palette.load(heat)
    if numbered or percent < 5:
        return Segment(placed(str(percent) if numbered else "", width), look)
    return tile(palette, percent / 100, look, width)


@lru_cache(maxsize=64)
def _filled(
    columns: Columns, first: int, palette: Palette, mark: str, ink: str, home: int | None
) -> tuple[Segment, ...]:
    """The columns of the node `home` are tinted."""

    def cell(column: int) -> Segment:
        paper, text = columns.paper(column), placed(mark, columns.cell)
        if home is None or columns.groups[column][0].node != home:
            return Segment(text, palette.style(ink, paper))
        if columns.zoom is MapLevel.NODE and mark == "·":
            return Segment(placed("home", columns.cell), palette.washed("muted", "primary", 0.13))
        return Segment(text, palette.washed(ink, "primary", 0.1 if paper == "background" else 0.14))

    return tuple(map(cell, columns.visible(first)))


@lru_cache(maxsize=16)
def _band(palette: Palette, width: int, odd: bool) -> Segment:
    """Two shades keep neighbouring bands apart."""
    if not palette.has_tints:
        return Segment("░" * width, palette.style("muted"))
    return Segment(" " * width, palette.washed("foreground", "primary", 0.15 if odd else 0.21))


class Cells:
    """Each method gives one segment for each visible column."""

    def __init__(self, picture: MapPicture) -> None:
        self.picture, self._columns, self._palette = picture, picture.columns, picture.palette
        self._rows: dict[int, list[Segment]] = {}
        self._grounds: dict[tuple[int | None, str, str], tuple[Segment, ...]] = {}
        self._sums: dict[int, dict[int, float]] = {}

    def sums(self, number: int) -> dict[int, float]:
        if number not in self._sums:
            self._sums[number] = self._columns.sums(self.picture.rows[number].cells or {})
        return self._sums[number]

    def of_row(self, number: int) -> list[Segment]:
        if number not in self._rows:
            self._rows[number] = self._draw(number)
        return self._rows[number]

    def band(self, number: int) -> Segment:
        return _band(self._palette, self._columns.cell, number % 2 == 1)

    def ground(self, row: Row | None = None, mark: str = "", ink: str = "faint") -> Sequence[Segment]:
        """A row without figures still shows its NIC's node and the full CPUs."""
        picture, home = self.picture, self.picture.grid.nodes.get(row.nic) if row else None
        if (home, mark, ink) not in self._grounds:
            cells = list(_filled(self._columns, picture.first_column, self._palette, mark, ink, home))
            trouble = picture.segment((mark.strip("·"), self._trouble))
            for column in picture.troubled:
                cells[column - picture.first_column] = trouble
            self._grounds[home, mark, ink] = tuple(cells)
        return self._grounds[home, mark, ink]

    @cached_property
    def _trouble(self) -> Style:
        """Most CPUs of a node may be well, so its column is only tinted."""
        if self._columns.zoom is MapLevel.NODE and self._palette.has_tints:
            return self._palette.washed("foreground", "error", 0.3)
        return self._palette.alarm

    def empty(self, row: Row) -> Sequence[Segment]:
        return self.ground(row, "·" if self._columns.numbered or self._columns.thread_gap else "")

    def _draw(self, number: int) -> list[Segment]:
        picture, columns, row = self.picture, self._columns, self.picture.rows[number]
        visible, first, sums = picture.visible, picture.first_column, self.sums(number)
        cells, banded = list(self.empty(row)), row.banded
        allowed = self.ground(row, "?" if row.cells is None else allowed_mark(picture), "muted")
        figures = self._figures(row, {} if banded else sums)
        for column in columns.holding(row.allowed).difference(figures):
            if column in visible:
                in_band = banded and column not in picture.troubled
                cells[column - first] = self.band(number) if in_band else allowed[column - first]
        for column, cell in figures.items():
            if column in visible:
                cells[column - first] = cell
        return cells

    def _figures(self, row: Row, sums: dict[int, float]) -> dict[int, Segment]:
        """Each kind of mark covers those before it."""
        picture, columns, top = self.picture, self._columns, self.picture.scale.of(row)
        cells = dict.fromkeys(columns.holding(row.left), self._ghost)
        visible = picture.visible
        if columns.numbered:
            shown = ((column, rate) for column, rate in sums.items() if rate and column in visible)
            cells |= {column: self._heat(row, rate, warmth(rate, top)) for column, rate in shown}
        else:
            tiles, edges = _heat_tiles(self._palette, columns.cell), _tile_edges(top)
            cells |= {column: tiles[bisect(edges, rate)] for column, rate in sums.items() if rate}
        if picture.troubled:
            for column in columns.holding(row.stranded(picture.grid.full)):
                cells[column] = self._stranded(None if row.cells is None else sums.get(column, 0.0))
        for column in columns.holding(row.arrivals):
            cells[column] = picture.segment(self._arrival(row, sums.get(column)))
        return cells

    @cached_property
    def _ghost(self) -> Segment:
        return self.picture.segment(
            (ghost_mark(self.picture), self._palette.washed("accent", "accent", 0.12))
        )

    def _stranded(self, rate: float | None) -> Segment:
        room = min(4, self._columns.cell - 1)
        figure = "" if rate is None or room < 2 else short_number(rate, max(3, room))
        return self.picture.segment((f"{figure}!" if len(figure) <= room else "!", self._palette.alarm))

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
            return self.picture.segment((f"≈{figure}", look + _ESTIMATE))
        return self.picture.segment((short_number(rate, min(width, 4) if width < 7 else 5), look))

    def _through_trouble(self, cells: list[Segment], look: Style) -> list[Segment]:
        first = self.picture.first_column
        for column in self.picture.troubled:
            text = cells[column - first].text
            cells[column - first] = Segment(text if text.isascii() else " " * len(text), look)
        return cells

    def others(self) -> list[Segment]:
        return self._through_trouble(self._others(), self._trouble)

    def _others(self) -> list[Segment]:
        picture, width, style = self.picture, self._columns.cell, self._palette.style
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
        visible = self.picture.visible
        shown = ((round(highest[c]), round(heats[c])) if c in highest else (None, 0) for c in visible)
        cells = [_load(self._palette, columns.cell, columns.numbered, *cell) for cell in shown]
        return self._through_trouble(cells, self._palette.alarm)


def allowed_mark(picture: MapPicture) -> str:
    return "○" if picture.columns.numbered or picture.columns.thread_gap else "·"


def ghost_mark(picture: MapPicture) -> str:
    return "was" if picture.columns.numbered else "◌"
