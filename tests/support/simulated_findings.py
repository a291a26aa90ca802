"""Findings on a simulated host, and their fixes through the real planner."""

from nictune.app.workflows.change import proposals
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.host import findings


async def frames_of(session, seconds=2):
    watcher = session.monitor.subscribe()
    await watcher.read()
    await session.clock.sleep(seconds)
    return [await watcher.read()]


async def found(session):
    """By rule, from a fresh look at the host."""
    await session.refresh()
    return {finding.rule: finding for finding in findings.findings(session, await frames_of(session))}


async def fix(session, finding):
    proposal = proposals.propose(session, findings.stage_fix(session, proposals.Staged(), finding))
    outcome = await carry_out(session, proposal)
    assert outcome.ok and proposal.plan.steps, outcome
