"""The load's form shows every field, and its size follows the test until one is typed."""

from nictune.app.files.loads import ASKED
from tests.support.console import console


async def test_an_empty_size_shows_and_runs_the_usual_one():
    async with console("demo:server") as ui:
        await ui.press("l")
        field = ui.app.screen.query_one
        assert (field("#size").value, field("#size").placeholder) == ("", "200")
        for name, value, shown in (
            ("test", "UDP_STREAM", "fits the MTU"),
            ("rate", "5k", "200"),
            ("rate", "", "fits the MTU"),
            ("test", "TCP_STREAM", "131072"),
        ):
            field(f"#{name}").value = value
            await ui.until(lambda shown=shown: field("#size").placeholder == shown)
        await ui.sees("131072")
        await ui.press("enter")
        await ui.until(lambda: ui.view.activity.load)
        assert ui.view.activity.load.result().spec.size == 131072


async def test_every_field_is_on_the_screen():
    async with console("demo:server") as ui:
        await ui.press("l")
        await ui.sees("clients")
        assert [name for name in ASKED if f" {name} " not in ui.text] == []
