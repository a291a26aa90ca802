"""The commands about changes: plan, apply, undo, export."""

import sys
from contextlib import suppress
from dataclasses import replace

import click

from nictune.app.cli.change_options import Changes, takes_changes
from nictune.app.cli.connecting import connected
from nictune.app.cli.prompts import YES, become_root, confirm, key_pressed
from nictune.app.workflows.change import export as exports
from nictune.app.workflows.change.apply import GUARD_SECONDS, ApplyControl, carry_out
from nictune.app.workflows.change.lock import locked
from nictune.app.workflows.change.proposals import Proposal, Staged, propose
from nictune.app.workflows.change.undo import NothingToUndo, last_change, propose_undo, recall
from nictune.app.workflows.host.session import Session
from nictune.app.workflows.shutdown import on_stop_signals
from nictune.core.change.plan import GUARD_NOTE, StepResult
from nictune.core.change.undo import Action
from nictune.core.display.text import printable
from nictune.core.errors import NictuneError

_REVERT_AFTER = click.option(
    "--revert-after",
    type=click.IntRange(10, 60),
    default=GUARD_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="If a change can cut the connection: how long the host waits for us before it restores itself.",
)
_NOTHING = "# Nothing to change: the host already has these values."


class _Formats(click.Choice[str]):
    """Every platform must be imported to name them, so that waits until they are needed."""

    choices = property(lambda self: exports.format_names(), lambda self, unused: None)


@click.command()
@connected
@takes_changes
async def plan(session: Session, changes: Changes) -> None:
    """Print the commands for some changes, without running them."""
    staged = await changes.stage(session)
    await session.read_site()
    _show(session, propose(session, staged))


@click.command()
@connected
@takes_changes
@YES
@_REVERT_AFTER
async def apply(session: Session, changes: Changes, yes: bool, revert_after: int) -> None:
    """Show the commands, ask, run them, and read the values back."""
    staged = await changes.stage(session)
    await become_root(session)
    await session.read_site()
    proposal = propose(session, staged)
    if yes:
        changes.refuse_unasked_boot_values(session, proposal)
    _show(session, proposal)
    # Also with no step to run: the values may be those of another's experiment, and soon gone.
    await _confirm_and_run(session, proposal, yes, revert_after)


@click.command()
@connected
@click.option("--all", "everything", is_flag=True, help="Undo every change that is still in force.")
@click.option("--unfinished", is_flag=True, help="Undo only what an apply or experiment left when cut short.")
@click.option("--force", is_flag=True, help="Also restore values that something else has changed since.")
@YES
@_REVERT_AFTER
async def undo(
    session: Session, everything: bool, unfinished: bool, force: bool, yes: bool, revert_after: int
) -> None:
    """Restore the values from before the last apply."""
    session.transport.require_writable()
    if session.standing() or session.ledger.unreadable or session.ledger.holder:
        await become_root(session)
    if session.ledger.holder:  # it may be a killed one, whose last command is about to end
        async with locked(session, Action.UNDO):
            await session.refresh()
    entries = [entry for entry in session.standing() if entry.unfinished or not unfinished]
    if not (everything or unfinished):
        entries = last_change(session, force)
    if unfinished and not entries and not session.problem:
        click.echo(printable(f"Nothing is unfinished on {session.host.name}."))
        return
    try:
        proposal = await propose_undo(session, entries, force)
    except NothingToUndo as nothing:
        click.echo(printable(str(nothing)))
        return
    _show(session, proposal)
    await _confirm_and_run(session, proposal, yes, revert_after)


@click.command()
@connected
@takes_changes
@click.option("--format", "kind", type=_Formats(()), required=True)
@click.option("--only-new", is_flag=True, help="Leave out what the exports installed on the host hold.")
async def export(session: Session, changes: Changes, kind: str, only_new: bool) -> None:
    """Print the tuning in a format that keeps it: a profile, a boot script, or another tool's own.

    With no changes given, it is for what has been applied since the host booted.
    Either way it adds to the exports that are installed on the host.
    """
    nic = ""
    if changes.nics and kind == "link":
        nic = session.host.nic(changes.nics[0]).name
        changes = changes if changes.preset else replace(changes, nics=())
    if not changes.given:
        await recall(session, session.standing())
    staged = await changes.stage(session) if changes.given else Staged(policy=changes.policy)
    done = await exports.export(session, staged, kind, not changes.given, only_new, nic)
    click.echo(done.text, nl=False)
    for note in () if sys.stdout.isatty() else done.notes:  # they are in the text, but nobody is reading that
        click.echo(printable(f"# {note}"), err=True)


def _show(session: Session, proposal: Proposal) -> None:
    where = f"{session.host.name} is simulated" if session.host.simulated else f"On {session.host.name}"
    click.echo(printable(f"# {where}."), err=True)  # not on stdout, which holds the plan and nothing else
    timer = f"# {GUARD_NOTE}" if proposal.plan.guarded else ""
    nothing = "" if proposal.plan.steps or proposal.spared else _NOTHING
    click.echo("\n".join(filter(None, (proposal.plan.text(), timer, nothing))))


async def _confirm_and_run(session: Session, proposal: Proposal, yes: bool, revert_after: int) -> None:
    steps = proposal.plan.steps
    if steps and not yes:
        confirm(f"Run these on {session.host.name}?")
    if steps:
        click.echo()

    async def still_there() -> bool:
        return await key_pressed(f"Press Enter within {revert_after} s to keep this, or it is taken back.")

    control = ApplyControl(revert_after, confirm=still_there if not yes and sys.stdin.isatty() else None)
    with on_stop_signals(lambda number: control.stop.set()):
        outcome = await carry_out(session, proposal, _print_result, control)
    if not outcome.ok:
        reasons = (result.detail for result in outcome.results if result.status.failed)
        raise NictuneError(outcome.summary, next(reasons, ""))
    if steps or proposal.undoes:
        click.echo(outcome.summary)


def _print_result(result: StepResult) -> None:
    detail = f"  # {result.detail}" if result.detail else ""
    with suppress(OSError):  # a reader that goes away, as `head` does, must not stop a plan halfway
        click.echo(printable(f"{result.status:<10}{result.line}{detail}"))
