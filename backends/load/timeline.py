"""What another machine reports of spans of its own time, placed on our clock."""

import math
from array import array
from collections import defaultdict

from nictune.core.measure.load_result import Window
from nictune.core.measure.load_spec import MAX_SECONDS

_SLOT = 0.25  # seconds
_BLOCK = 64  # slots
_LAG = 2.0  # seconds until nearly every stream has reported


class _Sums:
    """A number for each slot. They are packed in blocks, as a load may run all day."""

    def __init__(self) -> None:
        self._blocks: defaultdict[int, array[float]] = defaultdict(lambda: array("d", [0.0] * _BLOCK))

    def add(self, slot: int, amount: float) -> None:
        self._blocks[slot // _BLOCK][slot % _BLOCK] += amount

    def at(self, slot: int) -> float:
        block = self._blocks.get(slot // _BLOCK)
        return block[slot % _BLOCK] if block else 0.0


class Timeline:
    """It sums many streams' rates over time. Adding up their own means would overstate the total."""

    def __init__(self) -> None:
        self._amounts = _Sums()  # by slot of the other clock
        self._covered = _Sums()  # stream-seconds
        self._offset = math.inf  # our clock less the other: the report that came fastest tells it best
        self._first, self._last = math.inf, -math.inf
        self.most_streams = 0  # that have flowed at once

    def add(self, start: float, end: float, rate: float, heard: float) -> None:
        if not 0 < end - start <= 2 * MAX_SECONDS:
            return
        self._offset = min(self._offset, heard - end)
        self._first, self._last = min(self._first, start), max(self._last, end)
        for slot, seconds in _slots(start, end):
            self._amounts.add(slot, rate * seconds)
            self._covered.add(slot, seconds)
            self.most_streams = max(self.most_streams, round(self._covered.at(slot) / _SLOT))

    def reaches(self, moment: float) -> bool:
        return self._first < math.inf and self._last + self._offset >= moment

    def rate(self, window: Window | None) -> float | None:
        """The mean covers the reported part of the window, or else the latest second."""
        if self._first == math.inf:
            return None
        if window:
            start, end = window.start - self._offset, min(window.end - self._offset, self._last)
        else:
            start = max(self._first, self._last - _LAG)
            end = min(start + 1, self._last)
        if end <= start:
            return None
        return sum(self._rate_in(slot) * seconds for slot, seconds in _slots(start, end)) / (end - start)

    def _rate_in(self, slot: int) -> float:
        reported = min(self._last, (slot + 1) * _SLOT) - max(self._first, slot * _SLOT)
        return self._amounts.at(slot) / reported if reported > 0 else 0.0


def _slots(start: float, end: float) -> list[tuple[int, float]]:
    slots = range(math.floor(start / _SLOT), math.ceil(end / _SLOT))
    return [(slot, min(end, (slot + 1) * _SLOT) - max(start, slot * _SLOT)) for slot in slots]
