"""The last step of drawing: fit each line to a terminal with fewer colours, with none, or without Unicode."""

from functools import lru_cache

from rich.color import Color as RichColor
from rich.color import ColorType
from rich.color_triplet import ColorTriplet
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

from nictune.core.display.ascii import to_ascii
from nictune.core.display.colour import Rgb, contrast

from .colours import lab, nearest, terminal_colours

_STYLES = 4096
_READABLE = 4.5
# Without colour, by how far a background's lightness is from the screen's.
_UNDERLINED_FROM, _REVERSED_FROM = 14, 34


class AsciiOnly(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style) for text, style, _ in segments]


class FewColours(LineFilter):
    """Rounding ink and paper each by itself would make some text vanish."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self._count = count

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        count, behind = self._count, background.rgb
        return [Segment(text, style and _rounded(style, behind, count)) for text, style, _ in segments]


class NoColours(LineFilter):
    """What stood out by its colour is reversed, underlined or dimmed instead."""

    def __init__(self, screen: Color) -> None:
        super().__init__()
        self._screen = screen.rgb

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        screen, behind = self._screen, background.rgb
        return [Segment(text, style and _uncoloured(style, behind, screen)) for text, style, _ in segments]


def _rgb(colour: RichColor | None, otherwise: Rgb) -> Rgb:
    return (colour.triplet or colour.get_truecolor()) if colour else otherwise


@lru_cache(_STYLES)
def _rounded(style: Style, behind: Rgb, count: int) -> Style:
    offered = list(terminal_colours(count))
    paper = _rgb(style.bgcolor, behind)
    ink = _rgb(style.color, paper)
    new_paper = nearest(paper, offered)
    least = min(0.8 * contrast(ink, paper), _READABLE) if ink != paper else 0
    legible = [c for c in offered if contrast(c, new_paper) >= least and (c != new_paper or not least)]
    return style + Style.from_color(_numbered(nearest(ink, legible), count), _numbered(new_paper, count))


def _numbered(colour: Rgb, count: int) -> RichColor:
    number, kind = terminal_colours(count)[colour], ColorType.STANDARD if count == 16 else ColorType.EIGHT_BIT
    return RichColor(f"color({number})", kind, number, ColorTriplet(*colour))


@lru_cache(_STYLES)
def _uncoloured(style: Style, behind: Rgb, screen: Rgb) -> Style:
    if not (style.color or style.bgcolor):
        return style
    if style.color == style.bgcolor:  # a shade that is there for just this case
        return style.without_color
    paper = _rgb(style.bgcolor, behind)
    apart = abs(lab(paper)[0] - lab(screen)[0])
    return style.without_color + Style(
        reverse=(apart >= _REVERSED_FROM) != bool(style.reverse),
        underline=_UNDERLINED_FROM <= apart < _REVERSED_FROM or None,
        dim=(style.color is not None and contrast(_rgb(style.color, paper), paper) < 3) or None,
    )
