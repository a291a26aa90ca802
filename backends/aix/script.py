"""Steps as a POSIX script that finds the levels when it runs: for boot, and for the rollback timer."""

import shlex
from collections.abc import Iterator, Sequence
from importlib.resources import files

from ...core.errors import InputError
from ...core.host import Host
from ...core.origin import gives_cpus, origin_of
from ...core.plan import Plan, Step
from ...core.settings import Values, is_boot_key, running_key
from ...core.text import printable
from ..tunable import at_stake
from . import planner
from .tunables import TUNABLES

INSTALLED_AS = "/etc/rc.d/rc2.d/S99nictune"


def boot_script(host: Host, wanted: Values) -> str:
    head = [
        f"Network tuning, exported by nictune from {host.name}. Run it as root; a second run does no harm.",
        f"To run it at every boot, install it as {INSTALLED_AS}, with mode 755.",
    ]
    # By the time that it runs, whatever was saved is in force.
    booted = host.with_values({running_key(k): v for k, v in host.values().items() if is_boot_key(k)})
    return _script(host, planner.ordered_steps(booted, wanted, everything=True), head, at_boot=True)


def boot_unit(host: Host, wanted: Values) -> str:
    raise InputError("AIX has no systemd.", f"Export the script, and install it as {INSTALLED_AS}.")


def rescue_script(host: Host, plan: Plan) -> str:
    wanted, saved = at_stake(host, plan)
    steps = planner.ordered_steps(host.with_values(wanted), saved, everything=True)
    head = ["Restores the settings that nictune was changing when it stopped answering."]
    return _script(host, steps, head, at_boot=False)


def _script(host: Host, steps: Sequence[Step], head: list[str], at_boot: bool) -> str:
    # The timer's script runs where it was made, minutes later, and must never refuse.
    body = list(_checks(host, steps)) if at_boot else []
    for step in steps:
        kind = host.settings[step.changes[0].key].kind
        by_pid = kind == "process" and not at_boot
        line = (not by_pid and TUNABLES[kind].script_line(host, step, "")) or step.command.line
        what = printable(" ".join(change.key for change in step.changes[:3]))
        binds = at_boot and gives_cpus(step.changes[0].key, step.changes[0].new or "")
        unless = '[ "$skip_cpus" ] || ' if binds else ""
        body.append(f"{unless}{line} || failed {shlex.quote(what)}")
    comments = [f"# {printable(line)}" for line in head]
    sources = ("script.sh", "checks.sh") if at_boot else ("script.sh",)
    functions = "\n".join((files(__package__) / name).read_text() for name in sources)
    return "\n".join(["#!/bin/sh", *comments, "", functions, *body, 'exit "$status"', ""])


def _checks(host: Host, steps: Sequence[Step]) -> Iterator[str]:
    """Compares the host with the one that the steps are for, before any of them runs."""
    for name in dict.fromkeys(step.nic for step in steps if step.nic):
        if location := host.nic(name).bus:
            yield shlex.join(["expect_adapter", name, location])
    values = {change.key: change.new or "" for step in steps for change in step.changes}
    for core in origin_of(host, values).cores:
        yield " ".join(["expect_core", *map(str, sorted(core.cpus))])
        if core.node is not None:
            yield f"expect_domain {core.node} {min(core.cpus)}"
