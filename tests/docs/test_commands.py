"""The manual and the command line have the same commands and flags, and neither has lost one."""

import re

import click
import pytest

from nictune.app.cli.main import nictune
from tests.support.manual import PAGES, code_in, every_page

_TARGET = "-F --read-only --debug"
_CHANGES = "--set --preset --nic --profile --irqbalance --xps-follows --when"
_EXPERIMENT = f"{_TARGET} --load --goal --label -o --output --tolerate-loss --mask --json --yes -y"
# Scripts rely on these. A release adds its own, and none is ever taken out.
RELEASED = {
    "advise": f"{_TARGET} --json --seconds --process",
    "apply": f"{_TARGET} {_CHANGES} --yes -y --revert-after",
    "capture": f"{_TARGET} -o --output --mask",
    "compare": "--nic -o --output --mask --json",
    "completion": "",
    "connect": f"{_TARGET} --theme --ascii",
    "console": f"{_TARGET} --theme --ascii",
    "demo": "--reset --reboot --theme --ascii --debug",
    "export": f"{_TARGET} {_CHANGES} --format",
    "plan": f"{_TARGET} {_CHANGES}",
    "report": "-o --output --mask",
    "show": f"{_TARGET} --json --process",
    "snapshot": f"{_TARGET} -o --output --seconds --load --label",
    "sweep": f"{_EXPERIMENT} --vary --set --repeats",
    "trial": f"{_EXPERIMENT} {_CHANGES} --pairs",
    "tune": f"{_EXPERIMENT} --minutes --runs --kinds --allow-resets --allow-restricted --nic --process",
    "undo": f"{_TARGET} --all --unfinished --force --yes -y --revert-after",
}
FLAG = re.compile(r"(?<![^\s\[])--?[A-Za-z][\w-]*")
# The manual names these flags of other programs without the program.
FOREIGN = {"--enable-demo"}


def flags_of(command):
    options = (param for param in command.params if isinstance(param, click.Option))
    return {flag for option in options for flag in (*option.opts, *option.secondary_opts)}


def tree():
    context = click.Context(nictune)
    return {name: flags_of(nictune.get_command(context, name)) for name in nictune.list_commands(context)}


COMMANDS = tree()
GENERAL = {*flags_of(nictune), *nictune.context_settings["help_option_names"]}


def uses(page):
    """Each use is a command, or None where the text names only flags, and the flags that go with it."""
    for code in code_in(page):
        words = code.partition(" #")[0].split()
        command = next((word for word in words[:2] if word in COMMANDS), "console")
        if words and words[0] in ("nictune", command):
            yield command, FLAG.findall(" ".join(words))
        elif code.startswith("--"):
            yield None, FLAG.findall(code)


@every_page
def test_every_flag_in_the_manual_belongs_to_its_command(page):
    anywhere = set().union(*COMMANDS.values(), FOREIGN)
    legal = {name: flags | GENERAL for name, flags in (COMMANDS | {None: anywhere}).items()}
    assert [(name, flag) for name, flags in uses(page) for flag in flags if flag not in legal[name]] == []


def test_the_page_of_commands_lists_exactly_the_commands():
    (page,) = (page for page in PAGES if page.name == "commands.md")
    section = page.read_text(encoding="utf-8").partition("\n## Commands\n")[2].partition("\n## ")[0]
    cells = " ".join(re.findall(r"(?m)^\| (`.*?) \| ", section))
    assert set(re.findall(r"`(?!nictune)([a-z]+)", cells)) == set(COMMANDS)


def test_every_flag_is_in_the_manual():
    named = {flag for page in PAGES for code in code_in(page) for flag in FLAG.findall(code)}
    assert set().union(*COMMANDS.values(), GENERAL) - named == set()


@pytest.mark.parametrize("name", RELEASED)
def test_no_released_command_or_flag_is_gone(name):
    assert set(RELEASED[name].split()) - COMMANDS[name] == set()
