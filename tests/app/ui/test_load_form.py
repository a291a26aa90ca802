"""The load's form shows the fields that apply, and a row for each client."""

from nictune.app.files.loads import ASKED
from nictune.app.ui.actions.load import current_load
from tests.support.console import console

OF_COMMANDS = {"command", "figures", "failure", "timeout"}  # hidden under every other tool


async def test_only_the_fields_that_apply_show_and_count():
    async with console("demo:server", size=(80, 24)) as ui:
        await ui.press("5")
        field = ui.app.screen.query_one

        async def after(**texts):
            for name, text in texts.items():
                field(f"#{name}").value = text
                await ui.pilot.pause()
            await ui.pilot.pause()
            form = "\n".join(ui.lines[2 : ui.where("Open a file")[1]])
            hidden = {name for name in ASKED if f" {name} " not in form}
            return hidden ^ OF_COMMANDS, field("#size").placeholder

        assert await after() == ({"direction", "rate"}, "200") and "bytes" in ui.text
        assert await after(tool="iperf3", direction="send") == ({"reply"}, "131072")
        assert await after(test="UDP_STREAM", rate="5k") == ({"reply"}, "200")
        assert await after(tool="netperf") == ({"direction", "reply", "rate"}, "fits MTU")
        load = current_load(ui.view)
        assert (load.test, load.direction, load.rate) == ("UDP_STREAM", "receive", None)
        assert (await after(tool="none"))[0] == ASKED.keys() - {"tool", "seconds", "warmup", *OF_COMMANDS}
        assert "Start the load" not in ui.text


async def test_clients_are_added_and_removed_by_mouse_and_a_typed_list_gets_its_rows():
    async with console("demo:server") as ui:
        await ui.press("5")
        await ui.click((ui.lines[(y := ui.where("client1")[1])].index("×"), y))
        await ui.click(ui.where("Add a client"))
        await ui.until(lambda: ui.app.focused.has_class("host"))
        await ui.press(*"a,b x3 size=9", "escape")
        rows = [line.split()[:-1] for line in ui.lines[y : y + 3]]
        assert rows == [["client2", "60"], ["a", "60"], ["b", "3", "size=9"]]
        await ui.press("1", "s")
        await ui.sees("with 123 streams meanwhile")
