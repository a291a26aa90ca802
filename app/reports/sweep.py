"""A sweep in words, rows and JSON, and the scaling factors between two."""

from collections.abc import Sequence
from typing import Any

from nictune.core.display.text import counted
from nictune.core.measure.figures import all_measures, shown_measures
from nictune.core.measure.losses import LOST, STAGE_KEYS
from nictune.core.measure.sweep import Place, Point, ScalingFactor, Sweep

from .losses import moved_text
from .numbers import figure
from .table import Rows, paragraphs, table
from .trial import SIMULATED, STOPPED, costs_text

_BAR = 30
NO_VERDICT = "A sweep shows a shape and gives no verdict: confirm its best point with a trial."
FACTORS = "A factor is the second sweep over the first, averaged over the points that both have measured."


def status(point: Point) -> str:
    if point.stopped:
        return "stopped"
    return "refused" if point.refused else "invalid" if point.invalid else "measured"


def reason(point: Point) -> str:
    return point.refused or " ".join(point.invalid)


def value_at(sweep: Sweep, place: Place) -> float | None:
    return point.value(sweep.goal) if (point := sweep.at(place)) else None


def cell(sweep: Sweep, place: Place) -> str:
    if (point := sweep.at(place)) is None:
        return "·"
    return status(point) if reason(point) else figure(point.value(sweep.goal), sweep.measure.unit)


def conclusion(sweep: Sweep) -> str:
    done = sum(status(point) == "measured" for point in sweep.points)
    count = f"{done} of {counted(sweep.size, 'point')} measured."
    if (best := sweep.best) is None:
        return count
    name, value = sweep.measure.name, figure(best.value(sweep.goal), sweep.measure.unit)
    said, ranked = f"Best {name}: {value} at {sweep.name_of(best.read)}.", sweep.ranked()
    top, costs = ranked[0]
    cost = costs_text(sweep.load, costs, sweep.start.get, top.value)
    if top is not best:
        more = figure(top.value(sweep.goal), sweep.measure.unit)
        said += f" {sweep.name_of(top.read)} gave {more}, but at a cost: {cost}."
    elif costs:
        said += f" Every point has a cost against the starting state, and this one's is: {cost}."
    losses = {key: lost for key in STAGE_KEYS.values() if (lost := best.value(key)) is not None}
    return " ".join((said, *moved_text(sweep.start, losses), count))


def omissions(sweep: Sweep) -> list[str]:
    """The lines say why points have no figure. Points with one reason share a line."""
    places: dict[tuple[str, str], list[Place]] = {}
    for point in filter(reason, sweep.points):
        word = "Skipped" if point.refused else f"{STOPPED.capitalize()} at" if point.stopped else "Invalid"
        places.setdefault((word, reason(point)), []).append(point.asked)
    lines = [f"{word} {_named(sweep, found)}: {why}" for (word, why), found in places.items()]
    if len(sweep.points) < sweep.size:
        lines.append(f"It ended after {len(sweep.points)} of {sweep.size} points. {sweep.failure}".strip())
    return lines


def _named(sweep: Sweep, places: Sequence[Place]) -> str:
    """A whole row or column goes by its one value."""
    for position, axis in enumerate(sweep.axes):
        values = dict.fromkeys(place[position] for place in places)
        if len(places) * len(axis.values) == sweep.size * len(values):
            return f"{axis.key}={' and '.join(values)}"
    return "; ".join(map(sweep.name_of, places))


def remarks(sweep: Sweep) -> list[str]:
    return [*omissions(sweep), *([SIMULATED] if sweep.simulated else []), *sweep.cautions]


def grid_values(sweep: Sweep) -> tuple[tuple[float | None, ...], ...]:
    columns = sweep.labels(1)
    return tuple(tuple(value_at(sweep, (row, column)) for column in columns) for row in sweep.labels(0))


