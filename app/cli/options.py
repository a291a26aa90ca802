"""The arguments that several commands share."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import click

from ...backends.connection import Options
from ..invocation import command_for
from ..workflows.session import open_session
from .completing import complete_target
from .debugging import DEBUG
from .prompting import terminal_credentials

FILE = click.Path(path_type=Path, readable=False)  # our own messages name the cause and a remedy
SSH_CONFIG = click.option("-F", "ssh_config", type=FILE, metavar="SSH_CONFIG", help="As for ssh.")
READ_ONLY = click.option("--read-only", is_flag=True, help="Refuse every change to the host.")
TARGET = click.argument("target", required=False, shell_complete=complete_target)
JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
MASK = click.option("--mask", is_flag=True, help="Hide names and addresses in the files given with -o.")


def options_for(ssh_config: Path | None, read_only: bool) -> Options:
    return Options(ssh_config, read_only, hurry=True, credentials=terminal_credentials())


def command_for_this_target(verb: str) -> list[str]:
    """How another command line for the running command's host begins."""
    typed = click.get_current_context().params
    return command_for(verb, typed["target"] or "local", typed["ssh_config"])


def connected(command: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Give a command TARGET, and run it with that host's session."""

    @TARGET
    @SSH_CONFIG
    @READ_ONLY
    @DEBUG
    @functools.wraps(command)
    def run(target: str | None, ssh_config: Path | None, read_only: bool, **arguments: Any) -> None:
        async def with_session() -> None:
            async with open_session(target, options_for(ssh_config, read_only)) as session:
                await command(session, **arguments)

        asyncio.run(with_session())

    return run
