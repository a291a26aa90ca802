"""The command that lists findings."""

import json

import click

from nictune.app.cli.options import JSON, command_for_this_target, connected
from nictune.app.reports.findings import HostFindings, findings_json, findings_text
from nictune.app.workflows.change.proposals import look_up
from nictune.app.workflows.host.findings import WINDOW_SECONDS, findings, observe, unread_in
from nictune.app.workflows.host.session import Session
from nictune.core.host.keys import process_key
from nictune.core.measure.load_spec import MAX_SECONDS


@click.command()
@connected
@JSON
@click.option(
    "--seconds",
    type=click.IntRange(1, MAX_SECONDS),
    default=WINDOW_SECONDS,
    show_default=True,
    help="How long to watch a live host.",
)
@click.option("--process", "processes", multiple=True, metavar="PID|NAME", help="Judge where it runs too.")
async def advise(session: Session, as_json: bool, seconds: int, processes: tuple[str, ...]) -> None:
    """Print what is wrong with a host, the gravest first, and a command that fixes each."""
    for process in processes:
        await look_up(session, process_key(process))
    frames = await observe(session, seconds)
    watched = round(sum(frame.seconds for frame in frames), 3) if not frames[0].since_boot else None
    fixing = command_for_this_target("apply" if session.live else "plan")  # a file cannot be changed
    found, unread = findings(session, frames), unread_in(session, frames)
    advice = HostFindings(session.host, watched, found, fixing, unread)
    click.echo(json.dumps(findings_json(advice), indent=2) if as_json else findings_text(advice))
