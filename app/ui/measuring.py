"""Loads and recordings, which go on behind the map."""

import asyncio
from pathlib import Path

from ...core.load import LoadSpec, LoadState
from ..files.snapshots import new_path, save
from ..workflows.record import Pulse, Recorder, record, running_load
from .desk import Desk, RunningLoad

_POLL_SECONDS = 0.25


async def run_load(desk: Desk, spec: LoadSpec) -> None:
    """Two readings of the counters enclose the load's window."""
    session, clock = desk.session, desk.session.clock

    def progress(pulse: Pulse) -> None:
        desk.last_load = pulse.load
        desk.report("load", f"load: {pulse.doing}")

    desk.last_run = None
    try:
        progress(Pulse("starting"))
        await session.refresh()
        recorder = Recorder(session)
        async with running_load(session, spec, progress) as run:
            await recorder.tick()
            desk.load = load = RunningLoad(run, clock.now())
            while run.result().state is LoadState.RUNNING and clock.now() < load.started + spec.seconds:
                desk.report("load", f"load {clock.now() - load.started:.0f}/{spec.seconds} s")
                await asyncio.sleep(_POLL_SECONDS)
            await recorder.tick()
        desk.last_run = await recorder.conclude("load", run)
    finally:
        desk.last_load = desk.load.run.result() if desk.load else None
        desk.load = None
        desk.report("load", None)


def seconds_left(desk: Desk) -> int | None:
    if desk.load is None:
        return None
    return max(1, round(desk.load.run.result().spec.seconds - (desk.session.clock.now() - desk.load.started)))


async def take_snapshot(desk: Desk, label: str, seconds: int, spec: LoadSpec | None) -> Path:
    """Without `spec`, the snapshot is taken under whatever load is running."""

    def progress(pulse: Pulse) -> None:
        if spec:
            desk.last_load, desk.last_run = pulse.load, None
        desk.report("snapshot", pulse.doing)

    load = spec or (desk.load.run if desk.load else None)
    progress(Pulse("recording"))
    try:
        snapshot = await record(desk.session, label, seconds, load, progress)
    finally:
        desk.last_load = None if spec else desk.last_load
        desk.report("snapshot", None)
    if spec:
        desk.last_load, desk.last_run = snapshot.load, snapshot
    save(path := new_path(snapshot), snapshot)
    return path
