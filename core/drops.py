"""Telling a driver's drop counters from the rest. They overlap in unknown ways, so never add them up."""

import re

_DROPS = re.compile(
    r"drop|discard|miss|no_?buf|no_buffer|out_of_buffer|no_dma|nodesc|no_memory|fifo|overrun|over_errors|"
    r"allowance_exceeded|ring full|\bOOB\b|alloc_?(rx_)?\w*fail",
    re.IGNORECASE,
)


def counts_drops(name: str) -> bool:
    return _DROPS.search(name.replace("transmiss", "")) is not None
