"""Following a learner through a lesson, by what the host shows and never by what was typed."""

from enum import Enum, auto

from nictune.app.workflows.change.proposals import Staged, look_up
from nictune.app.workflows.host.session import Session
from nictune.core.change.readback import awaits_reboot
from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.counters.window import FrameWindow
from nictune.core.display.text import listed, printable
from nictune.core.host.host import Host, queue_named_in
from nictune.core.host.keys import running_key
from nictune.core.host.settings import Values
from nictune.core.lessons.lesson import LessonStep
from nictune.core.lessons.page import LessonMeter, Page, Phase
from nictune.core.lessons.texts import filled, live
from nictune.core.measure.load_spec import LoadSpec

from .rehearsal import Checkpoint, Rehearsal, Solution, needs_reboot, put_back

_WINDOW_SECONDS = 3.0  # over which a reading is averaged
_ENOUGH_SECONDS = 1.9  # of frames under new settings, before their effect is told
_NAMED = 2  # changes, in a sentence
_WAY_BACK = "Press `{lesson.restart=I}` to restart the step"


class Help(Enum):
    """ "Show me" does one of these, and then sees to the load."""

    STAGE = auto()  # from the step's start
    REBOOT = auto()
    NOTHING = auto()


def is_same_load(one: LoadSpec | None, other: LoadSpec | None) -> bool:
    if one is None or other is None:
        return one is other
    return (one.test, one.streams, one.bind) == (other.test, other.streams, other.bind)


