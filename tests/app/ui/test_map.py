"""Seeing and dragging. On demo:server, eth2's queues q0-q7 have IRQs 48-55, and node 1 is CPUs 4-7,12-15."""

import re
import sys

import pytest
from rich.segment import Segment
from rich.style import Style
from textual import events

from nictune.app.ui.dialogs.base import Menu
from nictune.widgets.lines import strip_of
from nictune.widgets.palette import palette_of
from tests.support.console import console, elapse
from tests.support.demo_host import STOP, pin


@pytest.mark.parametrize("size", [(80, 24), (120, 36), (200, 50)])
async def test_the_whole_map_fits_and_a_drag_stages_its_command(size):
    async with console(size=size) as ui:
        await elapse(ui)
        header = next(line for line in ui.lines if line.startswith(" CPU "))
        assert re.findall(r"\d+", header) == "0 8 1 9 2 10 3 11 4 12 5 13 6 14 7 15".split()  # noqa: SIM905
        for part in ("SIMULATED", "irqbalance running", "node 1 · eth2", "line rate", "lost", "? help"):
            assert part in ui.text
        assert all(ui.row(name) for name in ("q0", "q7", "other", "softirq", "busy", "irq/s"))

        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))

        assert ui.previewed == [STOP, pin(48, 4)]
        await ui.sees(f"{pin(48, 4)}  # eth2 q0, was 0")
        assert "[+]" in ui.lines[ui.row("q0")]
        await ui.session.refresh()
        assert ui.session.host.value("eth2/q0/cpus") == "0", "a drop only stages"


async def test_a_rate_is_drawn_under_its_cpu():
    async with console() as ui:
        await elapse(ui)
        ((cpu, rate),) = ui.view.frame.interrupts["eth2/q5"].items()
        x, y = ui.cell("q5", cpu)
        assert ui.lines[y][x - 2 : x + 3].strip() == f"{rate / 1000:.0f}k"


def paper_at(ui, at):
    return ui.app.screen.get_style_at(*at).bgcolor


async def test_a_full_cpu_fills_its_column_and_an_apply_leaves_a_ghost_and_a_mark():
    async with console() as ui:
        await elapse(ui)
        alarm, x = palette_of(ui.host_screen).alarm.bgcolor, ui.column(0)
        column = range(ui.row("CPU"), ui.row("busy") + 1)
        assert len(column) > 16, "the load bars grow into the free lines"
        assert {paper_at(ui, (x, y)) for y in column} == {alarm}
        assert alarm not in {paper_at(ui, (ui.column(8), y)) for y in column}
        assert re.match(r" q0 +48 │1\.\dk!", ui.lines[ui.row("q0")])
        legend, q0 = ui.lines[ui.row("irq/s")][:42], ui.row("q0")

        await ui.press("f")
        assert ui.row("q0") == q0
        await ui.apply()
        for _ in range(3):
            await elapse(ui)
        assert ui.lines[q0][x - 1 : x + 2] == "was" and "was" not in ui.lines[ui.row("q5")]
        assert alarm not in {paper_at(ui, (x, y)) for y in column}
        assert ui.text.count("▼") == 3 and "lost 0/s" in ui.text
        assert ui.lines[ui.row("irq/s")][:42] == legend


async def test_a_right_click_or_a_key_opens_the_queue_s_menu_and_hints_can_be_clicked():
    async with console() as ui:
        await elapse(ui)
        x, y = ui.cell("q3", 5)
        for kind in (events.MouseDown, events.MouseUp):
            ui.app.post_message(kind(None, x, y, 0, 0, 3, False, False, False, screen_x=x, screen_y=y))
        await ui.dialog(Menu)
        await ui.sees("eth2 q3")
        await ui.press("escape", "down", "M")
        await ui.dialog(Menu)
        await ui.sees("eth2 q4")
        await ui.press("escape", "escape")
        await ui.click(ui.where("m packets"))
        await ui.sees("m interrupts")


async def test_each_row_names_its_home_node_where_they_differ():
    async with console("demo:numa", size=(80, 24)) as ui:
        await elapse(ui)
        assert re.findall(r"eth\d q0 \d+ n(\d)", ui.text) == list("00112233")


async def test_selected_queues_dropped_on_a_node_get_a_cpu_each():
    async with console() as ui:
        for queue in ("q0", "q1", "q3"):
            await ui.click((1, ui.row(queue)))
        await ui.drag((1, ui.row("q1")), ui.where("node 1 · eth2"))
        # Core 4 is free. Cores 6 and 7 have a free sibling, and core 5 has none.
        assert ui.previewed == [STOP, pin(48, 4), pin(49, 14), pin(51, 15)]


