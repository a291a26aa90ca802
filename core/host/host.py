"""What is known of a host at one moment: CPUs, NICs, queues and settings."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from nictune.core.display.text import counted
from nictune.core.errors import InputError, did_you_mean

from .keys import (
    BALANCER,
    PROCESSES,
    THREAD,
    is_boot_key,
    is_for_cpus,
    key_matches,
    process_key,
    ring_id,
    split_key,
    threaded_key,
)
from .settings import Change, Setting, Values, differences
from .topology import Topology


class Direction(StrEnum):
    """The value is the prefix of the queue's name."""

    BOTH = "q"
    RX = "rx"
    TX = "tx"
    UNLABELLED = "v"  # the driver is unknown, so no queue number is claimed


class Queue(Struct, frozen=True, omit_defaults=True, cache_hash=True, dict=True):
    """A queue is a NIC's interrupt vector. Its name identifies it; the IRQ number can change."""

    nic: str
    direction: Direction
    index: int
    irq: int | None = None  # None until a staged change has created it
    action: str = ""  # the host's own name for the vector
    managed: bool = False  # the kernel places it, and lets nobody move it
    position: int | None = None  # among its device's vectors: it also answers to the name vN

    @property
    def name(self) -> str:
        return f"{self.direction}{self.index}"

    @cached_property
    def id(self) -> str:
        return f"{self.nic}/{self.name}"

    @cached_property
    def cpus_key(self) -> str:
        return f"{self.id}/cpus"

    @property
    def thread_key(self) -> str:
        return f"{self.id}/{THREAD}"

    @cached_property
    def receives(self) -> bool:
        return self.direction in (Direction.BOTH, Direction.RX)

    @cached_property
    def transmits(self) -> bool:
        return self.direction in (Direction.BOTH, Direction.TX)

    @cached_property
    def rx_ring(self) -> str:
        """Its id is empty if the queue does not receive."""
        return ring_id(self.nic, "rx", self.index) if self.receives else ""

    @cached_property
    def tx_ring(self) -> str:
        return ring_id(self.nic, "tx", self.index) if self.transmits else ""

    def serves(self, other: "Queue") -> bool:
        """Both handle the same traffic, as q0 and rx0 do."""
        same_way = (self.receives and other.receives) or (self.transmits and other.transmits)
        same_slot = (self.nic, self.index) == (other.nic, other.index)
        return same_slot and (same_way or self.direction == other.direction)


def queue_named_in(key: str) -> Queue | None:
    """The key looks like `eth2/rx3/rps`."""
    found = re.fullmatch(r"([^/]+)/(q|rx|tx|v)(0|[1-9][0-9]{0,4})/[^/]+", key)
    return Queue(found[1], Direction(found[2]), int(found[3])) if found else None


class NicKind(StrEnum):
    PORT = "port"
    BOND = "bond"
    VLAN = "vlan"
    BRIDGE = "bridge"
    VIRTUAL = "virtual"


# As `ip link` names them. A tun or a tap is none: a program does the wrapping, if any.
_TUNNELS = frozenset(
    {"vxlan", "geneve", "bareudp", "gtp", "l2tpeth", "wireguard", "ipip", "sit", "ip6tnl", "vti", "vti6"}
    | {"gre", "gretap", "erspan", "ip6gre", "ip6gretap", "ip6erspan", "xfrm"}
)


