"""Keeping the results of a trial, a sweep or a tuning while it runs on the command line."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nictune.app.files.disk import check_own_folder
from nictune.app.files.growing import GrowingFile
from nictune.app.files.overwrite import write_empty_profile
from nictune.app.files.snapshots import Results, new_path
from nictune.app.publish import check_output, is_profile, kind_for, paths_beside, publish, search_of
from nictune.app.renderings import EXPERIMENTS
from nictune.app.reports.search import conclusion
from nictune.app.workflows.shutdown import on_stop_signals
from nictune.core.display.text import printable
from nictune.core.errors import NictuneError
from nictune.core.search.result import Tuning

from .masked_output import current_mask, learn, masked_subject, masked_text
from .outputs import check_outputs, keep_aside, withdraw_profile
from .progress import StatusLines

_UNFINISHED = "Its search has not finished, or was killed."


class ResultSaver:
    """It saves the results as they come, and writes the files asked for however the work ends."""

    def __init__(self, empty: Results, outputs: Sequence[Path]) -> None:
        learn(empty)
        for output in outputs:
            check_output(output, current_mask() is not None, profile=search_of([empty]) is not None)
        self._outputs = list(dict.fromkeys(outputs))
        check_outputs({output: kind_for(output, empty) for output in self._outputs})
        self.status, self._path = StatusLines(), new_path(masked_subject(empty))
        self._file = GrowingFile(self._path)
        self.written: list[Path] = []
        self._kept: Results | None = None
        self._told = 0
        self._saved = self._warned = False
        try:
            check_own_folder(self._path.parent)
        except NictuneError as error:
            self._do_without_own_file(error)

    def _do_without_own_file(self, error: NictuneError) -> None:
        if not self._outputs:
            raise NictuneError(error.cause, "Mend that, or give a file elsewhere with -o.") from None
        if not self._warned:
            self.status.comment(f"{error.cause} Only the files given with -o will hold the results.")
        self._warned = True

    def keep(self, results: Results) -> None:
        self._kept, self._saved = results, False
        try:
            self._file.save(results)
            self._saved = True
        except NictuneError as error:
            self._do_without_own_file(error)
        for line in (lines := EXPERIMENTS[type(results)].steps(results))[self._told :]:
            self.status.say(line)
        self._told = len(lines)

    @contextmanager
    def working(self) -> Iterator[None]:
        task = asyncio.current_task()
        assert task
        # This comes first, since a search that is killed cannot do it later.
        for profile in filter(is_profile, self._outputs):
            withdraw_profile(profile, _UNFINISHED)
        try:
            with on_stop_signals(lambda number: task.cancel()), self.status:
                yield
        except BaseException as ending:
            for error in self._write():  # none must take the place of "the host is not restored"
                self.status.say(str(error))
            if isinstance(ending, asyncio.CancelledError):
                raise NictuneError("Stopped. Every host is as it was.") from None
            raise
        if errors := self._write():
            raise NictuneError(" ".join(map(str, errors)))

    def _write(self) -> list[NictuneError]:
        """A file that cannot be written does not stop the others."""
        errors = []
        for path in (*self._outputs, *self._own_files()):
            try:
                self._write_one(path)
            except NictuneError as error:
                errors.append(error)
        if self.written:
            self.status.say(f"Saved {', '.join(map(str, self.written))}")
        return errors

    def _own_files(self) -> list[Path]:
        beside = paths_beside(self._path, self._kept) if isinstance(self._kept, Tuning) else []
        return [self._path, *beside] if self._saved else []

    def _write_one(self, path: Path) -> None:
        results, tuning = self._kept, search_of([self._kept])
        if is_profile(path) and not (tuning and tuning.settings):
            reason = masked_text(_why_no_settings(tuning))
            keep_aside(path)
            write_empty_profile(path, reason)
            self.status.say(f"{path} holds no settings. {reason}")
        elif results is not None:
            if path != self._path:
                keep_aside(path)
                publish(path, [results], current_mask())
            self.written.append(path)


def _why_no_settings(tuning: Tuning | None) -> str:
    if tuning is None:
        return "Its search ended before the first run."
    said = f"Its search of {tuning.taken[:16].replace('T', ' ')} on {tuning.host} has no winner."
    return printable(f"{said} {conclusion(tuning)}")
