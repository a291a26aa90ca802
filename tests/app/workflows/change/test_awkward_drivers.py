"""Undo is exact on drivers that refuse, reset or skip what they are given."""

import asyncio
import json
import os
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.measure.search import plan_tuning, run_tuning, with_consent
from nictune.app.workflows.measure.sweep import plan_sweep, run_sweep
from nictune.app.workflows.measure.sweep_targets import open_targets
from nictune.backends.demos import own_load
from nictune.backends.linux.script import boot_script
from nictune.backends.sim.linux import ethtool as simulated_ethtool
from nictune.backends.sim.state import adapts
from nictune.core.change.command import Run
from nictune.core.change.plan import Policy
from nictune.core.host.settings import Risk
from nictune.core.measure.sweep import Axis
from nictune.core.search.factors import Kind
from tests.support.demo_host import apply, demo, proposed, record_commands, undo_all
from tests.support.mirrored_host import Mirror
from tests.support.values import seeded

pytestmark = pytest.mark.slow

SCENARIO = """
version: 1
irqbalance: false
processors: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
nics: [{name: eth2, driver: DRIVER, max_channels: 4, cpus: [3, 1]}]
traffic: [{nic: eth2, rate: 100k, flows: 20, request: 300, response: 300}]
load: {address: 198.18.0.2, seconds: 1, warmup: 0, clients: [{host: client1, streams: 4}]}
"""
ON_OFF = ["on", "off"]
COALESCING = {
    "ice": {"adaptive-tx": ON_OFF, "rx-usecs-high": [0, 20]},
    "mlx5_core": {"adaptive-tx": ON_OFF, "rx-frames": [8, 64], "tx-frames": [4]},
    "bnxt_en": {"rx-frames": [8, 64], "rx-usecs-irq": [5], "stats-block-usecs": [500_000]},
}
OTHERS = {
    "channels/combined": [1, 4],
    "q0/cpus": [2],
    "mtu": [9000],
    "ring/rx": [256],
    "offload/gro": ["off"],
    "rss/spread": ["equal 1"],
    "rss/udp4": ["sdfn"],
}
each_driver = pytest.mark.parametrize("driver", COALESCING)


@asynccontextmanager
async def host_with(driver, *by_hand):
    """A fresh demo host, tuned past nictune. It gives a function that connects anew."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_STATE_HOME=folder):
        scenario = Path(folder, "card.yaml")
        scenario.write_text(SCENARIO.replace("DRIVER", driver))
        async with demo(scenario) as session:
            for options in by_hand:
                await session.transport.change(Run(("ethtool", "-C", "eth2", *options.split())))
        yield lambda: demo(scenario)


async def ethtool(session, flag, *options):
    return await session.transport.change(Run(("ethtool", flag, "eth2", *options)))


async def everything(connect):
    """The simulator's own state, past the platform."""
    async with connect() as session:
        port = json.loads(session.transport._encoded)["ports"]["eth2"]
        for channel in port["channels"]:
            channel["affinity"] = set(channel["affinity"])
        return port | {"features": (await ethtool(session, "-k")).output}


def options_of(driver):
    return {"adaptive-rx": ON_OFF, "rx-usecs": [0, 10, 50, 64], "tx-usecs": [8, 64]} | COALESCING[driver]


def some(values, spelling, least, most):
    choices = (st.sampled_from([spelling.format(k, v) for v in each]) for k, each in values.items())
    return st.lists(st.one_of(*choices), min_size=least, max_size=most)


def starts(driver):
    return some(options_of(driver), "{} {}", 0, 5)


def plans(driver):
    parts = some(options_of(driver), "eth2/coalesce/{}={}", 1, 3), some(OTHERS, "eth2/{}={}", 0, 2)
    return st.tuples(*parts).map(lambda pair: [*pair[0], *pair[1]])


def cases(driver):
    """A start and a plan. The simplest is the trip on which this driver punishes a single command."""
    if driver == "ice":
        trip = [], ["eth2/coalesce/rx-usecs=10"]
    else:
        plan = ["eth2/coalesce/adaptive-rx=on", "eth2/coalesce/rx-usecs=10"]
        trip = ["adaptive-rx off", "rx-usecs 64"], plan
    return st.one_of(st.just(trip), st.tuples(starts(driver), plans(driver)))


