"""Parsers for the counters in /proc. CPUs are always told by their label, never by position."""

import re
from collections.abc import Mapping
from functools import lru_cache

from nictune.core.counters.reading import CpuCounters, NicCounters, Traffic

# Guest time, in the columns after the eighth, is already counted in user time.
_CPU_TIMES = re.compile(r"\ncpu([0-9]{1,5})" + 7 * r" +([0-9]{1,20})" + r"(?: +([0-9]{1,20}))?")


@lru_cache(maxsize=1)  # several counts come from the same text
def net_dev_rows(text: str) -> Mapping[str, list[int]]:
    rows = {}
    for line in text.split("\n"):
        name, _, rest = line.rpartition(":")
        if name and len(fields := rest.split()) >= 12 and all(map(str.isdecimal, fields)):
            rows[name.strip()] = list(map(int, fields))
    return rows


def parse_net_dev(text: str) -> dict[str, NicCounters]:
    rows = net_dev_rows(text).items()
    return {name: NicCounters(Traffic(n[1], n[0], n[3]), Traffic(n[9], n[8], n[11])) for name, n in rows}


def parse_overruns(net_dev: str, nic: str) -> int | None:
    """The `frame` column holds rx_over_errors."""
    row = net_dev_rows(net_dev).get(nic)
    return row[5] if row else None


def parse_cpus(stat: str) -> dict[int, CpuCounters]:
    cpus = {}
    for cpu, user, nice, system, idle, iowait, irq, softirq, steal in _CPU_TIMES.findall(
        "\n" + stat.partition("\nintr ")[0]
    ):
        soft, stolen = int(softirq), int(steal or 0)
        busy = int(user) + int(nice) + int(system) + int(irq) + soft
        cpus[int(cpu)] = CpuCounters(busy + int(idle) + int(iowait) + stolen, busy, soft, stolen)
    return cpus
