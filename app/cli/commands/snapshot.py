"""The command that records a host, at once or when a trigger fires."""

import asyncio
import sys
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from nictune.app.cli.connecting import connected
from nictune.app.cli.options import FILE, NOTE, OUTPUT
from nictune.app.cli.outputs import check_outputs, keep_aside
from nictune.app.cli.progress import StatusLines
from nictune.app.cli.prompts import YES, confirm
from nictune.app.files.disk import check_own_folder, is_special
from nictune.app.files.loads import read_load
from nictune.app.files.snapshots import KINDS
from nictune.app.reports.load import run_text
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.measure.existing_traffic import with_ports
from nictune.app.workflows.measure.recorder import DEFAULT_SECONDS, record_to
from nictune.app.workflows.measure.tape import FileTape
from nictune.app.workflows.shutdown import on_stop_signals
from nictune.backends.target import ARCHIVE_ENDINGS
from nictune.core.display.text import counted, printable
from nictune.core.errors import InputError, NictuneError
from nictune.core.measure.load_spec import MAX_SECONDS
from nictune.core.measure.snapshot import Snapshot
from nictune.core.measure.trigger import DEFAULT_BEFORE, MAX_BEFORE, Trigger, parse_trigger

_OTHER_FORMATS = (".html", ".htm", ".md", ".csv", ".yaml", ".yml", ".svg", *ARCHIVE_ENDINGS)


def _trigger(context: click.Context, option: click.Parameter, text: str | None) -> Trigger | None:
    """The options that bear on it are eager, so that a mistake is refused before the host is reached."""
    if context.resilient_parsing:
        return None
    if text is None:
        if context.params.get("before") is not None:
            raise InputError("--before needs a --trigger.", "For example: --trigger loss")
        return None
    if context.params.get("load_file"):
        raise InputError("--trigger waits for the host's own traffic, so it takes no --load.")
    return parse_trigger(text)


@click.command()
@connected
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    required=True,
    metavar="FILE",
    help=".json, or .rec for the compact format.",
)
@click.option("--seconds", type=click.IntRange(1, MAX_SECONDS), help="[default: the load's, or 10]")
@click.option(
    "--load", "load_file", type=FILE, is_eager=True, metavar="FILE", help="Run this load while recording."
)
@click.option(
    "--trigger",
    callback=_trigger,
    metavar="WHEN",
    help="First wait for loss, for a stage such as udp-buffer, or for a bound such as 'softirq>90'.",
)
@click.option(
    "--before",
    type=click.IntRange(0, MAX_BEFORE),
    is_eager=True,
    help=f"The seconds before the trigger to keep.  [default: {DEFAULT_BEFORE}]",
)
@click.option("--label", help="[default: the file's name]")
@NOTE
@YES
async def snapshot(
    session: Session,
    output: Path,
    seconds: int | None,
    load_file: Path | None,
    trigger: Trigger | None,
    before: int | None,
    label: str | None,
    note: str | None,
    yes: bool,
) -> None:
    """Record a host for some seconds, or around the moment when something happens."""
    check_outputs({output: KINDS[Snapshot].name})
    if output.name.lower().endswith(_OTHER_FORMATS):
        remedy = "End its name in .json or .rec. `nictune report` makes a report of it."
        raise InputError(f"A snapshot cannot be written as a {output.suffix} file.", remedy)
    load = await with_ports(session, read_load(load_file)) if load_file else None
    length, status = seconds or (load.seconds if load else DEFAULT_SECONDS), StatusLines()
    if load and load.is_command:
        status.comment(*replace(load, seconds=length).command_lines())
        if not yes and sys.stdin.isatty():
            confirm("Run it?")
    given = (
        session,
        output,
        label or output.stem,
        length,
        note or "",
        status.comment,
        partial(keep_aside, output),
    )
    tape = FileTape(*given)
    if trigger:
        from nictune.app.workflows.measure.triggered import TriggeredTape  # the console does not need it

        if not is_special(output):
            check_own_folder(output.resolve().parent)
        tape = TriggeredTape(*given, trigger, DEFAULT_BEFORE if before is None else before)
    task = asyncio.current_task()
    assert task
    try:
        with on_stop_signals(lambda number: task.cancel()), status:
            recorded = await record_to(tape, length, load, status.show)
    except (asyncio.CancelledError, NictuneError) as ending:
        raise _ended_early(ending, tape) from None
    if load:
        click.echo(run_text(recorded))
    click.echo(printable(_saved(recorded, output)), err=is_special(output))
    if load and recorded.invalid:
        raise NictuneError("The run is invalid.", " ".join(recorded.invalid))


def _ended_early(ending: BaseException, tape: FileTape) -> BaseException:
    saved = _saved(tape.saved, tape.path) if tape.saved else ""
    if isinstance(ending, NictuneError):
        return NictuneError(str(ending), saved) if saved else ending
    when = "the trigger fired" if tape.waits_for else "the first frame"
    return (
        NictuneError("Stopped.", saved)
        if saved
        else NictuneError(f"Stopped before {when}.", "Nothing is saved.")
    )


def _saved(recorded: Snapshot, path: Path) -> str:
    simulated = ", simulated" if recorded.host.simulated else ""
    return f"Saved {counted(len(recorded.frames), 'frame')} ({recorded.seconds:.1f} s{simulated}) to {path}."
