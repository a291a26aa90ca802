"""A setting is anything on a host that can change: a key, a value, and what else it could be.

Values are always text in one canonical spelling, so that they compare, save and print alike.
"""

import re
from enum import StrEnum

from msgspec import Struct

from nictune.core.errors import InputError, did_you_mean

from . import cpulist
from .keys import BALANCER
from .topology import Topology

Values = dict[str, str]  # by key

_SAME_TRUTH = ({"on", "yes", "true"}, {"off", "no", "false"})  # YAML tools rewrite one as another


class Risk(StrEnum):
    RESETS_LINK = "resets the link"
    MOVES_IRQS = f"{BALANCER} then moves other IRQs"
    UNVETTED = "effect unknown to nictune"
    NO_UNDO = "cannot be undone"
    REBOOT = "waits for a reboot"
    RESTRICTED = "restricted tunable"
    RESTARTS_INETD = "restarts inetd"
    OVERRIDDEN = "no effect where an interface has its own value"


class Integers(Struct, frozen=True, tag="integers", omit_defaults=True):
    low: int
    high: int
    step: int = 1
    words: tuple[str, ...] = ()  # legal besides the numbers

    def describe(self) -> str:
        span = f"{self.low} or more" if self.high >= 2**31 - 1 else f"{self.low} to {self.high}"
        return ", ".join([f"{span} in steps of {self.step}" if self.step > 1 else span, *self.words])

    def check(self, text: str, topology: Topology) -> str:
        if text.strip() in self.words:
            return text.strip()
        found = re.fullmatch(r"(-?[0-9]{1,20}) ?([kmg]?)", text.strip().lower())
        if not found:
            raise InputError(f"{text!r} is not a whole number.", f"Give {self.describe()}.")
        number = int(found[1]) * 1024 ** " kmg".index(found[2] or " ")
        if not self.low <= number <= self.high:
            raise InputError(f"{number} is out of range.", f"Give {self.low} to {self.high}.")
        if (number - self.low) % self.step:
            raise InputError(f"{number} is not a legal value.", f"Give {self.describe()}.")
        return str(number)


class Choices(Struct, frozen=True, tag="choices"):
    values: tuple[str, ...]

    def describe(self) -> str:
        return ", ".join(self.values)

    def check(self, text: str, topology: Topology) -> str:
        typed = text.strip().lower()
        for spellings in ({typed}, *(words for words in _SAME_TRUTH if typed in words)):
            for value in self.values:
                if value.lower() in spellings:
                    return value
        remedy = f"{did_you_mean(text, self.values)} Give one of: {self.describe()}."
        raise InputError(f"{text!r} is not a legal value.", remedy.strip())


class Cpus(Struct, frozen=True, tag="cpus", omit_defaults=True):
    optional: bool = False  # an empty list switches the feature off

    def describe(self) -> str:
        return "CPU list, any, none" if self.optional else "CPU list, any"

    def check(self, text: str, topology: Topology) -> str:
        text = text.strip().lower()
        cpus = topology.ids if text == "any" else cpulist.parse_list(text)
        online = f"Online CPUs: {cpulist.format_list(topology.ids)}."
        if not cpus and not (self.optional and text == cpulist.NONE):
            raise InputError("At least one CPU is needed.", online)
        if missing := cpus - topology.ids:
            raise InputError(f"CPU {cpulist.format_list(missing)} is offline or does not exist.", online)
        return cpulist.format_list(cpus)


class CpuBinding(Struct, frozen=True, tag="binding"):
    """Unlike a mask, a binding can be released: `any` is a value of its own."""

    interrupt: bool  # or else a process, which takes one CPU

    def describe(self) -> str:
        return "CPU list, any" if self.interrupt else "one CPU, any"

    def check(self, text: str, topology: Topology) -> str:
        if text.strip().lower() == cpulist.ANY:
            return cpulist.ANY
        text = Cpus().check(text, topology)
        cpus = cpulist.parse_list(text)
        if self.interrupt:
            topology.refuse_barred(cpus)
        elif len(cpus) > 1:
            raise InputError("On this host a process is bound to a single CPU.", "Give one CPU, or any.")
        return text


class Pattern(Struct, frozen=True, tag="pattern"):
    regex: str
    hint: str

    def describe(self) -> str:
        return self.hint

    def check(self, text: str, topology: Topology) -> str:
        text = " ".join(text.split())
        if not re.fullmatch(self.regex, text):
            raise InputError(f"{text!r} is not a legal value.", f"Give {self.hint}.")
        return text


class Fixed(Struct, frozen=True, tag="fixed"):
    """The setting is shown, but nictune does not change it."""

    reason: str

    def describe(self) -> str:
        return self.reason

    def check(self, text: str, topology: Topology) -> str:
        raise InputError(f"It cannot be changed ({self.reason}).")


Legal = Integers | Choices | Cpus | CpuBinding | Pattern | Fixed
ON_OFF = Choices(("on", "off"))


class Setting(Struct, frozen=True, omit_defaults=True):
    key: str
    value: str | None  # None is unknown
    legal: Legal
    about: str  # one sentence on the trade-off
    kind: str  # the platform's table entry that reads and writes it
    subject: str = ""  # the NIC, process or name that it belongs to
    risks: tuple[Risk, ...] = ()
    effective: str | None = None  # what is in force, where that can differ from what was asked
    summary: bool = False  # follows from other settings; those are saved and restored instead

    @property
    def editable(self) -> bool:
        return not isinstance(self.legal, Fixed)

    @property
    def restorable(self) -> bool:
        return self.editable and not self.summary

    def plain(self) -> int | str | None:
        """JSON and YAML get this form."""
        if self.value is not None and isinstance(self.legal, Integers) and self.value not in self.legal.words:
            return int(self.value)
        return self.effective or self.value if self.legal == ON_OFF else self.value


class Change(Struct, frozen=True):
    key: str
    old: str | None
    new: str | None


def differences(before: Values, after: Values) -> tuple[Change, ...]:
    """A setting that came or went while switched off is no news."""
    pairs = ((key, before.get(key), after.get(key)) for key in before | after)
    off = ({None, "off"}, {None, cpulist.NONE})
    return tuple(Change(key, old, new) for key, old, new in pairs if old != new and {old, new} not in off)
