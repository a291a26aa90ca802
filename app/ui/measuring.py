"""Loads and recordings, which go on behind the map."""

import asyncio
from pathlib import Path

from ...core.load import LoadSpec, LoadState
from ..files.snapshots import new_snapshot_path, save_snapshot
from ..workflows.record import record, running_load
from .desk import Desk, RunningLoad

_POLL_SECONDS = 0.25


async def run_load(desk: Desk, spec: LoadSpec) -> None:
    """Until it ends, or until it is cancelled."""
    clock = desk.session.clock
    desk.report("load", "load starting")
    try:
        async with running_load(desk.session, spec) as run:
            desk.load = load = RunningLoad(run, clock.now())
            while run.result().state is LoadState.RUNNING:
                desk.report(
                    "load", f"load {min(spec.seconds, clock.now() - load.started):.0f}/{spec.seconds} s"
                )
                await asyncio.sleep(_POLL_SECONDS)
    finally:
        desk.last_load = desk.load.run.result() if desk.load else desk.last_load
        desk.load = None
        desk.report("load", None)


def seconds_left(desk: Desk) -> int | None:
    """Of the load that is running."""
    if desk.load is None:
        return None
    return max(1, round(desk.load.run.result().spec.seconds - (desk.session.clock.now() - desk.load.started)))


async def take_snapshot(desk: Desk, label: str, seconds: int, spec: LoadSpec | None) -> Path:
    """Under `spec` if it is given, else under whatever load is running."""

    def progress(done: float) -> None:
        desk.report("snapshot", f"recording {done:.0f}/{seconds} s")

    load = spec or (desk.load.run if desk.load else None)
    progress(0)
    try:
        snapshot = await record(desk.session, label, seconds, load, progress)
    finally:
        desk.report("snapshot", None)
    if spec:
        desk.last_load = snapshot.load
    path = new_snapshot_path(snapshot.host.name, label)
    save_snapshot(path, snapshot)
    return path
