"""What keeps a widget's lines cheap to draw and to send."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby
from weakref import WeakKeyDictionary, WeakSet

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from .screen_writes import Placed, place_in_the_open, write

# Latin letters, frames and blocks take one cell each. A search for others is far quicker than measuring.
_NARROW = re.compile("[ -~\xae-\u02ff\u2500-\u25fc]*")


class KeptLines(Widget):
    """At each repaint Textual asks every widget for its lines. These are kept until the widget changes."""

    _kept: tuple[object, list[Strip]] = None, []

    def _set_dirty(self, *regions: Region) -> None:
        self._kept = None, []
        super()._set_dirty(*regions)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._kept[0] != (key := (crop, self.outer_size)):
            self._kept = key, super().render_lines(crop)
        return self._kept[1]


class PaintedLines(Widget):
    """Its lines come in the palette's final colours, so Textual has nothing to add to them but a border."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._on_screen: dict[int, Strip] = {}  # a line is left out where that is in doubt

    def paint(self, lines: range) -> list[Strip]:
        """Each is as wide as the widget."""
        raise NotImplementedError

    def repaint_changes(self) -> None:
        """Any number of changes, to any of these widgets, cause one write of only the lines that differ."""
        if not (changed := _changed.setdefault(app := self.app, WeakSet())):
            asyncio.get_running_loop().call_soon(_repaint, app)
        changed.add(self)

    def _lines_to_write(self) -> Placed:
        """Textual is left to do it wherever the lines are not all that stands in their place."""
        width, height = size = self.size
        before, self._on_screen = self._on_screen, dict(enumerate(self.paint(range(height))))
        if not (changed := {y: line for y, line in self._on_screen.items() if line != before.get(y)}):
            return {}
        if (place := place_in_the_open(self)) is None or place.size != size:
            self.refresh(*_regions(list(changed), width))
            return {}
        self._styles_cache.clear()
        places = [(place.x, place.y + y) for y in changed]
        return dict(zip(places, self._filtered(list(changed.values())), strict=True))

    def _handed_out(self, lines: range) -> list[Strip]:
        """Textual asks for more lines than it writes, so a new one may or may not reach the screen."""
        strips = self.paint(lines)
        for y, strip in zip(lines, strips, strict=True):
            if strip is not (known := self._on_screen.get(y, strip)) and strip != known:
                del self._on_screen[y]
        return strips

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [each for each in super().get_line_filters() if not isinstance(each, ANSIToTruecolor)]

    def render_line(self, y: int) -> Strip:
        return self._handed_out(range(y, y + 1))[0]

    def render_lines(self, crop: Region) -> list[Strip]:
        size = self.size
        if size != self.outer_size or crop.width != size.width:
            return super().render_lines(crop)
        return self._filtered(self._handed_out(crop.line_range))

    def _filtered(self, strips: list[Strip]) -> list[Strip]:
        for line_filter in self.get_line_filters():
            paper = self.background_colors[1]
            strips = [strip.apply_filter(line_filter, paper) for strip in strips]
        return strips


_changed: WeakKeyDictionary[App[object], WeakSet[PaintedLines]] = WeakKeyDictionary()


def _repaint(app: App[object]) -> None:
    widgets = (widget for widget in _changed.pop(app, ()) if widget.is_attached)
    try:
        if lines := {place: line for widget in widgets for place, line in widget._lines_to_write().items()}:
            write(app, lines)
    except Exception as error:  # as in any handler of Textual's, it ends the console
        app._handle_exception(error)


def _regions(lines: Sequence[int], width: int) -> Iterator[Region]:
    for _, run in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0]):
        ys = [y for _, y in run]
        yield Region(0, ys[0], width, len(ys))


class _Line(Strip):
    """Most lines are written once and whole. The rest of a strip is made only if Textual asks for it."""

    __slots__ = ("_parts",)

    def __init__(self, parts: list[Segment], width: int) -> None:
        self._parts, self._cell_length = parts, width

    def __getattr__(self, name: str) -> object:
        Strip.__init__(self, merged(self._parts), self._cell_length)
        return object.__getattribute__(self, name)

    def __eq__(self, other: object) -> bool:
        return self._parts == other._parts if isinstance(other, _Line) else super().__eq__(other)

    def render(self, console: Console) -> str:
        """Codes are written only where the style changes."""
        colours, codes, last = console._color_system or ColorSystem.TRUECOLOR, [], None
        for text, look, _ in self._parts:
            if look is last:
                codes.append(text)
            else:
                last, ansi = look, "" if look is None else look._ansi or self.render_ansi(look, colours)
                codes.append(f"\x1b[0;{ansi}m{text}")
        return "".join(codes) + "\x1b[0m"

    def divide(self, cuts: Iterable[int]) -> Sequence[Strip]:
        """Textual's own remembers the whole strip in itself, so that only the garbage collector frees it."""
        cuts = list(cuts)
        return [self] if cuts == [self.cell_length] else super().divide(cuts)


def strip_of(segments: Iterable[Segment], width: int, blank: Style) -> Strip:
    """The line is filled up or cut to `width`."""
    line = list(segments)
    text = "".join([segment[0] for segment in line])
    spare = width - (len(text) if _NARROW.fullmatch(text) else cell_len(text))
    if spare < 0:
        return Strip(merged(line)).adjust_cell_length(width)
    return _Line([*line, Segment(" " * spare, blank)] if spare else line, width)


def merged(segments: Iterable[Segment]) -> list[Segment]:
    """Styles are compared by identity: the palette makes each once. Spaces have no ink, so they join too."""
    joined: list[Segment] = []
    last, look, paper, text, more = None, None, None, "", ""
    for segment in segments:
        if segment is last:  # as most cells of a row are
            more += text
            continue
        text, style, _ = last = segment
        if style is look and joined:
            more += text
        elif text:
            its_paper = style.bgcolor if style is not None else None
            if its_paper == paper and text.isspace() and _are_bare(style, look):
                more += text
                continue
            if more:
                joined[-1], more = _segment((joined[-1][0] + more, look, None)), ""
            joined.append(segment)
            look, paper = style, its_paper
    if more:
        joined[-1] = Segment(joined[-1].text + more, look)
    return joined


_segment = partial(tuple.__new__, Segment)  # a third of the cost of calling the class


@lru_cache(maxsize=4096)
def _are_bare(*styles: Style | None) -> bool:
    return not any(style is None or style.underline or style.meta for style in styles)
