"""What each kind of report says, and in what order. The conclusion comes first."""

from collections.abc import Sequence

from msgspec.structs import replace

from nictune.core.display.text import counted, listed, round_ceiling
from nictune.core.host.host import Host
from nictune.core.host.settings import Change
from nictune.core.measure.comparison import Comparison
from nictune.core.measure.effect import Arm, Verdict
from nictune.core.measure.figures import all_measures, measures
from nictune.core.measure.snapshot import Commands
from nictune.core.measure.sweep import ScalingFactor, Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning

from . import search as tunings
from . import sweep as sweeps
from . import trial as trials
from .change_words import change_words
from .comparison import busier_text, figure_row, folded_rows, setting_rows
from .course import findings_of
from .document import Block, Document, Folded, Heat, Notes, Plot, Prose, Section, Series, Span, Table, Topic
from .losses import moved_text
from .numbers import change, figure
from .pictures import Scene, Side, heat_section, scenes_of, time_section
from .sections import (
    CHANGED,
    VALID,
    clients,
    command_blocks,
    findings_section,
    host_facts,
    method,
    note_topic,
    warnings,
)
from .vendor import vendor_section

_OPEN_CHANGES = 12
_DRAWN = "each in an order drawn at random, so that no rhythm of the traffic fits"
_FIXED = "in the fixed order old, new, new, old, which periodic traffic can fit"


def _when(taken: str) -> str:
    return f"{taken[:16].replace('T', ' ')} {taken[19:]}".strip()


def _tolerance(tolerate_loss: bool) -> tuple[str, ...]:
    return ("Loss was tolerated: no run was stopped for harm to other traffic.",) if tolerate_loss else ()


def _facts(results: Trial | Sweep | Tuning, *system: tuple[str, str]) -> Sequence[tuple[str, str]]:
    return ("Host", results.host), *system, ("Load", results.load.describe()), ("Taken", _when(results.taken))


def of_trial(trial: Trial) -> Document:
    goal, effect = trial.measure, trial.effect(trial.goal)
    lead: list[Block] = []
    if effect:
        ends = effect.low, effect.estimate, effect.high
        low, estimate, high = (change(end, effect, goal.unit) for end in ends)
        lead.append(Span(ends, (low, estimate, high)))
    sides = [Side(run.arm, run.snapshot) for run in trial.runs]
    scenes = scenes_of([side for arm in Arm for side in sides if side.name == arm])  # whichever ran first
    ports = trial.runs[0].snapshot.ports if trial.runs else ()
    design = (
        f"{trial.pairs} pairs of runs, {_DRAWN if trial.order else _FIXED}.",
        f"The goal, {goal.name}, and the number of pairs were fixed before the first run.",
        f"The effect is the pairs' mean log ratio. Its {trials.INTERVAL} spans Student's and Wilcoxon's. "
        "The means are geometric to match. Where a figure is ever zero, it has differences and plain means.",
        "The verdict is better or worse only if the goal's interval leaves out zero. "
        "It is mixed if the goal gains while loss, p99 or throughput gets worse beyond noise.",
        *_tolerance(trial.tolerate_loss),
        *((trial.failure,) if trial.stopped else trial.invalid or (VALID,)),
    )
    sections = (
        Section("Before and after", _effects(trial)),
        _findings(scenes, sides),
        Section(CHANGED, (*_change_table(trial.changes, *Arm), *command_blocks(trial.commands))),
        Section("Every run", (_runs_plot(trial), Table(trials.run_rows(trial), left=2))),
        heat_section(scenes, ports),
        time_section(sides, [scene.name for scene in scenes], ports),
        method(trial.load, *design),
    )
    facts = _facts(trial, *host_facts(trial.runs[0].snapshot)) if trial.runs else _facts(trial)
    lead += warnings(trial.cautions)
    host = scenes[-1].host if scenes else None
    said = _worded(trial.changes, next((scene.host for scene in scenes if scene.name == Arm.NEW), None))
    topics = Topic("Result", [trials.conclusion(trial)]), _risks(trial.changes, host), note_topic(None)
    return Document("Trial", trial.label, facts, said, lead, sections, trial.simulated, trial.verdict, topics)


