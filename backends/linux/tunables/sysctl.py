"""Network sysctls: those that bear on loss and interrupts are always shown, any other when asked for."""

import re
import shlex
from collections.abc import Iterator, Sequence

from nictune.backends.transports.base import Transport
from nictune.backends.transports.requests import Answers, Read, path_regex
from nictune.backends.tunables.base import Tunable, lowers, risks_of, was
from nictune.core.change.command import Run
from nictune.core.change.plan import Step
from nictune.core.errors import InputError
from nictune.core.host.host import Host
from nictune.core.host.keys import split_key
from nictune.core.host.settings import Change, Integers, Legal, Pattern, Risk, Setting, Values

_MAX = 2**31 - 1
_TRIPLE = Pattern(r"[1-9][0-9]{0,9}( [1-9][0-9]{0,9}){2}", "min default max, in bytes")
_PAGES = Pattern(r"[1-9][0-9]{0,17}( [1-9][0-9]{0,17}){2}", "low pressure high, in pages")
_ANYTHING = Pattern(r"[ -~]{1,1000}", "whatever the kernel takes")
_BUSY = "Microseconds that {} spins on the NIC instead of sleeping: lower latency for a lot more CPU."
_BUFFER = "The {} socket buffer. Larger rides out bursts and long paths, at the cost of memory."
_TCP_BUFFER = "TCP's {} buffer. The maximum caps one stream's rate at that many bytes per round trip."
_MEMORY = "The memory that all {} sockets share. Past the last number, packets are dropped. More costs RAM."
_FRAGMENTS = "Bytes of {} fragments that can wait for the rest of their packet. More costs memory in a flood."
_SOFT_NEIGHBOURS = "Above this many {} neighbours, stale ones go after 5 s. More means fewer lookups."
_HARD_NEIGHBOURS = "The most {} neighbours. A full table drops packets to new ones. More costs some memory."
_TRACKED, _MOST_TRACKED = "net.netfilter.nf_conntrack_count", "net.netfilter.nf_conntrack_max"

KNOWN: dict[str, tuple[Legal, str]] = {
    "net.core.netdev_max_backlog": (
        Integers(1, _MAX),
        "Packets that can wait on a CPU that RPS handed them to. More survives bursts, but adds latency.",
    ),
    "net.core.netdev_budget": (
        Integers(1, _MAX),
        "Packets handled in one softirq run. More raises throughput, but applications wait longer.",
    ),
    "net.core.netdev_budget_usecs": (
        Integers(1, _MAX),
        "The time allowed for one softirq run. More raises throughput, but applications wait longer. "
        "Newer kernels take no less than two timer ticks.",
    ),
    "net.core.dev_weight": (
        Integers(1, _MAX),
        "Packets taken from a CPU's backlog in one turn. More is cheaper, but less fair to other queues.",
    ),
    "net.core.busy_poll": (Integers(0, _MAX), _BUSY.format("poll or select")),
    "net.core.busy_read": (Integers(0, _MAX), _BUSY.format("a blocking read")),
    "net.core.rps_sock_flow_entries": (
        Integers(0, 2**29),
        "The flows that RFS can steer to their application's CPU; 0 is off. Rounded up to a power of two.",
    ),
    "net.core.rmem_default": (Integers(4096, _MAX), _BUFFER.format("initial receive")),
    "net.core.rmem_max": (Integers(4096, _MAX), _BUFFER.format("largest receive")),
    "net.core.wmem_default": (Integers(4608, _MAX), _BUFFER.format("initial send")),
    "net.core.wmem_max": (Integers(4608, _MAX), _BUFFER.format("largest send")),
    "net.ipv4.tcp_rmem": (_TRIPLE, _TCP_BUFFER.format("receive")),
    "net.ipv4.tcp_wmem": (_TRIPLE, _TCP_BUFFER.format("send")),
    "net.ipv4.tcp_window_scaling": (
        Integers(0, 1),
        "Allows windows above 64 kB on new connections. Off, every microsecond of delay costs throughput.",
    ),
    "net.ipv4.tcp_tso_win_divisor": (
        Integers(1, 255),
        "One TSO burst may use 1/N of the window. Higher offsets long coalescing delays, for more CPU.",
    ),
    "net.core.somaxconn": (
        Integers(0, _MAX),
        "The cap on a listening socket's backlog. More rides out bursts, but clients wait longer. "
        "A program must ask for that backlog, and listen anew.",
    ),
    "net.ipv4.tcp_max_syn_backlog": (
        Integers(0, _MAX),
        "Half-open connections that one listener can hold while SYN cookies are off. More costs memory.",
    ),
    "net.ipv4.tcp_syncookies": (
        Integers(0, 2),
        "1 answers with a cookie when a SYN queue is full, 0 drops the SYN, and 2 always uses cookies. "
        "Such a connection can lose TCP options.",
    ),
    "net.ipv4.tcp_mem": (_PAGES, _MEMORY.format("TCP")),
    "net.ipv4.udp_mem": (_PAGES, _MEMORY.format("UDP")),
    "net.ipv4.ipfrag_high_thresh": (Integers(0, 2**63 - 1), _FRAGMENTS.format("IPv4")),
    "net.ipv6.ip6frag_high_thresh": (Integers(0, 2**63 - 1), _FRAGMENTS.format("IPv6")),
    "net.netfilter.nf_conntrack_buckets": (
        Integers(1, 2**28 - 2**13),  # the most that the kernel allocates, in whole pages of any size
        "The size of connection tracking's hash table. More makes lookups shorter, for 8 bytes each. "
        "It is rounded up to whole pages, and traffic pauses while it is rebuilt.",
    ),
    _MOST_TRACKED: (
        Integers(0, _MAX),
        "The connections that can be tracked. A full table drops new ones. Each costs about 300 bytes.",
    ),
    "net.ipv4.neigh.default.gc_thresh2": (Integers(0, _MAX), _SOFT_NEIGHBOURS.format("IPv4")),
    "net.ipv4.neigh.default.gc_thresh3": (Integers(0, _MAX), _HARD_NEIGHBOURS.format("IPv4")),
    "net.ipv6.neigh.default.gc_thresh2": (Integers(0, _MAX), _SOFT_NEIGHBOURS.format("IPv6")),
    "net.ipv6.neigh.default.gc_thresh3": (Integers(0, _MAX), _HARD_NEIGHBOURS.format("IPv6")),
    "net.ipv4.vs.conn_reuse_mode": (
        Integers(0, 3),
        "1 lets IPVS choose a server afresh when a client reuses a port, which on older kernels drops the "
        "first SYN. 0 keeps the old server, even one that is being drained.",
    ),
}
# A host that is past one of these limits drops the packets of logins too.
_VITAL_LIMIT = re.compile(r"sysctl/net\..+\.(nf_conntrack_max|gc_thresh3|tcp_mem|udp_mem)")
_UNVETTED = "Not one of the sysctls that nictune knows. See the kernel's documentation for what it does."

