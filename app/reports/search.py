"""A tuning in words, rows and JSON."""

from typing import Any

from nictune.core.display.text import counted, listed, minutes_text, natural
from nictune.core.measure.effect import Arm, Verdict
from nictune.core.search.factors import Kind
from nictune.core.search.result import LEAST_GAIN, Probe, Tuning
from nictune.core.search.space import Space
from nictune.core.search.standings import Standing, Standings

from . import trial as trials
from .numbers import figure
from .table import Rows, paragraphs, table

KINDS = {
    Kind.PLACEMENT: "CPUs of queues, RPS; stops irqbalance",
    Kind.QUEUES: "their number, and the flow hash",
    Kind.COALESCING: "the delay before an interrupt",
    Kind.RINGS: "packets that can wait for a CPU",
    Kind.APPLICATION: "CPUs of the processes on show",
    Kind.TUNABLES: "others, only as a finding advises",
}
NO_PROOF = "The search's figures flatter its winner, so only the trial's count."
RESTRICTED = "IBM wants restricted tunables changed only on its advice, and they act on the whole host."
_SHOWN = 8  # candidates, in a terminal


def scope_lines(tuning: Tuning, space: Space, resets: int) -> list[str]:
    """The user agrees to these lines. The findings' fixes are known only once the load has run."""
    scope, runs = tuning.scope, f" and {tuning.most_runs} runs" if tuning.most_runs else ""
    facts = [
        ("Load", tuning.load.describe()),
        ("Goal", f"{tuning.measure.name}, {'higher' if tuning.measure.more_is_better else 'lower'}"),
        ("Time", f"at most {tuning.budget / 60:.4g} min{runs}, with the trial that confirms the winner"),
        ("Ports", f"{listed(scope.ports)}; {'links may be' if scope.resets else 'no link is'} reset"),
    ]
    tries = [
        f"{name} {', '.join(sorted((o.name for o in f.options), key=natural))}"
        for name, f in space.factors.items()
    ]
    tries.append(f"the findings' fixes of {listed(scope.kinds)}")
    facts += (("" if number else "Tries", text) for number, text in enumerate(tries))
    lines = [*(f"{name:<6}{text}" for name, text in facts), *tuning.load.command_lines(), *space.untried()]
    if space.has_restricted and Kind.TUNABLES in scope.kinds:
        allowed = f"Restricted tunables may be changed. {RESTRICTED}"
        lines.append(allowed if scope.restricted else "Restricted tunables are left alone.")
    return [*lines, *trials.consent_lines(resets, tuning.tolerate_loss)]


def restricted_note(tuning: Tuning) -> list[str]:
    if tuning.restricted:
        return [f"Restricted: {listed(tuning.restricted)}. {RESTRICTED}"]
    return ["It was allowed to change restricted tunables."] if tuning.scope.restricted else []


def headline(tuning: Tuning) -> str:
    return "nothing better found" if tuning.verdict is Verdict.INCONCLUSIVE else tuning.verdict


def conclusion(tuning: Tuning) -> str:
    """The text follows the headline."""
    if tuning.invalid:
        return " ".join(tuning.invalid)
    ranked, stopped = standings_of(tuning).ranked(), sum(probe.stopped for probe in tuning.probes)
    count = counted(len(ranked) - 1 + stopped, "candidate")
    if tuning.trial is None:
        but = " without a cost" if stopped or any(standing.costs for standing in ranked) else ""
        return f"None of {count} beat the starting state by {LEAST_GAIN:.0f}% in {tuning.measure.name}{but}."
    said = trials.conclusion(tuning.trial)
    if tuning.objection:
        return f"The best of {count} {tuning.objection} in a fresh trial. {said}"
    return f"{said} A fresh trial confirmed the best of {count}."


def remarks(tuning: Tuning) -> list[str]:
    hurried = "The budget ended the search. With a larger one it would go on."
    cautions = dict.fromkeys((*tuning.cautions, *(tuning.trial.cautions if tuning.trial else ())))
    return [*([hurried] if tuning.hurried else []), *restricted_note(tuning), *tuning.untried, *cautions]


def method(tuning: Tuning) -> list[str]:
    scope, noise = tuning.scope, standings_of(tuning).noise
    return [
        f"It was allowed to change {listed(scope.kinds)} on {listed(scope.ports)}, "
        f"{'with' if scope.resets else 'without'} link resets.",
        "It began with the findings' fixes, and then changed one thing about the leader at a time. "
        f"Runs were repeated where their noise, taken as {noise:.1%}, could decide between two.",
        f"A winner must gain {LEAST_GAIN:.0f}% in a fresh trial, "
        "and leave loss, p99 and throughput no worse beyond noise.",
    ]


