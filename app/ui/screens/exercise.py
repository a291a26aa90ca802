"""The console's main screen with an exercise under it. Until the goal is met, it gives no answers."""

from typing import ClassVar

from textual.binding import BindingType

from nictune.app.ui.dialogs.base import Question
from nictune.app.ui.jobs import Job, tell
from nictune.app.workflows.host.activity import EXPERIMENTS, Task
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.teaching.course import start_afresh
from nictune.app.workflows.teaching.exercise import ExerciseRun
from nictune.core.counters.frame import Frame
from nictune.core.lessons.exercise import Exercise
from nictune.core.lessons.page import Phase
from nictune.widgets.keyhints import named_key

from .teaching import TeachingScreen


class ExerciseScreen(TeachingScreen):
    BINDING_GROUP_TITLE = "In an exercise"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("L", "exercise.hint", "the next hint"),
        named_key("I", "exercise.restart", "put the host back as it was at first"),
        named_key("N", "exercise.next", "once it is solved: the next mystery, or close the panel"),
    ]

    def __init__(self, session: Session, exercise: Exercise) -> None:
        super().__init__(session)
        self.exercise_run, self._checking = ExerciseRun(exercise, session), Job(self)
        self.view.ticker.listen(self._see)

    def _notice_changes(self) -> None:
        self.exercise_run.notice_changes(
            self.view.host, self.view.activity.is_running(Task.LOAD, *EXPERIMENTS)
        )

    def _see(self, frame: Frame) -> None:
        self._notice_changes()
        self.exercise_run.see(frame)
        if self.exercise_run.is_due:
            self._checking.start_if_idle(self._check)

    async def _check(self) -> None:
        await self.exercise_run.check()
        self.view.conceal(self.exercise_run.cause is None)

    def _redraw(self) -> None:
        super()._redraw()
        if self._panel.is_attached:
            self._notice_changes()
            run, page = self.exercise_run, self.exercise_run.page()
            keys = ["{exercise.restart=I} restart"]
            if page.phase is Phase.FINISHED:
                keys.append(f"{{exercise.next=N}} {self._sequel.words if self._sequel else 'close'}")
            elif hints := len(run.exercise.hints):
                words = "hint" if not run.hint else "next hint" if run.hint < hints else "hide the hint"
                keys.append(f"{{exercise.hint=L}} {words}")
            self._panel.show(page, keys)

    def action_hint(self) -> None:
        if not self.exercise_run.exercise.hints:
            tell("This exercise has no hints.")
        self.exercise_run.next_hint()
        self._redraw()

    def action_next(self) -> None:
        if self.exercise_run.cause is None:
            tell("Meet the goal first.")
        elif self._is_open:
            self._move_on()

    def action_restart(self) -> None:
        if self._is_open:
            self._converse(self._restart)

    async def _restart(self) -> None:
        view, story = self.view, "Every change that you have made to this simulated host is taken back."
        view.session.transport.require_writable()
        if await Question("Start again?", [story], {"y": "Start again", "n": "Cancel"}).ask() == "y":
            await view.activity.stop(*Task)
            await start_afresh(view.session)
            view.start_over()