# sysctl swaps dots and slashes, so that an interface such as eth0.100 can be named as eth0/100.
_SWAP = str.maketrans("./", "/.")
_NETWORK_NAME = re.compile(r"net(\.[\w*@+-][\w*@+/-]*)*")
_PER_INTERFACE = re.compile(r"(net\.\w+\.(?:conf|neigh))\.(.+)\.([^./]+)")

# What else the kernel writes when it is given one of these, in the order in which they must be set.
_WRITES_THROUGH = {
    r"net\.ipv4\.(?:ip_forward|conf\.all\.forwarding)": (
        "net.ipv4.ip_forward",
        "net.ipv4.conf.*.forwarding",
        "net.ipv4.conf.all.accept_redirects",
    ),
    r"net\.ipv6\.conf\.all\.forwarding": ("net.ipv6.conf.*.forwarding", "net.ipv6.conf.*.force_forwarding"),
    r"net\.ipv6\.conf\.all\.(disable_ipv6|ignore_routes_with_linkdown|addr_gen_mode|force_forwarding)": (
        r"net.ipv6.conf.*.\1",
    ),
    r"net\.ipv4\.(conf|neigh)\.default\.(?!forwarding|gc_thresh|gc_interval)(\w+)": (r"net.ipv4.\1.*.\2",),
}


def written_along(name: str) -> list[str]:
    for leader, followers in _WRITES_THROUGH.items():
        if found := re.fullmatch(leader, name):
            return [found.expand(follower) for follower in followers]
    return []


def tightens_vital_limit(change: Change) -> bool:
    """To connection tracking, a limit of 0 is no limit."""
    is_unlimited = change.key == f"sysctl/{_MOST_TRACKED}" and change.old == "0"
    return bool(_VITAL_LIMIT.fullmatch(change.key)) and (is_unlimited or lowers(change))


async def refuse_full_table(transport: Transport, host: Host, values: Values) -> None:
    """The rollback timer would not notice: our own connection is tracked already, and goes on working."""
    key = f"sysctl/{_MOST_TRACKED}"
    most, now = values.get(key, "0"), host.value(key)
    if most in ("0", now) or not tightens_vital_limit(Change(key, now, most)):
        return
    count = (await transport.ask([Read(_path(_TRACKED))])).number(_path(_TRACKED))
    if count is not None and count >= int(most):
        cause = f"{key}={most} would shut out new connections, logins too: {count} are tracked now."
        raise InputError(cause, f"Give more than {count}.")


