"""Drawing the map, one line at a time, with the pointer on top."""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from ...core.map.grid import GRAVE, Row
from ...core.text import printable, si
from ..bars import bar
from . import captions
from .cells import Cells, in_paper_colour
from .hand import Hand
from .header import header, homes
from .layout import Part, Scope
from .scene import Scene

_CURSOR = Style(underline=True, bold=True)


class Painter:
    """A painter serves one picture, and redraws a line only if the pointer affects it."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self._cells, self._style = scene, Cells(scene), scene.palette.style
        self._drawn: dict[int, tuple[object, Strip]] = {}

    def line(self, y: int, hand: Hand) -> Strip:
        part, number = self.scene.line_at(y)
        state = self._pointer_state(part, number, hand)
        if y not in self._drawn or self._drawn[y][0] != state:
            segments = _merged(self._segments(part, number, hand))
            strip = Strip(segments, cell_len("".join([segment.text for segment in segments])))
            self._drawn[y] = state, strip.adjust_cell_length(self.scene.width, self._style())
        return self._drawn[y][1]

    def _pointer_state(self, part: Part, number: int, hand: Hand) -> object:
        """A line is redrawn only when this value changes."""
        match part:
            case Part.HEADER | Part.LEGEND | Part.DETAIL:
                return hand
            case Part.ROW | Part.SEAM | Part.PADDING:
                cursor = hand.cpu if part is Part.ROW and hand.visible and hand.row == number else None
                return cursor, hand.selected, hand.carried, self.scene.target(hand)
        return None

    def _segments(self, part: Part, number: int, hand: Hand) -> list[Segment]:
        scene, grid = self.scene, self.scene.grid
        match part:
            case Part.HEADER:
                return header(scene, hand, Scope(number))
            case Part.HOMES:
                return homes(scene)
            case Part.ROW:
                return self._row(number, hand)
            case Part.SEAM | Part.PADDING:
                return [
                    scene.label(""),
                    *scene.across(self._seam(number - (part is Part.SEAM), number, hand)),
                ]
            case Part.OTHERS:
                unit = "irqs" if grid.since_boot else "irq/s"
                return [scene.label("other"), *scene.across(self._cells.others()), scene.aside(unit)]
            case Part.SOFTIRQ:
                return self._loads(grid.packet_time, grid.softirq, grid.steal, grid.estimated)
            case Part.BUSY:
                return self._loads("busy", grid.busy, grid.steal)
            case Part.STEAL:
                return self._loads("steal", grid.steal, {})
            case Part.LEGEND:
                shared = (Part.DETAIL, 0) not in scene.lines
                return (self._detail(hand, self._position) if shared else []) or self._legend
            case Part.DETAIL:
                return self._detail(hand, "")
            case Part.WHY_EMPTY:
                why = printable(grid.why_empty) or "Every queue is idle, and idle rows are hidden."
                return [Segment(f" {why}", self._style("warning"))]
            case Part.BLANK:
                return []

    def _loads(
        self, name: str, percents: dict[int, float], steal: dict[int, float], estimated: bool = False
    ) -> list[Segment]:
        scene = self.scene
        if not percents and not scene.columns.numbered:
            return [scene.label(name), Segment("unknown", self._style("faint"))]
        unit = ("≈" if estimated else "") + ("%" if scene.columns.zoom is Scope.CPU else "max %")
        return [scene.label(name), *scene.across(self._cells.loads(percents, steal)), scene.aside(unit)]

    def _with_target(self, number: int, hand: Hand) -> list[Segment]:
        scene, cells = self.scene, self._cells.of_row(number)
        target, visible = scene.target(hand), scene.visible
        if not target:
            return cells
        cells, carried = cells.copy(), not hand.carried.isdisjoint(scene.rows[number].keys)
        for column in range(max(target.start, visible.start), min(target.stop, visible.stop)):
            cell = cells[column - visible.start]
            if carried:
                cell = scene.segment(("◆", self._style("background", "accent", True)))
            elif cell.text.strip() in ("", "·", "○"):
                cell = Segment(cell.text, self._target_style)
            cells[column - visible.start] = cell
        return cells

    @cached_property
    def _target_style(self) -> Style:
        return self.scene.palette.tinted("accent", 0.12)

    def _seam(self, above: int, below: int, hand: Hand) -> list[Segment]:
        scene = self.scene
        outside = [Segment("", self._style())] * len(scene.visible)
        rows = (
            self._with_target(row, hand) if 0 <= row < len(scene.rows) else outside for row in (above, below)
        )
        return [
            _between(upper.style, lower.style, scene.columns.cell) for upper, lower in zip(*rows, strict=True)
        ]

    def _row(self, number: int, hand: Hand) -> list[Segment]:
        scene, row, cells = self.scene, self.scene.rows[number], self._with_target(number, hand)
        pointed = hand.visible and number == hand.row and not hand.carried
        if pointed and (column := scene.cursor(hand)) in scene.visible:
            cells = cells.copy()
            cells[column - scene.first_column] = self._under_cursor(cells[column - scene.first_column])
        held = bool(hand.selected or hand.carried) and not row.keys.isdisjoint(hand.selected | hand.carried)
        ink = "accent" if held or row.staged is not None else "primary" if pointed else "foreground"
        name_width = scene.columns.label - len(row.tag) - 2
        return [
            Segment("▌", self._style("accent"))
            if held
            else Segment(self._fold(number), self._style("muted")),
            Segment(set_cell_size(printable(row.label), name_width), self._style(ink, bold=True)),
            Segment(row.tag, self._style("muted")),
            self._beyond(number, "◂", range(scene.first_column)),
            *scene.across(cells),
            *self._beside(number),
        ]

    def _under_cursor(self, cell: Segment) -> Segment:
        scene, text = self.scene, cell.text.strip()
        if not scene.columns.numbered:
            return scene.segment(("◆" if text.strip("·") else "", self._style("background", "primary")))
        if len(text) > 1:
            framed = f"▏{text}▕" if len(text) + 2 <= scene.columns.cell else text
            return scene.segment((framed, (cell.style or Style()) + _CURSOR))
        return scene.segment((f"▏{text}▕", scene.palette.tinted("primary", 0.3)))

    def _fold(self, number: int) -> str:
        scene, row = self.scene, self.scene.rows[number]
        leads = number == scene.visible_rows[0] or scene.rows[number - 1].nic != row.nic
        return "▸" if row.members else "▾" if leads and row.nic in scene.foldable else " "

    def _beyond(self, number: int, arrow: str, columns: range) -> Segment:
        """An arrow points to a staged mark or to interrupts that have scrolled out of view."""
        scene, row = self.scene, self.scene.rows[number]
        if columns and any(column in columns for column in scene.columns.holding(row.arrivals)):
            return Segment(arrow, self._style("accent"))
        if columns and any(rate and column in columns for column, rate in self._cells.sums(number).items()):
            return Segment(arrow, self._style("primary"))
        return Segment(" ", self._style("muted"))

    def _beside(self, number: int) -> Iterator[Segment]:
        scene, columns, row, style = self.scene, self.scene.columns, self.scene.rows[number], self._style
        words = captions.warnings(scene, row)
        dropping = row.members and scene.grid.drops(row.nic) and not scene.grid.since_boot
        alarm = "error" if dropping or GRAVE.intersection(row.warnings) else "warning"
        if columns.packets:
            ink = "muted" if row.packets is None else "foreground"
            if lead := columns.scrolls:
                yield self._beyond(number, "▸", range(scene.visible.stop, len(columns.groups)))
            yield Segment(si(row.packets).rjust(columns.packets - 1 - lead), style(ink))
        yield Segment("!" if words and columns.notes < 8 else " ", style(alarm, bold=True))
        if columns.bar:
            filled, rest = bar((row.packets or 0) / self._busiest[bool(row.members)], columns.bar - 1)
            yield from (Segment(filled, style("primary")), Segment(f"{rest} ", style("panel")))
        if columns.notes >= 8:
            yield self._note(row, words, alarm)

    def _note(self, row: Row, words: list[str], alarm: str) -> Segment:
        """A note is never cut short: half a number is a wrong number."""
        room = self.scene.columns.notes
        if row.staged is not None:
            wordings, ink = [captions.staged(row), "staged"], "accent"
        elif row.estimated and not words:
            wordings, ink = [f"{si(row.total)} {self.scene.grid.unit} in all"], "muted"
        else:
            note = _as_many_as_fit(words, ", ", room)
            wordings, ink = [note, note.lstrip("0123456789 "), "!"], alarm
        return Segment(next((each for each in wordings if len(each) <= room), ""), self._style(ink))

    @cached_property
    def _busiest(self) -> tuple[float, float]:
        """The pair holds the most packets of any queue, and of any folded NIC."""
        queues = max(row.packets or 0 for row in self.scene.grid.rows)
        nics = max((row.packets or 0 for row in self.scene.rows if row.members), default=0)
        return queues or 1, nics or 1

    @cached_property
    def _position(self) -> str:
        return captions.position(self.scene)

    def _detail(self, hand: Hand, position: str) -> list[Segment]:
        if not (text := printable(captions.detail(self.scene, hand))):
            return []
        text = " " + _as_many_as_fit(text.split(" · "), " · ", self.scene.width - len(position) - 3)
        line = [Segment(text, self._style("accent" if hand.carried else "foreground"))]
        return self._ended(line, position)

    @cached_property
    def _legend(self) -> list[Segment]:
        line = list(captions.legend(self.scene))
        reserved = len(self._position) + 2 if self._position else 0
        room = self.scene.width - Segment.get_line_length(line) - reserved
        for mark, ink, meaning in captions.marks(self.scene):
            if (room := room - len(mark) - len(meaning) - 4) >= 0:
                line += (
                    Segment(f"   {mark}", self._style(ink, bold=True)),
                    Segment(f" {meaning}", self._style("muted")),
                )
        return self._ended(line, self._position)

    def _ended(self, line: list[Segment], position: str) -> list[Segment]:
        room = self.scene.width - Segment.get_line_length(line) - 1
        fits = position and len(position) < room
        return [*line, Segment(position.rjust(room), self._style("primary"))] if fits else line


@lru_cache(maxsize=4096)
def _between(upper: Style, lower: Style, width: int) -> Segment:
    if upper.bgcolor == lower.bgcolor:
        return Segment(" " * width, upper)
    return Segment("▄" * width, in_paper_colour(lower, upper))


def _as_many_as_fit(words: list[str], between: str, width: int) -> str:
    count = len(words)
    while count > 1 and cell_len(between.join(words[:count])) > width:
        count -= 1
    return between.join(words[:count])


def _merged(segments: Iterable[Segment]) -> list[Segment]:
    """Unlike `Strip.simplify`, this compares by identity: the palette makes each style once."""
    merged: list[Segment] = []
    look, more = None, ""
    for segment in segments:
        if segment.style is look:
            more += segment.text
        elif segment.text:
            if more:
                merged[-1], more = Segment(merged[-1].text + more, look), ""
            merged.append(segment)
            look = segment.style
    return [*merged[:-1], Segment(merged[-1].text + more, look)] if more else merged
