"""What the Load tab says beside its form: what would run, how that is going, or what came of it."""

from collections.abc import Iterator

from rich.text import Text

from nictune.app.reports.load import client_rows, figure_rows, source_lines
from nictune.app.reports.numbers import figure
from nictune.app.ui.actions.load import current_load
from nictune.app.workflows.host.activity import Task
from nictune.backends.load.base import LoadRun
from nictune.core.display.text import counted
from nictune.core.errors import InputError, NictuneError
from nictune.core.measure.load_result import LoadResult
from nictune.core.measure.snapshot import Snapshot
from nictune.widgets.charts import bar
from nictune.widgets.keyhints import hint_text

from .results.canvas import Canvas, badge

_WIDEST_BAR, _LEAST_BAR = 40, 6
_WAYS = "{snapshot=s} snapshot   {before_after=V} before and after   {trial=T} trial   {sweep=S} sweep"


def draw(canvas: Canvas) -> Iterator[Text]:
    view = canvas.view
    last, progress = view.last_load, view.activity.progress.get(Task.LOAD)
    if progress:
        yield badge(progress.doing, "accent", canvas.palette) + _total(progress.load, canvas)
    else:
        yield from _plan(canvas)
    if isinstance(last, NictuneError):
        yield from (Text(), canvas.text(str(last), "error"))
    elif isinstance(last, Snapshot):
        yield from (Text(), *_snapshot(last, canvas))
    elif last:
        result = last.result()
        yield Text()
        if not progress:
            what = (
                result.spec.describe()
                if result.spec.is_command
                else f"{result.spec.test}, in its latest second"
            )
            yield canvas.text(f"{result.state.capitalize()}: {what}", "muted")
        yield from _clients(result, canvas)
        yield from canvas.warnings((*result.problems, *result.cautions))


def _plan(canvas: Canvas) -> Iterator[Text]:
    try:
        spec = current_load(canvas.view)
    except InputError as error:
        yield canvas.text(str(error), "warning")
        return
    if spec.passive:
        yield canvas.text("With no tool or no client, nictune measures the existing traffic.", "foreground")
    elif spec.is_command:
        yield canvas.text(f"Each run is one execution of {spec.describe()}.", "foreground")
    else:
        streams = (
            f"{counted(spec.streams, f'{spec.test} stream')} from {counted(len(spec.clients), 'client')}"
        )
        yield canvas.text(f"{streams}. A load runs until you stop it.", "foreground")
    yield hint_text(_WAYS, canvas.palette)


def _total(run: LoadRun | None, canvas: Canvas) -> Text:
    now = run.result() if run else None
    if now is None or now.rate is None:
        return Text()
    rate = Text.assemble("  ", (figure(now.rate, now.spec.unit), "bold"))
    return rate + canvas.text(
        f"   mean round trip {figure(now.round_trip, 'µs')}" if now.round_trip else "", "muted"
    )


def _snapshot(snapshot: Snapshot, canvas: Canvas) -> Iterator[Text]:
    yield from canvas.warnings(f"Invalid: {reason}" for reason in snapshot.invalid)
    if snapshot.load:
        sources = (canvas.text(line, "muted") for line in source_lines(snapshot.load))
        yield from (*_clients(snapshot.load, canvas), *sources, Text())
    heading = f"{snapshot.label}: {snapshot.seconds:.0f} s on {', '.join(snapshot.ports)}", "mean"
    yield from canvas.table([heading, *(row for row in figure_rows(snapshot) if row[1] != figure(None, ""))])
    yield from canvas.warnings(snapshot.cautions)


def _clients(result: LoadResult, canvas: Canvas) -> Iterator[Text]:
    """Each client's bar is its rate beside the best one's."""
    heading, *lines = canvas.table(client_rows(result))
    room = min(_WIDEST_BAR, canvas.width - heading.cell_len - 2)
    best = max(client.rate or 0 for client in result.clients) or 1.0
    yield heading
    for line, client in zip(lines, result.clients, strict=True):
        filled = bar((client.rate or 0) / best, room)[0] if room >= _LEAST_BAR else ""
        yield line + canvas.text(f"  {filled}".rstrip(), "primary")
