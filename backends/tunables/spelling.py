"""Spellings that people mean in two ways. They are refused, since either guess would be wrong for some."""

import re

from nictune.core.errors import InputError
from nictune.core.host.keys import names_cpus, running_key

_CPU_0 = "0-0"
_STEERING = ("/rps", "/xps")
_SUFFIXED = re.compile(r"(-?[0-9]{1,20}) ?([kmg])")
# Hosts do not tell a setting's unit, so its name must. One that says neither takes no suffix.
_AMOUNT = re.compile(
    r"^(ring|channels)/|/rfs$|mem|buf|space|size|_sz|bytes|backlog|q(max)?len|que|entries|buckets|orphans|"
    r"maxconn|lowat|thresh|weight|budget|burst|batch|frames|pkts|pkt-rate|cnt|_max$|nagle_limit|table_len|thewall"
)
_NO_AMOUNT = re.compile(r"mtu|mss|time|sec|interval|delay|rtt|rto|_[mun]s$")


class Ambiguous(InputError):
    """A value can be read in two ways."""


def _takes_suffix(key: str) -> bool:
    """Bytes and counts do. The NIC's name has no say."""
    name = running_key(key).partition("/")[2].rpartition(".")[2]
    return bool(_AMOUNT.search(name)) and not _NO_AMOUNT.search(name)


def refuse_suffix(key: str, text: str) -> None:
    """An MTU of 9k is 9000 to most people, and a time of 1m could even be a millisecond or a minute."""
    if (found := _SUFFIXED.fullmatch(text.lower())) and not _takes_suffix(key):
        decimal, binary = (int(found[1]) * base ** " kmg".index(found[2]) for base in (1000, 1024))
        cause = f"{text} could be {decimal} or {binary}: k, m and g are for known sizes and counts only."
        raise Ambiguous(cause, "Write the number in full, in the setting's own unit.")


def refuse_mask(key: str, text: str) -> None:
    """Administrators know CPU sets as the kernel's hex masks, in which zeros mean off."""
    if key.endswith(_STEERING) and re.fullmatch(r"0+(\s*,\s*0+)*", text):
        cause = f"{text} could mean off, as in the kernel's mask, or CPU 0."
        raise Ambiguous(cause, f"Write none for off, or {_CPU_0} for CPU 0.")
    if names_cpus(key) and re.fullmatch(r"[0-9,\s-]+", text) and re.search(r"(?<![0-9])0[0-9]", text):
        cause = f"{text} has a leading zero, so it could be a hex mask or a CPU list."
        raise Ambiguous(cause, "Write CPU numbers without it, as in 4 or 4-7,12.")


def as_typed(key: str, value: str) -> str:
    """An editor or a suggested command needs a spelling that is not refused."""
    return _CPU_0 if key.endswith(_STEERING) and value == "0" else value
