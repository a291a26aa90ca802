"""The commands that change nothing: show, capture, snapshot, compare, report."""

import asyncio
import json
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from ...core import snapshot as snapshots
from ...core.errors import InputError, NictuneError
from ...core.load import MAX_SECONDS
from ...core.sweep import Sweep, scaling
from ...core.text import counted, printable
from ...core.tuning import Tuning
from ..files.loads import read_load
from ..files.replacing import kind_of
from ..files.snapshots import KINDS, Saved, save
from ..files.snapshots import load as load_saved
from ..publishing import check_output, is_profile, kind_for, publish
from ..reports.comparison import comparison_json, comparison_text
from ..reports.load import run_text
from ..reports.show import host_json, host_text
from ..reports.sweep import scaling_json, scaling_text
from ..workflows.existing import ExistingTraffic, with_ports
from ..workflows.record import DEFAULT_SECONDS, record
from ..workflows.session import Session
from ..workflows.slips import check_meant
from ..workflows.staging import look_up
from ..workflows.watch import read_counters
from .asking import become_root
from .debugging import DEBUG
from .options import FILE, JSON, MASK, READ_ONLY, SSH_CONFIG, TARGET, connected, options_for
from .outputs import check_outputs, keep_aside
from .progress import Meter
from .veil import current_mask, draw_veil, learn, learn_names, veiled_subject


@click.command()
@connected
@JSON
@click.option("--process", "processes", multiple=True, metavar="PID|NAME", help="Show this process too.")
async def show(session: Session, as_json: bool, processes: tuple[str, ...]) -> None:
    """Print a host's topology, queues and settings."""
    for process in processes:
        await look_up(session, f"process/{process}/cpus")
    counters = None if session.recording else await read_counters(session)
    host = session.host
    remark = f"capture {session.capture.taken}".strip() if session.capture else ""
    click.echo(
        json.dumps(host_json(host, counters), indent=2) if as_json else host_text(host, counters, remark)
    )


@click.command()
@TARGET
@SSH_CONFIG
@READ_ONLY
@DEBUG
@click.option(
    "-o", "--output", type=FILE, required=True, metavar="DIR", help="A new folder, or a .tar.gz file."
)
@click.option(
    "--mask", is_flag=True, callback=draw_veil, help="Hide the host's name, addresses and serial numbers."
)
def capture(target: str | None, ssh_config: Path | None, read_only: bool, output: Path, mask: bool) -> None:
    """Save a host's files and answers, to open later as a TARGET."""
    from ..workflows.capture import Captured  # tarfile and the compressors are slow to import
    from ..workflows.capture import capture as save_host

    async def run() -> Captured:
        await learn_names(target, ssh_config)
        await check_meant(target, ssh_config)
        return await save_host(target, options_for(ssh_config, read_only), output, mask, become_root)

    captured = asyncio.run(run())
    if captured.host is None:
        raise NictuneError(
            f"The host was not understood: {captured.problem}",
            f"Its answers are in {output}, for a bug report.",
        )
    for warning in captured.host.warnings:
        click.echo(printable(f"warning: {warning}"), err=True)
    found = f"{counted(len(captured.host.topology.cpus), 'CPU')}, {counted(len(captured.host.nics), 'NIC')}"
    found += ", simulated" if captured.host.simulated else ""
    click.echo(printable(f"Saved {'a masked capture' if mask else 'a capture'} ({found}) to {output}."))
    path = str(output) if "/" in str(output) else f"./{output}"  # a bare name would be a host's
    click.echo(printable(f"Open it with: nictune {shlex.quote(path)}"))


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
    check_outputs({output: KINDS[snapshots.Snapshot]})
    load = await with_ports(session, read_load(load_file)) if load_file else None
    length = seconds or (load.seconds if load else DEFAULT_SECONDS)
    with Meter() as meter:
        recorded = await record(session, label or output.stem, length, load, meter.show)
        if load and load.passive:
            recorded = await ExistingTraffic(session, load).judged(recorded, meter.show)
    keep_aside(output)
    save(output, recorded)
    if load:
        click.echo(run_text(recorded))
    frames = counted(len(recorded.frames), "frame")
    simulated = ", simulated" if recorded.host.simulated else ""
    click.echo(printable(f"Saved {frames} ({recorded.seconds:.1f} s{simulated}) to {output}."))
    if load and recorded.invalid:
        raise NictuneError("The run is invalid.", " ".join(recorded.invalid))


@click.command()
@click.argument("before", type=FILE)
@click.argument("after", type=FILE)
@click.option("--nic", metavar="NIC", help="Compare one interface.  [default: the sum of all ports]")
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Also write a report: .html or .md")
@MASK
@JSON
def compare(
    before: Path, after: Path, nic: str | None, output: Path | None, mask: bool, as_json: bool
) -> None:
    """Print the differences between two snapshots, or the scaling factors between two sweeps."""
    subjects = _read([before, after], "snapshot")
    if output:
        _check_report(output, subjects, mask)
    match list(map(veiled_subject, subjects)):
        case snapshots.Snapshot() as old, snapshots.Snapshot() as new:
            comparison = snapshots.compare(old, new, nic)
            text = (
                json.dumps(comparison_json(comparison), indent=2) if as_json else comparison_text(comparison)
            )
        case Sweep() as first, Sweep() as second:
            found = first, second, scaling(first, second)
            text = json.dumps(scaling_json(*found), indent=2) if as_json else scaling_text(*found)
        case _:
            raise InputError("These files cannot be compared.", "Give two snapshots or two sweeps.")
    if output:
        publish(output, subjects, current_mask(), nic)
    click.echo(text)


@click.command()
@click.argument("files", type=FILE, nargs=-1, required=True, metavar="FILE [FILE]")
@click.option("-o", "--output", type=FILE, required=True, metavar="FILE", help=".html, .md or .csv")
@MASK
def report(files: tuple[Path, ...], output: Path, mask: bool) -> None:
    """Write a report of a saved trial, sweep or snapshot, or of two snapshots or two sweeps."""
    subjects = _read(files)
    _check_report(output, subjects, mask)
    if is_profile(output) and isinstance(subjects[0], Tuning) and subjects[0].settings:
        keep_aside(output)
    publish(output, subjects, current_mask())
    click.echo(printable(f"Saved {output}."))


def _read(paths: Sequence[Path], *what: str) -> list[Saved]:
    subjects = [load_saved(path, *what) for path in paths]
    for subject in subjects:
        learn(subject)
    return subjects


def _check_report(output: Path, subjects: Sequence[Saved], masked: bool) -> None:
    first = subjects[0]
    check_output(output, masked, len(subjects), profile=len(subjects) == 1 and isinstance(first, Tuning))
    check_outputs({output: kind_for(output, first)})
    # `report a.json -o b.json` is no rerun, but a slip for `report a.json b.json`.
    if kind_of(output) in KINDS.values() and load_saved(output) != first:
        remedy = "To compare the two, give both before -o, and a report's name after it."
        raise InputError(f"{output} holds another {kind_of(output)}, which a copy would replace.", remedy)


COMMANDS = (show, capture, snapshot, compare, report)