class Nic(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    name: str
    kind: NicKind
    driver: str | None = None  # of a virtual interface, its kind of device: vxlan, tun, veth, bond...
    bus: str | None = None  # the address that outlasts a rename
    node: int | None = None
    speed: int | None = None  # Mbit/s
    up: bool = False
    queues: tuple[Queue, ...] = ()
    rx_rings: int = 0
    tx_rings: int = 0
    members: tuple[str, ...] = ()  # the interfaces directly below it
    mode: str | None = None  # of a bond
    addresses: tuple[str, ...] = ()
    interfaces: tuple[str, ...] = ()  # those attached to it, where they have names of their own
    why_no_queues: str = ""
    link_changes: int | None = None  # how often the link has come or gone
    vectors: int = 0  # those that are named for a ring, in use or not
    mtu_limits: tuple[int, int] | None = None
    of_container: bool = False  # a veth or a tap that may go at any time: its settings are read on request
    index: int | None = None  # of such an interface: it tells it from a later one with the same name

    @property
    def is_tunnel(self) -> bool:
        return self.kind is NicKind.VIRTUAL and self.driver in _TUNNELS

    @property
    def stands_for_ports(self) -> bool:
        """A port's key means the ports under it. That also holds for a team or a macvlan."""
        if self.kind is NicKind.VIRTUAL:
            return bool(self.members) and not self.is_tunnel
        return self.kind is not NicKind.PORT


class Process(Struct, frozen=True):
    pid: int
    name: str
    started: str  # tells it from a later process with the same pid
    threads: int
    running_on: tuple[int, ...]  # the CPUs on which its threads last ran

    @property
    def id(self) -> str:
        return f"{PROCESSES}{self.pid}"

    @property
    def cpus_key(self) -> str:
        return process_key(self.pid)


class PollThread(Struct, frozen=True, omit_defaults=True):
    """The kernel processes one queue's packets in such a thread, if the NIC is threaded."""

    pid: int
    name: str
    queue: str = ""  # its id, where that can be known


_INDEX = "ifindex"
_NO_NIC = ("lo", "all", "default")  # sysctls and counters have these names besides those of a host's NICs


def containers_counted(count: int) -> str:
    return counted(count, "container interface")


class Host(Struct, frozen=True, omit_defaults=True, dict=True):
    name: str
    platform: str
    release: str
    topology: Topology
    nics: tuple[Nic, ...]  # those of containers are listed as they were at the last survey or look-up
    settings: dict[str, Setting] = {}
    processes: tuple[Process, ...] = ()  # only those that the user asked about
    machine_id: str = ""
    boot_id: str = ""
    simulated: bool = False
    via: tuple[str, ...] = ()  # the interfaces that carry our own SSH connection
    tools: tuple[str, ...] = ()  # the optional commands that were found
    versions: dict[str, str] = {}  # of those tools whose version matters, where it is known
    warnings: tuple[str, ...] = ()  # what could not be read, and the remedy
    veiled: bool = False  # root would see more of it than we did
    packet_time: str = "softirq"  # the host's name for the CPU time that holds its packet processing
    poll_threads: tuple[PollThread, ...] = ()
    shared_clocks: tuple[tuple[int, ...], ...] = ()  # groups of CPUs that have one governor between them

    @cached_property
    def _by_name(self) -> dict[str, Nic]:
        return {nic.name: nic for nic in self.nics}

    @cached_property
    def own_nics(self) -> tuple[Nic, ...]:
        """The interfaces of containers are left out."""
        return tuple(nic for nic in self.nics if not nic.of_container)

    @cached_property
    def own_names(self) -> frozenset[str]:
        return frozenset(nic.name for nic in self.own_nics)

    @cached_property
    def container_names(self) -> frozenset[str]:
        return frozenset(nic.name for nic in self.nics if nic.of_container)

    @cached_property
    def containers_read(self) -> frozenset[str]:
        """Some setting of each of these container interfaces has been read."""
        return frozenset(split_key(key)[1] for key in self.settings if self.is_of_container(key))

    @property
    def main_nics(self) -> tuple[Nic, ...]:
        """These stand for the host where no NIC is named: its ports, if it has any."""
        return tuple(nic for nic in self.own_nics if nic.kind is NicKind.PORT) or self.own_nics or self.nics

    def is_container(self, name: str) -> bool:
        """A name from a reading is a container's unless it is the host's own: any other causes a survey."""
        return bool(name) and name not in self.own_names and name not in _NO_NIC

    def is_of_container(self, key: str) -> bool:
        sysctl, name, _ = split_key(key)
        return self.is_container(name) if sysctl else name in self.container_names

    def named(self, names: Sequence[str]) -> str:
        """The names are listed, but several containers' interfaces are only counted."""
        own = [name for name in names if not (self.container_names and self.is_container(name))]
        folded = len(names) - len(own)
        return ", ".join((*own, containers_counted(folded)) if folded > 1 else names)

    def find_nic(self, name: str) -> Nic | None:
        return self._by_name.get(name)

    def nic(self, name: str) -> Nic:
        if nic := self.find_nic(name):
            return nic
        names = list(self._by_name)
        remedy = f"{did_you_mean(name, names)} It has: {self.named(names) or 'none'}."
        raise InputError(f"{self.name} has no NIC named {name!r}.", remedy.strip())

    @cached_property
    def _uppers(self) -> dict[str, list[str]]:
        uppers: dict[str, list[str]] = {}
        for nic in self.own_nics:
            for member in nic.members:
                uppers.setdefault(member, []).append(nic.name)
        return uppers

    def above(self, name: str) -> set[str]:
        """These interfaces stand on it, directly or not."""
        return {each for upper in self._uppers.get(name, ()) for each in (upper, *self.above(upper))}

    def process(self, pid: str) -> Process:
        return next(process for process in self.processes if str(process.pid) == pid)

    def ports(self, name: str) -> tuple[Nic, ...]:
        """An interface with no physical ports under it stands for itself."""
        nic = self.nic(name)
        below = (port for member in nic.members if self.find_nic(member) for port in self.ports(member))
        ports = {port.name: port for port in below if port.kind is NicKind.PORT}
        return tuple(ports.values()) or (nic,)

    @cached_property
    def queues(self) -> tuple[Queue, ...]:
        return tuple(queue for nic in self.own_nics for queue in nic.queues)

    @property
    def is_balanced(self) -> bool:
        """A running irqbalance may move any queue."""
        return self.value(BALANCER) == "running"

    @property
    def balanced_pins(self) -> set[str]:
        """irqbalance may change these keys at any moment, so no value of theirs lasts."""
        free = (queue for queue in self.queues if self.value(f"{queue.id}/ban") != "on")
        return {queue.cpus_key for queue in free} if self.is_balanced else set()

    def has_threads(self, nic: str) -> bool:
        """Its queues are polled by threads, which go where they are bound at once."""
        return self.value(threaded_key(nic)) == "on"

    @property
    def keeps_boot_values(self) -> bool:
        return any(map(is_boot_key, self.settings))

    def has(self, pattern: str) -> bool:
        return any(key_matches(pattern, key) for key in self.settings)

    def value(self, key: str) -> str | None:
        setting = self.settings.get(key)
        return setting.value if setting else None

    def cpus(self, key: str) -> frozenset[int]:
        return self.topology.named(self.value(key) or "")

    def placing_key(self, pin: str) -> str:
        """This key decides where a queue's work runs: its thread's if it has one, or else the pin itself."""
        if not (self.poll_threads and pin.endswith("/cpus")):
            return pin
        thread = f"{pin.rpartition('/')[0]}/{THREAD}"
        return thread if self.value(thread) and self.has_threads(pin.partition("/")[0]) else pin

    def holds(self, key: str, value: str) -> bool:
        """Setting it would change nothing. A pin holds only if the queue's thread has those CPUs too."""
        return self.value(key) == value == self.value(self.placing_key(key))

    def values(self) -> Values:
        return {key: setting.value for key, setting in self.settings.items() if setting.value is not None}

    def restorable(self) -> Values:
        """These values can be set one by one, and are saved before a change."""
        return {key: value for key, value in self.values().items() if self.settings[key].restorable}

    def identities(self) -> dict[str, str]:
        """Each value proves that a later NIC or process of that name is the same one."""
        nics = {nic.name: nic.bus for nic in self.nics if nic.bus}
        read = (nic for nic in self.nics if nic.index and nic.name in self.containers_read)
        containers = {f"{nic.name}/{_INDEX}": str(nic.index) for nic in read}
        return nics | containers | {process.id: process.started for process in self.processes}

    def containers_now(self, identities: dict[str, str]) -> dict[str, str | None]:
        """Each container interface that was saved maps to its present name, or to None if it has gone."""
        names = {str(nic.index): nic.name for nic in self.nics if nic.index}
        saved = ((key.partition("/"), index) for key, index in identities.items())
        return {name: names.get(index) for (name, _, what), index in saved if what == _INDEX}

    def with_settings(self, settings: Iterable[Setting]) -> "Host":
        return replace(self, settings=self.settings | {setting.key: setting for setting in settings})

    def with_values(self, values: Values) -> "Host":
        known = ((self.settings[key], value) for key, value in values.items() if key in self.settings)
        return self.with_settings(replace(setting, value=value, effective=None) for setting, value in known)


def changes_between(before: Host, after: Host) -> tuple[Change, ...]:
    """The settings of a container's interface have not changed by coming, going or being read."""

    def is_change(change: Change) -> bool:
        holder = before if change.new is None else after
        return None not in (change.old, change.new) or not holder.is_of_container(change.key)

    return tuple(filter(is_change, differences(before.values(), after.values())))


def follow_containers(values: Values, identities: dict[str, str], host: Host) -> Values:
    """A container's interface is known by its number. The next one with its name gets none of its values."""
    if not (host.container_names and (now := host.containers_now(identities))):
        return values
    followed, taken = {}, set(now.values())
    for key, value in values.items():
        sysctl, name, rest = split_key(key)
        if new := now.get(name):
            followed[sysctl + (new.replace(".", "/") if sysctl else new) + rest] = value
        elif name not in taken and not (name in now and (nic := host.find_nic(name)) and nic.index):
            followed[key] = value
    return followed


def follow_renames(values: Values, identities: dict[str, str], host: Host) -> Values:
    """Saved values go to the NICs that now sit at the saved bus addresses."""
    renamed, values = {}, follow_containers(values, identities, host)
    for name, bus in identities.items():
        at_bus = [] if "/" in name else [nic.name for nic in host.own_nics if nic.bus == bus]
        if len(at_bus) == 1:
            renamed[name] = at_bus[0]
    # A card that is gone must not hand its values to another saved card that has taken its name.
    gone = identities.keys() - renamed.keys()
    renamed |= {name: identities[name] for name in renamed.values() if name in gone}
    parts = (
        (("", "", key) if is_for_cpus(key) else key.partition("/"), value) for key, value in values.items()
    )
    moved = {renamed.get(first, first) + slash + rest: value for (first, slash, rest), value in parts}
    return {_labelled(key, host) if "/v" in key else key: value for key, value in moved.items()}


def _labelled(key: str, host: Host) -> str:
    """A vector that was saved as vN may since have become known as a queue."""
    saved = queue_named_in(key)
    if saved and saved.direction is Direction.UNLABELLED and (nic := host.find_nic(saved.nic)):
        for queue in nic.queues:
            if queue.position == saved.index:
                return f"{queue.id}/{key.rpartition('/')[2]}"
    return key
