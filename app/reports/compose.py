"""What each kind of report says, and in what order. The conclusion comes first."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from nictune.core.display.text import counted, round_ceiling
from nictune.core.measure.comparison import Comparison
from nictune.core.measure.effect import Arm, Verdict
from nictune.core.measure.figures import measures
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Commands, Snapshot
from nictune.core.measure.sweep import ScalingFactor, Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning

from . import search as tunings
from . import sweep as sweeps
from . import trial as trials
from .comparison import busier_text, difference_rows, figure_notes, figure_row, setting_rows
from .document import Block, Code, Document, Heat, Notes, Plot, Prose, Section, Series, Span, Table
from .load import client_rows, figure_rows
from .losses import path_section, worst_text
from .numbers import change, figure
from .pictures import Side, heat_section, time_section

_CHANGED = "What changed"
_DRAWN = "each in an order drawn at random, so that no rhythm of the traffic fits"
_FIXED = "in the fixed order old, new, new, old, which periodic traffic can fit"
_VALID = "No run lost a stream, saw a setting drift, or had its link flap or its traffic stall."


def _when(taken: str) -> str:
    return f"{taken[:16].replace('T', ' ')} {taken[19:]}".strip()


def _warnings(items: Iterable[str]) -> tuple[Block, ...]:
    return (Notes(found, warning=True),) if (found := tuple(items)) else ()


def _commands(commands: Commands, title: str = "Apply and undo") -> tuple[Section, ...]:
    if not commands.apply:
        return ()
    undo = commands.undo or ("# Not recorded. `nictune undo` restores whatever the journal holds.",)
    note = "These fit the host as it was then. Interrupt numbers can change: for later use, export a script."
    return (Section(title, (Code("Apply", commands.apply), Code("Undo", undo), Prose(note))),)


def _method(load: LoadSpec | None, *design: str) -> Section:
    return Section("Method and validity", (Notes((*design, *_load_method(load))),))


def _load_method(load: LoadSpec | None) -> Iterator[str]:
    yield "Packets, drops and CPU load come from the host's own counters, over the time that really passed."
    yield "CPU per packet is the busy time of all CPUs over the packets received and sent."
    if load is None or load.passive:
        yield "nictune ran no load of its own, so the traffic may have varied between runs."
        return
    yield f"Load: {load.describe()}. The window opens {load.warmup} s after the last stream has begun."
    yield "The clients' rate is the sum of their streams' interim results over that window, aligned in time."
    if load.transactional:
        yield "The mean round trip is the streams over their rate, as each has one request under way."
        yield "A percentile, if any, is the worst stream's, never an average. It covers its warm-up too."


def _tolerance(tolerate_loss: bool) -> tuple[str, ...]:
    return ("Loss was tolerated: no run was stopped for harm to other traffic.",) if tolerate_loss else ()


def _host_facts(snapshot: Snapshot) -> tuple[tuple[str, str], ...]:
    host = snapshot.host
    measured = (nic for nic in host.nics if nic.name in snapshot.ports)
    nics = (f"{nic.name} ({nic.driver or 'driver unknown'})" for nic in measured)
    system = f"{host.platform} {host.release}, {len(host.topology.cpus)} CPUs"
    return ("System", system), ("Measured on", ", ".join(nics))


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
    ports = trial.runs[0].snapshot.ports if trial.runs else ()
    design = (
        f"{trial.pairs} pairs of runs, {_DRAWN if trial.order else _FIXED}.",
        f"The goal, {goal.name}, and the number of pairs were fixed before the first run.",
        f"The effect is the pairs' mean log ratio. Its {trials.INTERVAL} spans Student's and Wilcoxon's. "
        "The means are geometric to match. Where a figure is ever zero, it has differences and plain means.",
        "The verdict is better or worse only if the goal's interval leaves out zero. "
        "It is mixed if the goal gains while loss, p99 or throughput gets worse beyond noise.",
        *_tolerance(trial.tolerate_loss),
        *((trial.failure,) if trial.stopped else trial.invalid or (_VALID,)),
    )
    sections = (
        Section("Before and after", (Table(trials.effect_rows(trial), lead=True),)),
        Section("Every run", (_runs_plot(trial), Table(trials.run_rows(trial), left=2))),
        heat_section(sides, ports),
        time_section(sides, ports),
        Section(_CHANGED, (Table(trials.change_rows(trial), left=3),)),
        *_commands(trial.commands),
        _method(trial.load, *design),
    )
    facts = _facts(trial, *_host_facts(trial.runs[0].snapshot)) if trial.runs else _facts(trial)
    lead += _warnings(trial.cautions)
    said = trials.conclusion(trial)
    return Document("Trial", trial.label, facts, said, lead, sections, trial.simulated, trial.verdict)


def _runs_plot(trial: Trial) -> Plot:
    def dots(arm: Arm) -> list[tuple[float, float]]:
        runs = ((number, run) for number, run in enumerate(trial.runs, 1) if run.arm is arm)
        return [(number, run.figures[trial.goal]) for number, run in runs if trial.goal in run.figures]

    series = [Series(arm, ink, dots(arm), joined=False) for ink, arm in enumerate(Arm)]
    ticks = tuple((number, str(number)) for number in range(1, len(trial.runs) + 1))
    return Plot(trial.measure.name, trial.measure.unit, "run", series, ticks, wide=True)


def _clients(side: Side) -> tuple[Block, ...]:
    if (load := side.snapshot.load) is None:
        return ()
    heading, *rows = client_rows(load)
    return (Table(((f"{side.name}: client", *heading[1:]), *rows)),)


def of_snapshot(snapshot: Snapshot) -> Document:
    sides, found = [Side(snapshot.label, snapshot)], snapshot.figures()
    packets, hottest = figure(found.get("pps"), "/s"), figure(found.get("hottest-cpu"), "%")
    said = f"Packets, rx + tx: {packets} over {snapshot.seconds:.0f} s, with the hottest CPU {hottest} busy."
    said = " ".join((said, *worst_text(found)))
    sections = (
        Section("Figures", (Table((("", "mean"), *figure_rows(snapshot))), *_clients(sides[0]))),
        path_section(snapshot),
        heat_section(sides, snapshot.ports),
        time_section(sides, snapshot.ports),
        _method(snapshot.load_spec, "One recording.", *(snapshot.invalid or (_VALID,))),
    )
    facts = (("Host", snapshot.host.name), *_host_facts(snapshot), ("Taken", _when(snapshot.taken)))
    lead, verdict = _warnings((*snapshot.invalid, *snapshot.cautions)), "invalid" if snapshot.invalid else ""
    return Document("Snapshot", snapshot.label, facts, said, lead, sections, snapshot.simulated, verdict)


def of_comparison(comparison: Comparison, commands: Commands) -> Document:
    before, after = comparison.before, comparison.after
    sides = list(map(Side, comparison.labels, (before, after)))
    name, old, new, difference = figure_row(comparison.figures[0])
    said = f"{name.capitalize()}: {old} before and {new} after ({difference})."
    said = " ".join((said, *figure_notes(comparison), *busier_text(comparison), "One pair gives no verdict."))
    figures = Table(difference_rows(comparison), lead=True)
    changed = Table((("setting", *comparison.labels), *setting_rows(comparison.settings)), left=3)
    design = "One recording on each side, so an effect cannot be told from noise."
    sections = (
        Section("Before and after", (figures, *_clients(sides[0]), *_clients(sides[1]))),
        heat_section(sides, comparison.nics),
        time_section(sides, comparison.nics),
        Section(_CHANGED, (changed if comparison.settings else Prose("No setting changed."),)),
        *_commands(commands),
        _method(after.load_spec, design, *(before.invalid + after.invalid or (_VALID,))),
    )
    facts = (
        ("Host", after.host.name),
        *_host_facts(replace(after, measured=comparison.nics)),
        ("Before", _when(before.taken)),
        ("After", _when(after.taken)),
    )
    simulated, title = before.simulated or after.simulated, f"{before.label} against {after.label}"
    return Document("Comparison", title, facts, said, _warnings(comparison.caveats), sections, simulated)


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
    plots = [_curves([("", sweep)], key) for key in others if key != sweep.goal]
    varied = ((axis.key, ", ".join(sweep.labels(n).values())) for n, axis in enumerate(sweep.axes))
    design = (
        f"Points ran in order, with {counted(sweep.repeats, 'run')} each. {sweeps.NO_VERDICT}",
        "Each point is labelled by the value read back, which can differ from the one asked for.",
        *_tolerance(sweep.tolerate_loss),
        *(() if any(point.invalid for point in sweep.points) else (_VALID,)),
    )
    sections = (
        Section("Shape", (*shape, _curves([("", sweep)], sweep.goal, wide=True), *plots)),
        Section("Every point", [Table(sweeps.point_rows(sweep), left=len(sweep.axes))]),
        Section(_CHANGED, (Table((("key", "values"), *varied, *sweep.held.items()), left=2),)),
        *_commands(sweep.best.commands if sweep.best else Commands(), "Apply and undo the best point"),
        _method(sweep.load, *design),
    )
    lead, said = _warnings((*sweeps.omissions(sweep), *sweep.cautions)), sweeps.conclusion(sweep)
    return Document("Sweep", sweep.label, _facts(sweep), said, lead, sections, sweep.simulated)


def of_scaling(before: Sweep, after: Sweep, factors: Sequence[ScalingFactor]) -> Document:
    named = (("first", before), ("second", after))
    main = [factor for factor in factors if factor.measure.key in ("throughput", "cpu")] or factors[:1]
    said = f"Scaling factors: {'; '.join(f'{f.measure.name} ×{f.mean:.3f}' for f in main)}."
    sections = (
        Section("Factors", (Table(sweeps.factor_rows(factors), lead=True),)),
        Section("Shape", tuple(_curves(named, factor.measure.key) for factor in main)),
        *(Section(f"The {name} sweep", [Table(sweeps.point_rows(s), len(s.axes))]) for name, s in named),
        _method(after.load, sweeps.FACTORS, f"The first sweep's load: {before.load.describe()}."),
    )
    remarks = (f"In the {name}: {line}" for name, s in named for line in (*sweeps.omissions(s), *s.cautions))
    simulated, title = before.simulated or after.simulated, f"{before.label} against {after.label}"
    return Document("Scaling", title, _facts(after), said, _warnings(remarks), sections, simulated)


def of_tuning(tuning: Tuning) -> Document:
    """The search is added to the trial's report. Only confirmed settings come with commands."""
    design = Notes((*tunings.method(tuning), *_tolerance(tuning.tolerate_loss)))
    blocks = Table(tunings.standing_rows(tuning), lead=True), *_warnings(tunings.mishaps(tuning))
    search = (
        Section("Candidates", (_search_plot(tuning), *blocks, Prose(tunings.NO_PROOF))),
        Section("The search, run by run", (design, Table(tunings.probe_rows(tuning), left=3))),
    )
    facts, lead, sections = _facts(tuning), list[Block](), [*search, _method(tuning.load)]
    if trial := tuning.trial:
        report = of_trial(trial if tuning.settings else replace(trial, commands=Commands()))
        facts, lead = report.facts, [block for block in report.lead if isinstance(block, Span)]
        lead += (Table(trials.change_rows(trial), left=3),) if tuning.settings else ()
        kept = [s for s in report.sections if not (tuning.settings and s.title == _CHANGED)]
        sections = [kept[0], search[0], *kept[1:-1], search[1], kept[-1]]
    facts, lead = (*facts, ("Took", tunings.spending(tuning))), [*lead, *_warnings(tunings.remarks(tuning))]
    said, verdict = tunings.conclusion(tuning), tuning.verdict
    if verdict is Verdict.INCONCLUSIVE:
        said = f"{tunings.headline(tuning).capitalize()}. {said}"
    return Document("Tuning", tuning.label, facts, said, lead, sections, tuning.simulated, verdict)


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
