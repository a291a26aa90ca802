"""--debug: a log to send with a bug report. Nothing typed at a prompt passes through logging."""

import logging
import os
import platform
import shlex
import sys

import click

from nictune.app.files.disk import make_folder, state_folder

from .masked_output import mask_at_exit


def _start_log(context: click.Context, option: click.Parameter, wanted: bool) -> None:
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


DEBUG = click.option(
    "--debug", is_flag=True, expose_value=False, callback=_start_log, help="Write a log, without secrets."
)
