"""CSV: one row for each run, with unrounded figures."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from nictune.core.display.text import printable
from nictune.core.measure.effect import Arm
from nictune.core.measure.figures import Figures, measures
from nictune.core.measure.load_spec import LoadSpec
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.sweep import Sweep
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning, describe

from .sweep import status
from .trial import STOPPED

CsvRow = list[str | float]


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula. An apostrophe marks it as text."""
    risky = text.lstrip()[:1] in tuple("=+-@") and not re.fullmatch(r"-[0-9]+", text)
    return f"'{text}" if risky else text


def _headings(load: LoadSpec | None) -> CsvRow:
    return [f"{key} ({measure.unit})" for key, measure in measures(load).items()]


def _cells(load: LoadSpec | None, figures: Figures) -> CsvRow:
    return [round(figures[key], 6) if key in figures else "" for key in measures(load)]


def _sweep_rows(sweep: Sweep) -> Iterator[CsvRow]:
    keys, whose = [axis.key for axis in sweep.axes], [sweep.label, sweep.host, str(sweep.simulated).lower()]
    asked = (f"{key} (asked)" for key in keys)
    yield [*keys, *_headings(sweep.load), "status", "reason", *asked, "label", "host", "simulated"]
    for point in sweep.points:
        read, reason = point.read or ("",) * len(keys), point.refused or " ".join(point.invalid)
        for figures in point.runs or ({},):
            yield [*read, *_cells(sweep.load, figures), status(point), reason, *point.asked, *whose]


def _snapshot_rows(each: Snapshot) -> Iterator[CsvRow]:
    load, whose = each.load.spec if each.load else None, [each.host.name, str(each.host.simulated).lower()]
    yield ["run", "settings", *_headings(load), "invalid", "label", "host", "simulated"]
    yield [1, each.label, *_cells(load, each.figures()), " ".join(each.invalid), each.label, *whose]


def _trial_rows(trial: Trial) -> Iterator[CsvRow]:
    yield ["run", "settings", *_headings(trial.load), "invalid", "label", "host", "simulated"]
    whose = [trial.label, trial.host, str(trial.simulated).lower()]
    for number, (arm, figures, flaw) in enumerate(_runs_of(trial), 1):
        yield [number, arm, *_cells(trial.load, figures), flaw, *whose]


def _runs_of(trial: Trial) -> Iterator[tuple[Arm, Figures, str]]:
    """The run that was stopped has no figures, but its row says why there are no more."""
    yield from ((run.arm, run.figures, " ".join(run.snapshot.invalid)) for run in trial.runs)
    if trial.stopped and len(trial.runs) < len(trial.arms):
        yield trial.arms[len(trial.runs)], {}, f"{STOPPED.capitalize()}. {trial.failure}"


def _tuning_rows(tuning: Tuning) -> Iterator[CsvRow]:
    runs = [(p.why.value, p.name, p.figures, p.refused or p.invalid) for p in tuning.probes]
    if trial := tuning.trial:
        names = {Arm.OLD: describe({}), Arm.NEW: trial.label}
        runs += (("trial", names[arm], figures, flaw) for arm, figures, flaw in _runs_of(trial))
    whose = [tuning.label, tuning.host, str(tuning.simulated).lower()]
    yield ["run", "purpose", "candidate", *_headings(tuning.load), "invalid", "label", "host", "simulated"]
    for number, (why, name, figures, flaw) in enumerate(runs, 1):
        yield [number, why, name, *_cells(tuning.load, figures), flaw, *whose]


def csv_text(saved: Snapshot | Trial | Sweep | Tuning, mask: Callable[[str], str]) -> str:
    if isinstance(saved, Sweep):
        rows = _sweep_rows(saved)
    elif isinstance(saved, Tuning):
        rows = _tuning_rows(saved)
    elif isinstance(saved, Trial):
        rows = _trial_rows(saved)
    else:
        rows = _snapshot_rows(saved)
    text = io.StringIO()
    cells = ([_as_text(mask(printable(c))) if isinstance(c, str) else c for c in row] for row in rows)
    csv.writer(text).writerows(cells)
    return text.getvalue()
