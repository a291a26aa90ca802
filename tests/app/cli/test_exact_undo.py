"""An undo is done when the saved values read back, and says so when they do not."""

import json
import random
from pathlib import Path

import pytest

from nictune.app.files.demos import DemoFiles
from nictune.app.files.journal import Journal
from nictune.app.workflows.host.drift import applied_values
from nictune.backends.sim.transport import SimTransport
from nictune.backends.transports.requests import Reply
from nictune.core.change.command import Run
from tests.support.demo_host import apply, demo, stored, undo_all
from tests.support.samples import SAMPLES

USECS = "eth2/coalesce/rx-usecs"


def port():
    return {name: stored()["ports"]["eth2"][name] for name in ("rx_ring", "rx_usecs")}


def by_hand(**values):
    state = stored()
    state["ports"]["eth2"] |= values
    DemoFiles().save("server", json.dumps(state).encode())


def journal():
    (path,) = Path("xdg-state").glob("nictune/journal/*.jsonl")
    return path


@pytest.fixture
def driver(monkeypatch):
    """By the end of a command's line: the command that the driver makes of it, or None to refuse it."""
    quirks, change = {}, SimTransport._change

    async def quirky(transport, command):
        for ending, instead in quirks.items():
            if command.line.endswith(ending):
                return await change(transport, Run(tuple(instead.split()))) if instead else Reply(1, "No.")
        return await change(transport, command)

    monkeypatch.setattr(SimTransport, "_change", quirky)
    return quirks


def test_a_value_that_was_left_alone_can_still_be_forced_and_does_not_bar_older_changes(nictune):
    nictune("apply demo:server --yes --set sysctl/net.core.somaxconn=99")
    nictune(f"apply demo:server --yes --set eth2/ring/rx=2048 --set {USECS}=50")
    by_hand(rx_ring=1024)
    said = nictune("undo demo:server --yes", status=1).err
    assert "eth2/ring/rx is 1024 and was 512" in said and "--force" in said
    assert port() == {"rx_ring": 1024, "rx_usecs": 1}
    assert "eth2" not in nictune("export demo:server --format profile").out

    by_hand(rx_usecs=7)  # no longer nictune's business
    assert nictune("undo demo:server --yes").commands[0] == "sysctl -w net.core.somaxconn=4096"
    assert "already as before" not in nictune("undo demo:server --yes", status=1).out
    nictune("undo demo:server --force --yes")
    assert port() == {"rx_ring": 512, "rx_usecs": 7}
    assert "Nothing to undo" in nictune("undo demo:server --all --yes").out


def test_a_value_nearby_is_no_undo(nictune, driver, monkeypatch, tmp_path):
    def by_account(name):
        monkeypatch.setattr("nictune.app.files.journal.state_folder", lambda: tmp_path / name)

    by_account("ann")
    nictune(f"apply demo:server --yes --set eth2/ring/rx=2048 --set {USECS}=50")
    driver["rx-usecs 1"] = "ethtool -C eth2 rx-usecs 3"
    by_account("bob")
    assert f"Not restored: {USECS} is 3 and was 1" in nictune("undo demo:server --yes", status=1).err
    by_account("ann")
    driver.clear()
    by_hand(rx_ring=1024)
    nictune("undo demo:server --unfinished --yes")
    assert port() == {"rx_ring": 1024, "rx_usecs": 1}
    by_account("bob")
    assert "Nothing to undo" in nictune("undo demo:server --yes").out


def test_a_step_that_upsets_an_earlier_one_is_noticed(nictune, monkeypatch):
    nictune("apply demo:server --yes --set eth2/ring/rx=2048 --set sysctl/net.core.somaxconn=99")
    change = SimTransport._change

    async def upsetting(transport, command):
        if "somaxconn" in command.line:
            await change(transport, Run(("ethtool", "-G", "eth2", "rx", "256")))
        return await change(transport, command)

    monkeypatch.setattr(SimTransport, "_change", upsetting)
    assert "eth2/ring/rx is 256 and was 512" in nictune("undo demo:server --yes", status=1).err


