"""Work behind the screen. An error that a user can meet becomes a message, never a crash."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from textual.app import App
from textual.widget import Widget
from textual.worker import Worker, WorkerError

from nictune.app.workflows.change.undo import NothingToUndo
from nictune.core.display.text import printable
from nictune.core.errors import InputError, NictuneError

Owner = Widget | App[Any]
_log = logging.getLogger(__name__)


def tell(owner: Owner, text: str) -> None:
    owner.notify(printable(text), markup=False)


@contextmanager
def attempt(owner: Owner) -> Iterator[None]:
    try:
        yield
    except (InputError, NothingToUndo) as error:
        owner.notify(printable(str(error)), severity="warning", markup=False, timeout=8)
    except NictuneError as error:
        _log.debug("a job failed", exc_info=True)
        owner.notify(printable(str(error)), severity="error", markup=False, timeout=15)


class Job:
    def __init__(self, owner: Owner, name: str) -> None:
        self._owner, self._name = owner, name
        self._worker: Worker[None] | None = None

    @property
    def running(self) -> bool:
        return self._worker is not None and not self._worker.is_finished

    def start(self, work: Callable[[], Awaitable[object]]) -> None:
        async def guarded() -> None:
            with attempt(self._owner):
                await work()

        self._worker = self._owner.run_worker(guarded, self._name, group=self._name)

    def start_if_idle(self, work: Callable[[], Awaitable[object]]) -> None:
        """A key pressed twice must not ask, or apply, twice."""
        if not self.running:
            self.start(work)

    async def cancel(self) -> None:
        """The call returns when the job has cleaned up."""
        if self._worker and self.running:
            if not self._worker.is_cancelled:  # a second cancellation would cut the clean-up short
                self._worker.cancel()
            with suppress(WorkerError):
                await asyncio.shield(self._worker.wait())
