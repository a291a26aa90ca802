"""The commands that open the console."""

import asyncio
import gc
import sys
import textwrap
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import click

from nictune.app.cli.options import DEBUG, READ_ONLY, SSH_CONFIG, TARGET, together
from nictune.app.cli.prompts import terminal_credentials, wipe_line
from nictune.app.cli.reaching import reach
from nictune.app.files.demos import DemoFiles
from nictune.app.files.lessons import lessons
from nictune.app.files.preferences import read_preferences
from nictune.app.workflows.host.targets import remember_target
from nictune.app.workflows.host.typos import check_meant
from nictune.backends.connection import Options
from nictune.backends.demos import MYSTERY, find_demo, list_demos, reboot_demo
from nictune.backends.target import can_tune_this_machine
from nictune.core.display.text import counted, printable
from nictune.core.errors import InputError

from .completion import complete_demo

_STARTING_SECONDS = 3
_HOW = """All of them are simulated.
  nictune demo NAME       resets the host and starts its lesson
  nictune demo:NAME       opens it as you left it, with no lesson
  nictune demo:mystery@7  hides one fault for you to find; try any number
  nictune demo:FILE.yaml  opens a scenario or an exercise of your own"""

_CONSOLE_OPTIONS = together(
    click.option("--theme", metavar="NAME", help="dark, light, colour-blind, monochrome, or your own."),
    click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII characters only."),
    DEBUG,
)


@click.command()
@TARGET
@SSH_CONFIG
@READ_ONLY
@_CONSOLE_OPTIONS
def console(
    target: str | None, ssh_config: Path | None, read_only: bool, theme: str | None, ascii_only: bool
) -> None:
    """Open the console (the default)."""
    target = target or ("local" if can_tune_this_machine() else None)
    _open(target, Options(ssh_config, read_only), theme, ascii_only)


@click.command()
@SSH_CONFIG
@READ_ONLY
@_CONSOLE_OPTIONS
def connect(ssh_config: Path | None, read_only: bool, theme: str | None, ascii_only: bool) -> None:
    """Open the console at a list of recent hosts, ssh aliases and demos."""
    _open(None, Options(ssh_config, read_only), theme, ascii_only)


def _command_names() -> list[str]:
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    return [*root.command.list_commands(root), "--help", "--version"]


def _require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The console needs a terminal.", "In a script, use `nictune show`.")


def _open(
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
            from nictune.app.ui.app import Console  # Textual is slow to import, and only the console needs it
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


@click.command()
@click.argument("name", required=False, shell_complete=complete_demo)
@click.option("--reset", is_flag=True, help="Return the demo, or all of them, to the untuned state.")
@click.option("--reboot", is_flag=True, help="Reboot the demo: only next-boot values last.")
@_CONSOLE_OPTIONS
def demo(name: str | None, reset: bool, reboot: bool, theme: str | None, ascii_only: bool) -> None:
    """List the simulated hosts and their lessons, or start a lesson or an exercise on a reset host."""
    if reboot and (reset or not name):
        remedy = "For example: nictune demo aix --reboot"
        raise InputError("--reboot takes a demo's name, and no --reset.", remedy)
    store, name = DemoFiles(), name and name.removeprefix("demo:")
    if reset:
        for each in [name] if name else list_demos():
            store.reset(find_demo(each, store)[0])
            click.echo(f"demo:{printable(each)} is untuned again.")
        for each in () if name else store.kept(f"{MYSTERY}-"):
            store.reset(each)
    elif not name:
        click.echo(_listing())
    elif reboot:
        reboot_demo(name, store)
        click.echo(f"demo:{printable(name)} has rebooted.")
    else:
        _open(f"demo:{name}", Options(), theme, ascii_only, afresh=True)


def _listing() -> str:
    demos, taught = list_demos(), lessons()
    width, lines = max(map(len, demos)) + 2, []
    for name in {**taught, **demos}:
        lines += textwrap.wrap(
            demos[name], 80, initial_indent=f"demo:{name:<{width}}", subsequent_indent=" " * (5 + width)
        )
        if lesson := taught.get(name):
            lines.append(f"{'':<{5 + width}}Lesson: {lesson.title} ({counted(len(lesson.steps), 'step')})")
    return "\n".join([*lines, "", _HOW])