def _effects(trial: Trial) -> list[Block]:
    """Only the goal keeps its row if it is zero throughout. A trial with no effect has no columns for one."""
    heading, *rows = trials.effect_rows(trial)
    known = all_measures(trial.load)
    values = {each.name: [trials.mean(trial, arm, key) for arm in Arm] for key, each in known.items()}
    zeros = [row[0] for row in rows[1:] if values[row[0]] == [0, 0]]
    lone = [row[0] for row in rows[1:] if None in values[row[0]] and None not in values[rows[0][0]]]
    rows = [row for row in rows if row[0] not in (*zeros, *lone)]
    width = len(heading) if trial.effect(trial.goal) else 3
    said = [f"Zero in both: {'; '.join(zeros)}."] if zeros else []
    said += [f"Not known in every run: {'; '.join(lone)}."] if lone else []
    table = Table([row[:width] for row in (heading, *rows)], lead=True)
    return [*([table] if rows else ()), *([Prose(" ".join(said))] if said else ())]


def _runs_plot(trial: Trial) -> Plot:
    def dots(arm: Arm) -> list[tuple[float, float]]:
        runs = ((number, run) for number, run in enumerate(trial.runs, 1) if run.arm is arm)
        return [(number, run.figures[trial.goal]) for number, run in runs if trial.goal in run.figures]

    series = [Series(arm, ink, dots(arm), joined=False) for ink, arm in enumerate(Arm)]
    ticks = tuple((number, str(number)) for number in range(1, len(trial.runs) + 1))
    return Plot(trial.measure.name, trial.measure.unit, "run", series, ticks, wide=True)


def _findings(scenes: Sequence[Scene], sides: Sequence[Side]) -> Section:
    def readings(name: str) -> int:
        return sum(len(side.snapshot.frames) for side in sides if side.name == name)

    return findings_section({f"in '{s.name}'": findings_of(s.host, s.mean, readings(s.name)) for s in scenes})


def _worded(changes: Sequence[Change], host: Host | None) -> str:
    """A setting that only follows from the others is left out, as are a running balancer's moves."""
    settings, free = (host.settings, host.balanced_pins) if host else ({}, set())
    own = [c for c in changes if c.key not in free and not (c.key in settings and settings[c.key].summary)]
    return change_words(own or changes) or "No setting changed."


def _risks(changes: Sequence[Change], host: Host | None) -> Topic:
    settings, keys = host.settings if host else {}, dict[str, list[str]]()
    for key in (each.key for each in changes if each.key in settings):
        for risk in settings[key].risks:
            keys.setdefault(risk.value, []).append(key)
    return Topic("Risk", [f"Changing {listed(its, 3)}: {risk}." for risk, its in keys.items()])


def _change_table(changes: Sequence[Change], old: str, new: str) -> list[Block]:
    heading, rows, folded = ("setting", old, new), setting_rows(changes), folded_rows(changes)
    if len(rows) <= _OPEN_CHANGES or len(folded) == len(rows):
        return [Table((heading, *rows), left=3)] if rows else []
    every = Folded(f"All {len(rows)} settings", [Table((heading, *rows), left=3)])
    return [Table((heading, *folded), left=3), every]


def of_comparison(comparison: Comparison, commands: Commands) -> Document:
    before, after = comparison.before, comparison.after
    sides = list(map(Side, comparison.labels, (before, after)))
    scenes = scenes_of(sides)
    design = "One recording on each side, so an effect cannot be told from noise."
    sections = (
        Section("Before and after", (*_differences(comparison), *clients(sides[0]), *clients(sides[1]))),
        _findings(scenes, sides),
        Section(
            CHANGED, (*_change_table(comparison.settings, *comparison.labels), *command_blocks(commands))
        ),
        heat_section(scenes, comparison.nics),
        time_section(sides, [scene.name for scene in scenes], comparison.nics),
        *([vendor_section(after.host, after.incident)] if after.incident else ()),
        method(after.load_spec, design, *(() if before.invalid or after.invalid else (VALID,))),
    )
    facts = (
        ("Host", after.host.name),
        *host_facts(replace(after, measured=comparison.nics)),
        ("Before", _when(before.taken)),
        ("After", _when(after.taken)),
    )
    back = [f"The commands are under “{CHANGED}”."] if commands.undo else []
    topics = (
        Topic("Result", [_result(comparison)]),
        _risks(comparison.settings, after.host),
        Topic("To take it back", back),
        note_topic(after.incident),
    )
    simulated, title = before.simulated or after.simulated, f"{before.label} against {after.label}"
    said = _worded(comparison.settings, after.host)
    lead = warnings(
        each for each in (*comparison.mismatches, *comparison.cautions) if each != trials.SIMULATED
    )
    return Document("Comparison", title, facts, said, lead, sections, simulated, topics=topics)


