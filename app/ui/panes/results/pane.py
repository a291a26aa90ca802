"""A trial, a sweep or a tuning: while it runs, when it is done, or from a file."""

from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from nictune.app.files.snapshots import Results
from nictune.app.publish import winning_profile
from nictune.app.reports import search as tunings
from nictune.app.reports import sweep as sweeps
from nictune.app.reports import trial as trials
from nictune.app.reports.load import client_rows
from nictune.app.reports.numbers import figure, number
from nictune.app.reports.table import Rows, table
from nictune.app.ui.actions.save import write_report
from nictune.app.ui.jobs import Job
from nictune.app.ui.panes.base import Pane
from nictune.app.ui.view import HostView
from nictune.app.workflows.change.proposals import stage_profile
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.measure.effect import Arm, Verdict
from nictune.core.measure.sweep import Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning
from nictune.widgets.bars import bar
from nictune.widgets.charts import coloured_grid, curve, interval_bar
from nictune.widgets.keyhints import hint
from nictune.widgets.palette import Palette, palette_of

from . import search as drawing

_INKS = {Verdict.BETTER: "success", Verdict.WORSE: "error"}
_STOP_KEYS = {Trial: "T", Sweep: "S", Tuning: "O"}
_HOW = (
    "T  tries the staged changes against the present settings, and gives a verdict.",
    "S  sweeps a setting, the message size or the number of streams.",
    "O  searches for the best settings, and stages them if a trial confirms them.",
    "B  browses saved snapshots and results.",
    "",
    "All three run the load of the Load tab, and leave every host as it was.",
)


def verdict_line(trial: Trial, palette: Palette) -> Text:
    look = palette.style("background", _INKS.get(trial.verdict, "warning"), True)
    return Text.assemble((f" {trial.verdict.upper()} ", look), " ", printable(trials.conclusion(trial)))


