"""Freeing a queue that a full CPU keeps. The simulator's queues always move, so its frames are doctored."""

import pytest
from msgspec.structs import replace

from nictune.app.workflows.change import moves
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.proposals import Staged, propose
from nictune.app.workflows.change.undo import propose_undo
from nictune.app.workflows.measure.recorder import record
from nictune.core.change.plan import Balancer, Policy, Status
from nictune.core.counters.frame import CpuLoad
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
        return replace(frame, cpus=frame.cpus | loads, interrupts=frame.interrupts | {"eth2/q1": {}})

    monkeypatch.setattr(moves, "look", doctored)


async def pin(session):
    proposal, reported = propose(session, Staged({PIN: "4"}, Policy(Balancer.STOP))), []
    return proposal, await carry_out(session, proposal, reported.append), reported


@pytest.mark.parametrize(("freed_by", "releases"), [(RPS, 1), (SPREAD, 2)])
async def test_the_gentlest_release_that_works_is_the_last_to_run(monkeypatch, freed_by, releases):
    stick(monkeypatch, 0, [freed_by])
    async with demo() as session:
        before = session.host.values()
        proposal, outcome, reported = await pin(session)
        previewed = [step.command.line for each in proposal.plan.releases for step in (each.there, each.back)]
        ran = [result.line for result in outcome.results[2:]]
        assert ran == previewed[: 2 * releases] and all(line in proposal.plan.text() for line in ran)
        assert [result.status for result in reported if result.key == PIN] == [Status.PENDING, Status.APPLIED]
        assert outcome.ok and "pending" not in outcome.summary and "not moved" not in outcome.summary
        assert session.journal.entries()[-1].results == outcome.results
        await session.refresh()
        changed = {key for key, value in session.host.values().items() if value != before.get(key, value)}
        assert changed == {PIN, "irqbalance"} and not session.ledger.timers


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
