"""Steps as a POSIX script that finds its NICs and IRQs when it runs: for boot, and for the rollback timer."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import groupby

from msgspec.structs import replace

from nictune.backends.tunables.base import queue_of_key
from nictune.backends.tunables.steps import new_values, rescue_values
from nictune.core.change.command import Lookup
from nictune.core.change.plan import Plan, Step
from nictune.core.display.text import printable
from nictune.core.errors import InputError
from nictune.core.host.host import Host, NicKind, queue_named_in
from nictune.core.host.keys import split_key
from nictune.core.host.origin import gives_cpus, origin_of, placed_nics
from nictune.core.host.settings import Risk, Values

from . import balancer, planner, script_readback
from .drivers import NOT_QUEUES
from .finders import finder, ring_cases
from .script_readback import Words, is_read_back
from .tunables import TUNABLES, irqbalance, rss, threads

_SOURCES = ("script.sh", "script_irqs.sh", "script_readback.sh")
_IF_ALIKE = '[ "$skip_cpus" ] || '
INSTALLED_AS = "/usr/local/sbin/nictune-tune"
# Were --late to tune again after --early had failed, each could start the other through irqbalance for ever.
_MODES = """
case ${1-} in
--check) [ "$status" = 0 ] || exit 1; compare; compare_processes; status=$((3 * status)) ;;
--early) tune ;;
--late) [ "${2-}" != success ] || (compare; exit "$status") 2> /dev/null || tune; bind_processes ;;
'') tune; bind_processes ;;
*) refuse "$1 is not --check, --early or --late" ;;
esac"""


def boot_script(host: Host, wanted: Values) -> str:
    head = [
        f"Network tuning, exported by nictune from {host.name}. Run it as root; a second run does no harm.",
        f"The matching systemd unit expects it at {INSTALLED_AS}.",
        "With --check it changes nothing, and exits with 3 if a setting differs.",
    ]
    if irqbalance.OTHERS_KEY in wanted:
        cause = f"{irqbalance.OTHERS_KEY} holds IRQ numbers, which can change at a reboot."
        remedy = "Unstage or undo it, and ban those devices in irqbalance's own configuration."
        raise InputError(cause, remedy)
    steps = planner.ordered_steps(host, wanted, everything=True)
    return _script(planner.foresee(host, wanted), steps, new_values(steps), head, at_boot=True)


def rescue_script(host: Host, plan: Plan) -> str:
    """The script succeeds only if every saved value is read back, whatever its commands said."""
    wanted, saved = rescue_values(host, plan)
    changed = planner.foresee(host, wanted).with_values(wanted)
    # An unknown driver's vectors cannot be foreseen, but with the old channels they are as they were.
    foreseen = planner.foresee(changed, saved).settings
    steps = [
        *planner.ordered_steps(changed, {k: v for k, v in saved.items() if k in foreseen}, everything=True),
        *planner.ordered_steps(host, {k: v for k, v in saved.items() if k not in foreseen}, everything=True),
    ]
    head = ["Restores the settings that nictune was changing when it stopped answering."]
    return _script(host, steps, new_values(steps) | saved, head, at_boot=False)


def _script(host: Host, steps: Sequence[Step], values: Values, head: list[str], at_boot: bool) -> str:
    """`values` are those that the steps must leave."""
    host = threads.with_keys(host, values)
    steps = [_with_nic(host, part) for step in steps for part in _one_ban_each(step)]
    owners = (host.settings[key].subject for key in values)
    names = dict.fromkeys([*(step.nic for step in steps if step.nic), *filter(host.find_nic, owners)])
    variables = {name: f"nic{number}" for number, name in enumerate(names, 1)}
    words = {name: f'"${variable}"' for name, variable in variables.items()}
    if at_boot:
        body = [*_checks(host, steps, variables), *_in_parts(host, steps, values, words)]
    else:  # the timer's script runs where it was made, minutes later, and must never refuse
        body = [*_lookups(host, variables), *_changes(host, steps, values, words, at_boot)]
    comments = [f"# {printable(line)}" for line in head]
    return "\n".join(["#!/bin/sh", *comments, "", _functions(host, body), "", *body, 'exit "$status"', ""])


def _changes(host: Host, steps: Sequence[Step], values: Values, words: Words, at_boot: bool) -> Iterator[str]:
    """Pins are read back before irqbalance starts, as it may then move them."""
    first, last = irqbalance.split_at_start(steps)
    service = {key: value for key, value in values.items() if key == irqbalance.KEY}
    yield from _body(host, first, words, at_boot)
    yield from script_readback.checks(
        host, {k: v for k, v in values.items() if k not in service}, words, at_boot
    )
    yield from _body(host, last, words, at_boot)
    yield from script_readback.checks(host, service, words, at_boot)


def _in_parts(host: Host, steps: Sequence[Step], values: Values, words: Words) -> Iterator[str]:
    """Processes are a part of their own, as they start after the network is up."""
    binds = [step for step in steps if host.settings[step.changes[0].key].kind == "process"]
    others = [step for step in steps if step not in binds]
    bound = {
        host.process(host.settings[c.key].subject).name: c.new or ""
        for s in binds
        if s.disturbs
        for c in s.changes
    }
    parts = {
        "tune": _changes(host, others, values, words, at_boot=True),
        "bind_processes": dict.fromkeys(_body(host, binds, words, at_boot=True)),
        "compare": _comparisons(host, others, words),
        "compare_processes": (f"are_bound {shlex.join(pair)}" for pair in bound.items()),
    }
    for name, lines in parts.items():
        yield from ("", f"{name}() {{", *(f"    {line}" for line in list(lines) or [":"]), "}")
    yield _MODES


def _comparisons(host: Host, steps: Sequence[Step], words: Words) -> Iterator[str]:
    """An RSS table that is left to the driver has no layout to compare with."""
    given = new_values(steps).items()
    values = {k: _as_kept(k, v) for k, v in given if (host.settings[k].kind, v) != ("rss", rss.DEFAULT)}
    if state := values.pop(irqbalance.KEY, None):
        yield f"pidof irqbalance > /dev/null && now=running || now=stopped; expect {state} {irqbalance.KEY}"
    yield "recall_adjusted"
    yield from script_readback.checks(host, values, words, at_boot=False)
    if bans := [step for step in steps if _is_ban(step)]:
        yield from filter(None, (_line(host, step, words.get(step.nic or "", ""), True) for step in bans))
        yield f"has_bans || failed {irqbalance.BANNED_KEY}"


def _as_kept(key: str, value: str) -> str:
    """The kernel rounds the sizes of its flow tables up to a power of two."""
    is_table = key.endswith(("/rfs", ".rps_sock_flow_entries")) and int(value) > 0
    return str(1 << (int(value) - 1).bit_length()) if is_table else value


def _is_ban(step: Step) -> bool:
    return irqbalance.is_ban(step.changes[0].key)


def _one_ban_each(step: Step) -> list[Step]:
    if not _is_ban(step):
        return [step]
    queues = ((change, queue_named_in(change.key)) for change in step.changes)
    return [replace(step, changes=(change,), nic=queue.nic if queue else None) for change, queue in queues]


def _with_nic(host: Host, step: Step) -> Step:
    """A step goes with the NIC that its command names, and a sysctl of one port goes with that port."""
    if not isinstance(step.command, Lookup) and step.command.nic:
        return replace(step, nic=step.command.nic)
    before, name, _ = split_key(step.changes[0].key)
    nic = host.find_nic(name) if before else None
    return replace(step, nic=name) if nic and (nic.bus or nic.of_container) else step


def _lookups(host: Host, variables: dict[str, str]) -> Iterator[str]:
    for name, variable in variables.items():
        nic = host.nic(name)
        if nic.bus:
            yield f"{variable}=$(nic_at {shlex.join([nic.bus, name])})"
        elif nic.of_container and nic.index:
            yield f"{variable}=$(nic_numbered {nic.index} {shlex.quote(name)})"
        else:
            yield f"{variable}={shlex.quote(name)}"


def _checks(host: Host, steps: Sequence[Step], variables: dict[str, str]) -> Iterator[str]:
    """Before any step runs, these lines find the NICs and compare the host with the original."""
    values = new_values(steps)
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


def _body(host: Host, steps: Sequence[Step], words: Words, at_boot: bool) -> Iterator[str]:
    unsettled = set(words) if at_boot else set()
    pinned = [words[step.nic] for step in steps if step.nic and step.changes[0].key.endswith("/cpus")]
    gives_way = at_boot and pinned and new_values(steps).get(irqbalance.KEY) == irqbalance.STOPPED
    for are_bans, group in groupby(steps, _is_ban):
        alike = list(group)
        for step in alike:
            word = words.get(step.nic or "", "")
            if step.nic in unsettled and host.nic(step.nic).up and host.nic(step.nic).kind is NicKind.PORT:
                yield f"wait_link {word}"
            unsettled -= {step.nic}
            if gives_way and step.changes[0].key == irqbalance.KEY:
                yield "is_balanced && was_balanced=yes"
                nics = "".join(dict.fromkeys(pinned))
                stop = f"{step.command.line} || ! is_balanced"  # it need not be installed
                yield f"{_IF_ALIKE}[ -z {nics} ] || {stop} || failed {irqbalance.KEY}"
            elif line := _line(host, step, word, at_boot):
                line = _with_check(host, step, line, at_boot)
                may_be_gone = not at_boot and step.nic in host.container_names
                yield f"[ -z {word} ] || {{ {line}; }}" if may_be_gone else line
            if step.nic and Risk.RESETS_LINK in step.risks:
                unsettled.add(step.nic)
        if are_bans:
            yield _send_bans(alike, at_boot)
    if gives_way:  # a host without pins is better off balanced
        start = irqbalance.service_command(host, "start").line
        yield f'[ "$pinned" ] || [ -z "$was_balanced" ] || pidof irqbalance > /dev/null || {start}'


def _with_check(host: Host, step: Step, line: str, at_boot: bool) -> str:
    """A command's status counts only where its values are not read back."""
    change, keys = step.changes[0], [printable(change.key) for change in step.changes]
    if at_boot and (gives_cpus(change.key, change.new or "") or _is_ban(step)):
        line = _IF_ALIKE + line
    if not is_read_back(host.settings[change.key], at_boot):
        return f"{line} || failed {shlex.quote(' '.join(keys[:3]))}"
    return f"{line} || not_taken {shlex.join(keys)}" if at_boot else line


