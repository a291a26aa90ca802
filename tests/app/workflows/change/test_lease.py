"""The lock, the host's record and the lease, on a demo host. tests/app/local has them on a real kernel."""

import asyncio
import subprocess
import time
from contextlib import asynccontextmanager

import pytest

from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.export import export
from nictune.app.workflows.change.lease import LEASE_SECONDS, Lease, experiment, require_ready
from nictune.app.workflows.change.proposals import Staged
from nictune.app.workflows.change.undo import propose_undo
from nictune.app.workflows.host.settings_poll import SETTINGS_SECONDS
from nictune.app.workflows.measure.recorder import record
from nictune.core.errors import HostError, NictuneError
from tests.support.demo_host import apply, demo, proposed, record_commands, stored, undo_all, whole_state
from tests.support.terminal import NICTUNE

USECS = "eth2/coalesce/rx-usecs"


@asynccontextmanager
async def trying(*assignments):
    async with demo() as session:
        lease = Lease(session)
        async with experiment(session, "trial", [lease]):
            await lease.apply(await proposed(session, *assignments))
            yield lease


async def leave_behind(*assignments):
    """An experiment ends without its restoring commands having reached the host."""

    def lose(command):
        raise HostError("The root shell is gone.")

    with pytest.raises(HostError, match="is not restored"):
        async with trying(*assignments) as lease:
            record_commands(lease.session, before=lose)


@pytest.fixture
def later(monkeypatch):
    now = time.time
    return lambda: monkeypatch.setattr(time, "time", lambda: now() + LEASE_SECONDS + 1)


@pytest.mark.slow
def test_two_trials_at_once_leave_the_host_as_it_was():
    words = [NICTUNE, "trial", "demo:server", "--yes", "--pairs", "2", "--set"]
    subprocess.run([NICTUNE, "show", "demo:server"], check=True, capture_output=True)
    start = whole_state()
    trials = [
        subprocess.Popen([*words, f"{USECS}={n}"], stderr=subprocess.PIPE, text=True) for n in (50, 200)
    ]
    for trial in trials:
        said = trial.communicate()[1]
        assert trial.returncode == 0 or "Another nictune is changing this host: trial by" in said, said
    assert whole_state() == start and 0 in [trial.returncode for trial in trials]


@pytest.mark.parametrize("value", [9, 50])
async def test_nobody_applies_during_an_experiment_not_even_its_own_value(value):
    async with trying(f"{USECS}=50") as lease, demo() as other:
        assert "trial by" in other.caution()
        for session in (other, lease.session):
            with pytest.raises(NictuneError, match="Another nictune"):
                await apply(session, f"{USECS}={value}")
    assert stored()["ports"]["eth2"]["rx_usecs"] == 1


async def test_an_export_is_as_if_no_experiment_had_run():
    async with demo() as session:
        await apply(session, "eth2/q7/cpus=4", f"{USECS}=20")
        expected = (await export(session, Staged(), "profile", with_applied=True)).text
    await leave_behind("eth2/channels/combined=2", f"{USECS}=500")
    async with demo() as session:
        assert (await export(session, Staged(), "profile", with_applied=True)).text == expected


async def test_what_is_left_behind_bars_experiments_until_the_lease_has_run_out(later):
    async with demo():
        start = whole_state()
    await leave_behind(f"{USECS}=500")
    async with demo() as session:
        assert f"{USECS}=500" in session.caution()
        assert f"{USECS}=500" in (await record(session, "before", 1)).invalid[0]
        with pytest.raises(NictuneError, match="Nothing is measured on top of it"):
            require_ready(session)
    later()
    async with demo() as session:
        assert (whole_state(), session.caution(), session.standing()) == (start, "", [])
        assert (await apply(session, f"{USECS}=500")).ok  # the very value, on purpose this time
        assert (session.caution(), len(session.standing())) == ("", 1)


async def test_a_console_that_is_open_sees_the_lease_run_out(later):
    await leave_behind(f"{USECS}=500")
    async with demo() as session:
        watcher = session.monitor.subscribe()
        await watcher.read()
        assert session.caution()
        later()
        for _ in range(2):
            await session.clock.sleep(SETTINGS_SECONDS)
            await watcher.read()
        assert (session.caution(), session.host.value(USECS)) == ("", "1")


async def test_a_timer_that_says_it_has_restored_the_host_is_not_taken_at_its_word(later):
    await leave_behind(f"{USECS}=500")
    async with demo() as session:
        with session.transport.ledger.edited() as folder:
            for timer in folder.timers.values():
                timer.settings = None
    later()
    async with demo() as session:
        assert session.ledger.restored and f"{USECS}=500" in session.caution()
        await undo_all(session)
    assert stored()["ports"]["eth2"]["rx_usecs"] == 1


async def test_a_run_that_begins_after_the_lease_has_run_out_does_not_count():
    async with trying(f"{USECS}=500") as lease:
        session = lease.session
        assert not (await record(session, "new", 1)).invalid
        await (await lease.arm()).expire()
        assert (await record(session, "new", 1)).invalid == (
            f"What was to be measured is no longer in force: {USECS}.",
        )
        with pytest.raises(HostError, match="has restored itself"):
            await lease.restore()


def test_undo_unfinished_takes_back_only_what_nobody_meant_to_stay(nictune, later):
    nictune(f"apply demo:server --yes --set {USECS}=8")
    assert "Nothing is unfinished" in nictune("undo demo:server --unfinished --yes").out
    asyncio.run(leave_behind(f"{USECS}=500"))
    assert "This takes back the trial of" in nictune("undo demo:server --unfinished --yes").out
    nictune(f"apply demo:server --yes --set {USECS}=9")
    later()
    assert "warning" not in nictune("show demo:server").err
    assert stored()["ports"]["eth2"]["rx_usecs"] == 9


async def test_undoing_an_older_change_that_was_cut_short_keeps_a_later_one():
    class Crash(BaseException):
        pass

    def crash(command):
        if "rx-usecs" in command.line:
            raise Crash

    async with demo() as session:
        record_commands(session, after=crash)
        with pytest.raises(Crash):
            await apply(session, "eth2/ring/rx=1024", f"{USECS}=50")
    async with demo() as session:
        await apply(session, f"{USECS}=70")
        outcome = await carry_out(session, await propose_undo(session, session.standing()[:1]))
        port = stored()["ports"]["eth2"]
        assert (port["rx_ring"], port["rx_usecs"]) == (512, 70) and "Left alone" in outcome.summary
        assert (await undo_all(session)).ok
    assert stored()["ports"]["eth2"]["rx_usecs"] == 1


async def test_an_undo_is_not_run_over_a_change_that_came_after_its_preview():
    async with demo() as session, demo() as other:
        await apply(session, f"{USECS}=50")
        proposal = await propose_undo(session, session.standing())
        await apply(other, f"{USECS}=70")
        with pytest.raises(NictuneError, match="changed since the preview"):
            await carry_out(session, proposal)
    assert stored()["ports"]["eth2"]["rx_usecs"] == 70


async def test_a_host_that_has_been_renamed_still_has_its_undo(tmp_path):
    async with demo() as session:
        start = whole_state()
        await apply(session, f"{USECS}=50")
    async with demo() as session:
        session.journal = type(session.journal)(tmp_path / "another-name.jsonl")
        await undo_all(session)
    assert whole_state() == start
