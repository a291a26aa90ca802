"""The tunables of `no` and `schedo`: those that bear on packet rates, and others on request."""

import re
import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from nictune.backends.aix import devices
from nictune.backends.aix.errors import quote_reply
from nictune.backends.transports.requests import Answers
from nictune.backends.tunables.base import Reported, Tunable, risks_of
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.display.text import listed, printable
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.host.keys import boot_key, is_boot_key, running_key
from nictune.core.host.settings import Change, Fixed, Integers, Legal, Risk, Setting, Values

from .pairs import asked_for, name_of, old_values, with_boot_value

COMMANDS = ("no", "schedo")

_BUFFER = "The initial {} buffer. Larger rides out bursts and long paths, at the cost of memory."
KNOWN = {
    "no/tcp_nodelayack": (
        "1 answers every packet with an empty ACK, which wastes packets per second. At 0, some programs "
        "stall for 200 ms."
    ),
    "no/ndogthreads": "How many dog threads take over the receive work of interfaces with thread on.",
    "no/ipqmaxlen": "Packets that can wait for IP. More survives bursts, but adds latency.",
    "no/sb_max": "The largest socket buffer, which caps the four below.",
    "no/tcp_recvspace": _BUFFER.format("TCP receive"),
    "no/tcp_sendspace": _BUFFER.format("TCP send"),
    "no/udp_recvspace": _BUFFER.format("UDP receive"),
    "no/udp_sendspace": _BUFFER.format("UDP send"),
    "no/rfc1323": "Allows TCP windows above 64 kB. Off, every microsecond of delay costs throughput.",
    "no/tcp_nagle_limit": "Sends below this size may wait to be merged: fewer packets, but later.",
    "no/somaxconn": "Connections that can wait to be accepted.",
    "schedo/krlock_enable": (
        "1 cuts the kernel's spinning on locks once there are many queues. No effect before 7.2 TL3 SP3; "
        "the default from TL4. Excludes fast_locks."
    ),
    "schedo/fast_locks": "Another way of locking, which excludes krlock_enable.",
    "schedo/vpm_xvcpus": "Spare virtual processors kept awake, at the pool's cost; -1 folds none.",
}
_PER_INTERFACE = ("rfc1323", "tcp_sendspace", "tcp_recvspace", "tcp_mssdflt")
# From 7.3, a next-boot value of these must also be saved for Live Update. The others refuse that.
_LIVE_UPDATE = frozenset(
    {"timer_wheel_tick", "extendednetstats", "lo_perf", "ipqmaxlen", "arptab_bsiz", "arptab_nb"}
    | {"tcp_inpcb_hashtab_siz", "udp_inpcb_hashtab_siz", "use_sndbufpool", "udp_recv_perf", "udp_send_perf"}
    | {"rtentry_lock_complex"}
)
_TYPES = {
    "D": "at once",
    "C": "for new connections",
    "M": "for later mounts",
    "I": "upwards only",
    "R": "at boot",
}
_UNITS = {"boolean": "", "numeric": "", "byte": "bytes", "second": "s", "millisecond": "ms"}
_FIXED = {"S": "static", "B": "needs bosboot, which nictune does not run", "d": "deprecated"}
_TYPE_RISKS = {"C": Risk.RESTARTS_INETD, "I": Risk.NO_UNDO, "R": Risk.REBOOT}
# A restricted tunable asks for confirmation. Should it ask about bosboot next, that is declined.
_CONFIRMATION = ("yes", "no")


class TunableRow(Struct, frozen=True):
    current: str
    reboot: str | None = None
    default: str = ""
    limits: tuple[int, int] | None = None
    type: str = ""
    restricted: bool = False
    unit: str = ""


class TunableHelp(Struct, frozen=True):
    purpose: str
    default: str
    limits: tuple[int, int] | None
    type: str


def _query(command: str, *words: str) -> Run:
    return Run((command, *words), root=True)


def _number(text: str) -> str:
    """Sizes can be abbreviated, as 16K or 8E-1."""
    found = re.fullmatch(r"(-?[0-9]+)([KMGTPE])(-1)?", text)
    return str(int(found[1]) * 1024 ** " KMGTPE".index(found[2]) - bool(found[3])) if found else text


def _limits(low: str, high: str) -> tuple[int, int] | None:
    ends = _number(low), _number(high)
    return (int(ends[0]), int(ends[1])) if all(re.fullmatch(r"-?[0-9]+", end) for end in ends) else None


