"""One monitor reads a host for all who subscribe."""

import asyncio

import pytest

from nictune.app.workflows.host.monitor import Needs
from nictune.app.workflows.host.ticker import Ticker
from nictune.app.workflows.measure.recorder import record
from nictune.backends.counter_table import Depth
from tests.support.demo_host import apply, count_samples, demo


async def test_an_adapter_is_asked_anyway_where_its_traffic_is_not_known_otherwise():
    async with demo("aix") as session:
        subscription = session.monitor.subscribe(lambda: Needs(ports=frozenset({"ent1"})))
        for _ in range(3):
            await session.clock.sleep(1)
            frame = await subscription.read()
        assert frame.nics["ent1"].rx.packets > 0


async def test_a_reading_covers_the_needs_of_the_open_subscriptions_and_no_more():
    async with demo("router") as session:
        monitor = session.monitor
        with monitor.subscribe(lambda: Needs.of(["eth2"])) as one:
            with monitor.subscribe(lambda: Needs.of(["eth0"], Depth.THOROUGH)):
                await one.read()
            assert one.last.counters.drivers.keys() == {"eth2", "eth0"}
            assert "qdisc/loss/dropped" in one.last.counters.events
            await one.read()
            await one.read()
            assert (
                one.last.counters.drivers.keys() == {"eth2"}
                and "qdisc/loss/dropped" not in one.last.counters.events
            )
            with monitor.subscribe(lambda: Needs(depth=Depth.THOROUGH)):
                await one.read()
            assert "qdisc/loss/dropped" in one.last.counters.events


async def test_a_fresh_reading_is_shared_but_not_an_old_one_or_one_from_before_the_subscription():
    async with demo() as session:
        samples, first = count_samples(session), session.monitor.subscribe()
        await first.read()
        second = session.monitor.subscribe()
        await second.read()
        await first.read()
        assert len(samples) == 2
        await session.clock.sleep(1)
        assert await first.read() is await second.read() and len(samples) == 3
        await session.clock.sleep(1)
        await first.read()
        await session.clock.sleep(1)
        assert (await second.read()).seconds == pytest.approx(2) and len(samples) == 5


@pytest.mark.slow
@pytest.mark.parametrize("interval", [0.25, 1.0, 5.0])
@pytest.mark.parametrize("offset", [0.4, 0.9])
async def test_ticks_keep_their_interval_beside_a_recording_and_share_its_readings(interval, offset):
    async with demo() as session:
        sleep, frames, ticker = session.clock.sleep, [], Ticker(session)

        async def smoothly(seconds):
            """Time passes as on a real clock, so that the ticker sees every moment."""
            for _ in range(round(seconds / 0.05)):
                await sleep(0.05)
                for _ in range(10):
                    await asyncio.sleep(0)

        session.clock.sleep, ticker.pace.wanted = smoothly, interval
        ticker.listen(frames.append)
        ticking = asyncio.create_task(ticker.run(lambda: None))
        await smoothly(1.25 + offset)
        samples, frames[:] = count_samples(session), []
        snapshot = await record(session, "", 11)
        ticking.cancel()
    assert len(snapshot.frames) == 11
    assert len(samples) <= 1 + 11 / min(interval, 1)
    assert [frame.seconds for frame in frames[1:]] == pytest.approx([interval] * len(frames[1:]), abs=0.06)
    assert len(frames) >= max(2, 11 // interval - 1)


async def test_a_reading_from_before_a_change_is_not_shared_after_it():
    async with demo() as session:
        first, second = session.monitor.subscribe(), session.monitor.subscribe()
        await first.read()
        await apply(session, "eth2/coalesce/rx-usecs=50")
        await second.read()
        assert second.last is not first.last
