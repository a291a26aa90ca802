"""Numbers and foreign text, made fit for a terminal."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

UNKNOWN = "n/a"

# C0 and C1 controls, line separators, direction overrides and lone surrogates.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text becomes one line that cannot move the cursor or recolour a terminal."""
    return _CONTROL.sub(lambda found: " " if found[0] in "\t\n\r" else "\ufffd", text)


def si(value: float | None, width: int = 5) -> str:
    """A count gets at most three digits, and fewer where `width` demands it."""
    if value is None or not math.isfinite(value):
        return UNKNOWN
    if value < 0:
        return "-" + si(-value, width)
    if value < 999.5:
        return "<1" if 0 < value <= 0.5 else f"{value:.0f}"
    for suffix in "kMGTPE":
        value /= 1000
        if value >= 1000:
            continue
        for decimals in (2, 1, 0) if value < 10 else (1, 0) if value < 100 else (0,):
            digits = f"{value:.{decimals}f}"
            if len(digits.replace(".", "")) <= 3 and len(digits) < width:
                # Where 200k does not fit, 0M would pass for nothing.
                return (digits if float(digits) else f"{value:.1f}"[1:]) + suffix
    return f"{value:.0f}E"


def percent(share: float) -> str:
    """A small share keeps two digits, and only all is 100%."""
    if share >= 0.0995:
        return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
    return "<0.001%" if 0 < share < 1e-5 else f"{100 * share:.2g}%"


def round_ceiling(value: float, floor: float = 10) -> float:
    """A round number keeps a colour scale still while rates jitter."""
    value = max(value, floor)
    magnitude = 10.0 ** math.floor(math.log10(value))
    return next(step * magnitude for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * magnitude >= value)


@lru_cache(maxsize=64)  # each tick draws the same few
def round_si(value: float) -> str:
    """A scale's round numbers need no trailing zeros."""
    return re.sub(r"(\.\d*[1-9])0+(?=\D)|\.0+(?=\D)", lambda found: found[1] or "", si(value))


def bit_rate(bytes_per_second: float | None) -> str:
    if bytes_per_second is None:
        return UNKNOWN
    number = si(bytes_per_second * 8)
    return f"{number} b/s" if number[-1].isdigit() else f"{number[:-1]} {number[-1]}b/s"


def link_speed(megabits: int | None) -> str:
    if megabits is None:
        return "speed unknown"
    return f"{megabits / 1000:g}G" if megabits >= 1000 else f"{megabits}M"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def listed(names: Sequence[str], most: int = 6, last: str = "and") -> str:
    """The form is `a, b and c`."""
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {last} {names[-1]}" if names else ""


def natural(name: str) -> tuple[str | int, ...]:
    """This sort key puts eth2 before eth10."""
    return tuple(int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name)))


def minutes_text(seconds: float) -> str:
    """The form is `12:05`."""
    return "{}:{:02}".format(*divmod(max(0, round(seconds)), 60))
