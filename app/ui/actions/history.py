"""Going to an event, and saving or reporting a stretch of the history."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from nictune.app.files.snapshots import new_path, save
from nictune.app.publish import check_output, publish
from nictune.app.reports.mask import Mask
from nictune.app.ui.dialogs.base import Form
from nictune.app.ui.dialogs.history import EventList
from nictune.app.ui.jobs import tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.history import KEPT_SECONDS
from nictune.app.workflows.host.incident import gather_incident
from nictune.core.history.stretch import Stretch, clock_text, stamp_text, typed_stretch
from nictune.core.measure.incident import Incident
from nictune.core.measure.snapshot import Snapshot
from nictune.core.path.words import duration

from .save import may_write, typed_path, working_folder

_LAST_SECONDS = 60  # that are offered for saving while the present is on show


async def choose_event(view: HostView) -> float | None:
    """The answer is the time at which the chosen event is best seen."""
    known = view.playhead.known
    event = await EventList(view.host.name, view.history.events, known, view.session.live).ask()
    return event.best_seen if event else None


async def save_stretch(view: HostView) -> None:
    offered = view.playhead.stretch(_LAST_SECONDS)
    about = f"It becomes a snapshot, to replay, compare or report. {_reach(view)}"
    form = Form("Save a stretch", about, {"label": "history", **_ends(offered)})

    def check(answer: dict[str, str]) -> Snapshot:
        return _snapshot(view, answer, offered, answer["label"].strip() or "unlabelled")

    if snapshot := await form.ask_until(check):
        with view.waiting_for("saving"):
            snapshot = await _with_incident(view, snapshot)
            await asyncio.to_thread(save, path := new_path(snapshot), snapshot)
        tell(f"Saved {duration(snapshot.seconds)} as {path}")


async def write_incident_report(view: HostView) -> None:
    """The report of the present covers all the history, so that it finds the worst of it."""
    offered, recording = view.playhead.stretch(2 * KEPT_SECONDS), view.session.recording
    about = f"The file is .html or .md, relative to {working_folder()}. {_reach(view)}"
    name = f"incident-{stamp_text(view.moment.time if view.moment else offered.end)}.html"
    noted = recording.incident.note if recording and recording.incident else ""
    fields = {"note": noted, "file": name, **_ends(offered)}
    form = Form("Write an incident report", about, fields, ("mask names and addresses", False))

    def check(answer: dict[str, str]) -> tuple[Snapshot, Path, str, bool]:
        check_output(path := typed_path(answer["file"]), masked := "ticked" in answer)
        snapshot = _snapshot(view, answer, offered, recording.label if recording else "incident")
        return snapshot, path, answer["note"].strip(), masked

    if not (wanted := await form.ask_until(check)) or not await may_write(wanted[1]):
        return
    snapshot, path, note, masked = wanted
    with view.waiting_for("writing the report"):
        snapshot = await _with_incident(view, snapshot)
        subjects = [replace(snapshot, incident=replace(snapshot.incident or Incident(), note=note))]
        await asyncio.to_thread(lambda: publish(path, subjects, Mask(subjects) if masked else None))
    tell(f"Saved {path}")


def _ends(stretch: Stretch) -> dict[str, str]:
    return {"from": clock_text(stretch.start), "to": clock_text(stretch.end)}


def _reach(view: HostView) -> str:
    known = view.playhead.known
    return f"The history runs from {clock_text(known.start)} to {clock_text(known.end)}."


def _snapshot(view: HostView, answer: dict[str, str], offered: Stretch, label: str) -> Snapshot:
    stretch = typed_stretch(answer["from"], answer["to"], offered, view.playhead.known)
    return view.history.snapshot(stretch, label)


async def _with_incident(view: HostView, snapshot: Snapshot) -> Snapshot:
    """The findings on show belong only to a stretch that ends about now."""
    if not view.session.live:
        return snapshot
    age = view.playhead.known.end - snapshot.series.time_at(-1)
    found = view.findings if not view.moment and age < _LAST_SECONDS else None
    return replace(snapshot, incident=await gather_incident(view.session, snapshot.frames[-1], found or ()))
