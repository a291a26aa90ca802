"""What vmstat and mpstat count."""

import re
from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from nictune.core.change.command import Run

LEVELS = Run(("vmstat", "-i"), root=True)
SINCE_BOOT = Run(("mpstat", "-a"))
ONE_SECOND = Run(("mpstat", "-a", "1", "1"))  # percentages since boot cannot be subtracted


class LevelCount(Struct, frozen=True):
    count: int
    driver: str | None


class CpuReport(Struct, frozen=True):
    device_interrupts: int | None
    user: float  # percent of the time for which it was dispatched
    system: float
    consumed: float | None = None  # physical processors


class Interval(Struct, frozen=True):
    cpus: dict[int, CpuReport]  # by logical ID
    mode: str
    entitled: float | None  # only a partition with shared processors has it
    used: float | None  # physical processors

    def loads(self, cores: Mapping[int, int]) -> dict[int, tuple[float, float]]:
        """`cores` and the result are by logical ID. User and system time become shares of the interval.

        A shared or donated core runs only while it has work, so it is always busy when it does run.
        A CPU without a row was folded away, and did nothing.
        """
        is_lent = self.entitled is not None or self.mode == "Donating"
        ran: dict[int, float] = defaultdict(float)
        reports = {cpu: self.cpus.get(cpu, CpuReport(None, 0, 0, 0)) for cpu in cores}
        for cpu, report in reports.items():
            ran[cores[cpu]] += report.consumed if is_lent and report.consumed is not None else 1
        shares = {core: min(1, time) for core, time in ran.items()}
        return {
            cpu: (r.user * shares[cores[cpu]], r.system * shares[cores[cpu]]) for cpu, r in reports.items()
        }


def decimal(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text) else None


def parse_levels(text: str) -> dict[int, LevelCount]:
    """A shared level has a line for each handler, and each of them sees the same interrupts."""
    levels: dict[int, LevelCount] = {}
    for level, count, module in re.findall(r"^ *\d+ +(\d+) +hardware +(\d+) +([^(\s]*)", text, re.MULTILINE):
        driver = module.rpartition("/")[2].removesuffix("dd") if "/" in module else None
        if int(level) not in levels or int(count) > levels[int(level)].count:
            levels[int(level)] = LevelCount(int(count), driver)
    return levels


def _rows(text: str) -> dict[str, CpuReport]:
    """Columns differ between hosts, and large numbers break their alignment."""
    header: list[str] = []
    rows = {}
    for words in map(str.split, text.splitlines()):
        if words[:1] == ["cpu"]:
            header = words
        elif words:
            row = dict(zip(header, words, strict=False))
            user, system, consumed = (decimal(row.get(name, "")) for name in ("us", "sy", "pc"))
            if user is not None and system is not None:
                devices = int(row["dev"]) if row.get("dev", "").isdecimal() else None
                rows[words[0]] = CpuReport(devices, user, system, consumed)
    return rows


def parse_cpus(text: str) -> dict[int, CpuReport]:
    """The keys are logical IDs."""
    return {int(name): row for name, row in _rows(text).items() if name.isdecimal()}


def parse_interval(text: str) -> Interval | None:
    rows = _rows(text)
    cpus = {int(name): row for name, row in rows.items() if name.isdecimal()}
    configuration = dict(re.findall(r"\b(ent|mode)=(\S+)", text))
    used = rows["ALL"].consumed if "ALL" in rows else None
    entitled = decimal(configuration.get("ent", ""))
    return Interval(cpus, configuration.get("mode", ""), entitled, used) if cpus else None
