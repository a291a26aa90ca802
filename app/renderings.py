"""The forms in which each kind of saved result is shown, printed and written."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import Struct

from nictune.backends.connection import offline
from nictune.core.measure.comparison import compare
from nictune.core.measure.effect import Verdict
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.sweep import Sweep, scaling
from nictune.core.measure.trial import Trial
from nictune.core.search.result import Tuning

from .files.snapshots import Saved
from .reports import comparison, compose, load, search, spreadsheet, sweep, trial
from .reports.document import Document
from .reports.incident import incident_report
from .reports.remedy import Between
from .workflows.change.transitions import commands_between, commands_of_snapshots

S = TypeVar("S", bound=Saved)


class SideBySide(Struct, frozen=True):
    text: str
    json: dict[str, Any]
    document: Callable[[], Document]


class Renderings(Struct, Generic[S], frozen=True, kw_only=True):
    summary: Callable[[S], tuple[str, Verdict | None]]  # a few words for a list, and what colours them
    document: Callable[[S], Document]
    csv_rows: Callable[[S], Iterable[spreadsheet.CsvRow]]
    pair: Callable[[S, S, str | None], SideBySide] | None = None  # of two results, perhaps for one NIC


class ExperimentRenderings(Renderings[S], frozen=True, kw_only=True):
    """The command that runs an experiment also prints it."""

    text: Callable[[S], str]
    json: Callable[[S], dict[str, Any]]
    steps: Callable[[S], list[str]]  # a line for each run that it has made so far


def _two_snapshots(before: Snapshot, after: Snapshot, nic: str | None) -> SideBySide:
    found = compare(before, after, nic)
    text, fields = comparison.comparison_text(found), comparison.comparison_json(found)
    return SideBySide(
        text, fields, lambda: compose.of_comparison(found, commands_of_snapshots(found.before, after))
    )


def _commands_on(snapshot: Snapshot) -> Between:
    return partial(commands_between, offline(snapshot.host.platform).platform)


def _two_sweeps(before: Sweep, after: Sweep, nic: str | None) -> SideBySide:
    factors, simulated = scaling(before, after), before.simulated or after.simulated
    text, fields = sweep.scaling_text(factors, simulated), sweep.scaling_json(factors, simulated)
    return SideBySide(text, fields, lambda: compose.of_scaling(before, after, factors))


EXPERIMENTS: dict[type, ExperimentRenderings[Any]] = {
    Trial: ExperimentRenderings[Trial](
        summary=lambda saved: (saved.verdict, saved.verdict),
        document=compose.of_trial,
        csv_rows=spreadsheet.of_trial,
        text=trial.trial_text,
        json=trial.trial_json,
        steps=trial.trial_steps,
    ),
    Sweep: ExperimentRenderings[Sweep](
        summary=lambda saved: (f"{len(saved.points)} of {saved.size} points", None),
        document=compose.of_sweep,
        csv_rows=spreadsheet.of_sweep,
        text=sweep.sweep_text,
        json=sweep.sweep_json,
        steps=sweep.sweep_steps,
        pair=_two_sweeps,
    ),
    Tuning: ExperimentRenderings[Tuning](
        summary=lambda saved: (search.headline(saved), saved.verdict),
        document=compose.of_tuning,
        csv_rows=spreadsheet.of_tuning,
        text=search.tuning_text,
        json=search.tuning_json,
        steps=search.tuning_steps,
    ),
}
RENDERINGS: dict[type, Renderings[Any]] = {
    Snapshot: Renderings[Snapshot](
        summary=load.run_summary,
        document=lambda snapshot: incident_report(snapshot, _commands_on(snapshot)),
        csv_rows=spreadsheet.of_snapshot,
        pair=_two_snapshots,
    ),
    **EXPERIMENTS,
}


def side_by_side(subjects: Sequence[Saved], nic: str | None) -> SideBySide | None:
    """The subjects must be two of one kind, and that kind must have a comparison."""
    pair = RENDERINGS[type(subjects[0])].pair
    if pair and len(subjects) == 2 and type(subjects[0]) is type(subjects[1]):
        return pair(subjects[0], subjects[1], nic)
    return None
