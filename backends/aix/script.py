"""Steps as a POSIX script that finds the levels when it runs: for boot, and for the rollback timer."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

from nictune.backends.tunables.steps import new_values, rescue_values
from nictune.core.change.plan import Plan, Step
from nictune.core.display.text import printable
from nictune.core.host.host import Host
from nictune.core.host.keys import is_boot_key, running_key
from nictune.core.host.origin import gives_cpus, origin_of
from nictune.core.host.settings import Values

from . import planner
from .tunables import TUNABLES, channels, kernel, levels
from .tunables.attributes import CLEARED, UNSET, seas_over
from .tunables.pairs import name_of

INSTALLED_AS = "/etc/rc.d/rc2.d/S99nictune"


def boot_script(host: Host, wanted: Values) -> str:
    head = [
        f"Network tuning, exported by nictune from {host.name}. Run it as root; a second run does no harm.",
        f"To run it at every boot, install it as {INSTALLED_AS}, with mode 755.",
    ]
    # By the time that it runs, whatever was saved is in force.
    booted = host.with_values({running_key(k): v for k, v in host.values().items() if is_boot_key(k)})
    steps = planner.ordered_steps(booted, wanted, everything=True)
    body = list(_checks(host, steps))
    for step in steps:
        binds = gives_cpus(step.changes[0].key, step.changes[0].new or "")
        unless = '[ "$skip_cpus" ] || ' if binds else ""
        body.append(f"{unless}{_line(host, step)} || {_failed(change.key for change in step.changes[:3])}")
    return _script(head, "checks.sh", body)


def rescue_script(host: Host, plan: Plan) -> str:
    """The script never refuses, and succeeds only if every saved value is read back in the end."""
    wanted, saved = rescue_values(host, plan)
    body = []
    for step in planner.ordered_steps(host.with_values(wanted), saved, everything=True):
        by_pid = host.settings[step.changes[0].key].kind == "process"
        body.append(step.command.line if by_pid else _line(host, step))
    body += (f"{shlex.join(_holds(host, key, value))} || {_failed([key])}" for key, value in saved.items())
    head = ["Restores the settings that nictune was changing when it stopped answering."]
    return _script(head, "readback.sh", body)


def _script(head: list[str], source: str, body: list[str]) -> str:
    comments = [f"# {printable(line)}" for line in head]
    functions = "\n".join((files(__package__) / name).read_text() for name in ("script.sh", source))
    return "\n".join(["#!/bin/sh", *comments, "", functions, *body, 'exit "$status"', ""])


def _line(host: Host, step: Step) -> str:
    return TUNABLES[host.settings[step.changes[0].key].kind].script_line(host, step, "") or step.command.line


def _failed(keys: Iterable[str]) -> str:
    return f"failed {shlex.quote(printable(' '.join(keys)))}"


def _holds(host: Host, key: str, value: str) -> list[str]:
    """The command succeeds if the setting has this value."""
    kind, subject = host.settings[key].kind, host.settings[key].subject
    if kind == "attribute" and key.endswith(f"/{channels.HASH_MODE}"):
        return ["hash_is", subject, value, *seas_over(host, subject)[:1]]
    if kind == "attribute":
        pair = f"{name_of(key)}={CLEARED if value == UNSET else value}"
        return ["holds", "-E" if is_boot_key(key) else "-P", subject, pair]
    if kind == "level":
        return ["is_bound", *levels.binding_words(host, key, value)]
    if kind == "process":
        return ["runs_on", subject, value]
    return kernel.holds_words(host, key, value)


def _checks(host: Host, steps: Sequence[Step]) -> Iterator[str]:
    """These lines compare the host with the one that the steps are for, before any step runs."""
    for name in dict.fromkeys(step.nic for step in steps if step.nic):
        if location := host.nic(name).bus:
            yield shlex.join(["expect_adapter", name, location])
    for core in origin_of(host, new_values(steps)).cores:
        yield " ".join(["expect_core", *map(str, sorted(core.cpus))])
        if core.node is not None:
            yield f"expect_domain {core.node} {min(core.cpus)}"
