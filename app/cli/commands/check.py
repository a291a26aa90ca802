"""The command that says whether an exercise is solved."""

import json
import sys
import textwrap
from collections.abc import Sequence

import click

from nictune.app.cli.connecting import connected
from nictune.app.cli.options import JSON
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.teaching import exercise
from nictune.core.display.text import printable
from nictune.core.lessons.exercise import Mark

from .advise import FOUND

_SIGNS = {"≤": "<=", "≥": ">="}


@click.command()
@connected
@JSON
async def check(session: Session, as_json: bool) -> None:
    """Say whether a demo meets its exercise's goal. If it does not, exit with 3."""
    marks, posed = await exercise.check(session), exercise.own_exercise(session)
    assert posed
    passed = all(mark.met for mark in marks)
    cause = await exercise.cause_of(session, posed) if passed else ""
    if as_json:
        told = {"host": session.host.name, "simulated": True, "exercise": posed.title, "passed": passed}
        click.echo(json.dumps({**told, "goal": list(map(_as_json, marks)), "cause": cause or None}, indent=2))
    else:
        heading = f"{'PASS' if passed else 'FAIL'}  {posed.title}, on {session.host.name} (simulated)"
        explained = ["", *textwrap.wrap(printable(cause), 80)] if cause else []
        click.echo("\n".join([printable(heading), *_lines(marks), *explained]))
    if not passed:
        sys.exit(FOUND)


def _as_json(mark: Mark) -> dict[str, object]:
    bound = mark.bound
    asked = {"figure": bound.figure, "test": _SIGNS.get(bound.sign, bound.sign), "limit": bound.limit}
    return {**asked, "value": mark.value, "met": mark.met}


def _lines(marks: Sequence[Mark]) -> list[str]:
    width = max(len(mark.bound.measure.name) for mark in marks)
    return [
        f"  {'met   ' if mark.met else 'missed'}  {mark.bound.measure.name:<{width}}  {mark.text:>9}"
        f"  goal {mark.bound.words}"
        for mark in marks
    ]
