import subprocess
import sys

import pytest

from nictune.app.files.journal import Journal
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.lock import locked
from nictune.app.workflows.host.drift import find_drift
from nictune.app.workflows.host.settings_poll import SETTINGS_SECONDS
from nictune.backends.transports.requests import Reply
from nictune.core.change.command import Run, Write
from nictune.core.errors import ConnectionLost, NictuneError
from tests.support.demo_host import apply, demo, proposed, record_commands, undo_all, whole_state

PLAIN = ("eth2/q0/cpus=4", "eth2/rx1/rps=4-7", "sysctl/net.core.somaxconn=99", "process/kvstore/cpus=5")
RESHAPING = ("eth2/channels/combined=6", "eth2/q0/cpus=4", "eth2/offload/tx=off")


class Crash(BaseException):
    """Nothing catches it, so nothing is tidied up."""


def at_command(number, error):
    seen = []

    def hook(command):
        seen.append(command)
        if len(seen) == number:
            raise error

    return hook


@pytest.fixture
async def session():
    async with demo() as session:
        yield session


async def test_the_commands_run_are_the_commands_previewed(session):
    proposal = await proposed(session, *PLAIN)
    lines = [line for line in proposal.plan.text().splitlines() if line not in proposal.plan.release_lines]
    previewed = [line.partition("  #")[0].rstrip() for line in lines]
    sent = record_commands(session)
    assert (await carry_out(session, proposal)).ok
    assert sent == previewed and len(sent) == 5


async def test_a_looked_up_irq_is_all_that_differs_from_the_preview(session):
    proposal = await proposed(session, "eth2/channels/combined=10", "eth2/q9/cpus=4")
    sent = record_commands(session)
    await carry_out(session, proposal)
    assert sent == [line.replace("$(irq_of eth2 q9)", "57") for line in proposal.plan.lines]


async def test_nothing_runs_if_the_host_changed_since_the_preview(session):
    proposal = await proposed(session, *PLAIN)
    await session.transport.change(Run(("systemctl", "stop", "irqbalance")))
    sent = record_commands(session)
    with pytest.raises(NictuneError, match="changed since the preview"):
        await carry_out(session, proposal)
    assert not sent


async def test_each_step_is_on_disk_before_it_runs(session):
    on_disk = []
    sent = record_commands(
        session, lambda command: on_disk.append(Journal(session.journal.path).entries()[-1].results[-1].line)
    )
    await apply(session, *RESHAPING)
    assert on_disk == sent and len(sent) == 4


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(
    ("changes", "step"), [*((PLAIN, n) for n in range(1, 6)), *((RESHAPING, n) for n in range(1, 5))]
)
async def test_a_crash_at_any_step_is_undone_by_a_new_session(session, changes, step, when):
    start = whole_state()
    record_commands(session, **{when: at_command(step, Crash)})
    with pytest.raises(Crash):
        await apply(session, *changes)
    async with demo() as again:
        assert (await undo_all(again)).ok and not again.standing()
    assert whole_state() == start


@pytest.mark.parametrize("step", range(1, 6))
async def test_a_crash_during_an_undo_is_undone_too(session, step):
    start = whole_state()
    await apply(session, *RESHAPING)
    record_commands(session, after=at_command(step, Crash))
    with pytest.raises(Crash):
        await undo_all(session)
    async with demo() as again:
        assert (await undo_all(again)).ok
    assert whole_state() == start


@pytest.mark.parametrize("room", range(3))
async def test_no_step_runs_that_a_full_journal_did_not_take(session, room):
    """The records are: began, step, result."""
    append, taken = session.journal.append, []
    session.journal.path.parent.mkdir(parents=True)

    def filling(record):
        if len(taken) == room:
            session.journal.path = session.journal.path.parent
        append(record)
        taken.append(record)

    session.journal.append = filling
    sent = record_commands(session)
    with pytest.raises(NictuneError, match="Cannot write the journal"):
        await apply(session, *PLAIN)
    assert len(sent) == room // 2


