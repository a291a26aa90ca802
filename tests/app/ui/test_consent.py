"""What the console's questions say and let one choose about harm to the traffic."""

import pytest

from nictune.app.ui.dialogs.base import Question
from nictune.app.ui.dialogs.search import TuneDialog
from nictune.app.workflows.change.proposals import assign_all
from tests.support.console import console


@pytest.mark.parametrize("tolerate", [False, True])
async def test_a_trial_stops_for_loss_unless_told_to_tolerate_it(tolerate):
    async with console(size=(80, 24)) as ui:
        await ui.fill_load(seconds="1", warmup="0")
        changes = [("eth2/q*/cpus", "0"), ("eth2/ring/tx", "1024")]
        ui.view.stage(await assign_all(ui.session, ui.view.staged, changes))
        await ui.press("T")
        await ui.dialog(Question)
        assert "Up to 6 link resets" in ui.text and "Cancel (n)" in ui.text
        if tolerate:
            await ui.press("t")
            await ui.sees("Loss is tolerated")
        await ui.press("y")
        await ui.sees("Keep the change all the same?")
        assert ("Stopped for loss" in ui.text) is not tolerate and "WORSE" in ui.text


async def test_a_search_asks_about_resets_loss_and_restricted_tunables(monkeypatch):
    async with console("demo:aix", size=(80, 24)) as ui:
        ui.stall_at(monkeypatch, "")
        await ui.press("O")
        dialog = await ui.dialog(TuneDialog)
        assert all(words in ui.text for words in ("up to 150;", "restricted tunables (x)", "Cancel (n)"))
        dialog.query_one("#minutes").value = 5
        await ui.sees("up to 50;")
        await ui.press("t", "x", "y")
        await ui.until(lambda: ui.view.results)
        tuning = ui.view.results
        assert (tuning.tolerate_loss, tuning.scope.restricted, tuning.scope.resets) == (True, True, False)
        await ui.press("O")
        await ui.until(lambda: not ui.view.activity.experiment)
