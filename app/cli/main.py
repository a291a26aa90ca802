"""The entry point. Exit status: 0 done, 1 failed, 2 bad usage or input."""

import sys

import click

from ...core.errors import InputError, NictuneError, did_you_mean
from ...core.text import printable
from . import advising, changing, looking, measuring, opening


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


for _module in (opening, looking, advising, changing, measuring):
    for _command in _module.COMMANDS:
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
