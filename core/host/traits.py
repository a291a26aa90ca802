"""What helps a person to read and to edit a setting. None of it is saved with the setting."""

from msgspec import Struct

from .settings import Choices, CpuBinding, Cpus, Integers, Setting
from .topology import Topology

_FROM_ZERO = (1, 10, 50, 100)  # doubling gets nowhere from there
_FACTORS = (0.25, 0.5, 2, 4, 8)
_FEW = 8  # a range of no more values is offered whole
_NO_LIMIT = 2**31 - 1


class Traits(Struct, frozen=True):
    heading: str  # of the group in which it is listed
    unit: str = ""
    default: str | None = None  # None is unknown
    usual: tuple[str, ...] = ()  # values worth offering


def is_off_default(setting: Setting, traits: Traits) -> bool:
    return None not in (setting.value, traits.default) and setting.value != traits.default


def offers(setting: Setting, traits: Traits, topology: Topology, at_opening: str | None = None) -> list[str]:
    """These legal values are worth a click. They stay the same whatever is staged."""
    legal = setting.legal
    known = [value for value in (setting.value, traits.default, at_opening, *traits.usual) if value]
    if isinstance(legal, Choices):
        return list(legal.values)
    if isinstance(legal, Integers):
        numbers = {int(value) for value in known if _is_number(value)}
        numbers |= set() if traits.usual else _near(legal, setting.value or "")
        return [*(str(n) for n in sorted(numbers) if _takes(legal, n)), *legal.words]
    if isinstance(legal, Cpus | CpuBinding):
        one_cpu = isinstance(legal, CpuBinding) and not legal.interrupt
        usable = _usable(legal, topology)
        whole = (n for n in topology.nodes if all(cpu.id in usable for cpu in topology.on_node(n)))
        nodes = [] if one_cpu or len(topology.nodes) < 2 else [f"node:{n}" for n in whole]
        known += [*(["none"] if isinstance(legal, Cpus) and legal.optional else []), *nodes, "any"]
    return list(dict.fromkeys(known)) if setting.editable else []


def stepped(setting: Setting, value: str, by: int, topology: Topology) -> str | None:
    """The next legal number, or the next CPU. None means that there is no such thing."""
    legal = setting.legal
    if isinstance(legal, Integers) and _is_number(value):
        number = int(value) + by * legal.step
        return str(number) if _takes(legal, number) else None
    if isinstance(legal, Cpus | CpuBinding):
        start = int(value) if value.isdecimal() else -1
        beyond = (cpu for cpu in sorted(_usable(legal, topology))[::by] if (cpu - start) * by > 0)
        return next(map(str, beyond), None)
    return None


def _usable(legal: Cpus | CpuBinding, topology: Topology) -> set[int]:
    is_interrupt = isinstance(legal, CpuBinding) and legal.interrupt
    return {cpu.id for cpu in topology.cpus if not (is_interrupt and cpu.barred)}


def _is_number(value: str) -> bool:
    return value.isascii() and value.removeprefix("-").isdecimal()


def _takes(legal: Integers, number: int) -> bool:
    return legal.low <= number <= legal.high and not (number - legal.low) % legal.step


def _near(legal: Integers, value: str) -> set[int]:
    if (legal.high - legal.low) // legal.step < _FEW:
        return set(range(legal.low, legal.high + 1, legal.step))
    now = int(value) if _is_number(value) else 0
    near = {int(now * factor) for factor in _FACTORS} if now > 1 else {0, *_FROM_ZERO}
    return near | ({legal.high} if legal.high < min(_NO_LIMIT, 64 * max(now, 1)) else set())
