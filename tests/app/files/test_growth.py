"""The files that grow: an experiment's, which is saved after each run, and the journal."""

import json

import pytest
from msgspec.structs import replace

from nictune.app.files import journal
from nictune.app.files.growing import GrowingFile
from nictune.app.files.journal import Began, Journal, StepBegan, Undone
from nictune.app.files.snapshots import load, relabel
from nictune.app.workflows.change.apply import carry_out
from nictune.app.workflows.change.undo import propose_undo
from nictune.core.change.undo import Action, Entry
from nictune.core.errors import InputError
from tests.support.demo_host import apply, demo, undo_all, whole_state
from tests.support.samples import SAMPLES


@pytest.mark.parametrize(
    ("name", "field"), [("trial-v2", "runs"), ("sweep-v1", "points"), ("tuning-v2", "probes")]
)
def test_each_run_is_added_to_the_same_file_which_is_always_whole(name, field, tmp_path):
    whole, file, inodes = load(SAMPLES / f"{name}.json"), GrowingFile(path := tmp_path / "x.json"), []
    items = getattr(whole, field)
    for count in range(len(items) + 1):
        file.save(so_far := replace(whole, **{field: items[:count]}))
        assert load(path) == so_far and len(json.loads(path.read_text())[field]) == count
        inodes.append(path.stat().st_ino)
    assert len(set(inodes)) == 1
    data = path.read_bytes()
    path.write_bytes(data[: data.rindex(b"\n]") - 20] + bytes(100))
    assert getattr(load(path), field) == items[:-1]
    relabel(path, "another")
    for changed in (whole, replace(whole, failure="It failed."), replace(whole, **{field: items[::-1]})):
        file.save(changed)
        assert load(path) == changed


def test_damage_among_the_earlier_runs_is_not_hidden(tmp_path):
    trial = load(SAMPLES / "trial-v2.json")
    GrowingFile(path := tmp_path / "x.json").save(trial)
    path.write_bytes(path.read_bytes().replace(b'"arm":', b'"arm"', 1))
    with pytest.raises(InputError, match="damaged"):
        load(path)


async def test_finished_entries_go_to_the_archive_and_an_old_change_can_still_be_undone(monkeypatch):
    monkeypatch.setattr(journal, "KEPT", 2)
    async with demo() as session, demo() as watcher:
        before = whole_state()
        first = await apply(session, "eth2/ring/rx=1024")
        for usecs in range(10, 15):
            await apply(session, f"eth2/coalesce/rx-usecs={usecs}")
            await undo_last(session)
            assert [entry.id for entry in watcher.standing()] == [first.entry_id] and not watcher.caution()
        kept, archived = session.journal.entries(), Journal(session.journal.archive)
        assert len(kept) <= 5 and len(kept) + len(archived.entries()) == 11 and not archived.problem
    async with demo() as session:
        assert (await undo_all(session)).ok and whole_state() == before


async def undo_last(session):
    assert (await carry_out(session, await propose_undo(session, session.standing()[-1:]))).ok


def test_what_an_undo_or_the_host_may_need_is_never_archived(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "KEPT", 1)
    file = Journal(tmp_path / "journal" / "host.jsonl")

    def begin(name, action=Action.APPLY, **fields):
        file.append(Began(Entry(name, action, "", "", "boot", {}, {"k": "1"}, {"k": "2"}, **fields), 2))
        file.append(StepBegan(name, "true", "", reach=("k",)))

    begin("in force")
    begin("cut short", Action.UNDO, undoes=("in force",))
    for name in ("on the host", "timed", "finished"):
        begin(name, guard=f"timer of {name}")
        file.append(Undone(name))
    file.append(Undone("somebody else's"))
    begin("newest")
    entries, data = file.entries(), file.path.read_bytes()
    file.archive.parent.write_text("in the way")
    file.trim({"on the host", "timer of timed"})
    assert file.path.read_bytes() == data
    file.archive.parent.unlink()
    file.trim({"on the host", "timer of timed"})
    assert file.entries() == tuple(entry for entry in entries if entry.id != "finished")
    assert "somebody else's" in file.undone and not file.problem
