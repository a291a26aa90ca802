import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.app.files.demos import DemoFiles
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.undo import propose_undo
from nictune.core.change.command import Run
from nictune.core.change.plan import Balancer, Policy
from nictune.core.errors import InputError
from tests.support.demo_host import demo, proposed, undo_all, whole_state
from tests.support.values import seeded

CPUS, ON_OFF = ["4", "0-3", "5,13", "any", "node:eth2"], ["on", "off"]
VALUES = {
    "eth2/channels/combined": [1, 3, 8, 12],
    **{f"eth2/{queue}/cpus": CPUS for queue in ("q0", "q2", "q*")},
    **{f"eth2/{part}": [*CPUS, "none"] for part in ("rx0/rps", "rx*/rps", "tx0/xps", "tx7/xps")},
    "eth2/rx0/rfs": [0, 1000],
    "eth2/q0/ban": ON_OFF,
    "eth2/ring/*": [64, 1020],
    "eth2/coalesce/rx-usecs": [0, 50],
    **{f"eth2/offload/{name}": ON_OFF for name in ("tx", "rx", "sg", "tso", "gro", "lro", "ntuple")},
    "eth2/pause/rx": ON_OFF,
    "eth2/rss/spread": ["default", "equal 2", "weight 1 3"],
    "eth2/rss/udp4": ["sd", "sdfn"],
    "eth2/mtu": [1280, 9000],
    "irqbalance": ["running", "stopped"],
    "sysctl/net.core.somaxconn": [99],
    "sysctl/net.core.rps_sock_flow_entries": [1000],
    "sysctl/net.ipv4.tcp_rmem": ["4096 8192 65536"],
    "process/kvstore/cpus": CPUS,
}
ASSIGNMENT = st.one_of(*(st.sampled_from([f"{key}={v}" for v in values]) for key, values in VALUES.items()))
POLICY = st.builds(Policy, st.sampled_from(Balancer), st.booleans())
PLAN = st.tuples(st.lists(ASSIGNMENT, min_size=2, max_size=6), POLICY)


async def everything(session):
    offloads = Run(("ethtool", "-k", "eth2"))
    return (await session.transport.ask([offloads])).output(offloads), whole_state()


async def apply_then_undo(plans, at_once):
    DemoFiles().reset("server")
    async with demo() as session:
        start = await everything(session)
    for assignments, policy in plans:
        async with demo() as session:
            try:
                proposal = await proposed(session, *assignments, policy=policy)
            except InputError:
                continue  # values that contradict each other
            await carry_out(session, proposal)
    for _ in plans:
        async with demo() as session:
            if standing := session.standing():
                if at_once:
                    outcome = await undo_all(session)
                else:
                    outcome = await carry_out(session, await propose_undo(session, standing[-1:]))
                assert outcome.ok, outcome
    async with demo() as session:
        assert await everything(session) == start


@pytest.mark.long
@seeded(40)
@given(st.lists(PLAN, min_size=1, max_size=3), st.booleans())
def test_any_plans_followed_by_undo_restore_the_simulator(plans, at_once):
    asyncio.run(apply_then_undo(plans, at_once))
