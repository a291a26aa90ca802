"""Attributes of adapters, EtherChannels and interfaces: read by lsattr, changed by chdev."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from nictune.backends.aix import devices
from nictune.backends.aix.devices import Attribute
from nictune.backends.aix.errors import quote_reply
from nictune.backends.transports.requests import Answers
from nictune.backends.tunables.base import Reported, Tunable, risks_of
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.display.text import listed, printable
from nictune.core.host.host import Host, Nic, NicKind
from nictune.core.host.keys import boot_key, is_boot_key, running_key
from nictune.core.host.settings import Change, Choices, Fixed, Integers, Legal, Risk, Setting, Values
from nictune.core.search.factors import Kind, Variable

from . import channels
from .channels import HASH_MODE, parents_of
from .pairs import asked_for, name_of, old_values, with_boot_value

UNSET = "unset"  # an interface's option that is left to its driver, or else to `no`
CLEARED = "NULL"  # chdev's word for that
QUEUE_COUNTS = (("queues_rx", "queues_tx"), ("rx_que_num", "tx_que_num"))
# Each has a twin for tx.
RINGS = (
    "rx_max_pkts",
    "rx_que_elem",
    "rx_que_size",
    "rx_que_sz",
    "rxdesc_que_sz",
    "rx_desc_que_sz",
    "rx_queue_size",
)

_OVERRIDES = (
    "Overrides the `no` tunable of that name, for new connections on this interface. Unset, it has the "
    "driver's default, if there is one."
)
_IN_FORCE = "What ifconfig shows in force: the attribute, the driver's default, or a value set by ifconfig."
# Drivers name these differently. A pattern only decides what is shown: names and ranges come from the host.
_KNOWN = {
    "|".join(chain(*QUEUE_COUNTS)): (
        "More queues spread the work over more interrupt levels, and so more CPUs."
    ),
    "|".join(RINGS).replace("rx", "[rt]x") + "|rxbuf_pool_sz|rx_buf_pool_size": (
        "A ring that is too small drops bursts; one that is too large adds latency."
    ),
    "intr_(cnt|time|rate|coalesce)|rx_int_delay": "Fewer interrupts cost less CPU, but add latency.",
    "large_?send|mtu_bypass": "The adapter cuts large sends into packets, which saves CPU on streams.",
    "large_receive": "The adapter merges received packets, which saves CPU on streams.",
    "chksum_offload": "Checksums in the adapter are always worth it.",
    "flow_ctrl": "Pause frames trade drops for delay, which can spread to other hosts.",
    "jumbo_frames|use_jumbo_frame|mtu": "Larger frames cost less per byte, if every hop agrees.",
    r"(min|max)_buf_\w+|buf_mode": "Receive buffers of a virtual adapter. Too few lose bursts.",
    "queue_size": "Packets that can wait for each of a SEA's threads. More survives bursts.",
    "nthreads": "The threads among which a SEA shares its flows.",
    "mode": "How an EtherChannel uses its members. 8023ad negotiates, and the switch must agree.",
    "backup_adapter": "Stands by, and carries nothing until every other member has failed.",
    "hash_mode": "Picks the member for outgoing traffic. src_dst_port spreads connections best.",
    "thread": "Dog threads take receive work off the interrupt: more packets, for more CPU and latency.",
    "rfc1323|tcp_(nodelay|sendspace|recvspace|mssdflt)": _OVERRIDES,
}
_SEA_THREAD = (
    "1 bridges packets in the SEA's own kernel threads, which shares the CPUs fairly with virtual SCSI. "
    "0 bridges them in the interrupt: less CPU for each packet, but disk traffic can starve."
)
# By an attribute's name, and then its description.
_UNITS = {
    r"(?i)micro ?sec|\busec": "µs",
    f"^({'|'.join(chain(*QUEUE_COUNTS))}) ": "queues",
    r"^[rt]x_max_pkts ": "packets",
    r"^(min|max)_buf_": "buffers",
    r"^(mtu|tcp_(sendspace|recvspace|mssdflt)) ": "bytes",
}
# What a device is, rather than how fast it is.
_IDENTITY = re.compile(
    r"state|netaddr6?|netmask|prefixlen|broadcast|alias[46]|(use_)?alt_addr|\w+_adapters?|adapter_names|ctl_chan"
)


def attribute_key(nic: Nic, name: str) -> str:
    return f"{nic.name}/attr/{name}"


def _adapter_of(host: Host, device: str) -> Nic:
    return next(nic for nic in host.nics if device in (nic.name, *nic.interfaces))


def seas_over(host: Host, adapter: str) -> list[str]:
    """An adapter that is a SEA counts too. SEAs carry the traffic of the client partitions."""
    nics = (host.nic(adapter), *parents_of(host, adapter))
    return list(dict.fromkeys(nic.name for nic in nics if nic.kind is NicKind.BRIDGE))


def _in_use(host: Host, device: str) -> bool:
    nic = _adapter_of(host, device)
    return device == nic.name and bool(nic.interfaces or parents_of(host, device) or seas_over(host, device))


def _about(name: str) -> str | None:
    return next((about for pattern, about in _KNOWN.items() if re.fullmatch(pattern, name)), None)


def unread(host: Host, answers: Answers) -> Iterator[str]:
    """Without lsattr -P, a change that waits for a reboot cannot be told from one that is in force."""
    shown = dict.fromkeys(s.subject for s in host.settings.values() if s.kind == Attributes.kind)
    if silent := [d for d in shown if not devices.parse_attributes(answers.output(devices.running_query(d)))]:
        why = quote_reply(answers, devices.running_query(silent[0]))
        yield f"Only the saved attributes of {listed(silent, 3)} are known, not the running ones: {why}"


class Attributes(Tunable):
    kind, on_request = "attribute", True

    def variables(self, host: Host, nic: Nic) -> Iterator[Variable]:
        for names in QUEUE_COUNTS:
            yield Variable(Kind.QUEUES, nic.name, tuple(attribute_key(nic, name) for name in names))
        yield Variable(Kind.COALESCING, nic.name, (attribute_key(nic, "intr_time"),))
        yield from (Variable(Kind.RINGS, nic.name, (attribute_key(nic, name),)) for name in RINGS)

    def subjects(self, host: Host) -> list[str]:
        """Members come before what stands on them, and interfaces come last."""
        nics = sorted(host.nics, key=lambda nic: -len(parents_of(host, nic.name)))
        return [*(nic.name for nic in nics), *(interface for nic in nics for interface in nic.interfaces)]

    def requests(self, host: Host, subject: str) -> list[Run]:
        in_force = channels.report_queries(host, subject) if host.find_nic(subject) else [devices.INTERFACES]
        return [devices.saved_query(subject), devices.running_query(subject), *in_force]

    def references(self, host: Host, subject: str, answers: Answers) -> Iterator[Run]:
        yield devices.default_query(subject)
        yield from (devices.range_query(subject, name) for name in self._shown(host, subject, answers))

    def reported(self, host: Host, subject: str, answers: Answers) -> Iterator[Reported]:
        defaults = devices.parse_attributes(answers.output(devices.default_query(subject)))
        for name, saved in self._shown(host, subject, answers).items():
            default = printable(defaults[name].value) or UNSET if name in defaults else None
            units = (
                unit for words, unit in _UNITS.items() if re.search(words, f"{name} {saved.description}")
            )
            yield f"{subject}/attr/{name}", default, next(units, "")

    def _shown(self, host: Host, device: str, answers: Answers) -> dict[str, Attribute]:
        saved = devices.parse_attributes(answers.output(devices.saved_query(device)))
        asked = asked_for(host, self.kind, device, (f"{device}/attr/{name}" for name in saved))
        running = devices.parse_attributes(answers.output(devices.running_query(device)))
        waiting = {name for name, a in saved.items() if a.settable and running.get(name, a).value != a.value}
        return {n: a for n, a in saved.items() if _about(n) or n in waiting or f"{device}/attr/{n}" in asked}

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        running = devices.parse_attributes(answers.output(devices.running_query(subject)))
        mode = running["mode"].value if "mode" in running else ""
        hashes_live = channels.is_running_channel(host, subject) and not mode.startswith("round")
        for name, value in devices.parse_options(answers.output(devices.INTERFACES)).get(subject, {}).items():
            fixed = Fixed(f"set by {subject}/attr/{name}")
            yield Setting(f"{subject}/in-force/{name}", value, fixed, _IN_FORCE, self.kind, subject)
        for name, saved in self._shown(host, subject, answers).items():
            if (saved.live and _in_use(host, subject)) or (name == HASH_MODE and hashes_live):
                risks: tuple[Risk, ...] = ()
            else:
                risks = (Risk.REBOOT,) if _in_use(host, subject) else (Risk.RESETS_LINK,)
            now = running.get(name, None if Risk.REBOOT in risks else saved)
            legal = _legal(subject, name, saved, answers)
            values = [_spelt(a.value) if a else None for a in (now, saved)]
            if name == HASH_MODE:
                values[0] = channels.running_hash(host, subject, answers, *values)
            if isinstance(legal, Integers):
                words = [value for value in values if value and not re.fullmatch(r"-?[0-9]+", value)]
                legal = replace(legal, words=tuple(dict.fromkeys([*legal.words, *words])))
            is_sea = any(nic.name == subject and nic.kind is NicKind.BRIDGE for nic in host.nics)
            effect = _SEA_THREAD if is_sea and name == "thread" else _about(name)
            about = f"{printable(saved.description)}. {effect or 'nictune does not know its effect.'}"
            risks += () if _about(name) else (Risk.UNVETTED,)
            setting = Setting(f"{subject}/attr/{name}", values[0], legal, about, self.kind, subject, risks)
            yield from with_boot_value(setting, values[1])

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        """One chdev sets the running values and saves them too. A second saves what differs at boot."""
        now = [change for change in changes if not is_boot_key(change.key)]
        at_boot = {change.key: wanted[change.key] for change in changes if is_boot_key(change.key)}
        if channels.is_running_channel(host, subject):
            for change in [change for change in now if name_of(change.key) == HASH_MODE]:
                now.remove(change)
                yield from _change_hash(host, subject, change, wanted)
                at_boot.pop(boot_key(change.key), None)
                changes = [other for other in changes if name_of(other.key) != HASH_MODE]
        if now:
            # It would bring every saved value into force, so those that wait are held back and saved again.
            held = [key for key in _pending(host, subject) if key not in {change.key for change in now}]
            now += (Change(key, host.value(key), host.value(key)) for key in held)
            yield _change_now(host, subject, now, held)
            at_boot = {boot_key(key): host.settings[boot_key(key)].value or UNSET for key in held}
            twins = map(boot_key, (change.key for change in (*now, *changes)))
            at_boot |= {key: wanted[key] for key in twins if key in wanted}
        saved = {boot_key(change.key): change.new for change in now}
        later = [Change(k, saved.get(k, host.value(k)), v) for k, v in at_boot.items() if saved.get(k) != v]
        if later:
            yield _change_at_boot(host, subject, later)

    def script_line(self, host: Host, step: Step, nic_word: str) -> str:
        assert isinstance(step.command, Run)
        if step.command.argv[0] == channels.PROGRAM:
            return shlex.join(["set_hash", step.nic or "", step.changes[0].new or "", *step.command.argv[1:]])
        _, _, device, *rest = step.command.argv
        flag = rest[-1] if rest[-1] in ("-P", "-U") else ""
        return shlex.join(["set_attributes", flag, device, *(word for word in rest if "=" in word)])


def _spelt(value: str) -> str:
    return UNSET if value in ("", CLEARED) else printable(value)


def _legal(device: str, name: str, attribute: Attribute, answers: Answers) -> Legal:
    if not attribute.settable:
        return Fixed("not user-settable")
    if _IDENTITY.fullmatch(name):
        return Fixed("not a matter of tuning")
    legal = devices.parse_range(answers.output(devices.range_query(device, name)))
    if legal is None:
        return Fixed(f"no range: {quote_reply(answers, devices.range_query(device, name))}")
    if _about(name) != _OVERRIDES:
        return legal
    return Choices((*legal.values, UNSET)) if isinstance(legal, Choices) else replace(legal, words=(UNSET,))


def _chdev(device: str, changes: Sequence[Change], *flag: str) -> Run:
    pairs = (f"{name_of(change.key)}={CLEARED if change.new == UNSET else change.new}" for change in changes)
    options = (word for pair in pairs for word in ("-a", pair))
    return Run(("chdev", "-l", device, *options, *flag), detached=True)


def _pending(host: Host, device: str) -> list[str]:
    """A chdev of the running device would bring the saved values of these keys into force."""
    own = (s for s in host.settings.values() if (s.kind, s.subject) == (Attributes.kind, device))
    live = (s for s in own if s.editable and not is_boot_key(s.key) and Risk.REBOOT not in s.risks)
    waiting = (setting.key for setting in live if setting.value != host.value(boot_key(setting.key)))
    return [key for key in waiting if name_of(key) != HASH_MODE or not _in_use(host, device)]


def _change_hash(host: Host, channel: str, change: Change, wanted: Values) -> Iterator[Step]:
    """Like chdev, the command also saves the value."""
    twin = boot_key(change.key)
    both = (change, Change(twin, host.value(twin), change.new))
    command = channels.change_hash(host, channel, change.new or "")
    yield Step(command, both, f"{old_values(both)}; lasts over a reboot", risks_of(host, both), nic=channel)
    if wanted.get(twin, change.new) != change.new:
        saving = [Change(twin, change.new, wanted[twin])]
        yield _change_at_boot(host.with_values({change.key: change.new or ""}), channel, saving)


def _change_now(host: Host, device: str, changes: Sequence[Change], held: Sequence[str]) -> Step:
    nic = _adapter_of(host, device)
    both = (*changes, *(Change(boot_key(c.key), host.value(boot_key(c.key)), c.new) for c in changes))
    levels = tuple(f"{port.name}/*/cpus" for port in host.ports(nic.name)) if device == nic.name else ()
    remark = f"{old_values([c for c in both if running_key(c.key) not in held])}; lasts over a reboot"
    remark += f"; keeps the saved {listed(list(map(name_of, held)))} waiting" if held else ""
    command = _chdev(device, changes, "-U") if _in_use(host, device) else _chdev(device, changes)
    return Step(command, both, remark, risks_of(host, changes), levels, nic.name)


def _change_at_boot(host: Host, device: str, changes: Sequence[Change]) -> Step:
    waits = any(change.new != host.value(running_key(change.key)) for change in changes)
    risks = ((Risk.REBOOT,) if waits else ()) + risks_of(host, changes)
    remark = old_values([replace(change, key=running_key(change.key)) for change in changes])
    nic = _adapter_of(host, device)
    return Step(_chdev(device, changes, "-P"), tuple(changes), remark, risks, nic=nic.name)


def notes(host: Host, step: Step) -> Iterator[str]:
    device = host.settings[step.changes[0].key].subject
    forced = any(Risk.REBOOT in host.settings[running_key(change.key)].risks for change in step.changes)
    if seas := seas_over(host, _adapter_of(host, device).name):
        if not is_boot_key(step.changes[0].key):
            yield f"Changing {device} can interrupt every client partition on {listed(seas)}."
        elif Risk.REBOOT in step.risks:
            yield f"{device} changes at the next reboot, for every client partition on {listed(seas)}."
    elif Risk.REBOOT in step.risks and forced:
        yield from _without_reboot(host, device, step)
    elif Risk.REBOOT in step.risks and any(name_of(change.key) == "mtu" for change in step.changes):
        yield f"The MTU of {device} changes at the next reboot. A large one needs jumbo frames first."


def _without_reboot(host: Host, device: str, step: Step) -> Iterator[str]:
    parents = parents_of(host, device)
    interfaces = [name for nic in (host.nic(device), *parents) for name in nic.interfaces]
    commands = [
        *(f"ifconfig {name} down detach" for name in interfaces),
        *(f"rmdev -l {parent.name}" for parent in reversed(parents)),
        _chdev(device, step.changes).line,
        *(f"mkdev -l {parent.name}" for parent in parents),
        *(f"chdev -l {name} -a state=up" for name in interfaces),
        "mkdev -l inet0",
    ]
    cut = listed(interfaces or [nic.name for nic in parents])
    yield f"{device} is in use, so it changes at the next reboot. You can run this instead:"
    yield from (f"  {command}" for command in commands)
    yield f"Warning: that cuts {cut}, and can lose routes and bindings. Never run it over {cut}."
