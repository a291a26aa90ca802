"""Following a learner through a lesson, by what the host shows and never by what was typed or staged."""

from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.counters.window import FrameWindow
from nictune.core.host.host import Host
from nictune.core.host.settings import Values
from nictune.core.lessons.lesson import Lesson, LessonMeter, LessonStep, Page, Phase
from nictune.core.measure.load_spec import LoadSpec

from .change import proposals
from .host.session import Session

_WINDOW_SECONDS = 3.0  # over which a reading is averaged
_ENOUGH_SECONDS = 1.9  # of frames under new settings, before their effect is told


class LessonRun:
    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self.position = lesson, 0
        self._host: Host | None = None
        self._load: LoadSpec | None = None
        self._values: Values = {}
        self._last: Frame | None = None
        self._window = FrameWindow(2 * _WINDOW_SECONDS)  # under the present settings and load
        self._before: Frame | None = None
        self._untouched = True  # nothing has changed since the step began
        self._missing = ""
        self._early = False  # the step's goal was reached before the step began

    @property
    def step(self) -> LessonStep | None:
        return self.lesson.steps[self.position] if self.position < len(self.lesson.steps) else None

    @property
    def phase(self) -> Phase:
        if self.step is None:
            return Phase.FINISHED
        if self._missing or self._host is None:
            return Phase.ASKING
        seconds = sum(frame.seconds for frame in self._window.frames)
        return Phase.EXPLAINING if seconds >= _ENOUGH_SECONDS else Phase.MEASURING

    def notice_changes(self, host: Host, load: LoadSpec | None) -> None:
        if host is not self._host or load != self._load:
            if self._host is not None and (host.values(), load) != (self._values, self._load):
                self._window.restart()
                self._untouched = False
            self._host, self._load, self._values = host, load, host.values()
            self._judge()

    def _judge(self) -> None:
        self._missing = self.step.goal.missing(self._host, self._load) if self.step and self._host else ""
        self._early &= not self._missing

    def see(self, frame: Frame) -> None:
        self._last = frame
        # From the older half: a load that warms up, or a change from elsewhere, shows before it is known.
        if self._window.add(frame) and self._missing and (self._untouched or self._before is None):
            self._before = mean_frame(self._window.first(_WINDOW_SECONDS))

    @property
    def _now(self) -> Frame | None:
        return mean_frame(self._window.last(_WINDOW_SECONDS)) if self._window.frames else self._last

    def advance(self) -> bool:
        """The lesson moves on only if the step has been done and explained."""
        if self.phase is not Phase.EXPLAINING:
            return False
        self.position, self._before = self.position + 1, self._now
        self._early = self._untouched = True
        self._judge()
        return True

    def page(self, staged: bool = False) -> Page:
        lesson, step, phase = self.lesson, self.step, self.phase
        head = lesson.title, tuple(step.title for step in lesson.steps), self.position, phase
        if step is None:
            return Page(
                *head, lesson.moral, "", "The lesson is over, and the host is yours to try things on."
            )
        meters = self._meters(step)
        shown = tuple(meters.values())
        if phase is Phase.EXPLAINING:
            return Page(*head, self._effect(step, meters), step.why, "Done.", shown)
        seen = {name: f"*{m.now_text if self._untouched else m.before_text}*" for name, m in meters.items()}
        return Page(*head, step.look.format_map(seen), step.do, self._status(staged), shown)

    def _meters(self, step: LessonStep) -> dict[str, LessonMeter]:
        frames = self._before, self._now
        meters = {}
        for name, reading in step.watch.items():
            before, now = (reading.read(frame, self.lesson.ports) if frame else None for frame in frames)
            meters[name] = LessonMeter(reading.label, before, now, reading.text(before), reading.text(now))
        return meters

    def _effect(self, step: LessonStep, meters: dict[str, LessonMeter]) -> str:
        if self._early or self._before is None:
            return "You made this change ahead of the lesson, so there is nothing to compare."
        moves = {name: f"from *{m.before_text}* to *{m.now_text}*" for name, m in meters.items()}
        return step.effect.format_map(moves)

    def _status(self, staged: bool) -> str:
        if self.phase is Phase.MEASURING:
            return "Measuring…"
        return (
            "Staged, but not yet on the host: `{apply=a}` applies."
            if staged
            else f"Waiting: {self._missing}."
        )


async def stage_answer(session: Session, lesson: Lesson, step: LessonStep) -> proposals.Staged:
    staged = await proposals.assign_all(session, proposals.Staged(), list(step.answer.settings.items()))
    return (
        proposals.preset(session, staged, step.answer.preset, lesson.ports) if step.answer.preset else staged
    )
