"""Trials and sweeps on a demo host: what makes a run invalid, and that every ending restores the hosts."""

import asyncio

import pytest
from msgspec.structs import replace

from nictune.app.workflows.change.lease import experiment
from nictune.app.workflows.host.activity import RunPhase
from nictune.app.workflows.measure.recorder import record
from nictune.app.workflows.measure.sweep import keys_of, plan_sweep, preview_sweep, run_sweep
from nictune.app.workflows.measure.sweep_targets import open_targets
from nictune.app.workflows.measure.trial import plan_trial, run_trial
from nictune.backends.transports.requests import Reply
from nictune.core.change.plan import Policy
from nictune.core.errors import ConnectionLost, HostError, InputError
from nictune.core.host.settings import Risk
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.measure.sweep import parse_axis
from tests.support.demo_host import apply, at, demo, proposed, record_commands, stored, undo_all, whole_state

pytestmark = pytest.mark.slow

LOAD = LoadSpec("198.18.2.2", (Client("alpha", 2),), seconds=2, warmup=0)
USECS = "eth2/coalesce/rx-usecs"


async def test_each_run_has_its_arm_s_settings_and_the_host_ends_as_it_began():
    async with demo() as session:
        await apply(session, "eth2/ring/rx=1024")
        before, earlier, seen = whole_state(), session.standing(), []
        proposal = await proposed(session, f"{USECS}=500", "eth2/q0/cpus=4")

        def keep(trial):
            seen.append(stored()["ports"]["eth2"]["rx_usecs"])

        trial = await run_trial(session, proposal, plan_trial(session, proposal, LOAD, pairs=3), keep)
        assert seen == [1, 500, 500, 1, 1, 500, 1]
        assert (whole_state(), session.standing()) == (before, earlier)
        assert not trial.invalid and "ethtool -C eth2 rx-usecs 1" in trial.commands.undo


@pytest.mark.parametrize(
    "moment",
    [
        ("run 2/12 (new)", RunPhase.CHANGING),
        ("run 3/12 (new)", RunPhase.RECORDING),
        ("run 4/12 (old)", RunPhase.CHANGING),
    ],
)
async def test_a_stopped_trial_restores_the_host_however_often_it_is_stopped(moment):
    async with demo() as session:
        before, kept, stop = whole_state(), [], asyncio.Event()
        proposal = await proposed(session, f"{USECS}=500", "eth2/channels/combined=4")
        trial = replace(plan_trial(session, proposal, LOAD), tolerate_loss=True)
        task = asyncio.create_task(run_trial(session, proposal, trial, kept.append, at(stop.set, *moment)))
        await stop.wait()
        while task.cancel():
            await asyncio.sleep(0)
        assert task.cancelled() and (whole_state(), session.standing()) == (before, [])
        assert kept[-1].verdict == "invalid"


async def test_a_host_that_cannot_be_restored_says_so_and_undo_works_later():
    async with demo() as session:
        before, proposal = whole_state(), await proposed(session, "eth2/ring/rx=1024")

        def refuse_the_way_back(command):
            if command.line.endswith("rx 512"):
                raise HostError("The root shell is gone.")

        record_commands(session, before=refuse_the_way_back)
        with pytest.raises(HostError, match=r"is not restored.*nictune undo"):
            await run_trial(session, proposal, plan_trial(session, proposal, LOAD))
    async with demo() as session:
        await undo_all(session)
        assert whole_state() == before


async def test_a_change_that_waits_for_a_reboot_is_not_tried():
    async with demo() as session:
        proposal = await proposed(session, f"{USECS}=500")
        steps = tuple(replace(step, risks=(Risk.REBOOT,)) for step in proposal.plan.steps)
        with pytest.raises(InputError, match=f"waits for a reboot cannot be tried: {USECS}"):
            plan_trial(session, replace(proposal, plan=replace(proposal.plan, steps=steps)), LOAD)


async def meddled(session, meddle):
    """A recording, in the middle of which something else acts on the host."""
    machine = session.transport._machine
    listener = at(lambda: meddle(machine, machine.scenario.nics[0]), second=1)
    return await record(session, "run", 5, LOAD, listener)


async def test_a_link_flap_makes_a_run_invalid():
    async with demo() as session:
        snapshot = await meddled(session, lambda machine, card: machine.reset_link(card))
    assert snapshot.invalid == (
        "The link of eth2 flapped during the run.",
        "No packet passed eth2 for 1.0 s of the run.",
    )


