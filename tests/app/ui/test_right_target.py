"""The console refuses what the command line does, and chooses the same ports."""

from nictune.app.ui.dialogs.base import Menu
from tests.app.cli.test_right_target import ENO1, ENS1, host
from tests.support.console import console, elapse
from tests.support.demo_host import apply

RPS = "/sys/class/net/eth2/queues/rx-{}/rps_cpus"


async def test_the_editor_refuses_a_zero_and_offers_cpu_0_as_it_must_be_typed():
    async with console() as ui:
        await apply(ui.session, "eth2/rx0/rps=0-0")
        await ui.press("3", "slash", *"eth2/rx0/rps", "enter", "enter")
        assert ui.app.focused.value == "0-0"
        await ui.press("ctrl+u", "0", "enter")
        await ui.sees("could mean off")
        await ui.press("ctrl+u", *"none", "enter")
        assert ui.previewed == [f"echo 0 > {RPS.format(0)}"]


async def test_a_drag_to_cpu_0_is_cpu_0():
    async with console() as ui:
        ui.host_screen.query_one("MapPane")._stage({"eth2/rx1/rps": "0"})
        await ui.until(lambda: ui.previewed == [f"echo 1 > {RPS.format(1)}"])


async def test_with_all_ports_on_show_a_preset_takes_the_busy_ones(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    async with console(host("web", nics=[ENO1 | {"cpus": [1, 2, 3, 4]}, ENS1])) as ui:
        ui.view.keep_nic()
        await elapse(ui)
        assert len(ui.view.ports) == 2
        await ui.press("p")
        await ui.dialog(Menu)
        await ui.sees("Place the queues of ens1")
        await ui.press("enter")
        assert {key.partition("/")[0] for key in ui.view.staged.wanted} == {"ens1"}
