"""What the cells say. They do not depend on the hand, so a drag redraws from the same ones."""

from functools import cache, cached_property, lru_cache

from rich.segment import Segment
from rich.style import Style

from ...core.grid import Row
from ...core.text import UNKNOWN, si
from ..bars import history
from .scene import Cell, Scene

_ESTIMATE = Style(italic=True, bold=False)
_SHADES = "░▒▓█"


def short_number(value: float, width: int) -> str:
    """Three characters cannot hold 840k, so that becomes .8M."""
    text = si(value, max(width, 4))
    if len(text) <= width:
        return text
    return f"{float(text[:-1]):.0f}{text[-1]}" if "." in text else _as_tenths(text)


def _as_tenths(text: str) -> str:
    tenths, suffix = round(int(text[:-1]) / 100), "kMGTPE"["kMGTPE".index(text[-1]) + 1]
    return f".{tenths}{suffix}" if tenths < 10 else f"1{suffix}"


@lru_cache(maxsize=512)
def in_paper_colour(look: Style, paper: Style | None = None) -> Style:
    """Ink of the colour behind `look`, on the colour behind `paper` or on itself."""
    return Style(color=look.bgcolor, bgcolor=(paper or look).bgcolor)


class Cells:
    """Each method gives one segment for each visible column."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._columns, self._palette = scene, scene.columns, scene.palette
        self._staged = scene.palette.tinted("accent", 0.25)
        self._rows: dict[int, list[Segment]] = {}
        self._sums: dict[int, dict[int, float]] = {}

    def sums(self, number: int) -> dict[int, float]:
        if number not in self._sums:
            self._sums[number] = self._columns.sums(self._scene.rows[number].cells or {})
        return self._sums[number]

    def of_row(self, number: int) -> list[Segment]:
        if number not in self._rows:
            self._rows[number] = self._draw(self._scene.rows[number], self.sums(number))
        return self._rows[number]

    @cached_property
    def empty(self) -> list[Segment]:
        return self._filled("·" if self._columns.numbered else "", "faint")

    @cached_property
    def _allowed(self) -> list[Segment]:
        return self._filled(allowed_mark(self._scene), "muted")

    @cached_property
    def _unknown(self) -> list[Segment]:
        return self._filled("?", "muted")

    def _filled(self, mark: str, ink: str) -> list[Segment]:
        scene = self._scene
        on = cache(lambda paper: scene.segment((mark, self._palette.style(ink, paper))))
        return [on(scene.paper(column)) for column in scene.visible]

    def _draw(self, row: Row, sums: dict[int, float]) -> list[Segment]:
        scene, cells = self._scene, self.empty.copy()
        visible, arrivals = scene.visible, self._columns.holding(row.arrivals)
        for column in self._columns.holding(row.allowed).intersection(visible):
            marks = self._unknown if row.cells is None else self._allowed
            cells[column - visible.start] = marks[column - visible.start]
        for column in arrivals.union(sums).intersection(visible):
            if column in arrivals:
                cells[column - visible.start] = scene.segment(self._arrival(row, sums.get(column)))
            elif rate := sums[column]:
                cells[column - visible.start] = scene.segment(self._heat(row, rate))
        return cells

    def _arrival(self, row: Row, rate: float | None) -> Cell:
        """A move within one core or node shares its cell with the present rate."""
        width = self._columns.cell
        if not self._columns.numbered:
            return "+", self._palette.style("background", "accent", True)
        if rate and width >= 7 and not row.estimated:
            return f"{short_number(rate, min(5, width - 4))} [+]", self._staged
        return "[+]", self._staged

    def _heat(self, row: Row, rate: float) -> Cell:
        width, share = self._columns.cell, rate / self._scene.scale.of(row)
        look = self._palette.heat(share)
        if row.estimated:
            return "≈" + (short_number(rate, min(4, width - 2)) if width > 4 else ""), look + _ESTIMATE
        if not self._columns.numbered:
            return self._tile(share, look)
        return short_number(rate, width if width <= 4 else min(5, width - 1)), look

    def _tile(self, share: float, look: Style) -> Cell:
        """The shading is in the tile's own colour, so it shows only where colour is lost."""
        return _SHADES[min(3, int(share * 4))] * self._columns.cell, in_paper_colour(look)

    def others(self) -> list[Segment]:
        scene, width, muted = self._scene, self._columns.cell, self._palette.style("muted")
        if scene.grid.others is None:
            return [scene.segment(("?", self._palette.style("faint")))] * len(scene.visible)
        sums = self._columns.sums(scene.grid.others)
        rates = [sums.get(column) for column in scene.visible]
        if not self._columns.numbered:
            (bars,) = history([rate or None for rate in rates], 1)
            return [Segment(bar * width, self._palette.style("faint")) for bar in bars]
        room = min(4, max(3, width - 1))
        return [scene.segment((short_number(rate, room) if rate else "·", muted)) for rate in rates]

    def loads(self, percents: dict[int, float]) -> list[Segment]:
        scene = self._scene
        return [
            scene.segment(self._load(self._columns.highest(percents, column))) for column in scene.visible
        ]

    def _load(self, percent: float | None) -> Cell:
        if percent is None:
            return UNKNOWN if self._columns.cell > 3 else "?", self._palette.style("faint", "surface")
        look = self._palette.load(percent)
        if self._columns.numbered:
            return f"{percent:.0f}", look
        return self._tile(percent / 100, look) if percent >= 5 else ("", look)


def allowed_mark(scene: Scene) -> str:
    return "○" if scene.columns.numbered else "·"
