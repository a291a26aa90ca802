"""Big maps at 80x24. On demo:big, ethN sits on node N, which is CPUs 32N to 32N+31 and those plus 256.

eth2 runs on node 0, half of eth5's queues fill CPU 160, and most of eth6's are idle.
"""

import re
from contextlib import asynccontextmanager

from msgspec.structs import replace
from textual import events

from nictune.app.ui.app import Console
from tests.support.console import Driver, console, elapse
from tests.support.demo_host import demo

IN, OUT = "greater_than_sign", "less_than_sign"


@asynccontextmanager
async def big():
    async with console("demo:big", size=(80, 24)) as ui:
        ui.view.keep_nic()
        yield ui


async def still(ui):
    """One frame, and no more: each costs a simulated second of 512 CPUs."""
    await elapse(ui)


def line(ui, label):
    return ui.lines[ui.row(label)]


def staged_cpus(ui):
    return {key: int(cpus) for key, cpus in ui.view.staged.wanted.items() if key.endswith("/cpus")}


def node(cpu):
    return cpu % 256 // 32


async def test_the_whole_host_fits_and_a_nic_is_dragged_home():
    async with big() as ui:
        await still(ui)
        assert re.findall(r"n(\d)", line(ui, "IRQ")) == list("01234567")
        assert "32 remote" in line(ui, "eth2") and "drops" in line(ui, "eth5")
        assert max(map(int, re.findall(r"\d+", line(ui, "softirq")))) >= 95, "no mean hides the full CPU"
        total = sum(sum(ui.view.frame.interrupts[f"eth3/q{n}"].values()) for n in range(32))
        await ui.mouse(events.MouseMove, (ui.where("n3")[0], ui.row("eth3")))
        await ui.sees(f"eth3 on node 3, 32 CPUs: {total / 1e6:.2f}M irq/s")

        x = ui.where("n2")[0]
        await ui.drag((2, ui.row("eth2")), (x, ui.row("eth2")))
        cpus = staged_cpus(ui).values()
        assert len(set(cpus)) == 32 and {node(cpu) for cpu in cpus} == {2}
        assert "[+]" in line(ui, "eth2")[x - 2 : x + 4] and "32 staged" in line(ui, "eth2")

        await ui.press(IN)
        assert "++++" in line(ui, "eth2")
        await ui.press(IN)
        assert "[+]" in line(ui, "eth2")
        await ui.press(OUT, OUT)
        await ui.drag((x, ui.row("eth2")), (ui.where("n0")[0], ui.row("eth2")))
        assert not ui.view.staged.wanted, "back where it runs, nothing is staged"

        await ui.click(ui.where("n6"))
        await ui.sees("node 6 · eth6")
        await ui.click(ui.where("IRQ"))
        await ui.sees("home of")


async def test_the_hottest_queue_is_moved_by_keyboard_through_the_zooms():
    async with big() as ui:
        await still(ui)
        packets = ui.view.frame.packets
        first, second, *_ = sorted(range(16), key=lambda n: -packets[f"eth5/rx{n}"] - packets[f"eth5/tx{n}"])
        await ui.press("h")
        await ui.sees(f"eth5 q{first} on node 5, CPU 160")
        await ui.press("h", IN, IN)
        await ui.sees(f"eth5 q{second} on CPU 160")
        await ui.press("space", OUT, "right", "right")
        await ui.sees("→ core 162 (CPUs 162,418)")
        await ui.press("space")
        assert staged_cpus(ui) == {f"eth5/q{second}/cpus": 162}
        await ui.press("right_curly_bracket")
        await ui.sees("on core 192")
        assert "◂" in line(ui, f"eth5 q{second}")
        await ui.press("H")
        await ui.sees("on core 160")


async def test_a_drag_that_rests_at_the_edge_scrolls_on():
    async with console(size=(50, 24)) as ui:
        await ui.press(IN)
        y = ui.row("q0")
        await ui.mouse(events.MouseDown, ui.cell("q0", 0))
        await ui.mouse(events.MouseMove, (49, y))
        await ui.until(lambda: re.search(r" CPU .* 15\b", ui.text))
        await ui.mouse(events.MouseUp, ui.cell("q0", 15))
        assert staged_cpus(ui) == {"eth2/q0/cpus": 15}


