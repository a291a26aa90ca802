"""The lessons below the console: what each step does to the host, and that no learner can be stranded."""

import re
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from random import Random

import pytest
from msgspec.structs import replace

from nictune.app.files.lessons import lessons
from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.apply import ApplyControl, carry_out
from nictune.app.workflows.change.undo import last_change, propose_undo
from nictune.app.workflows.host.drift import find_drift
from nictune.app.workflows.host.findings import findings, stage_fix
from nictune.app.workflows.measure.load import running_load
from nictune.app.workflows.teaching.lesson import Help, LessonRun, is_same_load
from nictune.app.workflows.teaching.rehearsal import needs_reboot, put_back, rehearse
from nictune.backends.demos import own_load, reboot_running_demo
from nictune.core.errors import NictuneError
from nictune.core.host.traits import offers
from nictune.core.lessons.page import Phase
from nictune.core.lessons.texts import LIVE
from nictune.core.placement.presets import PRESETS
from tests.support.demo_host import apply, demo, whole_state
from tests.support.scale import SCALE
from tests.support.studies import change

pytestmark = pytest.mark.slow

# The way that each step's first reading goes. A 0 is a change that is meant to do nothing.
COURSES = {
    "server": "--+-",
    "router": "---",
    "coalescing": "++-++",
    "numa": "++-+-",
    "sockets": "00-",
    "bond": "++-",
    "aix": "++++",
    "aix-channel": "+++++",
}
REHEARSED = {}


async def keep():
    return True


class Learner:
    def __init__(self, session, rehearsal, loads):
        self.session, self.run, self.load = session, LessonRun(rehearsal, session.host), None
        self._watcher, self._loads, self.frame = session.monitor.subscribe(), loads, None

    async def watch(self, seconds, staged=None):
        for _ in range(seconds):
            frame = await self._watcher.read()
            self.run.notice_changes(self.session.host, self.load)
            if frame:
                self.run.see(frame)
                self.frame = frame
            await self.session.clock.sleep(1)
        return self.run.page(staged or {}, self.session.host.with_values(staged or {}))

    async def set_load(self, load):
        if not is_same_load(self.load, load):
            await self._loads.aclose()
            self.load = load
            if load:
                await self._loads.enter_async_context(running_load(self.session, load))
        self.run.notice_changes(self.session.host, self.load)

    async def go_to(self, position):
        await self.run.go_to(self.session, position)
        await self.set_load(self.run.start.load)

    async def apply(self, staged):
        proposal = proposals.propose(self.session, staged)
        return await carry_out(self.session, proposal, control=ApplyControl(confirm=keep))

    async def reboot(self):
        await self.set_load(None)
        reboot_running_demo(self.session.transport)
        await self.session.refresh()

    async def show_me_and_apply(self):
        """A step that needs a reboot takes a second "show me", which offers it."""
        run = self.run
        run.notice_changes(self.session.host, self.load)
        if run.help() is Help.STAGE:
            await run.go_to(self.session, run.position)
            assert (await self.apply(await run.answer(self.session))).ok
            run.notice_changes(self.session.host, self.load)
        if needs_reboot(self.session.host, run.solution.staged.wanted):
            assert run.help() is Help.REBOOT
            await self.reboot()
        await self.set_load(run.end.load)

    async def explained(self):
        for _ in range(16):  # irqbalance takes up to 10 s
            if (page := await self.watch(1)).phase is Phase.EXPLAINING:
                return page
        pytest.fail(f"stranded: {page}")


@asynccontextmanager
async def learning(name, position=0):
    async with demo(f"{name}@1") as session, AsyncExitStack() as loads:
        if name not in REHEARSED:
            REHEARSED[name] = await rehearse(session, lessons()[name])
        await put_back(session, REHEARSED[name].checkpoints[0])
        learner = Learner(session, REHEARSED[name], loads)
        await learner.go_to(position)
        await learner.watch(3)
        yield learner


def is_at(session, checkpoint):
    return session.host.restorable().items() <= checkpoint.values.items()


