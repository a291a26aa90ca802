"""The console's history of a live host: its reach, its files, and a full disk."""

import errno
import os
from contextlib import suppress
from pathlib import Path

from nictune.app.files.disk import state_folder
from nictune.app.files.recording.open_file import OpenFile
from nictune.app.workflows.host import history as module
from nictune.app.workflows.host.findings import observe
from nictune.app.workflows.host.history import LiveHistory
from nictune.core.history.events import EventKind
from tests.support.demo_host import demo


def nameless_files():
    found = []
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if str(link.readlink()).startswith(str(state_folder())) and not link.stat().st_nlink:
                found.append(link.stat())
    return found


async def fill(history, session, frame, count, seconds):
    for _ in range(count):
        await session.clock.sleep(seconds)
        history.add(frame)


async def test_it_reaches_back_an_hour_in_private_files_that_go_with_it():
    async with demo("sockets") as session:
        history, (frame,) = LiveHistory(session), await observe(session, 30)
        await fill(history, session, frame, 20, 30)
        first = history.snapshot(history.known, "first")
        await fill(history, session, frame, 240, 30)
        assert 3600 <= history.known.end - history.known.start <= 3600 * 9 / 8
        assert history.numbers.stop == 260 and history.time(history.numbers.start) == history.known.start
        assert len(first.frames) == 20 and first.frames[0] == frame
        del first
        files = nameless_files()
        assert 0 < len(files) <= 10 and not any(file.st_mode & 0o077 for file in files)
        history.close()
        assert nameless_files() == []


async def test_it_keeps_within_its_bytes(monkeypatch):
    monkeypatch.setattr(module, "MOST_BYTES", 200_000)
    async with demo("sockets") as session:
        history, (frame,) = LiveHistory(session), await observe(session, 1)
        await fill(history, session, frame, 400, 1)
        assert history.numbers.start > 0 and sum(file.st_size for file in nameless_files()) <= 200_000


async def test_a_full_disk_is_told_and_leaves_a_gap(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    async with demo("sockets") as session:
        history, (frame,) = LiveHistory(session), await observe(session, 1)
        await fill(history, session, frame, 3, 1)
        with monkeypatch.context() as full:
            full.setattr(OpenFile, "write", refuse)
            await fill(history, session, frame, 3, 1)
        assert "No space left" in history.problem and history.frame(history.numbers[-1]) == frame
        await fill(history, session, frame, 1, 1)
        assert not history.problem and len(history.numbers) == 4
        assert EventKind.GAP in [event.kind for event in history.snapshot(history.known, "").series.events]
