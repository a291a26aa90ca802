"""What the screens of a lesson and of an exercise have in common: the console, with a panel under it."""

from dataclasses import dataclass

from textual.app import ComposeResult
from textual.message import Message

from nictune.app.workflows.host.activity import Task
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.teaching.course import sequel
from nictune.app.workflows.teaching.exercise import own_exercise
from nictune.widgets.lesson import LessonPanel

from .host import HostScreen


class TeachingScreen(HostScreen):
    @dataclass
    class SequelChosen(Message):
        demo: str

    def __init__(self, session: Session) -> None:
        super().__init__(session, concealed=own_exercise(session) is not None)
        self._panel, self._sequel = LessonPanel(), sequel(session)
        self._moving_on = False
        self.add_class("-lesson")

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._panel

    @property
    def _is_open(self) -> bool:
        """Once the panel is closed, its keys must not put the learner's host back."""
        return self.has_class("-lesson")

    def _close_panel(self) -> None:
        self.remove_class("-lesson")
        self._redraw()

    def _move_on(self) -> None:
        if self._sequel:
            self._moving_on = True
            self.post_message(self.SequelChosen(self._sequel.demo))
        else:
            self._close_panel()

    async def wind_up(self) -> bool:
        """Who goes on to the next lesson is not asked about the changes to this one's host."""
        if not self._moving_on:
            return await super().wind_up()
        await self.view.activity.stop(*Task)
        return True
