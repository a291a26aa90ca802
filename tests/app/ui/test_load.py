"""Loads, snapshots, comparing and replaying in the console."""

import re

from msgspec.structs import replace
from textual.widgets import Input

from nictune.app.files.snapshots import load_snapshot, new_path, save, saved_snapshots
from nictune.app.ui.dialogs.base import Form, Menu
from nictune.app.workflows.host.activity import Task
from nictune.app.workflows.measure.recorder import record
from nictune.core.measure.load_result import LoadState
from nictune.widgets.heatmap.base import Heatmap
from tests.support.console import console, elapse
from tests.support.demo_host import count_samples


async def test_a_load_outlasts_its_seconds_until_its_key_stops_it():
    async with console("demo:server") as ui:
        await elapse(ui)
        offered = ui.view.frame.nics["eth2"].rx
        await ui.press("l")
        await ui.until(lambda: ui.view.activity.load)
        await elapse(ui, 100)
        await ui.sees("1:40")
        loaded = ui.view.frame.nics["eth2"].rx
        assert loaded.packets > offered.packets * 1.1
        await ui.press("l")
        await ui.until(lambda: not ui.view.activity.is_running(Task.LOAD))
        assert ui.view.last_load.result().state is LoadState.STOPPED
        await elapse(ui, 2)
        assert ui.view.frame.nics["eth2"].rx.packets < loaded.packets / 1.1


async def test_a_load_file_fills_the_form_and_its_results_are_shown(tmp_path):
    path = tmp_path / "load.yaml"
    path.write_text("test: UDP_RR\nseconds: 3\naddress: 198.18.2.2\nclients: [{host: alpha, streams: 7}]\n")
    async with console() as ui:
        await ui.press("5", "tab", "enter")
        await ui.dialog(Form)
        ui.app.focused.value = str(path)
        await ui.press("enter")
        await ui.sees("7 UDP_RR streams from 1 client")
        await ui.press("enter")
        await ui.until(lambda: ui.view.activity.load)
        assert ui.row("q0"), "the map is back on show"
        await ui.press("5")
        await ui.sees("7 of 7")


async def test_a_load_that_cannot_start_opens_its_form_and_names_the_field():
    async with console() as ui:
        await ui.fill_load(clients="client1 xmany")
        await ui.press("l")
        await ui.is_told("streams: 'many' is not a whole number")
        assert ui.view.activity.load is None and "Start the load" in ui.text


async def test_two_snapshots_are_compared_on_one_scale_and_replayed():
    async with console() as ui:
        await ui.snapshot("before", 3)
        await ui.press("p")
        await ui.dialog(Menu)
        await ui.press("end", "enter")
        await ui.apply()
        await ui.snapshot("after", 4)
        assert [len(load_snapshot(path).frames) for path in saved_snapshots()] == [3, 4]

        await ui.press("c")
        before, after = (ui.app.screen.query_one(f"#map-{side}", Heatmap) for side in ("before", "after"))
        assert before.grid.peak > 2 * after.grid.peak, "one full CPU polls, so 'single' looks cold"
        assert before.picture.scale.queue == after.picture.scale.queue >= before.grid.peak
        assert re.search(r"eth2/q\*/cpus \(\d\) +0\S* +4 ", ui.text)
        assert re.search(r"throughput, rx \+ tx +-\d+% ✗ worse", ui.text) and "n/a" not in ui.text
        assert "lost at ring" in ui.text and "lost at qdisc" not in ui.text

        await ui.click(ui.where("Replay"))
        await ui.sees("REPLAY before")
        await ui.press("right_square_bracket")
        number = int(re.search(r"frame (\d)/3", ui.text)[1])
        assert ui.view.frame == load_snapshot(saved_snapshots()[0]).frames[number - 1]
        await ui.press("a")
        await ui.is_told("This is a recording")
        await ui.press("q")
        await ui.until(lambda: "REPLAY" not in ui.text)

    async with console(str(saved_snapshots()[1])) as ui:
        assert "REPLAY after" in ui.text and "SIMULATED" in ui.text
        await ui.sees("frame 2/4")


async def test_compare_opens_on_no_other_host_s_snapshots():
    async with console("demo:coalescing") as ui:
        for label in ("one", "two"):
            save(new_path(recorded := await record(ui.session, label, 1)), recorded)
    async with console() as ui:
        await ui.press("c")
        assert "There is no snapshot of demo-server" in ui.text


async def test_a_damaged_snapshot_gives_a_message():
    async with console() as ui:
        await ui.snapshot("one", 1)
        await ui.snapshot("two", 1)
        damaged = saved_snapshots()[0]
        damaged.write_bytes(damaged.read_bytes()[:500])
        await ui.press("c")
        await ui.sees("damaged")


async def test_a_recording_samples_the_host_no_more_often_than_watching_does():
    async with console() as ui:
        await elapse(ui)
        samples = count_samples(ui.session)
        for _ in range(8):
            await elapse(ui)
        watching, samples[:] = len(samples), []
        began, shown = ui.session.clock.now(), len(ui.view.frames)
        await ui.snapshot("eight", 8)
        assert watching == 8 == len([at for at in samples if at > began])
        assert len(load_snapshot(saved_snapshots()[0]).frames) == 8 and len(ui.view.frames) > shown


async def test_only_a_recording_may_begin_under_a_load():
    async with console() as ui:
        await ui.press("l")
        await ui.until(lambda: ui.view.activity.load)
        await ui.press("O")
        await ui.is_told("A load is running")
        await ui.snapshot("under", 2)
        running = ui.view.activity.load.result().spec
        assert load_snapshot(saved_snapshots()[0]).load.spec == replace(running, seconds=2)


async def test_a_snapshot_has_the_same_length_and_label_until_something_is_applied():
    async def offered():
        await ui.press("s")
        fields = [field.value for field in (await ui.dialog(Form)).query(Input)]
        await ui.press("escape")
        return fields

    async with console() as ui:
        await ui.press("l")
        await ui.snapshot("piled", 1)
        await elapse(ui, 7)
        assert await offered() == ["before", "10"]
        await ui.drag((1, ui.row("q1")), ui.cell("q1", 5))
        await ui.apply()
        assert await offered() == ["after", "10"]


async def test_a_load_makes_the_ticks_no_dearer():
    async with console("demo:router") as ui:
        ui.view.choose_nic("eth0")
        await ui.fill_load(tool="netperf", clients="client1 x2")
        await ui.press("l")
        await ui.until(lambda: ui.view.activity.load)
        await elapse(ui, 2)
        assert len(ui.session.monitor.latest.counters.drivers) <= 2, "the map's port, and one for findings"
