"""AIX's table of counters, and which of entstat's counters are of lost packets."""

import re

from nictune.backends.counter_table import CounterTable
from nictune.core.host.host import Nic

COUNTERS: CounterTable = ()

RING_FULL = re.compile(
    r"^rx (No Resource Errors|DMA Overrun)|Receive Q Dropped|receive packet drops|^rx_discards"
)
_OTHER_DROPS = re.compile(r"drop|discard|(?<!trans)miss|no_?buf|overrun|fifo|alloc\w*fail", re.IGNORECASE)


def counts_drops(nic: Nic, name: str) -> bool:
    return bool(RING_FULL.search(name) or _OTHER_DROPS.search(name))
