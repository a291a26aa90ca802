"""A trial on the Results tab."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from rich.text import Text

from nictune.app.reports import trial as trials
from nictune.app.reports.numbers import figure
from nictune.core.measure.effect import Arm, Verdict
from nictune.core.measure.trend import more_is_better
from nictune.core.measure.trial import Trial
from nictune.widgets.charts import bar, interval_bar
from nictune.widgets.palette import Palette

from .canvas import Canvas, banner, verdict_ink

_MARKS = {Verdict.BETTER: "✓", Verdict.WORSE: "✗"}
_GAP, _LEAST_RUNS = 6, 50  # columns


def draw(trial: Trial, canvas: Canvas) -> Iterator[Text]:
    yield Text()
    if not canvas.running:
        yield verdict_line(trial, canvas.palette)
        yield from interval(trial, trial.verdict, canvas)
        yield from canvas.warnings(trials.remarks(trial))
        table = effects(trial, canvas)
        left = max(line.cell_len for line in table) + _GAP
        yield Text()
        if canvas.width - left >= _LEAST_RUNS:
            beside = runs(trial, replace(canvas, width=canvas.width - left))
            for line, run in zip_longest(table, beside, fillvalue=Text()):
                yield Text.assemble(line, " " * (left - line.cell_len), run)
            return
        yield from (*table, Text())
    yield from runs(trial, canvas)


def effects(trial: Trial, canvas: Canvas) -> list[Text]:
    """A figure is marked if it has a good direction, and its interval leaves out zero."""
    heading, *lines = replace(canvas, width=canvas.width - 2).table(trials.effect_rows(trial))
    for line, measure in zip(lines, trials.measured(trial), strict=True):
        effect, direction = trial.effect(measure.key), more_is_better(measure.key, trial.load)
        if effect and direction is not None and (verdict := effect.verdict(direction)) in _MARKS:
            line.append(f" {_MARKS[verdict]}", canvas.palette.ink(verdict_ink(verdict), bold=True))
    return [heading, *lines]


def verdict_line(trial: Trial, palette: Palette) -> Text:
    return banner(trial.verdict, trial.verdict, trials.conclusion(trial), palette)


def interval(trial: Trial, verdict: Verdict, canvas: Canvas) -> Iterator[Text]:
    if effect := trial.effect(trial.goal):
        ends = effect.low, effect.estimate, effect.high
        yield interval_bar(*ends, min(76, canvas.width - 1), verdict_ink(verdict), canvas.palette)


def runs(trial: Trial, canvas: Canvas) -> Iterator[Text]:
    values = [run.figures.get(trial.goal) for run in trial.runs]
    peak, room = max(filter(None, values), default=1.0), max(8, min(80, canvas.width - 25))
    yield canvas.text(f"run      {trial.measure.name}", "muted")
    for index, arm in enumerate(trial.arms):
        line = canvas.text(f"{index + 1:>3} {arm} ", "foreground" if index < len(values) else "faint")
        if index < len(values):
            line.append(f"{figure(values[index], trial.measure.unit):>14} ")
            ink = "accent" if arm is Arm.NEW else "primary"
            line += canvas.text(bar((values[index] or 0) / peak, room)[0], ink)
        elif trial.stopped and index == len(values):
            line += canvas.text(trials.STOPPED, "error")
        yield line