def _rank(name: str) -> int:
    ranks = (rank for rank, leader in enumerate(_WRITES_THROUGH) if re.fullmatch(leader, name))
    return next(ranks, len(_WRITES_THROUGH))


def usual_spelling(name: str) -> str:
    """People also write a path, or leave the dots in an interface's name."""
    if name.startswith("net/"):
        return name.translate(_SWAP)
    found = _PER_INTERFACE.fullmatch(name)
    return f"{found[1]}.{found[2].replace('.', '/')}.{found[3]}" if found else name


def is_for_interfaces(pattern: str) -> bool:
    return "*" in pattern and _PER_INTERFACE.fullmatch(pattern) is not None


def names_like(host: Host, pattern: str) -> list[str]:
    matches = path_regex(_path(pattern)).fullmatch
    return [s.subject for s in host.settings.values() if s.kind == Sysctls.kind and matches(_path(s.subject))]


def key_patterns(host: Host, pattern: str) -> list[str]:
    """In a key `*` stops at a slash, and each dot in an interface's name is one."""
    if not (found := _PER_INTERFACE.fullmatch(pattern)) or "*" not in found[2]:
        return [f"sysctl/{pattern}"]
    names = names_like(host, pattern)
    if found[2] != "*":
        return [f"sysctl/{name}" for name in names]
    depths = sorted({0, *(name.count("/") for name in names)})
    return [f"sysctl/{found[1]}.*{'/*' * depth}.{found[3]}" for depth in depths]


def _disturbed(host: Host, name: str) -> tuple[str, ...]:
    """IPv4 forwarding also switches LRO off."""
    patterns = [key for pattern in written_along(name) for key in key_patterns(host, pattern)]
    if re.fullmatch(r"net\.ipv4\.(ip_forward|conf\..+\.forwarding)", name):
        patterns += [key for nic in host.nics if host.value(key := f"{nic.name}/offload/lro") == "on"]
    return tuple(patterns)


def _path(name: str) -> str:
    return "/proc/sys/" + name.translate(_SWAP)


class Sysctls(Tunable):
    kind, on_request = "sysctl", True

    def subjects(self, host: Host) -> list[str]:
        asked_for = (setting.subject for setting in host.settings.values() if setting.kind == self.kind)
        return sorted(dict.fromkeys([*KNOWN, *asked_for]), key=_rank)

    def requests(self, host: Host, subject: str) -> list[Read]:
        is_from_host = f"sysctl/{subject}" in host.settings  # so it can hold whatever an interface's name can
        if not (is_from_host or _NETWORK_NAME.fullmatch(subject)):
            remedy = "Give a name such as net.core.somaxconn."
            raise InputError(f"{subject!r} is not a network sysctl.", remedy)
        return [Read(_path(subject))]

    def settings(self, host: Host, subject: str, answers: Answers) -> Iterator[Setting]:
        """`subject` may hold `*` while names are being looked up."""
        pattern = _path(subject)
        for path in filter(path_regex(pattern).fullmatch, answers.files) if "*" in subject else [pattern]:
            if value := " ".join(answers.files.get(path, "").split()):
                name = path.removeprefix("/proc/sys/").translate(_SWAP)
                guessed = Integers(-(2**63), 2**64) if re.fullmatch(r"-?[0-9]+", value) else _ANYTHING
                legal, about = KNOWN.get(name, (guessed, _UNVETTED))
                risks = () if name in KNOWN else (Risk.UNVETTED,)
                yield Setting(f"sysctl/{name}", value, legal, about, self.kind, name, risks)

    def steps(self, host: Host, subject: str, changes: Sequence[Change], wanted: Values) -> Iterator[Step]:
        command = Run(("sysctl", "-w", f"{subject}={wanted[changes[0].key]}"))
        yield Step(command, tuple(changes), was(changes), risks_of(host, changes), _disturbed(host, subject))

    def script_line(self, host: Host, step: Step, nic_word: str) -> str | None:
        """The file is written directly, as sysctl spells an interface's name in a way of its own."""
        (change,) = step.changes
        line = f"echo {shlex.quote(change.new or '')} > {script_path(change.key, nic_word)}"
        return line if nic_word else None


def script_path(key: str, nic_word: str | None) -> str:
    """The path is quoted for a script, where `nic_word` may stand for the interface that the key names."""
    before, _, after = split_key(key)
    if not (before and nic_word):
        return shlex.quote(_path(key.removeprefix("sysctl/")))
    return shlex.quote(_path(before.removeprefix("sysctl/"))) + nic_word + shlex.quote(after.translate(_SWAP))
