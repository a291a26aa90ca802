"""Telling a driver's drop counters from the rest. They overlap in unknown ways, so never add them up."""

import re

_DROPS = re.compile(
    r"drop|discard|miss|no_?buf|no_buffer|out_of_buffer|no_dma|nodesc|no_memory|fifo|overrun|over_errors|"
    r"allowance_exceeded|ring full|send_full|\bOOB\b|alloc_?(rx_)?\w*fail",
    re.IGNORECASE,
)
_LOOKALIKES = re.compile(r"transmiss|missed_irqs|underrun|smbus")


def counts_drops(name: str) -> bool:
    return _DROPS.search(name) is not None and not _LOOKALIKES.search(name)