def standings_of(tuning: Tuning) -> Standings:
    return Standings(tuning.probes, tuning.measure)


def spending(tuning: Tuning) -> str:
    runs = sum(not probe.refused for probe in tuning.probes) + len(tuning.trial.runs if tuning.trial else ())
    return f"{counted(runs, 'run')} in {minutes_text(tuning.spent)} of {minutes_text(tuning.budget)} minutes"


def against_start(standings: Standings, standing: Standing) -> str:
    return f"{standings.percent(standing):+.1f}%" if standing.first.settings else ""


def cost_mark(standing: Standing) -> str:
    return f" (costs {listed(standing.costs)})" if standing.costs else ""


def name_of(standing: Standing) -> str:
    return standing.first.name + cost_mark(standing)


def standing_rows(tuning: Tuning) -> Rows:
    standings, goal = standings_of(tuning), tuning.measure
    rows: Rows = [("candidate", "runs", goal.name, "change")]
    for each in standings.ranked():
        value = figure(each.value, goal.unit)
        rows.append((name_of(each), str(each.runs), value, against_start(standings, each)))
    return rows


def outcome(tuning: Tuning, probe: Probe) -> str:
    if probe.stopped:
        return trials.STOPPED
    if probe.refused or probe.invalid:
        return "refused" if probe.refused else "invalid"
    return figure(probe.figures.get(tuning.goal), tuning.measure.unit)


def probe_rows(tuning: Tuning) -> Rows:
    runs = enumerate(tuning.probes, 1)
    rows = ((str(number), p.why.value, p.name, outcome(tuning, p)) for number, p in runs)
    return [("run", "purpose", "candidate", tuning.measure.name), *rows]


def mishaps(tuning: Tuning) -> list[str]:
    failed = ((n, probe) for n, probe in enumerate(tuning.probes, 1) if probe.refused or probe.invalid)
    return [f"Run {n} ({p.name}) was {outcome(tuning, p)}: {p.refused or p.invalid}" for n, p in failed]


def tuning_steps(tuning: Tuning) -> list[str]:
    rows = probe_rows(tuning)[1:]
    lines = [f"search {number:<3} {why:<8} {found:>14}  {name}" for number, why, name, found in rows]
    if trial := tuning.trial:
        lines += [f"# A fresh trial of: {trial.label}", *trials.trial_steps(trial)]
    return lines


def tuning_text(tuning: Tuning) -> str:
    tables = []
    if tuning.trial and tuning.settings:
        tables = [table(trials.change_rows(tuning.trial), "<<<"), table(trials.effect_rows(tuning.trial))]
    elif len(rows := standing_rows(tuning)) > 1:
        tables = [table(rows[: 1 + _SHOWN])]
    notes = (*([trials.SIMULATED] if tuning.simulated else []), *mishaps(tuning), *remarks(tuning))
    ending = f"{spending(tuning).capitalize()}. The host is as it was."
    return paragraphs([f"{headline(tuning).upper()}. {conclusion(tuning)}"], *tables, [*notes, ending])


def _plain_settings(tuning: Tuning) -> dict[str, int | str | None]:
    """Numbers are numbers, as in `show --json`."""
    if not (tuning.trial and tuning.settings):
        return {}
    known = tuning.trial.of(Arm.NEW)[0].snapshot.host.with_values(tuning.settings).settings
    return {key: known[key].plain() if key in known else value for key, value in tuning.settings.items()}


def tuning_json(tuning: Tuning) -> dict[str, Any]:
    def candidate(standing: Standing) -> dict[str, Any]:
        figures = {"runs": standing.runs, "value": standing.value, "costs": standing.costs}
        return {"name": name_of(standing), "settings": standing.first.settings, **figures}

    trial = trials.trial_json(tuning.trial) if tuning.trial else None
    return {
        "verdict": tuning.verdict,
        "settings": _plain_settings(tuning),
        "restricted": tuning.restricted,
        "conclusion": conclusion(tuning),
        "goal": tuning.goal,
        "effect": trial["effect"] if trial else None,
        "host": tuning.host,
        "simulated": tuning.simulated,
        "seconds": round(tuning.spent, 1),
        "budget": tuning.budget,
        "hurried": tuning.hurried,
        "candidates": list(map(candidate, standings_of(tuning).ranked())),
        "trial": trial,
        "untried": [*tuning.untried, *mishaps(tuning)],
        "invalid": tuning.invalid,
        "cautions": tuning.cautions,
    }
