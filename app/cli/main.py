"""The entry point. Exit status: 0 done, 1 failed, 2 bad usage or input, 3 a finding, or a failed check."""

import codecs
import io
import logging
import os
import sys
from importlib import import_module
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from nictune.core.display.ascii import to_ascii
from nictune.core.display.text import printable
from nictune.core.errors import InputError, NictuneError, did_you_mean

# Each command's module. It is imported only for that command, so a target such as `local` waits for none.
_MODULES = {
    "console": "console",
    "connect": "console",
    "demo": "demo",
    "show": "inspect",
    "capture": "inspect",
    "snapshot": "snapshot",
    "compare": "report",
    "report": "report",
    "advise": "advise",
    "path": "advise",
    "check": "check",
    "plan": "apply",
    "apply": "apply",
    "undo": "apply",
    "export": "apply",
    "trial": "experiments",
    "sweep": "experiments",
    "tune": "experiments",
    "completion": "completion",
}


def _command(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f".commands.{_MODULES[name]}", __package__), name)
    return command


class _ConsoleByDefault(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in _MODULES else None

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """The first word is a command, or the console's target or option."""
        console = _command("console")
        own = console.shell_complete(click.Context(console), incomplete)
        targets = [] if incomplete.startswith("-") else console.params[0].shell_complete(ctx, incomplete)
        return [*super().shell_complete(ctx, incomplete), *own, *targets]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        values = {i + 1 for i, arg in enumerate(args) if arg in ("-F", "--theme")}
        words = [i for i, arg in enumerate(args) if not arg.startswith("-") and i not in values]
        if ctx.resilient_parsing and not args:  # completing the first word
            return super().parse_args(ctx, args)
        if words and self.get_command(ctx, args[words[0]]):  # options may come before the command
            args = [args[words[0]], *args[: words[0]], *args[words[0] + 1 :]]
        elif len(words) > 1 and (remedy := did_you_mean(args[words[0]], self.list_commands(ctx))):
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
    of a snapshot or a capture. To look around first: nictune demo:server
    """


def _ascii_instead(error: UnicodeError) -> tuple[str, int]:
    """On a terminal without Unicode, a character that cannot be printed gets its ASCII stand-in."""
    assert isinstance(error, UnicodeEncodeError)
    return to_ascii(error.object[error.start : error.end]), error.end


def _open_closed_streams() -> None:
    """Otherwise the next file to be opened would take a stream's number, and receive its output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = Path(os.devnull).open(mode, encoding="utf-8")  # noqa: SIM115 (it stays open)
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def main() -> None:
    if os.name != "posix":
        sys.exit("nictune: It needs a POSIX system, which Windows is not. Run it in WSL.")
    _open_closed_streams()
    # Only now, as they bring most of nictune along.
    from nictune.app.files.disk import close_own_folders

    from .masked_output import masked_streams

    codecs.register_error("nictune", _ascii_instead)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="nictune")
    close_own_folders()
    try:
        with masked_streams():
            _run()
    finally:
        close_own_folders()


def _run() -> None:
    try:
        nictune(prog_name="nictune")
    except NictuneError as error:
        logging.getLogger("nictune").debug("the command failed", exc_info=True)
        click.echo(f"nictune: {printable(str(error))}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        cause = f"Cannot use {error.filename or 'a file or stream'}: {error.strerror or error}."
        click.echo(f"nictune: {printable(cause)} Check its permissions and the free space.", err=True)
        sys.exit(1)
