"""The Path tab, and its line on the map."""

import re

import pytest

from nictune.app.ui.dialogs.findings import FindingList
from tests.support.console import console, elapse


def path_line(ui):
    return next(line for line in ui.lines if line.rstrip().endswith("2 path"))


async def test_the_first_screen_names_the_socket_and_the_fix_ends_the_loss():
    async with console("demo:sockets", size=(120, 36)) as ui:
        for _ in range(3):
            await elapse(ui)
        assert re.match(
            r" ▲ udp-buffer loses 1\d\.\dk/s, 3%  :8125 statsd \(pid 912\), 213 kB ", path_line(ui)
        )
        assert "NIC drops 0/s" in ui.text and "statsd reads too slowly" in ui.text
        await ui.press("f")
        assert all("rmem" in line for line in ui.previewed) and ui.previewed
        await ui.apply()
        for _ in range(4):
            await elapse(ui)
        assert re.match(
            r" ○ no loss now; it was at udp-buffer, :8125 statsd.* \S+k lost since opening", path_line(ui)
        )
        assert re.search(r"✓ No findings; 16 stages checked for \d+ s; not port, xdp or firewall", ui.text)


@pytest.mark.parametrize(("size", "folded"), [((80, 24), True), ((140, 50), False)])
async def test_the_tab_opens_on_the_worst_stage_and_fits(size, folded):
    async with console("demo:sockets", size=size) as ui:
        await elapse(ui)
        await elapse(ui)
        await ui.click(ui.where("2 path"))
        await ui.sees("Datagrams wait here")
        assert re.search(r"▲ udp-buffer +:8125 statsd.* 1\d\.\dk/s +3% +\S+k", ui.text)
        assert "tx-ring" in ui.text and "statsd reads too slowly" in ui.text
        assert bool(re.search(r"clean +retransmit, neighbour", ui.text)) == folded
        await ui.press("home", "down", "down")
        await ui.sees("Not checked: no port's driver")
        await ui.press("F")
        await ui.dialog(FindingList)


async def test_a_demo_says_why_its_kernel_cannot_be_asked():
    async with console("demo:sockets") as ui:
        await ui.press("2", "enter")
        await ui.is_told("A demo has no kernel to ask")


async def test_aix_names_the_stages_that_it_checks():
    async with console("demo:aix") as ui:
        await elapse(ui)
        assert re.match(r" ✓ no loss: \d+ stages checked", path_line(ui))
