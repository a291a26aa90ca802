"""Each lesson is played to its end with the keys that its steps name."""

import re

import pytest
from textual.events import Key

from nictune.app.files.lessons import lessons
from nictune.app.files.preferences import config_folder, read_preferences
from nictune.app.ui.actions.load import current_load
from nictune.app.ui.dialogs.base import Question
from nictune.app.ui.display_options import DisplayOptions
from nictune.app.workflows.host.activity import Task
from nictune.core.lessons.lesson import Phase
from nictune.widgets.lesson import LessonPanel
from tests.app.ui.test_mouse import click
from tests.support.console import console, elapse

SMALL, LARGE = (80, 24), (160, 48)


def page(ui):
    return ui.host_screen.query_one(LessonPanel).page


def on_screen(ui, text):
    """Whole, however it is wrapped."""
    area = ui.host_screen.query_one("#lesson-text").region
    shown = "".join(line[area.x : area.right] for line in ui.lines[area.y : area.bottom])
    return re.sub(r"[`*\s]", "", text) in re.sub(r"[*\s]", "", shown)


async def reads(ui):
    await ui.pilot.pause()
    await ui.until(lambda: on_screen(ui, page(ui).story + page(ui).task))


async def stage(ui, assignment):
    await ui.press("3", "slash")
    ui.app.focused.value = assignment
    await ui.press("enter")
    await ui.until(lambda: assignment.partition("=")[2] in ui.view.staged.wanted.values())
    await ui.press("1")


async def spread(ui):
    await ui.press("p")
    await ui.sees("spread")
    await ui.press("enter")
    await ui.apply()


async def start_load(ui):
    await ui.press("l")
    await ui.until(lambda: ui.view.activity.load)


async def restart_bound(ui):
    await ui.press("l")
    await ui.until(lambda: not ui.view.activity.is_running(Task.LOAD))
    await ui.press("5", "up", "enter", "down", "enter", "escape", "enter")
    await ui.until(lambda: ui.view.activity.load)


async def undo_and_spread(ui):
    await ui.press("u")
    await ui.confirm()
    await spread(ui)


def drag(queue, cpu):
    async def act(ui):
        await ui.drag((1, ui.row(queue)), ui.cell(queue, cpu))
        await ui.apply()

    return act


async def apply_typed(ui, then=None):
    """What the step's own text says to type."""
    for assignment in re.findall(r"`(\S+=\S+)`", page(ui).task):
        await stage(ui, assignment)
    await (then(ui) if then else ui.apply())


async def shown_how(ui):
    await ui.press("L")
    await ui.until(lambda: ui.view.staged.wanted)
    await ui.apply()


async def keep(ui):
    await ui.press("a")
    await ui.dialog(Question)
    await ui.press("y")
    await ui.sees("Keep it?")
    await ui.outcome_of(lambda: ui.press("k"))


async def first_reading(ui):
    """A reboot lies between this reading and the one before, so it gives no frame."""
    await ui.session.clock.sleep(1)
    await ui.until(lambda: ui.session.monitor.latest.counters.boot_id == ui.session.host.boot_id)


async def raise_queues(ui):
    await apply_typed(ui)
    await ui.sees("changes at the next reboot")
    await ui.press("ctrl+r")
    await ui.sees("Reboot demo-aix")
    await ui.press("y")
    await ui.is_told("has rebooted")
    await first_reading(ui)
    await start_load(ui)


PLAYS = {
    "server": [drag("q1", 1), drag("q2", 4), drag("q7", 14), spread],
    "router": [apply_typed, undo_and_spread, lambda ui: apply_typed(ui, then=spread)],
    "coalescing": [start_load, apply_typed, apply_typed, shown_how, apply_typed],
    "numa": [start_load, restart_bound, spread, apply_typed, spread],
    "aix": [start_load, spread, apply_typed, apply_typed],
    "aix-channel": [start_load, raise_queues, spread, apply_typed, lambda ui: apply_typed(ui, then=keep)],
}
RISES = {"server": "--+-", "router": "---", "coalescing": "++-++", "numa": "++-+-", "aix": "++++"}
RISES["aix-channel"] = "+++++"


