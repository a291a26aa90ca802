"""Trials, sweeps and the browser in the console."""

import re
from pathlib import Path

import pytest

from nictune.app.files.snapshots import load, saved_files
from nictune.app.ui.dialogs.base import Form, Menu, Question
from nictune.app.ui.dialogs.saved_files import Browser
from nictune.app.ui.dialogs.sweep import SweepDialog
from nictune.core.errors import HostError
from tests.support.console import console
from tests.support.demo_host import record_commands, stored, whole_state


async def stage_spread(ui):
    await ui.fill_load(seconds="1", warmup="0")
    await ui.press("p")
    await ui.dialog(Menu)
    await ui.press("enter")
    await ui.until(lambda: ui.view.staged.wanted)


@pytest.mark.parametrize("keep", [True, False])
async def test_a_trial_ends_in_keeping_or_discarding(keep):
    async with console(size=(80, 24)) as ui:
        before = whole_state()
        await stage_spread(ui)
        await ui.press("T")
        await ui.sees("systemctl stop irqbalance")
        await ui.press("g")
        await ui.dialog(Menu)
        await ui.press("down", "down", "enter")
        await ui.sees("Goal  worst stream's p99")
        await ui.press("y")
        await ui.sees("Keep the change?")
        assert "BETTER" in ui.text and whole_state() == before
        await ui.press("k" if keep else "d")
        if keep:
            await ui.confirm()
        await ui.until(lambda: not ui.view.staged.wanted)
        assert stored()["irqbalance"] is not keep
        assert (load(saved_files()[0]).goal, len(ui.view.results.runs)) == ("p99", 12)
        assert ui.view.results.label == "spread"
        await ui.until(lambda: re.search(r"worst stream's p99 .* ✓", ui.text))
        assert " 0/s to 0/s" not in ui.text
        assert "Results" in ui.lines[1] and "? help" in ui.lines[-1]


async def test_a_sweep_fills_in_live_blocks_other_changes_and_stops(tmp_path, monkeypatch):
    async with console(size=(80, 24)) as ui:
        before = whole_state()
        ui.stall_at(monkeypatch, "point 3/8")
        await ui.fill_load(seconds="1", warmup="0")
        await ui.press("S")
        await ui.dialog(SweepDialog)
        await ui.press("enter")
        await ui.dialog(Question)
        await ui.press("y")
        await ui.sees("point 3/8: recording")
        assert ui.text.count("●") == 2 and "60 of 60" in ui.text
        assert re.search(r"━.* about 0:0[6-9] left", ui.text)
        await ui.press("u")
        await ui.is_told("A sweep is running. Wait for it, or stop it with S.")
        await ui.press("S")
        await ui.sees("It ended after 2 of 8 points")
        assert whole_state() == before
        await ui.press("w")
        await ui.dialog(Form)
        ui.app.focused.value = str(tmp_path / "sweep.csv")
        await ui.press("enter")
        await ui.is_told("sweep.csv")
        assert len((tmp_path / "sweep.csv").read_text().splitlines()) == 3


async def test_a_sweep_is_picked_by_mouse_and_a_mistake_keeps_its_dialog_open():
    async with console() as ui:
        await ui.press("S")
        dialog = await ui.dialog(SweepDialog)
        await ui.click(ui.where("nothing else"))
        await ui.click(ui.where("streams  "))
        await ui.sees("A grid of 32 points")
        dialog.query_one("#vary-values").value = "10, 10"
        await ui.sees("a value twice")
        dialog.query_one("#vary-values").focus()
        await ui.press("enter")
        assert ui.app.screen is dialog
        dialog.query_one("#vary-values").value = "10, 20"
        await ui.sees("A grid of 8 points")
        await ui.click(ui.where("Preview ("))
        await ui.sees("Runs  9,")
        await ui.press("enter")
        await ui.is_told("cancelled")


async def test_the_browser_lists_labels_compares_and_replays():
    async with console() as ui:
        await ui.snapshot("one", 1)
        await ui.snapshot("two", 1)
        oldest = saved_files()[0]
        oldest.with_name("torn.json").write_text("{")
        await ui.press("B")
        await ui.dialog(Browser)
        await ui.until(lambda: "unreadable" in ui.text and ui.text.count(" pps, 1 s") == 2)
        await ui.press("end", "l")
        await ui.dialog(Form)
        await ui.press(*"[b]old", "enter")
        await ui.sees("[b]old")
        assert load(saved_files()[0]).label == "[b]old" and saved_files()[0] == oldest
        await ui.press("space", "up", "c")
        await ui.until(lambda: re.search(r"change.*No setting", ui.text))
        assert re.search(r"compare \[b\]old .* with two ", ui.text)
        await ui.press("B")
        await ui.until(lambda: ui.text.count(" pps, 1 s") == 2)
        await ui.press("down", "enter")
        await ui.sees("REPLAY two")


async def test_quitting_during_a_sweep_that_cannot_restore_the_host_asks_first(monkeypatch):
    async with console() as ui:

        def refuse_the_way_back(command):
            if command.line.endswith("rx-usecs 1"):
                raise HostError("The root shell is gone.")

        ui.stall_at(monkeypatch, "point 1/")
        record_commands(ui.session, before=refuse_the_way_back)
        await ui.press("S")
        await ui.dialog(SweepDialog)
        await ui.press("enter")
        await ui.dialog(Question)
        await ui.press("y")
        await ui.sees("point 1/8: recording")
        await ui.press("q")
        await ui.sees("Keep the changes?")
        await ui.is_told("is not restored")


async def test_quitting_during_a_sweep_names_a_client_that_is_not_restored(monkeypatch):
    async with console(ssh_config=Path("site.conf")) as ui:
        client = ui.session.transport.client("client1")
        change = client._change

        async def refuse_the_way_back(command):
            if not command.line.endswith("rx-usecs 77"):
                raise HostError("The root shell is gone.")
            return await change(command)

        ui.stall_at(monkeypatch, "point 1/")
        monkeypatch.setattr(client, "_change", refuse_the_way_back)
        await ui.press("S")
        await ui.dialog(SweepDialog)
        ui.app.focused.value = "client1:eth0/coalesce/rx-usecs=77,88"
        await ui.press("enter")
        await ui.dialog(Question)
        await ui.press("y")
        await ui.sees("point 1/2: recording")
        await ui.press("q")
        await ui.sees("nictune undo client1 -F site.conf", 10)
        await ui.press("n")
        await ui.until(lambda: ui.app.screen is ui.host_screen)
        await ui.press("q")
        await ui.sees("nictune undo client1 -F site.conf", 10)
        await ui.press("l")
        await ui.until(lambda: ui.app.return_code == 0)
