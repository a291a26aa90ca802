"""Recordings and experiments tell their phase and their time left, and a held load has no length."""

import asyncio

import pytest
from msgspec.structs import replace

from nictune.app.workflows.host.activity import Activity, Progress, RunPhase, Task, TimeLeft
from nictune.app.workflows.measure.countdown import Countdown
from nictune.app.workflows.measure.load import hold_load
from nictune.app.workflows.measure.recorder import record
from nictune.backends.clock import FastClock
from nictune.backends.sim.load import SimLoad
from nictune.core.errors import HostError
from nictune.core.measure.load_result import LoadState
from nictune.core.measure.load_spec import Client, LoadSpec
from tests.support.demo_host import demo

LOAD = LoadSpec("198.18.2.2", (Client("one", 2),), seconds=3, warmup=1)


async def test_the_estimate_follows_the_runs_so_far():
    countdown = Countdown(clock := FastClock(), 12, LOAD)

    def left(of_this_run=None):
        return str(countdown.timed(Progress(RunPhase.RECORDING, left=of_this_run)).left)

    assert left() == "at least 0:48 left"
    await clock.sleep(12)
    countdown.ran()
    await clock.sleep(2)
    assert left() == "about 2:10 left"
    await clock.sleep(60)
    assert left(TimeLeft(3, 0)) == "about 2:03 left", "a slow run takes nothing from those to come"


async def test_a_recording_names_every_phase():
    seen = []
    async with demo() as session:
        await record(session, "", 2, LOAD, lambda update: seen.append(update.text))
    assert seen == [
        "reading the settings, at least 0:03 left",
        "checking the clients, at least 0:03 left",
        "warming up, at least 0:03 left",
        "recording 0/2 s, 0:02 left",
        "recording 1/2 s, 0:01 left",
        "collecting results",
        "reading the settings again",
    ]


async def test_a_held_load_that_loses_a_stream_ends_and_says_why(monkeypatch):
    report, runs = SimLoad._report, []

    def lose_a_stream(update):
        if update.phase is RunPhase.WARMING:
            runs.append(update.load)
            monkeypatch.setattr(SimLoad, "_report", lambda *given: replace(report(*given), problem="gone"))

    async with demo() as session:
        with pytest.raises(HostError, match="one: gone"):
            await hold_load(session, LOAD, lose_a_stream)
    assert runs[0].result().state is LoadState.STOPPED


async def test_a_task_that_is_stopped_says_so_until_it_has_cleaned_up():
    activity, shown = Activity(), []

    async def work():
        with activity.doing(Task.TRIAL, lambda: shown.append(activity.experiment)) as report:
            report(Progress(RunPhase.RECORDING))
            await asyncio.Event().wait()

    worker = asyncio.create_task(work())
    await asyncio.sleep(0)
    await activity.stop(Task.TRIAL)
    assert worker.cancelled() and shown == [Progress(RunPhase.RECORDING), Progress(RunPhase.STOPPING), None]