async def undone(connect):
    async with connect() as session:
        if session.standing():
            outcome = await undo_all(session)
            assert outcome.ok, outcome


@pytest.mark.long
@each_driver
@seeded(12)
@given(st.data())
def test_any_plans_followed_by_undo_leave_every_value_as_it_was(driver, data):
    async def check(by_hand, several):
        async with host_with(driver, *by_hand) as connect:
            start = await everything(connect)
            for plan in several:
                async with connect() as session:
                    outcome = await apply(session, *plan)
                    assert outcome.ok, outcome
            await undone(connect)
            assert await everything(connect) == start

    asyncio.run(check(data.draw(starts(driver)), data.draw(st.lists(plans(driver), min_size=1, max_size=2))))


@pytest.mark.parametrize(
    "plans",
    [
        [["eth2/rss/spread=equal 1"], ["eth2/rss/spread=equal 2"]],
        [["eth2/channels/combined=1", "eth2/rss/spread=equal 1"]],
    ],
)
async def test_an_equal_spread_over_every_queue_is_the_default_one(plans):
    async with host_with("mlx5_core") as connect, connect() as session:
        for plan in plans:
            outcome = await apply(session, *plan)
            assert outcome.ok, outcome
        assert session.host.value("eth2/rss/spread") == "default"


class Died(Exception):
    pass


async def die_after(session, commands, job):
    """True if the job got as far as that many commands."""

    def die(command):
        if len(sent) == commands:
            raise Died

    sent = record_commands(session, after=die)
    with suppress(Died):
        await job
    return len(sent) == commands


@pytest.mark.long
@each_driver
@seeded(5)
@given(st.data())
def test_dying_at_each_step_of_an_apply_or_of_its_undo_loses_nothing(driver, data):
    async def check(by_hand, plan, in_undo):
        async with host_with(driver, *by_hand) as connect:
            start, commands, died = await everything(connect), 0, True
            while died:
                commands += 1
                async with connect() as session:
                    if in_undo:
                        await apply(session, *plan)
                    if in_undo and not session.standing():
                        return
                    died = await die_after(
                        session, commands, undo_all(session) if in_undo else apply(session, *plan)
                    )
                await undone(connect)
                assert await everything(connect) == start

    by_hand, plan = data.draw(cases(driver))
    for in_undo in (False, True):
        asyncio.run(check(by_hand, plan, in_undo))


async def under_sh(session, script):
    with tempfile.TemporaryDirectory() as folder:
        assert await Mirror(session.transport, folder).run(script) == (0, "")


@pytest.mark.long
@each_driver
@seeded(12)
@given(st.data())
def test_the_rescue_script_restores_every_value_however_far_the_plan_got(driver, data):
    async def check(by_hand, plan, commands):
        async with host_with(driver, *by_hand) as connect:
            start = await everything(connect)
            async with connect() as session:
                proposal = await proposed(session, *plan)
                script = session.platform.rescue_script(session.host, proposal.plan)
                await die_after(session, commands, carry_out(session, proposal))
            async with connect() as session:
                await under_sh(session, script)
            assert await everything(connect) == start

    asyncio.run(check(*data.draw(cases(driver)), data.draw(st.sampled_from(range(6, 0, -1)))))


async def shown(session):
    text = (await ethtool(session, "-c")).output
    return text.split("Adaptive RX: ")[1].split()[0], int(text.split("rx-usecs: ")[1].split()[0])


@each_driver
async def test_a_number_brings_adaptive_off_along_now_and_at_boot(driver):
    async with host_with(driver, "adaptive-rx on") as connect, connect() as session:
        outcome = await apply(session, "eth2/coalesce/rx-usecs=64")
        assert outcome.results[0].line == "ethtool -C eth2 adaptive-rx off"
        assert await shown(session) == ("off", 64)
        # The script is made while adaptive is off, and runs on a day on which it is on.
        script = boot_script(session.host, {"eth2/coalesce/rx-usecs": "20"})
        await ethtool(session, "-C", "adaptive-rx", "on")
        await under_sh(session, script)
        assert await shown(session) == ("off", 20)


