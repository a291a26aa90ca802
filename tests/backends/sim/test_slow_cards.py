"""A simulated card that hands over its counts once a second."""

import pytest

from nictune.backends.sim import machine


async def test_its_counts_move_once_a_second_and_lose_nothing(open_demo, monkeypatch):
    async def counts(demo):
        seen = []
        for _ in range(8):
            await demo.sleep(0.25)
            seen.append((await demo.counters()).nics["eth2"].rx.packets)
        return seen

    prompt = await counts(await open_demo("server"))
    monkeypatch.setattr(machine, "SLOW_DRIVERS", {"ixgbe"})
    slow = await counts(await open_demo("server"))
    assert (len(set(prompt)), len(set(slow))) == (8, 3)
    assert slow[-1] == pytest.approx(prompt[-1], abs=1)
