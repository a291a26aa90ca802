"""Lessons, exercises and following a packet, in the console. The workflows' tests play every step."""

import re

import pytest
from msgspec.structs import replace
from textual.events import Key

from nictune.app.files.lessons import lessons
from nictune.app.files.preferences import config_folder, read_preferences
from nictune.app.files.scenarios import read_scenario
from nictune.app.ui.actions.load import current_load
from nictune.app.ui.app import key_scopes
from nictune.app.ui.dialogs.base import Question
from nictune.app.ui.dialogs.journey import FollowPacket
from nictune.app.ui.display_options import DisplayOptions
from nictune.app.ui.keymap import named_bindings, shown_key
from nictune.backends.sim.mystery import KINDS
from nictune.core.lessons.page import Phase
from nictune.core.lessons.texts import LIVE
from nictune.widgets.keyhints import KEY, hint
from nictune.widgets.lesson import LessonPanel
from tests.app.ui.test_mouse import click
from tests.support.console import console, elapse
from tests.support.demo_host import whole_state
from tests.support.samples import SAMPLES

SMALL, LARGE = (80, 24), (160, 48)


def page(ui):
    panels = [panel for screen in ui.app.screen_stack for panel in screen.query(LessonPanel)]
    return panels[-1].page if panels else None


async def reaches(ui, position, phase=Phase.ASKING):
    await ui.until(lambda: (page(ui).position, page(ui).phase) == (position, phase))
    await ui.until(lambda: not ui.host_screen._dialog_job.is_busy)


async def measured(ui, phase=Phase.EXPLAINING):
    for _ in range(8):
        if page(ui).phase is not phase:
            await elapse(ui, 3)
    assert page(ui).phase is phase, ui.text


async def first_reading(ui):
    """A reboot lies between this reading and the one before, so it gives no frame."""
    await ui.session.clock.sleep(1)
    await ui.until(lambda: ui.session.monitor.latest.counters.boot_id == ui.session.host.boot_id)


def is_on_screen(ui, text):
    """Whole, however it is wrapped."""
    return re.sub(rf"[`{LIVE}\s]", "", hint(text)) in re.sub(r"\s", "", ui.text)


def pins():
    return [channel["cpu"] for channel in whole_state()["ports"]["eth2"]["channels"]]


def test_every_key_that_a_text_names_is_that_bindings_default():
    keys = {
        b.id: shown_key(b.key) for scope in key_scopes() for owner in scope for b in named_bindings(owner)
    }
    named = set(KEY.findall(repr([lessons(), [kind.hints for kind in KINDS.values()]])))
    assert len(named) > 10 and named <= keys.items()


async def test_the_first_lesson_survives_its_advised_fix_and_leads_to_the_next():
    async with console("demo:server", SMALL, lesson=lessons()["server"]) as ui:
        await elapse(ui, 2)
        assert is_on_screen(ui, lessons()["server"].intro)
        await ui.press("N")
        await reaches(ui, 0)
        assert is_on_screen(ui, page(ui).story + page(ui).task) and "q7" in ui.text
        await ui.press("N")
        await ui.is_told("not done yet")
        await ui.press("f")
        await ui.apply()
        await measured(ui)
        await ui.press("N")
        await reaches(ui, 1)
        assert pins() == [0, 1, 2, 0, 5, 13, 6, 7]
        await ui.drag((1, ui.row("q0")), ui.cell("q0", 4))
        await ui.sees("This step does not ask for eth2/q0/cpus")
        await ui.apply()
        await ui.sees("not as this step expects")
        await ui.press("L")
        await ui.sees("Staged, but not yet on the host")
        await first_reading(ui)
        await elapse(ui, 3)
        await elapse(ui, 3)
        await ui.apply()
        await measured(ui)
        assert pins()[:3] == [0, 1, 4] and page(ui).meters[0].moved and "SIMULATED" in ui.lines[0]
        await ui.press("Y")
        await reaches(ui, 0)
        assert pins()[:3] == [0, 0, 2]
        for position in range(1, 5):
            await ui.press("J")
            await reaches(ui, position, Phase.ASKING if position < 4 else Phase.FINISHED)
        await ui.press("N")
        await ui.sees("In 2013 Greenhost")
        assert ui.view.host.name == "demo-router"


