"""The timeline above the footer: what happened when, and which moment is on show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec import Struct
from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip

from nictune.core.display.text import printable
from nictune.core.history.events import Event, EventKind
from nictune.core.history.stretch import Stretch, clock_text
from nictune.core.history.track import Scale, Track, gravest_at, scale_of, track_of
from nictune.core.path.words import duration

from .keyhints import hint_text
from .lines import KeptLines
from .palette import Palette, palette_of

# The marks tell the kinds apart where there is no colour.
MARKS = {
    EventKind.LOSS: ("▲", "error"),
    EventKind.LINK: ("↕", "error"),
    EventKind.GAP: ("×", "muted"),
    EventKind.APPLY: ("✓", "success"),
    EventKind.OUTSIDE: ("●", "secondary"),
    EventKind.FINDING: ("◆", "warning"),
    EventKind.MOVE: ("→", "primary"),
}
_LEFT, _RIGHT = 10, 13  # columns beside the track, without the label of its end


class Times(Struct, frozen=True):
    known: Stretch
    live: bool
    edition: object  # it changes whenever an event comes or goes
    shown: float | None = None  # the moment on show, unless that is the present
    marked: Stretch | None = None


def _end_label(times: Times) -> str:
    return "now" if times.live else clock_text(times.known.end)


class Timeline(KeptLines):
    """Its last line is the track. A line above that says which moment is on show, and what happened then."""

    ALLOW_SELECT = False

    @dataclass
    class Pointed(Message):
        moment: float | None  # None is the present

        def can_replace(self, message: Message) -> bool:
            """A drag may outrun the drawing."""
            return isinstance(message, Timeline.Pointed)

    def __init__(self, happened: Callable[[], Sequence[Event]]) -> None:
        super().__init__()
        self.auto_links = False
        self._happened = happened
        self._times: Times | None = None
        self._track = Track({}, frozenset())
        self._tracked: object = None  # what `_track` was made from
        self._drawn: object = None
        self._held: Scale | None = None  # while the pointer drags, the track stands still

    def _scale(self, times: Times) -> Scale:
        cells = max(1, self.size.width - _LEFT - _RIGHT - len(_end_label(times)))
        return self._held or scale_of(times.known, cells, times.live)

    def show(self, times: Times | None) -> None:
        self._times = times
        if times and self.display:
            ago = times.shown and times.live and duration(times.known.end - times.shown)
            if (drawn := (self._scale(times), times.edition, times.shown, times.marked, ago)) != self._drawn:
                self._drawn = drawn
                self.refresh()

    def render_line(self, y: int) -> Strip:
        palette, times, text = palette_of(self), self._times, Text()
        plain = palette.style()
        if times and y == self.size.height - 1:
            text = self._track_line(times, palette)
        elif times and times.shown is not None:
            plain = palette.washed("foreground", "warning", 0.18) if times.live else plain
            text = self._caption(times, times.shown, palette)
        strip = Strip(text.render(self.app.console)).apply_style(plain)
        return strip.adjust_cell_length(self.size.width, plain)

    def _caption(self, times: Times, shown: float, palette: Palette) -> Text:
        if times.live:
            when = f" THE PAST  {clock_text(shown)}, {duration(times.known.end - shown)} ago "
            left = Text.assemble((when, palette.style("background", "warning", True)))
        else:
            left = Text.assemble((f" {clock_text(shown)}", palette.ink("accent", bold=True)))
        if marked := times.marked:
            ends = f"{clock_text(marked.start)} to {clock_text(marked.end)}"
            left.append(f" marked: {ends}, {duration(marked.end - marked.start)}", palette.ink("accent"))
        elif event := gravest_at(self._happened(), shown):
            mark, ink = MARKS[event.kind]
            left.append(f" {mark} ", palette.ink(ink, bold=True)).append(printable(event.words))
        right = hint_text(
            "  {pause=z} now " if times.live else "  {pause=z} play or pause ", palette, "foreground"
        )
        left.truncate(max(1, self.size.width - right.cell_len), overflow="ellipsis", pad=True)
        return left + right

    def _track_line(self, times: Times, palette: Palette) -> Text:
        scale, muted = self._scale(times), palette.ink("muted")
        if self._tracked != (scale, times.edition):
            self._tracked, self._track = (scale, times.edition), track_of(self._happened(), scale)
        start = f"-{duration(scale.seconds * scale.cells)}" if times.live else clock_text(times.known.start)
        text, first = Text.assemble((f"{start:>{_LEFT - 1}} ", muted)), scale.cell(times.known.start)
        shown = None if times.shown is None else scale.cell(times.shown)
        marked = times.marked and range(scale.cell(times.marked.start), scale.cell(times.marked.end) + 1)
        cursor = "warning" if times.live else "accent"

        def drawn(cell: int) -> tuple[str, Style]:
            event, is_marked = self._track.marks.get(cell), cell in (marked or ())
            mark, ink = MARKS[event.kind] if event else self._line(cell, cell >= first)
            if cell == shown:
                return mark if event else "┃", palette.style("background", cursor, True)
            if is_marked:
                return mark if event else "═", palette.tinted(ink if event else "accent", 0.25)
            return mark, palette.style(ink, bold=bool(event))

        for (mark, look), run in groupby(map(drawn, range(scale.cells))):
            text.append(mark * len(list(run)), look)
        text.append(f" {_end_label(times)}  ", muted)
        return text + hint_text("{history=Z} history", palette)

    def _line(self, cell: int, is_known: bool) -> tuple[str, str]:
        if cell in self._track.losing:
            return "━", "error"
        return ("─", "muted") if is_known else ("·", "faint")

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._times and event.button == 1 and event.y == self.size.height - 1:
            self._held = self._scale(self._times)
            self.capture_mouse()
            self._point(event.screen_x)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._point(event.screen_x)

    def on_mouse_up(self) -> None:
        self._held = None
        self.release_mouse()

    def on_hide(self) -> None:
        self.on_mouse_up()

    def _point(self, x: int) -> None:
        """A cell can stand for many seconds, so one with a mark leads to the event itself."""
        if not ((scale := self._held) and self._times):
            return
        cell = int(x) - self.region.x - _LEFT
        if cell >= scale.cells:
            self.post_message(self.Pointed(None if self._times.live else self._times.known.end))
        else:
            event = self._track.marks.get(cell)
            self.post_message(self.Pointed(event.best_seen if event else scale.time(cell)))
