"""A factor is one thing that a search can change, with the options that it has."""

from collections.abc import Callable, Collection, Sequence
from enum import StrEnum

from msgspec import Struct

from nictune.core.host.cpulist import format_list
from nictune.core.host.host import Host
from nictune.core.host.settings import Choices, Cpus, Integers, Setting, Values


class Kind(StrEnum):
    PLACEMENT = "placement"
    QUEUES = "queues"
    COALESCING = "coalescing"
    RINGS = "rings"
    APPLICATION = "application"
    TUNABLES = "tunables"


_ADAPTIVE = "adaptive"
_NAMES = {Kind.QUEUES: "queues", Kind.RINGS: "ring"}
_MICROSECONDS, _FIRST_MICROSECONDS = (0, 5, 10, 20, 50, 100, 200, 400), (10, 50, 200)
_RING_SIZES, _FIRST_RING_SIZE = (256, 512, 1024, 2048, 4096, 8192), 4096


class Variable(Struct, frozen=True):
    """A variable is a number on one port that the search can vary. The platform names its keys."""

    kind: Kind
    nic: str
    keys: tuple[str, ...]  # each gets the number
    fixed: Values = {}  # what else a number needs to take hold
    adaptive: Values = {}  # what leaves it to the driver instead
    modes: tuple[str, ...] = ()  # values that look like numbers, but leave it to the driver too

    @property
    def name(self) -> str:
        return _NAMES.get(self.kind) or self.keys[0].rpartition("/")[2]

    @property
    def all_keys(self) -> set[str]:
        return {*self.keys, *self.fixed, *self.adaptive}

    def is_offered(self, host: Host) -> bool:
        """A driver shows 0 for the kinds of queue that it does not use."""
        least = 0 if self.kind is Kind.COALESCING else 1
        values = ((key, host.value(key) or "") for key in self.keys)
        return all(v.isdecimal() and int(v) >= least and host.settings[key].editable for key, v in values)

    def number(self, host: Host) -> int | None:
        """None means that it is unknown, or left to the driver."""
        text = host.value(self.keys[0]) or ""
        adapts = self.adaptive and all(host.value(key) == value for key, value in self.adaptive.items())
        return int(text) if text.isdecimal() and not adapts and text not in self.modes else None


class Option(Struct, frozen=True):
    name: str
    values: Values = {}
    rung: int | None = None  # its place, where the options run from less to more
    first: bool = True  # tried from anywhere; others only from the rung beside them


class Factor(Struct, frozen=True):
    name: str
    options: tuple[Option, ...]
    rung: int | None = None  # of the starting state

    def option(self, name: str) -> Option:
        return next(option for option in self.options if option.name == name)

    def within_reach(self, name: str | None, refused: Collection[str]) -> list[Option]:
        """`name` is the current option, or None for the starting state."""
        here = self.option(name).rung if name else self.rung
        options = [option for option in self.options if option.name not in refused]
        rungs = {option.rung for option in options if option.rung is not None}
        beside = set()
        if here is not None:
            below, above = [rung for rung in rungs if rung < here], [rung for rung in rungs if rung > here]
            beside = {max(below, default=here), min(above, default=here)}
        near = [option for option in options if option.first or option.rung in beside]
        return sorted((option for option in near if option.name != name), key=lambda o: not o.first)


def ladder(host: Host, variables: Sequence[Variable], allows: Callable[[str, str], bool]) -> Factor:
    """Variables of one kind make one factor, so that ports that share a load move together."""
    rungs, first = _levels(host, variables[0])
    adaptive = {key: value for variable in variables for key, value in variable.adaptive.items()}
    options = {_ADAPTIVE: Option(_ADAPTIVE, adaptive)} if adaptive else {}
    for rung in (*first, *rungs):
        values: Values = {}
        for variable in variables:
            values |= {key: str(_nearest(host.settings[key], rung)) for key in variable.keys} | variable.fixed
        name = values[variables[0].keys[0]]
        if all(allows(key, value) for key, value in values.items()):
            options.setdefault(name, Option(name, values, int(name), rung in first))
    return Factor(variables[0].name, tuple(options.values()), variables[0].number(host))


def _levels(host: Host, variable: Variable) -> tuple[Sequence[int], Sequence[int]]:
    """The pair holds all the values, and those to try first."""
    if variable.kind is Kind.COALESCING:
        return _MICROSECONDS, _FIRST_MICROSECONDS
    if variable.kind is Kind.RINGS:
        return _RING_SIZES, (_FIRST_RING_SIZE,)
    usable, local = host.topology.usable(), host.topology.usable(host.nic(variable.nic).node)
    cores = {cpu.core for cpu in local}
    first = len(cores - {host.topology.housekeeping_core}) or 1, len(cores), len(local)
    return (*(2**power for power in range(len(usable).bit_length())), len(usable)), first


def _nearest(setting: Setting, number: int) -> int:
    legal = setting.legal
    if isinstance(legal, Integers):
        return legal.low + (max(legal.low, min(legal.high, number)) - legal.low) // legal.step * legal.step
    listed = [int(text) for text in legal.values if text.isdecimal()] if isinstance(legal, Choices) else []
    return min(listed, key=lambda each: abs(each - number), default=number)


def bindings(host: Host, keys: Sequence[str], nodes: Collection[int | None]) -> tuple[Option, ...]:
    """Processes go on the cards' nodes, or anywhere. A host that binds to single CPUs offers nothing."""
    masks = [key for key in keys if key in host.settings and isinstance(host.settings[key].legal, Cpus)]
    shared = [cpu for cpu in host.topology.cpus if not cpu.isolated]
    places = {"local": [cpu for cpu in shared if cpu.node in nodes], "unbound": shared}
    lists = {name: format_list(cpu.id for cpu in cpus) for name, cpus in places.items() if cpus and masks}
    return tuple(Option(name, dict.fromkeys(masks, cpus)) for name, cpus in lists.items())
