"""The console's main screen with a lesson under it."""

from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer

from ...backends.demos import own_load
from ...core.errors import InputError
from ...core.lessons.lesson import Lesson, Phase
from ...widgets.keyhints import hint
from ...widgets.lesson import LessonPanel
from ..workflows.session import Session
from ..workflows.tutor import Tutor, stage_answer
from .host_screen import HostScreen
from .jobs import tell
from .panes.load import LoadPane

_LASTING = {"seconds": 7200, "warmup": 0}  # a load that outlasts the lesson


class LessonScreen(HostScreen):
    BINDING_GROUP_TITLE = "In a lesson"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("N", "next_step", "the next step", show=False, id="lesson.next"),
        Binding("L", "show_me", "prepare the step's change", show=False, id="lesson.show_me"),
    ]

    def __init__(self, session: Session, lesson: Lesson) -> None:
        super().__init__(session)
        self.tutor, self._panel = Tutor(lesson), LessonPanel()
        self.add_class("-lesson")

    def compose(self) -> ComposeResult:
        for widget in super().compose():
            if isinstance(widget, Footer):
                yield self._panel
            yield widget

    async def on_mount(self) -> None:
        await self.furnish()
        if any(step.goal.load for step in self.tutor.lesson.steps):
            self._fill_load(**_LASTING)

    def _fill_load(self, **changes: int) -> None:
        if load := own_load(self.desk.session.transport):
            self.query_one(LoadPane).fill(replace(load, **changes))

    def _redraw(self) -> None:
        super()._redraw()
        desk = self.desk
        # A trial or a search sets the host for a moment only, and that is none of the learner's doing.
        if self._panel.is_attached and not desk.pulse:
            load = desk.load.run.result().spec if desk.load else None
            self.tutor.observe(desk.host, load, desk.frames[-1] if desk.frames else None)
            self._panel.show(self.tutor.page(staged=bool(desk.staged.wanted)))

    def action_next_step(self) -> None:
        if self.tutor.phase is Phase.FINISHED:
            self.remove_class("-lesson")
        elif self.tutor.phase is Phase.ASKING:
            tell(self, hint("Make the change first. {lesson.show_me=L} prepares it for you."))
        elif self.tutor.advance() and self.tutor.step is None:
            self._fill_load()  # a trial or a sweep takes the length of its runs from the form
        self._redraw()

    def action_show_me(self) -> None:
        self._converse(self._prepare)

    async def _prepare(self) -> None:
        desk, step = self.desk, self.tutor.step
        if step is None or self.tutor.phase is not Phase.ASKING:
            raise InputError("There is nothing to prepare.", hint("{lesson.next=N} goes on."))
        desk.require_no_experiment()
        if step.goal.lacks_load(desk.load.run.result().spec if desk.load else None):
            await self.query_one(LoadPane).stop_all()
            self._fill_load(**_LASTING, bind=step.goal.load == "bound")
            self.action_tab(LoadPane.NAME)
        else:
            desk.stage(await stage_answer(desk.session, self.tutor.lesson, step))

    def on_lesson_panel_clicked(self) -> None:
        (self.action_show_me if self.tutor.phase is Phase.ASKING else self.action_next_step)()
