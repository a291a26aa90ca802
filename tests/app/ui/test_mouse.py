"""The console by mouse alone, with the events that a terminal sends."""

from nictune.app.ui.dialogs.base import Menu
from tests.support.console import console


async def test_hints():
    async with console() as ui:
        await ui.click(ui.where("n NIC  l"))
        await ui.dialog(Menu)
        await ui.click(ui.where("×"))
        assert ui.app.screen is ui.host_screen
        await ui.click(ui.where("Tunables"))
        await ui.sees("legal")
        await ui.press("p")
        await ui.dialog(Menu)
        await ui.click(ui.where("esc close"))
        await ui.press("s")
        await ui.sees("Cancel")
        await ui.click((0, 0))
        await ui.is_told("Cancelled")
