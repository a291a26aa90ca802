"""`ethtool -S` for one reading after another. A port of 112 queues has over 500 counters."""

from typing import Any

import msgspec

from . import ethtool

_DECODER = msgspec.json.Decoder(list[str | int])


class StatisticsParser:
    """A driver prints the same names at every reading, and a JSON decoder splits them off five times faster.

    Its result counts only if it has the very names that the plain parser found last.
    """

    def __init__(self) -> None:
        self._names: list[str] = []

    def parse(self, text: str) -> dict[str, int]:
        items = _as_items(text)
        counts = items[1::2]
        if items and items[::2] == self._names and len(counts) == len(self._names) and min(counts) >= 0:
            return dict(zip(self._names, counts, strict=True))
        named = ethtool.parse_statistics(text)
        self._names = list(named)
        return named


def _as_items(text: str) -> list[Any]:
    """Names and counts alternate. Text of any other form gives an empty list."""
    body = text.removeprefix("NIC statistics:\n     ").rstrip("\n")
    if '"' in body or "\\" in body or "," in body:
        return []
    if "[" in body and " [" in body:  # Broadcom's names hold the separator, as in `[3]: rx_discards`
        body = body.replace("]: ", "]:\\u0020")
    items = body.replace(": ", '",').replace("\n     ", ',"')
    try:
        return [] if "\n" in items else _DECODER.decode(f'["{items}]')
    except msgspec.DecodeError:
        return []
