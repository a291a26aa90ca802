"""A search in the console."""

from nictune.app.files.snapshots import saved_files
from nictune.app.ui.dialogs.saved_files import Browser
from nictune.app.ui.dialogs.search import TuneDialog
from tests.support.console import console
from tests.support.demo_host import stored, whole_state

USECS = "eth2/coalesce/rx-usecs"


async def start(ui, *keys):
    await ui.fill_load(test="TCP_STREAM", size="65536", clients="client1 x1", seconds="1", warmup="0")
    await ui.press("O")
    dialog = await ui.dialog(TuneDialog)
    dialog.query_one("#minutes").value = 1
    for kind in ("queues", "rings"):
        await ui.pilot.click(f"#{kind}")
    assert ui.text.count("resets the link") == 3 and "Cancel (n)" in ui.text
    await ui.press(*keys, "y")


async def test_the_winner_is_staged_saved_and_can_be_staged_again_from_the_browser():
    async with console("demo:coalescing", size=(80, 24)) as ui:
        before = whole_state("coalescing")
        await start(ui, "r")
        await ui.sees("is staged. Press a")
        assert "BETTER" in ui.text and whole_state("coalescing") == before
        won = ui.view.staged.wanted
        assert won.keys() == {USECS} and ui.view.results.scope.resets
        assert not any("ring" in probe.choice for probe in ui.view.results.probes)
        (saved,) = saved_files()
        assert f"{USECS}: {won[USECS]}" in saved.with_suffix(".yaml").read_text()
        assert "Candidates" in saved.with_suffix(".html").read_text()
        await ui.press("d", "B")
        await ui.dialog(Browser)
        await ui.until(lambda: any("tuning" in line and "better" in line for line in ui.lines))
        await ui.press("enter")
        await ui.sees("is not staged")
        await ui.press("enter")
        await ui.until(lambda: ui.view.staged.wanted == won)
        await ui.apply()
        await ui.sees("is in force")
        assert stored("coalescing")["ports"]["eth2"]["rx_usecs"] == int(won[USECS])


async def test_it_fills_in_live_blocks_other_changes_and_stops(monkeypatch):
    async with console("demo:coalescing", size=(80, 24)) as ui:
        before = whole_state("coalescing")
        ui.stall_at(monkeypatch, "search 3")
        await start(ui, "r")
        await ui.until(lambda: "search 3" in ui.text and "recording" in ui.text)
        assert "as it was" in ui.text and "O stops and restores" in ui.text
        assert whole_state("coalescing") != before
        await ui.press("u")
        await ui.is_told("A search is running")
        await ui.press("O")
        await ui.sees("It was stopped before")
        assert whole_state("coalescing") == before and not ui.view.staged.wanted
