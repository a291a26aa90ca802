"""When a change is taken back for harm, and when it is not. The simulator's own state is the witness."""

import asyncio

import pytest
from msgspec.structs import replace

from nictune.app.workflows.measure.sweep import keys_of, plan_sweep, run_sweep
from nictune.app.workflows.measure.sweep_targets import open_targets
from nictune.app.workflows.measure.trial import plan_trial, run_trial
from nictune.backends.sim.load import SimLoad
from nictune.core.change.plan import Policy
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.measure.sweep import parse_axis
from tests.support.demo_host import at, demo, proposed, record_commands, stored, whole_state

pytestmark = pytest.mark.slow

NONE = LoadSpec(tool="none", seconds=5, warmup=0)
LOAD = LoadSpec("198.18.2.2", (Client("alpha", 2),), seconds=5, warmup=0)
PILE_UP = ("irqbalance=stopped", "eth2/q*/cpus=0")


async def tried(session, load, *assignments, progress=lambda progress: None, pairs=2):
    proposal = await proposed(session, *assignments)
    return await run_trial(
        session, proposal, plan_trial(session, proposal, load, pairs=pairs), progress=progress
    )


def silence(machine, nic):
    machine.catch_up()
    machine._background = [source for source in machine._background if source.nic != nic]
    machine.reroute()


@pytest.mark.parametrize("warmup", [0, 20])
@pytest.mark.parametrize("load", [NONE, LOAD], ids=["passive", "loaded"])
async def test_the_change_is_back_within_three_frames_and_before_the_load_ends(monkeypatch, load, warmup):
    async with demo() as session:
        before, times, pins, stop = whole_state(), [], [], SimLoad.stop

        async def stopping(run):
            pins.append(stored()["ports"]["eth2"]["channels"][7]["affinity"])
            await stop(run)

        monkeypatch.setattr(SimLoad, "stop", stopping)
        record_commands(session, after=lambda command: times.append(session.clock.now()))
        trial = await tried(session, replace(load, warmup=warmup), *PILE_UP)
        assert (trial.stopped, trial.verdict, whole_state()) == (True, "worse", before)
    assert 0 < times[-1] - times[0] <= 3
    assert pins == ([] if load.passive else [[7], [7]])


async def test_harm_is_seen_while_the_load_is_slow_to_start(monkeypatch):
    async with demo() as session:
        start = SimLoad.start

        async def starting(run):
            while not stored()["irqbalance"]:
                await session.clock.sleep(0.5)
                await asyncio.sleep(0.1)
            await start(run)

        monkeypatch.setattr(SimLoad, "start", starting)
        async with asyncio.timeout(20):
            assert (await tried(session, LOAD, *PILE_UP)).stopped


async def test_traffic_that_does_not_return_after_a_reset_is_harm():
    async with demo() as session:
        machine = session.transport._machine
        record_commands(session, after=lambda command: silence(machine, "eth2"))
        trial = await tried(session, NONE, "eth2/ring/rx=1024")
        assert trial.verdict == "worse" and not session.standing()
        assert "The traffic on eth2 stopped" in trial.failure and "check the host" in trial.failure


async def test_a_sweep_ends_where_the_traffic_does_not_recover():
    async with demo() as session:
        machine = session.transport._machine
        sweep = plan_sweep(session, NONE, [parse_axis("eth2/ring/rx=1024,2048")], {})
        record_commands(session, after=lambda command: silence(machine, "eth2"))
        async with open_targets(session, NONE, keys_of(sweep), Policy()) as targets:
            done = await run_sweep(session, targets, sweep)
    assert [point.stopped for point in done.points] == [True] and "did not recover" in done.failure


@pytest.mark.parametrize("ours", [False, True])
async def test_silence_on_another_port_is_harm_only_if_it_ends_with_the_change(ours):
    async with demo("aix") as session:
        machine = session.transport._machine
        everything = machine._background

        def revive(command):
            if ours and "=20" in command.line:
                machine._background = everything
                machine.reroute()

        record_commands(session, after=revive)
        lull = at(lambda: silence(machine, "ent2"), "(new)")
        trial = await tried(session, NONE, "ent1/attr/intr_time=25", progress=lull)
        assert (trial.stopped, len(trial.runs), trial.invalid) == (ours, 1 if ours else 4, ()), trial.failure


async def test_traffic_that_comes_in_long_bursts_stops_no_trial():
    async with demo() as session:
        machine, sleep = session.transport._machine, session.clock.sleep
        everything, began = machine._background, session.clock.now()

        async def in_bursts(seconds):
            machine.catch_up()
            machine._background = everything if (session.clock.now() - began) % 18 < 12 else []
            machine.reroute()
            await sleep(seconds)

        session.clock.sleep, sent = in_bursts, record_commands(session)
        trial = await tried(session, NONE, "sysctl/net.core.somaxconn=999")
    assert (trial.failure, len(trial.runs)) == ("", 4)
    assert len(sent) == trial.switches + 2, "it was taken back once, to be sure"


@pytest.mark.parametrize("seed", range(4))
async def test_a_host_that_loses_more_as_its_traffic_swells_is_not_stopped(seed):
    async with demo(f"server@{seed}") as session:
        trial = await tried(session, replace(NONE, seconds=10), "sysctl/net.core.somaxconn=999", pairs=3)
    assert (trial.failure, len(trial.runs)) == ("", 6)


async def test_a_socket_that_overflows_in_bursts_of_its_own_stops_no_trial():
    async with demo("sockets") as session:
        counted_once, began = session.monitor.counted_once, session.clock.now()

        def in_bursts(frame):
            bursting = (session.clock.now() - began) % 17 >= 15
            lost = {"udp-buffer/loss/full": {"": 50_000 * bursting}}
            return counted_once(replace(frame, events={**frame.events, **lost}))

        session.monitor.counted_once, sent = in_bursts, record_commands(session)
        trial = await tried(session, NONE, "sysctl/net.core.somaxconn=999")
    assert (trial.failure, len(trial.runs)) == ("", 4)
    assert len(sent) == trial.switches + 2, "it was taken back once, to be sure"
