"""A command on the Load tab. The host is this machine, which is only read."""

import pytest

from nictune.app.ui.dialogs.base import Question
from tests.support.console import console

pytestmark = pytest.mark.slow


async def test_a_command_is_shown_first_and_trying_it_shows_what_was_read(tmp_path):
    command = f"touch {tmp_path}/ran; sleep 1.5\necho '[b]rate: 1,234.5 in 850us'"
    figures = "rps: {match: 'rate: (\\S+)'}\np99: {match: 'in (\\S+)', unit: ms}"
    async with console("local") as ui:
        await ui.fill_load(tool="wrk")
        await ui.press("5")
        await ui.sees("as wrk needs")
        await ui.fill_load(tool="command", clients="local", command=command, figures=figures)
        await ui.press("5", "l")
        question = await ui.dialog(Question)
        assert question.lines[-1].plain == "    echo '[b]rate: 1,234.5 in 850us'"
        assert not (tmp_path / "ran").exists()
        await ui.press("y")
        await ui.sees("p99 was read from `[b]rate: 1,234.5 in 850us`")
        assert ui.view.last_load.load.figures == {"rps": 1234.5, "p99": 0.85}
