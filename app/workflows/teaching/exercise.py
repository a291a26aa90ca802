"""Judging a demo host by its exercise's goal, once for `nictune check` and live for the console."""

from collections.abc import Sequence

from nictune.app.workflows.host.findings import WINDOW_SECONDS, findings, observe
from nictune.app.workflows.host.session import Session
from nictune.backends import demos, scenarios
from nictune.core.counters.frame import Frame, mean_frame
from nictune.core.counters.window import JITTER, FrameWindow
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.host.host import Host, NicKind
from nictune.core.lessons.exercise import Exercise, Mark, marks_of
from nictune.core.lessons.page import Page, Phase
from nictune.core.measure.figures import figures_of
from nictune.core.measure.losses import loss_figures

from .rehearsal import twin_of

_SETTLING_SECONDS = scenarios.BALANCE_SECONDS + 1  # a pin that will not last is gone by then


def own_exercise(session: Session) -> Exercise | None:
    scenario = demos.own_scenario(session.transport)
    return scenario.exercise if scenario else None


def _marks(exercise: Exercise, host: Host, frames: Sequence[Frame]) -> tuple[Mark, ...]:
    if not frames:
        return marks_of(exercise, {})
    frame, ports = mean_frame(frames), [nic.name for nic in host.nics if nic.kind is NicKind.PORT]
    return marks_of(exercise, figures_of(frame, ports) | loss_figures(frame, host, ports))


async def check(session: Session) -> tuple[Mark, ...]:
    """Where the traffic has a slow wave, all of it is measured."""
    scenario = demos.own_scenario(session.transport)
    if not (scenario and scenario.exercise):
        remedy = f"Give demo:{demos.MYSTERY}@SEED, or demo:FILE.yaml for a scenario with `exercise`."
        raise InputError(f"{session.host.name} has no exercise.", remedy)
    if session.host.is_balanced:
        await session.clock.sleep(_SETTLING_SECONDS)
    frames = await observe(session, scenarios.SWELL_SECONDS if scenario.swell else WINDOW_SECONDS)
    return _marks(scenario.exercise, session.host, frames)


async def cause_of(session: Session, exercise: Exercise) -> str:
    if exercise.cause:
        return exercise.cause
    async with twin_of(session) as twin:
        faults = [each for each in findings(twin, await observe(twin, WINDOW_SECONDS)) if each.is_fault]
    return f"At the start: {faults[0].title}. {faults[0].why}" if faults else ""


class ExerciseRun:
    def __init__(self, exercise: Exercise, session: Session) -> None:
        self.exercise, self._session = exercise, session
        self.cause: str | None = None  # once the goal has been met, whether or not it still is
        self.hint = 0  # the number of the one on show, or 0 for the brief
        self._host, self._loaded = session.host, False
        self._window = FrameWindow(WINDOW_SECONDS)
        self._live = marks_of(exercise, {})
        self._held = 0.0  # the seconds for which every live figure has been within its bound
        self._checked: tuple[Mark, ...] = ()  # under the present settings

    def notice_changes(self, host: Host, loaded: bool) -> None:
        if loaded != self._loaded or (
            host is not self._host and host.restorable() != self._host.restorable()
        ):
            self._window.restart()
            self._held, self._checked = 0.0, ()
        self._host, self._loaded = host, loaded

    def see(self, frame: Frame) -> None:
        if self._window.add(frame):
            self._live = _marks(self.exercise, self._host, self._window.frames)
            within = all(mark.met for mark in self._live) and not self._loaded
            self._held = self._held + frame.seconds if within else 0.0

    @property
    def is_due(self) -> bool:
        """The live figures have been within their bounds for long enough to have the host checked."""
        return self._held >= WINDOW_SECONDS - JITTER and not self._checked

    async def check(self) -> None:
        """The twin is checked with the host's settings, so that the verdict is that of `nictune check`."""
        async with twin_of(self._session) as twin:
            demos.boot_demo_with(twin.transport, demos.demo_settings(self._session.transport))
            await twin.refresh()
            marks = await check(twin)
        if self.cause is None and all(mark.met for mark in marks):
            self.cause = await cause_of(self._session, self.exercise)
        if self.is_due:  # or else the host has changed meanwhile
            self._checked = marks

    def next_hint(self) -> None:
        """After the last hint, the brief comes back."""
        self.hint = (self.hint + 1) % (len(self.exercise.hints) + 1)

    def page(self) -> Page:
        exercise, failed = self.exercise, [mark for mark in self._checked if not mark.met]
        if self._checked and not failed:
            status = "Solved. Findings, fixes and presets are back."
            story = printable(self.cause or exercise.brief)
            return Page(exercise.title, Phase.FINISHED, story, "", status, marks=self._live)
        phase, status = Phase.ASKING, "The goal is not met."
        if self._loaded:
            status = "The goal is for the host's own traffic. `{load=l}` stops the load."
        elif failed:
            status = f"That will not last: over time, {failed[0].bound.measure.name} is {failed[0].text}."
        elif self._held or not self._window.frames:
            phase, status = Phase.MEASURING, "Measuring…"
        hint = (
            f"Hint {self.hint} of {len(exercise.hints)}: {exercise.hints[self.hint - 1]}" if self.hint else ""
        )
        return Page(
            exercise.title, phase, printable(exercise.brief), printable(hint), status, marks=self._live
        )
