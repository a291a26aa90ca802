"""The command that lists findings."""

import click

COMMANDS: tuple[click.Command, ...] = ()
