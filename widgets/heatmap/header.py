"""The lines above the cells, which name nodes, cores and CPUs and can be dropped on."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment

from nictune.core.display.text import printable

from .layout import RULER, Columns, MapLevel
from .picture import Cell, MapPicture, Pointer, placed


def header(picture: MapPicture, pointer: Pointer, scope: MapLevel) -> list[Segment]:
    columns, style = picture.columns, picture.palette.style
    cells = list(_headings(picture, pointer, scope))
    if scope is MapLevel.NODE:
        corner = picture.label(picture.grid.layer.name, style("foreground", bold=True))
        more = picture.visible.stop < len(columns.groups)
        before = Segment("◂" if picture.first_column else " ", style("primary"))
        after = Segment("▸" if more and columns.packets else "", style("primary"))
        return [Segment(corner.text[:-1], corner.style), before, *cells, after]
    beside = [picture.aside(_packets(picture))] if scope is columns.zoom else []
    return [picture.label("CPU" if scope is MapLevel.CPU else "core"), *cells, *beside]


def homes(picture: MapPicture) -> list[Segment]:
    """Each node lists the NICs that sit on it."""
    width, style, cells = picture.columns.cell, picture.palette.style("primary", "surface"), []
    for column in picture.visible:
        node = picture.columns.groups[column][0].node
        names = printable(picture.grid.homes.get(node, "")) if node is not None else ""
        cut = names if cell_len(names) <= width else set_cell_size(names, width - 1) + "…"
        cells.append(Segment(set_cell_size(placed(cut, width), width), style))
    return [picture.label("home of"), *picture.across(cells), picture.aside(_packets(picture))]


def _packets(picture: MapPicture) -> str:
    return "pkts" if picture.grid.since_boot else "pkt/s"


def _headings(picture: MapPicture, pointer: Pointer, scope: MapLevel) -> Iterator[Segment]:
    """A heading is centred on the part of its span that is in view."""
    columns, target, column = picture.columns, picture.target(pointer), picture.first_column
    while column < picture.visible.stop:
        stop = min(_span(columns, column, scope).stop, picture.visible.stop)
        width = columns.starts[stop - 1] + columns.cell - columns.starts[column]
        text, look = _HEADINGS[scope](picture, column, width)
        aimed_at = target and column < target.stop and stop > target.start
        if aimed_at and scope >= min(pointer.scope or 0, columns.zoom):
            look = picture.palette.style("background", "accent", True)
        elif scope is columns.zoom and pointer.visible and column <= picture.cursor(pointer) < stop:
            look = picture.palette.style("primary", picture.columns.paper(column), True)
        yield Segment(set_cell_size(text, width), look)
        if gap := picture.gaps.get(stop - 1):
            yield gap
        column = stop


def _span(columns: Columns, column: int, scope: MapLevel) -> range:
    """Tiles are too narrow for a number each, so they share one."""
    if scope is MapLevel.NODE or columns.numbered:
        return columns.span(column, scope)
    return range(column, min(column + RULER - columns.ruled(column) % RULER, columns.node(column).stop))


def _node(picture: MapPicture, column: int, width: int) -> Cell:
    node, style = picture.columns.groups[column][0].node, picture.palette.style
    home = picture.grid.homes.get(node) if node is not None else None
    names = ["no NUMA nodes", "all"] if node is None else [f"node {node}", f"n{node}"]
    if picture.columns.zoom is MapLevel.NODE:
        name = next((name for name in names if len(name) <= width), "")
        return placed(name, width), style("foreground", "surface")
    names = [printable(f"node {node} · {home}"), *names] if home else names
    name = next((f" {name} " for name in names if cell_len(name) + 2 <= width), "")
    return name.center(width, "─"), style("primary" if home else "muted", bold=bool(home))


def _core(picture: MapPicture, column: int, width: int) -> Cell:
    columns, cpus = picture.columns, picture.columns.groups[column]
    number, ink = str(cpus[0].core), "foreground" if columns.zoom is MapLevel.CORE else "muted"
    look = picture.palette.style(ink, picture.columns.paper(column))
    if not columns.numbered:
        return number if len(number) <= width else "", look
    return placed(f"core {number}" if width >= 7 + len(number) else number, width), look


def _cpu(picture: MapPicture, column: int, width: int) -> Cell:
    (cpu,) = picture.columns.groups[column]
    text = f"{cpu.id}{'*' if cpu.isolated else ''}{'×' if cpu.barred else ''}"
    return placed(text, width), picture.palette.style("foreground", picture.columns.paper(column))


_HEADINGS = {MapLevel.NODE: _node, MapLevel.CORE: _core, MapLevel.CPU: _cpu}