def plain(text):
    return text.replace(LIVE, "")


@pytest.mark.parametrize("name", lessons())
async def test_what_a_step_says_to_type_finishes_it_and_moves_its_reading(name):
    async with learning(name) as learner:
        run, session = learner.run, learner.session
        for position, way in enumerate(COURSES[name]):
            boot = session.host.boot_id
            await learner.go_to(position)
            page = await learner.watch(1)
            assert page.phase is Phase.ASKING and page.task == run.step.do and page.meters[0].before is None
            assert session.host.boot_id == boot
            typed = re.findall(r"`([^`{]+)=([^`]+)`", run.step.do)
            staged = await proposals.assign_all(session, proposals.Staged(), typed)
            if "spread" in run.step.do:
                staged = proposals.preset(session, staged, "spread", run.lesson.ports)
            for queue, cpu in re.findall(r"rag (?:the busy )?(q\d) onto CPU (\d+)", run.step.do):
                staged = await proposals.assign(session, staged, f"eth2/{queue}/cpus", cpu)
            if staged.wanted:
                assert (await learner.apply(staged)).ok
                run.notice_changes(session.host, learner.load)
                assert run.help() is not Help.STAGE
            await learner.show_me_and_apply()
            page = await learner.explained()
            meter = page.meters[0]
            print(f"{name} {position + 1}: {plain(page.story)}")
            assert page.task == run.step.why and not page.astray
            assert ("0" if not meter.moved else "+" if meter.now > meter.before else "-") == way, page
            assert f"from {meter.before_text} to {meter.now_text}" in plain(page.story)
        assert position == len(run.lesson.steps) - 1
        if name == "aix-channel":
            assert meter.now == pytest.approx(3.8e6, rel=0.05)


async def wander(learner, chance):
    session, host, staged = learner.session, learner.session.host, proposals.Staged()
    match chance.choice(
        ["fix", "preset", "drag", "drag", "undo", "undo all", "set", "set", "load", "reboot"]
    ):
        case "fix":
            fixes = [each for each in findings(session, [learner.frame]) if each.fix]
            staged = stage_fix(session, staged, chance.choice(fixes)) if fixes else staged
        case "preset":
            staged = proposals.preset(session, staged, chance.choice(list(PRESETS)), learner.run.lesson.ports)
        case "drag":
            cpus = [chance.choice(sorted(host.topology.ids))]
            staged = proposals.drop(session, staged, [chance.choice(host.queues)], cpus)
        case "undo" | "undo all" as what:
            entries = last_change(session) if what == "undo" else session.standing()
            await carry_out(session, await propose_undo(session, entries), control=ApplyControl(confirm=keep))
        case "set":
            kinds = sorted({each.kind for each in host.settings.values() if each.editable})
            kind = chance.choice(kinds)
            setting = chance.choice([each for each in host.settings.values() if each.kind == kind])
            values = offers(setting, session.platform.traits(host, setting), host.topology) or ["1"]
            staged = await proposals.assign(session, staged, setting.key, chance.choice(values), typed=False)
        case "load":
            own = replace(own_load(session.transport), warmup=0, bind=chance.random() < 0.5)
            await learner.set_load(None if learner.load or own.passive else own)
        case "reboot":
            await learner.reboot()
    if staged.wanted:
        await learner.apply(staged)


@pytest.mark.parametrize("round_", range(SCALE))
@pytest.mark.parametrize("name", lessons())
async def test_after_random_doings_show_me_and_apply_finish_every_step(name, round_):
    chance = Random(f"{name} {round_}")
    async with learning(name) as learner:
        run = learner.run
        for position in range(len(run.lesson.steps)):
            await learner.go_to(position)
            assert is_at(learner.session, run.start) and run.phase is Phase.ASKING
            for _ in range(chance.randint(1, 2 if SCALE == 1 else 5)):
                with suppress(NictuneError):
                    await wander(learner, chance)
                page = await learner.watch(1)
                is_as_told = page.story.startswith(run.step.look.partition("{")[0])
                assert not is_as_told or is_at(learner.session, run.start)
            if run.phase is Phase.ASKING:
                await learner.show_me_and_apply()
            await learner.explained()


