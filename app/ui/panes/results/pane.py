"""A trial, a sweep or a tuning: while it runs, when it is done, or from a file."""

from collections.abc import Callable, Iterator, Mapping
from operator import is_not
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
from nictune.app.ui.panes.guide import guide
from nictune.app.ui.view import HostView
from nictune.app.workflows.change.profiles import stage_profile
from nictune.app.workflows.host.activity import Progress, RunPhase
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.measure.sweep import Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning
from nictune.widgets.charts import bar
from nictune.widgets.keyhints import hint, named_key
from nictune.widgets.palette import palette_of

from . import search, sweep, trial
from .canvas import Canvas


class _Drawing(NamedTuple):
    draw: Callable[[Any, Canvas], Iterator[Text]]
    name: str  # of the binding that starts and stops the experiment
    key: str
    least_height: int = 0  # on a shorter screen, the results matter more than the clients


DRAWINGS: dict[type[Results], _Drawing] = {
    Trial: _Drawing(trial.draw, "trial", "T"),
    Sweep: _Drawing(sweep.draw, "sweep", "S"),
    Tuning: _Drawing(search.draw, "tune", "O", least_height=30),
}
_HEADING = "An experiment runs the load of the Load tab, and leaves every host as it was."
_WAYS = {
    "{trial=T} trial": "Tries what is staged in pairs of runs, and gives a verdict.",
    "{sweep=S} sweep": "Draws a figure against a setting, the message size or the streams.",
    "{tune=O} search": "Looks for the best settings, and stages a confirmed winner.",
    "{browse=B} browse": "Lists the saved snapshots and results.",
}
_WIDEST_BAR, _BESIDE_THE_BAR = 60, 45


class ResultsPane(Pane):
    BINDING_GROUP_TITLE = "In the results of a trial, a sweep or a search"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("w", "results.report", "write a report: HTML, Markdown or CSV"),
        named_key("enter", "results.stage", "stage a search's winner"),
    ]
    KEYS: ClassVar[Mapping[str, str]] = {
        "results.report": "report",
        "trial": "trial",
        "sweep": "sweep",
        "tune": "search",
        "browse": "saved",
    }

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self._drawn: tuple[object, ...] = ()

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(id="findings"))
        yield Static(id="progress")

    def footer_keys(self) -> Mapping[str, str]:
        if (results := self.view.results) is None:
            return {name: words for name, words in self.KEYS.items() if name != "results.report"}
        return {DRAWINGS[type(results)].name: "stop"} if self.view.activity.experiment else self.KEYS

    def on_resize(self) -> None:
        self.show()

    def show(self) -> None:
        view = self.view
        canvas = Canvas(view, palette_of(self), self.size.width - 3, self.size.height)
        self.query_one("#progress").display = canvas.running
        if (progress := view.activity.experiment) and view.results:
            lines = _progress(progress, DRAWINGS[type(view.results)], canvas)
            self.query_one("#progress", Static).update(Text("\n").join(lines))
        # A trial's statistics are too dear for every tick, and so is comparing whole results.
        held, plain = (view.results, view.staged, view.host), (canvas, canvas.running)
        if self._drawn[-1:] != (plain,) or any(map(is_not, held, self._drawn)):
            self._drawn = (*held, plain)
            body = Text("\n").join(_body(view.results, canvas)) if view.results else None
            self.query_one("#findings", Static).update(body or guide(_HEADING, _WAYS, canvas.palette))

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


def _body(results: Results, canvas: Canvas) -> Iterator[Text]:
    yield Text(printable(f"{kind_name(results).capitalize()}: {results.label}"), "bold")
    yield canvas.text(results.load.describe(), "muted")
    yield from DRAWINGS[type(results)].draw(results, canvas)


def _progress(progress: Progress, drawing: _Drawing, canvas: Canvas) -> Iterator[Text]:
    stop = canvas.hint(f"{{{drawing.name}={drawing.key}}} stops and restores")
    if left := progress.left:
        words = Text.assemble((f" {left}   ", "bold"), stop)
        done, rest = bar(left.share_done, max(4, min(_WIDEST_BAR, canvas.width - _BESIDE_THE_BAR)))
        yield canvas.text(done, "accent") + canvas.text(rest, "faint") + words
    elif progress.phase is not RunPhase.STOPPING:
        yield stop
    yield canvas.text(progress.doing, "accent")
    if progress.load and canvas.height >= drawing.least_height:
        yield from canvas.table(client_rows(progress.load.result()))
