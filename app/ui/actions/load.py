"""Loads and recordings, which go on behind the map."""

from contextlib import suppress

from textual.screen import Screen

from nictune.app.files.loads import Texts, form_texts, load_or_passive
from nictune.app.files.snapshots import new_path, save
from nictune.app.ui.dialogs.base import Form
from nictune.app.ui.jobs import start, tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.activity import EXPERIMENTS, Progress, RunPhase, Task
from nictune.app.workflows.measure.recorder import DEFAULT_SECONDS, record
from nictune.backends.demos import own_load
from nictune.core.errors import InputError, NictuneError
from nictune.core.measure.load_spec import LoadSpec, parse_seconds
from nictune.core.measure.snapshot import Snapshot
from nictune.widgets.keyhints import hint

_LONGEST_SUGGESTED = 60  # seconds


def typed_load(view: HostView) -> Texts:
    """Until the form has been touched, a demo has a load of its own."""
    if view.load_texts:
        return view.load_texts
    if own := own_load(view.session.transport):
        return form_texts(own)
    return {**form_texts(LoadSpec()), "clients": "client1 x32, client2 x32" if view.host.simulated else ""}


def usual_address(view: HostView) -> str:
    watched = filter(None, [view.host.find_nic(view.nic or ""), *view.ports])
    return next((address for nic in watched for address in nic.addresses), "")


def addressed(view: HostView, texts: Texts) -> Texts:
    """Without an address, a load aims at the NIC on show."""
    return {**texts, "address": texts["address"].strip() or usual_address(view)}


def current_load(view: HostView) -> LoadSpec:
    return load_or_passive(addressed(view, typed_load(view)))


def start_load(screen: Screen[object], view: HostView, spec: LoadSpec) -> None:
    view.activity.require_no(*Task)
    view.session.transport.require_writable()
    if spec.passive:
        remedy = hint("{snapshot=s} records the traffic that is there, and {trial=T} tries.")
        raise InputError("There is no load to start.", remedy)

    async def run() -> None:
        if result := (await _record(view, Task.LOAD, "load", spec.seconds, spec)).load:
            tell(f"The load has {result.state}. The Load tab has its results.")

    start(screen, run)


async def snapshot(screen: Screen[None], view: HostView) -> None:
    """During a recording, this cancels it instead."""
    activity = view.activity
    if activity.is_running(Task.RECORDING):
        await activity.stop(Task.RECORDING)
        tell("The recording was cancelled.")
        return
    if not view.session.live:
        raise InputError("This is a recording already.")
    activity.require_no(*EXPERIMENTS)
    spec, box = None, None
    with suppress(InputError):
        if not activity.is_running(Task.LOAD) and not (typed := current_load(view)).passive:
            has_run = view.last_load is not None and not isinstance(view.last_load, NictuneError)
            spec, box = typed, (f"run {typed.test} with {typed.streams} streams meanwhile", has_run)
    fields = {"label": "after" if view.has_recorded else "before", "seconds": str(_usual_seconds(view))}
    about = "Records the topology, every setting and every frame, for comparing and replaying."
    if not (answer := await Form("Record a snapshot", about, fields, box).ask()):
        return
    label, seconds = answer["label"].strip() or "unlabelled", parse_seconds(answer["seconds"].strip())
    load = spec if "ticked" in answer else None

    async def run() -> None:
        recorded = await _record(view, Task.RECORDING, label, seconds, load)
        save(path := new_path(recorded), recorded)
        view.note_recording()
        tell(f"Saved {path}")

    start(screen, run)


def _usual_seconds(view: HostView) -> int:
    """Under a load, a recording lasts for as long as that still runs."""
    if (load := view.activity.load) is None:
        return DEFAULT_SECONDS
    left = load.result().spec.seconds - view.activity.progress[Task.LOAD].seconds
    return min(max(1, round(left)), _LONGEST_SUGGESTED)


async def _record(view: HostView, task: Task, label: str, seconds: int, spec: LoadSpec | None) -> Snapshot:
    """The Load tab follows `spec`. Without one, the snapshot is taken under whatever load is running."""
    session, interval = view.session, None if task is Task.LOAD else 1.0
    with view.activity.doing(task, view.changed) as report:

        def progress(update: Progress) -> None:
            view.show_load(update.load if spec else view.last_load)
            report(update)

        progress(Progress(RunPhase.STARTING))
        try:
            recorded = await record(session, label, seconds, spec or view.activity.load, progress, interval)
        except NictuneError as error:
            view.show_load(error if spec else view.last_load)  # a toast fades before a remedy can be followed
            raise
    view.show_load(recorded if spec else view.last_load)
    return recorded