def _send_bans(bans: Sequence[Step], at_boot: bool) -> str:
    others = new_values(bans).get(irqbalance.OTHERS_KEY)
    arguments = [] if others is None else [" ".join(irqbalance.irqs_in(others))]
    line = f"{shlex.join(['send_bans', *arguments])} || failed {irqbalance.BANNED_KEY}"
    return _IF_ALIKE + line if at_boot else line


def _line(host: Host, step: Step, nic_word: str, at_boot: bool) -> str | None:
    setting, command = host.settings[step.changes[0].key], step.command
    new = step.changes[0].new or ""
    if _is_ban(step):
        queue = queue_of_key(host, setting.key) if step.nic else None
        return f"note_ban {new} {nic_word} {finder(host, queue)}" if queue else None
    if line := TUNABLES[setting.kind].script_line(host, step, nic_word):
        return line
    if setting.kind == "process" and at_boot:  # pids do not outlast a boot, and threads have no names
        name = host.process(setting.subject).name
        return f"bind_all {shlex.join([name, new])}" if step.disturbs else None
    line = command.line if isinstance(command, Lookup) else command.line_with(nic_word)
    hands_back = new == rss.DEFAULT != step.changes[0].old
    if setting.kind == "rss" and not (at_boot or hands_back):
        # A driver may have rebuilt this very table, and writing it would mark it as user-set.
        return f"{script_readback.table_is(nic_word, new)} || {line}"
    return line


def _functions(host: Host, body: list[str]) -> str:
    """Only the shell functions that the body calls, directly or not, are included."""
    source = "\n".join((files(__package__) / name).read_text() for name in _SOURCES)
    blanks = {
        "@NOT_QUEUES@": " | ".join(NOT_QUEUES),
        "@RING_CASES@": ring_cases(),
        "@VERSION@": balancer.ASK_VERSION,
        "@CLIENT@": shlex.join(balancer.client(host)) or "false",
        "@MOST_BYTES@": str(balancer.MOST_BYTES),
    }
    setup, *functions = re.sub("@[A-Z_]+@", lambda found: blanks[found[0]], source).strip().split("\n\n")
    called, used = set(re.findall(r"\w+", "\n".join(body))), []
    for function in reversed(functions):  # each calls only those above it
        if re.findall(r"^(\w+)\(\)", function, re.MULTILINE)[0] in called:
            used.append(function)
            called.update(re.findall(r"\w+", re.sub(r"(?m)^ *#.*", "", function)))
    return "\n\n".join([setup, *reversed(used)])