async def test_queues_dropped_on_a_core_take_its_threads():
    async with console() as ui:
        await ui.press("x", "down", "x")
        await ui.drag((1, ui.row("q0")), ui.where("core 4"))
        assert ui.previewed == [STOP, pin(48, 4), pin(49, 12)]


async def test_the_keyboard_does_what_the_mouse_does():
    async with console() as ui:
        await ui.press("space", "end", "left", "space")
        assert ui.previewed == [STOP, pin(48, 7)]
        await ui.press("down", "space", "up", "up", "left")
        await ui.sees("q1 → node 0 (CPUs 0-3,8-11)")
        await ui.press("space")
        assert ui.previewed == [STOP, pin(48, 7), pin(49, 1)]
        await ui.press("backspace")
        assert ui.previewed == [STOP, pin(48, 7)]


async def test_a_click_a_drop_outside_and_escape_stage_nothing():
    async with console() as ui:
        await ui.click(ui.cell("q0", 5))
        await ui.drag(ui.cell("q0", 0), (ui.column(5), 34))
        await ui.mouse(events.MouseDown, ui.cell("q0", 0))
        await ui.mouse(events.MouseMove, target := ui.cell("q0", 5))
        await ui.sees("q0 → CPU 5")
        await ui.press("escape")
        await ui.mouse(events.MouseUp, target)
        assert not ui.view.staged.wanted


async def test_dragging_a_queue_back_unstages_it_and_the_irqbalance_step():
    async with console() as ui:
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        await ui.drag(ui.cell("q0", 4), ui.cell("q0", 0))
        assert ui.previewed == []


async def test_rps_and_xps_are_layers_to_drag_on():
    async with console() as ui:
        await ui.press("v")
        await ui.drag((1, ui.row("rx2")), ui.where("node 1 · eth2"))
        await ui.press("v")
        await ui.drag((1, ui.row("tx1")), ui.cell("tx1", 5))
        await ui.press("right", "t")
        assert ui.previewed == [
            "echo f0f0 > /sys/class/net/eth2/queues/rx-2/rps_cpus",
            "echo 2020 > /sys/class/net/eth2/queues/tx-1/xps_cpus",
        ]


async def test_options_make_xps_follow_and_ban_instead_of_stopping():
    async with console() as ui:
        await ui.drag(ui.cell("q0", 0), ui.cell("q0", 4))
        for keys in (["down", "down"], ["end"]):
            await ui.press("o")
            await ui.dialog(Menu)
            await ui.press(*keys, "enter")
        ban, *rest = ui.previewed
        assert ban.endswith("'settings ban irqs 48 .'")
        assert rest == [pin(48, 4), "echo 10 > /sys/class/net/eth2/queues/tx-0/xps_cpus"]


async def test_metric_pause_and_interval():
    async with console() as ui:
        await elapse(ui)
        await ui.press("m")
        assert ui.row("≈pkt/s")
        await ui.press("z")
        frozen = ui.text
        await elapse(ui, 5)
        assert "PAUSED" in frozen and ui.text == frozen
        await ui.press("z", "plus")
        assert "every 2 s" in ui.text and ui.lines[2] != frozen.split("\n")[2]


async def test_several_nics_share_the_map_and_one_can_be_chosen():
    async with console("demo:router", size=(80, 24)) as ui:
        await elapse(ui)
        assert "eth0 q0" in ui.text and "of 18 rows" in ui.text
        await ui.press(*["down"] * 17)
        assert "eth2 q5" in ui.text and "eth0 q0" not in ui.text
        await ui.press("n")
        await ui.dialog(Menu)
        await ui.press("down", "down", "enter")
        assert [port.name for port in ui.view.ports] == ["eth1"]
        assert ui.row("q5")


async def test_labels_stay_put_while_cells_scroll():
    async with console(size=(50, 24)) as ui:
        await ui.press("greater_than_sign")
        assert not re.search(r" CPU .* 15\b", ui.text)
        await ui.press("end")
        assert ui.column(15) and ui.row("q0")
        await ui.drag((1, ui.row("q0")), ui.cell("q0", 15))
        assert ui.previewed == [STOP, pin(48, 15)]


def test_a_painted_line_is_freed_without_the_garbage_collector():
    line = strip_of([Segment("ab")], 5, Style())
    references = sys.getrefcount(line)
    assert [part.text for part in line.divide([5])] == ["ab   "]
    assert [part.text for part in line.divide([1, 5])] == ["a", "b   "]
    assert sys.getrefcount(line) == references
