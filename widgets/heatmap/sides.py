"""What stands beside a row's cells: its packets, its notes, and arrows to what is out of view."""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress

from rich.segment import Segment

from nictune.core.display.text import si
from nictune.core.map.rows import GRAVE, SHARED_CORE, STUCK, Row
from nictune.widgets.charts import bar

from . import captions
from .cells import Cells, words_in
from .picture import MapPicture


class Sides:
    def __init__(self, picture: MapPicture, cells: Cells) -> None:
        self.picture, self._cells, self._style = picture, cells, picture.palette.style
        self._drawn: dict[int, list[Segment]] = {}

    def beyond(self, number: int, arrow: str, columns: range) -> Segment:
        """An arrow points to a staged mark or to interrupts that have scrolled out of view."""
        picture, row = self.picture, self.picture.rows[number]
        if row.staged is not None and any(each in columns for each in picture.columns.holding(row.arrivals)):
            return words_in(picture.palette, arrow, "accent")
        for column, rate in self._cells.sums(number).items() if columns else ():
            if rate and column in columns:
                return words_in(picture.palette, arrow, "primary")
        return words_in(picture.palette, " ", "muted")

    def beside(self, number: int) -> list[Segment]:
        """A drag redraws every row, but changes nothing here."""
        if number not in self._drawn:
            self._drawn[number] = list(self._beside(number))
        return self._drawn[number]

    def _beside(self, number: int) -> Iterator[Segment]:
        picture, style = self.picture, self._style
        columns, row = picture.columns, picture.rows[number]
        words = captions.warnings(picture, row)
        dropping = row.members and picture.grid.drops(row.nic) and not picture.grid.since_boot
        alarm = "error" if dropping or GRAVE.intersection(row.warnings) else "warning"
        alarm = "muted" if alarm == "warning" and row.warnings == (SHARED_CORE,) else alarm
        if columns.packets:
            ink = "muted" if row.packets is None else "foreground"
            if lead := columns.scrolls:
                yield self.beyond(number, "▸", range(picture.visible.stop, len(columns.groups)))
            yield Segment(si(row.packets).rjust(columns.packets - 1 - lead), style(ink))
        yield words_in(picture.palette, "!" if words and columns.notes < 8 else " ", alarm, True)
        if columns.bar:
            most = self._busiest_nic if row.members else self._busiest_queue
            filled, rest = bar((row.packets or 0) / most, columns.bar - 1)
            yield from (
                Segment(filled, picture.palette.dimmed("primary", 0.62)),
                words_in(picture.palette, f"{rest} ", "panel"),
            )
        if columns.notes >= 8:
            yield self._note(row, words, alarm)

    def _note(self, row: Row, words: list[str], alarm: str) -> Segment:
        """A note is never cut short: half a number is a wrong number."""
        room = self.picture.columns.notes
        if row.staged is not None:
            wordings, ink = [captions.staged(row), "staged"], "accent"
        else:
            note = captions.as_many_as_fit(words, ", ", room)
            bare = note.lstrip("0123456789 ")
            wordings, ink = [note, bare, STUCK if row.stuck else bare.partition(" ")[0], "!"], alarm
        return words_in(self.picture.palette, next((each for each in wordings if len(each) <= room), ""), ink)

    @cached_property
    def _busiest_queue(self) -> float:
        return max(filter(None, self.picture.grid.rows.packets), default=1)

    @cached_property
    def _busiest_nic(self) -> float:
        shown = self.picture.rows
        return max(filter(None, compress(shown.packets, shown.members)), default=1)
