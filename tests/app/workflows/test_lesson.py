from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from msgspec.structs import replace

from nictune.app.files.lessons import lessons
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.proposals import propose
from nictune.app.workflows.lesson import LessonRun, stage_answer
from nictune.app.workflows.measure.load import running_load
from nictune.backends.demos import own_load, reboot_running_demo
from nictune.core.lessons.lesson import Phase
from tests.support.demo_host import apply, demo
from tests.support.studies import change

pytestmark = pytest.mark.slow


class Learner:
    def __init__(self, session, lesson, loads):
        self.session, self.lesson_run, self.load = session, LessonRun(lesson), None
        self._watcher, self._loads = session.monitor.subscribe(), loads

    async def watch(self, seconds):
        for _ in range(seconds):
            frame = await self._watcher.read()
            self.lesson_run.notice_changes(self.session.host, self.load)
            if frame:
                self.lesson_run.see(frame)
            await self.session.clock.sleep(1)
        return self.lesson_run.page()

    async def follow_the_answer(self):
        session, step = self.session, self.lesson_run.step
        if step.goal.lacks_load(self.load):
            await self._loads.aclose()
            self.load = replace(own_load(session.transport), bind=step.goal.load == "bound")
            await self._loads.enter_async_context(running_load(session, self.load))
        else:
            staged = await stage_answer(session, self.lesson_run.lesson, step)
            assert (await carry_out(session, propose(session, staged))).ok
            if "next reboot" in step.goal.missing(session.host, self.load):
                await self._loads.aclose()
                async with session.turn:
                    reboot_running_demo(session.transport)
                    await session.survey()
                await self._loads.enter_async_context(running_load(session, self.load))


@asynccontextmanager
async def learning(name, noise="1"):
    async with demo(f"{name}@{noise}") as session, AsyncExitStack() as loads:
        learner = Learner(session, lessons()[name], loads)
        await learner.watch(3)
        yield learner


@pytest.mark.parametrize("name", lessons())
async def test_the_answers_lead_through_a_lesson(name):
    async with learning(name) as learner:
        while learner.lesson_run.step:
            assert (await learner.watch(1)).phase is Phase.ASKING and not learner.lesson_run.advance()
            await learner.follow_the_answer()
            for _ in range(16):
                if (page := await learner.watch(1)).phase is Phase.EXPLAINING:
                    break
            assert abs(page.meters[0].now / page.meters[0].before - 1) > 0.05, page
            assert learner.lesson_run.advance()


@pytest.mark.parametrize(
    ("cpus", "status"),
    [("12", "Done."), ("2", "shares CPU 2 with q2"), ("4-5", "not pinned to one CPU"), ("0", "is on CPU 0")],
)
async def test_any_change_that_reaches_the_goal_counts_and_no_other(cpus, status):
    async with learning("server") as learner:
        await apply(learner.session, f"eth2/q1/cpus={cpus}", "irqbalance=stopped")
        assert status in (await learner.watch(4)).status


async def test_a_step_done_ahead_of_time_claims_no_effect():
    async with learning("server") as learner:
        await apply(learner.session, "eth2/q1/cpus=1", "eth2/q2/cpus=4")
        assert "Drops went from" in (await learner.watch(4)).story
        assert learner.lesson_run.advance()
        assert "nothing to compare" in (await learner.watch(1)).story
        assert learner.lesson_run.advance()


async def test_frames_from_before_a_change_do_not_blur_its_effect():
    async with learning("router") as learner:
        await learner.follow_the_answer()
        assert (await learner.watch(2)).phase is Phase.MEASURING
        page = await learner.watch(1)
        assert (page.phase, page.meters[0].now) == (Phase.EXPLAINING, 0)


async def test_a_change_from_another_terminal_counts():
    async with learning("coalescing") as learner:
        await learner.follow_the_answer()
        await learner.watch(4)
        assert learner.lesson_run.advance()
        await change("coalescing", "eth2/coalesce/rx-usecs=0")
        page = await learner.watch(8)
        assert page.phase is Phase.EXPLAINING and page.meters[0].before < 0.6 * page.meters[0].now
