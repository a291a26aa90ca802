"""The console slows down by itself before it costs a host a twentieth of a CPU."""

import asyncio
import random
from contextlib import suppress

import psutil
import pytest

from nictune.app.workflows.host.pace import INTERVALS, MOST_SHARE, Pace
from nictune.backends.transports.local import LocalTransport
from nictune.backends.transports.requests import Read
from nictune.core.change.command import Run


def costing(pace, seconds, times=5):
    for _ in range(times):
        pace.see(3 * seconds, 3)
    return pace.interval


def test_it_slows_down_and_speeds_up_again_without_dithering():
    pace = Pace()
    assert pace.share is None
    assert [costing(pace, cost) for cost in (0.04, 0.048, 0.04, 0.03, 0.2, 3, 0)] == [1, 2, 2, 1, 5, 10, 1]


def test_a_survey_or_a_plan_does_not_slow_it():
    pace = Pace()
    costing(pace, 0.01)
    assert (costing(pace, 2, times=2), pace.share) == (1, pytest.approx(0.01))


def test_the_user_can_insist_on_a_shorter_interval_but_a_longer_one_is_only_a_floor():
    pace = Pace()
    pace.choose(2)
    assert costing(pace, 0.2) == 5
    pace.choose(2)
    assert costing(pace, 0.2) == 2 and pace.share == pytest.approx(0.1)
    costing(pace, 0.001)
    assert costing(pace, 0.2) == 5


def test_a_steady_cost_stays_under_the_limit_wherever_an_interval_can_do_that():
    chance, pace = random.Random(5), Pace()
    for _ in range(300):
        costing(pace, chance.uniform(0, MOST_SHARE * INTERVALS[-1]))
        assert pace.share <= MOST_SHARE


async def test_the_account_holds_what_our_commands_have_spent():
    def spent():
        ours = psutil.Process()
        total = sum(ours.cpu_times()[:4])
        for child in set(ours.children()) - others:
            with suppress(psutil.Error):
                total += sum(child.cpu_times()[:4])
        return total

    async def account():
        transport.spending.due = True
        await transport.ask([Read("/proc/uptime")])
        return transport.spending.take()

    others, transport = set(psutil.Process().children()), LocalTransport(read_only=True)
    await transport.connect()
    transport.take_shortcuts(lambda query: None)
    try:
        earliest = spent()
        assert await account() is None
        before = spent()
        while spent() < before + 0.3:
            await transport.ask([Run(("sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"))])
            await asyncio.sleep(0)
        least = spent() - before
        assert least - 1e-6 <= await account() <= spent() - earliest + 1e-6
    finally:
        await transport.close()
