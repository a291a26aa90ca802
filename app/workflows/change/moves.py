"""Seeing that the work has followed each pin, and freeing the queues that a full CPU does not let go."""

import secrets
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nictune.app.files.journal import Moved
from nictune.app.workflows.host.monitor import Needs
from nictune.app.workflows.host.session import Session
from nictune.backends.counter_table import Depth
from nictune.core.change.plan import Plan, Release, Status, StepResult
from nictune.core.change.readback import has_arrived
from nictune.core.counters.frame import Frame
from nictune.core.counters.rates import frame_between
from nictune.core.display.text import listed
from nictune.core.errors import HostError
from nictune.core.findings.observation import LOADED, SATURATED, Observation
from nictune.core.host.host import Queue
from nictune.core.placement.stuck import Stuck, cpus_over, is_draining, is_silent, stuck_queues

if TYPE_CHECKING:
    from .execution import Execution

RELEASE_TIMER = "guard-release-"
GLANCE_SECONDS, LOOK_SECONDS = 0.25, 1.5
_MAYBE_FULL = LOADED  # a glance is too short to tell a full CPU from one that is nearly so
_MOST_LOOKS = 4
_RELEASE_SECONDS = 30  # of silence, after which the host takes a release back


async def look(session: Session, nics: Sequence[str], seconds: float) -> Frame | None:
    """The caller must hold `turn`."""
    monitor = session.monitor
    depth = Depth.THOROUGH if seconds >= LOOK_SECONDS else Depth.ROUTINE
    with monitor.subscribe(lambda: Needs.of(nics, depth)):
        before = await monitor.sample()
        await session.clock.sleep(seconds)
        return frame_between(before.counters, (await monitor.sample()).counters)


async def still_stuck(session: Session) -> dict[str, Stuck]:
    """Those of our pins that the work had not followed are looked at again. The caller must hold `turn`."""
    if session.unmoved:
        nics = sorted({queue.partition("/")[0] for queue in session.unmoved})
        if frame := await look(session, nics, LOOK_SECONDS):
            found = stuck_queues(session.host, frame, session.came_from)
            session.unmoved = {id_: found[id_] for id_ in session.unmoved if id_ in found}
    return session.unmoved


def unmoved_words(stuck: Sequence[Stuck]) -> str:
    return f"{listed([f'{each.queue.nic} {each.queue.name} is {each.words}' for each in stuck], 3)}."


