"""One reading of a Linux host's counters."""

from collections.abc import Sequence

from ...core.counters import Counters, DriverCounters
from ...core.errors import HostError
from ...core.host import Host, NicKind
from ...core.plan import Run
from ..transports.requests import Answers, Read, Request
from . import ethtool
from .drivers import driver_named, ring_packets
from .inventory import BOOT_ID, INTERRUPTS, NET_DEV
from .procfs import IrqTable, parse_cpus, parse_net_dev, parse_retransmits

_UPTIME, _STAT, _SOFTNET = "/proc/uptime", "/proc/stat", "/proc/net/softnet_stat"
_SNMP = "/proc/net/snmp"


def _statistics(host: Host, nics: Sequence[str]) -> dict[str, Run]:
    ports = [nic.name for nic in host.nics if nic.name in nics and nic.kind is NicKind.PORT]
    return {name: Run(("ethtool", "-S", name)) for name in ports if "ethtool" in host.tools}


def requests(host: Host, nics: Sequence[str]) -> list[Request]:
    # The clock is read next to the packet counts, whose rate matters most.
    files = (BOOT_ID, INTERRUPTS, _STAT, _SOFTNET, _SNMP, _UPTIME, NET_DEV)
    return [*map(Read, files), *_statistics(host, nics).values()]


def parse_counters(host: Host, nics: Sequence[str], answers: Answers, table: IrqTable) -> Counters:
    if _UPTIME not in answers.files:
        raise HostError(f"{_UPTIME} cannot be read on {host.name}.", "Is /proc mounted?")
    queue_at = {str(queue.irq): queue.id for queue in host.queues}
    drivers = {}
    for name, query in _statistics(host, nics).items():
        if named := ethtool.parse_statistics(answers.output(query)):
            driver = driver_named(host.nic(name).driver)
            drivers[name] = DriverCounters(named, *(ring_packets(driver, named, way) for way in ("rx", "tx")))
    return Counters(
        at=float(answers.files[_UPTIME].split()[0]),
        boot_id=answers.files.get(BOOT_ID, ""),
        columns=table.cpus,
        queues={queue_at[row.label]: row.counts for row in table.rows if row.label in queue_at},
        # A label can occur twice (LOC on ppc64), so the description is part of the name.
        others={
            f"{row.label} {row.description}": row.counts for row in table.rows if row.label not in queue_at
        },
        nics=parse_net_dev(answers.files.get(NET_DEV, "")),
        drivers=drivers,
        cpus=parse_cpus(answers.files.get(_STAT, ""), answers.files.get(_SOFTNET, "")),
        retransmits=parse_retransmits(answers.files.get(_SNMP, "")),
    )


def is_reshaped(host: Host, counters: Counters) -> bool:
    """True if the host no longer has the CPUs or NICs that it was surveyed with."""
    return (
        counters.boot_id != host.boot_id
        or set(counters.columns) != host.topology.ids
        or (bool(counters.nics) and set(counters.nics) - {"lo"} != {nic.name for nic in host.nics})
    )


def irq_names(table: IrqTable) -> list[tuple[str, str]]:
    return [(row.label, row.description) for row in table.rows]