async def test_nics_fold_and_filter_by_mouse_and_keyboard():
    async with console("demo:router", size=(80, 24)) as ui:
        await ui.click((0, ui.row("eth0 q0")))
        assert line(ui, "eth0").startswith("▸") and "eth0 q0" not in ui.text
        await ui.click((2, ui.row("eth0")))
        assert line(ui, "eth0 q0").startswith("▾")
        await ui.press("G", "down", "g")
        assert "eth1 q5" in ui.text and "eth0 q" not in ui.text and "eth2 q" not in ui.text

        assert not ui.view.matching("3"), "a bare digit is in every bus address"
        await ui.press("slash", *"th2")
        assert [port.name for port in ui.view.ports] == ["eth2"]
        await ui.press("[", "enter")
        await ui.sees("no port matches")
        await ui.press("backspace", "space", *"00.1", "enter")
        assert [port.name for port in ui.view.ports] == ["eth1", "eth2"]
        await ui.sees("/th2 00.1")
        await ui.press("slash", "0", "escape", "G")
        assert [port.name for port in ui.view.ports] == ["eth1", "eth2"] and "▸eth2" in ui.text


async def test_idle_rows_leave_only_when_asked_and_return_only_away_from_the_pointer():
    async with console(size=(80, 24)) as ui:
        await elapse(ui)
        await ui.press("z")
        busy = ui.view.frame

        async def show(*idle):
            interrupts = dict(busy.interrupts) | {f"eth2/q{n}": {} for n in idle}
            packets = dict(busy.packets) | {f"eth2/{way}{n}": 0 for n in idle for way in ("rx", "tx")}
            ui.view.frozen = (replace(busy, interrupts=interrupts, packets=packets),)
            ui.view.changed()
            await ui.pilot.pause()
            return "".join(re.findall(r"^.q(\d) +\d", ui.text, re.MULTILINE))

        await show(4, 6)
        await ui.press("i")
        assert await show(4, 6, 7) == "012357" and "2 idle hidden" in ui.text
        await ui.mouse(events.MouseMove, ui.cell("q5", 5))
        assert await show(6) == "012357"
        await ui.mouse(events.MouseMove, (5, 0))
        assert await show(6) == "0123457"
        await ui.press("i")
        assert await show(6) == "01234567"


async def test_totals_since_boot_say_so():
    async with console(size=(80, 24)) as ui:
        await elapse(ui)
        ui.view.frozen = (replace(ui.view.frame, since_boot=True),)
        ui.view.changed()
        await ui.sees("irqs since boot")
        the_map = "\n".join(ui.lines[2 : ui.row("busy") + 2])
        assert "/s" not in the_map and "pps" not in the_map


async def test_the_watched_nic_loses_whole_facts_not_letters():
    async with console(size=(80, 24)) as ui:
        assert ui.lines[1].endswith("  eth2 ")
        await ui.pilot.resize_terminal(120, 36)
        await ui.sees("eth2 ixgbe 10G node 1")


async def test_a_very_big_map_reads_packets_by_queue_only_for_the_nics_in_view(monkeypatch):
    monkeypatch.setattr("nictune.app.ui.panes.map._ALL_READ", 4)

    async def read_by_queue(ui):
        for _ in range(3):  # a rate takes two readings, and one may be under way
            await elapse(ui)
        assert {"eth0", "eth1", "eth2"} <= set(ui.view.frame.nics)
        return {ring.partition("/")[0] for ring in ui.view.frame.packets}

    async with console("demo:router", size=(80, 24)) as ui:
        await ui.press("G", "down", "g")
        for _ in range(2):
            read = await read_by_queue(ui)
            assert "eth1" in read and len(read) <= 2, "findings read one other port at a time"
        await ui.press("m")
        assert await read_by_queue(ui) == {"eth0", "eth1", "eth2"}


async def test_a_key_that_comes_before_the_other_tabs_finds_them():
    async with demo() as session:
        app = Console(session)
        async with app.run_test() as pilot:
            await pilot.press("3")
            await Driver(app, pilot, session).sees("eth2/channels/combined")
