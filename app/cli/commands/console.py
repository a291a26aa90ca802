"""The commands that open the console."""

import asyncio
import gc
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import click
from msgspec.structs import replace

from nictune.app.cli.options import DEBUG, READ_ONLY, SSH_CONFIG, TARGET, together
from nictune.app.cli.prompts import terminal_credentials, wipe_line
from nictune.app.cli.reaching import reach
from nictune.app.files.preferences import read_preferences
from nictune.app.workflows.host.targets import remember_target
from nictune.app.workflows.host.ticker import head_start
from nictune.app.workflows.host.typos import check_meant
from nictune.backends.connection import Options
from nictune.backends.target import can_tune_this_machine
from nictune.core.errors import InputError

_STARTING_SECONDS = 3

CONSOLE_OPTIONS = together(
    click.option("--theme", metavar="NAME", help="dark, light, colour-blind, monochrome, or your own."),
    click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII characters only."),
    DEBUG,
)


@click.command()
@TARGET
@SSH_CONFIG
@READ_ONLY
@CONSOLE_OPTIONS
def console(
    target: str | None, ssh_config: Path | None, read_only: bool, theme: str | None, ascii_only: bool
) -> None:
    """Open the console (the default)."""
    target = target or ("local" if can_tune_this_machine() else None)
    open_console(target, Options(ssh_config, read_only), theme, ascii_only)


@click.command()
@SSH_CONFIG
@READ_ONLY
@CONSOLE_OPTIONS
def connect(ssh_config: Path | None, read_only: bool, theme: str | None, ascii_only: bool) -> None:
    """Open the console at a list of recent hosts, ssh aliases and demos."""
    open_console(None, Options(ssh_config, read_only), theme, ascii_only)


def _command_names() -> list[str]:
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    return [*root.command.list_commands(root), "--help", "--version"]


def _require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The console needs a terminal.", "In a script, use `nictune show`.")


def open_console(
    target: str | None, options: Options, theme: str | None, ascii_only: bool, afresh: bool = False
) -> None:
    """Without a target, the connect screen opens. With `afresh`, a demo's lesson or exercise begins."""
    preferences = read_preferences()
    options = replace(options, credentials=terminal_credentials())

    async def run() -> int | None:
        await check_meant(target, options.ssh_config, _command_names)
        gc.disable()  # nearly all that a start allocates is there to stay
        asyncio.get_running_loop().call_later(_STARTING_SECONDS, gc.enable)
        async with AsyncExitStack() as sessions:
            sessions.callback(wipe_line)
            session = await reach(target, options, sessions) if target else None
            _require_terminal()
            remember_target(target)
            lesson = None
            if session and afresh:
                from nictune.app.workflows.teaching.course import begin

                lesson = await begin(session)
            async with head_start(session):  # Textual is slow to import, and only the console needs it
                from nictune.app.ui.app import Console
                from nictune.app.ui.display_options import display_options_for
                from nictune.app.ui.terminal import run_until_it_ends

            app = Console(session, lesson, display_options_for(preferences, theme, ascii_only), options)
            wipe_line()
            await run_until_it_ends(app)
            return app.return_code

    try:
        sys.exit(asyncio.run(run()))
    finally:
        gc.enable()
