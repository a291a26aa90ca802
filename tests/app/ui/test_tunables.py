"""The Tunables and Counters tabs, and help."""

import pytest
from msgspec.structs import replace

from nictune.app.ui.dialogs.base import Form, Menu
from nictune.backends.counter_table import CounterEntry
from nictune.backends.linux.platform import Linux
from tests.support.console import console, elapse


async def search(ui, text):
    await ui.press("3", "slash", *text, "enter")


async def test_a_value_is_checked_before_it_is_staged_with_the_preview_in_view():
    async with console(size=(80, 24)) as ui:
        await search(ui, "ring rx")
        assert ui.lines[ui.row("eth2/ring/rx")].split()[1:] == "512 1 to 8192 resets the link".split()  # noqa: SIM905
        assert "too many adds latency" in " ".join(ui.text.split())
        await ui.press("enter", *"9000", "enter")
        await ui.sees("9000 is out of range")
        assert ui.previewed == []
        await ui.press("ctrl+u", *"2k", "enter")
        await ui.sees("ethtool -G eth2 rx 2048")
        await ui.press("backspace")
        assert ui.previewed == []


async def test_enter_flips_a_switch_and_flips_it_back():
    async with console() as ui:
        await search(ui, "offload/gro")
        await ui.press("enter")
        assert ui.previewed == ["ethtool -K eth2 gro off"]
        await ui.press("enter")
        assert ui.previewed == []


async def test_a_setting_that_is_only_shown_says_so():
    async with console() as ui:
        await search(ui, "link/speed")
        await ui.press("enter")
        await ui.is_told("cannot be changed")


async def test_any_net_sysctl_can_be_looked_up_and_staged():
    async with console() as ui:
        assert "sysctl/net.ipv4.tcp_fin_timeout" not in ui.session.host.settings
        await search(ui, "net.ipv4.tcp_fin_timeout")
        await ui.sees("sysctl/net.ipv4.tcp_fin_timeout")
        await ui.press("enter", *"8192", "enter")
        assert ui.previewed == ["sysctl -w net.ipv4.tcp_fin_timeout=8192"]


async def test_a_process_is_shown_and_bound_to_a_nics_node():
    async with console() as ui:
        await ui.press("3", "b")
        await ui.dialog(Form)
        await ui.press(*"kvstore", "enter")
        await ui.sees("last ran on CPU")
        await ui.press("enter", *"node:eth2", "enter")
        assert ui.previewed == ["taskset -a -p -c 4-7,12-15 2140"]


async def test_counters_are_rates_with_drops_first():
    async with console() as ui:
        await ui.press("4")
        await elapse(ui)
        names = [line.split()[1] for line in ui.lines if line[1:].startswith("eth2 ")]
        assert set(names[:3]) == {"tx_dropped", "rx_no_buffer_count", "rx_missed_errors"}
        rate = ui.view.frame.counters["eth2"]["rx_packets"]
        assert f"{rate / 1000:.0f}k" in ui.lines[ui.where(" rx_packets")[1]]


async def test_the_counters_tab_shows_an_entry_that_is_added_to_the_table(monkeypatch):
    added = (
        CounterEntry(
            key="xdp/loss/added", words="dropped by XDP", parse=lambda _: {"cpu/0": 1200, "cpu/1": 34}
        ),
        CounterEntry(
            key="ring/pressure/fill", words="slots in use", parse=lambda _: {"eth2": 77}, level=True
        ),
    )
    monkeypatch.setattr(Linux, "counter_table", (*Linux.counter_table, *added))
    async with console(size=(120, 160)) as ui:
        await ui.press("4")
        await elapse(ui)
        lines = [" ".join(line[1:].split()) for line in ui.lines]
        assert "host dropped by XDP 0 1,234 loss" in lines
        assert "eth2 slots in use 77 pressure" in lines


async def test_help_lists_the_bindings():
    async with console(size=(120, 100)) as ui:
        await ui.press("question_mark")
        assert "undo the last apply" in ui.text and "pick a queue up" in ui.text


@pytest.mark.parametrize("name", ["[b]x[/b]", "[/nope]", "$(id)'\"", "\x1b[2Jx"])
async def test_names_from_the_host_stay_text(name):
    async with console() as ui:
        ui.host_screen.workers.cancel_group(ui.host_screen, "feed")
        host = ui.session.host
        odd = replace(host.nics[0], name=name, driver=name, queues=())
        ui.session._host = replace(host, name=name, nics=(*host.nics, odd))
        shown = name.replace("\x1b", "\ufffd")
        await ui.press("n")
        await ui.dialog(Menu)
        assert ui.text.count(shown) >= 2
        await ui.press("end", "enter")
        assert shown in ui.lines[0] and shown in ui.lines[1]
        assert f"{shown} has no interrupts of its own" in ui.text
        await ui.press("p", "enter")
        await ui.is_told(shown)
