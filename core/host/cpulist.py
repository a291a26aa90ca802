"""Sets of CPUs as lists (`4-7,12`) and as the kernel's hex masks (`f,fffc0000`)."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from nictune.core.errors import InputError

NONE = "none"
ANY = "any"
MAX_CPU = 65_535

_RANGE = re.compile(r"([0-9]{1,5})(?:-([0-9]{1,5}))?")


@lru_cache(maxsize=4096)
def parse_list(text: str) -> frozenset[int]:
    if text.strip() in ("", NONE):
        return frozenset()
    cpus: set[int] = set()
    for part in text.split(","):
        found = _RANGE.fullmatch(part.strip())
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (1, 0)
        if not first <= last <= MAX_CPU:
            raise InputError(f"{text!r} is not a CPU list.", "Write CPU numbers, as in 4 or 4-7,12.")
        cpus.update(range(first, last + 1))
    return frozenset(cpus)


def format_list(cpus: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(set(cpus))), key=lambda pair: pair[1] - pair[0])
    spans = ([cpu for _, cpu in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans) or NONE


def parse_mask(text: str) -> frozenset[int]:
    groups = text.strip().split(",")
    bits = int("".join(group.zfill(8) for group in groups), 16)
    return frozenset(cpu for cpu, bit in enumerate(reversed(f"{bits:b}")) if bit == "1")


def format_mask(cpus: Iterable[int]) -> str:
    """The kernel wants a comma every 32 bits and refuses surplus groups, so nothing is padded."""
    digits = f"{sum(1 << cpu for cpu in set(cpus)):x}"
    ends = range(len(digits) % 8 or 8, len(digits) + 1, 8)
    return ",".join(digits[max(0, end - 8) : end] for end in ends)
