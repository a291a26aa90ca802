"""Masks, lists and numbers, as the kernel prints them and as strictly as it reads them."""

import re
from collections.abc import Iterable

from nictune.core.errors import InputError
from nictune.core.host import cpulist

from .tree import INVALID, Errno

_OVERFLOW = "Value too large for defined data type"
_OUT_OF_RANGE = "Numerical result out of range"


def show_mask(cpus: Iterable[int], width: int) -> str:
    digits = f"{sum(1 << cpu for cpu in cpus):0{(width + 3) // 4}x}"
    return ",".join(reversed([digits[max(0, end - 8) : end] for end in range(len(digits), 0, -8)]))


def read_mask(text: str, width: int) -> frozenset[int]:
    if not re.fullmatch(r"[0-9a-fA-F]+(,[0-9a-fA-F]+)*", text.strip()):
        raise Errno(INVALID)
    groups, cpus = text.strip().split(","), cpulist.parse_mask(text)
    if max(map(len, groups)) > 8 or len(groups) > (width + 31) // 32 or max(cpus, default=0) >= width:
        raise Errno(_OVERFLOW)
    return cpus


def parse_list(text: str) -> frozenset[int]:
    try:
        return cpulist.parse_list(text)
    except InputError:
        raise Errno(INVALID) from None


def read_list(text: str, width: int) -> frozenset[int]:
    cpus = parse_list(text)
    if max(cpus, default=0) >= width:
        raise Errno(_OUT_OF_RANGE)
    return cpus


def read_number(text: str, least: int, most: int) -> int:
    if not re.fullmatch(r"-?[0-9]{1,20}", text.strip()) or not least <= int(text) <= most:
        raise Errno(INVALID)
    return int(text)


def power_of_two(number: int) -> int:
    """It rounds up, and 0 stays 0."""
    return number and 1 << (number - 1).bit_length()
