"""A search on each study's host, judged on the noise-free model.

NICTUNE_TEST_SCALE=3 makes the check of docs/tuning.md, with each study's own load and the default budget.
Without it there is one seed, a load of 1 s, a short budget and only the kinds of setting that the study
changed, and only the smallest study starts from its best.
"""

import pytest
from msgspec.structs import replace

from nictune.app.files.demos import DemoFiles
from nictune.app.workflows.measure.search import plan_tuning, run_tuning, with_consent
from nictune.backends.demos import own_goal, own_load
from nictune.core.search.factors import Kind
from tests.support.demo_host import demo
from tests.support.scale import SCALE
from tests.support.studies import TUNED, change, true_score

FULL = SCALE > 1
SEEDS = range(1, 1 + SCALE)
MISSES = len(SEEDS) // 10

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600 * len(SEEDS))]

# In two studies the search does better still with a delay that the study did not choose.
BEST = {
    "router": TUNED["router"],
    "aix": [*TUNED["aix"], "ent1/attr/intr_time=200"],
    "coalescing": ["eth2/coalesce/rx-usecs=10"],
    "numa": TUNED["numa"],
}
STUDIED = {
    "router": [Kind.PLACEMENT],
    "aix": [Kind.PLACEMENT, Kind.TUNABLES],
    "coalescing": [Kind.COALESCING],
    "numa": [Kind.PLACEMENT],
}


async def search(name, seed):
    async with demo(f"{name}@{seed}") as session:
        load, goal = own_load(session.transport), own_goal(session.transport)
        if FULL:
            planned = plan_tuning(session, load, goal)
        else:
            planned = plan_tuning(session, replace(load, seconds=1, warmup=0), goal, 0.5, STUDIED[name])
        done = await run_tuning(session, with_consent(planned, resets=True, restricted=True))
    assert not done.invalid and done.spent <= done.budget
    return done


@pytest.mark.long
@pytest.mark.parametrize("name", TUNED)
async def test_from_the_untuned_state_it_does_as_well_as_the_study(name):
    untuned = await true_score(name)
    await change(name, *TUNED[name])
    study, shares = await true_score(name), []
    assert untuned <= 0.9 * study
    for seed in SEEDS:
        DemoFiles().reset(name)
        if settings := (await search(name, seed)).settings:
            await change(name, *(f"{key}={value}" for key, value in settings.items()))
        shares.append(await true_score(name) / study)
    print(f"\n{name}: untuned {untuned / study:.1%}; reached", *(f"{share:.1%}" for share in shares))
    assert sum(share < 0.98 for share in shares) <= MISSES


@pytest.mark.parametrize("name", BEST if FULL else ["coalescing"])
async def test_from_the_best_state_it_claims_nothing(name):
    await change(name, *BEST[name])
    results = [await search(name, seed) for seed in SEEDS]
    claims = [done.trial.label for done in results if done.verdict == "better"]
    print(f"\n{name}: {sum(bool(done.trial) for done in results)} went to a trial; claims: {claims}")
    assert len(claims) <= MISSES
