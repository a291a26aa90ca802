"""The heatmaps and the plots over time that reports of runs have in common."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, tzinfo
from itertools import chain

from msgspec import Struct

from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.display.text import round_ceiling
from nictune.core.host.host import Host
from nictune.core.map.grid import Grid, Metric, build_grid
from nictune.core.map.rows import Row
from nictune.core.measure.figures import measures
from nictune.core.measure.losses import LOST, STAGE_KEYS, shared_stages
from nictune.core.measure.snapshot import Snapshot

from .document import Block, Heat, Mark, Plot, Prose, Section, Series
from .folding import Fold, fold_of, highest
from .traces import OVER_TIME, Traces

_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)
_DAY = 86_400
_POLLED = (
    "A saturated queue is polled and takes few interrupts, so read the packets and the CPU load too. "
    "Packets by CPU are estimates: a queue's count, shared out like its interrupts."
)


class Side(Struct, frozen=True):
    """A run goes under a name such as `old` or `before`."""

    name: str
    snapshot: Snapshot


class Scene(Struct, frozen=True):
    """A host is drawn under a name, with its mean rates."""

    name: str
    host: Host
    mean: Frame


def scenes_of(sides: Sequence[Side]) -> list[Scene]:
    """Each name gets the mean of its runs."""

    def scene(name: str) -> Scene:
        runs = [side.snapshot for side in sides if side.name == name]
        frames = chain.from_iterable(run.frames for run in runs) if runs[1:] else runs[0].frames
        return Scene(name, runs[-1].host, mean_frame(frames))

    return list(map(scene, dict.fromkeys(side.name for side in sides)))


def heat_section(scenes: Sequence[Scene], ports: Collection[str]) -> Section:
    """All maps of one unit share one scale, and all maps one fold."""
    units = {"interrupts/s": Metric.INTERRUPTS, "packets/s": Metric.PACKETS}
    grids = {unit: [_grid(scene, ports, metric) for scene in scenes] for unit, metric in units.items()}
    fold, blocks = fold_of(grids["interrupts/s"]), list[Block]()
    for unit, its in grids.items():
        if peak := max((grid.peak for grid in its), default=0):
            named = zip(scenes, its, strict=True)
            blocks += [_heat(f"{s.name}: {unit}", unit, grid, round_ceiling(peak), fold) for s, grid in named]
    if not blocks:
        return Section("Queues by CPU", [Prose("No queue's interrupts were counted.")])
    return Section(
        "Queues by CPU", [*blocks, Prose(" ".join((*fold.words(grids["interrupts/s"][-1]), _POLLED)))]
    )


def _grid(scene: Scene, ports: Collection[str], metric: Metric) -> Grid:
    nics = [nic for nic in scene.host.nics if nic.name in ports]
    return build_grid(scene.host, scene.mean, nics, metric=metric)


def _heat(title: str, unit: str, grid: Grid, full: float, fold: Fold) -> Heat:
    columns, lines = fold.columns(grid), fold.lines(grid)
    places = {cpu: place for place, column in enumerate(columns) for cpu in column.cpus}

    def cells(rows: Sequence[Row]) -> list[float | None]:
        known = [row.cells for row in rows if row.cells is not None]
        found = [0.0] * len(columns)
        for cpu, rate in (cell for row in known for cell in row.items() if cell[0] in places):
            found[places[cpu]] = max(found[places[cpu]], rate)
        return [rate if known else None for rate in found]

    return Heat(
        title,
        unit,
        rows=[label for label, _ in lines],
        columns=[column.label for column in columns],
        cells=[cells(rows) for _, rows in lines],
        full=full,
        row_title="CPU",
        groups=[column.group for column in columns],
        busy=[highest(map(grid.busy.get, column.cpus)) for column in columns],
    )


def time_section(sides: Sequence[Side], names: Sequence[str], ports: Collection[str]) -> Section:
    """The order of `names` gives each its colour. The loss is that at the stages which every run counted."""
    stages = [STAGE_KEYS[stage] for stage in shared_stages(side.snapshot.figures() for side in sides)]
    elapsed, traced = 0.0, []
    for side in sides:
        traces = Traces(len(side.snapshot.frames))
        for frame in side.snapshot.frames:
            found, elapsed = side.snapshot.figures_over(frame, tuple(ports)), elapsed + frame.seconds
            if found.pop(LOST, None) is not None and stages and all(key in found for key in stages):
                found[LOST] = sum(found[key] for key in stages)
            traces.add(elapsed, frame.seconds, found)
        traced.append((side.name, names.index(side.name), traces))
    plots = (
        Plot(name, unit, "measured seconds, run after run", lines) for name, unit, lines in _lines(traced)
    )
    return Section("Over time", list(plots))


def trace_section(traces: Traces, start: float, end: float, zone: tzinfo, marks: Sequence[Mark]) -> Section:
    """The first plot, which is that of any loss, takes the whole width if the others pair up."""
    found = list(_lines([("", 0, traces)]))
    plots = []
    for number, (name, unit, lines) in enumerate(found):
        wide = number == 0 and len(found) % 2 == 1
        ticks = _clock_ticks(start, end, zone, 10 if wide else 5)
        plots.append(Plot(name, unit, "time", lines, ticks, wide, (start, end), marks))
    return Section("Over time", plots)


def _lines(traced: Sequence[tuple[str, int, Traces]]) -> Iterator[tuple[str, str, list[Series]]]:
    """A figure that is zero throughout gets no plot, and nor do drops that are all the loss."""
    drawn: list[list[Series]] = []
    for key in OVER_TIME:
        parts = ((name, ink, part) for name, ink, traces in traced for part in traces.parts(key))
        lines = [Series(name, ink, part, dotted=len(part) < 3) for name, ink, part in parts]
        if any(value for line in lines for _, value in line.points) and lines not in drawn:
            drawn.append(lines)
            measure, peaks = measures(None)[key], any(traces.shows_peaks(key) for *_, traces in traced)
            yield f"{measure.name}, at its peaks" if peaks else measure.name, measure.unit, lines


def _clock_ticks(start: float, end: float, zone: tzinfo, most: int) -> list[tuple[float, str]]:
    rough = (end - start) / most
    step = next((step for step in _TICK_SECONDS if step >= rough), _DAY * (int(rough) // _DAY + 1))
    offset = datetime.fromtimestamp(start, zone).utcoffset()
    first = int(start) + 1 + -(int(start) + 1 + int(offset.total_seconds() if offset else 0)) % step
    form = "%H:%M:%S" if step < 60 else "%H:%M" if step < _DAY else "%b %d"
    return [(at, datetime.fromtimestamp(at, zone).strftime(form)) for at in range(first, int(end) + 1, step)]