def parse_table(text: str) -> dict[str, TunableRow]:
    """A row of -x reads name,current,default,reboot,min,max,unit,type,dependencies."""
    rows, restricted = {}, False
    for line in text.splitlines():
        restricted |= line.startswith("##Restricted")
        fields = [field.strip() for field in line.split(",")]
        if len(fields) >= 8 and re.fullmatch(r"[\w%]+", fields[0]) and len(fields[7]) == 1:
            name, current, default, reboot, low, high, unit, kind = fields[:8]
            values, limits = (_number(current), _number(reboot), default), _limits(low, high)
            rows[name] = TunableRow(*values, limits, kind, restricted, unit)
    return rows


def parse_values(text: str) -> dict[str, str]:
    return dict(re.findall(r"^ *([\w%]+) = (.*?) *$", text, re.MULTILINE))


def parse_help(text: str) -> TunableHelp:
    def field(pattern: str) -> str:
        found = re.search(pattern, text, re.DOTALL)
        return " ".join(found[1].split()) if found else ""

    limits = _limits(field(r"Range: *(-?\w+) *-"), field(r"Range: *-?\w+ *- *(-?\w+)"))
    purpose, default = field(r"Purpose:(.*?)Values:"), field(r"Default: *(\S+)")
    return TunableHelp(purpose, default, limits, field(r"Type: *(\w+)"))


def _rows(command: str, answers: Answers) -> dict[str, TunableRow]:
    """Where -x is not understood, -a still gives the running values."""
    values = parse_values(answers.output(_query(command, "-a")))
    rows = parse_table(answers.output(_query(command, "-F", "-x")))
    return rows or {name: TunableRow(value) for name, value in values.items()}


def unread(answers: Answers) -> Iterator[str]:
    for command in COMMANDS:
        query = _query(command, "-F", "-x")
        if not parse_table(answers.output(query)):
            yield f"The {command} tunables cannot be read in full: {quote_reply(answers, query)}"


class Kernel(Tunable):
    kind, on_request = "kernel", True

    def subjects(self, host: Host) -> Sequence[str]:
        return COMMANDS

    def requests(self, host: Host, subject: str) -> list[Run]:
        interfaces = [devices.INTERFACES] if subject == "no" else []
        return [_query(subject, "-F", "-x"), _query(subject, "-a"), *interfaces]

    def references(self, host: Host, subject: str, answers: Answers) -> Iterator[Run]:
        shown = self._shown(host, subject, answers).items()
        return (_query(subject, "-h", name_of(key)) for key, row in shown if key not in KNOWN or not row.type)

    def _shown(self, host: Host, command: str, answers: Answers) -> dict[str, TunableRow]:
        rows = {f"{command}/{name}": row for name, row in _rows(command, answers).items()}
        asked = asked_for(host, self.kind, command, rows)
        return {key: rows[key] for key in (*KNOWN, *rows) if key in rows and (key in KNOWN or key in asked)}

    def reported(self, host: Host, subject: str, answers: Answers) -> Iterator[Reported]:
        for key, row in self._shown(host, subject, answers).items():
            manual = parse_help(answers.output(_query(subject, "-h", name_of(key))))
            default = _number(row.default if row.type else manual.default)
            unit = _UNITS.get(row.unit, printable(row.unit))
            yield key, default if re.fullmatch(r"-?[0-9]+", default) else None, unit

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        for key, row in self._shown(host, subject, answers).items():
            manual = parse_help(answers.output(_query(subject, "-h", name_of(key))))
            if not row.type:
                kind = "d" if manual.type == "Deprecated" else manual.type[:1]
                row = replace(row, default=manual.default, limits=manual.limits, type=kind)
            risks: tuple[Risk, ...] = (_TYPE_RISKS[row.type],) if row.type in _TYPE_RISKS else ()
            risks += (Risk.RESTRICTED,) if row.restricted else ()
            risks += () if key in KNOWN else (Risk.UNVETTED,)
            overridden = _overridden(host, key, answers)
            risks += (Risk.OVERRIDDEN,) if overridden else ()
            effect = f" Type {row.type}: changes {_TYPES[row.type]}." if row.type in _TYPES else ""
            default = f" Default {row.default}." if row.default else ""
            about = printable(overridden + KNOWN.get(key, manual.purpose) + effect + default)
            running = Setting(key, printable(row.current), _legal(row), about, self.kind, subject, risks)
            known_at_boot = row.reboot is not None and re.fullmatch(r"-?[0-9]+", row.reboot)
            yield from with_boot_value(running, row.reboot) if known_at_boot else [running]

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        by_key = {change.key: change for change in changes}
        keys = sorted(dict.fromkeys(map(running_key, by_key)), key=lambda key: _rank(key, by_key))
        for key in keys:
            now, later = by_key.get(key), by_key.get(boot_key(key))
            if now and Risk.NO_UNDO in host.settings[key].risks and int(now.new or 0) < int(now.old or 0):
                now = None  # only an undo gets here, and the preview said that this would stay
            if now and later and now.new == later.new:
                yield _step(host, subject, (now, later), "-p")
                continue
            if now:
                yield _step(host, subject, (now,))
            if later:
                waits = later.new != wanted.get(key, host.value(key))
                yield _step(host, subject, (later,), "-r", waits)

    def script_line(self, host: Host, step: Step, nic_word: str) -> str:
        """These commands can fail with exit status 0, and restart inetd even for the value that they have."""
        holds = " && ".join(shlex.join(holds_words(host, c.key, c.new or "")) for c in step.changes)
        return f"{holds} ||\n    {{ {step.command.line}; {holds}; }}"


