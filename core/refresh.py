"""Counters that a driver brings up to date only now and then.

Between two readings, such a counter moves by a whole number of its periods, which need not be the time that
passed: a second can hold no refresh, or two. Its rates are therefore taken from one refresh to another.
"""

import math
from typing import Generic, TypeVar

from msgspec import Struct

Value = TypeVar("Value")

_SILENT = 2  # periods without a change, after which nothing is taken to be happening
_SLACK = 0.05  # of a period: neither the driver's timer nor our reading is exact
_STEADY = 0.15  # a rate this near to the last one tells how many periods a step holds


class Refresh(Struct, Generic[Value], frozen=True):
    at: float  # on a clock of the counter's own, which moves by whole periods
    value: Value
    earlier: "Refresh[Value] | None" = None


def span(old: Refresh[Value], new: Refresh[Value]) -> tuple[Value, Value, float] | None:
    """Two values and the seconds between them. Without a refresh in between, the last two stand."""
    start = old if new.at > old.at else new.earlier
    return (start.value, new.value, new.at - start.at) if start else None


class Follower(Generic[Value]):
    """Finds the refreshes in one reading after another."""

    def __init__(self, period: float, at: float, count: int, value: Value) -> None:
        """`count` is the part of `value` that shows a refresh, such as its packets."""
        self.period, self.latest = period, Refresh(at, value)
        self._count, self._rate = count, 0.0
        self._read_at = self._changed_at = at
        self._lead = 0.0  # of the counter's clock over the host's, while the rate has been steady

    def see(self, at: float, count: int, value: Value) -> None:
        gap, self._read_at = max(0.0, at - self._read_at), at
        if count != self._count:
            seconds = self._seconds_in(count - self._count, gap, at - self._changed_at)
            self._rate, self._changed_at = (count - self._count) / seconds, at
        elif gap and at - self._changed_at >= _SILENT * self.period:
            seconds, self._rate = gap, 0.0
        else:
            return
        last, self._count = self.latest, count
        self.latest = Refresh(last.at + seconds, value, Refresh(last.at, last.value))

    def _seconds_in(self, step: int, gap: float, unchanged: float) -> float:
        """The time between two readings leaves a choice, which the last rate settles if it has held."""
        period = self.period
        fewest, most = max(1, math.floor(gap / period - _SLACK)), math.ceil(gap / period + _SLACK)
        if self._rate > 0 and fewest <= (periods := round(step / self._rate / period)) <= most:
            seconds = periods * period
            lead = max(-period, self._lead + seconds - unchanged)
            if abs(step / seconds / self._rate - 1) < _STEADY and lead <= period * (1 + _SLACK):
                self._lead = lead
                return seconds
        self._lead = 0.0
        waited = unchanged if unchanged - gap < _SILENT * period else gap
        return min(most, max(fewest, round(waited / period))) * period