class Moves:
    """It follows the pins of one plan."""

    def __init__(self, execution: "Execution", entry_id: str, plan: Plan) -> None:
        self._execution, self._session, self._entry_id, self._plan = (
            execution,
            execution.session,
            entry_id,
            plan,
        )
        self._pins = {change.key: change.new or "" for change in plan.changes}
        self._queues = [queue for queue in self._session.host.queues if queue.cpus_key in self._pins]
        self._held: dict[Queue, int] = {}  # the queues that must leave a CPU that may be full, with that CPU
        # Those that raised no interrupts there for a whole look. A glance can miss a queue's turn.
        self._silent: set[Queue] = set()

    @property
    def held(self) -> dict[str, int]:
        """The key of each pin that must take its queue off a busy CPU maps to that CPU."""
        return {queue.cpus_key: cpu for queue, cpu in self._held.items()}

    async def _look(self, seconds: float) -> Frame | None:
        nics = sorted({queue.nic for queue in self._held})
        return await self._execution.persistently(lambda: look(self._session, nics, seconds))

    async def before(self) -> None:
        session = self._session
        if not (self._queues and session.platform.queues_can_stick):
            return
        if (frame := await self._look(GLANCE_SECONDS)) is None or not (busy := cpus_over(frame, _MAYBE_FULL)):
            return
        known = stuck_queues(session.host, frame) | session.unmoved
        cpus = Observation(session.host, frame).landing | {id_: each.cpu for id_, each in known.items()}
        for queue in self._queues:
            leaves = busy - session.host.topology.named(self._pins[queue.cpus_key])
            if queue.receives and cpus.get(queue.id) in leaves:
                self._held[queue] = cpus[queue.id]

    async def after(self, results: list[StepResult]) -> list[StepResult]:
        """The results come back with what has been seen since, and with the steps that freed queues."""
        session, freeing = self._session, list[StepResult]()
        session.unmoved = {id_: s for id_, s in session.unmoved.items() if s.queue.cpus_key not in self._pins}
        waiting = [r for r in results if r.status is Status.PENDING and r.key in self._keys]
        if not waiting:
            return results
        if self._held and not self._execution.rescue and not any(result.status.failed for result in results):
            freeing = await self._free(waiting)
        else:
            await session.clock.sleep(GLANCE_SECONDS)
        await self._execution.persistently(lambda: session.reread(result.key for result in waiting))
        seen = {result.key: self._conclude(result) for result in waiting}
        return [*(seen[r.key] if r in waiting else r for r in results), *freeing]

    @property
    def _keys(self) -> set[str]:
        return {queue.cpus_key for queue in self._queues}

    def _conclude(self, result: StepResult) -> StepResult:
        session = self._session
        stuck = next((each for each in session.unmoved.values() if each.queue.cpus_key == result.key), None)
        if stuck:
            result = replace(result, detail=stuck.words)
        elif has_arrived(session.host, result.key):
            result = replace(result, status=Status.APPLIED, detail="the move was seen")
        else:
            result = replace(result, detail="moves at its next interrupt")
        session.journal.append(Moved(self._entry_id, result.key, result.status, result.detail))
        if result.key in self.held:
            self._execution.report(result)
        return result

    async def _free(self, waiting: Sequence[StepResult]) -> list[StepResult]:
        """The gentlest release is for all the queues that may be stuck, and the others for those that are."""
        results: list[StepResult] = []
        if not self._doubtful(await self._look(GLANCE_SECONDS), _MAYBE_FULL):
            return results
        frame, stuck = await self._check()
        self._silent = {queue for queue in self._doubtful(frame) if frame and is_silent(frame, queue)}
        holding = {cpu for queue, cpu in self._held.items() if queue in self._silent or queue.id in stuck}
        left = {queue for queue, cpu in self._held.items() if cpu in holding}
        for result in (each for each in waiting if each.key in {queue.cpus_key for queue in left}):
            self._execution.report(result)
        for _, of_stage in groupby(self._plan.releases, lambda release: release.stage):
            chosen = [release for release in of_stage if any(queue.id in release.queues for queue in left)]
            if chosen and not self._execution.stop.is_set():
                results += await self._release(chosen)
                stuck = await self._check_once_drained()
                left = {queue for queue in self._held if queue.id in stuck}
        return results

    def _doubtful(self, frame: Frame | None, percent: float = SATURATED) -> set[Queue]:
        """A queue has surely left once its old CPU is no longer full, or once it has broken its silence."""
        if frame is None:
            return set(self._held)
        full, woken = cpus_over(frame, percent), {q for q in self._silent if not is_silent(frame, q)}
        return {queue for queue, cpu in self._held.items() if cpu in full} - woken

    async def _check(self) -> tuple[Frame | None, set[str]]:
        """The frame comes with the ids of the queues that it shows to be stuck."""
        session, held = self._session, {queue.id: cpu for queue, cpu in self._held.items()}
        frame = await self._look(LOOK_SECONDS)
        found = stuck_queues(session.host, frame, held) if frame else {}
        stuck = {id_: found[id_] for id_ in held if id_ in found}
        session.unmoved = {id_: each for id_, each in session.unmoved.items() if id_ not in held} | stuck
        return frame, set(stuck)

    async def _check_once_drained(self) -> set[str]:
        """Until its backlog is empty, a CPU that RPS has fed looks as if the queue had come to it."""
        for _ in range(_MOST_LOOKS):
            frame, stuck = await self._check()
            if not (frame and self._doubtful(frame) and is_draining(self._session.host, frame)):
                break
        return stuck

    async def _release(self, releases: Sequence[Release]) -> list[StepResult]:
        """A release has a timer of its own, since it must not outlast nictune even if the pins do."""
        session, there = self._session, Plan(tuple(release.there for release in releases))
        guard = session.transport.guard(f"{RELEASE_TIMER}{secrets.token_hex(6)}")
        try:
            await guard.arm(session.platform.rescue_script(session.host, there), _RELEASE_SECONDS)
        except HostError as error:
            return [StepResult(line, Status.NOT_RUN, error.cause) for line in there.lines]
        session.transport.ledger.feed(guard.name)
        execution = self._execution.beside(guard)
        # A host that refuses a release has still taken the pins.
        begun = [
            _harmless(result) for result in await execution.run(self._entry_id, there, past_failures=True)
        ]
        taken = [r for r in releases if any(session.host.value(c.key) != c.old for c in r.there.changes)]
        await self._wait_for({id_ for r in taken for id_ in r.queues}, max(r.seconds for r in releases))
        ended = await execution.run(self._entry_id, Plan(tuple(r.back for r in taken)), past_failures=True)
        if any(result.status.failed for result in ended):
            await execution.persistently(guard.expire)
        await execution.persistently(execution.release_guard)
        return [*begun, *ended]

    async def _wait_for(self, queues: set[str], seconds: float) -> None:
        clock = self._session.clock
        deadline = clock.now() + seconds
        while queues and clock.now() < deadline and not self._execution.stop.is_set():
            queues = queues & {queue.id for queue in self._doubtful(await self._look(2 * GLANCE_SECONDS))}


def _harmless(result: StepResult) -> StepResult:
    return replace(result, status=Status.NOT_RUN) if result.status.failed else result
