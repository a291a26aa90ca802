"""What vmstat and mpstat count."""

import re

from msgspec import Struct

from nictune.core.change.command import Run

LEVELS = Run(("vmstat", "-i"), root=True)
SINCE_BOOT = Run(("mpstat", "-a"))
ONE_SECOND = Run(("mpstat", "-a", "1", "1"))  # percentages since boot cannot be subtracted


class LevelCount(Struct, frozen=True):
    count: int
    driver: str | None


class CpuReport(Struct, frozen=True):
    device_interrupts: int
    user: float  # percent
    system: float


def parse_levels(text: str) -> dict[int, LevelCount]:
    """A shared level has a line for each handler, and each of them sees the same interrupts."""
    levels: dict[int, LevelCount] = {}
    for level, count, module in re.findall(r"^ *\d+ +(\d+) +hardware +(\d+) +([^(\s]*)", text, re.MULTILINE):
        driver = module.rpartition("/")[2].removesuffix("dd") if "/" in module else None
        if int(level) not in levels or int(count) > levels[int(level)].count:
            levels[int(level)] = LevelCount(int(count), driver)
    return levels


def parse_cpus(text: str) -> dict[int, CpuReport]:
    """The keys are logical IDs. Columns differ between hosts, and large numbers break their alignment."""
    header: list[str] = []
    cpus = {}
    for words in map(str.split, text.splitlines()):
        if words[:1] == ["cpu"]:
            header = words
        elif words and words[0].isdecimal():
            row = dict(zip(header, words, strict=False))
            figures = " ".join(row.get(name, "") for name in ("dev", "us", "sy"))
            if re.fullmatch(r"\d+( \d+(\.\d+)?){2}", figures):
                cpus[int(words[0])] = CpuReport(int(row["dev"]), float(row["us"]), float(row["sy"]))
    return cpus
