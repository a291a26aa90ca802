import pytest

from nictune.app.workflows import staging
from nictune.app.workflows.apply import carry_out
from nictune.app.workflows.drift import applied_values
from nictune.app.workflows.session import open_session
from nictune.backends.connection import Options
from nictune.core.errors import HostError


@pytest.fixture
async def session():
    async with open_session("demo:server", Options(hurry=True)) as session:
        yield session


@pytest.fixture
def nic(session):
    return max(session.host.nics, key=lambda nic: len(nic.queues)).name


async def apply(session, *assignments):
    staged = await staging.assign_all(session, staging.Staged(), assignments)
    return await carry_out(session, staging.propose(session, staged))


async def test_a_change_after_which_the_link_stays_down_is_rolled_back(session, nic):
    async def link_stays_down_once(host, step):
        del session.platform.settle
        raise HostError("The link did not come back.")

    before = session.host.restorable()
    session.platform.settle = link_stays_down_once
    outcome = await apply(session, (f"{nic}/ring/rx", "2048"))
    assert not outcome.ok and "Rolled back in 1 step" in outcome.summary
    await session.refresh()
    assert session.host.restorable() == before


async def test_a_step_that_only_prepares_another_does_not_count_as_applied(session, nic):
    await apply(session, (f"{nic}/rss/spread", "equal 6"))
    outcome = await apply(session, (f"{nic}/channels/combined", "5"))
    assert outcome.results[0].line == f"ethtool -X {nic} default"
    assert applied_values(session) == {f"{nic}/channels/combined": "5"}


async def test_one_stale_reading_does_not_fail_a_pin(session, nic):
    async def reads_the_old_value(host, step):
        return host

    session.platform.settle = reads_the_old_value
    outcome = await apply(session, ("irqbalance", "stopped"), (f"{nic}/q0/cpus", "13"))
    assert outcome.ok and session.host.value(f"{nic}/q0/cpus") == "13"