class ResultsPane(Pane):
    BINDING_GROUP_TITLE = "In the results of a trial, a sweep or a search"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("w", "report", "write a report: HTML, Markdown or CSV", show=False, id="results.report"),
        Binding("enter", "stage", "stage a search's winner", show=False, id="results.stage"),
    ]

    def __init__(self, view: HostView, tab: str) -> None:
        super().__init__(view, tab)
        self._writing = Job(self, "report")

    def compose(self) -> ComposeResult:
        yield VerticalScroll(Static(id="findings"))
        yield Static(id="pulse")

    def enter(self) -> None:
        self.query_one(VerticalScroll).focus()

    def on_resize(self) -> None:
        self.show()

    def show(self) -> None:
        results, running = self.view.results, self.view.activity.experiment is not None
        self.query_one("#pulse", Static).update(Text("\n").join(self._pulse()))
        if results is None:
            lines = [self._inked(line, "muted") for line in _HOW]
        elif isinstance(results, Trial):
            lines = [self._title("Trial", results), *self._trial(results, running)]
        elif isinstance(results, Tuning):
            lines = [self._title("Tuning", results), *self._tuning(results, running)]
        else:
            lines = [self._title("Sweep", results), *self._sweep(results, running)]
        self.query_one("#findings", Static).update(Text("\n").join(lines))

    @property
    def _room(self) -> int:
        return self.size.width - 3

    def _inked(self, text: str, ink: str) -> Text:
        return Text.assemble((printable(text), palette_of(self).ink(ink)))

    def _title(self, kind: str, results: Results) -> Text:
        title = Text.assemble((printable(f"{kind}: {results.label}"), "bold"), "\n")
        return title + self._inked(results.load.describe(), "muted")

    def _table(self, rows: Rows) -> list[Text]:
        """A table that is too wide loses its longest unit, and then its last columns."""
        if len(table(rows)[0]) > self._room:
            rows = [tuple(cell.replace(" trans/s", "/s") for cell in row) for row in rows]
        while len(rows[0]) > 2 and len(table(rows)[0]) > self._room:
            rows = [row[:-1] for row in rows]
        heading, *body = table(rows)
        return [self._inked(heading, "muted"), *map(Text, body)]

    def _pulse(self) -> Iterator[Text]:
        if (pulse := self.view.activity.experiment) and self.view.results:
            stop = self._inked(f"   {_STOP_KEYS[type(self.view.results)]} stops and restores", "muted")
            yield self._inked(pulse.text, "accent") + stop
            # On a short screen, a search's candidates matter more than its clients.
            cramped = isinstance(self.view.results, Tuning) and self.size.height < 30
            yield from self._table(client_rows(pulse.load.result())) if pulse.load and not cramped else ()
        elif self.view.results:
            report = hint("{results.report=w} writes a report (HTML, Markdown or CSV).")
            yield self._inked(report + hint("  {browse=B} browses saved results."), "muted")

    def _trial(self, trial: Trial, running: bool) -> Iterator[Text]:
        palette = palette_of(self)
        yield Text()
        if not running:
            yield verdict_line(trial, palette)
            yield from self._interval(trial, trial.verdict)
            yield from (self._inked(remark, "warning") for remark in trials.remarks(trial))
            yield from (Text(), *self._table(trials.effect_rows(trial)), Text())
        yield from self._runs(trial)

    def _interval(self, trial: Trial, verdict: Verdict) -> Iterator[Text]:
        if effect := trial.effect(trial.goal):
            ends, ink = (effect.low, effect.estimate, effect.high), _INKS.get(verdict, "warning")
            yield interval_bar(*ends, min(76, self.size.width - 4), ink, palette_of(self))

    def _runs(self, trial: Trial) -> Iterator[Text]:
        values = [run.figures.get(trial.goal) for run in trial.runs]
        peak, room = max(filter(None, values), default=1.0), max(8, min(52, self.size.width - 28))
        yield self._inked(f"run      {trial.measure.name}", "muted")
        for index, arm in enumerate(trial.arms):
            line = self._inked(f"{index + 1:>3} {arm} ", "foreground" if index < len(values) else "faint")
            if index < len(values):
                line.append(f"{figure(values[index], trial.measure.unit):>14} ")
                line += self._inked(
                    bar((values[index] or 0) / peak, room)[0], "accent" if arm is Arm.NEW else "primary"
                )
            elif trial.stopped and index == len(values):
                line += self._inked(trials.STOPPED, "error")
            yield line

    def _sweep(self, sweep: Sweep, running: bool) -> Iterator[Text]:
        palette, goal, rows = palette_of(self), sweep.measure, sweep.labels(0)
        yield from (Text(), Text(printable(sweeps.conclusion(sweep))), Text())
        if len(sweep.axes) == 2:
            yield self._inked(f"rows: {sweep.axes[0].key}   columns: {sweep.axes[1].key}", "muted")
            values = [[sweeps.value_at(sweep, (row, column)) for column in sweep.labels(1)] for row in rows]
            grid = coloured_grid(sweeps.grid_rows(sweep), values, palette)
            if len(grid[0]) > self._room:
                yield self._inked(f"in {goal.unit}", "muted")
                bare = [(label, *map(number, row)) for label, row in zip(rows.values(), values, strict=True)]
                grid = coloured_grid([sweeps.grid_rows(sweep)[0], *bare], values, palette)
            yield from grid
        elif rows:
            yield self._inked(f"{goal.name} ({goal.unit}) by {sweep.axes[0].key}", "muted")
            size = min(100, self.size.width - 4), max(6, min(16, self.size.height - 12))
            yield from curve(list(rows.values()), [sweeps.value_at(sweep, (r,)) for r in rows], size, palette)
        if not running:
            yield from (Text(), *(self._inked(remark, "warning") for remark in sweeps.remarks(sweep)))
            yield from (Text(), *self._table(sweeps.point_rows(sweep)))

    def _tuning(self, tuning: Tuning, running: bool) -> Iterator[Text]:
        palette, trial = palette_of(self), tuning.trial
        if pulse := self.view.activity.experiment:
            yield drawing.time_line(tuning, pulse.seconds, self._room, palette)
        else:
            yield from (Text(), *self._outcome(tuning))
        yield Text()
        if running and trial:
            yield from (
                Text(printable(f"A fresh trial of {trial.label}"), "bold"),
                *self._runs(trial),
                Text(),
            )
        elif running and self.size.height >= 36:
            yield from drawing.course(tuning, (self._room, 10), palette)
        yield from drawing.leaderboard(tuning, self._room, palette)
        yield from (self._inked(mishap, "warning") for mishap in tunings.mishaps(tuning))

    def _outcome(self, tuning: Tuning) -> Iterator[Text]:
        palette, trial, staged = palette_of(self), tuning.trial, self.view.staged.wanted
        yield drawing.verdict_line(tuning, palette)
        yield from self._interval(trial, tuning.verdict) if trial else ()
        if tuning.settings:
            waiting = {key for key, value in tuning.settings.items() if self.view.host.value(key) != value}
            held = all(staged.get(key) == tuning.settings[key] for key in waiting)
            yield drawing.winner_line(tuning, bool(waiting), held, palette)
        remarks = (*([trials.SIMULATED] if tuning.simulated else []), *tunings.remarks(tuning))
        yield from (self._inked(remark, "warning") for remark in remarks)
        if trial and tuning.settings:
            yield from (Text(), *self._table(trials.effect_rows(trial)))

    def action_stage(self) -> None:
        async def stage() -> None:
            view, session = self.view, self.view.session
            if isinstance(view.results, Tuning) and not view.activity.experiment:
                view.stage(await stage_profile(session, view.staged, winning_profile(view.results)))

        self._writing.start(stage)

    def action_report(self) -> None:
        async def write() -> None:
            if self.view.results is None:
                raise InputError(
                    "There are no results yet.",
                    hint("{trial=T} starts a trial, {sweep=S} a sweep and {tune=O} a search."),
                )
            await write_report(self.screen, [self.view.results])

        self._writing.start(write)
