"""The line of words under the map."""

from ...core.cpulist import format_list
from ...core.grid import Grid
from ...core.text import listed, si
from .hand import Hand
from .layout import Columns, Scope


def detail(grid: Grid, hand: Hand, columns: Columns) -> str:
    if hand.carried:
        return _carrying(grid, hand, columns)
    if not hand.visible or not grid.rows:
        return ""
    row, cpu = grid.rows[hand.row], columns.cpus[hand.column]
    rate = None if row.cells is None else row.cells.get(cpu.id, 0.0)
    place = f"CPU {cpu.id} (core {cpu.core}{'' if cpu.node is None else f', node {cpu.node}'})"
    figure = f"{'an estimated ' * row.estimated}{si(rate)} {grid.unit}"
    figure += f" of {si(row.total)} in all" * row.estimated
    facts = [f"{row.label} on {place}: {figure}", f"allowed on {format_list(row.allowed)}"]
    return " · ".join([*facts, *row.warnings])


def _carrying(grid: Grid, hand: Hand, columns: Columns) -> str:
    names = listed([row.label for row in grid.rows if row.key in hand.carried], 3)
    if hand.scope is None:
        return f"{names}: let go here to cancel"
    cpu = columns.cpus[hand.column]
    if cpu.barred and hand.scope is Scope.CPU:
        return f"not CPU {cpu.id}: {cpu.barred}"
    cpus = format_list(columns.cpus[column].id for column in columns.span(hand.column, hand.scope))
    places = {
        Scope.CPU: f"CPU {cpu.id}",
        Scope.CORE: f"core {cpu.core} (CPUs {cpus})",
        Scope.NODE: "all CPUs" if cpu.node is None else f"node {cpu.node} (CPUs {cpus})",
    }
    return f"{names} → {places[hand.scope]}    ↑↓ CPU, core, node    esc cancels"
