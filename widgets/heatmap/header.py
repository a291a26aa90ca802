"""The lines above the cells, which name nodes, cores and CPUs and can be dropped on."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment

from ...core.text import printable
from .hand import Hand
from .layout import RULER, Scope
from .scene import Cell, Scene, placed


def header(scene: Scene, hand: Hand, scope: Scope) -> list[Segment]:
    columns, style = scene.columns, scene.palette.style
    cells = list(_headings(scene, hand, scope))
    if scope is Scope.NODE:
        corner = scene.label(scene.grid.layer.name, style("foreground", bold=True))
        more = scene.visible.stop < len(columns.groups)
        before = Segment("◂" if scene.first_column else " ", style("primary"))
        after = Segment("▸" if more and columns.packets else "", style("primary"))
        return [Segment(corner.text[:-1], corner.style), before, *cells, after]
    beside = [scene.aside(_packets(scene))] if scope is columns.zoom else []
    return [scene.label("CPU" if scope is Scope.CPU else "core"), *cells, *beside]


def homes(scene: Scene) -> list[Segment]:
    """Each node lists the NICs that sit on it."""
    width, style, cells = scene.columns.cell, scene.palette.style("primary", "surface"), []
    for column in scene.visible:
        node = scene.columns.groups[column][0].node
        names = printable(scene.grid.homes.get(node, "")) if node is not None else ""
        cut = names if cell_len(names) <= width else set_cell_size(names, width - 1) + "…"
        cells.append(Segment(set_cell_size(placed(cut, width), width), style))
    return [scene.label("home of"), *scene.across(cells), scene.aside(_packets(scene))]


def _packets(scene: Scene) -> str:
    return "pkts" if scene.grid.since_boot else "pkt/s"


def _headings(scene: Scene, hand: Hand, scope: Scope) -> Iterator[Segment]:
    """A heading is centred on the part of its span that is in view."""
    columns, target, column = scene.columns, scene.target(hand), scene.first_column
    while column < scene.visible.stop:
        stop = min(_span(scene, column, scope).stop, scene.visible.stop)
        width = columns.starts[stop - 1] + columns.cell - columns.starts[column]
        text, look = _HEADINGS[scope](scene, column, width)
        if (
            target
            and column < target.stop
            and stop > target.start
            and scope >= min(hand.scope or 0, columns.zoom)
        ):
            look = scene.palette.style("background", "accent", True)
        elif scope is columns.zoom and hand.visible and column <= scene.cursor(hand) < stop:
            look = scene.palette.style("primary", scene.columns.paper(column), True)
        yield Segment(set_cell_size(text, width), look)
        if gap := scene.gaps.get(stop - 1):
            yield gap
        column = stop


def _span(scene: Scene, column: int, scope: Scope) -> range:
    """Tiles are too narrow for a number each, so they share one."""
    if scope is Scope.NODE or scene.columns.numbered:
        return scene.columns.span(column, scope)
    return range(
        column, min(column + RULER - scene.columns.ruled(column) % RULER, scene.columns.node(column).stop)
    )


def _node(scene: Scene, column: int, width: int) -> Cell:
    node, style = scene.columns.groups[column][0].node, scene.palette.style
    home = scene.grid.homes.get(node) if node is not None else None
    names = ["no NUMA nodes", "all"] if node is None else [f"node {node}", f"n{node}"]
    if scene.columns.zoom is Scope.NODE:
        name = next((name for name in names if len(name) <= width), "")
        return placed(name, width), style("foreground", "surface")
    names = [printable(f"node {node} · {home}"), *names] if home else names
    name = next((f" {name} " for name in names if cell_len(name) + 2 <= width), "")
    return name.center(width, "─"), style("primary" if home else "muted", bold=bool(home))


def _core(scene: Scene, column: int, width: int) -> Cell:
    columns, cpus = scene.columns, scene.columns.groups[column]
    number, ink = str(cpus[0].core), "foreground" if columns.zoom is Scope.CORE else "muted"
    look = scene.palette.style(ink, scene.columns.paper(column))
    if not columns.numbered:
        return number if len(number) <= width else "", look
    return placed(f"core {number}" if width >= 7 + len(number) else number, width), look


def _cpu(scene: Scene, column: int, width: int) -> Cell:
    (cpu,) = scene.columns.groups[column]
    text = f"{cpu.id}{'*' if cpu.isolated else ''}{'×' if cpu.barred else ''}"
    return placed(text, width), scene.palette.style("foreground", scene.columns.paper(column))


_HEADINGS = {Scope.NODE: _node, Scope.CORE: _core, Scope.CPU: _cpu}
