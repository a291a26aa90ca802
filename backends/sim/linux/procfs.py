"""The counters and sysctls in /proc, the host's identity and the application's threads."""

import hashlib
from collections.abc import Callable
from functools import partial

from nictune.backends.sim.machine import Machine
from nictune.backends.sim.model.meters import Meter
from nictune.backends.sim.state import SYSCTLS, State
from nictune.core.host.cpulist import format_list

from .irqs import WRAP
from .tree import INVALID, Entries, Errno, SimFile
from .values import power_of_two, read_number, show_mask

RELEASE = "6.12.0-demo"

_TICKS_PER_SECOND = 100
_STAT_COLUMNS = (Meter.USER, None, Meter.SYSTEM, Meter.IDLE, None, Meter.HARDIRQ, Meter.SOFTIRQ, *[None] * 3)
_NET_DEV_HEADER = (
    "Inter-|   Receive                                                |  Transmit\n"
    " face |bytes    packets errs drop fifo frame compressed multicast"
    "|bytes    packets errs drop fifo colls carrier compressed"
)
_NET_DEV_ROW = (
    "{:>6}: {:7} {:7} {:4} {:4}    0 {:5}          0         0 "
    "{:8} {:7}    0 {:4}    0     0       0          0"
)
_STARTED_TICKS = 1873
_INT_MAX = 2**31 - 1
_FLOW_ENTRIES = "net.core.rps_sock_flow_entries"
_BUCKETS = "net.netfilter.nf_conntrack_buckets"
_SYSCTL_LIMITS = {
    _FLOW_ENTRIES: (0, 2**29),
    "net.core.dev_weight": (1, _INT_MAX),
    "net.core.rmem_default": (2304, _INT_MAX),
    "net.core.rmem_max": (2304, _INT_MAX),
    "net.core.wmem_default": (4608, _INT_MAX),
    "net.core.wmem_max": (4608, _INT_MAX),
    "net.ipv4.tcp_rmem": (1, _INT_MAX),
    "net.ipv4.tcp_wmem": (1, _INT_MAX),
    "net.ipv4.tcp_syncookies": (0, 255),
    "net.ipv4.tcp_tso_win_divisor": (0, 255),
    "net.ipv4.tcp_window_scaling": (0, 255),
    _BUCKETS: (1, 2**28),
}
_ROUNDED: dict[str, Callable[[int], int]] = {
    _FLOW_ENTRIES: power_of_two,
    _BUCKETS: lambda buckets: buckets + -buckets % 512,  # whole pages of pointers
}


def entries(machine: Machine) -> Entries:
    hostname = machine.scenario.hostname
    yield "/etc/machine-id", hashlib.sha256(hostname.encode()).hexdigest()[:32]
    yield "/proc/sys/kernel/hostname", hostname
    yield "/proc/sys/kernel/osrelease", RELEASE
    yield "/proc/sys/kernel/random/boot_id", machine.state.boot_id
    yield "/proc/uptime", SimFile(lambda: _uptime(machine))
    yield "/proc/stat", SimFile(lambda: _stat(machine))
    yield "/proc/net/dev", SimFile(lambda: _net_dev(machine))
    yield "/proc/net/softnet_stat", SimFile(lambda: _softnet(machine))
    for name in SYSCTLS:
        show, write = partial(_show_sysctl, machine.state, name), partial(write_sysctl, machine.state, name)
        yield sysctl_path(name), SimFile(show, write)
    yield f"/proc/{machine.scenario.application.pid}/comm", machine.scenario.application.name
    for thread in machine.scenario.application.threads:
        yield from _thread_files(machine, thread)


def _uptime(machine: Machine) -> str:
    idle = sum(machine.seconds(Meter.IDLE, cpu) for cpu in machine.scenario.processors.cpus)
    return f"{machine.uptime:.2f} {idle:.2f}"


