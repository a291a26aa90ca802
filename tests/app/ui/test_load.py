"""Loads, snapshots, comparing and replaying in the console."""

import re

from nictune.app.files.snapshots import load_snapshot, saved_snapshots
from nictune.app.ui.dialogs.base import Form, Menu
from nictune.app.workflows.host.activity import Task
from nictune.core.measure.load_result import LoadState
from nictune.widgets.heatmap.base import Heatmap
from tests.support.console import console, elapse
from tests.support.demo_host import count_samples


async def test_a_load_from_the_form_shows_on_the_map_and_stops_at_any_time():
    async with console("demo:server") as ui:
        await elapse(ui)
        offered = ui.view.frame.nics["eth2"].rx
        await ui.press("l", "enter")
        await ui.sees("load 0/10 s")
        assert ui.row("q0"), "the map is back on show"
        await elapse(ui, 2)
        loaded = ui.view.frame.nics["eth2"].rx
        assert loaded.packets > offered.packets * 1.1
        await ui.press("l", "enter")
        await ui.until(lambda: not ui.view.activity.is_running(Task.LOAD))
        assert ui.view.last_load.result().state is LoadState.STOPPED
        await elapse(ui, 2)
        assert ui.view.frame.nics["eth2"].rx.packets < loaded.packets / 1.1


async def test_a_load_file_fills_the_form_and_its_results_are_shown(tmp_path):
    path = tmp_path / "load.yaml"
    path.write_text("test: UDP_RR\nseconds: 3\naddress: 198.18.2.2\nclients: [{host: alpha, streams: 7}]\n")
    async with console() as ui:
        await ui.press("l", "tab", "enter")
        await ui.dialog(Form)
        ui.app.focused.value = str(path)
        await ui.press("enter")
        await ui.sees("alpha x7")
        await ui.press("enter")
        await ui.until(lambda: ui.view.activity.load)
        await elapse(ui, 30)
        await ui.press("l")
        await ui.sees("7 of 7")


async def test_a_bad_form_names_the_field():
    async with console() as ui:
        await ui.press("l", "up", *"client1 xmany", "enter")
        await ui.is_told("streams: 'many' is not a whole number")
        assert ui.view.activity.load is None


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
        assert ui.lines[ui.where("eth2/q0/cpus")[1]].split()[-3:] == ["eth2/q0/cpus", "0", "4"]
        assert "-" in ui.lines[ui.where("rx packets")[1]].split()[4]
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


async def test_a_damaged_snapshot_gives_a_message():
    async with console() as ui:
        await ui.snapshot("one", 1)
        await ui.snapshot("two", 1)
        damaged = saved_snapshots()[0]
        damaged.write_bytes(damaged.read_bytes()[:500])
        await ui.press("c")
        await ui.is_told("damaged")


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
        await ui.press("l", "enter")
        await ui.until(lambda: ui.view.activity.load)
        await ui.press("O")
        await ui.is_told("A load is running. Wait for it, or stop it on the Load tab.")
        await ui.snapshot("under", 2)
        assert load_snapshot(saved_snapshots()[0]).load.spec == ui.view.activity.load.result().spec


async def test_a_load_that_was_typed_stays_when_its_tab_is_left():
    async with console() as ui:
        await ui.press("l", "up", *"alpha x3", "escape", "1", "s")
        await ui.sees("with 3 streams meanwhile")


async def test_a_load_makes_the_ticks_no_dearer_and_is_still_measured_in_full():
    async with console("demo:router") as ui:
        ui.view.choose_nic("eth0")
        await ui.fill_load(tool="netperf", clients="client1 x2")
        await ui.press("l", "enter")
        await ui.until(lambda: ui.view.activity.load)
        await elapse(ui, 2)
        assert len(ui.session.monitor.latest.counters.drivers) <= 2, "the map's port, and one for findings"
        await elapse(ui, 30)
        await ui.is_told("The load has finished")
        assert ui.view.last_load.frames[0].counters.keys() == {"eth0", "eth1", "eth2"}