async def test_the_advised_fix_finishes_the_first_step_and_the_second_starts_as_it_says():
    async with learning("server") as learner:
        session = learner.session
        await learner.apply(stage_fix(session, proposals.Staged(), findings(session, [learner.frame])[0]))
        page = await learner.explained()
        assert page.astray and "more has changed than the step asks: eth2/q0/cpus is" in page.task
        await learner.go_to(1)
        assert [channel["cpu"] for channel in whole_state()["ports"]["eth2"]["channels"]] == [
            0,
            1,
            2,
            0,
            5,
            13,
            6,
            7,
        ]
        assert session.standing() == [] and find_drift(session) == []
        page = await learner.watch(4)
        assert page.status == "The host was set to this step's start." and "runs on node 0" in page.story


async def test_going_back_over_a_reboot_leaves_no_drift_and_nothing_to_undo():
    async with learning("aix-channel", 1) as learner:
        await learner.show_me_and_apply()
        await learner.go_to(1)
        assert whole_state("aix-channel")["aix"]["saved"]["ent1/queues_rx"] == "2"
        assert learner.session.standing() == [] and find_drift(learner.session) == []


async def test_bans_that_keep_irqbalance_from_doing_its_part_do_not_strand():
    async with learning("numa", 3) as learner:
        await apply(learner.session, "irqbalance=running")
        await apply(learner.session, "eth*/q0/ban=on")
        await learner.show_me_and_apply()
        await learner.explained()


async def test_a_wrong_move_is_named_and_no_stale_text_stays():
    async with learning("server") as learner:
        assert "does not ask for eth2/q0/cpus" in (await learner.watch(0, {"eth2/q0/cpus": "1"})).status
        assert (
            "staged, eth2 q1 shares CPU 2 with q2" in (await learner.watch(0, {"eth2/q1/cpus": "2"})).status
        )
        assert "not yet on the host" in (await learner.watch(0, {"eth2/q1/cpus": "12"})).status
        await apply(learner.session, "eth2/q0/cpus=1")
        page = await learner.watch(4)
        assert (
            page.story == "The host is not as this step expects: eth2/q0/cpus is 1."
            and "Drag" not in page.task
        )
        await carry_out(learner.session, await propose_undo(learner.session, learner.session.standing()))
        assert "the card drops" in (await learner.watch(4)).story


async def test_noise_is_no_effect_anywhere_in_the_traffics_slow_wave():
    async with learning("server") as learner:
        await apply(learner.session, "eth2/q7/cpus=15")
        drops = [(await learner.watch(1)).meters[0] for _ in range(72)][3:]
        assert max(meter.now for meter in drops) > 1.5 * min(meter.now for meter in drops)
        assert not any(meter.moved for meter in drops)


@pytest.mark.parametrize(
    ("cpus", "status"),
    [("12", "Done."), ("2", "shares CPU 2 with q2"), ("4-5", "not pinned to one CPU"), ("0", "is on CPU 0")],
)
async def test_any_change_that_reaches_the_goal_counts_and_no_other(cpus, status):
    async with learning("server") as learner:
        await apply(learner.session, f"eth2/q1/cpus={cpus}", "irqbalance=stopped")
        assert status in (await learner.watch(4)).status


async def test_frames_from_before_a_change_do_not_blur_its_effect():
    async with learning("router") as learner:
        await learner.show_me_and_apply()
        assert (await learner.watch(2)).phase is Phase.MEASURING
        page = await learner.watch(1)
        assert (page.phase, page.meters[0].now) == (Phase.EXPLAINING, 0)


async def test_a_change_from_another_terminal_counts():
    async with learning("coalescing", 1) as learner:
        await learner.watch(2)
        await change("coalescing", "eth2/coalesce/rx-usecs=0")
        page = await learner.watch(8)
        assert page.phase is Phase.EXPLAINING and page.meters[0].before < 0.6 * page.meters[0].now