@pytest.mark.parametrize("balancer", ["running", "stopped"])
async def test_a_moved_irq_is_drift_unless_irqbalance_is_in_charge(balancer):
    async with demo() as session:
        await apply(session, f"irqbalance={balancer}")
        snapshot = await meddled(session, lambda machine, card: machine.port(card).channels[0].pin(3))
    assert [change.key for change in snapshot.changed_meanwhile] == ["eth2/q0/cpus"]
    drift = ("Settings drifted during the run: eth2/q0/cpus (0 to 3).",)
    assert snapshot.invalid == (() if balancer == "running" else drift)


async def test_an_invalid_run_ends_a_trial_without_a_verdict():
    async with demo() as session:
        machine, proposal = session.transport._machine, await proposed(session, f"{USECS}=500")
        flap = at(lambda: machine.reset_link(machine.scenario.nics[0]), "run 3/12 (new)")
        trial = await run_trial(session, proposal, plan_trial(session, proposal, LOAD), progress=flap)
        assert (trial.verdict, len(trial.runs), session.standing()) == ("invalid", 3, [])
        assert trial.invalid[0] == "Run 3 (new): The link of eth2 flapped during the run."


@pytest.mark.parametrize(
    "ending", [None, asyncio.CancelledError(), ConnectionLost("Gone."), KeyError("a bug")]
)
async def test_however_a_sweep_ends_its_points_are_kept_and_both_hosts_restored(ending):
    def end():
        if ending:
            raise ending

    async with demo() as session:
        before, kept, client = (
            whole_state(),
            [],
            session.transport.client("alpha")._machine.state.ports["eth0"],
        )
        axes = [parse_axis("alpha:eth0/coalesce/rx-usecs=50,100"), parse_axis(f"{USECS}=10,20")]
        sweep = plan_sweep(session, LOAD, axes, {"eth2/ring/rx": "1024"})
        async with open_targets(session, LOAD, keys_of(sweep), Policy()) as targets:
            await preview_sweep(targets, sweep)

            def keep(sweep):
                assert len(session.standing()) == 1, "one undo would restore it"
                kept.append((len(sweep.points), client.rx_usecs, stored()["ports"]["eth2"]["rx_usecs"]))

            running = run_sweep(session, targets, sweep, keep, at(end, "point 4/4"))
            (outcome,) = await asyncio.gather(running, return_exceptions=True)
        assert kept[:3] == [(1, 50, 10), (2, 50, 20), (3, 100, 10)]
        assert (whole_state(), client.rx_usecs) == (before, 1)
        if isinstance(ending, ConnectionLost):
            assert (len(outcome.points), outcome.failure) == (3, "Gone.")


async def test_a_client_that_is_not_restored_is_named_as_the_load_names_it(monkeypatch):
    """`nictune undo` takes that name, and a report's mask knows no other."""
    async with demo() as session:
        client = session.transport.client("inner-hostname")
        monkeypatch.setattr(session.transport, "client", lambda name: client)
        async with open_targets(session, LOAD, ["alpha:eth0/coalesce/rx-usecs"], Policy()) as targets:
            lease = targets.leases["alpha"]
            assert lease.session.host.name == "inner-hostname"

            def refuse(command):
                raise HostError("The root shell is gone.")

            with pytest.raises(HostError, match=r"^alpha is not restored") as failure:
                async with experiment(session, "sweep", [lease]):
                    await targets.switch_to({"alpha:eth0/coalesce/rx-usecs": "50"})
                    record_commands(lease.session, before=refuse)
        assert "inner-hostname" not in str(failure.value)


async def test_a_stop_during_a_change_that_is_refused_still_ends_the_sweep():
    async with demo() as session:
        before, change, sent = whole_state(), session.transport._change, []

        async def refusing(command):
            sent.append(command.line)
            if command.line.endswith("rx-usecs 20"):
                task.cancel()
                return Reply(1, "Invalid argument")
            return await change(command)

        session.transport._change = refusing
        sweep = plan_sweep(session, LOAD, [parse_axis(f"{USECS}=10,20,30,40")], {})
        async with open_targets(session, LOAD, keys_of(sweep), Policy()) as targets:
            task = asyncio.create_task(run_sweep(session, targets, sweep))
            await asyncio.wait([task])
        assert task.cancelled() and whole_state() == before
        assert [line for line in sent if line.endswith(("rx-usecs 30", "rx-usecs 40"))] == []
