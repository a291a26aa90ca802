"""A trial, a sweep or a tuning: while it runs, when it is done, or from a file."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from nictune.app.files.snapshots import Results, kind_name
from nictune.app.publish import winning_profile
from nictune.app.reports.load import client_rows
from nictune.app.ui.actions.save import write_report
from nictune.app.ui.jobs import start
from nictune.app.ui.panes.base import Pane
from nictune.app.workflows.change.proposals import stage_profile
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.measure.sweep import Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning
from nictune.widgets.keyhints import hint, named_key
from nictune.widgets.palette import palette_of

from . import search, sweep, trial
from .canvas import Canvas


class _Drawing(NamedTuple):
    draw: Callable[[Any, Canvas], Iterator[Text]]
    key: str  # starts and stops the experiment
    least_height: int = 0  # on a shorter screen, the results matter more than the clients


DRAWINGS: dict[type[Results], _Drawing] = {
    Trial: _Drawing(trial.draw, "{trial=T}"),
    Sweep: _Drawing(sweep.draw, "{sweep=S}"),
    Tuning: _Drawing(search.draw, "{tune=O}", least_height=30),
}
_HOW = (
    "{trial=T}  tries the staged changes against the present settings, and gives a verdict.",
    "{sweep=S}  sweeps a setting, the message size or the number of streams.",
    "{tune=O}  searches for the best settings, and stages them if a trial confirms them.",
    "{browse=B}  browses saved snapshots and results.",
    "",
    "All three run the load of the Load tab, and leave every host as it was.",
)


class ResultsPane(Pane):
    BINDING_GROUP_TITLE = "In the results of a trial, a sweep or a search"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("w", "results.report", "write a report: HTML, Markdown or CSV"),
        named_key("enter", "results.stage", "stage a search's winner"),
    ]

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(id="findings"))
        yield Static(id="progress")

    def on_resize(self) -> None:
        self.show()

    def show(self) -> None:
        canvas = Canvas(self.view, palette_of(self), self.size.width - 3, self.size.height)
        self.query_one("#progress", Static).update(Text("\n").join(self._footer(canvas)))
        self.query_one("#findings", Static).update(Text("\n").join(self._body(canvas)))

    def _body(self, canvas: Canvas) -> Iterator[Text]:
        if (results := self.view.results) is None:
            yield from (canvas.text(hint(line), "muted") for line in _HOW)
        else:
            yield Text(printable(f"{kind_name(results).capitalize()}: {results.label}"), "bold")
            yield canvas.text(results.load.describe(), "muted")
            yield from DRAWINGS[type(results)].draw(results, canvas)

    def _footer(self, canvas: Canvas) -> Iterator[Text]:
        if (progress := self.view.activity.experiment) and self.view.results:
            drawing = DRAWINGS[type(self.view.results)]
            stop = canvas.text(f"   {hint(drawing.key)} stops and restores", "muted")
            yield canvas.text(progress.text, "accent") + stop
            if progress.load and canvas.height >= drawing.least_height:
                yield from canvas.table(client_rows(progress.load.result()))
        elif self.view.results:
            report = hint("{results.report=w} writes a report (HTML, Markdown or CSV).")
            yield canvas.text(report + hint("  {browse=B} browses saved results."), "muted")

    def action_stage(self) -> None:
        async def stage() -> None:
            view, session = self.view, self.view.session
            if isinstance(view.results, Tuning) and not view.activity.experiment:
                view.stage(await stage_profile(session, view.staged, winning_profile(view.results)))

        start(self, stage)

    def action_report(self) -> None:
        async def write() -> None:
            if self.view.results is None:
                raise InputError(
                    "There are no results yet.",
                    hint("{trial=T} starts a trial, {sweep=S} a sweep and {tune=O} a search."),
                )
            await write_report([self.view.results])

        start(self, write)
