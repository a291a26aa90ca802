"""The entry point. Exit status: 0 done, 1 failed, 2 bad usage or input."""

import asyncio
import sys
from pathlib import Path

import click

from ...backends.connection import Options
from ...backends.demos import list_demos, reboot_demo
from ...core.errors import InputError, NictuneError, did_you_mean
from ...core.text import printable
from ..files.demos import DemoFiles
from ..workflows.session import open_session
from . import changing, looking, measuring
from .options import READ_ONLY, SSH_CONFIG


class _ConsoleByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [i for i, arg in enumerate(args) if not arg.startswith("-") and args[i - 1 : i] != ["-F"]]
        if words and args[words[0]] in self.commands:  # options may come before the command
            args = [args[words[0]], *args[: words[0]], *args[words[0] + 1 :]]
        elif len(words) > 1 and (remedy := did_you_mean(args[words[0]], self.commands)):
            raise InputError(f"There is no command named {args[words[0]]!r}.", remedy)
        elif not {"-h", "--help", "--version"} & set(args):
            args = ["console", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_ConsoleByDefault,
    subcommand_metavar="[TARGET] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="nictune", message="%(package)s %(version)s")
def nictune() -> None:
    """See and tune a host's network interrupts. With no command, the console opens.

    TARGET is nothing or `local` (this machine), [user@]host[:port] or an ssh alias, demo:NAME, or the path
    of a snapshot. To look around first: nictune demo:server
    """


@nictune.command()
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


@nictune.command()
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


for _command in (
    looking.show,
    looking.snapshot,
    looking.compare,
    looking.report,
    measuring.trial,
    measuring.sweep,
):
    nictune.add_command(_command)
for _command in (changing.plan, changing.apply, changing.undo, changing.export):
    nictune.add_command(_command)


def main() -> None:
    try:
        nictune(prog_name="nictune")
    except NictuneError as error:
        click.echo(f"nictune: {printable(str(error))}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        cause = f"Cannot use {error.filename or 'a file or stream'}: {error.strerror or error}."
        click.echo(f"nictune: {printable(cause)} Check its permissions and the free space.", err=True)
        sys.exit(1)
