"""Findings on a simulated host, and their fixes through the real planner."""

from nictune.app.workflows import advise, staging
from nictune.app.workflows.apply import carry_out
from nictune.app.workflows.watch import Watcher


async def frames_of(session, seconds=2):
    watcher = Watcher(session)
    await watcher.tick()
    await session.clock.sleep(seconds)
    return [await watcher.tick()]


async def found(session):
    """By rule, from a fresh look at the host."""
    await session.refresh()
    return {finding.rule: finding for finding in advise.findings(session, await frames_of(session))}


async def fix(session, finding):
    proposal = staging.propose(session, advise.stage_fix(session, staging.Staged(), finding))
    outcome = await carry_out(session, proposal)
    assert outcome.ok and proposal.plan.steps, outcome
