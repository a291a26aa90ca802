"""/proc/sys/net."""

from functools import partial

from nictune.backends.sim.machine import Machine
from nictune.backends.sim.state import SYSCTLS, State

from .tree import INVALID, Entries, Errno, SimFile
from .values import power_of_two, read_number

_INT_MAX = 2**31 - 1
_FLOW_ENTRIES = "net.core.rps_sock_flow_entries"
_LIMITS = {
    _FLOW_ENTRIES: (0, 2**29),
    "net.core.dev_weight": (1, _INT_MAX),
    "net.core.rmem_default": (2304, _INT_MAX),
    "net.core.rmem_max": (2304, _INT_MAX),
    "net.core.wmem_default": (4608, _INT_MAX),
    "net.core.wmem_max": (4608, _INT_MAX),
    "net.ipv4.tcp_rmem": (1, _INT_MAX),
    "net.ipv4.tcp_wmem": (1, _INT_MAX),
    "net.ipv4.tcp_tso_win_divisor": (0, 255),
    "net.ipv4.tcp_window_scaling": (0, 255),
}


def path_of(name: str) -> str:
    return "/proc/sys/" + name.replace(".", "/")


def entries(machine: Machine) -> Entries:
    for name in SYSCTLS:
        yield path_of(name), SimFile(partial(_show, machine.state, name), partial(write, machine.state, name))


def _show(state: State, name: str) -> str:
    return "\t".join(map(str, state.sysctl(name)))


def write(state: State, name: str, text: str) -> None:
    """Numbers that are not given keep their values."""
    old = state.sysctl(name)
    given = [read_number(word, *_LIMITS.get(name, (0, _INT_MAX))) for word in text.split()[: len(old)]]
    if not given:
        raise Errno(INVALID)
    state.sysctls[name] = (
        *(map(power_of_two, given) if name == _FLOW_ENTRIES else given),
        *old[len(given) :],
    )
