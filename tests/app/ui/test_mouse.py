"""The console by mouse alone, with the events that a terminal sends."""

import pytest
from textual.events import Key

from nictune.app.ui.dialogs.base import Dialog, Form, Question
from nictune.app.ui.dialogs.help import Figures
from nictune.app.ui.jobs import tell
from nictune.app.workflows.host.activity import Task
from nictune.widgets.keyhints import hint
from tests.support.console import console, elapse
from tests.support.demo_host import whole_state


async def click(ui, words):
    """The lowest place that has the words is clicked: buttons and the footer are below the text."""
    await ui.sees(words, 20)
    y, line = [(y, line) for y, line in enumerate(ui.lines) if words in line][-1]
    await ui.click((line.rindex(words) + len(words) // 2, y))


async def snapshot(ui, count):
    await click(ui, "6 Compare")
    await click(ui, "s snapshot")
    await ui.dialog(Form)
    await click(ui, "OK")
    await ui.until(lambda: sum(message.endswith(".json") for message in ui.messages) == count)


async def test_the_whole_loop(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Key, "__init__", lambda *_: pytest.fail("a key was pressed"))
    async with console(size=(120, 36)) as ui:
        untouched = whole_state()
        await elapse(ui)
        await click(ui, "5 Load")
        await click(ui, "Start")
        await ui.until(lambda: ui.view.activity.is_running(Task.LOAD))
        await elapse(ui, 5)
        await snapshot(ui, 1)

        await click(ui, "1 Map")
        await ui.sees("pkt/s")
        await ui.drag(ui.cell("q1", 0), ui.cell("q1", 12))
        await ui.sees("echo 12 > /proc/irq/49/smp_affinity_list")
        await click(ui, "a apply")
        await ui.dialog(Question)
        await ui.outcome_of(lambda: click(ui, "Apply (y)"))
        assert whole_state() != untouched
        await elapse(ui)
        await snapshot(ui, 2)

        await ui.sees("before")
        await ui.sees("q1")
        await click(ui, "w report")
        await ui.dialog(Form)
        await click(ui, "OK")
        await ui.is_told("report.html")
        assert "eth2/q1/cpus" in (tmp_path / "report.html").read_text()

        await click(ui, "u undo")
        await ui.dialog(Question)
        await ui.outcome_of(lambda: click(ui, "Undo (y)"))
        assert whole_state() == untouched


async def test_a_dialog_closes_by_its_button_and_by_a_click_outside():
    async with console() as ui:
        await elapse(ui)
        # Two quick clicks on one spot are a double click, which closes nothing.
        for x, key in enumerate("p?FBnOs"):
            for close in (lambda: click(ui, " × "), lambda x=x: ui.click((x, 0))):
                await ui.press(key)
                await ui.dialog(Dialog)
                await close()
                await ui.until(lambda: ui.app.screen is ui.host_screen, 20)
        assert [message.split()[:2] for message in ui.messages][-1] == ["Cancelled:", "Record"]


async def test_a_hint_does_what_its_key_does_in_the_strip_a_message_and_the_help():
    async with console() as ui:
        await elapse(ui, 3)
        await click(ui, "f fix")
        assert ui.previewed and ui.app.screen is ui.host_screen
        ui.app._disable_notifications = False
        await click(ui, "? help")
        tell(hint("Or press {discard=d} to forget it."))
        await click(ui, "to forget it")
        await ui.until(lambda: not ui.previewed and ui.app.screen is ui.host_screen, 20)
        await click(ui, "? help")
        await click(ui, "E figures")
        await ui.dialog(Figures)
        await ui.press("escape", "B")
        await click(ui, "s records")
        await ui.dialog(Form)
