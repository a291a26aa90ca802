"""Loads and recordings, which go on behind the map."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual.dom import DOMNode
from textual.screen import Screen

from nictune.app.files.loads import Texts, applying, form_texts, load_or_passive
from nictune.app.files.snapshots import new_path, save
from nictune.app.ui.dialogs.base import Form, Question
from nictune.app.ui.jobs import start, tell
from nictune.app.ui.view import HostView
from nictune.app.workflows.host.activity import EXPERIMENTS, OnProgress, Progress, RunPhase, Task
from nictune.app.workflows.measure.before_after import AFTER, BEFORE, record_around
from nictune.app.workflows.measure.load import hold_load
from nictune.app.workflows.measure.recorder import DEFAULT_SECONDS, record, record_to
from nictune.app.workflows.measure.tape import FileTape
from nictune.backends.demos import own_load
from nictune.backends.load.base import LoadRun
from nictune.core.display.text import counted
from nictune.core.errors import InputError, NictuneError
from nictune.core.measure.load_spec import NO_TOOL, LoadSpec, parse_seconds
from nictune.core.measure.snapshot import Snapshot
from nictune.widgets.keyhints import hint

if TYPE_CHECKING:
    from .apply import ApplyActions

_POLL_SECONDS = 0.1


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


def current_load(view: HostView) -> LoadSpec:
    """Without an address, a load aims at the NIC on show, unless its command has an aim of its own."""
    texts = applying(typed_load(view))
    has_aim = texts["command"].strip() and "address" not in texts["command"]
    return load_or_passive(
        {**texts, "address": texts["address"].strip() or ("" if has_aim else usual_address(view))}
    )


async def _agrees_to_command(load: LoadSpec) -> bool:
    lines = load.command_lines()
    return not lines or await Question("Run the command?", lines, {"y": "Run", "n": "Cancel"}).ask() == "y"


async def start_or_stop_load(screen: Screen[None], view: HostView) -> None:
    """A load that cannot start as it is typed opens its form."""
    if view.activity.is_running(Task.LOAD):
        screen.run_worker(view.activity.stop(Task.LOAD), group="stop")
        return
    view.activity.require_no(*Task)
    view.session.transport.require_writable()
    try:
        start_load(screen, view)
    except InputError:
        await screen.run_action("tab('load')")
        raise


def start_load(screen: DOMNode, view: HostView) -> None:
    view.activity.require_no(*Task)
    view.session.transport.require_writable()
    if (spec := current_load(view)).passive:
        lack = "a tool" if typed_load(view)["tool"] == NO_TOOL else "a client"
        raise InputError(f"A load needs {lack}.", hint("{snapshot=s} records the existing traffic."))

    async def run() -> None:
        with _following(view, Task.LOAD, with_load=True) as progress:
            await hold_load(view.session, spec, progress)
        tell("The load has run for a day, and was ended.")

    async def try_once() -> None:
        if await _agrees_to_command(spec):
            with _following(view, Task.LOAD, with_load=True) as progress:
                view.show_load(await record(view.session, "tried once", spec.seconds, spec, progress))

    start(screen, try_once if spec.is_command else run)


async def snapshot(screen: Screen[None], view: HostView) -> None:
    """During a recording, this stops it instead."""
    activity = view.activity
    if await _cancel_recording(view):
        return
    if not view.session.live:
        raise InputError("This is a recording already.")
    activity.require_no(*EXPERIMENTS)
    _require_no_command(view)
    spec, box = None, None
    with suppress(InputError):
        if not activity.is_running(Task.LOAD) and not (typed := current_load(view)).passive:
            has_run = view.last_load is not None and not isinstance(view.last_load, NictuneError)
            what = f"{typed.test} with {counted(typed.streams, 'stream')}"
            spec, box = (
                typed,
                (f"run {typed.describe(timed=False) if typed.is_command else what} meanwhile", has_run),
            )
    fields = {"label": _usual_label(view), "seconds": str(_usual_seconds(view))}
    about = "Records the topology, every setting and every frame, for comparing and replaying."
    if not (answer := await Form("Record a snapshot", about, fields, box).ask()):
        return
    label, seconds = answer["label"].strip() or "unlabelled", parse_seconds(answer["seconds"].strip())
    load = spec if "ticked" in answer else None
    if load and not await _agrees_to_command(replace(load, seconds=seconds)):
        return

    async def run() -> None:
        path = new_path(Snapshot(label, "", view.host, ()), seconds)
        tape = FileTape(view.session, path, label, seconds)
        try:
            with _following(view, Task.RECORDING, with_load=bool(load)) as progress:
                under = load or await _flowing_load(view, progress)
                recorded = await record_to(tape, seconds, under, progress)
            view.show_load(recorded if load else view.last_load)
        finally:
            if tape.saved:
                tell(f"Saved {path}")

    start(screen, run)


async def before_and_after(screen: Screen[None], view: HostView, apply: "ApplyActions") -> None:
    """One question covers both snapshots and the apply between them. Asked again, it stops."""
    if await _cancel_recording(view):
        return
    _require_no_command(view)
    borrowed = view.activity.is_running(Task.LOAD)
    load = LoadSpec(tool=NO_TOOL, seconds=_usual_seconds(view)) if borrowed else current_load(view)
    if (proposal := await apply.confirm_staged(_what_happens(load, borrowed))) is None:
        return
    confirmed = view.staged.wanted

    async def change() -> bool:
        if view.staged.wanted != confirmed:
            raise InputError("What is staged has changed since you confirmed it, so nothing was applied.")
        return await apply.run_confirmed(proposal)

    def keep(recorded: Snapshot) -> None:
        save(new_path(recorded), recorded)

    async def run() -> None:
        with _following(view, Task.RECORDING, with_load=not load.passive) as progress:
            under = await _flowing_load(view, progress)
            timed = replace(load, warmup=under.result().spec.warmup) if under else load
            done = await record_around(view.session, proposal, change, timed, under, keep, progress)
        if done:
            await screen.run_action("tab('compare')")

    start(screen, run)


def _what_happens(load: LoadSpec, borrowed: bool) -> list[str]:
    if borrowed:
        traffic = "Both record the load that is running, and that goes on."
    elif load.is_command:
        return ["The command runs before and after. The change then stays.", *load.command_lines(), ""]
    elif load.passive:
        traffic = "Both record the existing traffic."
    else:
        traffic = f"A load runs meanwhile: {load.describe(timed=False)}."
    return [f"A snapshot of {load.seconds} s is taken before and after. The change then stays.", traffic, ""]


def _require_no_command(view: HostView) -> None:
    """A command that is being tried ends by itself, so no recording can borrow it."""
    progress = view.activity.progress.get(Task.LOAD)
    if progress and progress.load and progress.load.result().spec.is_command:
        view.activity.require_no(Task.LOAD)


async def _cancel_recording(view: HostView) -> bool:
    if not view.activity.is_running(Task.RECORDING):
        return False
    await view.activity.stop(Task.RECORDING)
    stays = " What was applied stays: {undo=u} undoes it." if _has_changed_host(view) else ""
    tell(hint(f"The recording was stopped.{stays}"))
    return True


def _has_changed_host(view: HostView) -> bool:
    return any(entry.id in view.session.begun for entry in view.session.standing())


def _usual_label(view: HostView) -> str:
    return AFTER if _has_changed_host(view) else BEFORE


def _usual_seconds(view: HostView) -> int:
    with suppress(InputError):
        return parse_seconds(typed_load(view)["seconds"].strip())
    return DEFAULT_SECONDS


async def _flowing_load(view: HostView, progress: OnProgress) -> LoadRun | None:
    """A load that is still starting is waited for."""
    while view.activity.is_running(Task.LOAD) and not view.activity.load:
        progress(Progress(RunPhase.WAITING, "of the load"))
        await asyncio.sleep(_POLL_SECONDS)
    return view.activity.load


@contextmanager
def _following(view: HostView, task: Task, with_load: bool) -> Iterator[OnProgress]:
    """If the task runs a load of its own, the Load tab follows that."""
    with view.activity.doing(task, view.changed) as report:

        def progress(update: Progress) -> None:
            if with_load and update.load:
                view.show_load(update.load)
            report(update)

        view.show_load(None if with_load else view.last_load)
        report(Progress(RunPhase.STARTING))
        try:
            yield progress
        except NictuneError as error:
            view.show_load(error if with_load else view.last_load)  # a toast fades before it can be acted on
            raise
