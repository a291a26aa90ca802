"""The console runs on the host itself, inside an SSH login that a change can cut."""

import asyncio
import os
import signal

import pytest

from nictune.app.ui.dialogs.base import Question
from nictune.app.workflows.change.proposals import assign
from nictune.backends.transports.base import Login
from tests.support.console import console
from tests.support.demo_host import record_commands, stored, whole_state


async def stage(ui, **values):
    for key, value in values.items():
        ui.view.stage(await assign(ui.session, ui.view.staged, key, value))


@pytest.mark.parametrize(("key", "mtu"), [("k", 9000), ("enter", 1500)])
async def test_a_change_that_can_cut_the_login_stays_only_if_it_is_kept(key, mtu):
    async with console() as ui:
        ui.session.transport.logins = (Login("192.0.2.1", "192.0.2.2"),)
        await stage(ui, **{"eth2/mtu": "9000"})
        await ui.press("a")
        await ui.dialog(Question)
        await ui.press("y")
        await ui.sees("That could have cut your login")
        await ui.outcome_of(lambda: ui.press(key))
        assert stored()["ports"]["eth2"]["mtu"] == mtu


async def test_a_signal_rolls_an_apply_back_before_the_console_ends():
    async with console() as ui:
        start = whole_state()
        await stage(ui, **{"eth2/ring/rx": "1024", "eth2/q0/cpus": "4"})
        sent = record_commands(ui.session, after=lambda command: os.kill(os.getpid(), signal.SIGTERM))
        await ui.press("a")
        await ui.dialog(Question)
        ui.app.screen.answer("y")
        async with asyncio.timeout(60):
            while ui.app.return_code is None:
                await asyncio.sleep(0.02)
        assert sent and whole_state() == start
