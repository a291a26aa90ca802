"""Steps as a POSIX script that finds its NICs and IRQs when it runs: for boot, and for the rollback timer."""

import re
import shlex
from collections.abc import Iterator, Sequence
from importlib.resources import files

from msgspec.structs import replace

from ...core.host import Host, NicKind
from ...core.plan import Plan, Run, Step, Write
from ...core.settings import Risk, Values
from ...core.text import printable
from ..tunable import at_stake
from . import planner
from .drivers import NOT_QUEUES
from .nics import NET
from .tunables import TUNABLES, irqbalance, rss

INSTALLED_AS = "/usr/local/sbin/nictune-tune"


def boot_script(host: Host, wanted: Values) -> str:
    head = [
        f"Network tuning, exported by nictune from {host.name}. Run it as root; a second run does no harm.",
        f"The matching systemd unit expects it at {INSTALLED_AS}.",
    ]
    steps = planner.ordered_steps(host, wanted, everything=True)
    return _script(planner.foresee(host, wanted), steps, head, at_boot=True)


def rescue_script(host: Host, plan: Plan) -> str:
    wanted, saved = at_stake(host, plan)
    for nic in host.nics:
        # A driver rebuilds an even table by itself, and writing one would mark it as user-set.
        key = rss.spread_key(nic.name)
        if wanted.get(key, rss.DEFAULT) == rss.DEFAULT and rss.is_even(
            saved.get(key, "custom"), nic.rx_rings
        ):
            saved.pop(key, None)
    changed = planner.foresee(host, wanted).with_values(wanted)
    # An unknown driver's vectors cannot be told apart once its channels have changed.
    possible = planner.foresee(changed, saved).settings
    saved = {key: value for key, value in saved.items() if key in possible}
    steps = planner.ordered_steps(changed, saved, everything=True)
    head = ["Restores the settings that nictune was changing when it stopped answering."]
    return _script(planner.foresee(changed, saved), steps, head, at_boot=False)


def _script(host: Host, steps: Sequence[Step], head: list[str], at_boot: bool) -> str:
    steps = [part for step in steps for part in _one_ban_each(step)]
    names = dict.fromkeys(step.nic for step in steps if step.nic)
    variables = {name: f"nic{number}" for number, name in enumerate(names, 1)}
    body = [*(_find_nic(host, *pair) for pair in variables.items()), *_body(host, steps, variables, at_boot)]
    comments = [f"# {printable(line)}" for line in head]
    return "\n".join(["#!/bin/sh", *comments, "", _functions(host, body), "", *body, 'exit "$status"', ""])


def _one_ban_each(step: Step) -> list[Step]:
    if not step.changes[0].key.endswith("/ban"):
        return [step]
    return [replace(step, changes=(change,), nic=change.key.partition("/")[0]) for change in step.changes]


def _find_nic(host: Host, name: str, variable: str) -> str:
    bus = host.nic(name).bus
    return f"{variable}=$(nic_at {shlex.join([bus, name])})" if bus else f"{variable}={shlex.quote(name)}"


def _body(host: Host, steps: Sequence[Step], variables: dict[str, str], at_boot: bool) -> Iterator[str]:
    unsettled = set(variables) if at_boot else set()
    for step in steps:
        word = f'"${variables[step.nic]}"' if step.nic else ""
        if step.nic in unsettled and host.nic(step.nic).up and host.nic(step.nic).kind is NicKind.PORT:
            yield f"wait_link {word}"
        unsettled -= {step.nic}
        if line := _line(host, step, word, at_boot):
            what = shlex.quote(printable(" ".join(change.key for change in step.changes[:3])))
            yield f"{line} || failed $? {what}"
        if step.nic and Risk.RESETS_LINK in step.risks:
            unsettled.add(step.nic)


def _line(host: Host, step: Step, nic_word: str, at_boot: bool) -> str | None:
    setting, command = host.settings[step.changes[0].key], step.command
    if line := TUNABLES[setting.kind].script_line(host, step, nic_word):
        return line
    if setting.kind == "process" and at_boot:  # pids do not outlast a boot, and threads have no names
        name = host.process(setting.subject).name
        return f"bind_all {shlex.join([name, step.changes[0].new or ''])}" if step.disturbs else None
    if step.nic and isinstance(command, Write):
        rest = command.path.removeprefix(f"{NET}/{step.nic}/")
        return f"echo {shlex.quote(command.text)} > {NET}/{nic_word}/{shlex.quote(rest)}"
    if step.nic and isinstance(command, Run):
        position = command.argv.index("dev") + 1 if command.argv[0] == "ip" else 2
        words = [nic_word if i == position else shlex.quote(word) for i, word in enumerate(command.argv)]
        return " ".join(words)
    return command.line


def _functions(host: Host, body: list[str]) -> str:
    """The paragraphs of script.sh that the body calls, directly or not."""
    source = (files(__package__) / "script.sh").read_text().replace("@NOT_QUEUES@", " | ".join(NOT_QUEUES))
    ask = f'ask_irqbalance() {{\n    {shlex.join(irqbalance.socket_client(host))} "$1"\n}}'
    setup, *functions = source.strip().split("\n\n")
    callers, used = "\n".join(body), []
    for function in reversed([ask, *functions]):  # each calls only those above it
        name = re.findall(r"^(\w+)\(\)", function, re.MULTILINE)[0]
        if re.search(rf"(?:^|\$\(|\|\| |    ){name} ", callers, re.MULTILINE):
            used.append(function)
            callers += "\n" + function
    return "\n\n".join([setup, *reversed(used)])


def boot_unit(host: Host, wanted: Values) -> str:
    names = sorted({key.partition("/")[0] for key in wanted} & {nic.name for nic in host.nics})
    devices = "".join(f" sys-subsystem-net-devices-{_unit_escape(name)}.device" for name in names)
    return f"""\
# Save as /etc/systemd/system/nictune-tune.service, and the exported script as {INSTALLED_AS}.
# Then: systemctl enable --now nictune-tune.service
[Unit]
Description=Network interrupt tuning exported by nictune
Wants=network-online.target
After=network-online.target irqbalance.service tuned.service

[Service]
Type=oneshot
ExecStart=/bin/sh {INSTALLED_AS}

# Each NIC wants it too, so that it runs again when a reloaded driver brings the NIC back.
[Install]
WantedBy=multi-user.target{devices}
"""


def _unit_escape(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]", lambda found: "".join(f"\\x{b:02x}" for b in found[0].encode()), name)
