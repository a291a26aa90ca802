"""Linux's table of counters, in the order in which a packet meets them."""

import re
from functools import lru_cache, partial
from itertools import repeat

from nictune.backends.counter_table import CounterEntry, CounterSource
from nictune.backends.transports.requests import Read
from nictune.core.counters.keys import BACKLOG, BUDGET, HOST, RETRANSMIT, RING, cpu_subject

from .losses import ring_losses

_SOFTNET, _SNMP = "/proc/net/softnet_stat", "/proc/net/snmp"
# The second column, the third, and the thirteenth where there is one.
_SOFTNET_ROW = re.compile(r"\n[0-9a-f]{8} ([0-9a-f]{8}) ([0-9a-f]{8})(?:.{81} ([0-9a-f]{8}))?")


def _ring(source: CounterSource) -> dict[str, int]:
    return ring_losses(source.host, {name: driver.named for name, driver in source.drivers.items()})


def _softnet(column: int, source: CounterSource) -> dict[str, int]:
    columns = _softnet_columns(source.answers.files.get(_SOFTNET, ""))
    return _by_cpu(columns[column], columns[-1], source.cpus) if columns else {}


@lru_cache(maxsize=1)  # two entries read the same text
def _softnet_columns(text: str) -> list[tuple[str, ...]]:
    return list(zip(*_SOFTNET_ROW.findall("\n" + text), strict=True))


@lru_cache(maxsize=4)  # a column seldom moves
def _by_cpu(counts: tuple[str, ...], labels: tuple[str, ...], online: tuple[int, ...]) -> dict[str, int]:
    """Older kernels do not say which CPU a row is for."""
    cpus = tuple(map(int, labels, repeat(16))) if all(labels) else online
    if len(cpus) != len(counts):
        return {}
    return dict(zip(map(cpu_subject, cpus), map(int, counts, repeat(16)), strict=True))


def _snmp(protocol: str, name: str, source: CounterSource) -> dict[str, int]:
    """The file has a line of names and a line of counts for each protocol."""
    lines = source.answers.files.get(_SNMP, "").splitlines()
    rows = [line.split() for line in lines if line.startswith(f"{protocol}:")]
    count = dict(zip(*rows, strict=False)).get(name, "") if len(rows) == 2 else ""
    return {HOST: int(count)} if count.isdecimal() else {}


COUNTERS = (
    CounterEntry(RING, "loss", "lost at a full receive ring", (), _ring, from_driver=True),
    CounterEntry(BUDGET, "pressure", "softirq budget squeezes", (Read(_SOFTNET),), partial(_softnet, 1)),
    CounterEntry(BACKLOG, "loss", "lost at a full backlog", (Read(_SOFTNET),), partial(_softnet, 0)),
    CounterEntry(
        RETRANSMIT,
        "loss",
        "TCP retransmits",
        (Read(_SNMP),),
        partial(_snmp, "Tcp", "RetransSegs"),
        judged=False,
    ),
)
