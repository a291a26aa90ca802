"""The heatmaps and the plots over time that reports of runs have in common."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from nictune.core.counters.frame import mean_frame
from nictune.core.display.text import round_ceiling
from nictune.core.map.grid import Grid, Metric, build_grid
from nictune.core.measure.figures import measures
from nictune.core.measure.losses import LOST, STAGE_KEYS, shared_stages
from nictune.core.measure.snapshot import Snapshot

from .document import Block, Heat, Plot, Prose, Section, Series

_OVER_TIME = ("pps", "hottest-cpu", "drops", LOST, "interrupts")
_MOST_POINTS = 300  # of one line
_POLLED = (
    "A saturated queue is polled and takes few interrupts, so read the packets and the CPU load too. "
    "Packets by CPU are estimates: a queue's count, shared out like its interrupts."
)


class Side(Struct, frozen=True):
    """A run goes under a name such as `old` or `before`."""

    name: str
    snapshot: Snapshot


def heat_section(sides: Sequence[Side], ports: Collection[str]) -> Section:
    """Each name gets the mean of its runs, and all share one scale."""
    blocks: list[Block] = []
    for metric, unit in ((Metric.INTERRUPTS, "interrupts/s"), (Metric.PACKETS, "packets/s")):
        grids = {name: _grid(sides, name, ports, metric) for name in dict.fromkeys(s.name for s in sides)}
        if peak := max((grid.peak for grid in grids.values()), default=0):
            full = round_ceiling(peak)
            blocks += [_heat(f"{name}: {unit}", unit, grid, full) for name, grid in grids.items()]
    blocks.append(Prose(_POLLED if blocks else "No queue's interrupts were counted."))
    return Section("Queues by CPU", blocks)


def _grid(sides: Sequence[Side], name: str, ports: Collection[str], metric: Metric) -> Grid:
    runs = [side.snapshot for side in sides if side.name == name]
    host, mean = runs[-1].host, mean_frame([frame for run in runs for frame in run.frames])
    return build_grid(host, mean, [nic for nic in host.nics if nic.name in ports], metric=metric)


def _heat(title: str, unit: str, grid: Grid, full: float) -> Heat:
    cpus = grid.topology.in_layout_order()
    return Heat(
        title,
        unit,
        rows=[f"{row.label} (estimate)" if row.estimated else row.label for row in grid.rows],
        columns=[str(cpu.id) for cpu in cpus],
        cells=[[None if r.cells is None else r.cells.get(cpu.id, 0.0) for cpu in cpus] for r in grid.rows],
        full=full,
        row_title="CPU",
        groups=["" if cpu.node is None else f"node {cpu.node}" for cpu in cpus],
        busy=[grid.busy.get(cpu.id) for cpu in cpus],
    )


def time_section(sides: Sequence[Side], ports: Collection[str]) -> Section:
    plots = []
    runs = [side.snapshot.figures() for side in sides]
    stages = [STAGE_KEYS[stage] for stage in shared_stages(runs)]
    for key in _OVER_TIME:
        measure, lines = measures(None)[key], list(_lines(sides, ports, stages if key == LOST else [key]))
        if any(value or key != LOST for line in lines for _, value in line.points):
            plots.append(Plot(measure.name, measure.unit, "measured seconds, run after run", lines))
    return Section("Over time", plots)


def _lines(sides: Sequence[Side], ports: Collection[str], keys: Sequence[str]) -> Iterator[Series]:
    """The figures of these keys are added up."""
    names, elapsed = list(dict.fromkeys(side.name for side in sides)), 0.0
    for side in sides:
        frames, points = side.snapshot.frames, []
        stride = -(-len(frames) // _MOST_POINTS)
        for start in range(0, len(frames), stride):
            frame = mean_frame(frames[start : start + stride])
            found = side.snapshot.figures_over(frame, tuple(ports))
            if all(key in found for key in keys):
                points.append((elapsed + frame.seconds / 2, sum(found[key] for key in keys)))
            elapsed += frame.seconds
        yield Series(side.name, names.index(side.name), points, dotted=len(points) < 3)
