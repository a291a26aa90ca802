"""Freeing a queue that a full CPU keeps. The simulator's queues always move, so its frames are doctored."""

import pytest
from msgspec.structs import replace

from nictune.app.workflows.change import moves
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.proposals import Staged, propose
from nictune.app.workflows.change.undo import propose_undo
from nictune.app.workflows.measure.recorder import record
from nictune.core.change.command import Write
from nictune.core.change.plan import Balancer, Policy, Status
from nictune.core.counters.frame import CpuLoad
from nictune.core.counters.keys import HANDLED, cpu_subject
from tests.support.demo_host import demo

PIN, RPS, SPREAD = "eth2/q1/cpus", "eth2/rx1/rps", "eth2/rss/spread"


def stick(monkeypatch, cpu, freed_by):
    """q1 stays on that CPU until one of these settings has been changed."""
    look, freed = moves.look, []

    async def doctored(session, nics, seconds):
        frame, host = await look(session, nics, seconds), session.host
        freed.extend(key for key in freed_by if host.value(key) not in ("none", "default"))
        if freed:
            return frame
        loads = dict.fromkeys(host.cpus(PIN), CpuLoad(0, 0)) | {cpu: CpuLoad(100, 100)}
        return replace(frame, cpus=frame.cpus | loads, interrupts=dict(frame.interrupts) | {"eth2/q1": {}})

    monkeypatch.setattr(moves, "look", doctored)


async def pin(session):
    proposal, reported = propose(session, Staged({PIN: "4"}, Policy(Balancer.STOP))), []
    return proposal, await carry_out(session, proposal, reported.append), reported


@pytest.mark.parametrize(("freed_by", "stages"), [(RPS, 1), (SPREAD, 2)])
async def test_the_gentlest_release_that_works_is_the_last_to_run(monkeypatch, freed_by, stages):
    stick(monkeypatch, 0, [freed_by])
    async with demo() as session:
        before = session.host.values()
        proposal, outcome, reported = await pin(session)
        previewed = [
            getattr(each, way).command.line
            for stage in range(1, stages + 1)
            for way in ("there", "back")
            for each in proposal.plan.releases
            if each.stage == stage
        ]
        ran = [result.line for result in outcome.results[2:]]
        assert ran == previewed and all(line in proposal.plan.text() for line in ran)
        assert [result.status for result in reported if result.key == PIN] == [Status.PENDING, Status.APPLIED]
        assert outcome.ok and "pending" not in outcome.summary and "not moved" not in outcome.summary
        assert session.journal.entries()[-1].results == outcome.results
        await session.refresh()
        changed = {key for key, value in session.host.values().items() if value != before.get(key, value)}
        assert changed == {PIN, "irqbalance"} and not session.ledger.timers


async def test_the_queues_that_stay_on_the_full_cpu_make_way_and_burden_no_cpu_but_the_new_one():
    async with demo() as session:
        releases = session.platform.plan(session.host, {PIN: "4"}).releases
        steered = {c.key: c.new for each in releases if each.stage == 1 for c in each.there.changes}
        assert steered == {RPS: "4", "eth2/rx0/rps": "4", "eth2/rx3/rps": "4"}
        assert {each.queues for each in releases} == {("eth2/q1",)}


async def test_a_backlog_that_drains_on_the_new_cpu_does_not_pass_for_the_move(monkeypatch):
    stick(monkeypatch, 0, [SPREAD])
    look, draining = moves.look, []

    async def doctored(session, nics, seconds):
        frame = await look(session, nics, seconds)
        if session.host.value(RPS) != "none":
            draining[:] = ["one look", "and another"]
        elif draining:
            draining.pop()
            handled = frame.events[HANDLED] | {cpu_subject(4): 10**8}
            cpus, events = frame.cpus | {4: CpuLoad(100, 100)}, frame.events | {HANDLED: handled}
            return replace(frame, cpus=cpus, events=events)
        return frame

    monkeypatch.setattr(moves, "look", doctored)
    async with demo() as session:
        _, outcome, _ = await pin(session)
        assert [result.key for result in outcome.results].count(SPREAD) == 2


