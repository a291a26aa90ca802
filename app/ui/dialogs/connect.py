"""The connect screen: recent hosts, ssh aliases, the demos and their lessons, or any target as typed."""

from collections.abc import Awaitable, Callable

from nictune.app.files.lessons import lessons
from nictune.app.ui.jobs import Job
from nictune.app.workflows.host.targets import known_targets, remember_target
from nictune.backends.connection import Options
from nictune.backends.transports.waiting import Wait, watching
from nictune.core.errors import HostError, NictuneError
from nictune.widgets.rows import Column

from .picker import Picker, PickerEntry

_COLUMNS = (Column("Target", 12, 30, give=0), Column("", 10, 92))
_REDRAW_SECONDS = 0.2
LESSON = "lesson "  # the answer for a lesson is this and its demo.


class Connect(Picker):
    """It stays until `reach` has succeeded, so that a failure can be read and mended in place."""

    KEYS = "{=↑} {=↓} choose · {=enter} connect · {=esc} close"

    def __init__(self, options: Options, reach: Callable[[str], Awaitable[None]]) -> None:
        entries = [
            PickerEntry(name, name, about) for name, about in known_targets(options.ssh_config).items()
        ]
        entries += (PickerEntry(LESSON + name, LESSON + name, each.title) for name, each in lessons().items())
        super().__init__("Connect", "[user@]host[:port], an ssh alias, or a path", _COLUMNS, entries)
        self.add_class("-wide")
        self._reach, self._job = reach, Job(self)

    def offered(self, typed: str) -> list[PickerEntry]:
        """What was typed comes first: enter must never reach another host than the one named."""
        typed, found = typed.strip(), super().offered(typed)
        exact = next(
            (entry for entry in found if entry.answer == typed), PickerEntry(typed, typed, "as typed")
        )
        return [exact, *(entry for entry in found if entry is not exact)] if typed else found

    def choose(self, answer: str) -> None:
        self._job.start_if_idle(lambda: self._connect(answer))

    def action_cancel(self) -> None:
        """While a host is being reached, only that is called off."""
        if self._job.cancel():
            self.remark("Cancelled.")
            self.show_keys(self.KEYS)
        else:
            super().action_cancel()

    async def _connect(self, answer: str) -> None:
        target = f"demo:{answer.removeprefix(LESSON)}" if answer.startswith(LESSON) else answer
        self.show_keys("{=esc} cancel")
        with watching() as wait:
            self._show_wait(target, wait)
            redrawing = self.set_interval(_REDRAW_SECONDS, lambda: self._show_wait(target, wait))
            try:
                await self._reach(target)
            except NictuneError as error:
                self.remark(str(error), "error")
                self.show_keys("{=enter} retry · {=esc} close" if isinstance(error, HostError) else self.KEYS)
                return
            finally:
                redrawing.stop()
        remember_target(target)
        self.answer(answer)

    def _show_wait(self, target: str, wait: Wait) -> None:
        if self._job.is_busy:
            self.remark(f"Connecting to {target}: {wait.describe()}", "foreground")
