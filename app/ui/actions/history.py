"""Going to an event, and saving or reporting a stretch of the history."""

import asyncio
import math
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from nictune.app.files.snapshots import new_path, save
from nictune.app.publish import check_output, publish
from nictune.app.reports.mask import Mask
from nictune.app.ui.dialogs.history import EventList, StretchForm
from nictune.app.ui.jobs import tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.incident import gather_incident
from nictune.core.errors import InputError, NictuneError
from nictune.core.history.stretch import Stretch, clock_text, stamp_text, typed_stretch
from nictune.core.measure.incident import Incident
from nictune.core.measure.snapshot import Snapshot
from nictune.core.path.words import duration

from .save import may_write, typed_path, working_folder

_LAST_SECONDS = 60  # that are offered for saving while the present is on show

_Answer = dict[str, str]


async def choose_event(view: HostView) -> float | None:
    """The answer is the time at which the chosen event is best seen."""
    known = view.playhead.known
    event = await EventList(view.host.name, view.history.events, known, view.session.live).ask()
    return event.best_seen if event else None


async def save_stretch(view: HostView) -> None:
    offered = view.playhead.stretch(_LAST_SECONDS)

    async def keep(answer: _Answer) -> None:
        snapshot = _snapshot(view, answer, offered, answer["label"].strip() or "unlabelled")
        with view.waiting_for("saving"):
            snapshot = await _with_incident(view, snapshot)
            await asyncio.to_thread(save, path := new_path(snapshot), snapshot)
        tell(f"Saved {duration(snapshot.seconds)} as {path}")

    about = f"It becomes a snapshot, to replay, compare or report. {_reach(view)}"
    await _ask_until_done("Save a stretch", about, {"label": "history", **_ends(offered)}, keep)


async def write_incident_report(view: HostView) -> None:
    view.require_answers("the incident report is held back")
    """The report of the present covers all the history, so that it finds the worst of it."""
    offered, recording = view.playhead.stretch(math.inf), view.session.recording

    async def write(answer: _Answer) -> None:
        check_output(path := typed_path(answer["file"]), masked := "ticked" in answer)
        snapshot = _snapshot(view, answer, offered, recording.label if recording else "incident")
        if not await may_write(path):
            raise InputError(f"{path} was left as it is.", "Choose another name.")
        with view.waiting_for("writing the report"):
            snapshot = await _with_incident(view, snapshot)
            incident = replace(snapshot.incident or Incident(), note=answer["note"].strip())
            subjects = [replace(snapshot, incident=incident)]
            await asyncio.to_thread(lambda: publish(path, subjects, Mask(subjects) if masked else None))
        tell(f"Saved {path}")

    about = f"The file is .html or .md, relative to {working_folder()}. {_reach(view)}"
    name = f"incident-{stamp_text(view.moment.time if view.moment else offered.end)}.html"
    note = recording.incident.note if recording and recording.incident else ""
    fields = {"note": note, "file": name, **_ends(offered)}
    await _ask_until_done("Write an incident report", about, fields, write, "mask names and addresses")


async def _ask_until_done(
    title: str, about: str, fields: _Answer, work: Callable[[_Answer], Awaitable[None]], box: str = ""
) -> None:
    """After an error the form comes back, with all that was typed and ticked."""
    ticked, problem = False, ""
    while answer := await StretchForm(problem, title, about, fields, (box, ticked) if box else None).ask():
        try:
            return await work(answer)
        except NictuneError as error:
            problem = f"{error.cause} {error.remedy}"
            fields, ticked = {name: answer[name] for name in fields}, "ticked" in answer
    return None


def _ends(stretch: Stretch) -> dict[str, str]:
    return {"from": clock_text(stretch.start), "to": clock_text(stretch.end)}


def _reach(view: HostView) -> str:
    known = view.playhead.known
    return f"The history runs from {clock_text(known.start)} to {clock_text(known.end)}."


def _snapshot(view: HostView, answer: _Answer, offered: Stretch, label: str) -> Snapshot:
    stretch = typed_stretch(answer["from"], answer["to"], offered, view.playhead.known)
    return view.history.snapshot(stretch, label)


async def _with_incident(view: HostView, snapshot: Snapshot) -> Snapshot:
    """The findings on show belong only to a stretch that ends about now."""
    if not view.session.live:
        return snapshot
    age = view.playhead.known.end - snapshot.series.time_at(-1)
    found = view.findings if not (view.moment or view.is_paused) and age < _LAST_SECONDS else None
    return replace(snapshot, incident=await gather_incident(view.session, snapshot.frames[-1], found or ()))
