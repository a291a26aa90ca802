"""Findings as a user meets them: `nictune advise`, and the console."""

import json
import shlex

from msgspec.structs import replace

from nictune.app.ui.dialogs.findings import FindingList
from nictune.widgets.findings import FindingStrip
from tests.support.console import console, elapse
from tests.support.demo_host import stored


def test_the_printed_command_is_the_fix(nictune):
    text = nictune("advise demo:server").out
    assert text.startswith("demo-server (simulated): 7 findings") and "\nCRITICAL  eth2 q0, q1 and q3" in text
    command = next(line for line in text.splitlines() if line.lstrip().startswith("nictune apply"))
    nictune("apply", *shlex.split(command)[2:], "--yes")
    assert "no findings" in nictune("advise demo:server").out


def test_json_keeps_information_apart_and_changes_nothing(nictune):
    report = json.loads(nictune("advise demo:aix --json --seconds 2 --read-only").out)
    assert (report["platform"], report["simulated"], round(report["seconds"])) == ("aix", True, 2)
    acks = next(finding for finding in report["findings"] if finding["id"] == "nodelayack")
    assert acks["fix"] == {"no/tcp_nodelayack": "0"}
    assert acks["command"] == "nictune apply demo:aix --set no/tcp_nodelayack=0"
    assert {(each["rule"], each["command"]) for each in report["information"]} == {
        ("speculation", None),
        ("slot", None),
    }
    assert "Nothing to undo" in "".join(nictune("undo demo:aix --yes")[1:])


def test_a_snapshot_is_judged_and_its_command_prints_a_plan(nictune):
    nictune("snapshot demo:router --seconds 2 -o", "old one.json")
    top = json.loads(nictune("advise --json", "old one.json").out)["findings"][0]
    assert top["id"] == "piled"
    assert "smp_affinity_list" in nictune("", *shlex.split(top["command"])[1:]).out


def test_a_capture_is_judged_by_its_totals(nictune):
    nictune("capture demo:router -o taken")
    report = json.loads(nictune("advise ./taken --json").out)
    top = report["findings"][0]
    assert (report["seconds"], top["id"], top["severity"]) == (None, "piled", "warning")
    assert "since boot" in top["evidence"] and top["command"].startswith("nictune plan ./taken --set")


def test_a_process_is_judged_when_named(nictune):
    nictune("apply demo:numa --set process/netserver/cpus=node:3 --yes")
    assert "netserver runs on node 3" in nictune("advise demo:numa --process netserver").out
    assert "No process named" in nictune("advise demo:numa --process nobody", status=2).err


async def test_one_key_stages_the_top_fix_and_applying_it_clears_the_strip():
    async with console(size=(80, 24)) as ui:
        await elapse(ui)
        await ui.sees("▲ eth2 q0, q1 and q3 are piled on CPU 0")
        assert ui.row("q7") and "f fix" in ui.text
        await ui.click(ui.where("f fix"))
        assert ui.previewed[0] == "systemctl stop irqbalance" and len(ui.previewed) == 5
        assert "staged  F all" in ui.text and ui.session.entries() == []
        await ui.apply()
        assert "piled" not in ui.text
        for _ in range(3):
            await elapse(ui)
        await ui.sees("✓ No findings")
    assert sorted(channel["cpu"] for channel in stored()["ports"]["eth2"]["channels"]) == [
        4,
        5,
        6,
        7,
        12,
        13,
        14,
        15,
    ]


async def test_the_list_explains_and_stages_and_the_strip_moves_on():
    async with console("demo:aix") as ui:
        await elapse(ui)
        await ui.sees("not bound to a CPU")
        assert "The packets of ent2 are not counted yet." in ui.text
        await ui.press("f")
        await ui.sees("ent2 uses fewer queues")
        await ui.press("F")
        await ui.dialog(FindingList)
        await ui.click(ui.where("Every TCP packet"))
        await ui.sees("tcp_nodelayack is 1")
        assert "no -o tcp_nodelayack=0" in ui.text and "no/tcp_nodelayack" not in ui.view.staged.wanted
        await ui.press("end", "enter")  # information has nothing to stage
        assert isinstance(ui.app.screen, FindingList)
        await ui.press("home", "down", "down", "enter")
        await ui.until(lambda: "no -o tcp_nodelayack=0" in ui.previewed)


async def test_the_list_names_the_processes_on_a_loaded_cpu():
    async with console() as ui:
        await elapse(ui)
        await ui.sees("piled on CPU 0")
        await ui.press("F")
        await ui.sees("kvstore")


async def test_text_from_a_host_stays_text():
    async with console() as ui:
        await elapse(ui)
        strip = ui.host_screen.query_one(FindingStrip)
        top = await ui.until(lambda: strip.finding)
        odd = replace(top, title="[red]a[/b]\x1b[2J", evidence="[@click=app.quit]b", remedy="[/]")
        await ui.app.push_screen(FindingList(ui.view, [odd]))
        await ui.sees("[@click=app.quit]b")
        assert ui.text.count("[red]a[/b]\ufffd[2J") == 2
