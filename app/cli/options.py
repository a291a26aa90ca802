"""The arguments that several commands share."""

import asyncio
import functools
import logging
import os
import platform
import shlex
import sys
from collections.abc import Awaitable, Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from nictune.app.files.disk import make_folder, state_folder
from nictune.app.invocation import command_for
from nictune.app.workflows.host.session import Session, open_session
from nictune.app.workflows.host.typos import check_meant
from nictune.backends.connection import Options
from nictune.core.display.text import printable
from nictune.core.errors import InputError

from .commands.completion import complete_target
from .masked_output import learn_clients, learn_host, learn_names, learn_target, mask_at_exit, start_masking
from .outputs import no_stale_profile
from .prompts import terminal_credentials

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
    log.info("TERM=%s; %s", os.environ.get("TERM", ""), shlex.join(sys.argv[1:]))
    mask_at_exit(path)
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


def options_for(ssh_config: Path | None, read_only: bool) -> Options:
    credentials = terminal_credentials()
    return Options(ssh_config, read_only, hurry=True, credentials=credentials, on_survey=learn_host)


def command_for_this_target(verb: str) -> list[str]:
    typed = click.get_current_context().params
    return command_for(verb, typed["target"] or "local", typed["ssh_config"])


def connected(command: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """The command gains TARGET, and runs with that host's session."""

    @HOST
    @functools.wraps(command)
    def run(target: str | None, ssh_config: Path | None, read_only: bool, **arguments: Any) -> None:
        if target is None and arguments.get("yes"):  # as when a script's $HOST is not set
            raise InputError("With --yes, a TARGET is needed.", "Name the host, or `local` for this machine.")

        async def with_session() -> None:
            await learn_names(target, ssh_config)
            if load_file := arguments.get("load_file"):
                arguments["load_file"] = await learn_clients(load_file, target, ssh_config)
            await check_meant(target, ssh_config)
            async with open_session(target, options_for(ssh_config, read_only)) as session:
                learn_target(session)
                if caution := session.caution():
                    click.echo(printable(f"warning: {caution}"), err=True)
                await command(session, **arguments)

        unwatched_search = arguments.get("yes") and click.get_current_context().command.name == "tune"
        with no_stale_profile(arguments["outputs"] if unwatched_search else ()):
            asyncio.run(with_session())

    return run
