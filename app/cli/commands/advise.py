"""The commands that judge a host: its findings, and where on the path it loses packets."""

import json
import sys
from contextlib import nullcontext

import click

from nictune.app.cli.connecting import command_for_this_target, connected
from nictune.app.cli.options import JSON
from nictune.app.cli.prompts import become_root
from nictune.app.reports.findings import HostFindings, caveats, findings_json, findings_text
from nictune.app.reports.path import HostPath, path_json, path_text
from nictune.app.workflows.change.proposals import look_up
from nictune.app.workflows.host.findings import WINDOW_SECONDS, findings, observe, unread_in, with_processes
from nictune.app.workflows.host.reasons import TraceProposal, propose_trace, require_traceable, tracing
from nictune.app.workflows.host.session import Session
from nictune.core.counters.frame import mean_frame
from nictune.core.errors import ConnectionLost, NictuneError
from nictune.core.findings.finding import Severity
from nictune.core.host.keys import process_key
from nictune.core.measure.load_spec import MAX_SECONDS

FOUND = 3  # the exit status

SECONDS = click.option(
    "--seconds",
    type=click.IntRange(1, MAX_SECONDS),
    default=WINDOW_SECONDS,
    show_default=True,
    help="How long to watch a live host.",
)


@click.command()
@connected
@JSON
@SECONDS
@click.option("--process", "processes", multiple=True, metavar="PID|NAME", help="Judge where it runs too.")
@click.option(
    "--fail-on",
    type=click.Choice([Severity.CRITICAL.value, Severity.WARNING.value, Severity.NOTE.value]),
    help=f"Exit with {FOUND} if a finding is at least this grave.",
)
async def advise(
    session: Session, as_json: bool, seconds: int, processes: tuple[str, ...], fail_on: str | None
) -> None:
    """Print what is wrong with a host, the gravest first, and a command that fixes each."""
    for process in processes:
        await look_up(session, process_key(process))
    frame = mean_frame(await observe(session, seconds))
    watched = None if frame.since_boot else round(frame.seconds, 3)
    fixing = command_for_this_target("apply" if session.live else "plan")  # a file cannot be changed
    found, stages = findings(session, [frame]), session.platform.path(session.host, frame)
    found = await with_processes(session, found)
    advice = HostFindings(session.host, watched, found, fixing, stages, unread_in(session, [frame]))
    click.echo(json.dumps(findings_json(advice), indent=2) if as_json else findings_text(advice))
    if fail_on and found and found[0].severity.rank <= Severity(fail_on).rank:
        sys.exit(FOUND)


@click.command()
@connected
@JSON
@SECONDS
@click.option("--reasons", is_flag=True, help="Ask the kernel for its own reasons too. This takes root.")
@click.option("--containers", is_flag=True, help="Give each container interface a line of its own.")
async def path(session: Session, as_json: bool, seconds: int, reasons: bool, containers: bool) -> None:
    """Print where a host loses packets, stage by stage from the wire to the sockets and back."""
    proposal, refusal = await _previewed_trace(session) if reasons else (None, [])
    async with tracing(session, proposal) if proposal else nullcontext() as trace:
        frame = mean_frame(await observe(session, seconds))
        given = await trace.read() if trace else None
    stages = session.platform.path(session.host, frame)
    seen = HostPath(session.host, frame, stages, [*caveats(session.host, frame.unread), *refusal], given)
    click.echo(json.dumps(path_json(seen), indent=2) if as_json else path_text(seen, unfolded=containers))


async def _previewed_trace(session: Session) -> tuple[TraceProposal | None, list[str]]:
    """Where the kernel cannot be asked, the counters still can, and a caveat says why."""
    try:
        require_traceable(session)
        await become_root(session)
        proposal = await propose_trace(session)
    except ConnectionLost:
        raise
    except NictuneError as error:
        return None, [f"The kernel's reasons are missing. {error}"]
    click.echo(proposal.plan.text(), err=True)
    return proposal, []
