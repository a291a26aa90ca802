"""The parts of the Results tab that only a tuning has."""

from collections.abc import Iterator

from rich.text import Text

from nictune.app.reports import search as tunings
from nictune.app.reports.numbers import figure
from nictune.core.display.text import minutes_text, printable
from nictune.core.measure.effect import Verdict
from nictune.core.search.result import Tuning, describe
from nictune.core.search.standings import Standing
from nictune.widgets.bars import bar, history
from nictune.widgets.keyhints import hint
from nictune.widgets.palette import Palette

_FIGURES = 30  # columns for the runs, the value and the change
_WIDEST = 130


def verdict_line(tuning: Tuning, palette: Palette) -> Text:
    look = palette.style("background", "success" if tuning.verdict is Verdict.BETTER else "warning", True)
    said = printable(tunings.conclusion(tuning))
    return Text.assemble((f" {tunings.headline(tuning).upper()} ", look), " ", said)


def time_line(tuning: Tuning, seconds: float, width: int, palette: Palette) -> Text:
    times = f" {minutes_text(seconds)} of {minutes_text(tuning.budget)}"
    spent, left = bar(seconds / tuning.budget, max(8, min(width, _WIDEST) - 22))
    phase = "trial  " if tuning.trial else "search "
    inks = map(palette.ink, ("accent", "accent", "faint", "muted"))
    return Text.assemble(*zip((phase, spent, left, times), inks, strict=True))


def leaderboard(tuning: Tuning, width: int, palette: Palette) -> Iterator[Text]:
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


def course(tuning: Tuning, size: tuple[int, int], palette: Palette) -> list[Text]:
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


def winner_line(tuning: Tuning, differs: bool, staged: bool, palette: Palette) -> Text:
    name = printable(tuning.winner.name if tuning.winner else describe({}))
    then = hint(
        "is staged. Press {apply=a} to preview and apply it."
        if staged
        else "is not staged. Press {results.stage=enter} to stage it."
    )
    return Text.assemble((name, palette.ink("accent", bold=True)), f" {then if differs else 'is in force.'}")