def _overridden(host: Host, key: str, answers: Answers) -> str:
    if name_of(key) not in _PER_INTERFACE:
        return ""
    options = devices.parse_options(answers.output(devices.INTERFACES))
    interfaces = (name for nic in host.nics for name in nic.interfaces)
    own = [name for name in interfaces if name_of(key) in options.get(name, ())]
    return f"Overridden on {listed(own, 3)}. " if own else ""


def holds_words(host: Host, key: str, value: str) -> list[str]:
    return ["tunable_is", host.settings[key].subject, name_of(key), "4" if is_boot_key(key) else "2", value]


def _legal(row: TunableRow) -> Legal:
    if row.type not in _TYPES:
        return Fixed(_FIXED.get(row.type, f"of unknown type {printable(row.type)}".strip()))
    if row.limits is None or not re.fullmatch(r"-?[0-9]+", row.current):
        return Fixed("the host gives no range of numbers")
    return Integers(int(row.current) if row.type == "I" else row.limits[0], row.limits[1])


def _rank(key: str, changes: dict[str, Change]) -> int:
    """What makes room for another value goes first: a larger sb_max, or switching one kind of lock off."""
    change = changes.get(key) or changes[boot_key(key)]
    if key == "no/sb_max":
        return 0 if int(change.new or 0) > int(change.old or 0) else 2
    return 0 if change.new == "0" else 1


def _step(host: Host, command: str, changes: tuple[Change, ...], flag: str = "", waits: bool = False) -> Step:
    risks = ((Risk.REBOOT,) if waits else ()) + risks_of(host, changes)
    answers = _CONFIRMATION if flag and Risk.RESTRICTED in risks else ()
    release = tuple(map(int, re.findall(r"[0-9]", host.release)[:2]))  # 7300-02 and 7.3 alike
    updates = flag and command == "no" and release >= (7, 3) and name_of(changes[0].key) in _LIVE_UPDATE
    argv = (
        command,
        *filter(None, [flag, "-K" if updates else ""]),
        "-o",
        f"{name_of(changes[0].key)}={changes[0].new}",
    )
    return Step(Run(argv, answers=answers), changes, old_values(changes), risks)


def notes(host: Host, step: Step) -> Iterator[str]:
    name = name_of(step.changes[0].key)
    if Risk.RESTRICTED in step.risks:
        asks = isinstance(step.command, Run) and step.command.answers
        confirmed = " Its question is answered with yes, and AIX logs the change at boot." if asks else ""
        yield f"{name} is restricted: IBM wants it changed only on its advice.{confirmed}"
    interfaces = (interface for nic in host.nics for interface in nic.interfaces)
    own = [each for each in interfaces if name in _PER_INTERFACE and host.value(f"{each}/in-force/{name}")]
    if own:
        yield (
            f"Warning: this changes nothing on {listed(own, 3)}, where another {name} is in force. "
            f"Change {own[0]}/attr/{name} instead."
        )


def check_locks(host: Host, wanted: Values) -> None:
    rivals = ["schedo/krlock_enable", "schedo/fast_locks"]
    for keys in (rivals, list(map(boot_key, rivals))):
        values = [wanted.get(key, host.value(key)) or "0" for key in keys]
        if wanted.keys() & set(keys) and "0" not in values:
            raise InputError("krlock_enable and fast_locks exclude each other.", "Set one of them to 0.")
