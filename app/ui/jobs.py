"""Work behind the screen. An error that a user can meet becomes a message, never a crash."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import cast

from rich.text import Text
from textual._context import active_app
from textual.content import Content
from textual.dom import DOMNode
from textual.notifications import Notification, Notify, SeverityLevel
from textual.widget import Widget
from textual.worker import Worker

from nictune.app.workflows.change.undo import NothingToUndo
from nictune.app.workflows.host.activity import Occupied, Task
from nictune.core.display.text import printable
from nictune.core.errors import InputError, NictuneError
from nictune.widgets.keyhints import Hint, hint, hint_text
from nictune.widgets.palette import palette_of

_log = logging.getLogger(__name__)
_SECONDS = {"information": 5, "warning": 8, "error": 15}
_LEAST_SECONDS = 0.25
_STOPPED = {
    Task.LOAD: "with {load=l}",
    Task.RECORDING: "with {snapshot=s}",
    Task.TRIAL: "with {trial=T}",
    Task.SWEEP: "with {sweep=S}",
    Task.SEARCH: "with {tune=O}",
}


class _Notice(Notification):
    """Each new screen times its toast by what is left. Below zero, Textual's timer would spin for ever."""

    @property
    def time_left(self) -> float:
        return max(_LEAST_SECONDS, super().time_left)

    @property
    def has_expired(self) -> bool:
        return super().time_left <= 0


def tell(text: str, severity: SeverityLevel = "information") -> None:
    """The keys of a `hint` can be clicked."""
    _toast(_drawn(text), severity)


def _drawn(text: str) -> Text:
    if isinstance(text, Hint):
        return hint_text(text.template, palette_of(active_app.get().screen), "foreground")
    return Text(printable(text))


def _toast(text: Text, severity: SeverityLevel) -> None:
    # Where a toast expects markup it also takes Content, which is not parsed.
    message = cast(str, Content.from_rich_text(text)) if text.spans else text.plain
    active_app.get().post_message(
        Notify(_Notice(message, "", severity, _SECONDS[severity], bool(text.spans)))
    )


def _tell_error(error: NictuneError, severity: SeverityLevel) -> None:
    _toast(Text(" ").join(_drawn(part) for part in (error.cause, error.remedy) if part), severity)


@contextmanager
def attempt() -> Iterator[None]:
    try:
        yield
    except Occupied as error:
        tell(hint(f"{error.cause} Wait for it, or stop it {_STOPPED[error.task]}."), "warning")
    except (InputError, NothingToUndo) as error:
        _tell_error(error, "warning")
    except NictuneError as error:
        _log.debug("a job failed", exc_info=True)
        _tell_error(error, "error")
    except OSError as error:  # a folder that has gone, a name that is too long, a full disk
        _log.debug("a job failed", exc_info=True)
        tell(f"Cannot use {error.filename or 'a file or folder'}: {error.strerror or error}.", "error")


def is_whole(widget: Widget) -> bool:
    """It has its children: it has been mounted, and neither it nor its screen is being removed."""
    return widget.is_mounted and widget.is_attached and not widget._pruning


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

    @property
    def is_busy(self) -> bool:
        return self._worker is not None and not (self._worker.is_finished or self._worker.is_cancelled)

    def start_if_idle(self, work: Callable[[], Awaitable[object]]) -> None:
        if not self.is_busy:
            self._worker = start(self._owner, work)

    def cancel(self) -> bool:
        """False means that there was nothing to cancel."""
        if (busy := self.is_busy) and self._worker:
            self._worker.cancel()
        return busy