def grid_rows(sweep: Sweep) -> Rows:
    rows, columns = sweep.labels(0), sweep.labels(1)
    body = [(label, *(cell(sweep, (row, column)) for column in columns)) for row, label in rows.items()]
    return [("", *columns.values()), *body]


def point_rows(sweep: Sweep) -> Rows:
    known = shown_measures(sweep.load, sweep.valid_figures)
    shown = (sweep.goal, "throughput", "pps", "p99", "loss", "cpu-per-packet", "cpu")
    stages = [key for key in STAGE_KEYS.values() if key in known]
    total = [LOST] if len(stages) > 1 else []
    keys = [key for key in dict.fromkeys((*shown, *total, *stages)) if key in known]
    rows: Rows = [(*(axis.key for axis in sweep.axes), *(known[key].name for key in keys))]
    for point in sweep.points:
        if status(point) == "measured":
            rows.append((*point.read, *(figure(point.value(key), known[key].unit) for key in keys)))
    return rows


def _curve_lines(sweep: Sweep) -> list[str]:
    labels = sweep.labels(0)
    values = {asked: value_at(sweep, (asked,)) or 0.0 for asked in labels}
    peak = max(values.values(), default=0.0) or 1.0
    bars = {asked: "█" * round(_BAR * value / peak) for asked, value in values.items()}
    rows = [(label, cell(sweep, (asked,)), bars[asked]) for asked, label in labels.items()]
    return table([(sweep.axes[0].key, sweep.measure.name, ""), *rows], ">><")


def sweep_steps(sweep: Sweep) -> list[str]:
    found = (f"{sweep.name_of(p.read or p.asked)}: {cell(sweep, p.asked)}" for p in sweep.points)
    return [f"point {number}/{sweep.size}  {text}" for number, text in enumerate(found, 1)]


def sweep_text(sweep: Sweep) -> str:
    if len(sweep.axes) == 1:
        body = _curve_lines(sweep)
    else:
        body = [f"rows: {sweep.axes[0].key}; columns: {sweep.axes[1].key}", *table(grid_rows(sweep))]
    return paragraphs([conclusion(sweep)], body, [*remarks(sweep), NO_VERDICT])


def sweep_json(sweep: Sweep) -> dict[str, Any]:
    keys = [axis.key for axis in sweep.axes]
    costs = {point.asked: found for point, found in sweep.ranked()}

    def described(point: Point) -> dict[str, Any]:
        return {
            "asked": dict(zip(keys, point.asked, strict=True)),
            "read": dict(zip(keys, point.read, strict=False)),
            "status": status(point),
            "reason": reason(point),
            "costs": costs.get(point.asked, ()),
            "figures": {key: point.value(key) for key in all_measures(sweep.load)},
        }

    return {
        "host": sweep.host,
        "simulated": sweep.simulated,
        "goal": sweep.goal,
        "units": {key: measure.unit for key, measure in all_measures(sweep.load).items()},
        "complete": len(sweep.points) == sweep.size,
        "start": sweep.start,
        "best": described(sweep.best) if sweep.best else None,
        "points": list(map(described, sweep.points)),
        "cautions": sweep.cautions,
    }


def factor_rows(factors: Sequence[ScalingFactor]) -> Rows:
    rows: Rows = [("", "factor", "lowest", "highest", "points")]
    for factor in factors:
        ratios = factor.ratios.values()
        spread = (f"{ratio:.3f}" for ratio in (factor.mean, min(ratios), max(ratios)))
        rows.append((factor.measure.name, *spread, str(len(ratios))))
    return rows


def scaling_text(factors: Sequence[ScalingFactor], simulated: bool) -> str:
    return paragraphs(table(factor_rows(factors)), [FACTORS, SIMULATED] if simulated else [FACTORS])


def scaling_json(factors: Sequence[ScalingFactor], simulated: bool) -> dict[str, Any]:
    return {
        "simulated": simulated,
        "factors": {factor.measure.key: factor.mean for factor in factors},
        "ratios": {f.measure.key: {", ".join(place): x for place, x in f.ratios.items()} for f in factors},
    }
