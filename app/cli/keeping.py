"""Keeping the results of a trial, a sweep or a tuning while it runs on the command line."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import NictuneError
from ...core.sweep import Sweep
from ...core.trial import Trial
from ...core.tuning import Tuning, describe
from ..files.snapshots import Results, new_path, save
from ..publishing import check_output, is_profile, publish, publish_beside
from ..reports import sweep as sweeps
from ..reports import tuning as tunings
from ..reports.numbers import figure
from ..workflows.ending import on_stop_signals
from .progress import Meter


class Keeper:
    """Saves the results as they come, and writes the files asked for however the work ends."""

    def __init__(self, empty: Results, outputs: Sequence[Path], masked: bool) -> None:
        for output in outputs:
            check_output(output, masked, profile=isinstance(empty, Tuning))
        self.meter, self._path, self._outputs, self._masked = Meter(), new_path(empty), outputs, masked
        self.written: list[Path] = []
        self._kept: Results | None = None
        self._told = 0

    def keep(self, results: Results) -> None:
        self._kept = results
        save(self._path, results)
        for line in (lines := _steps(results))[self._told :]:
            self.meter.say(line)
        self._told = len(lines)

    @contextmanager
    def working(self) -> Iterator[None]:
        task = asyncio.current_task()
        assert task
        try:
            with on_stop_signals(lambda number: task.cancel()), self.meter:
                yield
        except BaseException as ending:
            try:
                self._write()
            except NictuneError as error:  # it must not take the place of "the host is not restored"
                self.meter.say(str(error))
            if isinstance(ending, asyncio.CancelledError):
                raise NictuneError("Stopped. Every host is as it was.") from None
            raise
        self._write()

    def _write(self) -> None:
        if (results := self._kept) is None:
            return
        won = isinstance(results, Tuning) and results.settings
        for output in self._outputs:
            if is_profile(output) and not won:
                self.meter.say(f"{output} is not written: no settings were confirmed.")
            else:
                publish(output, [results], self._masked)
                self.written.append(output)
        self.written.append(self._path)
        if isinstance(results, Tuning):
            self.written += publish_beside(self._path, results)
        self.meter.say(f"Saved {', '.join(map(str, self.written))}")


def _steps(results: Results) -> list[str]:
    if isinstance(results, Sweep):
        found = (
            f"{results.name_of(p.read or p.asked)}: {sweeps.cell(results, p.asked)}" for p in results.points
        )
        return [f"point {number}/{results.size}  {text}" for number, text in enumerate(found, 1)]
    if isinstance(results, Tuning):
        return _steps_of_tuning(results)
    return _steps_of_trial(results)


def _steps_of_trial(trial: Trial) -> list[str]:
    found = (f"{run.arm}  {figure(run.figures.get(trial.goal), trial.measure.unit)}" for run in trial.runs)
    return [f"run {number}/{2 * trial.pairs}  {text}" for number, text in enumerate(found, 1)]


def _steps_of_tuning(tuning: Tuning) -> list[str]:
    lines = [
        f"search {number:<3} {probe.why:<8} {tunings.outcome(tuning, probe):>14}  {describe(probe.choice)}"
        for number, probe in enumerate(tuning.probes, 1)
    ]
    if trial := tuning.trial:
        lines += [f"# A fresh trial of: {trial.label}", *_steps_of_trial(trial)]
    return lines
