import pytest

from nictune.app.workflows.host.drift import applied_values
from nictune.core.errors import HostError
from tests.support.demo_host import apply, demo


@pytest.fixture
async def session():
    async with demo() as session:
        yield session


async def test_a_change_after_which_the_link_stays_down_is_rolled_back(session):
    async def link_stays_down_once(host, step):
        del session.platform.settle
        raise HostError("The link did not come back.")

    before = session.host.restorable()
    session.platform.settle = link_stays_down_once
    outcome = await apply(session, "eth2/ring/rx=2048")
    assert not outcome.ok and "Rolled back in 1 step" in outcome.summary
    await session.refresh()
    assert session.host.restorable() == before


async def test_a_step_that_only_prepares_another_does_not_count_as_applied(session):
    await apply(session, "eth2/rss/spread=equal 6")
    outcome = await apply(session, "eth2/channels/combined=5")
    assert outcome.results[0].line == "ethtool -X eth2 default"
    assert applied_values(session) == {"eth2/channels/combined": "5"}


async def test_one_stale_reading_does_not_fail_a_pin(session):
    async def reads_the_old_value(host, step):
        return host

    session.platform.settle = reads_the_old_value
    outcome = await apply(session, "irqbalance=stopped", "eth2/q0/cpus=13")
    assert outcome.ok and session.host.value("eth2/q0/cpus") == "13"
