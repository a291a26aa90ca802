"""A search on the Results tab."""

from collections.abc import Iterator

from rich.text import Text

from nictune.app.reports import search as tunings
from nictune.app.reports.numbers import figure
from nictune.app.reports.trial import SIMULATED
from nictune.core.display.text import printable
from nictune.core.search.result import Tuning, describe
from nictune.core.search.standings import Standing
from nictune.widgets.charts import bar, history
from nictune.widgets.palette import Palette

from .canvas import Canvas, banner
from .trial import effects, interval, runs

_FIGURES = 30  # columns for the runs, the value and the change
_WIDEST = 130


def draw(tuning: Tuning, canvas: Canvas) -> Iterator[Text]:
    if not canvas.running:
        yield from (Text(), *_outcome(tuning, canvas))
    yield Text()
    if canvas.running and tuning.trial:
        yield Text(printable(f"A fresh trial of {tuning.trial.label}"), "bold")
        yield from (*runs(tuning.trial, canvas), Text())
    elif canvas.running and canvas.height >= 36:
        yield from _recent_runs(tuning, (canvas.width, 10), canvas.palette)
    yield from _leaderboard(tuning, canvas.width, canvas.palette)
    yield from canvas.warnings(tunings.mishaps(tuning))


def _outcome(tuning: Tuning, canvas: Canvas) -> Iterator[Text]:
    yield banner(tunings.headline(tuning), tuning.verdict, tunings.conclusion(tuning), canvas.palette)
    if tuning.trial:
        yield from interval(tuning.trial, tuning.verdict, canvas)
    if tuning.settings:
        yield _winner_line(tuning, canvas)
    yield from canvas.warnings([*([SIMULATED] if tuning.simulated else []), *tunings.remarks(tuning)])
    if tuning.trial and tuning.settings:
        yield from (Text(), *effects(tuning.trial, canvas))


def _leaderboard(tuning: Tuning, width: int, palette: Palette) -> Iterator[Text]:
    """The bars start at zero, so that a small difference looks small."""
    standings, goal, width = tunings.standings_of(tuning), tuning.measure, min(width, _WIDEST)
    if not (ranked := standings.ranked()):
        return
    names = [printable(tunings.name_of(standing)) for standing in ranked]
    if max(map(len, names)) > width - _FIGURES - 8:  # cut short, they would all look alike
        yield Text(names[0], palette.ink("accent", bold=True))
        names = ["this, the leader", *(printable(_beside(ranked[0], each)) for each in ranked[1:])]
    named = max(12, min(max(map(len, names)), width - _FIGURES - 8))
    peak, room = max(standing.value for standing in ranked), max(4, width - named - _FIGURES)
    yield Text(f"{'candidate':<{named}} runs {goal.name:>14}", palette.ink("muted"), no_wrap=True)
    for standing, name in zip(ranked, names, strict=True):
        leads, at_start = standing is ranked[0], not standing.first.settings
        line = Text.assemble((name, palette.ink("primary" if at_start else "foreground", bold=leads)))
        line.truncate(named, overflow="ellipsis", pad=True)
        line.append(f" {standing.runs:>4}", palette.ink("muted"))
        line.append(f" {figure(standing.value, goal.unit):>14}", palette.ink("foreground", bold=leads))
        clear = abs(standing.gain) > 2 * standings.noise and not standing.costs
        ink = "muted" if not clear else "success" if standing.gain > 0 else "error"
        line.append(f" {tunings.against_start(standings, standing):>8} ", palette.ink(ink))
        ink = "primary" if at_start else "accent" if leads else "faint"
        line.append(bar(standing.value / peak, room)[0], palette.ink(ink))
        yield line


def _beside(leader: Standing, other: Standing) -> str:
    """A candidate is named by how it differs from the leader, where that is shorter."""
    ours, theirs = leader.first.choice, other.first.choice
    changed = [f"{factor} {option}" for factor, option in theirs.items() if ours.get(factor) != option]
    parts = ["with " + ", ".join(changed)] if changed else []
    parts += ["without " + ", ".join(left)] if (left := [f for f in ours if f not in theirs]) else []
    return min(tunings.name_of(other), f"  {', '.join(parts)}{tunings.cost_mark(other)}", key=len)


def _recent_runs(tuning: Tuning, size: tuple[int, int], palette: Palette) -> list[Text]:
    """Each recent run gets a column. Those of the leader and the starting state stand out."""
    probes, leader = tuning.probes[-(min(size[0], _WIDEST) // 3) :], tunings.standings_of(tuning).leader
    if leader is None:
        return []
    values = [None if probe.invalid else probe.figures.get(tuning.goal) for probe in probes]
    inks = [
        "primary" if not probe.settings else "accent" if probe.settings == leader.first.settings else "faint"
        for probe in probes
    ]
    rows = (zip(row, inks, strict=True) for row in history(values, size[1]) if row.strip())
    columns = [Text.assemble(*((f"{mark * 2} ", palette.ink(ink)) for mark, ink in row)) for row in rows]
    return [Text(f"{tuning.measure.name}, run by run", palette.ink("muted")), *columns, Text()]


def _winner_line(tuning: Tuning, canvas: Canvas) -> Text:
    waiting = {key: value for key, value in tuning.settings.items() if canvas.view.host.value(key) != value}
    if not waiting:
        state = "is in force."
    elif waiting.items() <= canvas.view.staged.wanted.items():
        state = "is staged. Press {apply=a} to preview and apply it."
    else:
        state = "is not staged. Press {results.stage=enter} to stage it."
    name = printable(tuning.winner.name if tuning.winner else describe({}))
    return Text.assemble(
        (name, canvas.palette.ink("accent", bold=True)), " ", canvas.hint(state, "foreground")
    )
