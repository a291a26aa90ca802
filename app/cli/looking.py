"""The commands that change nothing: show, snapshot, compare."""

import json
import sys
from pathlib import Path

import click

from ...core import snapshot as snapshots
from ...core.errors import NictuneError
from ...core.load import MAX_SECONDS
from ...core.text import counted, printable
from ..files.disk import check_writable
from ..files.loads import read_load
from ..files.snapshots import load_snapshot, save_snapshot
from ..reports.comparison import comparison_json, comparison_text
from ..reports.show import host_json, host_text
from ..workflows.record import DEFAULT_SECONDS, record
from ..workflows.session import Session
from ..workflows.staging import look_up
from ..workflows.watch import read_counters
from .options import FILE, connected

_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@connected
@_JSON
@click.option("--process", "processes", multiple=True, metavar="PID|NAME", help="Show this process too.")
async def show(session: Session, as_json: bool, processes: tuple[str, ...]) -> None:
    """Print a host's topology, queues and settings."""
    for process in processes:
        await look_up(session, f"process/{process}/cpus")
    counters = None if session.recording else await read_counters(session)
    host = session.host
    click.echo(json.dumps(host_json(host, counters), indent=2) if as_json else host_text(host, counters))


@click.command()
@connected
@click.option("-o", "--output", type=FILE, required=True, metavar="FILE", help="The JSON file to write.")
@click.option("--seconds", type=click.IntRange(1, MAX_SECONDS), help="[default: the load's, or 10]")
@click.option("--load", "load_file", type=FILE, metavar="FILE", help="Run this load while recording.")
@click.option("--label", help="[default: the file's name]")
async def snapshot(
    session: Session, output: Path, seconds: int | None, load_file: Path | None, label: str | None
) -> None:
    """Record a host for some seconds."""
    check_writable(output)
    load = read_load(load_file) if load_file else None
    length = seconds or (load.seconds if load else DEFAULT_SECONDS)

    def progress(done: float) -> None:
        if sys.stderr.isatty():
            click.echo(f"recording {done:.0f} of {length} s\r", nl=False, err=True)

    recorded = await record(session, label or output.stem, length, load, progress)
    save_snapshot(output, recorded)
    frames = counted(len(recorded.frames), "frame")
    click.echo(printable(f"Saved {frames} ({recorded.seconds:.1f} s) to {output}."))
    if recorded.load and recorded.load.problems:
        raise NictuneError(f"The load did not run in full. {'; '.join(recorded.load.problems)}")


@click.command()
@click.argument("before", type=FILE)
@click.argument("after", type=FILE)
@click.option("--nic", metavar="NIC", help="Compare one interface.  [default: the sum of all ports]")
@_JSON
def compare(before: Path, after: Path, nic: str | None, as_json: bool) -> None:
    """Print the differences between two snapshots."""
    comparison = snapshots.compare(load_snapshot(before), load_snapshot(after), nic)
    click.echo(json.dumps(comparison_json(comparison), indent=2) if as_json else comparison_text(comparison))
