"""A sweep on the Results tab."""

from collections.abc import Iterator

from rich.text import Text

from nictune.app.reports import sweep as sweeps
from nictune.app.reports.numbers import number
from nictune.core.display.text import printable
from nictune.core.measure.sweep import Sweep
from nictune.widgets.charts import coloured_grid, curve

from .canvas import Canvas


def draw(sweep: Sweep, canvas: Canvas) -> Iterator[Text]:
    yield from (Text(), Text(printable(sweeps.conclusion(sweep))), Text())
    yield from _grid(sweep, canvas) if len(sweep.axes) == 2 else _curve(sweep, canvas)
    if not canvas.running:
        yield from (Text(), *canvas.warnings(sweeps.remarks(sweep)))
        yield from (Text(), *canvas.table(sweeps.point_rows(sweep)))


def _grid(sweep: Sweep, canvas: Canvas) -> Iterator[Text]:
    yield canvas.text(f"rows: {sweep.axes[0].key}   columns: {sweep.axes[1].key}", "muted")
    rows, values = sweeps.grid_rows(sweep), sweeps.grid_values(sweep)
    grid = coloured_grid(rows, values, canvas.palette)
    if len(grid[0]) > canvas.width:
        yield canvas.text(f"in {sweep.measure.unit}", "muted")
        bare = [(row[0], *map(number, figures)) for row, figures in zip(rows[1:], values, strict=True)]
        grid = coloured_grid([rows[0], *bare], values, canvas.palette)
    yield from grid


def _curve(sweep: Sweep, canvas: Canvas) -> Iterator[Text]:
    if labels := sweep.labels(0):
        yield canvas.text(f"{sweep.measure.name} ({sweep.measure.unit}) by {sweep.axes[0].key}", "muted")
        size = min(160, canvas.width - 1), max(6, min(24, canvas.height - 12, canvas.height // 2))
        values = [sweeps.value_at(sweep, (asked,)) for asked in labels]
        yield from curve(list(labels.values()), values, size, canvas.palette)
