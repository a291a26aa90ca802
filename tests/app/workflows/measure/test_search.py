"""A tuning on a demo host: what it may touch, its time, its honesty, and that every ending restores it."""

import asyncio

import pytest
from msgspec.structs import replace

from nictune.app.workflows.host.activity import RunPhase
from nictune.app.workflows.measure import harm_watch
from nictune.app.workflows.measure.search import plan_tuning, run_tuning, with_consent
from nictune.backends.demos import own_load
from nictune.core.errors import ConnectionLost, HostError, InputError
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.search.factors import Kind
from tests.support.demo_host import apply, at, demo, record_commands, stored, undo_all, whole_state

pytestmark = pytest.mark.slow

USECS = "eth2/coalesce/rx-usecs"


def planned(session, minutes=1, kinds=(Kind.COALESCING,), resets=True, seconds=1):
    load = replace(own_load(session.transport), seconds=seconds, warmup=0)
    return with_consent(plan_tuning(session, load, minutes=minutes, kinds=kinds), resets)


async def test_the_winner_is_confirmed_by_new_runs_and_the_host_ends_as_it_began():
    async with demo("coalescing") as session:
        await apply(session, "eth2/ring/rx=1024")
        before, earlier, seen = whole_state("coalescing"), session.standing(), {}

        def keep(tuning):
            assert len(session.standing()) <= 2, "one undo would take back what is being measured"
            if tuning.trial and tuning.trial.runs:
                seen.setdefault(len(tuning.trial.runs), stored("coalescing")["ports"]["eth2"]["rx_usecs"])

        done = await run_tuning(session, planned(session, minutes=2), keep)
        assert (whole_state("coalescing"), session.standing()) == (before, earlier)
    assert done.verdict == "better" and done.settings in ({USECS: "5"}, {USECS: "10"})
    won = int(done.settings[USECS])
    assert list(seen.values()) == [1, won, won, 1] * 3


async def test_a_lucky_run_does_not_win(monkeypatch):
    real = harm_watch.record

    async def flattering(session, *arguments, **options):
        """The search, and only the search, sees a poor setting do three times as well as it does."""
        snapshot = await real(session, *arguments, **options)
        factor = 3 if session.host.value(USECS) == "50" and not snapshot.label else 1
        clients = tuple(replace(client, rate=client.rate * factor) for client in snapshot.load.clients)
        return replace(snapshot, load=replace(snapshot.load, clients=clients))

    monkeypatch.setattr(harm_watch, "record", flattering)
    async with demo("coalescing") as session:
        await apply(session, f"{USECS}=10")
        done = await run_tuning(session, planned(session))
    assert done.winner.settings == {USECS: "50"} and done.trial.verdict == "worse"
    assert (done.verdict, done.settings, done.objection) == ("inconclusive", {}, "did not hold up")


@pytest.mark.parametrize("resets", [False, True])
async def test_no_link_is_reset_without_consent(resets):
    async with demo() as session:
        load, sent = (
            LoadSpec("198.18.2.2", (Client("alpha", 16),), seconds=1, warmup=0),
            record_commands(session),
        )
        flaps = session.host.nic("eth2").link_changes
        done = await run_tuning(session, with_consent(plan_tuning(session, load, minutes=0.5), resets))
        await session.refresh()
        assert any("smp_affinity" in line for line in sent)
        assert any(line.startswith("ethtool -C") for line in sent) is resets
        assert resets or session.host.nic("eth2").link_changes == flaps
        assert any("resets the link" in line for line in done.untried) is not resets


async def test_only_the_allowed_kinds_are_touched():
    async with demo("coalescing") as session:
        sent = record_commands(session)
        await run_tuning(session, planned(session, kinds=(Kind.RINGS,)))
    assert sent and all(line.startswith("ethtool -G eth2 rx ") for line in sent)


async def test_nothing_to_try_is_not_passed_off_as_nothing_better():
    async with demo("coalescing") as session:
        done = await run_tuning(session, planned(session, resets=False))
    assert done.verdict == "invalid" and f"Not tried (resets the link): {USECS}" in done.invalid[0]


async def test_what_waits_for_a_reboot_is_named_and_never_run():
    async with demo("aix") as session:
        sent = record_commands(session)
        done = await run_tuning(session, planned(session, 0.5, (Kind.QUEUES, Kind.RINGS, Kind.COALESCING)))
    assert sent and all(line.startswith("chdev -l ent1 -a intr_time=") and "-P" not in line for line in sent)
    assert "waits for a reboot" in done.untried[0] and "ent1/attr/queues_rx" in done.untried[0]


