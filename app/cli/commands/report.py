"""The commands that read saved results: compare and report."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from nictune.app.cli.masked_output import current_mask, learn, learn_captured, learn_names, masked_subject
from nictune.app.cli.options import FILE, JSON, MASK, NOTE, OUTPUT
from nictune.app.cli.outputs import check_outputs, keep_aside
from nictune.app.files.overwrite import REPORT, kind_of
from nictune.app.files.snapshots import KINDS, Saved
from nictune.app.files.snapshots import load as load_saved
from nictune.app.publish import check_output, is_profile, kind_for, publish, search_of, write_document
from nictune.app.renderings import side_by_side
from nictune.app.reports.moved import moved_document, moved_json, moved_text
from nictune.app.workflows.host.monitor import Needs
from nictune.app.workflows.host.session import open_file
from nictune.backends.connection import Options
from nictune.backends.target import FileTarget
from nictune.core.counters.moved import Side, moved_between
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.measure.incident import Incident, as_note
from nictune.core.measure.snapshot import Snapshot


@click.command()
@click.argument("before", type=FILE)
@click.argument("after", type=FILE)
@click.option("--nic", metavar="NIC", help="Compare one interface.  [default: the sum of all ports]")
@click.option("-o", "--output", type=OUTPUT, metavar="FILE", help="Also write a report: .html or .md")
@MASK
@JSON
def compare(before: Path, after: Path, nic: str | None, output: Path | None, as_json: bool) -> None:
    """Print what differs between two snapshots, two sweeps, or two captures or pasted texts."""
    from nictune.backends.capture.formats import (
        is_capture,  # tarfile and the decompressors are slow to import
    )

    if is_capture(before) or is_capture(after):
        return _compare_captures(before, after, nic, output, as_json)
    subjects = _read([before, after], "snapshot")
    if output:
        _check_report(output, subjects)
    if (pair := side_by_side(list(map(masked_subject, subjects)), nic)) is None:
        raise InputError("These files cannot be compared.", "Give two snapshots or two sweeps.")
    if output:
        publish(output, subjects, current_mask(), nic)
    click.echo(json.dumps(pair.json, indent=2) if as_json else pair.text)
    return None


def _compare_captures(before: Path, after: Path, nic: str | None, output: Path | None, as_json: bool) -> None:
    sides = [asyncio.run(_side(path)) for path in (before, after)]
    if output:
        check_output(output, current_mask() is not None, count=2)
        check_outputs({output: REPORT})
    moved = moved_between(sides[0], sides[1], nic)
    if output:
        write_document(output, moved_document(moved), current_mask())
    click.echo(json.dumps(moved_json(moved), indent=2) if as_json else moved_text(moved))


async def _side(path: Path) -> Side:
    await learn_names(None, None)
    session = await open_file(FileTarget(path), Options(on_survey=learn_captured))
    if not session.capture:
        raise InputError("A snapshot cannot be compared with a capture.", "Give two of one kind.")
    ports = Needs.of(nic.name for nic in session.host.nics)
    return Side(str(path), session.host, await session.monitor.counters(lambda: ports))


@click.command()
@click.argument("files", type=FILE, nargs=-1, required=True, metavar="FILE [FILE]")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="FILE", help=".html, .md or .csv")
@NOTE
@MASK
def report(files: tuple[Path, ...], output: Path, note: str | None) -> None:
    """Write a report of a saved trial, sweep or snapshot, or of two snapshots or two sweeps."""
    subjects = _read(files)
    _check_report(output, subjects)
    if note is not None:
        subjects[-1] = _with_note(subjects[-1], note)
    if is_profile(output) and (tuning := search_of(subjects)) and tuning.settings:
        keep_aside(output)
    publish(output, subjects, current_mask())
    click.echo(printable(f"Saved {output}."))


def _read(paths: Sequence[Path], *what: str) -> list[Saved]:
    subjects = [load_saved(path, *what) for path in paths]
    for subject in subjects:
        learn(subject)
    return subjects


def _with_note(subject: Saved, note: str) -> Snapshot:
    if not isinstance(subject, Snapshot):
        raise InputError("--note is for the report of one snapshot or of two.", "Leave it out.")
    return replace(subject, incident=replace(subject.incident or Incident(), note=as_note(note)))


def _check_report(output: Path, subjects: Sequence[Saved]) -> None:
    first = subjects[0]
    check_output(output, current_mask() is not None, len(subjects), profile=search_of(subjects) is not None)
    check_outputs({output: kind_for(output, first)})
    # `report a.json -o b.json` is no rerun, but a slip for `report a.json b.json`.
    if kind_of(output) in {kind.name for kind in KINDS.values()} and load_saved(output) != first:
        remedy = "To compare the two, give both before -o, and a report's name after it."
        raise InputError(f"{output} holds another {kind_of(output)}, which a copy would replace.", remedy)
