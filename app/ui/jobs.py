"""Work behind the screen. An error that a user can meet becomes a message, never a crash."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from textual.app import App
from textual.widget import Widget
from textual.worker import Worker

from nictune.app.workflows.change.undo import NothingToUndo
from nictune.app.workflows.host.activity import Occupied, Task
from nictune.core.display.text import printable
from nictune.core.errors import InputError, NictuneError
from nictune.widgets.keyhints import hint

Owner = Widget | App[Any]
_log = logging.getLogger(__name__)
_STOPPED = {
    Task.LOAD: "on the Load tab",
    Task.RECORDING: "with {snapshot=s}",
    Task.TRIAL: "with {trial=T}",
    Task.SWEEP: "with {sweep=S}",
    Task.SEARCH: "with {tune=O}",
}


def tell(owner: Owner, text: str) -> None:
    owner.notify(printable(text), markup=False)


@contextmanager
def attempt(owner: Owner) -> Iterator[None]:
    try:
        yield
    except Occupied as error:
        remedy = hint(f"Wait for it, or stop it {_STOPPED[error.task]}.")
        owner.notify(f"{error.cause} {remedy}", severity="warning", markup=False, timeout=8)
    except (InputError, NothingToUndo) as error:
        owner.notify(printable(str(error)), severity="warning", markup=False, timeout=8)
    except NictuneError as error:
        _log.debug("a job failed", exc_info=True)
        owner.notify(printable(str(error)), severity="error", markup=False, timeout=15)


def start(owner: Owner, name: str, work: Callable[[], Awaitable[object]]) -> Worker[None]:
    async def guarded() -> None:
        with attempt(owner):
            await work()

    return owner.run_worker(guarded, name, group=name)


class Job:
    def __init__(self, owner: Owner, name: str) -> None:
        self._owner, self._name = owner, name
        self._worker: Worker[None] | None = None

    @property
    def running(self) -> bool:
        return self._worker is not None and not self._worker.is_finished

    def start(self, work: Callable[[], Awaitable[object]]) -> None:
        self._worker = start(self._owner, self._name, work)

    def start_if_idle(self, work: Callable[[], Awaitable[object]]) -> None:
        """A key pressed twice must not ask, or apply, twice."""
        if not self.running:
            self.start(work)
