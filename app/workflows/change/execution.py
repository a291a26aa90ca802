"""Running a plan's steps: journal, run, read back, and ride out a lost connection."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec import Struct

from nictune.app.files.journal import StepBegan, StepEnded
from nictune.app.workflows.host.session import Session
from nictune.backends.transports.base import RollbackTimer, TimerState
from nictune.core.change.command import Lookup
from nictune.core.change.plan import Plan, Status, Step, StepResult
from nictune.core.change.readback import judge
from nictune.core.errors import ConnectionLost, HostError, InputError

from .moves import Moves

Result = TypeVar("Result")
Report = Callable[[StepResult], None]

RECONNECT_SECONDS = 90  # longer than any rollback timer, so that we learn how it ended
_RETRY_SECONDS = 1
_REREAD_SECONDS = (0.1, 0.5)
_GONE = "its interface went away"
_STEPS_TO_ESTIMATE = 3


class Doing(Struct, frozen=True):
    """It says which phase a plan has reached."""

    words: str
    seconds: float | None = None  # left, where that is known
    bound: str = "about"
    line: str = ""  # the command that runs
    begins_rollback: bool = False

    def after(self, elapsed: float) -> str:
        """The time left counts down. Where none is known, a long phase says how long it has taken."""
        if self.seconds is not None and self.seconds - elapsed >= 1:
            time = f", {self.bound} {self.seconds - elapsed:.0f} s left"
        else:
            time = f", {elapsed:.0f} s so far" if elapsed >= 2 else ""
        return self.words + time + (f": {self.line}" if self.line else "" if time else "…")


Announce = Callable[[Doing], None]


class Unreachable(HostError):
    """The connection was lost in the middle of a plan and did not come back."""


@dataclass
class Execution:
    """The caller must hold the session's `turn` and the host's lock."""

    session: Session
    report: Report = lambda result: None
    guard: RollbackTimer | None = None
    announce: Announce = lambda doing: None
    leased: bool = False  # the guard is an experiment's, and outlasts the plan
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    rescue: TimerState | None = None  # how the timer ended, if it fired
    missed: set[str] = field(default_factory=set)  # keys that did not read back as their last step wanted
    _held: dict[str, int] = field(default_factory=dict)

    async def run(
        self, entry_id: str, plan: Plan, past_failures: bool, verb: str = "running"
    ) -> tuple[StepResult, ...]:
        results: list[StepResult] = []
        moves = Moves(self, entry_id, plan)
        self.announce(Doing("looking at the host"))
        await moves.before()
        self._held, began = moves.held, self.session.clock.now()
        for done, step in enumerate(plan.steps):
            pace = (self.session.clock.now() - began) / done if done >= _STEPS_TO_ESTIMATE else None
            left = pace and pace * (len(plan.steps) - done)
            self.announce(Doing(f"{verb} {done + 1} of {len(plan.steps)}", left, line=step.command.line))
            troubled = self.stop.is_set() or any(result.status.failed for result in results)
            if self.rescue or (troubled and not past_failures):
                results.append(self._skip(entry_id, step, Status.NOT_RUN))
            else:
                results += await self._step(entry_id, step)
        self.announce(Doing("seeing that the work follows its pins" if self._held else "reading back"))
        return tuple(await moves.after(results))

    def beside(self, guard: RollbackTimer) -> "Execution":
        """Its steps run under another timer, and are reported with ours."""
        return Execution(self.session, self.report, guard)

    async def _step(self, entry_id: str, step: Step) -> list[StepResult]:
        if keys := [c.key for c in step.changes if self.session.host.is_of_container(c.key)]:
            await self.persistently(lambda: self.session.reread(keys))  # another may have taken its name
        if self._has_gone(step):
            return [self._skip(entry_id, step, Status.UNCHANGED, _GONE)]
        try:
            parts = self.session.platform.resolve(self.session.host, step) if step.late else [step]
        except InputError as error:
            return [self._skip(entry_id, step, Status.REFUSED, error.cause)]
        if not parts:
            return [self._skip(entry_id, step, Status.UNCHANGED, "already so")]
        looked_up = isinstance(step.command, Lookup)
        return [await self._command(entry_id, part, looked_up) for part in parts]

    def _has_gone(self, step: Step) -> bool:
        """A container that ends takes its interface along, which is no failure of the plan."""
        session = self.session
        return bool(session.changes.gone_with_interface([c.key for c in step.changes], session.host))

    def _skip(self, entry_id: str, step: Step, status: Status, detail: str = "") -> StepResult:
        """The step is journalled and reported, but not run."""
        self.session.journal.append(StepBegan(entry_id, step.command.line, step.remark))
        return self._conclude(entry_id, step, status, detail)

    def _conclude(self, entry_id: str, step: Step, status: Status, detail: str) -> StepResult:
        key = step.changes[0].key if step.changes else ""
        if status is Status.REFUSED and self._has_gone(step):
            status, detail = Status.UNCHANGED, _GONE
        held = key in self._held and status in (Status.APPLIED, Status.PENDING)
        if held:
            status, detail = Status.PENDING, f"CPU {self._held[key]} is busy, and must let it go"
        for change in step.changes:
            reached = status is Status.UNCHANGED or self.session.host.value(change.key) == change.new
            (self.missed.discard if reached else self.missed.add)(change.key)
        self.session.journal.append(StepEnded(entry_id, status, detail))
        result = StepResult(step.command.line, status, detail, step.remark, key)
        if not held:  # or it is reported once it is known whether the work has moved
            self.report(result)
        return result

    async def _command(self, entry_id: str, step: Step, looked_up: bool) -> StepResult:
        session, command = self.session, step.command
        assert not isinstance(command, Lookup), "a late step is resolved before it runs"
        sets = {change.key: change.new for change in step.changes if change.new is not None}
        # A lookup can turn a wanted q0 into rx0 and tx0. What a step merely prepares is nobody's wish.
        wished = sets if looked_up else {}
        reach = (*sets, *step.disturbs)
        session.journal.append(StepBegan(entry_id, command.line, step.remark, wished, reach))
        try:
            reply = await (self.guard or session.transport).change(command)
        except ConnectionLost:
            reply = None  # it may have run, so it is never sent again: reading back will tell
            await self._reconnect()
        try:
            await self.persistently(lambda: session.settle(step))
        except Unreachable:
            raise
        except HostError as error:
            await self.persistently(session.survey)  # or the rollback would take the change for another's
            return self._conclude(entry_id, step, Status.REFUSED, str(error))
        if reply and not reply.ok:
            await self._check_guard()
        if self.rescue:
            return self._conclude(entry_id, step, Status.UNKNOWN, "the rollback timer fired")
        if reply and reply.ok:
            await self._read_again_if_missed(step)
        refusal = session.platform.explain(step, reply) if reply and not reply.ok else None
        return self._conclude(entry_id, step, *judge(step, session.host, refusal, answered=reply is not None))

    async def _read_again_if_missed(self, step: Step) -> None:
        """At the instant at which a busy IRQ moves, the kernel shows its old CPUs, or none."""
        session, keys = self.session, [change.key for change in step.changes]
        for seconds in _REREAD_SECONDS:
            if not judge(step, session.host, None, answered=True)[0].failed:
                return
            await session.clock.sleep(seconds)
            await self.persistently(lambda: session.reread(keys))

    async def persistently(self, job: Callable[[], Awaitable[Result]]) -> Result:
        """`job` must be safe to repeat."""
        for _ in range(3):
            try:
                return await job()
            except ConnectionLost:
                await self._reconnect()
        raise Unreachable("The connection keeps dropping.")

    async def _reconnect(self) -> None:
        session = self.session
        deadline = session.clock.now() + RECONNECT_SECONDS
        self.announce(Doing("reconnecting", RECONNECT_SECONDS, "at most"))
        while True:
            try:
                await session.reconnect()
                return await self._check_guard()
            except ConnectionLost as error:
                if session.clock.now() > deadline:
                    raise Unreachable(f"The connection did not come back. {error.cause}") from None
            await session.clock.sleep(_RETRY_SECONDS)

    async def _check_guard(self) -> None:
        if self.guard and await self.guard.state() not in (TimerState.PENDING, TimerState.CONFIRMED):
            await self.release_guard()

    async def await_confirmation(self, confirm: Callable[[], Awaitable[bool]], seconds: int) -> None:
        """Unless `confirm` says yes in time and before a stop, the timer is made to fire."""
        self.announce(Doing("waiting for the change to be confirmed", seconds, "at most"))
        answer, stopped = asyncio.ensure_future(confirm()), asyncio.ensure_future(self.stop.wait())
        await asyncio.wait([answer, stopped], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        confirmed = answer.done() and not answer.exception() and answer.result()
        answer.cancel()
        stopped.cancel()
        await asyncio.wait([answer, stopped])
        if self.guard and not confirmed:
            await self.guard.expire()
            await self.release_guard()

    async def release_guard(self) -> None:
        """The timer is stopped and removed, but a lease that has not fired is left running."""
        if (guard := self.guard) and not (self.leased and await guard.state() is TimerState.PENDING):
            await self.stop_guard()
            await guard.discard()

    async def stop_guard(self) -> None:
        """If the timer has fired already, this waits for its rescue to end."""
        session = self.session
        deadline = session.clock.now() + RECONNECT_SECONDS
        while guard := self.guard:
            state = await guard.confirm()
            if state in (TimerState.PENDING, TimerState.UNDOING) and session.clock.now() < deadline:
                self.announce(Doing("waiting for the timer on the host"))
                await session.clock.sleep(_RETRY_SECONDS)
                continue
            self.guard = None
            self.rescue = None if state is TimerState.CONFIRMED else state
            if self.rescue:
                await session.survey()
