"""Work behind the screen. An error that a user can meet becomes a message, never a crash."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from textual._context import active_app
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.worker import Worker

from nictune.app.workflows.change.undo import NothingToUndo
from nictune.app.workflows.host.activity import Occupied, Task
from nictune.core.display.text import printable
from nictune.core.errors import InputError, NictuneError
from nictune.widgets.keyhints import hint

_log = logging.getLogger(__name__)
_SECONDS = {"information": 5, "warning": 8, "error": 15}
_STOPPED = {
    Task.LOAD: "on the Load tab",
    Task.RECORDING: "with {snapshot=s}",
    Task.TRIAL: "with {trial=T}",
    Task.SWEEP: "with {sweep=S}",
    Task.SEARCH: "with {tune=O}",
}


def tell(text: str, severity: SeverityLevel = "information") -> None:
    active_app.get().notify(printable(text), severity=severity, markup=False, timeout=_SECONDS[severity])


@contextmanager
def attempt() -> Iterator[None]:
    try:
        yield
    except Occupied as error:
        tell(hint(f"{error.cause} Wait for it, or stop it {_STOPPED[error.task]}."), "warning")
    except (InputError, NothingToUndo) as error:
        tell(str(error), "warning")
    except NictuneError as error:
        _log.debug("a job failed", exc_info=True)
        tell(str(error), "error")


def start(owner: DOMNode, work: Callable[[], Awaitable[object]]) -> Worker[None]:
    """The work is cancelled when its owner goes."""

    async def guarded() -> None:
        with attempt():
            await work()

    return owner.run_worker(guarded)


class Job:
    """A job does one piece of work at a time: a key pressed twice must not ask, or apply, twice."""

    def __init__(self, owner: DOMNode) -> None:
        self._owner = owner
        self._worker: Worker[None] | None = None

    def start_if_idle(self, work: Callable[[], Awaitable[object]]) -> None:
        if self._worker is None or self._worker.is_finished:
            self._worker = start(self._owner, work)
