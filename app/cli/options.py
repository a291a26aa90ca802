"""The arguments that several commands share."""

import functools
import logging
import os
import platform
import shlex
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from nictune.app.files.disk import make_folder, state_folder
from nictune.app.workflows.host.session import Session
from nictune.core.errors import InputError

from .commands.completion import complete_target
from .masked_output import mask_at_exit, start_masking

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def together(*options: Decorator) -> Decorator:
    """The options act as one decorator, and --help lists them in this order."""
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def gathered(name: str, kind: type, *options: Decorator) -> Decorator:
    """The command gains the options as one argument, a dataclass with a field for each."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(session: Session, **arguments: Any) -> Any:
            typed = {field.name: arguments.pop(field.name) for field in fields(kind)}
            return command(session, **arguments, **{name: kind(**typed)})

        return together(*options)(run)

    return decorate


def _start_log(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    """The log is to be sent with a bug report. Nothing typed at a prompt passes through logging."""
    if not wanted or context.resilient_parsing:
        return
    from importlib.metadata import version  # slow to import

    path = state_folder() / "debug.log"
    make_folder(path.parent)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
    handler = logging.FileHandler(path, encoding="utf-8", errors="replace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
    # asyncssh shows packets only at a debug level that we never set.
    for name in ("nictune", "asyncssh"):
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(logging.DEBUG)
    versions = ", ".join(f"{name} {version(name)}" for name in ("nictune", "textual", "asyncssh"))
    log = logging.getLogger("nictune")
    log.info("%s, Python %s on %s", versions, platform.python_version(), platform.platform())
    log.info("TERM=%s; %s", os.environ.get("TERM", ""), command_line := shlex.join(sys.argv[1:]))
    mask_at_exit(path, command_line)
    click.echo(f"nictune: logging to {path}", err=True)


class _Output(click.Path):
    """A Path forgets a final slash, and takes `-` for a name."""

    def __init__(self, may_be_folder: bool = False) -> None:
        super().__init__(path_type=Path, readable=False)
        self._may_be_folder = may_be_folder

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and not (ctx and ctx.resilient_parsing):
            if value in ("", "-"):
                raise InputError(f"-o needs a name, and {value!r} is none.", "Give the path to write to.")
            if not self._may_be_folder and value.rpartition("/")[2] in ("", "."):
                raise InputError(f"{value} is a folder.", "Give the name of a file.")
        return super().convert(value, param, ctx)


OUTPUT, OUTPUT_OR_FOLDER = _Output(), _Output(may_be_folder=True)
FILE = click.Path(path_type=Path, readable=False)  # our own messages name the cause and a remedy
SSH_CONFIG = click.option("-F", "ssh_config", type=FILE, metavar="SSH_CONFIG", help="As for ssh.")
READ_ONLY = click.option("--read-only", is_flag=True, help="Refuse every change to the host.")
TARGET = click.argument("target", required=False, shell_complete=complete_target)
DEBUG = click.option(
    "--debug", is_flag=True, expose_value=False, callback=_start_log, help="Write a log, without secrets."
)
HOST = together(TARGET, SSH_CONFIG, READ_ONLY, DEBUG)
JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
NOTE = click.option("--note", metavar="TEXT", help="Your own words, for the report.")
MASK = click.option(
    "--mask",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=start_masking,
    help="Hide names and addresses in all that is printed or written.",
)
