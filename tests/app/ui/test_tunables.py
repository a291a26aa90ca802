"""The Tunables and Counters tabs, and help."""

import re

import pytest
from msgspec.structs import replace
from textual import events

from nictune.app.ui.dialogs.base import Form, Menu
from nictune.app.workflows.host.activity import Task
from nictune.backends.counter_table import CounterEntry
from nictune.backends.linux.platform import Linux
from nictune.core.change.command import Run
from nictune.core.counters.keys import RING
from nictune.core.display.text import si
from tests.backends.capture.test_foreign import SOSREPORT
from tests.support.captures import as_folder
from tests.support.console import console, elapse


async def search(ui, text):
    await ui.press("3", "slash", *text, "enter")


def line_with(ui, text):
    """The cursor's bar and the scrollbar are left out."""
    return " ".join(ui.lines[ui.where(text)[1]][1:-1].split())


async def by_another(ui, *argv):
    assert (await ui.session.transport.change(Run(argv))).ok


async def test_what_is_in_view_stays_fresh_and_the_rest_tells_its_age():
    async with console() as ui:
        await elapse(ui, 4)
        await by_another(ui, "ethtool", "-G", "eth2", "tx", "1024")
        await ui.press("3")
        await ui.until(lambda: "was 512, outside" in line_with(ui, "eth2/ring/tx"))
        await by_another(ui, "ethtool", "-C", "eth2", "rx-usecs", "900")
        await elapse(ui, 3)
        await ui.sees("900 µs")
        await by_another(ui, "sysctl", "-w", "net.core.somaxconn=64")
        await by_another(ui, "ip", "link", "set", "dev", "eth2", "txqueuelen", "77")
        await elapse(ui, 20)
        await ui.sees("77 packets")
        assert line_with(ui, "rx-usecs").startswith("◆● eth2/coalesce/rx-usecs 900 µs 1 was 1, outside")
        assert ui.session.host.value("sysctl/net.core.somaxconn") == "4096", "it is not in view"
        assert re.search("the rest 2[03] s ago", ui.text)
        await ui.is_told("Changed from outside: eth2/coalesce/rx-usecs from 1 to 900.")
        await ui.click(ui.where(" changed"))
        await ui.sees("net.core.somaxconn")
        assert "4 changed" in ui.text and "eth2/ring/rx " not in ui.text

        with ui.view.activity.doing(Task.RECORDING, ui.view.changed):
            await elapse(ui, 30)
            assert "read 30 s ago" in ui.text, "a measurement is not disturbed"


async def test_a_value_is_found_staged_and_unstaged_by_mouse_alone():
    async with console(size=(80, 24)) as ui:
        await ui.click(ui.where("Tunables"))
        await ui.sees("Queues and rings")
        await ui.click(ui.where("Queues and rings"))
        await ui.until(lambda: "eth2/ring/rx" not in ui.text)
        await ui.click(ui.where("eth2/coalesce/rx-usecs"))
        await ui.sees(" 50 ")
        await ui.click(ui.where(" 50 "))
        await ui.until(lambda: ui.previewed == ["ethtool -C eth2 rx-usecs 50"])
        await ui.click(ui.where(" + "))
        await ui.until(lambda: ui.previewed == ["ethtool -C eth2 rx-usecs 51"])
        await ui.click(ui.where("unstage"))
        await ui.until(lambda: not ui.previewed)


async def test_the_search_box_says_what_enter_will_do():
    async with console("demo:router") as ui:
        await ui.press("3", "slash")
        for text, told in {
            "net.ipv4.tcp_fin_timeout": "enter looks it up on the host",
            "eth0/ring/rx=99999": "99999 is out of range",
            "net.ipv4.conf.*.rp_filter=0": "enter looks it up, and sets it to 0",
            "eth*/rx*/rps=1,2,3,4,5": "enter sets 18 values to 1-5",
        }.items():
            ui.app.focused.value = text
            await ui.sees(told)
        await ui.press("enter")
        await ui.until(lambda: list(ui.view.staged.wanted.values()) == ["1-5"] * 18)


async def test_a_value_is_checked_before_it_is_staged_with_the_preview_in_view():
    async with console(size=(80, 24)) as ui:
        await search(ui, "ring rx")
        assert line_with(ui, "eth2/ring/rx") == "eth2/ring/rx 512 slots"
        assert "1 to 8192 (slots) · default unknown · resets the link" in ui.text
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


async def test_counters_agree_with_the_gauges_and_the_path_with_loss_first_and_zeros_folded():
    async with console() as ui:
        await ui.press("4")
        await elapse(ui)
        frame = ui.view.frame
        rates = {
            "gauge       rx drops": frame.nics["eth2"].rx.drops,
            "packets lost at a full receive ring  ": frame.events[RING]["eth2"],
            "rx_missed_errors": frame.counters["eth2"]["rx_missed_errors"],
        }
        for name, rate in rates.items():
            y = max(y for y, line in enumerate(ui.lines) if name in line)
            assert rate and f" {si(rate)} " in ui.lines[y]
            assert ui.where("Losing packets")[1] < y < ui.where("Moving")[1]
        assert "full backlog" not in ui.text
        await ui.press("slash", *"backlog")
        assert line_with(ui, "full backlog") == "host backlog packets lost at a full backlog 0 0"
        ui.app.focused.value = "firewall"
        await ui.sees("gone inside IP")
        assert line_with(ui, "gone inside IP").endswith(" 0 0"), "each packet is counted once"


async def test_a_counter_that_starts_to_move_waits_for_the_pointer(monkeypatch):
    counts = {"": 0}
    entry = CounterEntry(key="ip/loss/new", words="packets mislaid", parse=lambda source: dict(counts))
    monkeypatch.setattr(Linux, "counter_table", (*Linux.counter_table, entry))
    async with console() as ui:
        await ui.press("4")
        await elapse(ui)
        at = ui.where("rx_missed_errors")
        await ui.mouse(events.MouseMove, at)
        counts[""] = 500
        await elapse(ui)
        assert ui.where("rx_missed_errors") == at and "the order waits" in ui.text
        await ui.click(ui.where("sorts"))
        await ui.until(lambda: ui.where("rx_missed_errors")[1] == at[1] + 1)
        await elapse(ui)
        assert ui.where("packets mislaid")[1] < ui.where("Moving")[1], "it keeps its place for a while"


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
    async with console(size=(160, 90)) as ui:
        await ui.press("4")
        await elapse(ui)
        lines = [" ".join(line[1:].split()) for line in ui.lines]
        assert "host xdp dropped by XDP 0 1,234 loss" in lines
        assert "eth2 ring slots in use 77 pressure" in lines


async def test_a_capture_has_totals_and_values_as_recorded(tmp_path):
    async with console(str(as_folder(tmp_path / "sos", SOSREPORT))) as ui:
        await ui.press("3")
        await ui.sees("as recorded")
        await ui.press("4")
        await ui.sees("Counted since boot")
        assert line_with(ui, "rx packets").split()[-2] == "n/a", "a total is no rate"


async def test_help_lists_the_bindings():
    async with console(size=(120, 100)) as ui:
        await ui.press("question_mark")
        await ui.sees("undo the last apply")
        assert "pick a queue up" in ui.text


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