def _stat(machine: Machine) -> str:
    rows = {
        f"cpu{cpu}": [int(machine.seconds(m, cpu) * _TICKS_PER_SECOND) if m else 0 for m in _STAT_COLUMNS]
        for cpu in machine.scenario.processors.cpus
    }
    total = {"cpu ": list(map(sum, zip(*rows.values(), strict=True)))}
    return "\n".join(" ".join([label, *map(str, ticks)]) for label, ticks in (total | rows).items())


def _net_dev(machine: Machine) -> str:
    def row(name: str) -> str:
        """A bond counts what its members do."""
        cards = [card.name for card in machine.scenario.cards_of(name)] or [name]
        return _NET_DEV_ROW.format(name, *map(sum, zip(*map(counts, cards), strict=True)))

    def counts(name: str) -> tuple[int, ...]:
        rx = (machine.count(meter, name) for meter in (Meter.RX_BYTES, Meter.RX_PACKETS))
        drops = machine.count(Meter.RX_DROPPED, name) + machine.count(Meter.RX_MISSED, name)
        tx = (machine.count(meter, name) for meter in (Meter.TX_BYTES, Meter.TX_PACKETS))
        unsent = machine.count(Meter.TX_DROPPED, name) + machine.lost("tx-ring", name)
        damaged = machine.lost("link", name)  # a bad CRC counts under `errs` and under `frame`
        return *rx, damaged, drops, damaged, *tx, unsent

    return "\n".join([_NET_DEV_HEADER, *map(row, ("lo", *machine.state.ports, *machine.state.bonds))])


def _softnet(machine: Machine) -> str:
    def row(cpu: int) -> str:
        first = (machine.count(m, cpu) for m in (Meter.PROCESSED, Meter.BACKLOG_DROPS, Meter.SQUEEZES))
        fields = (*first, *[0] * 6, machine.count(Meter.STEERING_CALLS, cpu), 0, 0, cpu, 0, 0)
        return " ".join(f"{field % WRAP:08x}" for field in fields)

    return "\n".join(map(row, machine.scenario.processors.cpus))


def allowed_cpus(machine: Machine, thread: int) -> frozenset[int]:
    return machine.state.bound_threads.get(thread, frozenset(machine.scenario.processors.cpus))


def last_cpu(machine: Machine, thread: int) -> int:
    allowed = sorted(allowed_cpus(machine, thread))
    return allowed[thread % len(allowed)]


def _thread_files(machine: Machine, thread: int) -> Entries:
    application, allowed = machine.scenario.application, sorted(allowed_cpus(machine, thread))
    name, pid, threads = application.name, application.pid, len(application.threads)
    # By their numbers in proc(5): the parent, the threads, the start time and the last CPU.
    fields = {4: 1, 20: threads, 22: _STARTED_TICKS, 39: last_cpu(machine, thread)}
    numbers = " ".join(str(fields.get(number, 0)) for number in range(4, 53))
    status = {
        "Name": name,
        "State": "S (sleeping)",
        "Tgid": pid,
        "Pid": thread,
        "Threads": threads,
        "Cpus_allowed": show_mask(allowed, len(machine.scenario.processors.cpus)),
        "Cpus_allowed_list": format_list(allowed),
    }
    yield f"/proc/{pid}/task/{thread}/stat", f"{thread} ({name}) S {numbers}"
    yield f"/proc/{pid}/task/{thread}/status", "\n".join(f"{key}:\t{value}" for key, value in status.items())


def sysctl_path(name: str) -> str:
    return "/proc/sys/" + name.replace(".", "/")


def _show_sysctl(state: State, name: str) -> str:
    return "\t".join(map(str, state.sysctl(name)))


def write_sysctl(state: State, name: str, text: str) -> None:
    """Numbers that are not given keep their values."""
    old, limits = state.sysctl(name), _SYSCTL_LIMITS.get(name, (0, _INT_MAX))
    given = [read_number(word, *limits) for word in text.split()[: len(old)]]
    if not given:
        raise Errno(INVALID)
    state.sysctls[name] = (*map(_ROUNDED.get(name, int), given), *old[len(given) :])
