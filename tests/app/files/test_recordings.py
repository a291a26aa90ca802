"""The two formats in which a snapshot is written frame by frame: whole, cut, damaged and hostile."""

import json
import resource
import signal
import tracemalloc
import zlib
from contextlib import contextmanager
from random import Random

import pytest
from msgspec.structs import replace

from nictune.app.files import snapshots
from nictune.app.files.disk import drafted
from nictune.app.files.recording.as_json import JsonWriter
from nictune.app.files.recording.open_file import OpenFile
from nictune.app.files.recording.records import FIRST_LINE, HEADER_BYTES, Kind, Records, record
from nictune.app.files.recording.rolling import RollingRecording
from nictune.app.files.recording.writer import CompactWriter
from nictune.app.files.snapshot_list import listed_snapshot
from nictune.app.files.snapshots import load_snapshot, relabel, save
from nictune.core.counters.columns import Steps
from nictune.core.counters.frame import mean_frame
from nictune.core.counters.interrupts import RateRows
from nictune.core.errors import InputError
from nictune.core.history.events import Event, EventKind
from nictune.core.measure.snapshot import CUT_SHORT
from tests.support.recordings import START, write_long
from tests.support.samples import SAMPLES
from tests.support.scale import SCALE

SNAPSHOT = load_snapshot(SAMPLES / "snapshot-v1.json")
RING = "eth2/ring/rx"
FRAMES = 200  # more than three chapters
either_format = pytest.mark.parametrize("name", ["x.rec", "x.json"])