def _result(comparison: Comparison) -> str:
    rows = map(figure_row, comparison.headline)
    told = [
        f"{name[0].upper()}{name[1:]}: {old} before and {new} after ({by})." for name, old, new, by in rows
    ]
    moved = moved_text(*comparison.runs)
    return " ".join((*told, *moved, *busier_text(comparison), "One pair gives no verdict."))


def _differences(comparison: Comparison) -> list[Block]:
    """A figure has a row only if both sides know it, and it is not zero on both."""
    both = [each for each in comparison.shown if None not in (each.before, each.after)]
    said = [f"Zero in both: {'; '.join(comparison.zeros)}."] if comparison.zeros else []
    for label, side in zip(comparison.labels, ("before", "after"), strict=True):
        lone = [each for each in comparison.shown if each not in both and getattr(each, side) is not None]
        values = "; ".join(f"{each.name} {figure(getattr(each, side), each.unit)}" for each in lone)
        said += [f"Known only in '{label}': {values}."] if lone else []
    rows = [("", *comparison.labels, "change"), *map(figure_row, both)]
    return [*([Table(rows, lead=True)] if both else ()), *([Prose(" ".join(said))] if said else ())]


def _curves(named: Sequence[tuple[str, Sweep]], key: str, wide: bool = False) -> Plot:
    """The last axis is x. Each sweep gets a line, or one for each value of the first of two axes."""
    first = named[0][1]
    labels = list({label: None for _, sweep in named for label in sweep.labels(-1).values()})
    lines: dict[str, list[tuple[float, float]]] = {}
    for name, sweep in named:
        places = sweep.labels(-1)
        for point in sweep.points:
            if (value := point.value(key)) is not None:
                line = lines.setdefault(" ".join(filter(None, (name, *point.read[:-1]))), [])
                line.append((labels.index(places[point.asked[-1]]), value))
    series = tuple(Series(name, ink, points) for ink, (name, points) in enumerate(lines.items()))
    measure, by = measures(first.load)[key], f", by {first.axes[0].key}" if len(first.axes) == 2 else ""
    return Plot(measure.name + by, measure.unit, first.axes[-1].key, series, tuple(enumerate(labels)), wide)


def _grid(sweep: Sweep) -> Heat:
    rows, columns, goal = sweep.labels(0), sweep.labels(1), sweep.measure
    cells = sweeps.grid_values(sweep)
    full = round_ceiling(max((value or 0 for row in cells for value in row), default=0), floor=1e-3)
    title, groups = f"{goal.name}; rows: {sweep.axes[0].key}", (sweep.axes[1].key,) * len(columns)
    return Heat(title, goal.unit, tuple(rows.values()), tuple(columns.values()), cells, full, groups=groups)


def of_sweep(sweep: Sweep) -> Document:
    others = [k for k in ("pps", "p99", "loss", "cpu-per-packet", "hottest-cpu") if k in measures(sweep.load)]
    shape = [_grid(sweep)] if len(sweep.axes) == 2 else []
    moving = (key for key in others if any(point.value(key) for point in sweep.points))
    plots = [_curves([("", sweep)], key) for key in moving if key != sweep.goal]
    varied = ((axis.key, ", ".join(sweep.labels(n).values())) for n, axis in enumerate(sweep.axes))
    design = (
        f"Points ran in order, with {counted(sweep.repeats, 'run')} each. {sweeps.NO_VERDICT}",
        "Each point is labelled by the value read back, which can differ from the one asked for.",
        *_tolerance(sweep.tolerate_loss),
        *(() if any(point.invalid for point in sweep.points) else (VALID,)),
    )
    sections = (
        Section("Shape", (*shape, _curves([("", sweep)], sweep.goal, wide=True), *plots)),
        Section("Every point", [Table(sweeps.point_rows(sweep), left=len(sweep.axes))]),
        Section(CHANGED, (Table((("key", "values"), *varied, *sweep.held.items()), left=2),)),
        Section("Apply and undo the best point", command_blocks(sweep.best.commands) if sweep.best else ()),
        method(sweep.load, *design),
    )
    lead, said = warnings((*sweeps.omissions(sweep), *sweep.cautions)), sweeps.conclusion(sweep)
    return Document("Sweep", sweep.label, _facts(sweep), said, lead, sections, sweep.simulated)


