"""Drawing the map, one line at a time, with the pointer on top."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from msgspec.structs import replace
from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from nictune.core.display.text import printable
from nictune.widgets.lines import merged, strip_of
from nictune.widgets.palette import Palette

from . import captions
from .cells import Cells, in_paper_colour, short_number, words_in
from .header import foot, header, homes
from .layout import MapLevel, home_width
from .load_bars import LoadBars
from .overlays import with_band, with_figure, written
from .picture import MapPicture, Pointer
from .screen_lines import Part
from .sides import Sides

_FRAMING = (Part.HEADER, Part.HOMES, Part.FOOT, Part.BLANK)
_HELD = "▌"
_CURSOR = Style(underline=True, bold=True)


class Painter:
    """A painter serves one picture, and redraws a line only if the pointer affects it."""

    def __init__(self, picture: MapPicture, before: "Painter | None" = None) -> None:
        self.picture, self._cells, self._style = picture, Cells(picture), picture.palette.style
        self._bars, self._home_width = LoadBars(picture), home_width(picture.grid)
        self._sides = Sides(picture, self._cells)
        self._drawn: dict[int, tuple[object, Strip]] = {}
        if before and before.picture.framing == picture.framing:
            self._drawn = {y: kept for y, kept in before._drawn.items() if picture.line_at(y)[0] in _FRAMING}

    def line(self, y: int, pointer: Pointer) -> Strip:
        part, number = self.picture.line_at(y)
        state = self._pointer_state(part, number, pointer)
        if y not in self._drawn or self._drawn[y][0] != state:
            segments = self._segments(part, number, pointer)
            self._drawn[y] = state, strip_of(segments, self.picture.width, self._style())
        return self._drawn[y][1]

    def _pointer_state(self, part: Part, number: int, pointer: Pointer) -> object:
        """A line is redrawn only when this value changes."""
        match part:
            case Part.HEADER | Part.LEGEND | Part.DETAIL:
                return pointer
            case Part.ROW | Part.SEAM | Part.PADDING:
                pointed = part is Part.ROW and pointer.visible and pointer.row == number
                cursor = pointer.cpu if pointed else None
                return cursor, pointer.selected, pointer.carried, self.picture.target(pointer)
        return None

    def _segments(self, part: Part, number: int, pointer: Pointer) -> list[Segment]:
        picture, grid = self.picture, self.picture.grid
        match part:
            case Part.HEADER:
                return header(picture, pointer, MapLevel(number))
            case Part.HOMES:
                return homes(picture)
            case Part.ROW:
                return self._row(number, pointer)
            case Part.SEAM:
                return self._seam(number - 1, number, pointer)
            case Part.PADDING:
                return self._seam(number, number, pointer)
            case Part.OTHERS:
                unit = "irqs" if grid.since_boot else "irq/s"
                others = self._totals.picture.across(self._totals.others())
                return [picture.label("other"), *others, picture.aside(unit)]
            case Part.BARS:
                return self._bars.line(number)
            case Part.FOOT:
                return foot(picture)
            case Part.SOFTIRQ:
                return self._loads(grid.packet_time, grid.softirq, grid.steal, grid.estimated)
            case Part.BUSY:
                return self._loads("busy", grid.busy, grid.steal)
            case Part.STEAL:
                return self._loads("steal", grid.steal, {})
            case Part.LEGEND:
                shared = (Part.DETAIL, 0) not in picture.lines
                return (self._detail(pointer, self._position) if shared else []) or self._legend
            case Part.DETAIL:
                return self._detail(pointer, "")
            case Part.WHY_EMPTY:
                why = printable(grid.why_empty) or "Every queue is idle, and idle rows are hidden."
                return [Segment(f" {why}", self._style("warning"))]
            case Part.BLANK:
                return []

    @cached_property
    def _totals(self) -> Cells:
        """These are the cells of the lines below the rows."""
        columns = self.picture.columns
        return Cells(replace(self.picture, columns=columns.by_core)) if columns.thread_gap else self._cells

    def _loads(
        self, name: str, percents: dict[int, float], steal: dict[int, float], estimated: bool = False
    ) -> list[Segment]:
        picture = self._totals.picture
        if not percents and not picture.columns.numbered:
            words = Segment(
                "unknown"[: picture.columns.width(picture.visible or range(1))], self._style("faint")
            )
            line = written(picture.across(self._totals.ground()), picture.columns.framed, words)
            return [picture.label(name), *line]
        unit = ("≈" if estimated else "") + ("%" if picture.columns.zoom is MapLevel.CPU else "max %")
        return [
            picture.label(name),
            *picture.across(self._totals.loads(percents, steal)),
            picture.aside(unit),
        ]

    def _with_target(self, number: int, pointer: Pointer) -> list[Segment]:
        picture, cells = self.picture, self._cells.of_row(number)
        target, visible = picture.target(pointer), picture.visible
        if not target:
            return cells
        cells, carried = cells.copy(), not pointer.carried.isdisjoint(picture.rows[number].keys)
        for column in range(max(target.start, visible.start), min(target.stop, visible.stop)):
            cell = cells[column - visible.start]
            if carried:
                cell = picture.segment(("◆", self._style("background", "accent", True)))
            elif self._is_vacant(number, column):
                cell = Segment(cell.text, picture.palette.tinted("accent", 0.12))
            cells[column - visible.start] = cell
        return cells

    def _is_vacant(self, number: int, column: int) -> bool:
        """A tile is blank too, so the text cannot tell."""
        picture, row = self.picture, self.picture.rows[number]
        cell = self._cells.of_row(number)[column - picture.first_column]
        figured = row.banded or self._cells.sums(number).get(column)
        return not figured and column not in picture.troubled and cell.text.strip() in ("", "·", "○", "home")

    def _seam(self, above: int, below: int, pointer: Pointer) -> list[Segment]:
        picture, width = self.picture, self.picture.columns.cell
        upper = self._papers(above, pointer)
        lower = upper if above == below else self._papers(below, pointer)
        cells = (_between(a.style, b.style, width) for a, b in zip(upper, lower, strict=True))
        return [picture.label(""), *picture.across(cells)]

    def _papers(self, number: int, pointer: Pointer) -> Sequence[Segment]:
        """A band does not grow, or it would merge with the next."""
        if not 0 <= number < len(self.picture.rows):
            return self._cells.ground()
        row, cells = self.picture.rows[number], self._with_target(number, pointer)
        if not row.banded:
            return cells
        band, ground = self._cells.band(number), self._cells.ground(row)
        return [under if cell is band else cell for cell, under in zip(cells, ground, strict=True)]

    def _worded(self, number: int, cells: list[Segment]) -> list[Segment]:
        picture, row = self.picture, self.picture.rows[number]
        if row.banded:
            return with_band(picture, row, cells, self._cells.band(number))
        if picture.columns.thread_gap and len(sums := self._cells.sums(number)) == 1:
            ((column, rate),) = sums.items()
            empty = [cell is blank for cell, blank in zip(cells, self._cells.empty(row), strict=True)]
            look = self._style("error" if column in picture.troubled else "foreground", bold=True)
            return with_figure(picture, cells, empty, column, Segment(short_number(rate, 5), look))
        return picture.across(cells)

    def _row(self, number: int, pointer: Pointer) -> list[Segment]:
        picture, row, cells = self.picture, self.picture.rows[number], self._with_target(number, pointer)
        pointed = pointer.visible and number == pointer.row and not pointer.carried
        if pointed and (column := picture.cursor(pointer)) in picture.visible:
            cells = cells.copy()
            place = column - picture.first_column
            cells[place] = self._under_cursor(cells[place], self._is_vacant(number, column))
        held = (pointer.selected or pointer.carried) and row.keys & (pointer.selected | pointer.carried)
        ink = "accent" if held or row.staged is not None else "primary" if pointed else "foreground"
        columns, node = picture.columns, picture.grid.nodes.get(row.nic)
        home = "" if node is None else f"n{node}"
        home = "" if columns.zoom is MapLevel.NODE else home.rjust(self._home_width)
        name_width = columns.label - columns.margin - len(row.tag) - len(home) - 2
        mark = _HELD if held else self._fold(number)
        margin = words_in(picture.palette, " " * columns.margin, "muted")
        return [
            *_head(picture.palette, mark, row.label, name_width, ink, row.tag, home),
            margin if columns.framed else self._sides.beyond(number, "◂", range(picture.first_column)),
            *self._worded(number, cells),
            *self._sides.beside(number),
        ]

    def _under_cursor(self, cell: Segment, vacant: bool) -> Segment:
        picture, text = self.picture, cell.text.strip()
        if not picture.columns.numbered:
            return picture.segment(("◆" if not vacant else "", self._style("background", "primary")))
        if len(text) > 1:
            framed = f"▏{text}▕" if len(text) + 2 <= picture.columns.cell else text
            return picture.segment((framed, (cell.style or Style()) + _CURSOR))
        return picture.segment((f"▏{text}▕", picture.palette.tinted("primary", 0.3)))

    def _fold(self, number: int) -> str:
        picture, row = self.picture, self.picture.rows[number]
        leads = number == picture.visible_rows[0] or picture.rows[number - 1].nic != row.nic
        return "▸" if row.members else "▾" if leads and row.nic in picture.foldable else " "

    @cached_property
    def _position(self) -> str:
        return captions.position(self.picture)

    def _detail(self, pointer: Pointer, position: str) -> list[Segment]:
        if not (text := printable(captions.detail(self.picture, pointer))):
            return []
        text = " " + captions.as_many_as_fit(text.split(" · "), " · ", self.picture.width - len(position) - 3)
        line = [Segment(text, self._style("accent" if pointer.carried else "foreground"))]
        if pointer.carried:
            line.append(captions.way_out(self.picture.palette))
        return self._ended(line, position)

    @cached_property
    def _legend(self) -> list[Segment]:
        line = list(captions.legend(self.picture))
        reserved = len(self._position) + 2 if self._position else 0
        room = self.picture.width - Segment.get_line_length(line) - reserved
        for entry in captions.marks(self.picture):
            if (width := Segment.get_line_length([*entry]) + 3) <= room:
                line, room = [*line, Segment("   ", self._style("muted")), *entry], room - width
        return self._ended(line, self._position)

    def _ended(self, line: list[Segment], position: str) -> list[Segment]:
        room = self.picture.width - Segment.get_line_length(line) - 1
        fits = position and len(position) < room
        return [*line, Segment(position.rjust(room), self._style("primary"))] if fits else line


@lru_cache(maxsize=256)
def _head(
    palette: Palette, mark: str, label: str, width: int, ink: str, tag: str, home: str
) -> list[Segment]:
    return merged(
        [
            words_in(palette, mark, "accent" if mark == _HELD else "muted"),
            words_in(palette, set_cell_size(printable(label), width), ink, True),
            words_in(palette, tag, "muted"),
            words_in(palette, home, "primary"),
        ]
    )


@lru_cache(maxsize=4096)
def _between(upper: Style, lower: Style, width: int) -> Segment:
    if upper.bgcolor == lower.bgcolor:
        return Segment(" " * width, upper)
    return Segment("▄" * width, in_paper_colour(lower, upper))
