"""What the console shows while a plan runs and once it has, and the menu of a queue."""

import asyncio
import re

from msgspec.structs import replace

from nictune.app.ui.actions.menus import queue_menu
from nictune.app.ui.dialogs.base import Menu, Question
from nictune.app.ui.dialogs.plan import PlanProgress
from nictune.app.ui.jobs import start
from nictune.app.workflows.change.proposals import assign_all
from nictune.backends.transports.requests import Reply
from nictune.widgets.gauges import Gauges
from nictune.widgets.preview import Preview
from tests.support.console import console, elapse
from tests.support.demo_host import whole_state


async def stage(ui, *assignments):
    pairs = [tuple(each.split("=")) for each in assignments]
    ui.view.stage(await assign_all(ui.session, ui.view.staged, pairs))
    await ui.pilot.pause()


async def test_an_apply_that_went_well_leaves_one_line_and_no_dialog():
    async with console() as ui:
        for _ in range(3):
            await elapse(ui)
        preview = ui.host_screen.query_one(Preview)
        assert preview.size.height == 1
        await stage(ui, "eth2/q1/cpus=1")
        assert preview.size.height == 3
        await ui.click((ui.lines[preview.region.y].index("a apply"), preview.region.y))
        await ui.dialog(Question)
        await ui.sees("softirq")
        assert ui.row("q7") < ui.where("softirq")[1] < ui.where("Apply: run 2 commands")[1]

        effect = await ui.confirm()

        assert ui.app.screen is ui.host_screen and "staged" not in ui.lines[ui.row("q1")]
        assert effect.left == {"eth2/q1": {0}}
        for _ in range(4):
            await elapse(ui)
        line = ui.lines[preview.region.y]
        assert re.search(r"✓ eth2 q1: CPU 0 → 1.* lost \S+k/s → 0/s +CPU 0 softirq 9\d% → [4-7]\d%", line)
        assert len(ui.view.marks) == 1 and "could not read" not in ui.text
        await ui.click((line.index("u undo"), preview.region.y))
        await ui.confirm()
        await ui.sees("Undone: eth2 q1: CPU 1 → ")


async def test_an_old_frame_gives_up_its_details_but_not_its_mark_or_its_figures():
    async with console() as ui:
        await elapse(ui)
        ui.view.changes.note_change()
        await elapse(ui)
        frame, marks, gauges = ui.view.frame, ui.view.marks, ui.host_screen.query_one(Gauges)
        sample = gauges.traffic.samples[marks[0]]
        for _ in range(64):
            assert ui.view.frames[marks[0]] is frame
            ui.view.add_frame(replace(frame, nics={}))
        ui.view.changed()

        old = ui.view.frames[marks[0]]
        assert frame.counters and not (old.counters or old.interrupts or old.packets)
        assert ui.view.marks == marks and gauges.traffic.samples[marks[0]] is sample


async def test_a_running_apply_shows_its_phase_and_escape_takes_it_back():
    async with console(size=(80, 24)) as ui:
        before, transport, go_on = whole_state(), ui.session.transport, asyncio.Event()
        change = transport._change

        async def slowly(command):
            await go_on.wait()
            return await change(command)

        transport._change = slowly
        await stage(ui, "eth2/ring/rx=1024", "eth2/mtu=9000")
        await ui.press("a")
        await ui.dialog(Question)
        await ui.press("y")
        await ui.sees("running 1 of 2: ")
        await ui.press("enter")
        await ui.click((1, 1))
        assert isinstance(ui.app.screen, PlanProgress) and "stopping" not in ui.text
        await ui.press("escape")
        go_on.set()
        await ui.sees("Stopped. Rolled back in 1 step")
        assert "Taking back:" in ui.text
        await ui.press("enter")
        assert whole_state() == before and len(ui.previewed) == 2 and ui.view.effect is None


async def test_a_long_plan_scrolls_in_its_sheet_and_leaves_the_map_in_view():
    async with console(size=(80, 24)) as ui:
        await stage(ui, "eth2/q0/cpus=4", "eth2/q1/cpus=12", "eth2/q3/cpus=14")
        await ui.press("a")
        await ui.dialog(Question)
        await ui.until(lambda: "Cancel (n)" in ui.lines[-2] and "softirq" in ui.text)
        assert ui.row("q2") and "echo 14 >" in ui.text


async def test_a_refusal_stays_on_the_screen_until_it_is_closed():
    async with console() as ui:

        async def refuse(command):
            return Reply(1, "Operation not permitted")

        ui.session.transport._change = refuse
        await stage(ui, "eth2/ring/rx=1024")
        assert "Step 1 of 1 failed" in (await ui.apply()).verdict
        assert "✓ eth2" not in ui.text and len(ui.previewed) == 1


async def test_a_change_for_the_next_boot_says_so_until_the_demo_has_rebooted():
    async with console("demo:aix") as ui:
        await stage(ui, "ent2/attr/queues_rx=7", "ent2/attr/queues_tx=7")
        await ui.apply()
        assert "waits for a reboot" in ui.text and "✓ ent2" not in ui.text
        await ui.click(ui.where("ctrl+r reboot"))
        await ui.dialog(Question)
        await ui.press("y")
        await ui.is_told("has rebooted")
        assert ui.view.host.value("ent2/attr/queues_rx") == "7" and "waits for a reboot" not in ui.text
        await ui.press("7")
        await ui.sees("in force since the reboot")
        assert "pending" not in ui.text


async def test_the_menu_of_a_queue_moves_it_unstages_it_and_leads_to_its_findings_and_tunables():
    async with console() as ui:

        async def choose(*names):
            start(ui.host_screen, lambda: queue_menu(ui.view, ["eth2/q0"]))
            for name in names:
                await ui.dialog(Menu)
                await ui.sees(name)
                await ui.click(ui.where(name))

        await elapse(ui)
        await ui.sees("piled on CPU 0")
        await choose("Move to a CPU", "CPU 12 ")
        await ui.until(lambda: ui.view.staged.wanted == {"eth2/q0/cpus": "12"})
        await choose("All CPUs")
        await ui.until(lambda: ui.view.staged.wanted == {"eth2/q0/cpus": "0-15"})
        await choose("Unstage")
        await ui.until(lambda: not ui.view.staged.wanted)
        await choose("Findings (")
        await ui.sees("Findings on demo-server")
        assert "q2 runs" not in ui.text
        await ui.press("escape")
        await choose("the settings of eth2")
        await ui.sees("eth2/")
