"""The console's main screen with a lesson under it."""

from typing import ClassVar

from msgspec.structs import replace
from textual.binding import BindingType

from nictune.app.files.loads import form_texts
from nictune.app.ui.actions.load import start_load
from nictune.app.ui.jobs import tell
from nictune.app.workflows.host.activity import EXPERIMENTS, Task
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.teaching.course import start_afresh
from nictune.app.workflows.teaching.exercise import own_exercise
from nictune.app.workflows.teaching.lesson import Help, LessonRun, is_same_load
from nictune.app.workflows.teaching.rehearsal import Rehearsal, needs_reboot
from nictune.backends.demos import own_load
from nictune.core.counters.frame import Frame
from nictune.core.errors import InputError
from nictune.core.lessons.page import Phase
from nictune.core.measure.load_spec import LoadSpec
from nictune.widgets.keyhints import hint, named_key

from .exercise import ExerciseScreen
from .teaching import TeachingScreen

_BACK, _RESTART, _SKIP = "{lesson.back=Y} back", "{lesson.restart=I} restart", "{lesson.skip=J} skip"


class LessonScreen(TeachingScreen):
    BINDING_GROUP_TITLE = "In a lesson"
    BINDINGS: ClassVar[list[BindingType]] = [
        named_key("N", "lesson.next", "the next step; at the end, the next lesson", "next_step"),
        named_key("L", "lesson.show_me", "prepare the step's change"),
        named_key("I", "lesson.restart", "put the host back at this step's start"),
        named_key("Y", "lesson.back", "the step before, from its start"),
        named_key("J", "lesson.skip", "skip this step; at the end, close the panel"),
    ]

    def __init__(self, session: Session, rehearsal: Rehearsal) -> None:
        super().__init__(session)
        self.lesson_run, self._exercise = LessonRun(rehearsal, session.host), own_exercise(session)
        self._is_going = False  # to another step: until it is there, host and text do not match
        if rehearsal.lesson.nic:
            self.view.open_on(rehearsal.lesson.nic)
        self.view.keep_nic()
        self.view.ticker.listen(self._see)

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
        if self._panel.is_attached and not self._is_going and self._notice_changes():
            view = self.view
            wanted = view.proposal()[0].wanted if view.staged.wanted else {}
            as_staged = (
                view.session.platform.foresee(view.host, wanted).with_values(wanted) if wanted else view.host
            )
            self._panel.show(self.lesson_run.page(view.staged.wanted, as_staged), self._keys())

    def _keys(self) -> list[str]:
        run = self.lesson_run
        back = [_BACK] if run.position > 0 or run.lesson.intro else []
        match run.phase:
            case Phase.INTRODUCING:
                return ["{lesson.next=N} begin"]
            case Phase.FINISHED if self._sequel or self._exercise:
                words = self._sequel.words if self._sequel else "the exercise"
                return [*back, "{lesson.skip=J} close", f"{{lesson.next=N}} {words}"]
            case Phase.FINISHED:
                return [*back, "{lesson.next=N} close"]
            case Phase.ASKING:
                return [*back, _RESTART, _SKIP, "{lesson.show_me=L} show me"]
        return [*back, _RESTART, "{lesson.next=N} next"]

    def action_next_step(self) -> None:
        run = self.lesson_run
        if not self._is_open:
            return
        if run.phase is Phase.ASKING:
            tell(hint("This step is not done yet. {lesson.show_me=L} shows how. {lesson.skip=J} skips it."))
        elif run.phase is Phase.FINISHED:
            self._converse(self._go_on)
        elif run.position == len(run.lesson.steps) - 1:
            run.leave()
            self._fill_load()  # a trial or a sweep takes its warm-up from the form
            self._redraw()
        else:
            self._go(1)

    def action_skip(self) -> None:
        if self.lesson_run.phase is Phase.FINISHED:
            self._close_panel()
        else:
            self._go(1)

    def action_back(self) -> None:
        self._go(-1)

    def action_restart(self) -> None:
        if self.lesson_run.step:
            self._go(0)

    def _go(self, by: int) -> None:
        run = self.lesson_run
        if self._is_open and run.position + by >= (-1 if run.lesson.intro else 0):
            self._converse(lambda: self._go_to(run.position + by))

    async def _go_to(self, position: int, load: LoadSpec | None = None) -> None:
        """Without a `load`, the one that the step starts with runs."""
        view, run = self.view, self.lesson_run
        view.activity.require_no(Task.RECORDING, *EXPERIMENTS)
        self._is_going, boot = True, view.host.boot_id
        try:
            await run.go_to(view.session, position)
            if view.host.boot_id != boot:
                view.start_over()
            self.action_discard()
            await self._run_load(load or run.start.load)
        finally:
            self._is_going = False
        if run.phase is Phase.FINISHED:
            self._fill_load()
        await self.action_tab("map")

    async def _run_load(self, load: LoadSpec | None) -> None:
        view = self.view
        if load and is_same_load(self._load, load):
            return
        await view.activity.stop(Task.LOAD)
        if load:
            view.set_load(form_texts(load))
            start_load(self, view)
            await view.activity.flowing()
        elif any(step.goal.load for step in self.lesson_run.lesson.steps):
            self._fill_load(warmup=0)

    async def _go_on(self) -> None:
        if not self._exercise:
            self._move_on()
            return
        await self.view.activity.stop(*Task)
        await start_afresh(self.view.session)
        self.app.call_later(self.app.switch_screen, ExerciseScreen(self.view.session, self._exercise))

    def action_show_me(self) -> None:
        if self._is_open:
            self._converse(self._show_me)

    async def _show_me(self) -> None:
        view, run = self.view, self.lesson_run
        view.activity.require_no(Task.RECORDING, *EXPERIMENTS)
        await view.read_afresh()
        if run.phase is not Phase.ASKING:
            raise InputError("There is nothing to prepare.", hint("{lesson.next=N} goes on."))
        match run.help():
            case Help.STAGE:
                await self._go_to(run.position, run.end.load)
                view.stage(await run.answer(view.session))
            case Help.REBOOT:
                await self._apply.reboot_demo()
        if not needs_reboot(view.host, run.solution.staged.wanted):
            await self._run_load(run.end.load)
