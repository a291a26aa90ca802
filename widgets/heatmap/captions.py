"""The words under the map: the legend, and the detail of one cell or of a drag."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress

from rich.cells import cell_len
from rich.segment import Segment

from nictune.core.display.text import counted, listed, round_si, si
from nictune.core.findings.observation import SOFTIRQ
from nictune.core.host.cpulist import format_list
from nictune.core.map.grid import Layer
from nictune.core.map.rows import Row
from nictune.widgets.keyhints import clickable, user_key
from nictune.widgets.palette import Palette

from .cells import allowed_mark, ghost_mark, tile, words_in
from .layout import MapLevel
from .picture import MapPicture, Pointer, warmth


def unit(picture: MapPicture) -> str:
    return f"{picture.grid.unit} since boot" if picture.grid.since_boot else picture.grid.unit


def warnings(picture: MapPicture, row: Row) -> list[str]:
    if not row.members:
        return [row.stuck.words] if row.stuck else list(row.warnings)
    drops = picture.grid.drops(row.nic)
    dropping = [f"drops {si(drops, 4)}{'' if picture.grid.since_boot else '/s'}"] if drops else []
    return [*dropping, *(f"{count} {warning}" for warning, count in row.members.counted_warnings.items())]


def detail(picture: MapPicture, pointer: Pointer) -> str:
    if pointer.carried:
        return _carrying(picture, pointer)
    if not picture.rows or not (pointer.visible or pointer.hover):
        return ""
    number, column = pointer.hover or (pointer.row, picture.cursor(pointer))
    row = picture.rows[number]
    staging = [] if row.staged is None else [staged(row)]
    facts = [_figure(picture, row, column), *staging, *warnings(picture, row), *_loads(picture, column)]
    if not row.members:
        facts.append(f"allowed on {format_list(row.allowed)}")
    elif unknown := sum(member.cells is None for member in row.members):
        facts.append(f"{unknown} unknown")
    return " · ".join([*facts, _surroundings(picture, column)])


def _figure(picture: MapPicture, row: Row, column: int) -> str:
    columns, cpus = picture.columns, picture.columns.cpus([column])
    rates = {cpu: rate for cpu, rate in (row.cells or {}).items() if cpu in cpus and rate}
    figure = si(None if row.cells is None else sum(rates.values()))
    about, whole = ("an estimated ", f" of {si(row.total)} in all") if row.estimated else ("", "")
    place = _name(picture, column, columns.zoom)
    if columns.zoom is not MapLevel.CPU and rates and not row.estimated:
        place += f", CPU {min(rates)}" if len(rates) == 1 else f", {counted(len(rates), 'CPU')}"
    return f"{row.label} on {place}: {about}{figure} {unit(picture)}{whole}"


def staged(row: Row) -> str:
    if row.members:
        return f"{len(row.members) - row.members.staged.count(None)} staged"
    return f"{'stays on' if row.staged == row.allowed else 'staged:'} {format_list(row.staged or ())}"


def _loads(picture: MapPicture, column: int) -> list[str]:
    grid, upto = picture.grid, "up to " if len(picture.columns.groups[column]) > 1 else ""
    loads = ((grid.packet_time, grid.softirq), ("busy", grid.busy), ("steal", grid.steal))
    percents = ((name, picture.columns.highest(percents).get(column)) for name, percents in loads)
    return [f"{name} {upto}{percent:.0f}%" for name, percent in percents if percent is not None]


def _surroundings(picture: MapPicture, column: int) -> str:
    columns = picture.columns
    wider = [_name(picture, column, scope) for scope in reversed(MapLevel) if scope < columns.zoom]
    if columns.groups[column][0].node is None:
        wider = wider[:-1]
    members = [] if columns.zoom is MapLevel.CPU else [f"CPUs {format_list(columns.cpus([column]))}"]
    return ", ".join([*members, *wider])


def _name(picture: MapPicture, column: int, scope: MapLevel) -> str:
    number = scope.of(picture.columns.groups[column][0])
    return "all CPUs" if number is None else f"{('node', 'core', 'CPU')[scope]} {number}"


def _carrying(picture: MapPicture, pointer: Pointer) -> str:
    rows = picture.grid.rows
    labels = list(compress(rows.label, map(pointer.carried.__contains__, rows.key)))
    names = listed(labels) if len(labels) <= 3 else f"{len(labels)} queues"
    if pointer.scope is None:
        return f"{names}: let go here to cancel    "
    columns, column = picture.columns, picture.cursor(pointer)
    scope, cpu = min(pointer.scope, columns.zoom), columns.groups[column][0]
    if cpu.barred and scope is MapLevel.CPU:
        return f"not CPU {cpu.id}: {cpu.barred}    "
    place = _name(picture, column, scope)
    if scope is not MapLevel.CPU and scope.of(cpu) is not None:
        place += f" (CPUs {format_list(columns.cpus(picture.target(pointer)))})"
    keys = user_key("map.up", "↑") + user_key("map.down", "↓")
    aims = ("", f"{keys} core, node    ", f"{keys} CPU, core, node    ")[columns.zoom]
    return f"{names} → {place}    {aims}"


def way_out(palette: Palette) -> Segment:
    return Segment(
        f"{user_key('map.let_go', 'esc')} cancels", palette.style("muted") + clickable("map.let_go")
    )


def legend(picture: MapPicture) -> Iterator[Segment]:
    palette, scale = picture.palette, picture.scale
    folded = len(picture.rows) - picture.rows.members.count(None)
    top = scale.nic if folded == len(picture.rows) else scale.queue
    name = f" {unit(picture)} ".ljust(picture.columns.label)
    yield Segment(name, palette.style("warning" if picture.grid.since_boot else "muted"))
    yield Segment("0 ", palette.style("muted"))
    yield from _ramp(palette, 8 if picture.width < 100 else 24, top)
    both = f", NICs {round_si(scale.nic)}" if folded and top != scale.nic else ""
    yield Segment(f" {round_si(top)}{'+' if scale.open_ended else ''}{both}", palette.style("muted"))


@lru_cache(maxsize=8)
def _ramp(palette: Palette, steps: int, top: float) -> tuple[Segment, ...]:
    """The scale is not linear, so a long ramp names two figures on the way."""
    shares = [step / (steps - 1) for step in range(steps)]
    ramp = [tile(palette, share, palette.heat(share), 1) for share in shares]
    for rate in (top / 100, top / 10) if steps > 16 and top >= 100 else ():
        for step, digit in enumerate(round_si(rate), round(warmth(rate, top) * (steps - 1)) - 1):
            ramp[step] = Segment(digit, palette.heat(shares[step]))
    return tuple(ramp)


def marks(picture: MapPicture) -> list[tuple[Segment, ...]]:
    """Each mark in use comes with its meaning, and each useful key with its own. The most needed is first."""
    columns, rows = picture.columns, [picture.rows[number] for number in picture.visible_rows]
    cpus = picture.grid.topology.cpus if columns.zoom is MapLevel.CPU else ()
    palette, partial = picture.palette, columns.zoom is not MapLevel.CPU or columns.scrolls

    def mark(text: str, ink: str, meaning: str) -> tuple[Segment, ...]:
        return words_in(palette, text, ink, True), words_in(palette, f" {meaning}", "muted")

    def key(name: str, default: str, meaning: str) -> tuple[Segment, ...]:
        return _key(palette, name, user_key(name, default), meaning)

    other = "interrupts" if picture.grid.unit.startswith("≈") else "packets"
    found = (
        (picture.troubled, (Segment(" ! ", palette.alarm), Segment(" CPU full", palette.style("muted")))),
        (
            any(row.staged is not None for row in rows),
            mark("[+]" if columns.numbered else "+", "accent", "staged"),
        ),
        (any(row.left for row in rows), mark(ghost_mark(picture), "accent", "its place before")),
        (any(row.estimated and not row.banded for row in rows), mark("≈", "foreground", "estimate")),
        (partial and picture.live, key("map.zoom_out", "<", "") + key("map.zoom_in", ">", "zoom")),
        (any(row.members for row in rows), key("map.fold", "g", "unfold")),
        (any(_has_unused(picture, row) for row in rows), mark(allowed_mark(picture), "muted", "allowed")),
        (
            columns.notes < 8 and any(row.warnings for row in rows),
            mark("!", "warning", "remote, shared or full"),
        ),
        (any(cpu.isolated for cpu in cpus), mark("*", "foreground", "isolated")),
        (any(cpu.barred for cpu in cpus), mark("×", "foreground", "not bindable")),
        (picture.live and picture.grid.layer is Layer.IRQ, key("map.metric", "m", other)),
        (picture.live and picture.grid.packet_time == SOFTIRQ, key("map.layer", "v", "layer")),
    )
    return [entry for used, entry in found if used]


@lru_cache(maxsize=32)
def _key(palette: Palette, name: str, key: str, meaning: str) -> tuple[Segment, ...]:
    click = clickable(name)
    return Segment(key, palette.style("accent", bold=True) + click), Segment(
        f" {meaning}", palette.style("muted") + click
    )


def _has_unused(picture: MapPicture, row: Row) -> bool:
    unused = () if row.banded else row.allowed.difference(row.cells or ())
    return bool(unused) and not picture.columns.holding(unused) <= picture.columns.holding(row.cells or ())


def position(picture: MapPicture) -> str:
    shown, parts = picture.visible_rows, []
    if picture.hidden is not None:
        parts.append(f"{picture.hidden} idle hidden")
    if len(shown) < len(picture.rows):
        parts.append(f"↕ {shown[0] + 1}-{shown[-1] + 1} of {len(picture.rows)} rows")
    return "  ".join(parts)


def as_many_as_fit(words: list[str], between: str, width: int) -> str:
    count = len(words)
    while count > 1 and cell_len(between.join(words[:count])) > width:
        count -= 1
    return between.join(words[:count])
