from itertools import count

import pytest

from nictune.app.workflows.change.apply import ApplyControl, carry_out
from nictune.app.workflows.host.drift import applied_values
from nictune.core.errors import HostError
from tests.support.demo_host import apply, demo, proposed, undo_all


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


def misread_once(session, key, skipped, shown):
    """One reading of the pin catches its IRQ moving. The list that is returned holds the pin it hid."""
    queue = next(queue for queue in session.host.queues if queue.cpus_key == key)
    path, old = f"/proc/irq/{queue.irq}/smp_affinity_list", session.host.value(key)
    ask, readings, hidden = session.transport.ask, count(), []

    async def asks(requests):
        answers = await ask(requests)
        if answers.files.get(path, old) != old and next(readings) == skipped:
            hidden.append(answers.files[path])
            answers.files[path] = shown.format(old=old)
        return answers

    session.transport.ask = asks
    return hidden


async def stop_after_two_pins(session, pins):
    control = ApplyControl()
    results = []

    def report(result):
        results.append(result)
        if len(results) == 2:
            control.stop.set()

    outcome = await carry_out(session, await proposed(session, *pins), report, control)
    assert outcome.summary == "Stopped. Rolled back in 2 steps: the host is as before."


async def apply_and_undo(session, pins):
    assert (await apply(session, *pins)).ok
    assert (await undo_all(session)).ok


@pytest.mark.parametrize("shown", ["{old}", ""])
@pytest.mark.parametrize("take_back", [stop_after_two_pins, apply_and_undo])
async def test_a_pin_is_taken_back_whichever_reading_catches_its_irq_moving(take_back, shown):
    for skipped in count():
        async with demo("router") as session:
            before = session.host.restorable()
            hidden = misread_once(session, "eth0/q0/cpus", skipped, shown)
            await take_back(session, ["eth0/q0/cpus=4", "eth0/q1/cpus=5"])
            await session.refresh()
            assert session.host.restorable() == before and not session.standing()
        if not hidden:
            break
    assert skipped >= 3
