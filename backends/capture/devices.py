"""Network devices as /proc/interrupts alone tells them, for captures without msi_irqs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from nictune.backends.linux.drivers import DRIVERS, Driver
from nictune.backends.linux.interrupts import IrqRow, IrqTable
from nictune.backends.linux.vectors import interface_in, label_vectors
from nictune.core.host.host import Direction

BUS = r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"


def rows_by_device(table: IrqTable) -> dict[str, list[IrqRow]]:
    """A key is a bus address or, failing that, the virtio device or interface in the row's name."""
    devices = defaultdict(list)
    for row in table.rows:
        if row.label.isdecimal() and (device := _bus_of(row) or virtio_in([row]) or interface_in(row.action)):
            devices[device].append(row)
    return devices


def _bus_of(row: IrqRow) -> str | None:
    if found := re.search(BUS, row.description):
        return found[0]
    if found := re.search(r"(?:PCI|ITS)-MSI +([0-9]{1,18})[- ]", row.description):
        # The kernel numbers a PCI vector by its domain, bus, slot, function and entry.
        n = int(found[1]) >> 11
        return f"{n >> 16:04x}:{n >> 8 & 255:02x}:{n >> 3 & 31:02x}.{n & 7}"
    return None


def virtio_in(rows: Iterable[IrqRow]) -> str | None:
    names = (re.match(r"(virtio[0-9]+)-", row.action) for row in rows)
    return next((found[1] for found in names if found), None)


def likely_drivers(rows: list[IrqRow], vendor: int | None) -> list[str]:
    """The vectors' names decide. Several Intel drivers cannot be told apart."""
    actions = {int(row.label): row.action for row in rows}
    signed = [name for name, driver in DRIVERS.items() if any(map(driver.signed, actions.values()))]
    if signed:
        return signed
    plain = {name: d for name, d in DRIVERS.items() if not d.signature and vendor in (None, d.vendor)}
    # `*-#` fits nearly any name, so it loses a tie.
    scores = {name: (_explained(d, actions), "*-#" not in d.vectors) for name, d in plain.items()}
    return [name for name, score in scores.items() if score[0] and score == max(scores.values())]


def _explained(driver: Driver, actions: dict[int, str]) -> int:
    """A driver's vectors count only if its names number the rings from 0 without a gap."""
    queues = label_vectors(driver, "", actions)
    counts: Counter[Direction] = Counter(queue.direction for queue in queues)
    return len(queues) if all(queue.index < counts[queue.direction] for queue in queues) else 0
