"""The current theme's colours as ready-made styles, so that drawing a cell is a look-up."""

from functools import cache, cached_property
from weakref import WeakKeyDictionary

from rich.style import Style
from textual.color import Color, Gradient
from textual.widget import Widget

from nictune.core.display.colour import Rgb, ink_for

from .colours import ordered_ramp
from .filters import NoColours

LEVELS = 48
_FULL = 95  # percent from which a CPU is shown as saturated


class Palette:
    def __init__(self, variables: dict[str, str], plain: bool = False) -> None:
        self._variables = variables
        self._colour_count = int(variables.get("terminal-colours", 0))  # 0 where there is every colour
        self.plain = plain  # colours will be stripped, and a bright paper turns into reversed text
        self.has_tints = not plain and self._colour_count != 16
        self.style, self.dimmed, self.tinted = cache(self._style), cache(self._dimmed), cache(self._tinted)
        self.washed, self.ink = cache(self._washed), cache(self._ink)
        self.alarm = self.style("background", "error", True)

    def colour(self, name: str) -> Color:
        return Color.parse(self._variables[name])

    def _style(self, ink: str = "foreground", paper: str = "background", bold: bool = False) -> Style:
        return Style(color=self.colour(ink).rich_color, bgcolor=self.colour(paper).rich_color, bold=bold)

    def _ink(self, name: str, bold: bool = False) -> Style:
        """The style has no background."""
        return Style(color=self.colour(name).rich_color, bold=bold)

    def _dimmed(self, ink: str, share: float = 0.3) -> Style:
        paper = self.colour("background")
        share = max(share, 0.7) if self._colour_count else share  # or it would round to grey
        return Style(color=paper.blend(self.colour(ink), share).rich_color, bgcolor=paper.rich_color)

    def _washed(self, ink: str, wash: str, share: float) -> Style:
        paper = self.colour("background").blend(self.colour(wash), share)
        return Style(color=self.colour(ink).rich_color, bgcolor=paper.rich_color)

    def _tinted(self, ink: str, share: float) -> Style:
        paper = self.colour("background").blend(self.colour(ink), share)
        return Style(color=self.colour(ink).rich_color, bgcolor=paper.rich_color, bold=True)

    def _ramp(self, name: str) -> tuple[Style, ...]:
        if self.plain:  # reversed text is kept for trouble
            return tuple(self.style() + Style(underline=2 * level >= LEVELS) for level in range(LEVELS))
        gradient = Gradient.from_colors(*self._variables[name].split(), quality=LEVELS)
        papers: list[Rgb] = [gradient.get_color(level / (LEVELS - 1)).rgb for level in range(LEVELS)]
        if self._colour_count:
            papers = ordered_ramp(papers, self._colour_count, self.colour("error").rgb)
        return tuple(Style(color=Color(*ink_for(p)).rich_color, bgcolor=Color(*p).rich_color) for p in papers)

    @cached_property
    def _heat(self) -> tuple[Style, ...]:
        return tuple(style + Style(bold=True) for style in self._ramp("heat"))

    @cached_property
    def _load(self) -> tuple[Style, ...]:
        return self._ramp("load")

    def heat(self, share: float) -> Style:
        return self._heat[_level(share)]

    def load(self, percent: float) -> Style:
        if percent >= _FULL:
            return self.alarm
        return self._load[_level(percent / 100)] + (self.ink("muted") if percent < 5 else Style())


def _level(share: float) -> int:
    return max(0, min(LEVELS - 1, round(share * (LEVELS - 1))))


_PALETTES: WeakKeyDictionary[object, dict[str, Palette]] = WeakKeyDictionary()  # by app and theme


def palette_of(widget: Widget) -> Palette:
    app = widget.app
    palettes = _PALETTES.setdefault(app, {})
    if app.theme not in palettes:
        plain = any(isinstance(each, NoColours) for each in app.get_line_filters())
        palettes[app.theme] = Palette(app.get_css_variables(), plain)
    return palettes[app.theme]
