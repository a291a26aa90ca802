"""CSV: one row for each run, with unrounded figures."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from ...core.figures import Figures, measures
from ...core.load import LoadSpec
from ...core.snapshot import Snapshot
from ...core.statistics import Arm
from ...core.sweep import Sweep
from ...core.text import printable
from ...core.trial import Trial
from ...core.tuning import Tuning, describe
from .sweep import status

Row = list[str | float]


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula. An apostrophe marks it as text."""
    risky = text.lstrip()[:1] in tuple("=+-@") and not re.fullmatch(r"-[0-9]+", text)
    return f"'{text}" if risky else text


def _headings(load: LoadSpec | None) -> Row:
    return [f"{key} ({measure.unit})" for key, measure in measures(load).items()]


def _cells(load: LoadSpec | None, figures: Figures) -> Row:
    return [round(figures[key], 6) if key in figures else "" for key in measures(load)]


def _sweep_rows(sweep: Sweep) -> Iterator[Row]:
    keys, whose = [axis.key for axis in sweep.axes], [sweep.label, sweep.host, str(sweep.simulated).lower()]
    asked = (f"{key} (asked)" for key in keys)
    yield [*keys, *_headings(sweep.load), "status", "reason", *asked, "label", "host", "simulated"]
    for point in sweep.points:
        read, reason = point.read or ("",) * len(keys), point.refused or " ".join(point.invalid)
        for figures in point.runs or ({},):
            yield [*read, *_cells(sweep.load, figures), status(point), reason, *point.asked, *whose]


def _run_rows(label: str, snapshots: list[Snapshot]) -> Iterator[Row]:
    load = snapshots[0].load.spec if snapshots and snapshots[0].load else None
    yield ["run", "settings", *_headings(load), "invalid", "label", "host", "simulated"]
    for number, each in enumerate(snapshots, 1):
        whose = [label, each.host.name, str(each.host.simulated).lower()]
        yield [number, each.label, *_cells(load, each.figures()), " ".join(each.invalid), *whose]


def _tuning_rows(tuning: Tuning) -> Iterator[Row]:
    runs = [(p.why.value, describe(p.choice), p.figures, p.refused or p.invalid) for p in tuning.probes]
    if trial := tuning.trial:
        names = {Arm.OLD: describe({}), Arm.NEW: trial.label}
        runs += (("trial", names[run.arm], run.figures, " ".join(run.snapshot.invalid)) for run in trial.runs)
    whose = [tuning.label, tuning.host, str(tuning.simulated).lower()]
    yield ["run", "purpose", "candidate", *_headings(tuning.load), "invalid", "label", "host", "simulated"]
    for number, (why, name, figures, flaw) in enumerate(runs, 1):
        yield [number, why, name, *_cells(tuning.load, figures), flaw, *whose]


def csv_text(saved: Snapshot | Trial | Sweep | Tuning, mask: Callable[[str], str]) -> str:
    if isinstance(saved, Sweep):
        rows = _sweep_rows(saved)
    elif isinstance(saved, Tuning):
        rows = _tuning_rows(saved)
    else:
        rows = _run_rows(
            saved.label, [run.snapshot for run in saved.runs] if isinstance(saved, Trial) else [saved]
        )
    text = io.StringIO()
    cells = ([_as_text(mask(printable(c))) if isinstance(c, str) else c for c in row] for row in rows)
    csv.writer(text).writerows(cells)
    return text.getvalue()
