"""Steps as a POSIX script that finds its NICs and IRQs when it runs: for boot, and for the rollback timer."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

from msgspec.structs import replace

from ...core.host import Host, NicKind, queue_named_in
from ...core.origin import gives_cpus, origin_of, placed_nics, split_key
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
    steps = [_by_interface(host, part) for step in steps for part in _one_ban_each(step)]
    names = dict.fromkeys(step.nic for step in steps if step.nic)
    variables = {name: f"nic{number}" for number, name in enumerate(names, 1)}
    # The timer's script runs where it was made, minutes later, and must never refuse.
    opening = _checks(host, steps, variables) if at_boot else _lookups(host, variables)
    body = [*opening, *_body(host, steps, variables, at_boot)]
    comments = [f"# {printable(line)}" for line in head]
    return "\n".join(["#!/bin/sh", *comments, "", _functions(host, body), "", *body, 'exit "$status"', ""])


def _one_ban_each(step: Step) -> list[Step]:
    if not step.changes[0].key.endswith("/ban"):
        return [step]
    return [replace(step, changes=(change,), nic=change.key.partition("/")[0]) for change in step.changes]


def _by_interface(host: Host, step: Step) -> Step:
    """A sysctl of one port goes with that port, whatever it is called by then."""
    before, name, _ = split_key(step.changes[0].key)
    nic = host.find_nic(name) if before else None
    return replace(step, nic=name) if nic and nic.bus else step


def _lookups(host: Host, variables: dict[str, str]) -> Iterator[str]:
    for name, variable in variables.items():
        bus = host.nic(name).bus
        yield f"{variable}=$(nic_at {shlex.join([bus, name])})" if bus else f"{variable}={shlex.quote(name)}"


def _values(steps: Sequence[Step]) -> Values:
    return {change.key: change.new or "" for step in steps for change in step.changes}


def _checks(host: Host, steps: Sequence[Step], variables: dict[str, str]) -> Iterator[str]:
    """Finds the NICs, and compares the host with the one that the steps are for, before any of them runs."""
    values = _values(steps)
    origin, placed = origin_of(host, values), placed_nics(values)
    yield f"machine={origin.machine}"
    for name, variable in variables.items():
        if (card := origin.cards.get(name)) is None:
            yield f"{variable}={shlex.quote(name)}"
            continue
        yield f"find_nic {shlex.join([card.bus, name, card.driver or ''])}"
        yield f"{variable}=$found"
        if name in placed and card.node is not None:
            yield f'expect_card "${variable}" {card.node}'
    for core in origin.cores:
        yield f"expect_core {_numbers(core.cpus)}"
    for node in sorted({core.node for core in origin.cores if core.node is not None}):
        cpus = (cpu for core in origin.cores if core.node == node for cpu in core.cpus)
        yield f"expect_node {node} {_numbers(cpus)}"


def _numbers(cpus: Iterable[int]) -> str:
    return " ".join(map(str, sorted(cpus)))


def _unless(step: Step, steps: Sequence[Step], variables: dict[str, str]) -> str:
    """What a boot script puts before a step that it may have to skip. irqbalance gives way only to pins."""
    skipped, change = '[ "$skip_cpus" ] || ', step.changes[0]
    if gives_cpus(change.key, change.new or "") or change.key.endswith("/ban"):
        return skipped
    if (change.key, change.new) != (irqbalance.KEY, irqbalance.STOPPED):
        return ""
    queues = (queue_named_in(key) for key in _values(steps) if key.endswith("/cpus"))
    pinned = "".join(dict.fromkeys(f"${variables[queue.nic]}" for queue in queues if queue))
    return f'{skipped}[ -z "{pinned}" ] || ' if pinned else ""


def _body(host: Host, steps: Sequence[Step], variables: dict[str, str], at_boot: bool) -> Iterator[str]:
    unsettled = set(variables) if at_boot else set()
    for step in steps:
        word = f'"${variables[step.nic]}"' if step.nic else ""
        if step.nic in unsettled and host.nic(step.nic).up and host.nic(step.nic).kind is NicKind.PORT:
            yield f"wait_link {word}"
        unsettled -= {step.nic}
        if line := _line(host, step, word, at_boot):
            what = shlex.quote(printable(" ".join(change.key for change in step.changes[:3])))
            unless = _unless(step, steps, variables) if at_boot else ""
            yield f"{unless}{line} || failed $? {what}"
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
        if re.search(rf"(?:^|\$\(|\|\| |&& |! |\) |    ){name}[ ;]", callers, re.MULTILINE):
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