@pytest.mark.long
async def test_the_whole_aix_study_by_mouse_alone(monkeypatch):
    monkeypatch.setattr(Key, "__init__", lambda *_: pytest.fail("a key was pressed"))

    async def change(guarded=False):
        await click(ui, "L show me")
        await ui.until(lambda: ui.view.staged.wanted)
        await click(ui, "a apply")
        await ui.dialog(Question)
        if guarded:
            await click(ui, "Apply (y)")
        await ui.outcome_of(lambda: click(ui, "Keep (k)" if guarded else "(y)"))

    async with console("demo:aix-channel", lesson=replace(lessons()["aix-channel"], intro="")) as ui:
        await elapse(ui, 2)
        await click(ui, "J skip")
        await reaches(ui, 1)
        assert ui.view.activity.load
        await change()
        await ui.sees("changes at the next reboot")
        await click(ui, "L show me")
        await click(ui, "Reboot (y)")
        await reaches(ui, 1, Phase.MEASURING)
        await first_reading(ui)
        await measured(ui)
        for position in (2, 3, 4):
            await click(ui, "N next")
            await reaches(ui, position)
            await change(guarded=position == 4)
            await measured(ui)
        assert page(ui).meters[0].now == pytest.approx(3.8e6, rel=0.05)
        await click(ui, "N next")
        await click(ui, "J close")
        await ui.until(lambda: "LESSON" not in ui.text)
        assert current_load(ui.view).warmup > 0
        await click(ui, "7 Journal")
        await ui.sees("in force")
        assert "saved for the next boot" not in ui.text


async def test_a_teachers_lesson_leads_to_the_exercise_and_its_texts_stay_text():
    path = SAMPLES / "exercise-v1.yaml"
    async with console(f"demo:{path}", LARGE, lesson=read_scenario(path).lesson) as ui:
        await elapse(ui, 3)
        await ui.press("N")
        await ui.sees("2 * 3 * 4 {times.real} {a minute}.")
        assert "before" not in ui.text.partition("LESSON")[2].partition("\n")[2].replace("before/", "")
        await ui.press("L")
        await ui.until(lambda: ui.view.staged.wanted)
        await ui.apply()
        await measured(ui)
        await ui.sees("before ━")
        await ui.press("N", "N")
        await ui.sees("loses [b]orders[/b] at noon, {every} day.")
        assert ui.view.host.value("eth0/q1/cpus") == "1"


async def test_a_mystery_gives_no_answer_until_it_is_cured_by_following_a_packet():
    async with console("demo:mystery@13", SMALL) as ui:
        await elapse(ui, 3)
        await ui.sees("✗ hottest CPU busy")
        for key, said in {
            "f": "findings",
            "p": "presets",
            "O": "search",
            "w": "report",
            "N": "goal first",
        }.items():
            await ui.press(key)
            await ui.is_told(said)
        assert not ui.view.history.events and "RPS" not in ui.text and "preset " not in ui.lines[-1]
        await ui.press("L")
        await ui.sees("Hint 1 of 2")
        await ui.press("j")
        await ui.dialog(FollowPacket)
        await ui.sees("(simulated)")
        await ui.click(ui.where("CPU 6"))
        await ui.sees("▸ eno1/rx0/rps")
        await ui.press("enter")
        await ui.until(lambda: ui.host_screen.pane.id == "tunables")
        await ui.press("slash")
        assert ui.app.focused.value == "eno1/rx0/rps"
        ui.app.focused.value += "=7-11"
        await ui.press("enter")
        await ui.until(lambda: ui.view.staged.wanted)
        await ui.apply()
        for _ in range(3):
            await elapse(ui, 3)
        await ui.sees("RPS was off")
        await ui.press("p")
        await ui.sees("spread")
        await ui.press("escape", "N")
        await ui.sees("Mystery 14")


async def test_an_exercise_hides_what_is_wrong_with_a_queues_place(tmp_path):
    (tmp_path / "hidden.yaml").write_text("like: server\nexercise: {brief: Mend it., goal: {drops: 0}}")
    async with console(f"demo:{tmp_path}/hidden.yaml") as ui:
        await elapse(ui, 3)
        await ui.sees("CPU full")
        assert not re.search("remote|shared|piled|preset", ui.text)


async def test_the_load_form_holds_the_demos_own_load_in_straight_columns():
    async with console("demo:numa", SMALL) as ui:
        await ui.press("5")
        await ui.sees("client2")
        assert ui.where("client1")[0] == ui.where("client2")[0] and "198.18.0.2" in ui.text


async def test_a_lesson_begun_from_the_list_of_hosts_names_the_keys_that_the_user_chose():
    config_folder().mkdir(parents=True)
    (config_folder() / "settings.yaml").write_text("keys: {load: f5}\n")
    async with console("demo:sockets", looks=DisplayOptions(read_preferences())) as ui:
        await ui.press("C")
        await ui.sees("Connect")
        ui.app.focused.value = "lesson coalescing"
        await ui.press("enter")
        await ui.sees("N begin")
        await ui.press("N")
        await ui.sees("Press f5 to start")
