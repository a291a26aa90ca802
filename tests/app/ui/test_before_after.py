"""One action records, applies, records and compares."""

import asyncio
import re

import pytest

from nictune.app.files.snapshots import load_snapshot, saved_snapshots
from nictune.app.ui.dialogs.base import Menu, Question
from nictune.app.workflows.host.activity import Task
from nictune.core.measure.load_result import LoadState
from tests.support.console import console
from tests.support.demo_host import has_reached, whole_state


async def begin(ui):
    await ui.press("p")
    await ui.dialog(Menu)
    await ui.press("enter")
    await ui.until(lambda: ui.view.staged.wanted)
    await ui.press("V")
    await ui.dialog(Question)
    assert ui.view.last_load is None, "nothing starts before the answer"
    await ui.press("y")


def pause_in(ui, monkeypatch, part):
    """A demo's time stands still in that snapshot, until the event is set."""
    sleep, go_on = ui.session.clock.sleep, asyncio.Event()

    async def pausing(seconds):
        if (progress := ui.view.activity.progress.get(Task.RECORDING)) and has_reached(progress, part):
            await go_on.wait()
        await sleep(seconds)

    monkeypatch.setattr(ui.session.clock, "sleep", pausing)
    return go_on


async def test_a_gain_looks_like_one_and_the_load_ends():
    async with console("demo:aix", size=(80, 24)) as ui:
        await begin(ui)
        await ui.sees("not proof")
        assert re.search(r"transactions +\S+ ✓ better", ui.text) and "worse" not in ui.text
        assert "ent1/q*/cpus (7)" in ui.text and "n/a" not in ui.text
        assert not ui.host_screen.query_one("#map-after").grid.full and "hottest CPU is busier" in ui.text
        before, after = map(load_snapshot, saved_snapshots())
        assert (before.label, after.label, before.load.spec) == ("before", "spread", after.load.spec)
        assert ui.view.last_load.result().state is LoadState.FINISHED and not ui.view.staged.wanted


@pytest.mark.parametrize(("key", "told"), [("V", "stopped"), ("d", "nothing was applied")])
async def test_a_stop_or_a_discard_before_the_apply_changes_nothing_and_ends_the_load(monkeypatch, key, told):
    async with console() as ui:
        state, go_on = whole_state(), pause_in(ui, monkeypatch, "before")
        await begin(ui)
        await ui.sees("left")
        run = ui.view.last_load
        await ui.press(key)
        go_on.set()
        await ui.is_told(told)
        assert whole_state() == state and run.result().state is LoadState.STOPPED
