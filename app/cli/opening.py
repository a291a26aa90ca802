"""The commands that open the console."""

import asyncio
import sys
from pathlib import Path

import click

from ...backends.connection import Options
from ...backends.demos import list_demos, reboot_demo
from ...core.errors import InputError, did_you_mean
from ..files.demos import DemoFiles
from ..workflows.session import open_session
from .options import READ_ONLY, SSH_CONFIG


@click.command()
@click.argument("target", required=False)
@SSH_CONFIG
@READ_ONLY
def console(target: str | None, ssh_config: Path | None, read_only: bool) -> None:
    """Open the console (the default)."""

    async def run() -> int | None:
        async with open_session(target, Options(ssh_config, read_only)) as session:
            if not (sys.stdin.isatty() and sys.stdout.isatty()):
                raise InputError("The console needs a terminal.", "In a script, use `nictune show`.")
            from ..ui.app import Console  # Textual is slow to import, and only the console needs it

            app = Console(session)
            await app.run_async()
            return app.return_code

    sys.exit(asyncio.run(run()))


@click.command()
@click.argument("name", required=False)
@click.option("--reset", is_flag=True, help="Return the demo, or all of them, to the untuned state.")
@click.option("--reboot", is_flag=True, help="Reboot the demo: only next-boot values last.")
@click.pass_context
def demo(context: click.Context, name: str | None, reset: bool, reboot: bool) -> None:
    """List the simulated hosts, or open one."""
    demos = list_demos()
    name = name and name.removeprefix("demo:")
    if name and name not in demos:
        remedy = did_you_mean(name, demos) or f"The demos are: {', '.join(demos)}."
        raise InputError(f"There is no demo named {name!r}.", remedy)
    if reboot and (reset or not name):
        raise InputError(
            "--reboot takes a demo's name, and no --reset.", "For example: nictune demo aix --reboot"
        )
    if reboot and name:
        reboot_demo(name, DemoFiles())
        click.echo(f"demo:{name} has rebooted.")
    elif reset:
        for each in [name] if name else demos:
            DemoFiles().reset(each)
            click.echo(f"demo:{each} is untuned again.")
    elif name:
        context.invoke(console, target=f"demo:{name}")
    else:
        for each, about in demos.items():
            click.echo(f"demo:{each:<8}{about}")


COMMANDS = (console, demo)
