"""On the simulator, each fault is named at its stage, and its fix ends the loss."""

import pytest
from msgspec.structs import replace

from nictune.backends.sim import demo_names
from nictune.backends.sim.scenario import Fault, TrafficSpec, load_scenario
from tests.support.demo_host import demo
from tests.support.simulated_findings import fix, found

TCP = TrafficSpec("eth0", 50_000, 500, 200, 300)
UDP = replace(TCP, protocol="udp")


@pytest.mark.parametrize(
    ("fault", "traffic", "rule"),
    [
        (Fault("conntrack", needs=400_000, share=0.2), TCP, "conntrack"),
        (Fault("reassembly", needs=8 << 20, share=0.2), replace(UDP, request=4000), "reassembly"),
        (Fault("listen", port=80, needs=8000, share=0.2), TCP, "listen-queue"),
        (Fault("tcp-memory", needs=1_200_000, share=0.2), TCP, "tcp-memory"),
        (Fault("udp-buffer", port=8125, needs=400_000, share=0.2), UDP, "udp-buffer"),
        (Fault("neighbour", needs=3000, share=0.2), TCP, "neighbour-table"),
        (Fault("qdisc", nic="eth0", needs=3000, share=0.2), TCP, "qdisc"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_the_fix_ends_the_loss(monkeypatch, fault, traffic, rule):
    scenario = replace(load_scenario("sockets"), faults=(fault,), traffic=(traffic,))
    monkeypatch.setattr(demo_names, "load_scenario", lambda _: scenario)
    async with demo("faulty@exact") as session:
        first = next(iter((await found(session)).values()))
        assert (first.rule, first.stage, first.severity) == (rule, fault.stage, "critical")
        await fix(session, first)
        assert [each.title for each in (await found(session)).values() if each.stage] == []
