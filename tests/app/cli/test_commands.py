"""The table by which a command is found."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import click

from nictune.app.cli import commands
from nictune.app.cli.main import nictune


def test_every_command_that_is_defined_can_be_found():
    modules = (
        import_module(m.name) for m in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    )
    defined = {c.name: c for module in modules for c in vars(module).values() if isinstance(c, click.Command)}
    context = click.Context(nictune)
    assert {name: nictune.get_command(context, name) for name in nictune.list_commands(context)} == defined


def test_a_host_is_told_from_a_command_without_importing_any():
    script = (
        "import sys; from nictune.app.cli.main import nictune;"
        "assert not nictune.get_command(None, 'local') and nictune.list_commands(None); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "nictune.app.cli.commands" not in done.stdout.split()
