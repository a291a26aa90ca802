"""An entry in a platform's table is all that a counter needs."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from nictune.app.files import snapshots
from nictune.app.reports.mask import Mask
from nictune.app.workflows.host.session import open_session
from nictune.backends.aix.platform import Aix
from nictune.backends.capture.manifest import Manifest
from nictune.backends.capture.mask import masked
from nictune.backends.capture.recorder import RecordingTransport
from nictune.backends.capture.writer import write_capture
from nictune.backends.clock import FastClock
from nictune.backends.connection import Options, offline
from nictune.backends.counter_table import CounterEntry, Depth
from nictune.backends.linux.platform import Linux
from nictune.backends.transports.requests import Read
from nictune.core.change.command import Run
from nictune.core.counters.frame import mean_frame
from nictune.core.counters.keys import BACKLOG, BUDGET, HOST
from nictune.core.counters.rates import frame_between
from nictune.core.errors import InputError
from nictune.core.host.host import Nic, NicKind
from nictune.core.measure.comparison import renamed_frame
from nictune.core.measure.snapshot import Snapshot
from tests.support.demo_host import demo
from tests.support.linux_counters import Counted
from tests.support.linux_text import NET
from tests.support.samples import SAMPLES

CRC, TRACKED = f"{NET}/eth0/statistics/rx_crc_errors", "/proc/sys/net/netfilter/nf_conntrack_count"
LINK, LEVEL = "link/loss/crc", "conntrack/pressure/added"


def entry(key, path, subject, **more):
    def parse(source):
        return {subject: int(source.answers.files[path])} if path in source.answers.files else {}

    return CounterEntry(key=key, words=key, parse=parse, requests=(Read(path),), **more)


@pytest.fixture
def host(monkeypatch):
    added = entry(LINK, CRC, "eth0"), entry(LEVEL, TRACKED, HOST, level=True)
    monkeypatch.setattr(Linux, "counter_table", (*Linux.counter_table, *added))
    return Counted(eth0="ixgbe")


async def read(host, at, errors, tracked):
    host.canned.files |= {CRC: str(errors), TRACKED: str(tracked)}
    return await host.read(at, {"eth0": {"rx_missed_errors": 7 * at}}, backlog=3 * at)


def added(frame):
    return frame.events.get(LINK), frame.levels.get(LEVEL)


async def test_an_entry_is_in_a_frame_a_mean_and_a_saved_snapshot(host, tmp_path):
    await read(host, 100, 1000, 70)
    frames = await read(host, 101, 1010, 80), await read(host, 104, 1160, 40)
    assert list(map(added, frames)) == [({"eth0": 10}, {HOST: 80}), ({"eth0": 50}, {HOST: 40})]
    assert added(mean_frame(frames)) == ({"eth0": 40}, {HOST: 50})
    snapshots.save(tmp_path / "s.json", Snapshot("", "2026-01-01T00:00:00+00:00", host.host, frames))
    assert snapshots.load(tmp_path / "s.json").frames == frames


async def test_an_entry_is_in_a_masked_capture(host, tmp_path):
    await read(host, 100, 1000, 70)
    recorder = RecordingTransport(host.canned)
    await recorder.ask([Run(("uname", "-s"))])
    platform = Linux(recorder, FastClock())
    await platform.sample(await platform.survey(), ["eth0"])
    write_capture(tmp_path / "capture", masked(recorder.heard), Manifest())
    async with open_session(str(tmp_path / "capture"), Options()) as session:
        assert added(await session.monitor.totals()) == ({"eth0": 1000}, {HOST: 70})


async def test_a_nic_is_renamed_and_masked_in_an_entry(host):
    await read(host, 100, 1000, 70)
    frame = renamed_frame(await read(host, 101, 1010, 80), {"eth0": "enx001122334455", "cpu": "eth1"})
    assert added(frame) == ({"enx001122334455": 10}, {HOST: 80})
    assert frame.by_cpu(BACKLOG) == {0: 3}
    assert Mask().json(msgspec.to_builtins(frame.events))[LINK] == {"enx000000000001": 10}


@pytest.mark.parametrize(("before", "rate"), [(2**32 - 5, {"eth0": 15}), (9000, None)])
async def test_an_event_wraps_but_a_reset_is_unknown(host, before, rate):
    await read(host, 100, before, 0)
    assert added(await read(host, 101, 10, 0))[0] == rate


async def test_a_costly_entry_that_is_postponed_costs_nothing_and_is_unknown(host, monkeypatch):
    monkeypatch.setattr(Linux, "counter_table", (entry(LINK, CRC, "eth0", costly=True),))
    await read(host, 100, 1000, 70)
    recorder = RecordingTransport(host.canned)
    platform = Linux(recorder, FastClock())
    await platform.survey()
    for _ in range(3):
        recorder.heard.files.clear()
        some = (await platform.sample(host.host, ["eth0"], depth=Depth.ROUTINE)).counters
    assert some.events == {} and LINK in some.postponed and CRC not in recorder.heard.files
    whole = (await platform.sample(host.host, ["eth0"])).counters
    assert whole.events == {LINK: {"eth0": 1000}} and LINK not in whole.postponed
    assert frame_between(some, replace(whole, at=101)).events == {}


async def test_a_port_s_drops_are_whole_whatever_the_table_holds(host, monkeypatch):
    monkeypatch.setattr(Linux, "counter_table", ())
    await host.read(100, {"eth0": {"rx_no_dma_resources": 0}})
    await host.read(101, {"eth0": {"rx_no_dma_resources": 700}})
    none = (await Linux(host.canned, FastClock()).sample(host.host, ["eth0"])).counters
    assert (none.events, none.unlisted_drops) == ({}, {"eth0": 700})


async def test_aix_reads_its_table_too(monkeypatch):
    query = Run(("oslevel", "-s"))

    def parse(source):
        return {HOST: int(source.answers.output(query)[0])}

    monkeypatch.setattr(
        Aix, "counter_table", (CounterEntry(key=LINK, words="", parse=parse, requests=(query,)),)
    )
    async with demo("aix") as session:
        assert (await session.platform.sample(session.host, [])).counters.events == {LINK: {HOST: 7}}


def test_aix_takes_a_full_ring_for_drops():
    names = "rx No Resource Errors", "rx Packets Dropped", "rx Packets", "Transmission errors"
    platform, port = offline("aix").platform, Nic("ent0", NicKind.PORT)
    assert [platform.counts_drops(port, name) for name in names] == [True, True, False, False]


def test_the_fields_of_0_1_0_are_read_as_events(tmp_path):
    saved = json.loads((SAMPLES / "snapshot-v1.json").read_text())
    saved["frames"][0]["retransmits"] = 4.5
    saved["frames"][0]["cpus"]["3"] |= {"backlog_drops": 20, "squeezes": 6}
    (path := tmp_path / "old.json").write_text(json.dumps(saved))
    snapshot = snapshots.load(path)
    figures = snapshot.figures()
    assert (figures["retransmits"], figures["backlog-drops"]) == (4.5, 20)
    assert snapshot.frames[0].by_cpu(BUDGET)[3] == 6
    path.write_text(json.dumps(saved).replace('"squeezes": 6', '"squeezes": "many"'))
    with pytest.raises(InputError, match=r"damaged.*squeezes"):
        snapshots.load(path)
