"""Linux's table of counters, in the order in which a packet meets them, and each port's ring losses."""

import re
from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import repeat

from msgspec.structs import replace

from nictune.backends.counter_table import CounterEntry, CounterSource
from nictune.backends.transports.requests import Read
from nictune.core.counters.frame import Frame, with_unlisted
from nictune.core.counters.keys import BACKLOG, BUDGET, HOST, RETRANSMIT, RING, cpu_subject
from nictune.core.host.host import Host, NicKind

from .drivers import Count, driver_named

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


def _retransmits(source: CounterSource) -> dict[str, int]:
    """The file has a line of names and a line of counts for each protocol."""
    lines = source.answers.files.get(_SNMP, "").splitlines()
    rows = [line.split() for line in lines if line.startswith("Tcp:")]
    count = dict(zip(*rows, strict=False)).get("RetransSegs", "") if len(rows) == 2 else ""
    return {HOST: int(count)} if count.isdecimal() else {}


COUNTERS = (
    CounterEntry(RING, "loss", "lost at a full receive ring", (), _ring, from_driver=True),
    CounterEntry(BUDGET, "pressure", "softirq budget squeezes", (Read(_SOFTNET),), partial(_softnet, 1)),
    CounterEntry(BACKLOG, "loss", "lost at a full backlog", (Read(_SOFTNET),), partial(_softnet, 0)),
    CounterEntry(RETRANSMIT, "loss", "TCP retransmits", (Read(_SNMP),), _retransmits, judged=False),
)


def ring_losses(host: Host, counters: Mapping[str, Mapping[str, Count]]) -> dict[str, Count]:
    """`counters` are the drivers' own, by NIC. A port whose driver does not say is left out."""
    nics = (nic for nic in host.nics if nic.name in counters)
    sums = {nic.name: driver_named(nic.driver).ring_full(counters[nic.name]) for nic in nics}
    return {name: sum(counts.values()) for name, counts in sums.items() if counts}


def counted_by(host: Host) -> dict[str, str]:
    """A port maps to another that counts its packets too, as Azure's netvsc does for its VF."""
    ports = {nic.name: nic for nic in host.nics if nic.kind is NicKind.PORT}
    return {member: name for name, nic in ports.items() for member in nic.members if member in ports}


def recounted(host: Host, frame: Frame) -> Frame:
    """A saved frame with only the drops of /proc/net/dev gains what its drivers' counters add."""
    if frame.ring_losses_counted:
        return frame
    nics, uppers = dict(frame.nics), counted_by(host)
    for nic in host.nics:
        if nic.kind is NicKind.PORT and nic.name in nics:
            driver, counters = driver_named(nic.driver), frame.counters.get(nic.name)
            rates = replace(nics[nic.name], counted_by=uppers.get(nic.name, ""))
            if driver.counting.unlisted:
                rates = with_unlisted(rates, driver.unlisted_drops(counters) if counters else None)
            nics[nic.name] = rates
    ring = ring_losses(host, frame.counters)
    events = {**frame.events, RING: ring} if ring else frame.events
    return replace(frame, nics=nics, events=events, ring_losses_counted=True)
