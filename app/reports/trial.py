"""A trial in words, rows and JSON."""

from statistics import fmean
from typing import Any

import msgspec

from ...core.figures import measures
from ...core.statistics import CONFIDENCE, Arm, Verdict
from ...core.text import UNKNOWN, natural, printable
from ...core.trial import Trial
from .numbers import change, figure, interval
from .table import Rows, table

INTERVAL = f"{CONFIDENCE:.0%} interval"
SIMULATED = "Simulated host: the figures come from a model."


def mean(trial: Trial, arm: Arm, key: str) -> float | None:
    return fmean(values) if (values := trial.values(arm, key)) else None


def conclusion(trial: Trial) -> str:
    """One sentence, to follow the verdict."""
    goal, effect = trial.measure, trial.effect(trial.goal)
    if trial.invalid or effect is None:
        return " ".join(trial.invalid)
    name, bounds = goal.name[0].upper() + goal.name[1:], f"{INTERVAL} {interval(effect, goal.unit)}"
    said = (
        f"{name}: {change(effect.estimate, effect, goal.unit)} ({bounds}), over {trial.pairs} pairs of runs."
    )
    return f"{said} No effect is ruled in or out." if trial.verdict is Verdict.INCONCLUSIVE else said


def effect_rows(trial: Trial) -> Rows:
    """The goal first. An invalid trial gives no effect to quote."""
    rows: Rows = [("", "old", "new", "effect", INTERVAL)]
    for key, measure in sorted(measures(trial.load).items(), key=lambda pair: pair[0] != trial.goal):
        old, new = (mean(trial, arm, key) for arm in Arm)
        if old is not None or new is not None:
            effect, unit = None if trial.invalid else trial.effect(key), measure.unit
            found = (
                (change(effect.estimate, effect, unit), interval(effect, unit)) if effect else (UNKNOWN,) * 2
            )
            rows.append((measure.name, figure(old, unit), figure(new, unit), *found))
    return rows


def run_rows(trial: Trial) -> Rows:
    known = measures(trial.load)
    keys = [key for key in dict.fromkeys((trial.goal, "pps", "p99", "drops", "hottest-cpu")) if key in known]
    rows: Rows = [("run", "settings", *(known[key].name for key in keys), "valid")]
    for number, run in enumerate(trial.runs, 1):
        figures = (figure(run.figures.get(key), known[key].unit) for key in keys)
        rows.append((str(number), run.arm, *figures, "no" if run.snapshot.invalid else "yes"))
    return rows


def change_rows(trial: Trial) -> Rows:
    changes = sorted(trial.changes, key=lambda change: natural(change.key))
    return [("setting", "old", "new"), *((c.key, c.old or "absent", c.new or "absent") for c in changes)]


def remarks(trial: Trial) -> list[str]:
    return [*[SIMULATED] * trial.simulated, *trial.cautions]


def trial_text(trial: Trial) -> str:
    verdict = printable(f"{trial.verdict.upper()}. {conclusion(trial)}")
    return "\n".join([verdict, "", *table(effect_rows(trial)), *map(printable, remarks(trial))])


def trial_json(trial: Trial) -> dict[str, Any]:
    def effect(key: str) -> Any:
        return None if trial.invalid else msgspec.to_builtins(trial.effect(key))

    return {
        "verdict": trial.verdict,
        "goal": trial.goal,
        "effect": effect(trial.goal),
        "confidence": CONFIDENCE,
        "pairs": trial.pairs,
        "host": trial.host,
        "simulated": trial.simulated,
        "settings": {change.key: {"before": change.old, "after": change.new} for change in trial.changes},
        "figures": {
            key: {"unit": measure.unit, **{arm: mean(trial, arm, key) for arm in Arm}, "effect": effect(key)}
            for key, measure in measures(trial.load).items()
        },
        "runs": [{"arm": r.arm, "figures": r.figures, "invalid": r.snapshot.invalid} for r in trial.runs],
        "invalid": trial.invalid,
        "cautions": trial.cautions,
    }