def test_a_rollback_to_a_value_nearby_has_failed(nictune, driver):
    driver |= {"rx-usecs 1": "ethtool -C eth2 rx-usecs 3", "somaxconn=99": None}
    said = nictune(
        f"apply demo:server --yes --set {USECS}=50 --set sysctl/net.core.somaxconn=99", status=1
    ).err
    assert f"The rollback failed too: {USECS} is 3 and was 1" in said
    driver.clear()
    nictune("undo demo:server --yes")
    assert port()["rx_usecs"] == 1


def test_a_trial_that_ends_at_a_value_nearby_says_that_the_host_is_not_restored(nictune, driver):
    driver["rx-usecs 1"] = "ethtool -C eth2 rx-usecs 3"
    assert "is not restored" in nictune(f"trial demo:server --yes --pairs 2 --set {USECS}=50", status=1).err


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace('"entry"', '"entry', 1).encode(),
        lambda text: text.replace('"line"', '"line', 1).encode(),
        lambda text: text.encode("utf-16"),
        lambda text: f"{text}{{}}\n".encode(),
    ],
    ids=["began", "step", "UTF-16", "a stray line"],
)
def test_a_damaged_journal_is_said_to_be_so_and_the_host_s_record_still_undoes(nictune, damage):
    nictune("apply demo:server --yes --set eth2/ring/rx=2048")
    journal().write_bytes(damage(journal().read_text()))
    assert "is damaged at line" in nictune("show demo:server").err
    assert "is damaged" in nictune(f"apply demo:server --yes --set {USECS}=50", status=2).err
    nictune("undo demo:server --yes")
    assert port() == {"rx_ring": 512, "rx_usecs": 1}
    assert "is damaged" in nictune("undo demo:server --yes", status=2).err


def test_a_journal_saved_by_an_editor_reads_like_a_clean_one(tmp_path):
    clean, saved = SAMPLES / "journal-v1.jsonl", Journal(tmp_path / "saved.jsonl")
    saved.path.write_bytes(clean.read_text().strip().replace("\n", "\r\n").encode("utf-8-sig"))
    assert (saved.entries(), saved.problem) == (Journal(clean).entries(), None)


def test_a_journal_that_a_crash_has_cut_anywhere_is_not_damaged(tmp_path):
    whole, dice = (SAMPLES / "journal-v2.jsonl").read_bytes(), random.Random(3)
    for size in [*range(12), *dice.sample(range(len(whole)), 200)]:
        journal = Journal(tmp_path / "cut.jsonl")
        journal.path.write_bytes(whole[:size] + bytes(dice.choice([0, 9])) + b"\n" + whole)
        assert (len(journal.entries()), journal.problem) == (whole.count(b'"began"'), None), size


async def test_a_journal_that_is_moved_aside_under_an_open_session_is_read_afresh(tmp_path):
    async with demo() as session:
        await apply(session, "eth2/ring/rx=2048")
        session.journal.path.rename(tmp_path / "aside")
        await apply(session, f"{USECS}=50")
        assert "was replaced" in session.caution()
        assert list(applied_values(session)) == ["eth2/ring/rx", USECS]
        assert (await undo_all(session)).ok
    assert port() == {"rx_ring": 512, "rx_usecs": 1}


async def test_what_a_running_irqbalance_has_moved_since_does_not_spoil_an_undo():
    async with demo() as session:
        await apply(session, "eth2/channels/combined=4")
        reset = session.host.value("eth2/q1/cpus")
        await session.clock.sleep(15)
        await session.refresh()
        session.transport._machine.state.ports["eth2"].channels[1].pin(9)
        assert session.host.value("eth2/q1/cpus") != reset
        outcome = await undo_all(session)
        assert outcome.ok and not session.standing(), outcome.summary
