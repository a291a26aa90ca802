"""Runs on the traffic that is there: what they measure, and when they do not count."""

import pytest
from msgspec.structs import replace

from nictune.app.reports.trial import trial_json
from nictune.app.workflows.measure.existing_traffic import settled
from nictune.app.workflows.measure.trial import plan_trial, run_trial
from nictune.core.measure.effect import Arm
from nictune.core.measure.trial import TrialRun
from tests.app.workflows.measure.test_harm_watch import NONE, silence
from tests.support.demo_host import at, demo, proposed, record_commands, whole_state

pytestmark = pytest.mark.slow

HARMLESS = "sysctl/net.core.somaxconn=999"
ORDER = (Arm.OLD, Arm.NEW, Arm.NEW, Arm.OLD)


async def tried(session, progress=lambda progress: None, change=HARMLESS, order=ORDER, tolerate_loss=False):
    proposal = await proposed(session, change)
    planned = plan_trial(session, proposal, await settled(session, NONE), pairs=2)
    planned = replace(planned, order=order, tolerate_loss=tolerate_loss)
    return await run_trial(session, proposal, planned, progress=progress)


@pytest.mark.parametrize(("via", "measured"), [("ent0", "ent1 and ent2"), ("ent1", "ent0, ent1 and ent2")])
async def test_our_own_port_is_measured_only_if_the_work_is_there_too(via, measured):
    async with demo("aix") as session:
        session._host = replace(session.host, via=(via,))
        load = await settled(session, NONE)
    assert load.describe() == f"5 s of the existing traffic on {measured}"


async def test_the_figures_are_those_of_the_ports_that_were_named():
    async with demo("aix") as session:
        proposal = await proposed(session, "ent1/attr/intr_time=25")
        planned = plan_trial(session, proposal, replace(NONE, ports=("ent2",)), pairs=2)
        run = (await run_trial(session, proposal, planned)).runs[0]
    assert run.snapshot.ports == ("ent2",)
    assert run.figures["rx"] == pytest.approx(run.snapshot.frames[0].nics["ent2"].rx.packets, rel=0.1)


@pytest.mark.parametrize("tolerate_loss", [False, True])
@pytest.mark.parametrize("moment", [1, 4])
@pytest.mark.parametrize("run", [1, 2, 3, 4])
async def test_a_trial_whose_traffic_dies_is_invalid_and_blames_no_change(run, moment, tolerate_loss):
    async with demo() as session:
        before = whole_state()
        dying = at(lambda: silence(session.transport._machine, "eth2"), f"run {run}/4", second=moment)
        trial = await tried(session, dying, tolerate_loss=tolerate_loss)
        assert whole_state() == before
    assert (trial.verdict, trial.stopped, trial.effect("pps")) == ("invalid", False, None)
    assert "stopped" in trial.invalid[0] and sum(not r.snapshot.invalid for r in trial.runs) == run - 1
    assert sum(len(trial.values(arm, "pps")) for arm in Arm) == run - 1, "the table leaves that run out"


async def test_traffic_that_is_gone_when_an_old_run_begins_is_no_harm_by_the_change():
    async with demo() as session:
        machine = session.transport._machine
        record_commands(session, after=lambda command: "1024" in command.line or silence(machine, "eth2"))
        trial = await tried(session, change="eth2/ring/rx=1024")
    assert (trial.verdict, len(trial.runs)) == ("invalid", 3) and "check the host" in trial.invalid[0]


async def test_a_lone_stall_spoils_its_run():
    async with demo() as session:
        machine = session.transport._machine
        everything = machine._background

        def revive():
            machine.catch_up()
            machine._background = everything
            machine.reroute()

        events = [at(lambda: silence(machine, "eth2"), "run 4/4", second=1), at(revive, "run 4/4", second=3)]
        trial = await tried(session, lambda progress: [event(progress) for event in events])
    assert trial.verdict == "invalid" and "stalled during the run" in trial.invalid[0]


async def test_the_effect_is_the_ratio_of_the_means_beside_it():
    async with demo() as session:
        trial = await tried(session)
    runs = (
        TrialRun(r.arm, {"pps": pps}, r.snapshot)
        for r, pps in zip(trial.runs, (800, 810, 470, 30), strict=True)
    )
    row = trial_json(replace(trial, runs=tuple(runs)))["figures"]["pps"]
    assert row["effect"]["estimate"] == pytest.approx(100 * (row["new"] / row["old"] - 1))