async def test_a_queue_that_a_glance_found_silent_has_not_moved_for_raising_an_interrupt(monkeypatch):
    stick(monkeypatch, 0, [RPS])
    look, glances = moves.look, []

    async def doctored(session, nics, seconds):
        frame = await look(session, nics, seconds)
        glances.append(seconds)
        in_vain = {"eth2/q1": {4: 100.0}} if len(glances) == 2 else {}
        return replace(frame, interrupts=dict(frame.interrupts) | in_vain)

    monkeypatch.setattr(moves, "look", doctored)
    async with demo() as session:
        _, outcome, _ = await pin(session)
        assert [result.key for result in outcome.results].count(RPS) == 2


@pytest.mark.parametrize("misread", [1, 2], ids=["before the pin", "after the pin"])
async def test_a_glance_that_finds_the_cpu_nearly_full_does_not_pass_for_the_move(monkeypatch, misread):
    stick(monkeypatch, 0, [RPS])
    look, glances = moves.look, []

    async def doctored(session, nics, seconds):
        frame = await look(session, nics, seconds)
        glances.append(seconds)
        return replace(frame, cpus=frame.cpus | {0: CpuLoad(80, 80)}) if len(glances) == misread else frame

    monkeypatch.setattr(moves, "look", doctored)
    async with demo() as session:
        _, outcome, _ = await pin(session)
        assert outcome.ok and [result.key for result in outcome.results].count(RPS) == 2


async def test_neighbours_that_move_after_the_preview_neither_refuse_the_plan_nor_add_to_it(monkeypatch):
    stick(monkeypatch, 0, [RPS])
    async with demo() as session:
        proposal = propose(session, Staged({PIN: "4"}, Policy(Balancer.STOP)))
        for queue, cpu in ((0, "2"), (2, "0")):
            irq = session.host.nic("eth2").queues[queue].irq
            await session.transport.change(Write(f"/proc/irq/{irq}/smp_affinity_list", cpu))
        outcome = await carry_out(session, proposal)
        assert outcome.ok and {r.key for r in outcome.results} == {"irqbalance", PIN, RPS, "eth2/rx3/rps"}


async def test_a_queue_that_moves_by_itself_needs_no_release():
    async with demo() as session:
        _, outcome, reported = await pin(session)
        assert [result.status for result in reported] == [Status.APPLIED] * 2 and len(outcome.results) == 2


async def test_a_queue_that_nothing_frees_stays_pending_and_spoils_a_run(monkeypatch):
    stick(monkeypatch, 0, [])
    async with demo() as session:
        _, outcome, _ = await pin(session)
        assert (
            "1 pending" in outcome.summary and "eth2 q1 is pinned to 4, still polled on 0" in outcome.summary
        )
        assert (session.host.value(RPS), session.host.value(SPREAD)) == ("none", "default")
        assert "has not taken effect" in " ".join((await record(session, "", 1)).invalid)
        monkeypatch.undo()
        assert (await record(session, "", 1)).invalid == ()


async def test_an_undo_frees_the_queue_too(monkeypatch):
    async with demo() as session:
        await pin(session)
        stick(monkeypatch, 4, [RPS])
        outcome = await carry_out(session, await propose_undo(session, session.standing()))
        assert outcome.ok and [result.key for result in outcome.results].count(RPS) == 2
        assert not session.standing() and session.host.value(RPS) == "none"


async def test_rss_keeps_half_of_the_queues_and_a_reset_or_a_wider_mask_needs_no_release():
    async with demo() as session:
        host, plan = session.host, session.platform.plan
        spread = plan(
            host, {queue.cpus_key: "15" if queue.index else "14" for queue in host.nic("eth2").queues}
        )
        tables = [each.there.changes[0].new.split()[1:] for each in spread.releases if each.stage > 1]
        assert len(tables) == 2 and all(table.count("1") >= 4 for table in tables)
        assert (
            plan(host, {PIN: "0-15"}).releases
            == plan(host, {PIN: "4", "eth2/ring/rx": "1024"}).releases
            == ()
        )
