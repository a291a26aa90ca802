"""The console's main screen with a lesson under it."""

from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer

from nictune.app.ui.jobs import tell
from nictune.app.ui.panes.load import LoadPane
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.lesson import LessonRun, stage_answer
from nictune.backends.demos import own_load
from nictune.core.errors import InputError
from nictune.core.lessons.lesson import Lesson, Phase
from nictune.widgets.keyhints import hint
from nictune.widgets.lesson import LessonPanel

from .host import HostScreen

_LASTING = {"seconds": 7200, "warmup": 0}  # a load that outlasts the lesson


class LessonScreen(HostScreen):
    BINDING_GROUP_TITLE = "In a lesson"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("N", "next_step", "the next step", show=False, id="lesson.next"),
        Binding("L", "show_me", "prepare the step's change", show=False, id="lesson.show_me"),
    ]

    def __init__(self, session: Session, lesson: Lesson) -> None:
        super().__init__(session)
        self.lesson_run, self._panel = LessonRun(lesson), LessonPanel()
        self.add_class("-lesson")

    def compose(self) -> ComposeResult:
        for widget in super().compose():
            if isinstance(widget, Footer):
                yield self._panel
            yield widget

    async def on_mount(self) -> None:
        await self.mount_tabs()
        if any(step.goal.load for step in self.lesson_run.lesson.steps):
            self._fill_load(**_LASTING)

    def _fill_load(self, **changes: int) -> None:
        if load := own_load(self.view.session.transport):
            self.query_one(LoadPane).fill(replace(load, **changes))

    def _redraw(self) -> None:
        super()._redraw()
        view = self.view
        # A trial or a search sets the host for a moment only, and that is none of the learner's doing.
        if self._panel.is_attached and not view.pulse:
            load = view.load.run.result().spec if view.load else None
            self.lesson_run.observe(view.host, load, view.frames[-1] if view.frames else None)
            self._panel.show(self.lesson_run.page(staged=bool(view.staged.wanted)))

    def action_next_step(self) -> None:
        if self.lesson_run.phase is Phase.FINISHED:
            self.remove_class("-lesson")
        elif self.lesson_run.phase is Phase.ASKING:
            tell(self, hint("Make the change first. {lesson.show_me=L} prepares it for you."))
        elif self.lesson_run.advance() and self.lesson_run.step is None:
            self._fill_load()  # a trial or a sweep takes the length of its runs from the form
        self._redraw()

    def action_show_me(self) -> None:
        self._converse(self._prepare)

    async def _prepare(self) -> None:
        view, step = self.view, self.lesson_run.step
        if step is None or self.lesson_run.phase is not Phase.ASKING:
            raise InputError("There is nothing to prepare.", hint("{lesson.next=N} goes on."))
        view.require_no_experiment()
        if step.goal.lacks_load(view.load.run.result().spec if view.load else None):
            await self.query_one(LoadPane).stop_all()
            self._fill_load(**_LASTING, bind=step.goal.load == "bound")
            self.action_tab(LoadPane.NAME)
        else:
            view.stage(await stage_answer(view.session, self.lesson_run.lesson, step))

    def on_lesson_panel_clicked(self) -> None:
        (self.action_show_me if self.lesson_run.phase is Phase.ASKING else self.action_next_step)()