def of_scaling(before: Sweep, after: Sweep, factors: Sequence[ScalingFactor]) -> Document:
    named = (("first", before), ("second", after))
    main = [factor for factor in factors if factor.measure.key in ("throughput", "cpu")] or factors[:1]
    said = f"Scaling factors: {'; '.join(f'{f.measure.name} ×{f.mean:.3f}' for f in main)}."
    sections = (
        Section("Factors", (Table(sweeps.factor_rows(factors), lead=True),)),
        Section("Shape", tuple(_curves(named, factor.measure.key) for factor in main)),
        *(Section(f"The {name} sweep", [Table(sweeps.point_rows(s), len(s.axes))]) for name, s in named),
        method(after.load, sweeps.FACTORS, f"The first sweep's load: {before.load.describe()}."),
    )
    remarks = (f"In the {name}: {line}" for name, s in named for line in (*sweeps.omissions(s), *s.cautions))
    simulated, title = before.simulated or after.simulated, f"{before.label} against {after.label}"
    return Document("Scaling", title, _facts(after), said, warnings(remarks), sections, simulated)


def of_tuning(tuning: Tuning) -> Document:
    """The search is added to the trial's report. Only confirmed settings come with commands."""
    design = Notes((*tunings.method(tuning), *_tolerance(tuning.tolerate_loss)))
    blocks = Table(tunings.standing_rows(tuning), lead=True), *warnings(tunings.mishaps(tuning))
    search = (
        Section("Candidates", (_search_plot(tuning), *blocks, Prose(tunings.NO_PROOF))),
        Section("The search, run by run", (design, Table(tunings.probe_rows(tuning), left=3))),
    )
    facts, lead, sections = _facts(tuning), list[Block](), [*search, method(tuning.load)]
    topics = [note_topic(None)]
    if trial := tuning.trial:
        report = of_trial(trial if tuning.settings else replace(trial, commands=Commands()))
        facts, lead = report.facts, [block for block in report.lead if isinstance(block, Span)]
        topics = [Topic("Change" if tuning.settings else "Tried", [report.conclusion]), *report.topics[1:]]
        kept = report.sections
        sections = [*kept[:3], search[0], *kept[3:-1], search[1], kept[-1]]
    facts, lead = (*facts, ("Took", tunings.spending(tuning))), [*lead, *warnings(tunings.remarks(tuning))]
    said, verdict = tunings.conclusion(tuning), tuning.verdict
    if verdict is Verdict.INCONCLUSIVE:
        said = f"{tunings.headline(tuning).capitalize()}. {said}"
    return Document("Tuning", tuning.label, facts, said, lead, sections, tuning.simulated, verdict, topics)


def _search_plot(tuning: Tuning) -> Plot:
    winner, goal = tuning.winner.choice if tuning.winner else None, tuning.measure
    dots: dict[str, list[tuple[float, float]]] = {"as it was": [], "winner": [], "others": []}
    for number, probe in enumerate(tuning.probes, 1):
        if goal.key in probe.figures and not probe.invalid:
            name = "as it was" if not probe.settings else "winner" if probe.choice == winner else "others"
            dots[name].append((number, probe.figures[goal.key]))
    inked = zip((0, 1, 7), dots.items(), strict=True)
    series = tuple(Series(name, ink, points, joined=False) for ink, (name, points) in inked if points)
    ticks = tuple((number, str(number)) for number in range(1, len(tuning.probes) + 1))
    return Plot(goal.name, goal.unit, "run of the search", series, ticks, wide=True)
