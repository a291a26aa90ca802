"""The words under the map: the legend, and the detail of one cell or of a drag."""

from collections.abc import Iterator
from functools import lru_cache

from rich.segment import Segment

from ...core.cpulist import format_list
from ...core.map.grid import Row
from ...core.map.outline import count_warnings
from ...core.text import counted, listed, round_si, si
from ..keyhints import hint
from ..palette import Palette
from .cells import allowed_mark
from .hand import Hand
from .layout import Scope
from .scene import Scene


def unit(scene: Scene) -> str:
    return f"{scene.grid.unit} since boot" if scene.grid.since_boot else scene.grid.unit


def warnings(scene: Scene, row: Row) -> list[str]:
    if not row.members:
        return list(row.warnings)
    drops = scene.grid.drops(row.nic)
    dropping = [f"drops {si(drops, 4)}{'' if scene.grid.since_boot else '/s'}"] if drops else []
    return [*dropping, *(f"{count} {warning}" for warning, count in count_warnings(row.members))]


def detail(scene: Scene, hand: Hand) -> str:
    if hand.carried:
        return _carrying(scene, hand)
    if not scene.rows or not (hand.visible or hand.hover):
        return ""
    number, column = hand.hover or (hand.row, scene.cursor(hand))
    row = scene.rows[number]
    facts = [_figure(scene, row, column), *_staging(row), *warnings(scene, row), *_loads(scene, column)]
    if not row.members:
        facts.append(f"allowed on {format_list(row.allowed)}")
    elif unknown := sum(member.cells is None for member in row.members):
        facts.append(f"{unknown} unknown")
    return " · ".join([*facts, *_surroundings(scene, column)])


def _figure(scene: Scene, row: Row, column: int) -> str:
    columns, cpus = scene.columns, scene.columns.cpus([column])
    rates = {cpu: rate for cpu, rate in (row.cells or {}).items() if cpu in cpus and rate}
    figure = si(None if row.cells is None else sum(rates.values()))
    about, whole = ("an estimated ", f" of {si(row.total)} in all") if row.estimated else ("", "")
    place = _name(scene, column, columns.zoom)
    if columns.zoom is not Scope.CPU and rates and not row.estimated:
        place += f", CPU {min(rates)}" if len(rates) == 1 else f", {counted(len(rates), 'CPU')}"
    return f"{row.label} on {place}: {about}{figure} {unit(scene)}{whole}"


def _staging(row: Row) -> list[str]:
    return [] if row.staged is None else [staged(row)]


def staged(row: Row) -> str:
    if row.members:
        return f"{sum(member.staged is not None for member in row.members)} staged"
    return f"staged: {format_list(row.staged or ())}"


def _loads(scene: Scene, column: int) -> list[str]:
    grid, upto = scene.grid, "up to " if len(scene.columns.groups[column]) > 1 else ""
    loads = ((grid.packet_time, grid.softirq), ("busy", grid.busy), ("steal", grid.steal))
    percents = ((name, scene.columns.highest(percents).get(column)) for name, percents in loads)
    return [f"{name} {upto}{percent:.0f}%" for name, percent in percents if percent is not None]


def _surroundings(scene: Scene, column: int) -> list[str]:
    columns = scene.columns
    wider = [_name(scene, column, scope) for scope in reversed(Scope) if scope < columns.zoom]
    if columns.groups[column][0].node is None:
        wider = wider[:-1]
    members = [] if columns.zoom is Scope.CPU else [f"CPUs {format_list(columns.cpus([column]))}"]
    return [", ".join([*members, *wider])]


def _name(scene: Scene, column: int, scope: Scope) -> str:
    number = scope.of(scene.columns.groups[column][0])
    return "all CPUs" if number is None else f"{('node', 'core', 'CPU')[scope]} {number}"


def _carrying(scene: Scene, hand: Hand) -> str:
    labels = [row.label for row in scene.grid.rows if row.key in hand.carried]
    names = listed(labels) if len(labels) <= 3 else f"{len(labels)} queues"
    if hand.scope is None:
        return f"{names}: let go here to cancel"
    columns, column = scene.columns, scene.cursor(hand)
    scope, cpu = min(hand.scope, columns.zoom), columns.groups[column][0]
    if cpu.barred and scope is Scope.CPU:
        return f"not CPU {cpu.id}: {cpu.barred}"
    place = _name(scene, column, scope)
    if scope is not Scope.CPU and scope.of(cpu) is not None:
        place += f" (CPUs {format_list(columns.cpus(scene.target(hand)))})"
    aims = ("", "↑↓ core, node    ", "↑↓ CPU, core, node    ")[columns.zoom]
    return f"{names} → {place}    {aims}esc cancels"


def legend(scene: Scene) -> Iterator[Segment]:
    palette, steps = scene.palette, 8 if scene.width < 100 else 24
    name = f" {unit(scene)} ".ljust(scene.columns.label)
    yield Segment(name, palette.style("warning" if scene.grid.since_boot else "muted"))
    yield Segment("0 ", palette.style("muted"))
    yield from _ramp(palette, steps)
    yield Segment(f" {_full_scale(scene)}", palette.style("muted"))


@lru_cache(maxsize=4)
def _ramp(palette: Palette, steps: int) -> tuple[Segment, ...]:
    return tuple(Segment(" ", palette.heat(step / (steps - 1))) for step in range(steps))


def _full_scale(scene: Scene) -> str:
    folded = sum(bool(row.members) for row in scene.rows)
    if 0 < folded < len(scene.rows) and scene.scale.nic != scene.scale.queue:
        return f"{round_si(scene.scale.queue)}, NICs {round_si(scene.scale.nic)}"
    return round_si(scene.scale.nic if folded else scene.scale.queue)


def marks(scene: Scene) -> list[tuple[str, str, str]]:
    """Each mark in use comes with its ink and meaning, the most needed first."""
    columns, rows = scene.columns, [scene.rows[number] for number in scene.visible_rows]
    cpus = scene.grid.topology.cpus if columns.zoom is Scope.CPU else ()
    found = (
        (any(row.staged is not None for row in rows), "[+]" if columns.numbered else "+", "accent", "staged"),
        (any(row.estimated for row in rows), "≈", "foreground", "estimate"),
        (
            columns.zoom is not Scope.CPU or columns.scrolls,
            hint("{map.zoom_out=<} {map.zoom_in=>}"),
            "primary",
            "zoom",
        ),
        (any(row.members for row in rows), hint("{map.fold=g}"), "primary", "unfold"),
        (any(_has_unused(scene, row) for row in rows), allowed_mark(scene), "muted", "allowed"),
        (columns.notes < 8 and any(row.warnings for row in rows), "!", "warning", "remote, shared or full"),
        (any(cpu.isolated for cpu in cpus), "*", "foreground", "isolated"),
        (any(cpu.barred for cpu in cpus), "×", "foreground", "not bindable"),
    )
    return [(mark, ink, meaning) for used, mark, ink, meaning in found if used]


def _has_unused(scene: Scene, row: Row) -> bool:
    unused = row.allowed.difference(row.cells or ())
    return bool(unused) and not scene.columns.holding(unused) <= scene.columns.holding(row.cells or ())


def position(scene: Scene) -> str:
    shown, parts = scene.visible_rows, []
    if scene.hidden is not None:
        parts.append(f"{scene.hidden} idle hidden")
    if len(shown) < len(scene.rows):
        parts.append(f"↕ {shown[0] + 1}-{shown[-1] + 1} of {len(scene.rows)} rows")
    return "  ".join(parts)