@each_driver
async def test_a_refused_number_is_rolled_back_to_adaptive(driver):
    async with host_with(driver, "adaptive-rx on") as connect:
        start = await everything(connect)
        async with connect() as session:
            outcome = await apply(session, "eth2/coalesce/rx-usecs=64", "sysctl/net.ipv4.tcp_fin_timeout=-1")
        assert not outcome.ok and "the host is as before" in outcome.summary
        assert await everything(connect) == start


@pytest.mark.parametrize(
    ("driver", "options", "status", "result"),
    [
        ("ice", "rx-usecs 10", 1, ("on", 50)),
        ("ice", "adaptive-rx off rx-usecs 10", 0, ("off", 10)),
        ("mlx5_core", "adaptive-rx off rx-usecs 10", 0, ("off", 3)),
        ("mlx5_core", "rx-usecs 50", 0, ("on", 50)),
        ("bnxt_en", "adaptive-rx off rx-usecs 64", 0, ("off", 10)),
    ],
)
async def test_the_simulated_drivers_are_as_awkward_as_the_real_ones(driver, options, status, result):
    async with host_with(driver, "adaptive-rx on") as connect, connect() as session:
        assert (await ethtool(session, "-C", *options.split())).status == status
        assert await shown(session) == result


@each_driver
@pytest.mark.parametrize("change", ["offload/gro=off", "rss/spread=equal 1", "rss/udp4=sdfn"])
async def test_a_restart_for_rss_or_gro_is_announced_where_there_is_one(driver, change):
    async with host_with(driver) as connect, connect() as session:
        proposal = await proposed(session, f"eth2/{change}")
        assert (await carry_out(session, proposal)).ok
        restarted = bool(session.transport._machine.link_resets["eth2"])
        assert restarted == (Risk.RESETS_LINK in proposal.plan.steps[0].risks) == (driver == "bnxt_en")


@each_driver
async def test_a_sweep_measures_each_number_with_adaptive_off(driver):
    async with host_with(driver, "adaptive-rx on") as connect:
        start, key, seen = await everything(connect), "eth2/coalesce/rx-usecs", []
        async with connect() as session:

            def keep(sweep):
                seen.append(in_force(session))

            load = own_load(session.transport)
            sweep = plan_sweep(session, load, [Axis(key, ("10", "50", "200"))], {})
            async with open_targets(session, load, [key], Policy()) as targets:
                done = await run_sweep(session, targets, sweep, keep)
        assert [point.read for point in done.points] == [("10",), ("50",), ("200",)]
        assert seen == ["10", "50", "200"]
        assert await everything(connect) == start


def in_force(session):
    machine = session.transport._machine
    (card,) = machine.scenario.nics
    return "adaptive" if adapts(card, machine.port(card)) else str(machine.port(card).rx_usecs)


async def tuned(session, kind, keep=lambda tuning: None):
    tuning = plan_tuning(session, own_load(session.transport), minutes=3, kinds=[kind])
    return await run_tuning(session, with_consent(tuning, True), keep)


@pytest.mark.long
@each_driver
async def test_a_search_measures_the_delay_that_it_names(driver):
    async with host_with(driver, "adaptive-rx on") as connect:
        start, seen = await everything(connect), {}
        async with connect() as session:
            done = await tuned(
                session, Kind.COALESCING, lambda t: seen.setdefault(len(t.probes), in_force(session))
            )
        named = {number: probe for number, probe in enumerate(done.probes, 1) if probe.settings}
        assert len(named) >= 3 and not done.failure and not any(probe.refused for probe in done.probes)
        assert all(probe.name == f"rx-usecs {seen[number]}" for number, probe in named.items())
        assert await everything(connect) == start


async def test_a_probe_that_the_driver_rounds_is_named_by_the_value_read_back(monkeypatch):
    monkeypatch.setattr(simulated_ethtool, "RING_STEP", 2046)
    async with host_with("ice") as connect, connect() as session:
        await ethtool(session, "-G", "rx", "2046")
        await session.clock.sleep(2)  # for the link
        await session.refresh()
        names = {probe.name for probe in (await tuned(session, Kind.RINGS)).probes}
    assert "ring 6138" in names and "ring 4096" not in names
