"""The console's main screen with a lesson under it."""

from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import BindingType

from nictune.app.files.loads import form_texts
from nictune.app.ui.jobs import tell
from nictune.app.workflows.host.activity import EXPERIMENTS, Task
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.lesson import LessonRun, stage_answer
from nictune.backends.demos import own_load
from nictune.core.counters.frame import Frame
from nictune.core.errors import InputError
from nictune.core.lessons.lesson import Lesson, Phase
from nictune.core.measure.load_spec import LoadSpec
from nictune.widgets.keyhints import hint, named_key
from nictune.widgets.lesson import LessonPanel

from .host import HostScreen


class LessonScreen(HostScreen):
    BINDING_GROUP_TITLE = "In a lesson"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("N", "lesson.next", "the next step", "next_step"),
        named_key("L", "lesson.show_me", "prepare the step's change"),
    ]

    def __init__(self, session: Session, lesson: Lesson) -> None:
        super().__init__(session)
        self.lesson_run, self._panel = LessonRun(lesson), LessonPanel()
        self.add_class("-lesson")
        if lesson.nic:
            self.view.open_on(lesson.nic)
        self.view.keep_nic()
        self.view.ticker.listen(self._see)

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._panel

    def on_mount(self) -> None:
        if any(step.goal.load for step in self.lesson_run.lesson.steps):
            self._fill_load(warmup=0)

    def _fill_load(self, **changes: int) -> None:
        if load := own_load(self.view.session.transport):
            self.view.set_load(form_texts(replace(load, **changes)))

    @property
    def _load(self) -> LoadSpec | None:
        return run.result().spec if (run := self.view.activity.load) else None

    def _notice_changes(self) -> bool:
        """An experiment sets the host for a moment only, and that is none of the learner's doing."""
        if following := not self.view.activity.experiment:
            self.lesson_run.notice_changes(self.view.host, self._load)
        return following

    def _see(self, frame: Frame) -> None:
        if self._notice_changes():
            self.lesson_run.see(frame)

    def _redraw(self) -> None:
        super()._redraw()
        if self._panel.is_attached and self._notice_changes():
            page = self.lesson_run.page(staged=bool(self.view.staged.wanted))
            self._panel.show(
                replace(page, story=hint(page.story), task=hint(page.task), status=hint(page.status))
            )

    def action_next_step(self) -> None:
        if self.lesson_run.phase is Phase.FINISHED:
            self.remove_class("-lesson")
        elif self.lesson_run.phase is Phase.ASKING:
            tell(hint("Make the change first. {lesson.show_me=L} prepares it for you."))
        elif self.lesson_run.advance() and self.lesson_run.step is None:
            self._fill_load()  # a trial or a sweep takes its warm-up from the form
        self._redraw()

    def action_show_me(self) -> None:
        self._converse(self._prepare)

    async def _prepare(self) -> None:
        view, step = self.view, self.lesson_run.step
        if step is None or self.lesson_run.phase is not Phase.ASKING:
            raise InputError("There is nothing to prepare.", hint("{lesson.next=N} goes on."))
        view.activity.require_no(*EXPERIMENTS)
        if step.goal.lacks_load(self._load):
            await view.activity.stop(Task.RECORDING, Task.LOAD)
            self._fill_load(warmup=0, bind=step.goal.load == "bound")
            await self.action_tab("load")
        else:
            view.stage(await stage_answer(view.session, self.lesson_run.lesson, step))
