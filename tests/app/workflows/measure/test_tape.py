"""A recording that goes to a file, on a host that falls silent, reboots or loses packets for a moment."""

import asyncio

import pytest
from msgspec.structs import replace

from nictune.app.files.recording.open_file import OpenFile
from nictune.app.files.snapshots import load_snapshot
from nictune.app.workflows.host.monitor import Monitor
from nictune.app.workflows.measure import tape as tapes
from nictune.app.workflows.measure.recorder import record_to
from nictune.app.workflows.measure.tape import FileTape
from nictune.app.workflows.measure.triggered import TriggeredTape
from nictune.backends.connection import offline
from nictune.core.counters.keys import merged
from nictune.core.errors import ConnectionLost, HostError, NictuneError
from nictune.core.measure.load_spec import Client, LoadSpec
from nictune.core.measure.snapshot import CUT_SHORT
from nictune.core.measure.trigger import parse_trigger
from tests.support.demo_host import at, demo
from tests.support.samples import SAMPLES

either_format = pytest.mark.parametrize("name", ["x.rec", "x.json"])


def cut_off(session, since, until, reboot=False):
    """The times are in seconds from now."""
    start, transport = session.clock.now(), session.transport
    ask, connect = transport.ask, transport.connect

    def is_silent():
        return since <= session.clock.now() - start < until

    async def asking(requests):
        if is_silent():
            raise ConnectionLost("The link is gone.")
        return await ask(requests)

    async def connecting():
        if is_silent():
            raise HostError("No route to the host.")
        if reboot:
            transport.reboot()
        await connect()

    transport.ask, transport.connect = asking, connecting


def gaps(snapshot):
    return [event.words for event in snapshot.series.events if event.kind == "gap"]


@pytest.mark.parametrize(("name", "reboot"), [("x.rec", True), ("x.json", False)])
async def test_a_gap_is_a_gap_and_the_recording_goes_on_after_it(name, reboot, tmp_path):
    async with demo() as session:
        cut_off(session, 3.5, 9.5, reboot)
        said = []
        await record_to(FileTape(session, tmp_path / name, "x", 14, say=said.append), 14)
    saved = load_snapshot(tmp_path / name)
    series = saved.series
    assert [round(time - series.time_at(0)) for time, _, _ in series.moments()] == [0, 1, 2, 10, 11, 12, 13]
    assert gaps(saved) == ["nothing was read for 7 s" + "; the host rebooted" * reboot]
    assert saved.seconds == 7 and "It has a gap" in saved.invalid[-1]
    assert [line[20:] for line in said] == ["The link is gone. Reconnecting.", "The host answers again."]


async def test_a_host_that_never_comes_back_leaves_the_frames_and_the_evidence(tmp_path):
    async with demo() as session:
        cut_off(session, 2.5, 100)
        await record_to(FileTape(session, tmp_path / "x.json", "x", 9), 9)
    saved = load_snapshot(tmp_path / "x.json")
    assert len(saved.frames) == 2 and saved.incident.evidence.cards and "after this" in gaps(saved)[0]


async def test_a_load_that_is_stopped_leaves_its_frames_but_no_measurement(tmp_path):
    async with demo() as session:
        load, tape = (
            LoadSpec("198.18.2.2", (Client("a", 2),), warmup=0),
            FileTape(session, tmp_path / "x", "x", 9),
        )
        task = asyncio.create_task(record_to(tape, 9, load, at(lambda: task.cancel(), second=3)))
        await asyncio.wait([task])
    saved = load_snapshot(tmp_path / "x")
    assert task.cancelled() and len(saved.frames) == 3 and "before its load" in saved.invalid[0]


@either_format
async def test_a_full_disk_ends_the_recording_and_says_what_is_kept(name, tmp_path, monkeypatch):
    write = OpenFile.write

    def half(file, offset, data):
        monkeypatch.setattr(OpenFile, "write", write)
        write(file, offset, data[: len(data) // 2])
        raise OSError(28, "No space left on device")

    async with demo() as session:
        fill = at(lambda: monkeypatch.setattr(OpenFile, "write", half), second=3)
        with pytest.raises(NictuneError, match=r"No space left on device\. It holds the 3 frames"):
            await record_to(FileTape(session, tmp_path / name, "x", 9), 9, progress=fill)
    saved = load_snapshot(tmp_path / name)
    assert (len(saved.frames), saved.invalid) == (3, (CUT_SHORT,))


@pytest.mark.parametrize(("name", "writing_seconds"), [("x.rec", 0), ("x.json", 100)])
async def test_a_trigger_keeps_what_came_before_and_after(name, writing_seconds, tmp_path, monkeypatch):
    """The wait outlasts a gap. With no time to write in, the earlier frames follow one by one."""
    counted_once = Monitor.counted_once

    def with_a_burst(monitor, frame):
        burst = (
            {"udp-buffer/loss/full": {"": 3000.0}} if round(session.clock.now() - start) in (70, 71) else {}
        )
        return replace(frame := counted_once(monitor, frame), events=merged(frame.events, burst))

    monkeypatch.setattr(Monitor, "counted_once", with_a_burst)
    monkeypatch.setattr(tapes, "_WRITING_SECONDS", writing_seconds)
    async with demo() as session:
        start = session.clock.now()
        cut_off(session, 5, 50)
        trigger = parse_trigger("udp-buffer")
        await record_to(
            TriggeredTape(session, tmp_path / name, "x", 4, "", print, lambda: None, trigger, 12), 4
        )
    saved = load_snapshot(tmp_path / name)
    series, fired = saved.series, saved.trigger
    assert [round(time - fired.time) for time, _, _ in series.moments()] == list(range(-12, 5))
    assert fired.words.startswith("udp-buffer: 3.0") and not saved.invalid
    assert [(e.time, e.lost) for e in series.events if e.stage == "udp-buffer"] == [(fired.time, 6000)]


@pytest.mark.parametrize(
    ("text", "is_met"),
    [
        *(("loss", True), ("loss>1k", True), ("loss>10M", False), ("ring", True), ("udp-buffer", False)),
        *(("udp-buffer<1", True), ("cloud<1", False), ("softirq>90", True), ("cpu>90", False)),
        *(("pps<1.5k", False), ("steal<5", False)),
    ],
)
def test_what_meets_a_trigger(text, is_met):
    """The sample loses packets at a ring, with one full CPU. What it does not count meets nothing."""
    sample = load_snapshot(SAMPLES / "recording-v1.rec")
    frame, host = sample.frames[0], sample.host
    assert bool(parse_trigger(text).met(frame, host, offline().platform.path(host, frame))) is is_met
