"""A simulated card that hands over its counts once a second."""

import pytest

from nictune.app.workflows.host.session import open_session
from nictune.backends.connection import Options

SCENARIO = """
version: 1
processors: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
nics: [{name: eth2, driver: bnxt_en, max_channels: 4, cpus: [3, 1]}]
traffic: [{nic: eth2, rate: 100k, flows: 20, request: 300, response: 300}]
"""


async def test_its_counts_move_once_a_second_and_its_rates_hold_steady(tmp_path):
    (tmp_path / "slow.yaml").write_text(SCENARIO)
    async with open_session(f"demo:{tmp_path}/slow.yaml", Options(hurry=True)) as session:
        watcher, counts, frames = session.monitor.subscribe(), set(), []
        for _ in range(16):
            await session.clock.sleep(0.25)
            frames.append(await watcher.read())
            counts.add(watcher.last.counters.nics["eth2"].rx.packets)
    assert len(counts) == 5
    for frame in frames[4:]:
        by_ring = frame.packets["eth2/rx0"] + frame.packets["eth2/rx1"]
        assert (frame.nics["eth2"].rx.packets, by_ring) == pytest.approx((100_000, 100_000), rel=0.1)