class LessonRun:
    def __init__(self, rehearsal: Rehearsal, host: Host) -> None:
        self._rehearsal, self.lesson = rehearsal, rehearsal.lesson
        self.position = -1 if self.lesson.intro else 0
        self._host, self._values = host, host.restorable()
        self._load: LoadSpec | None = None
        self._last: Frame | None = None
        self._window = FrameWindow(2 * _WINDOW_SECONDS)  # under the present settings and load
        self._before: Frame | None = None  # measured at the step's start
        self._was_put_back = False  # and nothing has changed since
        self._judge()

    @property
    def step(self) -> LessonStep | None:
        return self.lesson.steps[self.position] if 0 <= self.position < len(self.lesson.steps) else None

    @property
    def start(self) -> Checkpoint:
        return self._rehearsal.checkpoints[max(0, self.position)]

    @property
    def end(self) -> Checkpoint:
        return self._rehearsal.checkpoints[min(self.position + 1, len(self.lesson.steps))]

    @property
    def solution(self) -> Solution:
        return self._rehearsal.solutions[self.position]

    @property
    def phase(self) -> Phase:
        if self.step is None:
            return Phase.INTRODUCING if self.position < 0 else Phase.FINISHED
        if self._missing:
            return Phase.ASKING
        seconds = sum(frame.seconds for frame in self._window.frames)
        return Phase.EXPLAINING if seconds >= _ENOUGH_SECONDS else Phase.MEASURING

    def notice_changes(self, host: Host, load: LoadSpec | None) -> None:
        if host is self._host and load == self._load:
            return
        values = host.restorable()
        if (values, load, host.boot_id) != (self._values, self._load, self._host.boot_id):
            self._window.restart()
        self._was_put_back &= values == self._values
        self._host, self._load, self._values = host, load, values
        self._judge()

    def _judge(self) -> None:
        start = self.end.values | self.start.values
        self._missing = self.step.goal.missing(self._host, self._load) if self.step else ""
        # Any other key that came or went follows from one of these, such as a count of queues.
        self._changed = [key for key, value in self._values.items() if start.get(key, value) != value]
        self._changed += self._bound_processes()

    def _bound_processes(self) -> list[str]:
        """A process is a setting only once it has been looked up."""
        keys = (process.cpus_key for process in self._host.processes)
        free = (frozenset[int](), self._host.topology.ids)
        return [key for key in keys if key not in self.start.values and self._host.cpus(key) not in free]

    @property
    def _is_at_start(self) -> bool:
        return not self._changed and is_same_load(self._load, self.start.load)

    def _is_asked_for(self, key: str) -> bool:
        moves = self.start.values.get(key) != self.end.values.get(key)
        return (
            moves or running_key(key) in self.solution.wanted or bool(self.step and self.step.goal.names(key))
        )

    def _strays(self) -> list[str]:
        """These changes are no part of the step."""
        strays = [key for key in self._changed if not self._is_asked_for(key)]
        expected = any(is_same_load(self._load, load) for load in (self.start.load, self.end.load))
        return strays if expected or (self._missing and not self._load) else [*strays, "the load"]

    def see(self, frame: Frame) -> None:
        self._last = frame
        # From the older half: a load that warms up, or a change from elsewhere, shows before it is known.
        if self._window.add(frame) and self._is_at_start:
            self._before = mean_frame(self._window.first(_WINDOW_SECONDS))

    @property
    def _now(self) -> Frame | None:
        return mean_frame(self._window.last(_WINDOW_SECONDS)) if self._window.frames else self._last

    async def go_to(self, session: Session, position: int) -> None:
        """The host is put at that step's start, unless it is there. The caller then sees to the load."""
        await session.refresh()
        self.notice_changes(session.host, self._load)
        if position != self.position:
            self.position, self._before, self._was_put_back = position, None, False
            self._judge()
        if self._changed:
            await put_back(session, self.start)
            self.notice_changes(session.host, self._load)
            self._was_put_back, self._last = True, None
        elif self._is_at_start and self._window.frames:
            self._before = self._now

    async def answer(self, session: Session) -> Staged:
        """It may name a process or a tunable that only the rehearsal has looked up."""
        for key in self.solution.staged.wanted:
            if not queue_named_in(key) and key not in session.host.settings:
                await look_up(session, key)
        return self.solution.staged

    def leave(self) -> None:
        """The last step is done, and the host stays as the learner has made it."""
        self.position = len(self.lesson.steps)

    def help(self) -> Help:
        host, wanted, end = self._host, self.solution.staged.wanted, self.end.values
        if any(self._values[k] != end.get(k) and running_key(k) not in wanted for k in self._changed):
            return Help.STAGE
        if not all(host.value(k) in (v, end.get(k)) or awaits_reboot(host, k, v) for k, v in wanted.items()):
            return Help.STAGE
        return Help.REBOOT if needs_reboot(host, wanted) else Help.NOTHING

    def page(self, staged: Values, as_staged: Host) -> Page:
        """`as_staged` is the host as it would be after an apply."""
        lesson, step, phase = self.lesson, self.step, self.phase
        titles = tuple(step.title for step in lesson.steps)
        if step is None:
            story, status = (
                (lesson.intro, "Press `{lesson.next=N}` to begin. Nothing here can change your own machine.")
                if phase is Phase.INTRODUCING
                else (lesson.moral, "The host is yours to try things on.")
            )
            return Page(lesson.title, phase, printable(story), "", status, titles, self.position)
        meters, strays = self._meters(step), self._strays()
        story, task = (
            self._explained(step, meters, strays)
            if phase is Phase.EXPLAINING
            else self._asked(step, meters, strays)
        )
        status = self._status(step, staged, as_staged)
        shown = tuple(meters.values())
        return Page(
            lesson.title, phase, story, task, status, titles, self.position, shown, astray=bool(strays)
        )

    def _meters(self, step: LessonStep) -> dict[str, LessonMeter]:
        """A reading has a `before` only once the host has been measured under a change."""
        now, ports, meters = self._now, self.lesson.ports, {}
        before = None if self._is_at_start or not self._window.frames else self._before
        for name, reading in step.watch.items():
            new = reading.read(now, ports) if now else None
            old = reading.read(before, ports) if before else None
            moved = bool(before and now and reading.moved(before, now, ports, self._rehearsal.noise))
            text = reading.text(new) if now else "…"
            meters[name] = LessonMeter(reading.label, new, text, old, reading.text(old), moved)
        return meters

    def _asked(self, step: LessonStep, meters: dict[str, LessonMeter], strays: list[str]) -> tuple[str, str]:
        """What a step says of the host holds only at its start."""
        if self._is_at_start:
            return filled(step.look, {n: live(m.now_text) for n, m in meters.items()}), printable(step.do)
        if strays:
            story = f"The host is not as this step expects: {self._told(strays)}."
            return (
                story,
                f"Explore as you like. {_WAY_BACK}, or `{{lesson.show_me=L}}` to be shown how.",
            )
        changes = [*self._changed, *([] if is_same_load(self._load, self.start.load) else ["the load"])]
        return f"So far, {self._told(changes)}. {_courses(meters)}", printable(step.do)

    def _told(self, changes: list[str]) -> str:
        load = "a load is running" if self._load else "no load is running"
        told = [f"{key} is {self._values[key]}" if key in self._values else load for key in changes]
        return printable(listed(told, _NAMED))

    def _explained(
        self, step: LessonStep, meters: dict[str, LessonMeter], strays: list[str]
    ) -> tuple[str, str]:
        if strays:
            more = f"But more has changed than the step asks: {self._told(strays)}."
            return f"The goal is met. {_courses(meters)}", f"{more} {_WAY_BACK}."
        if self._before is None:
            return (
                f"The change came before the first reading, so there is nothing to compare. {_WAY_BACK}.",
                "",
            )
        return filled(step.effect, {name: _course(meter) for name, meter in meters.items()}), printable(
            step.why
        )

    def _status(self, step: LessonStep, staged: Values, as_staged: Host) -> str:
        if self.phase is not Phase.ASKING:
            return "Measuring…" if self.phase is Phase.MEASURING else "Done. `{lesson.next=N}` goes on."
        if not staged:
            put_back = self._was_put_back and self._is_at_start
            return (
                "The host was set to this step's start."
                if put_back
                else printable(f"Waiting: {self._missing}.")
            )
        if others := [key for key in staged if not self._is_asked_for(key)]:
            return printable(f"This step does not ask for {others[0]}. `{{discard=d}}` discards it.")
        lacking = step.goal.missing(as_staged, self.end.load)
        if lacking and not self.solution.staged.wanted.items() <= staged.items():
            return printable(f"With what is staged, {lacking}.")
        return "Staged, but not yet on the host: `{apply=a}` applies."


def _course(meter: LessonMeter) -> str:
    course = f"from {live(meter.before_text)} to {live(meter.now_text)}"
    return course if meter.moved or meter.before_text == meter.now_text else f"{course} (within the noise)"


def _courses(meters: dict[str, LessonMeter]) -> str:
    meter = next(iter(meters.values()))
    label = printable(meter.label)
    if meter.before is None:
        return ""
    return f"{label[:1].upper()}{label[1:]}: {_course(meter)}."
