"""Loads and recordings, which go on behind the map."""

import asyncio
from pathlib import Path

from nictune.app.files.snapshots import new_path, save
from nictune.app.workflows.measure.recorder import Progress, Recorder, record, running_load
from nictune.core.measure.load_result import LoadState
from nictune.core.measure.load_spec import LoadSpec

from .view import HostView, RunningLoad

_POLL_SECONDS = 0.25


async def run_load(view: HostView, spec: LoadSpec) -> None:
    """Two readings of the counters enclose the load's window."""
    session, clock = view.session, view.session.clock

    def progress(pulse: Progress) -> None:
        view.last_load = pulse.load
        view.report("load", f"load: {pulse.doing}")

    view.last_run = None
    try:
        progress(Progress("starting"))
        await session.refresh()
        recorder = Recorder(session)
        async with running_load(session, spec, progress) as run:
            await recorder.tick()
            view.load = load = RunningLoad(run, clock.now())
            while run.result().state is LoadState.RUNNING and clock.now() < load.started + spec.seconds:
                view.report("load", f"load {clock.now() - load.started:.0f}/{spec.seconds} s")
                await asyncio.sleep(_POLL_SECONDS)
            await recorder.tick()
        view.last_run = await recorder.conclude("load", run)
    finally:
        view.last_load = view.load.run.result() if view.load else None
        view.load = None
        view.report("load", None)


def seconds_left(view: HostView) -> int | None:
    if view.load is None:
        return None
    return max(1, round(view.load.run.result().spec.seconds - (view.session.clock.now() - view.load.started)))


async def take_snapshot(view: HostView, label: str, seconds: int, spec: LoadSpec | None) -> Path:
    """Without `spec`, the snapshot is taken under whatever load is running."""

    def progress(pulse: Progress) -> None:
        if spec:
            view.last_load, view.last_run = pulse.load, None
        view.report("snapshot", pulse.doing)

    load = spec or (view.load.run if view.load else None)
    progress(Progress("recording"))
    try:
        snapshot = await record(view.session, label, seconds, load, progress)
    finally:
        view.last_load = None if spec else view.last_load
        view.report("snapshot", None)
    if spec:
        view.last_load, view.last_run = snapshot.load, snapshot
    save(path := new_path(snapshot), snapshot)
    return path