def moment(number):
    """No two frames are alike. Their names vary too, and the host changes twice."""
    frame = SNAPSHOT.frames[number % len(SNAPSHOT.frames)]
    interrupts = frame.interrupts | {"eth2/q0": {number % 7: number + 0.25}}
    host = SNAPSHOT.host.with_values({RING: str(512 << min(2, number // 70))})
    return START + number + 1, replace(frame, at=number + 1.0, seconds=1.0, interrupts=interrupts), host


MOMENTS = [moment(number) for number in range(FRAMES)]
EVENTS = [Event(START + n + 1, EventKind.LINK, "eth2", f"flap {n}") for n in range(0, FRAMES, 30)]


def writer_of(path):
    with drafted(path) as draft:
        return (JsonWriter if path.suffix == ".json" else CompactWriter)(
            OpenFile(draft.fileno(), path), SNAPSHOT
        )


def written(path):
    """The file's size after each frame is returned."""
    writer, sizes = writer_of(path), []
    for time, frame, host in MOMENTS:
        writer.add(time, frame, host, [event for event in EVENTS if event.time == time])
        sizes.append(writer.size)
    writer.finish(SNAPSHOT)
    return sizes


@either_format
@pytest.mark.parametrize("held_bytes", [0, 1 << 30], ids=["lazily", "whole"])
def test_what_was_written_is_read(name, held_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "_HELD_BYTES", held_bytes)
    written(path := tmp_path / name)
    opened, frames = load_snapshot(path), [frame for _, frame, _ in MOMENTS]
    assert opened == replace(SNAPSHOT, frames=frames) and opened.seconds == FRAMES
    series = opened.series
    assert list(series.events) == EVENTS and mean_frame(series) == mean_frame(frames)
    stretch = series.between(START + 61, START + 130)
    assert (stretch == frames[60:130], stretch.seconds, stretch.events) == (True, 70, EVENTS[2:5])
    assert (series.index_at(START + 99.5), series.time_at(-1)) == (99, START + FRAMES)
    if name == "x.rec":
        assert [series.host_at(n).value(RING) for n in (150, 0, 69, 70)] == ["2048", "512", "512", "1024"]
    else:
        assert len(json.loads(path.read_text())["frames"]) == FRAMES


@either_format
def test_a_file_that_is_cut_anywhere_opens_with_the_frames_before_the_cut(name, tmp_path):
    sizes, dice = written(path := tmp_path / name), Random(17)
    data = path.read_bytes()
    edges = [
        size + step for size in (sizes[0], sizes[63], sizes[64], sizes[128]) for step in (0, 1, HEADER_BYTES)
    ]
    for cut in [*edges, sizes[-1], *(dice.randrange(sizes[0], len(data) - 2) for _ in range(25 * SCALE))]:
        path.write_bytes(data[:cut] + bytes(dice.choice([0, 0, 5000])))  # a power cut can leave zeros
        opened, whole = load_snapshot(path), sum(size <= cut for size in sizes)
        count = len(opened.frames)
        assert whole <= count <= whole + 1 and CUT_SHORT in opened.invalid, cut
        assert opened.frames[-3:] == [frame for _, frame, _ in MOMENTS[:count][-3:]], cut
        assert {e for e in EVENTS if e.time <= START + whole} <= set(opened.series.events) <= set(EVENTS), cut
    for cut in (0, 5, 40, sizes[0] // 2):
        path.write_bytes(data[:cut])
        with pytest.raises(InputError, match=name):
            load_snapshot(path)


@either_format
def test_a_full_disk_leaves_the_frames_so_far(name, tmp_path):
    writer = writer_of(path := tmp_path / name)
    with files_of_at_most(writer.size + 30_000), pytest.raises(OSError, match="too large"):
        for each in MOMENTS:
            writer.add(*each)
    assert load_snapshot(path).frames == [frame for _, frame, _ in MOMENTS[: writer.count]]
    assert name == "x.rec" or len(json.loads(path.read_text())["frames"]) == writer.count


@contextmanager
def files_of_at_most(size):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@either_format
def test_loss_that_still_goes_on_is_not_lost_with_the_recorder(name, tmp_path):
    writer = writer_of(path := tmp_path / name)
    for number in range(3):
        burst = Event(START + 1, EventKind.LOSS, "", "lost", lasted=number)
        writer.add(*MOMENTS[number], ongoing=[burst])
    assert list(load_snapshot(path).series.events) == [burst]


def test_a_damaged_byte_is_never_read_as_a_rate(tmp_path):
    written(path := tmp_path / "x.rec")
    data, dice, told = path.read_bytes(), Random(5), 0
    for _ in range(12 * SCALE):
        spoilt = bytearray(data)
        spoilt[dice.randrange(len(data))] ^= 1 << dice.randrange(8)
        path.write_bytes(spoilt)
        try:
            opened = load_snapshot(path)
            assert list(opened.series.moments()) == MOMENTS[: len(opened.frames)]
            assert len(opened.frames) == FRAMES or CUT_SHORT in opened.invalid
        except InputError as error:
            told += 1
            assert "damaged" in error.cause
    assert told


def last_record_replaced(path, kind, change):
    """The new record's checksum is right, and the file ends with it."""
    records, offset, found = Records(OpenFile.of(path)), len(FIRST_LINE), None
    while header := records.header(offset):
        found, offset = header if header.kind == kind else found, header.end
    body = change(zlib.decompress(records.body(found)))
    path.write_bytes(path.read_bytes()[: found.offset] + record(kind, body, found.time, found.seconds))


def bomb(text):
    packer = zlib.compressobj(1)
    return b"".join([*(packer.compress(bytes(1 << 20)) for _ in range(100)), packer.flush()])


def swapped(old, new):
    return lambda text: zlib.compress(text.replace(old, new, 1))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (bomb, "unpacks to more than 4 MiB"),
        (swapped(b'"busy":[', b'"busy":[1,'), "do not fit its names"),
        (swapped(b'"packets":[', b'"nics":['), "do not fit its names"),
        (swapped(b'"busy":[', b'"busy":[null,'), "Expected `float`"),
        (swapped(b'"seconds":1.0', b'"seconds":0.0'), "do not fit its names"),
        (swapped(b'{"host":', b'{"host":999999999999'), "checksum"),
        (lambda text: zlib.compress(b'{"x":' + b"[" * 100_000), "damaged"),
    ],
)
def test_a_hostile_frame_gets_a_clear_error_in_little_memory(change, said, tmp_path):
    last_record_replaced(path := write_long(tmp_path / "x.rec", SNAPSHOT, 3), Kind.FRAME, change)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=said):
            list(load_snapshot(path).frames)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


def of_counts(seconds):
    """A live host's frame holds counts, which read as rates."""
    counters = {"eth2": Steps(("a", "b"), [1, 2**62], seconds), "eth3": Steps(("a",), [7], 2)}
    interrupts = RateRows(["eth2/q0", "eth2/q1", "eth2/q2"], [2, 0, 1], [0, 5, 5], [1, 30, 7], seconds)
    return replace(MOMENTS[0][1], interrupts=interrupts, counters=counters)


@either_format
def test_a_frame_of_counts_is_read_as_its_rates(name, tmp_path):
    writer = writer_of(path := tmp_path / name)
    writer.add(START, of_counts(3), SNAPSHOT.host)
    (frame,) = load_snapshot(path).frames
    assert frame.interrupts == {"eth2/q0": {0: 0.33, 5: 10}, "eth2/q1": {}, "eth2/q2": {5: 2.33}}
    assert frame.counters == {"eth2": {"a": 0.33, "b": pytest.approx(2**62 / 3)}, "eth3": {"a": 3.5}}


def test_frames_are_packed_in_the_shorter_way_as_a_host_turns_busy_and_idle(tmp_path):
    writer, rng, names = writer_of(path := tmp_path / "x.rec"), Random(1), list(map(str, range(4000)))
    counts = [[rng.randrange(most) for _ in names] for most in (1, 10**6, 1) for _ in range(40)]
    for number, steps in enumerate(counts):
        frame = replace(MOMENTS[0][1], counters={"eth2": Steps(names, steps, 1)})
        writer.add(START + number, frame, SNAPSHOT.host)
    assert [list(frame.counters["eth2"].values()) for frame in load_snapshot(path).frames] == counts
    records, at, gains = Records(writer.file), len(FIRST_LINE), []
    while header := records.header(at):
        at, body = header.end, records.body(header)
        if header.kind == Kind.FRAME:
            gains.append(len(zlib.compress(zlib.decompress(body), 1)) - len(body))
    assert gains[39] == 0 and gains[79] > 0 and gains[119] == 0


@pytest.mark.parametrize("seconds", [b"[0,2]", b"[-3,2]", b"[3,2,2]"])
def test_counts_whose_seconds_do_not_fit_are_refused(seconds, tmp_path):
    writer_of(path := tmp_path / "x.rec").add(START, of_counts(3), SNAPSHOT.host)
    last_record_replaced(path, Kind.FRAME, swapped(b"[3,2]", seconds))
    with pytest.raises(InputError, match="do not fit its names"):
        list(load_snapshot(path).frames)


def test_a_newer_version_is_refused(tmp_path):
    (path := tmp_path / "x.rec").write_bytes(b"nictune-recording 2\nwhatever")
    with pytest.raises(InputError, match="Upgrade nictune"):
        load_snapshot(path)


def test_version_1_of_a_recording(tmp_path):
    opened = load_snapshot(SAMPLES / "recording-v1.rec")
    assert (opened.label, opened.trigger.when, opened.incident.note) == ("sample", "ring", "Seen at night.")
    assert (len(opened.frames), opened.invalid, opened.host.name) == (3, (), "demo-server")
    assert [(event.kind, event.stage, event.subject) for event in opened.series.events] == [
        ("loss", "ring", "eth2")
    ]
    assert opened.figures()["lost-ring"] > 1000
    save(path := tmp_path / "x.json", opened)
    assert load_snapshot(path) == opened and load_snapshot(path).series.events == opened.series.events


@either_format
@pytest.mark.parametrize("cut", [0, 2000])
def test_a_new_label_loses_nothing(name, cut, tmp_path):
    written(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: -cut or None])
    before = load_snapshot(path)
    relabel(path, "new")
    assert load_snapshot(path) == replace(before, label="new") and listed_snapshot(path).label == "new"


def test_a_rolling_recording_keeps_its_seconds_and_no_more():
    rolling = RollingRecording(70)
    for each in MOMENTS[:100]:
        rolling.add(*each)
    earlier = rolling.frames
    for each in MOMENTS[100:]:
        rolling.add(*each)
    assert 70 <= len(rolling.frames) <= 130 and list(rolling.frames.moments()) == MOMENTS[rolling.dropped :]
    assert list(earlier.moments()) == MOMENTS[:100] and earlier[50:70].seconds == 20
