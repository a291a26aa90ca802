"""The console on demo:aix."""

import asyncio
import re

from nictune.app.ui.dialogs.base import Menu
from tests.support.console import console, elapse
from tests.support.demo_host import apply, stored


async def test_a_drag_binds_and_only_unbound_rows_are_bands():
    async with console("demo:aix", (200, 50)) as ui:
        await elapse(ui)
        assert re.search(r"│ unbound: any CPU, 3\d\.\dk irq/s +│ +\d+k", ui.lines[ui.row("q1")])
        await ui.drag(ui.cell("q1", 20), ui.cell("q1", 0))
        await ui.is_told("bound to CPU 0 until the next reboot")
        await ui.drag(ui.cell("q1", 20), ui.cell("q1", 8))
        assert ui.previewed == ["bindintcpu 30754 8"] and "[+]" in ui.lines[ui.row("q1")]
        await ui.apply()
        for _ in range(2):
            await elapse(ui)
        assert "unbound" not in ui.lines[ui.row("q1")] and "unbound" in ui.lines[ui.row("q2")]
        await ui.click(ui.cell("q1", 8))
        await ui.press("t")
        assert ui.previewed == ["bindintcpu -u 30754"]
        await ui.press("d", "A")
        assert ui.previewed == ["bindintcpu -u 30754"]

        await ui.press("d", "escape")
        await ui.pilot.resize_terminal(120, 36)
        await ui.sees("│  8-11 │")
        assert re.search(r"│· · · ·│· · · ·│  \d\d\.\dk│· · · ·│", ui.lines[ui.row("q1")])


async def test_a_virtual_adapter_has_a_row_and_gauges():
    async with console("demo:aix", (80, 24)) as ui:
        await ui.press("n")
        await ui.dialog(Menu)
        await ui.press("up", "enter")
        for _ in range(2):
            await elapse(ui)
        assert re.search(r"rx0 655362.*any CPU, 4\d irq/s", ui.text)
        assert re.search(r"rx .* 40 pps", ui.text)


async def test_running_and_next_boot_values_stand_side_by_side():
    async with console("demo:aix") as ui:
        await ui.press("o")
        await ui.dialog(Menu)
        await ui.press(
            "down", "enter", "3", "slash", *"krlock_enable", "enter", "enter", "ctrl+u", "1", "enter"
        )
        await ui.sees("both 1")
        assert "restricted tunable" in ui.text
        await ui.press("slash", "end", "ctrl+u", *"ent2/attr/queues_rx=7", "enter")
        await ui.sees("boot 7")
        await ui.apply()
        await ui.until(
            lambda: re.search(r"ent2/attr/queues_rx +2 queues +7 +2 +boot was 2 +waits for a reboot", ui.text)
        )
        assert ui.view.staged.wanted == {} and "next boot differs" in ui.text
        assert stored("aix")["aix"]["saved"]["schedo/krlock_enable"] == "1"


async def test_the_processors_in_use_stay_on_a_narrow_screen_while_a_change_waits():
    async with console("demo:aix-shared", (80, 24)) as ui:
        await apply(ui.session, "ent0/attr/min_buf_small=1024")
        for _ in range(2):
            await elapse(ui)
        assert re.search(r"1\.\d\d of 4 processors +next boot differs", ui.lines[0])


def test_a_capture_opens_on_the_adapter_that_loses_and_names_it(nictune, tmp_path):
    async def tab_row():
        async with console(archive) as ui:
            await ui.sees("want of buffers")
            return ui.lines[1]

    nictune("capture", "demo:aix-shared", "-o", archive := str(tmp_path / "shared.tar.gz"))
    assert "ent1 vioent" in asyncio.run(tab_row())
