"""The whole loop in the console, over SSH, checked against what the guest itself says."""

import asyncio
import re
from bisect import bisect

import pytest

from nictune.app.ui.dialogs.base import Form
from tests.lab.hosts import PASSWORD, set_cable
from tests.support.console import console

pytestmark = pytest.mark.lab

WITNESS = """
    (while read -r now _ < /proc/uptime; do
        read -r rx < /sys/class/net/eth2/statistics/rx_packets
        read -r tx < /sys/class/net/eth2/statistics/tx_packets
        echo "$now $rx $tx"; sleep 0.1
    done) > /tmp/witness 2>&1 &
    echo $!"""


async def on(guest, script):
    """Off the event loop, which has heartbeats to send."""
    return await asyncio.to_thread(guest.sh, script)


async def cpus_of(guest, handler):
    return (await asyncio.to_thread(guest.pins))[handler]


async def interrupts(guest, irq):
    return [int(count) for count in (await on(guest, f"cat /sys/kernel/irq/{irq}/per_cpu_count")).split(",")]


async def witnessed_rates(guest, start, end):
    """rx and tx packets per second between two moments on the guest's clock."""
    lines = (await on(guest, "sleep 1; cat /tmp/witness")).split("\n")[:-1]
    samples = [[float(number) for number in line.split()] for line in lines]

    def count_at(moment, column):
        later = bisect(samples, [moment])
        a, b = samples[later - 1], samples[later]
        assert a[0] <= moment <= b[0]
        return a[column] + (b[column] - a[column]) * (moment - a[0]) / (b[0] - a[0])

    return [(count_at(end, column) - count_at(start, column)) / (end - start) for column in (1, 2)]


def numbers(pattern, text):
    return [float(digits) * (1000 if k else 1) for digits, k in re.findall(pattern, text)]


async def next_frame(ui):
    last = ui.view.frame
    await ui.until(lambda: ui.view.frame is not last)


@pytest.mark.brief
async def test_see_drag_apply_load_compare_undo(guest, clients, ssh_config, untouched):
    guest.afterwards(f"kill {guest.sh(WITNESS)}; rm /tmp/witness")
    async with console("guest", size=(160, 50), ssh_config=ssh_config) as ui:
        assert "root" in ui.lines[0] and "via eth0" in ui.lines[0] and "eth2 igb 1G node 1" in ui.lines[1]
        await ui.fill_load(clients="client1 x4, client2 x4")
        await ui.press("l")
        await ui.until(
            lambda: ui.view.activity.load and ui.view.frame and ui.view.frame.nics["eth2"].rx.packets > 100
        )
        for client in clients:
            assert int(await on(client, "pgrep -cx netperf")) == 4
        await ui.snapshot("before", 5)

        # The gauges, over one five-second frame.
        await ui.press("plus", "plus")
        await ui.until(lambda: ui.view.frame.seconds > 4)
        await ui.press("z")
        frame, shown = ui.view.frame, numbers(r"([\d.]+)(k?) pps", ui.text)
        witnessed = await witnessed_rates(guest, frame.at - frame.seconds, frame.at)
        print(f"rx and tx: shown {shown}, witnessed {witnessed}")
        assert min(witnessed) > 100 and shown == pytest.approx(witnessed, rel=0.03)
        await ui.press("z", "minus", "minus")

        # The busiest queue goes to CPU 2, which is on the other node and so outside its mask.
        index = max(range(8), key=lambda ring: frame.packets[f"eth2/rx{ring}"])
        handler = f"eth2-TxRx-{index}"
        irq = guest.irq(handler)
        assert untouched[f"irq {handler}"] == "4-7"
        await ui.drag((1, ui.row(f"q{index}")), ui.cell(f"q{index}", 2))
        assert ui.previewed == [f"echo 2 > /proc/irq/{irq}/smp_affinity_list"]
        assert await cpus_of(guest, handler) == "4-7"
        assert (await ui.apply()).verdict.startswith("Done")
        ran = [result.line for result in ui.session.history()[-1].results]
        assert ran == [f"echo 2 > /proc/irq/{irq}/smp_affinity_list"]
        assert await cpus_of(guest, handler) == "2"

        await next_frame(ui)
        earlier = await interrupts(guest, irq)
        await ui.snapshot("after", 5)
        steps = [now - then for then, now in zip(earlier, await interrupts(guest, irq), strict=True)]
        print(f"interrupts by CPU after the move: {steps}")
        assert steps[2] > 100 and sum(steps) == steps[2]

        await ui.press("c")
        await ui.sees(f"eth2/q{index}/cpus")
        assert ui.lines[ui.where(f"eth2/q{index}/cpus")[1]].split()[-2:] == ["4-7", "2"]
        before, after = (ui.app.screen.query_one(f"#map-{side}").grid for side in ("before", "after"))
        assert 2 not in before.rows[index].cells and set(after.rows[index].cells) == {2}

        await ui.press("l")
        await ui.until(lambda: not ui.view.activity.load)
        await ui.press("1", "u")
        await ui.confirm()
    assert guest.dump() == untouched
    assert guest.sh("pgrep -x netserver", check=False) == ""
    assert [client.sh("pgrep -x netperf", check=False) for client in clients] == ["", ""]


async def test_a_sudo_user_keeps_staged_work_over_a_cut_and_sees_drift(guest, ssh_config):
    irq = guest.irq("eth2-TxRx-0")
    async with console("sudoer@guest-igb", ssh_config=ssh_config) as ui:
        ui.view.choose_nic("eth2")
        await next_frame(ui)
        await ui.drag((1, ui.row("q0")), ui.cell("q0", 3))
        try:
            set_cable("igb", "down")
            await ui.sees("Reconnecting")
        finally:
            set_cable("igb", "up")
        await ui.until(lambda: "STALE" not in ui.text, 120)

        await ui.press("a")
        await ui.dialog(Form)
        await ui.press(*PASSWORD, "enter")
        await ui.confirm()
        assert "sudoer with sudo" in ui.lines[0]
        assert await cpus_of(guest, "eth2-TxRx-0") == "3"

        await on(guest, f"echo 1 > /proc/irq/{irq}/smp_affinity_list")
        await ui.sees("eth2/q0/cpus is 1, not the 3 we set")
        await ui.press("R")
        await ui.apply()
        assert await cpus_of(guest, "eth2-TxRx-0") == "3"
