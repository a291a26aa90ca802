"""Keys that outrun their dialog, a terminal with no room, and files that are not where they were."""

import shutil
import threading
from itertools import islice
from pathlib import Path

import pytest
from textual.events import Key, MouseDown
from textual.widgets import Static
from textual.widgets._toast import Toast

from nictune.app.files.disk import results_folder
from nictune.app.ui.actions import apply
from nictune.app.ui.actions.follow import open_tunables
from nictune.app.ui.dialogs import saved_files
from nictune.app.ui.dialogs.base import Form, Menu, Question
from nictune.app.ui.dialogs.saved_files import Browser
from nictune.app.ui.jobs import tell
from nictune.core.errors import HostError
from nictune.widgets.rows import Rows
from tests.support.console import console


async def test_the_saved_files_are_closed_while_they_are_read(monkeypatch):
    read, closed, batches = saved_files._read_some, threading.Event(), []

    def slowly(paths):
        """The second batch lasts until the dialog is closed, however fast the machine is."""
        if batches:
            closed.wait(60)
        batches.append(read(paths if batches else islice(paths, 10)))
        return batches[-1]

    monkeypatch.setattr(saved_files, "_read_some", slowly)
    results_folder().mkdir(parents=True)
    for number in range(300):
        shutil.copy(Path(__file__).parents[1] / "samples/trial-v2.json", results_folder() / f"{number}.json")
    async with console() as ui:
        ui.app.post_message(Key("B", "B"))
        await ui.until(lambda: any(rows.lines for rows in ui.app.screen.query(Rows)))
        (reading,) = (worker for worker in ui.app.workers if isinstance(worker.node, Browser))
        ui.app.screen.action_cancel()
        assert reading.is_cancelled  # at once, as its list is removed before the dialog is
        closed.set()
        await ui.press("B")
        await ui.until(lambda: [len(rows.lines) for rows in ui.app.screen.query(Rows)] == [300])


async def test_keys_reach_a_list_without_room_and_a_dialog_without_children():
    async with console() as ui:
        await ui.press("p")
        options = (await ui.dialog(Menu)).query_one("OptionList")
        options.styles.overflow_y = "scroll"  # as in a long menu
        await ui.pilot.resize_terminal(7, 20)  # its scrollbar now takes its only column
        await ui.until(lambda: not options.scrollable_content_region, 20)
        await ui.press("pagedown", "pageup", "escape")
        ui.app.push_screen(question := Question("Really?", [], {"n": "No"}))
        assert not await ui.app.run_action("scroll(1)", question)
        await ui.dialog(Question)
        assert await ui.app.run_action("scroll(1)", question)


async def test_a_click_on_a_widget_that_has_just_been_removed():
    async with console() as ui:
        await ui.host_screen.mount(note := Static("a note"))
        await ui.sees("a note")
        x, y = ui.where("a note")
        note._detach()  # as between its removal and the next layout
        await ui.app.on_event(MouseDown(None, x, y, 0, 0, 1, False, False, False))
        note._attach(ui.host_screen)


async def test_without_a_working_folder_files_go_to_the_home_folder(tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    monkeypatch.setenv("HOME", str(tmp_path))
    async with console() as ui:
        gone.rmdir()
        for name, said in (("x" * 300, "too long"), ("a\0.svg", "control characters"), ("a.svg", "Saved")):
            await ui.press("P")
            (await ui.dialog(Form)).query_one("Input").value = name
            await ui.press("enter")
            await ui.is_told(said)
    assert (tmp_path / "a.svg").exists()


@pytest.mark.timeout(60)
async def test_a_message_that_expires_while_its_toast_is_made(monkeypatch):
    make = Toast.__init__

    def too_late(toast, notification):
        notification.raised_at -= notification.timeout + 0.002
        make(toast, notification)

    monkeypatch.setattr(Toast, "__init__", too_late)
    async with console() as ui:
        monkeypatch.setattr(ui.app, "_disable_notifications", False)
        await ui.press("p")
        await ui.dialog(Menu)
        tell("Too late")
        await ui.until(lambda: ui.app.screen.query(Toast))
        await ui.until(lambda: not ui.app.screen.query(Toast))


async def test_a_setting_is_opened_although_a_dialog_came_between():
    async with console() as ui:
        await ui.press("p")
        await ui.dialog(Menu)
        await open_tunables("eth2/ring/rx")
        await ui.press("escape")
        await ui.sees("eth2/ring/rx", 20)


async def test_a_plan_fails_after_its_sheet_has_gone(monkeypatch):
    async with console() as ui:

        async def fail(*_):
            await ui.app.pop_screen()
            raise HostError("It went wrong.", "")

        monkeypatch.setattr(apply, "carry_out", fail)
        await ui.press("p")
        await ui.dialog(Menu)
        await ui.press("enter", "a")
        await ui.dialog(Question)
        await ui.press("y")
        await ui.is_told("It went wrong.")
