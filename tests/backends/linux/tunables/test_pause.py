import pytest

from tests.support.demo_host import demo, proposed


@pytest.mark.parametrize(
    ("assignments", "warned"),
    [(["rx=off"], True), (["rx=off", "autoneg=off"], False), (["autoneg=off"], False)],
)
async def test_a_pause_setting_that_negotiation_can_overrule_says_so(assignments, warned):
    async with demo() as session:
        (step,) = (await proposed(session, *(f"eth2/pause/{each}" for each in assignments))).plan.steps
    assert ("also set eth2/pause/autoneg=off" in step.comment) == warned
