"""Long recordings that take little time to make."""

from itertools import cycle, islice

from msgspec.structs import replace

from nictune.app.files.disk import drafted
from nictune.app.files.recording.as_json import JsonWriter
from nictune.app.files.recording.open_file import OpenFile
from nictune.app.files.recording.writer import CompactWriter
from nictune.core.history.finder import EventFinder
from nictune.core.measure.snapshot import taken_at

START = 1_790_000_000  # seconds since the epoch


def write_long(path, snapshot, frames):
    """The snapshot's frames are repeated, one for each second, until there are so many."""
    finder, host = EventFinder(), snapshot.host
    snapshot = replace(snapshot, taken=taken_at(START + frames))
    with drafted(path) as draft:
        writer = (JsonWriter if path.suffix == ".json" else CompactWriter)(
            OpenFile(draft.fileno(), path), snapshot
        )
        for second, frame in enumerate(islice(cycle(snapshot.frames), frames), 1):
            moment = START + second, replace(frame, at=float(second), seconds=1.0), host
            writer.add(*moment, finder.see(*moment), finder.unfinished)
        writer.finish(snapshot)
    return path
