"""The lines above the cells, which name nodes, cores and CPUs and can be dropped on."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from nictune.core.display.text import printable
from nictune.core.host.cpulist import format_list

from .frames import FOOT, SIDES, TOP, UNDER_TOP, Joints, frame_look
from .layout import RULER, Columns, MapLevel
from .picture import Cell, MapPicture, Pointer, placed


def header(picture: MapPicture, pointer: Pointer, scope: MapLevel) -> list[Segment]:
    columns, style = picture.columns, picture.palette.style
    cells = list(_headings(picture, pointer, scope))
    if scope is MapLevel.NODE:
        corner = picture.label(picture.grid.layer.name, style("foreground", bold=True))
        if not columns.scrolls:
            return [corner, *cells]
        before = _arrow(picture, "◂", range(picture.first_column))
        after = _arrow(picture, "▸", range(picture.visible.stop, len(columns.groups)))
        return [Segment(corner.text[:-1], corner.style), before, *cells, after]
    beside = [picture.aside(_packets(picture))] if scope is columns.zoom else []
    return [picture.label("CPU" if scope is MapLevel.CPU else "core"), *cells, *beside]


def _arrow(picture: MapPicture, arrow: str, beyond: range) -> Segment:
    """It raises the alarm for a full CPU that has scrolled out of view."""
    troubled = any(column in beyond for column in picture.columns.holding(picture.grid.full))
    return Segment(
        arrow if beyond else " ", picture.palette.alarm if troubled else picture.palette.style("primary")
    )


def homes(picture: MapPicture) -> list[Segment]:
    """Each node lists the NICs that sit on it."""
    width, style, cells = picture.columns.cell, picture.palette.style("primary"), []
    for column in picture.visible:
        node = picture.columns.groups[column][0].node
        names = printable(picture.grid.homes.get(node, "")) if node is not None else ""
        cut = names if cell_len(names) <= width else set_cell_size(names, width - 1) + "…"
        look = picture.palette.alarm if column in picture.troubled else style
        cells.append(Segment(set_cell_size(placed(cut, width), width), look))
    return [picture.label("home of"), *picture.across(cells), picture.aside(_packets(picture))]


def foot(picture: MapPicture) -> list[Segment]:
    rules = (Segment("─" * picture.columns.cell, _rule_look(picture, column)) for column in picture.visible)
    return [picture.label(""), *picture.across(rules, FOOT)]


def _packets(picture: MapPicture) -> str:
    return "pkts" if picture.grid.since_boot else "pkt/s"


def _rule_look(picture: MapPicture, column: int) -> Style:
    return frame_look(picture.palette, picture.columns.groups[column][0].node in picture.grid.homes)


def _joints(columns: Columns, scope: MapLevel) -> Joints:
    if scope is MapLevel.NODE:
        return TOP
    return (SIDES, UNDER_TOP, TOP)[columns.core_gap if scope is MapLevel.CORE else 0]


def _headings(picture: MapPicture, pointer: Pointer, scope: MapLevel) -> Iterator[Segment]:
    """A heading is centred on the part of its span that is in view."""
    columns, target, column = picture.columns, picture.target(pointer), picture.first_column
    joints = _joints(columns, scope)
    opening, gaps = picture.frames(joints)
    yield from opening
    while column < picture.visible.stop:
        stop = min(_span(columns, column, scope).stop, picture.visible.stop)
        width = columns.width(span := range(column, stop))
        text, look = _HEADINGS[scope](picture, column, width)
        aimed_at = target and column < target.stop and stop > target.start
        if aimed_at and scope >= min(pointer.scope or 0, columns.zoom):
            look = picture.palette.style("background", "accent", True)
        elif scope >= min(columns.zoom, MapLevel.CORE) and not picture.troubled.isdisjoint(span):
            whole = scope is columns.zoom and joints is not TOP
            look = picture.palette.alarm if whole else picture.palette.style("error", bold=True)
        elif scope is columns.zoom and pointer.visible and picture.cursor(pointer) in span:
            look = picture.palette.style("primary", columns.paper(column), True)
        if joints is SIDES:
            yield Segment(set_cell_size(text, width), look)
        else:
            rule, before = _rule_look(picture, column), (width - cell_len(text) + 1) // 2
            yield Segment("─" * before, rule)
            yield Segment(text, look)
            yield Segment("─" * (width - before - cell_len(text)), rule)
        yield from gaps.get(stop - 1, ())
        column = stop


def _span(columns: Columns, column: int, scope: MapLevel) -> range:
    """Tiles are too narrow for a number each, so they share one."""
    if scope is MapLevel.NODE or columns.numbered:
        return columns.span(column, scope)
    if columns.thread_gap:
        return columns.span(column, MapLevel.CORE)
    return range(column, min(column + RULER - columns.ruled(column) % RULER, columns.node(column).stop))


def _title(names: Sequence[str], width: int) -> str:
    """The first name that fits is taken, with a space on each side if there is room."""
    spaced = (each for name in names for each in (f" {name} ", name))
    return next((name for name in spaced if cell_len(name) <= width), "")


def _node(picture: MapPicture, column: int, width: int) -> Cell:
    node, style = picture.columns.groups[column][0].node, picture.palette.style
    home = picture.grid.homes.get(node) if node is not None else None
    names = ["no NUMA nodes", "all"] if node is None else [f"node {node}", f"n{node}"]
    if picture.columns.zoom is MapLevel.NODE:
        return _title(names, width), style(bold=True)
    names = [*(printable(f"{name} · {home}") for name in names), *names] if home else names
    return _title(names, width), style("primary" if home else "foreground", bold=True)


def _core(picture: MapPicture, column: int, width: int) -> Cell:
    columns, cpus = picture.columns, picture.columns.groups[column]
    number, ink = str(cpus[0].core), "foreground" if columns.zoom is MapLevel.CORE else "muted"
    look = picture.palette.style(ink, picture.columns.paper(column))
    if columns.core_gap:
        # Every core is worded alike, so the longest number decides.
        worded = width >= len(f"core {columns.groups[-1][0].core}")
        return _title([f"core {number}" if worded else number], width), look
    if not columns.numbered:
        return number if len(number) <= width else "", look
    return placed(f"core {number}" if width >= 7 + len(number) else number, width), look


def _cpu(picture: MapPicture, column: int, width: int) -> Cell:
    columns = picture.columns
    span = _span(columns, column, MapLevel.CPU)
    cpus = [columns.groups[each][0] for each in span]
    marks = "*" * any(cpu.isolated for cpu in cpus) + "×" * any(cpu.barred for cpu in cpus)
    text = f"{cpus[0].id}{marks}"
    if len(cpus) > 1:
        all_of_them = format_list(columns.cpus(span)) + marks
        text = all_of_them if len(all_of_them) <= width else f"{text}…"
    return placed(text, width), picture.palette.style("foreground", columns.paper(column))


_HEADINGS = {MapLevel.NODE: _node, MapLevel.CORE: _core, MapLevel.CPU: _cpu}