@pytest.mark.parametrize("name", lessons())
async def test_a_lesson_is_played_to_its_end_and_every_step_moves_a_number(name):
    async with console(f"demo:{name}", SMALL, lesson=lessons()[name]) as ui:
        await elapse(ui, 2)
        for position, (act, way) in enumerate(zip(PLAYS[name], RISES[name], strict=True)):
            assert (page(ui).position, page(ui).phase) == (position, Phase.ASKING)
            await reads(ui)
            await act(ui)
            for _ in range(8):
                if page(ui).phase is not Phase.EXPLAINING:
                    await elapse(ui, 3)
            meter = page(ui).meters[0]
            print(f"{name} {position + 1}: {page(ui).story}")
            assert page(ui).phase is Phase.EXPLAINING, ui.text
            assert meter.now > 1.05 * meter.before if way == "+" else meter.now < 0.95 * meter.before
            assert f"from *{meter.before_text}* to *{meter.now_text}*" in page(ui).story
            await reads(ui)
            assert "SIMULATED" in ui.lines[0]
            await ui.press("N")
        assert page(ui).phase is Phase.FINISHED
        assert current_load(ui.view).warmup > 0
        await reads(ui)
        await ui.press("N")
        await ui.until(lambda: "LESSON" not in ui.text and "a apply" in ui.text)


async def test_the_aix_study_by_mouse_alone(monkeypatch):
    monkeypatch.setattr(Key, "__init__", lambda *_: pytest.fail("a key was pressed"))

    async def load():
        await click(ui, "L show me")
        await click(ui, "Start")
        await ui.until(lambda: ui.view.activity.load)

    async def change(guarded=False):
        await click(ui, "L show me")
        await ui.until(lambda: ui.view.staged.wanted)
        await click(ui, "a apply")
        await ui.dialog(Question)
        if guarded:
            await click(ui, "Apply (y)")
        await ui.outcome_of(lambda: click(ui, "Keep (k)" if guarded else "(y)"))

    async def queues():
        await change()
        await click(ui, "ctrl+r")
        await click(ui, "Reboot (y)")
        await ui.is_told("has rebooted")
        await first_reading(ui)
        await load()

    async with console("demo:aix-channel", lesson=lessons()["aix-channel"]) as ui:
        await elapse(ui, 2)
        for act in (load, queues, change, change, lambda: change(guarded=True)):
            await act()
            while page(ui).phase is not Phase.EXPLAINING:
                await elapse(ui, 3)
            packets = page(ui).meters[0].now
            await click(ui, "N next")
        assert page(ui).phase is Phase.FINISHED and packets == pytest.approx(3.8e6, rel=0.05)
        await click(ui, "7 Journal")
        await ui.sees("in force")
        assert "saved for the next boot" not in ui.text


async def test_a_step_waits_for_the_host_and_not_for_what_is_staged():
    async with console("demo:server", LARGE, lesson=lessons()["server"]) as ui:
        await elapse(ui, 2)
        await ui.sees("Waiting: eth2 q1 is on CPU 0.")
        await ui.click(ui.where("L show me"))
        await ui.sees("Staged, but not yet on the host")
        await elapse(ui, 5)
        await ui.press("N")
        await ui.is_told("Make the change first")
        assert (page(ui).position, page(ui).phase) == (0, Phase.ASKING)
        await ui.apply()
        await elapse(ui, 1)
        await elapse(ui, 3)
        await ui.sees("to 0/s")
        assert re.search(r"drops +-100%", ui.text)
        await ui.press("u")
        await ui.confirm()
        await ui.sees("Waiting: eth2 q1 is on CPU 0.")


async def test_a_stuck_learner_is_led_to_the_load_that_the_step_needs():
    async with console("demo:coalescing", lesson=lessons()["coalescing"]) as ui:
        await elapse(ui, 2)
        await ui.press("L")
        await ui.sees("TCP_STREAM")
        await ui.press("enter")
        await ui.until(lambda: page(ui).phase is Phase.MEASURING)


async def test_the_load_form_holds_the_demos_own_load_in_straight_columns():
    async with console("demo:numa", SMALL) as ui:
        await ui.press("5")
        await ui.sees("client2")
        assert ui.where("client1")[0] == ui.where("client2")[0] and "198.18.0.2" in ui.text


async def test_a_lesson_names_the_keys_that_the_user_chose():
    config_folder().mkdir(parents=True)
    (config_folder() / "settings.yaml").write_text("keys: {load: f5}\n")
    async with console("demo:aix", lesson=lessons()["aix"], looks=DisplayOptions(read_preferences())) as ui:
        await ui.sees("Press f5 to start")
