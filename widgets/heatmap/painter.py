"""Drawing the heatmap, one line at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from rich.cells import set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from ...core.cpulist import format_list
from ...core.grid import GRAVE, Grid, Row
from ...core.text import UNKNOWN, printable, round_si, si
from ..bars import bar
from ..palette import Palette
from .captions import detail
from .hand import Hand
from .layout import Columns, Part, Scope

_CURSOR = Style(underline=True, bold=True)
_ESTIMATE = Style(italic=True, bold=False)

Cell = tuple[str, Style]


def short_number(value: float, width: int) -> str:
    """Three characters cannot hold 840k, so that becomes .8M."""
    text = si(value, max(width, 4))
    if len(text) <= width:
        return text
    return f"{float(text[:-1]):.0f}{text[-1]}" if "." in text else _as_tenths(text)


def _as_tenths(text: str) -> str:
    tenths, suffix = round(int(text[:-1]) / 100), "kMGTPE"["kMGTPE".index(text[-1]) + 1]
    return f".{tenths}{suffix}" if tenths < 10 else f"1{suffix}"


def _placed(text: str, width: int) -> str:
    """Centred; but in narrow cells numbers stand to the right, or their neighbours would run into them."""
    if width <= 4 and text[-1:].isalnum():
        return text.rjust(width)
    return " " * ((width - len(text) + 1) // 2) + text


@dataclass(frozen=True)
class Painter:
    grid: Grid
    full_scale: float
    columns: Columns
    lines: tuple[tuple[Part, int], ...]
    scrolled: int
    hand: Hand
    palette: Palette
    width: int

    def line(self, y: int) -> Strip:
        part, number = self.lines[y] if y < len(self.lines) else (Part.BLANK, 0)
        plain = self.palette.style()
        return Strip(self._segments(part, number)).adjust_cell_length(self.width, plain).simplify()

    def _segments(self, part: Part, number: int) -> list[Segment]:
        match part:
            case Part.HEADER:
                return self._header(Scope(number))
            case Part.ROW:
                return self._row(number)
            case Part.SEAM | Part.PADDING:
                above = number - 1 if part is Part.SEAM else number
                return [self._label(""), *self._cells(lambda column: self._seam(above, number, column))]
            case Part.OTHERS:
                return [self._label("other"), *self._cells(self._other), self._aside("irq/s")]
            case Part.SOFTIRQ:
                return self._loads(self.grid.packet_time, self.grid.softirq)
            case Part.BUSY:
                return self._loads("busy", self.grid.busy)
            case Part.LEGEND if not self.hand.carried or (Part.DETAIL, 0) in self.lines:
                return list(self._legend())
            case Part.LEGEND | Part.DETAIL:
                text = printable(detail(self.grid, self.hand, self.columns))
                return [Segment(f" {text}", self.palette.style("accent" if self.hand.carried else "muted"))]
            case Part.WHY_EMPTY:
                return [Segment(f" {printable(self.grid.why_empty)}", self.palette.style("warning"))]
            case Part.BLANK:
                return []

    def _label(self, text: str, style: Style | None = None) -> Segment:
        return Segment(set_cell_size(f" {text}", self.columns.label), style or self.palette.style("muted"))

    def _aside(self, text: str) -> Segment:
        width = self.columns.packets
        return Segment(text.rjust(6)[:width], self.palette.style("muted"))

    def _cells(self, cell: Callable[[int], Cell], scope: Scope = Scope.CPU) -> Strip:
        """The part of a line that scrolls. `cell` is asked once for each visible CPU, core or node."""
        columns, plain = self.columns, self.palette.style("faint")
        first = columns.span(columns.at(columns.label, self.scrolled) or 0, scope).start
        segments, x, column = [], columns.starts[first], first
        while column < len(columns.cpus) and x < self.scrolled + columns.window:
            if gap := columns.starts[column] - x:
                divides = columns.cpus[column].node != columns.cpus[column - 1].node and gap > 1
                segments.append(Segment(("│" if divides else "").center(gap), plain))
            text, style = cell(column)
            following = columns.span(column, scope).stop
            x = columns.starts[following - 1] + columns.cell
            width = x - columns.starts[column]
            segments.append(Segment(set_cell_size(_placed(text, width), width), style))
            column = following
        start = self.scrolled - columns.starts[first]
        return Strip(segments).crop(start, start + columns.window).adjust_cell_length(columns.window, plain)

    @cached_property
    def _target(self) -> range:
        if not self.hand.carried or self.hand.scope is None:
            return range(0)
        return self.columns.span(self.hand.column, self.hand.scope)

    def _header(self, scope: Scope) -> list[Segment]:
        cells = self._cells(lambda column: self._heading(scope, column), scope)
        if scope is Scope.CPU:
            return [self._label("CPU"), *cells, self._aside("pkt/s")]
        if scope is Scope.CORE:
            more = self.scrolled + self.columns.window < self.columns.total
            return [self._label("core ◂" if self.scrolled else "core"), *cells, self._aside("▸" * more)]
        return [self._label(self.grid.layer.name, self.palette.style("foreground", bold=True)), *cells]

    def _heading(self, scope: Scope, column: int) -> Cell:
        cpu, span, style = self.columns.cpus[column], self.columns.span(column, scope), self.palette.style
        width = self.columns.starts[span[-1]] + self.columns.cell - self.columns.starts[column]
        if scope is Scope.NODE:
            home = self.grid.homes.get(cpu.node) if cpu.node is not None else None
            name = "no NUMA nodes" if cpu.node is None else f"node {cpu.node}" + f" · {home}" * bool(home)
            text, look = (
                f" {printable(name)} ".center(width, "─"),
                style("primary" if home else "muted", bold=bool(home)),
            )
        elif scope is Scope.CORE:
            text, look = (
                f"core {cpu.core}" if width >= 8 else str(cpu.core),
                style("muted", self._paper(column)),
            )
        else:
            pointed = self.hand.visible and column == self.hand.column
            text = f"{cpu.id}{'*' * cpu.isolated}{'×' * bool(cpu.barred)}"
            look = style("primary" if pointed else "foreground", self._paper(column), pointed)
        if column in self._target and self.hand.scope is not None and scope >= self.hand.scope:
            look = style("background", "accent", True)
        return text, look

    def _paper(self, column: int) -> str:
        """Where cores have no gap between them, alternating shades keep siblings together."""
        packed = not self.columns.core_gap
        return "panel" if packed and self.columns.cpus[column].core % 2 else "surface"

    def _cell(self, number: int, column: int) -> Cell:
        row, cpu, palette = self.grid.rows[number], self.columns.cpus[column].id, self.palette
        rate = row.cells.get(cpu, 0.0) if row.cells else 0.0
        staged = row.staged is not None and cpu in row.staged
        if column in self._target and row.key in self.hand.carried:
            return "◆", palette.style("background", "accent", True)
        narrowed = row.estimated and row.staged != row.allowed
        if staged and (narrowed or not (rate and cpu in row.allowed)):
            return "[+]", palette.tinted("accent", 0.25)
        if rate and row.estimated:
            figure = short_number(rate, min(4, self.columns.cell - 2)) if self.columns.cell > 4 else ""
            return f"≈{figure}", palette.heat(rate / self.full_scale) + _ESTIMATE
        if rate:
            room = self.columns.cell if self.columns.cell <= 4 else min(5, self.columns.cell - 1)
            return short_number(rate, room), palette.heat(rate / self.full_scale)
        if column in self._target:
            return "·", palette.tinted("accent", 0.12)
        if cpu in row.allowed:
            return "○" if row.cells is not None else "?", palette.style("muted", self._paper(column))
        return "·", palette.style("faint", self._paper(column))

    def _seam(self, above: int, below: int, column: int) -> Cell:
        rows, plain = range(len(self.grid.rows)), self.palette.style()
        upper, lower = (self._cell(row, column)[1] if row in rows else plain for row in (above, below))
        if upper.bgcolor == lower.bgcolor:
            return "", upper
        return "▄" * self.columns.cell, Style(color=lower.bgcolor, bgcolor=upper.bgcolor)

    def _row(self, number: int) -> list[Segment]:
        row, hand, style = self.grid.rows[number], self.hand, self.palette.style
        pointed = hand.visible and number == hand.row and not hand.carried

        def cell(column: int) -> Cell:
            text, look = self._cell(number, column)
            if pointed and column == hand.column:
                return (
                    (text, look + _CURSOR)
                    if len(text) > 1
                    else (f"▏{text}▕", self.palette.tinted("primary", 0.3))
                )
            return text, look

        held = row.key in hand.selected or row.key in hand.carried
        ink = "accent" if held or row.staged is not None else "primary" if pointed else "foreground"
        name_width = self.columns.label - len(row.tag) - 2
        return [
            Segment("▌" if held else " ", style("accent")),
            Segment(set_cell_size(printable(row.label), name_width), style(ink, bold=True)),
            Segment(f"{row.tag} ", style("muted")),
            *self._cells(cell),
            *self._beside(row),
        ]

    def _beside(self, row: Row) -> Iterator[Segment]:
        columns, style = self.columns, self.palette.style
        alarm = "error" if GRAVE.intersection(row.warnings) else "warning"
        if columns.packets:
            flag = "!" if row.warnings and columns.notes < 8 else " "
            yield Segment(
                si(row.packets).rjust(columns.packets - 1),
                style("muted" if row.packets is None else "foreground"),
            )
            yield Segment(flag, style(alarm, bold=True))
        if columns.bar:
            busiest = max(other.packets or 0 for other in self.grid.rows) or 1
            filled, rest = bar((row.packets or 0) / busiest, columns.bar - 1)
            yield from (Segment(filled, style("primary")), Segment(f"{rest} ", style("panel")))
        if columns.notes >= 8 and row.staged is not None:
            yield Segment(f"staged: {format_list(row.staged)}", style("accent"))
        elif columns.notes >= 8 and row.estimated and not row.warnings:
            yield Segment(f"{si(row.total)} {self.grid.unit} in all", style("muted"))
        elif columns.notes >= 8:
            words = list(row.warnings)
            while len(words) > 1 and len(", ".join(words)) > columns.notes:
                words.pop()
            yield Segment(", ".join(words), style(alarm))

    def _other(self, column: int) -> Cell:
        if self.grid.others is None:
            return "?", self.palette.style("faint")
        rate = self.grid.others.get(self.columns.cpus[column].id, 0.0)
        return short_number(rate, min(4, max(3, self.columns.cell - 1))) if rate else "·", self.palette.style(
            "muted"
        )

    def _loads(self, name: str, percents: dict[int, float]) -> list[Segment]:
        def cell(column: int) -> Cell:
            percent = percents.get(self.columns.cpus[column].id)
            if percent is None:
                return UNKNOWN, self.palette.style("faint", "surface")
            return f"{percent:.0f}", self.palette.load(percent)

        return [self._label(name), *self._cells(cell), self._aside("%")]

    def _legend(self) -> Iterator[Segment]:
        style, steps = self.palette.style, 12 if self.width < 100 else 24
        yield Segment(f" {self.grid.unit}".ljust(self.columns.label) + "0 ", style("muted"))
        yield from (Segment(" ", self.palette.heat(step / (steps - 1))) for step in range(steps))
        yield Segment(f" {round_si(self.full_scale)}", style("muted"))
        marks = (
            [("○", "muted", "allowed")]
            if any(row.allowed - set(row.cells or ()) for row in self.grid.rows)
            else []
        )
        marks += [("[+]", "accent", "staged")] * any(row.staged is not None for row in self.grid.rows)
        flagged = (
            self.columns.packets and self.columns.notes < 8 and any(row.warnings for row in self.grid.rows)
        )
        marks += [("!", "warning", "remote, shared or full")] * bool(flagged)
        marks += [("*", "foreground", "isolated")] * any(cpu.isolated for cpu in self.columns.cpus)
        marks += [("≈", "foreground", "estimate")] * any(row.estimated for row in self.grid.rows)
        marks += [("×", "foreground", "not bindable")] * any(cpu.barred for cpu in self.columns.cpus)
        shown = sum(part is Part.ROW for part, _ in self.lines)
        marks += [("↕", "primary", f"{shown} of {len(self.grid.rows)} rows")] * (shown < len(self.grid.rows))
        for mark, ink, meaning in marks:
            yield Segment(f"   {mark}", style(ink, bold=True))
            yield Segment(f" {meaning}", style("muted"))
