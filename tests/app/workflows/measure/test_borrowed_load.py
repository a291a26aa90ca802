"""A snapshot under a load that it did not start takes only the figures of its own window."""

import pytest

from nictune.app.reports.comparison import comparison_text
from nictune.app.workflows.measure.load import running_load
from nictune.app.workflows.measure.recorder import record
from nictune.backends.sim.load import SimLoad
from nictune.core.measure.comparison import compare
from nictune.core.measure.load_result import LoadState
from nictune.core.measure.load_spec import Client, LoadSpec
from tests.support.demo_host import at, demo

LOAD = LoadSpec("198.18.2.2", (Client("one", 6), Client("two", 4)), seconds=60, warmup=0)


def ending(run: SimLoad, moment):
    return at(lambda: run._end(LoadState.FINISHED), second=moment)


async def test_a_load_that_has_ended_gives_a_snapshot_nothing():
    async with demo() as session:
        async with running_load(session, LOAD) as run:
            await session.clock.sleep(3)
        assert run.result().latency
        snapshot = await record(session, "", 2, run)
    assert (snapshot.load, snapshot.cautions, snapshot.seconds) == (None, (), 2)


async def test_a_load_that_ends_within_the_first_frame_gives_it_nothing_either():
    async with demo() as session, running_load(session, LOAD) as run:
        snapshot = await record(session, "", 5, run, ending(run, 0))
    assert (snapshot.load, snapshot.seconds) == (None, 5)


async def test_a_load_that_ends_meanwhile_leaves_no_percentiles_of_its_whole_life():
    async with demo() as session, running_load(session, LOAD) as run:
        snapshot = await record(session, "", 5, run, ending(run, 3))
    assert snapshot.seconds == 3 and "round-trip" in snapshot.figures() and "p99" not in snapshot.figures()


async def test_snapshots_under_a_running_load_compare_its_round_trip():
    async with demo() as session, running_load(session, LOAD) as run:
        before, after = [await record(session, "", 2, run) for _ in range(2)]
    figures = before.figures()
    assert figures["round-trip"] * figures["throughput"] == pytest.approx(10 * 1e6)
    text = comparison_text(compare(before, after))
    assert "n/a" not in next(line for line in text.splitlines() if line.startswith("mean round trip"))
    assert "percentiles only when its streams end" in text
