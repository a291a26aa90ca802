"""CSV: one row for each run, with unrounded figures."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator

from nictune.app.files.snapshots import Saved, host_name
from nictune.core.display.text import printable
from nictune.core.measure.effect import Arm
from nictune.core.measure.figures import Figures, all_measures
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.sweep import Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning, describe

from .sweep import reason, status
from .trial import STOPPED

CsvRow = list[str | float]


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula. An apostrophe marks it as text."""
    risky = text.lstrip()[:1] in tuple("=+-@") and not re.fullmatch(r"-[0-9]+", text)
    return f"'{text}" if risky else text


def _headings(load: LoadSpec | None) -> CsvRow:
    return [f"{key} ({measure.unit})" for key, measure in all_measures(load).items()]


def _cells(load: LoadSpec | None, figures: Figures) -> CsvRow:
    return [round(figures[key], 6) if key in figures else "" for key in all_measures(load)]


def of_sweep(sweep: Sweep) -> Iterator[CsvRow]:
    keys = [axis.key for axis in sweep.axes]
    yield [*keys, *_headings(sweep.load), "status", "reason", *(f"{key} (asked)" for key in keys)]
    for point in sweep.points:
        read = point.read or ("",) * len(keys)
        for figures in point.runs or ({},):
            yield [*read, *_cells(sweep.load, figures), status(point), reason(point), *point.asked]


def of_snapshot(snapshot: Snapshot) -> Iterator[CsvRow]:
    yield ["run", "settings", *_headings(snapshot.load_spec), "invalid"]
    yield [1, snapshot.label, *_cells(snapshot.load_spec, snapshot.figures()), " ".join(snapshot.invalid)]


def of_trial(trial: Trial) -> Iterator[CsvRow]:
    yield ["run", "settings", *_headings(trial.load), "invalid"]
    for number, (arm, figures, flaw) in enumerate(_runs_of(trial), 1):
        yield [number, arm, *_cells(trial.load, figures), flaw]


def _runs_of(trial: Trial) -> Iterator[tuple[Arm, Figures, str]]:
    """The run that was stopped has no figures, but its row says why there are no more."""
    yield from ((run.arm, run.figures, " ".join(run.snapshot.invalid)) for run in trial.runs)
    if trial.stopped and len(trial.runs) < len(trial.arms):
        yield trial.arms[len(trial.runs)], {}, f"{STOPPED.capitalize()}. {trial.failure}"


def of_tuning(tuning: Tuning) -> Iterator[CsvRow]:
    runs = [(p.why.value, p.name, p.figures, p.refused or p.invalid) for p in tuning.probes]
    if trial := tuning.trial:
        names = {Arm.OLD: describe({}), Arm.NEW: trial.label}
        runs += (("trial", names[arm], figures, flaw) for arm, figures, flaw in _runs_of(trial))
    yield ["run", "purpose", "candidate", *_headings(tuning.load), "invalid"]
    for number, (why, name, figures, flaw) in enumerate(runs, 1):
        yield [number, why, name, *_cells(tuning.load, figures), flaw]


def csv_text(saved: Saved, rows: Iterable[CsvRow], mask: Callable[[str], str]) -> str:
    """Each row also says where it comes from, so that the rows of several files can be put together."""
    heading, *body = rows
    source = [saved.label, host_name(saved), str(saved.simulated).lower()]
    whole = [[*heading, "label", "host", "simulated"], *([*row, *source] for row in body)]
    text = io.StringIO()
    cells = ([_as_text(mask(printable(c))) if isinstance(c, str) else c for c in row] for row in whole)
    csv.writer(text).writerows(cells)
    return text.getvalue()
