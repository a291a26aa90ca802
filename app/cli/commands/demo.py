"""The command that lists, resets and teaches the simulated hosts."""

import textwrap

import click

from nictune.app.files.demos import DemoFiles
from nictune.app.files.lessons import lessons
from nictune.backends.connection import Options
from nictune.backends.demos import MYSTERY, list_demos
from nictune.backends.scenarios import find_demo, reboot_demo
from nictune.core.display.text import counted, printable
from nictune.core.errors import InputError

from .completion import complete_demo
from .console import CONSOLE_OPTIONS, open_console

_HOW = """All of them are simulated.
  nictune demo NAME       resets the host and starts its lesson
  nictune demo:NAME       opens it as you left it, with no lesson
  nictune demo:mystery@7  hides one fault for you to find; try any number
  nictune demo:FILE.yaml  opens a scenario or an exercise of your own"""


@click.command()
@click.argument("name", required=False, shell_complete=complete_demo)
@click.option("--reset", is_flag=True, help="Return the demo, or all of them, to the untuned state.")
@click.option("--reboot", is_flag=True, help="Reboot the demo: only next-boot values last.")
@CONSOLE_OPTIONS
def demo(name: str | None, reset: bool, reboot: bool, theme: str | None, ascii_only: bool) -> None:
    """List the simulated hosts and their lessons, or start a lesson or an exercise on a reset host."""
    if reboot and (reset or not name):
        remedy = "For example: nictune demo aix --reboot"
        raise InputError("--reboot takes a demo's name, and no --reset.", remedy)
    store, name = DemoFiles(), name and name.removeprefix("demo:")
    if reset:
        for each in [name] if name else list_demos():
            store.reset(find_demo(each, store)[0])
            click.echo(f"demo:{printable(each)} is untuned again.")
        for each in () if name else store.kept(f"{MYSTERY}-"):
            store.reset(each)
    elif not name:
        click.echo(_listing())
    elif reboot:
        reboot_demo(name, store)
        click.echo(f"demo:{printable(name)} has rebooted.")
    else:
        open_console(f"demo:{name}", Options(), theme, ascii_only, afresh=True)


def _listing() -> str:
    demos, taught = list_demos(), lessons()
    width, lines = max(map(len, demos)) + 2, []
    for name in {**taught, **demos}:
        lines += textwrap.wrap(
            demos[name], 80, initial_indent=f"demo:{name:<{width}}", subsequent_indent=" " * (5 + width)
        )
        if lesson := taught.get(name):
            lines.append(f"{'':<{5 + width}}Lesson: {lesson.title} ({counted(len(lesson.steps), 'step')})")
    return "\n".join([*lines, "", _HOW])