async def test_no_step_runs_without_a_folder_for_the_journal(session):
    session.journal.path.parent.touch()
    sent = record_commands(session)
    with pytest.raises(NictuneError, match=r"Cannot write the journal.*XDG_STATE_HOME"):
        await apply(session, *PLAIN)
    assert not sent


@pytest.mark.slow
async def test_another_process_holds_the_host_until_it_dies(session):
    holder = """if True:
        import asyncio
        from nictune.app.workflows.change.lock import locked
        from tests.support.demo_host import demo

        async def hold():
            async with demo() as session, locked(session, "trial"):
                input("held\\n")

        asyncio.run(hold())"""
    command = [sys.executable, "-c", holder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(NictuneError, match=r"Another nictune is changing this host: trial by \S+@"):
            await apply(session, *PLAIN)
        other.kill()
    assert (await apply(session, *PLAIN)).ok


@pytest.mark.slow
async def test_two_processes_share_one_journal(session):
    start = whole_state()
    await apply(session, "eth2/mtu=9000")
    program = "from nictune.app.cli.main import main; main()"
    words = ["apply", "demo:server", "--yes", "--set", "eth2/mtu=4000"]
    subprocess.run([sys.executable, "-c", program, *words], check=True, capture_output=True)
    await apply(session, "eth2/ring/rx=1024")
    assert [entry.after["eth2/mtu"] for entry in session.standing()] == ["9000", "4000", "4000"]
    await undo_all(session)
    assert whole_state() == start


async def test_a_failure_halfway_is_rolled_back_and_accounted_for(session):
    start, change = whole_state(), session.transport._change

    async def refusing(command):
        return Reply(1, "Input/output error") if "/proc/irq/" in command.line else await change(command)

    session.transport._change = refusing
    outcome = await apply(session, "eth2/ring/rx=1024", "eth2/q0/cpus=4", "eth2/rx1/rps=4")
    assert [result.status for result in outcome.results] == ["applied", "applied", "refused", "not run"]
    assert not outcome.ok and "Step 3 of 4 failed" in outcome.summary and "Rolled back" in outcome.summary
    assert whole_state() == start and not session.standing()


@pytest.mark.parametrize(("when", "status"), [("before", "unknown"), ("after", "applied")])
async def test_a_command_is_never_sent_again_after_a_lost_connection(session, when, status):
    tried, lose = [], at_command(2, ConnectionLost("No answer."))
    record_commands(session, **{when: lose})
    record_commands(session, tried.append)
    outcome = await apply(session, "eth2/q0/cpus=4")
    assert tried.count(Write("/proc/irq/48/smp_affinity_list", "4")) == 1
    assert outcome.results[1].status == status and outcome.ok == (when == "after")


async def test_drift_is_found_with_its_cause_but_not_during_a_plan(session):
    await apply(session, "eth2/q0/cpus=4", "sysctl/net.core.netdev_budget=600")
    watcher = session.monitor.subscribe()
    await watcher.read()
    assert not find_drift(session)
    await session.transport.change(Run(("sysctl", "-w", "net.core.netdev_budget=50")))
    await session.clock.sleep(SETTINGS_SECONDS)
    await watcher.read()
    (drift,) = find_drift(session)
    assert (drift.key, drift.ours, drift.now) == ("sysctl/net.core.netdev_budget", "600", "50")
    assert "tuned" in drift.cause
    async with demo() as other, locked(other, "apply"):
        await session.transport.change(Run(("sysctl", "-w", "net.core.netdev_budget=60")))
        await session.clock.sleep(SETTINGS_SECONDS)
        await watcher.read()
        assert not find_drift(session)
    await watcher.read()
    assert [drift.now for drift in find_drift(session)] == ["60"]


async def test_a_watcher_reconnects_and_makes_no_frame_across_the_gap(session):
    async def lost(requests):
        raise ConnectionLost("No answer.")

    async def connect():
        del session.transport.ask

    watcher = session.monitor.subscribe()
    await watcher.read()
    session.transport.ask, session.transport.connect = lost, connect
    with pytest.raises(ConnectionLost):
        await watcher.read()
    await session.clock.sleep(5)
    assert await watcher.read() is None
    await session.clock.sleep(1)
    assert (await watcher.read()).seconds == pytest.approx(1)
