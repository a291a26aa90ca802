"""Running a command with its target's session."""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import click

from nictune.app.invocation import command_for
from nictune.app.workflows.host.session import open_session
from nictune.app.workflows.host.typos import check_meant
from nictune.backends.connection import Options
from nictune.core.display.text import printable
from nictune.core.errors import InputError

from .masked_output import learn_clients, learn_host, learn_names, learn_target
from .options import HOST
from .outputs import no_stale_profile
from .prompts import terminal_credentials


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
