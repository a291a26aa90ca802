"""Makes docs/console.svg, the README's picture, from demo:server. Run it with `make screenshot`."""

import asyncio
import os
import tempfile
from pathlib import Path

from textual.pilot import Pilot

from nictune.app.ui.actions.theme import picture_of
from nictune.app.ui.app import Console
from nictune.app.ui.screens.host import HostScreen
from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options

SIZE = (160, 48)
HISTORY_SECONDS = 90


async def pose(pilot: Pilot[None], screen: HostScreen) -> None:
    """Some history in the gauges, one queue staged, and a second in mid-drag."""
    view = screen.view
    while len(view.frames) < HISTORY_SECONDS:
        await view.session.clock.sleep(1)
        await pilot.pause()
    await pilot.press("space", *["right"] * 8, "space", "down", "space", "right")
    await pilot.pause()


async def main() -> None:
    async with open_session("demo:server", Options(hurry=True)) as session:
        app = Console(session)
        async with app.run_test(size=SIZE) as pilot:
            await pilot.pause()
            assert isinstance(app.screen, HostScreen)
            await pose(pilot, app.screen)
            svg = picture_of(app, "nictune demo:server")
    Path(__file__).with_name("console.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state  # an untuned demo, whatever the user has done to theirs
        asyncio.run(main())