@pytest.mark.parametrize(
    ("lag", "since", "verdict"),
    [(2, 0, "better"), (1.5, 60, "better"), (9, 60, "invalid"), (16, 0, "invalid")],
)
async def test_the_budget_holds_however_slow_the_host_is_or_becomes(lag, since, verdict):
    async with demo("coalescing") as session:
        clock, sleep, before = session.clock, session.clock.sleep, whole_state("coalescing")
        began, refresh = clock.now(), session.refresh

        async def slowly():
            await sleep(lag * (clock.now() - began >= since))
            await refresh()

        session.refresh = slowly
        done = await run_tuning(session, planned(session, minutes=2, kinds=tuple(Kind), seconds=3))
        # What is under way when a host first turns slow cannot be foreseen, and is never cut short.
        assert clock.now() - began <= 120 + (2 * lag if since else 0)
        assert (done.verdict, whole_state("coalescing")) == (verdict, before)


async def test_the_budget_allows_for_changes_that_take_longer_than_runs():
    async with demo("coalescing") as session:
        clock, settle = session.clock, session.platform.settle

        async def slowly(host, step):
            await clock.sleep(9)
            return await settle(host, step)

        session.platform.settle, began = slowly, clock.now()
        done = await run_tuning(session, planned(session, minutes=2))
        assert clock.now() - began <= 120 and done.hurried and done.verdict == "better"


@pytest.mark.parametrize("minutes", [0.1, -1, float("nan"), float("inf")])
async def test_a_budget_without_room_for_a_trial_is_refused(minutes):
    async with demo("coalescing") as session:
        with pytest.raises(InputError, match=r"takes 0\.5 to 1440 minutes"):
            planned(session, minutes)


MOMENTS = [
    ("search 2", RunPhase.CHANGING),
    ("search 3", RunPhase.RECORDING),
    ("run 2/", RunPhase.RECORDING),
]


@pytest.mark.parametrize("moment", MOMENTS)
async def test_a_stop_restores_the_host_however_often_it_comes(moment):
    async with demo("coalescing") as session:
        before, kept, stop = whole_state("coalescing"), [], asyncio.Event()
        task = asyncio.create_task(run_tuning(session, planned(session), kept.append, at(stop.set, *moment)))
        await stop.wait()
        while task.cancel():
            await asyncio.sleep(0)
        assert task.cancelled() and (whole_state("coalescing"), session.standing()) == (before, [])
        assert (kept[-1].verdict, kept[-1].settings) == ("invalid", {})


@pytest.mark.parametrize("moment", MOMENTS[1:])
@pytest.mark.parametrize("error", [ConnectionLost("Gone."), KeyError("a bug")])
async def test_an_error_restores_the_host_and_claims_nothing(moment, error):
    def fail():
        raise error

    async with demo("coalescing") as session:
        before, kept = whole_state("coalescing"), []
        running = run_tuning(session, planned(session), kept.append, at(fail, *moment))
        (outcome,) = await asyncio.gather(running, return_exceptions=True)
        assert (whole_state("coalescing"), session.standing()) == (before, [])
    assert (kept[-1].verdict, kept[-1].settings) == ("invalid", {})
    assert outcome is error if isinstance(error, KeyError) else outcome.invalid == ("Gone.",)


async def test_a_host_that_cannot_be_restored_says_so_and_undo_works_later():
    def refuse_the_way_back(command):
        if command.line.endswith("rx-usecs 1"):
            raise HostError("The root shell is gone.")

    async with demo("coalescing") as session:
        before = whole_state("coalescing")
        record_commands(session, before=refuse_the_way_back)
        with pytest.raises(HostError, match=r"is not restored.*nictune undo"):
            await run_tuning(session, planned(session))
    async with demo("coalescing") as session:
        await undo_all(session)
        assert whole_state("coalescing") == before


async def test_a_run_that_a_flap_spoils_is_made_again():
    async with demo("coalescing") as session:
        machine = session.transport._machine
        flap = at(lambda: machine.reset_link(machine.scenario.nics[0]), "search 2")
        done = await run_tuning(session, planned(session, seconds=3), progress=flap)
    spoilt, again = done.probes[1:3]
    assert "flapped" in spoilt.invalid and (again.settings, again.invalid) == (spoilt.settings, "")
    assert done.verdict == "better"
