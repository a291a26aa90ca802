"""A trial in words, rows and JSON."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean, geometric_mean
from typing import Any

import msgspec

from nictune.core.display.text import UNKNOWN, counted
from nictune.core.measure.effect import CONFIDENCE, Arm, Effect, Verdict
from nictune.core.measure.figures import Measure, all_measures, measures, shown_measures
from nictune.core.measure.harm import SPAN
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.losses import LOST, STAGE_KEYS, evened
from nictune.core.measure.trial import Trial

from .comparison import setting_rows, settings_json
from .losses import moved_text
from .numbers import change, figure
from .table import Rows, paragraphs, table

INTERVAL = f"{CONFIDENCE:.0%} interval"
SIMULATED = "Simulated host: the figures come from a model."
STOPPED = "stopped for loss"
_FigureOf = Callable[[str], float | None]


def mean(trial: Trial, arm: Arm, key: str) -> float | None:
    """The mean is geometric where the effect is a ratio, so that the two agree."""
    values, effect = trial.values(arm, key), trial.effect(key)
    if not values:
        return None
    return geometric_mean(values) if effect and effect.relative and len(set(values)) > 1 else fmean(values)


def consent_lines(resets: int, tolerate_loss: bool) -> list[str]:
    """The lines say what an experiment may do to other traffic."""
    most = f"Up to {counted(resets, 'link reset')}, each of which stops traffic."
    links = most if resets else "No link resets."
    if tolerate_loss:
        return [links, "Loss is tolerated: a change stays for its runs even if it harms other traffic."]
    return [links, f"A change that harms other traffic is taken back within {SPAN} frames."]


def costs_text(load: LoadSpec, keys: Sequence[str], old: _FigureOf, new: _FigureOf) -> str:
    def told(measure: Measure) -> str:
        span = f"from {figure(old(measure.key), measure.unit)} to {figure(new(measure.key), measure.unit)}"
        if measure.key == LOST and (new("drops") or 0) < (old("drops") or 0):
            return f"loss at other stages, so that all loss on the path went {span}"
        return f"{measure.name} {span}"

    return "; ".join(told(measures(load)[key]) for key in keys if key in measures(load))


def _estimate_and_bounds(effect: Effect, unit: str) -> tuple[str, str]:
    low, estimate, high = (change(end, effect, unit) for end in (effect.low, effect.estimate, effect.high))
    return estimate, f"{low} to {high}"


def conclusion(trial: Trial) -> str:
    """The text follows the verdict."""
    if trial.stopped:
        return f"{STOPPED.capitalize()} in run {len(trial.runs) + 1}. {trial.failure}"
    goal, effect = trial.measure, trial.effect(trial.goal)
    if effect is None:
        return " ".join(trial.invalid)
    name, (estimate, bounds) = goal.name[0].upper() + goal.name[1:], _estimate_and_bounds(effect, goal.unit)
    said = f"{name}: {estimate} ({INTERVAL} {bounds}), over {trial.pairs} pairs of runs."
    if trial.verdict is Verdict.INCONCLUSIVE:
        said += " No effect is ruled in or out."
    if trial.costs:
        old, new = (partial(mean, trial, arm) for arm in Arm)
        said += f" The cost: {costs_text(trial.load, trial.costs, old, new)}."
    return " ".join((said, *moved_text(*(_clear_losses(trial, arm) for arm in Arm))))


def _clear_losses(trial: Trial, arm: Arm) -> dict[str, float]:
    """Only the stages whose loss changed beyond noise are given."""
    effects = ((key, trial.effect(key)) for key in STAGE_KEYS.values())
    clear = (key for key, effect in effects if effect and not effect.low <= 0 <= effect.high)
    return {key: mean(trial, arm, key) or 0.0 for key in clear}


def measured(trial: Trial) -> list[Measure]:
    """The goal comes first. Another figure needs a value other than zero on one side."""

    def has_row(key: str) -> bool:
        means = [mean(trial, arm, key) for arm in Arm]
        return any(means) or (key == trial.goal and 0 in means)

    shown = shown_measures(trial.load, trial.valid_figures)
    return [shown[key] for key in sorted(filter(has_row, shown), key=lambda key: key != trial.goal)]


def effect_rows(trial: Trial) -> Rows:
    """An invalid or stopped trial has no effect to quote."""
    rows: Rows = [("", "old", "new", "effect", INTERVAL)]
    for measure in measured(trial):
        effect, unit = trial.effect(measure.key), measure.unit
        found = _estimate_and_bounds(effect, unit) if effect else (UNKNOWN, UNKNOWN)
        rows.append((measure.name, *(figure(mean(trial, arm, measure.key), unit) for arm in Arm), *found))
    return rows


def run_rows(trial: Trial) -> Rows:
    known = measures(trial.load)
    runs = evened([run.figures for run in trial.runs])
    lost = [LOST] if any(run.get(LOST) for run in runs) else []
    keys = [
        key
        for key in dict.fromkeys((trial.goal, "pps", "p99", "drops", *lost, "hottest-cpu"))
        if key in known
    ]
    rows: Rows = [("run", "settings", *(known[key].name for key in keys), "valid")]
    for number, (run, found) in enumerate(zip(trial.runs, runs, strict=True), 1):
        figures = (figure(found.get(key), known[key].unit) for key in keys)
        rows.append((str(number), run.arm, *figures, "no" if run.snapshot.invalid else "yes"))
    return rows


def change_rows(trial: Trial) -> Rows:
    return [("setting", "old", "new"), *setting_rows(trial.changes)]


def remarks(trial: Trial) -> list[str]:
    return [SIMULATED, *trial.cautions] if trial.simulated else [*trial.cautions]


def trial_steps(trial: Trial) -> list[str]:
    found = (f"{run.arm}  {figure(run.figures.get(trial.goal), trial.measure.unit)}" for run in trial.runs)
    return [f"run {number}/{2 * trial.pairs}  {text}" for number, text in enumerate(found, 1)]


def trial_text(trial: Trial) -> str:
    verdict, rows = f"{trial.verdict.upper()}. {conclusion(trial)}", effect_rows(trial)
    return paragraphs([verdict], [*(table(rows) if rows[1:] else ()), *remarks(trial)])


def trial_json(trial: Trial) -> dict[str, Any]:
    def effect(key: str) -> Any:
        return msgspec.to_builtins(trial.effect(key))

    return {
        "verdict": trial.verdict,
        "goal": trial.goal,
        "effect": effect(trial.goal),
        "costs": trial.costs,
        "stopped": trial.failure if trial.stopped else None,
        "order": trial.arms,
        "confidence": CONFIDENCE,
        "pairs": trial.pairs,
        "host": trial.host,
        "simulated": trial.simulated,
        "settings": settings_json(trial.changes),
        "figures": {
            key: {"unit": measure.unit, **{arm: mean(trial, arm, key) for arm in Arm}, "effect": effect(key)}
            for key, measure in all_measures(trial.load).items()
        },
        "runs": [{"arm": r.arm, "figures": r.figures, "invalid": r.snapshot.invalid} for r in trial.runs],
        "invalid": trial.invalid,
        "cautions": trial.cautions,
    }
